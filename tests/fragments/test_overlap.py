"""Fragments of one pixel: races, locks and the interlock."""

import pytest
from fragments.frames import ADD_ONE, DEMOTE, IMAGES, INTERLOCK, causes, check, lines, shader
from glsl.shaders import extensions

import warpsafe

BEGIN, END = "beginInvocationInterlockARB();", "endInvocationInterlockARB();"
WITH_INTERLOCK = ["spec", "nvidia-pascal", "nvidia-volta", "amd-gcn", "amd-rdna", "intel", "apple"]
TAKE, GIVE = "imageAtomicCompSwap(locks, pixel, 0u, 1u) == 0u", "imageAtomicExchange(locks, pixel, 0u);"
GUARDED = f"memoryBarrierImage(); {ADD_ONE} memoryBarrierImage(); {GIVE}"
APPEND = "imageStore(hits, pixel, 10u * imageLoad(hits, pixel) + uint(gl_PrimitiveID) + 1u);"


def interlocked(body, order="ordered", before="", after="", prelude=IMAGES):
    head = f"{INTERLOCK}{DEMOTE}layout(pixel_interlock_{order}) in;{prelude}"
    return shader(f"{before}\n{BEGIN}\n{body}\n{END}\n{after}", head)


def verdicts(report):
    return {result.target: result.verdict for result in report.results}


def test_layers_race_on_a_pixel():
    assert causes(check(shader(ADD_ONE), layers=2)) == {("error", "unsynchronized")}
    assert not check(shader(ADD_ONE), layers=1, expect="all(hits == 1)").findings


def test_a_race_shrinks_to_two_fragments_and_replays():
    (finding,) = check(shader(ADD_ONE), (8, 6), 4).findings
    assert finding.work_items == 2
    (again,) = check(shader(ADD_ONE), (8, 6), 4, replay=finding.replay).findings
    assert again.locations == finding.locations


def test_one_atomic_is_proved():
    report = check(shader("imageAtomicAdd(hits, pixel, 1u);"), (5, 3), expect="all(hits == 3)")
    assert verdicts(report) == {"amd-gcn": "proved"}


@pytest.mark.parametrize("target", ["nvidia-volta", "amd-gcn", "intel"])
def test_a_spin_lock_hangs_where_layers_share_a_subgroup(target):
    source = shader(f"while (!({TAKE})) {{}}\n{GUARDED}")
    assert ("error", "divergent-spin") in causes(check(source, (32, 32), 2, target))
    assert not check(source, (32, 32), 1, target).findings


def test_a_lock_with_a_flag_works_until_it_is_optimized():
    source = shader(f"bool done = false; while (!done) {{ if ({TAKE}) {{ {GUARDED} done = true; }} }}")
    findings = check(source, expect="all(hits == 3)").findings
    assert {(finding.severity, finding.premises) for finding in findings} == {("warning", ("jump-threading",))}


VOTING = "bool done = false; while (subgroupAny(!done)) {{ if (!done && {}) {{ {} done = true; }} }}"


@pytest.mark.parametrize(
    ("section", "qualifier", "found"),
    [
        (GUARDED, "coherent", set()),
        (ADD_ONE + GIVE, "coherent", {("error", "missing-fence")}),
        (GUARDED, "", {("error", "missing-coherent")}),
    ],
)
def test_a_lock_that_the_subgroup_leaves_together_needs_fences_and_coherence(section, qualifier, found):
    prelude = extensions("KHR_shader_subgroup_vote") + IMAGES.replace("coherent", qualifier)
    assert causes(check(shader(VOTING.format(TAKE, section), prelude))) == found


def test_such_a_lock_can_starve_where_no_progress_is_promised():
    source = shader(VOTING.format(TAKE, GUARDED), extensions("KHR_shader_subgroup_vote") + IMAGES)
    assert causes(check(source, targets="apple")) == {("error", "starvation")}


@pytest.mark.parametrize("frame", [(1, 1), (5, 3), (16, 16)])
def test_an_ordered_interlock_admits_layers_in_order(frame):
    report = check(interlocked(APPEND), frame, 4, WITH_INTERLOCK, expect="all(hits == 1234)")
    assert verdicts(report) == dict.fromkeys(WITH_INTERLOCK, "pass")
    assert not report.findings


def test_an_unordered_one_only_keeps_them_apart():
    assert not check(interlocked(ADD_ONE, "unordered"), targets=WITH_INTERLOCK, expect="all(hits == 3)").findings
    assert causes(check(interlocked(APPEND, "unordered"), expect="all(hits == 123)")) == {("error", "expectation")}


@pytest.mark.parametrize("leave", ["discard", "demote"])
@pytest.mark.parametrize("where", ["before", "inside"])
def test_a_fragment_that_drops_out_does_not_hold_up_the_next(leave, where):
    drop = f"if (gl_PrimitiveID == 1) {leave};"
    source = interlocked(APPEND, before=drop) if where == "before" else interlocked(drop + APPEND)
    assert not check(source, (3, 3), targets=WITH_INTERLOCK, expect="all(hits == 13)").findings


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (interlocked(ADD_ONE, prelude=IMAGES.replace("coherent", "")), "missing-coherent"),
        (
            interlocked("imageStore(hits, pixel, old + 1u);", before="uvec4 old = imageLoad(hits, pixel);"),
            "unsynchronized",
        ),
        (
            interlocked("uvec4 old = imageLoad(hits, pixel);", after="imageStore(hits, pixel, old + 1u);"),
            "unsynchronized",
        ),
        (interlocked(ADD_ONE, before="pixel.x /= 2;"), "unsynchronized"),
    ],
    ids=["not coherent", "read before", "written after", "another pixel's texel"],
)
def test_what_an_interlock_does_not_order(source, cause):
    assert causes(check(source)) == {("error", cause)}


def test_a_hang_inside_an_interlock_is_the_only_one_reported():
    loop = "while (imageAtomicOr(locks, pixel, 0u) == 0u) {}"
    source = interlocked(loop)
    (finding,) = check(source, targets=WITH_INTERLOCK).findings
    assert (finding.cause, lines(source, finding)) == ("never-released", {loop})


def test_a_target_without_an_interlock_is_unsupported():
    source = interlocked(ADD_ONE)
    (result,) = check(source, targets="mali").results
    assert result.verdict == "unsupported"
    assert f":{source.splitlines().index(BEGIN) + 1} needs fragment-interlock" in result.reason


def test_quads_need_subgroups_of_four():
    report = check(shader(ADD_ONE), layers=1, targets=["mali", "cpu"])
    assert [(result.verdict, result.subgroup_sizes) for result in report.results] == [
        ("pass", (4, 8, 16)),
        ("unsupported", ()),
    ]


def test_a_guessed_frame_has_overlap_and_helpers():
    assert ("error", "unsynchronized") in causes(warpsafe.check(shader(ADD_ONE)))
    waits = shader(VOTING.format(TAKE, GUARDED), extensions("KHR_shader_subgroup_vote") + IMAGES)
    assert ("helper-lane",) in [finding.premises for finding in warpsafe.check(waits).findings]
