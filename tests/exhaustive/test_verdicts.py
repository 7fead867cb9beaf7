import json
import shlex
from pathlib import Path

import pytest
from exhaustive.proving import prove, summary

import warpsafe
from warpsafe.cli import main
from warpsafe.search import Options

PRELUDE = """
#define AT(i) (global atomic_int *)w + (i)
#define GET(i, order) atomic_load_explicit(AT(i), memory_order_##order)
#define PUT(i, v, order) atomic_store_explicit(AT(i), v, memory_order_##order)
#define FENCE(order) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_##order, memory_scope_device)
kernel void k(global int *w, global int *out) {
    int me = get_global_id(0), lane = get_local_id(0), group = get_group_id(0);
"""
BUFFERS = {"w": "int[4]", "out": "int[8]"}
NOT_BOTH = "out[0] + out[1] < 2"
STORE_BUFFERING = "PUT(me, 1, {0}); {1}; out[me] = !GET(1 - me, {0});"
LOAD_BUFFERING = "out[me] = GET(me, {0}); PUT(1 - me, {1}, {2});"
OVERTAKING = """if (me) { atomic_xchg(w, 1);  atomic_xchg(w + 1, 1); }
else { out[0] = atomic_add(w + 1, 0);  out[1] = !atomic_add(w, 0); }"""
LOCK = "while (atomic_cmpxchg(w, 0, 1)) {} FENCE(acquire); out[0]++; FENCE(release); atomic_xchg(w, 0);"
POLITE = """while (true) { while (atomic_xchg(w + me, 1)) {}
    if (!atomic_xchg(w + 1 - me, 1)) break; atomic_xchg(w + me, 0); }
    atomic_xchg(w, 0); atomic_xchg(w + 1, 0);"""
CROSSED = (
    "while (atomic_xchg(w + me, 1)) {} while (atomic_xchg(w + 1 - me, 1)) {} PUT(0, 0, relaxed); PUT(1, 0, relaxed);"
)


def source(body):
    return f"{PRELUDE}{body}\n}}"


def explore(body, target="amd-gcn", groups=2, group_size=1, **options):
    return prove(source(body), "opencl", target, groups, group_size, **options, **BUFFERS)


def check(body, **options):
    return warpsafe.check(source(body), exhaustive=True, **{"groups": 2, "group_size": 1, "args": BUFFERS} | options)


@pytest.mark.parametrize(
    ("body", "target", "expected"),
    [
        (STORE_BUFFERING.format("relaxed", ""), "amd-gcn", "wrong-result/expectation"),
        (STORE_BUFFERING.format("relaxed", "FENCE(acq_rel)"), "amd-gcn", "wrong-result/expectation"),
        (STORE_BUFFERING.format("relaxed", "FENCE(seq_cst)"), "amd-gcn", "proved"),
        (STORE_BUFFERING.format("seq_cst", ""), "spec", "proved"),
        (STORE_BUFFERING.format("relaxed", ""), "cpu", "wrong-result/expectation"),
        (LOAD_BUFFERING.format("relaxed", 1, "relaxed"), "amd-gcn", "wrong-result/expectation"),
        (LOAD_BUFFERING.format("acquire", 1, "release"), "amd-gcn", "proved"),
        (LOAD_BUFFERING.format("relaxed", "out[me]", "relaxed"), "spec", "proved"),
        (OVERTAKING, "amd-gcn", "wrong-result/expectation"),
        (OVERTAKING.replace(";  ", "; FENCE(acq_rel);"), "amd-gcn", "proved"),
        (
            "out[me] = ((volatile global int *)w)[me]; atomic_xchg(w + 1 - me, 1);",
            "intel",
            "data-race/unsynchronized",
        ),
        ("PUT(me, 1, relaxed); PUT(1 - me, 2, relaxed);", "intel", "wrong-result/expectation"),
    ],
)
def test_weak_outcomes(body, target, expected):
    assert summary(explore(body, target, expect=[NOT_BOTH, "w[0] + w[1] != 2" if "2," in body else "True"])) == expected


@pytest.mark.parametrize(
    ("body", "target", "shape", "expected"),
    [
        (LOCK, "amd-gcn", (2, 1), "proved"),
        (LOCK, "amd-gcn", (1, 2), "hang/divergent-spin"),
        (LOCK, "nvidia-volta", (1, 2), "proved"),
        (LOCK, "apple", (2, 1), "hang/starvation"),
        (LOCK.replace("atomic_xchg(w, 0)", ""), "intel", (2, 1), "hang/never-released"),
        ("if (me) atomic_xchg(w, 1); else while (!*(volatile global int *)w) {}", "amd-gcn", (2, 1), "hang/stale-read"),
        ("if (me) atomic_xchg(w, 1); else while (!*(volatile global int *)w) {}", "amd-rdna", (2, 1), "pass"),
        ("if (me) PUT(0, 1, relaxed); else while (!GET(0, relaxed)) {}", "cpu", (1, 2), "hang/starvation"),
        ("atomic_inc(w); while (GET(0, relaxed) < 3) {}", "amd-gcn", (3, 1), "hang/starvation"),
        (CROSSED, "intel", (2, 1), "hang/hold-and-wait"),
        ("uchar i = 0; while (i != 3) i += 2; out[me] = i;", "intel", (1, 1), "hang/endless-loop"),
        (POLITE, "amd-gcn", (2, 1), "~hang/livelock"),
        ("out[0] = me;", "amd-gcn", (2, 1), "data-race/unsynchronized"),
        (LOCK.replace("FENCE(release)", ""), "amd-gcn", (2, 1), "data-race/missing-fence"),
        ("if (atomic_inc(w) != me) out[8] = 1;", "amd-gcn", (2, 1), "out-of-bounds/past-the-end"),
        ("if (atomic_inc(w) == 0) barrier(0);", "intel", (1, 2), "barrier-divergence/skipped-barrier"),
        (
            "local int x; if (atomic_inc(w) == me) x = 1; out[me] = x;",
            "intel",
            (2, 1),
            "uninitialized-read/never-written",
        ),
    ],
)
def test_causes(body, target, shape, expected):
    assert summary(explore(body, target, *shape)) == expected


def test_order_is_carried_by_a_word_that_is_contended_late():
    body = """if (me == 0) { out[0] = 1; FENCE(release); atomic_xchg(w, 1); }
        else if (GET(0, relaxed)) { FENCE(acquire); out[1] = out[0]; }"""
    assert summary(explore(body)) == "proved"


def test_a_64_bit_value_keeps_its_top_bit():
    body = "global long *wide = (global long *)w; out[me] = atom_xchg(wide, -1L - me) >> 32; atom_add(wide + 1, -1L);"
    assert summary(explore(body, expect=["out[0] + out[1] == -1"])) == "proved"


def test_a_spin_through_barriers_has_finitely_many_states():
    body = """local int seen; if (me == 0) PUT(0, 1, relaxed);
        do { barrier(CLK_LOCAL_MEM_FENCE); if (lane == 0) seen = GET(0, relaxed); barrier(CLK_LOCAL_MEM_FENCE); }
        while (!seen);"""
    assert summary(explore(body, group_size=2)) == "proved"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("int old = 0, seen; while ((seen = atomic_cmpxchg(w, old, old + 2)) != old) old = seen;", ("unfair",)),
        (LOCK, ("obe",)),
        ("while (GET(0, relaxed) != me) {} PUT(0, me + 1, relaxed);", ("hsa",)),
        ("while (GET(0, relaxed) != 1 - me) {} PUT(0, 2 - me, relaxed);", ("fair",)),
        (POLITE, ("obe_strong",)),
    ],
)
def test_the_weakest_progress_model(body, expected):
    assert explore(body, "nvidia-volta").ends_under == expected


def test_a_kernel_that_starves_is_told_what_it_needs():
    report = check(LOCK, targets="apple")
    assert (report.results[0].verdict, report.results[0].ends_under) == ("fail", ("obe",))
    assert "OBE (started workgroups keep running)" in str(report)


def test_a_target_file_can_name_any_model(tmp_path):
    family = (
        Path(warpsafe.targets.__file__)
        .with_name("families")
        .joinpath("amd-rdna.toml")
        .read_text()
        .replace('"amd-rdna"', '"mine"')
    )
    in_turn = "while (GET(0, relaxed) != me) {} PUT(0, me + 1, relaxed);"
    (tmp_path / "mine.toml").write_text(family.replace('value = "obe"', 'value = "hsa"'))
    assert [check(body, targets=tmp_path / "mine.toml").results[0].verdict for body in (in_turn, LOCK)] == [
        "proved",
        "fail",
    ]
    (tmp_path / "weak.toml").write_text(
        family.replace("[traits]", '[traits]\nfairness = { value = "weak", source = "x" }')
    )
    assert check(POLITE, targets=tmp_path / "weak.toml").results[0].verdict == "fail"


def test_a_trace_says_which_write_each_read_saw(tmp_path, capsys):
    path = tmp_path / "buffering.cl"
    path.write_text(source(LOAD_BUFFERING.format("relaxed", 1, "relaxed")))
    launch = ["--groups", "2", "--group-size", "1", "--expect", NOT_BOTH, "--target", "intel", "--format", "json"]
    assert main(["check", str(path), *launch]) == 0
    capsys.readouterr()
    assert main(["check", str(path), *launch, "--exhaustive"]) == 1
    (finding,) = (each for each in json.loads(capsys.readouterr().out)["results"][0]["findings"] if each["premises"])
    actions = ["w[0] is 1 (from step 4)", "stores 1 to w[1]", "w[1] is 1 (from step 2)", "stores 1 to w[0]"]
    assert ([step["action"] for step in finding["trace"]], finding["premises"]) == (actions, ["reordering"])
    assert main([*shlex.split(finding["replay_command"])[1:], "--format", "json"]) == 1
    assert json.loads(capsys.readouterr().out)["results"][0]["findings"] == [finding]


def test_a_trace_marks_a_stale_read():
    (fault,) = explore(STORE_BUFFERING.format("relaxed", ""), expect=[NOT_BOTH]).faults
    assert [(step.seen, step.source) for step in fault.trace if step.stale] == [(0, 0)]


def test_a_proof_says_what_it_covers():
    covers = check(LOCK, targets="amd-rdna").results[0].covers
    for part in (
        "--groups 2 --group-size 1",
        "subgroup sizes 32, 64",
        "obe with strong fairness",
        "memory model: OpenCL",
    ):
        assert part in covers


def test_a_spent_budget_says_how_far_it_got():
    for budget, words in ((10_000_000, "the budget ran out after"), (100_000_000, "so the search stopped after")):
        outcome = explore(LOCK, "nvidia-volta", 6, 2, options=Options(budget=budget))
        assert outcome.verdict == "inconclusive"
        assert words in outcome.reason and not outcome.proofs


def test_a_whole_subgroup_at_one_word_is_proved_or_given_up_at_once():
    lock = (Path(__file__).parents[2] / "examples/cures/spin_lock.comp").read_text()
    (proof,) = prove(lock.replace("local_size_x = 64", "local_size_x = 32"), "glsl", "apple", groups=1).proofs
    assert proof.states < 100
    tickets = "kernel void k(global int *next, global int *out) { out[get_global_id(0)] = atomic_inc(next); }"
    outcome = prove(tickets, groups=1, group_size=32, next="int[1]", out="int[32]")
    assert "32 lanes of a subgroup can run line 1 in too many ways" in outcome.reason


def test_a_large_launch_is_refused_at_once():
    assert "at most 1,024 work-items" in explore(LOCK, "nvidia-volta", 64, 64).reason


def test_without_a_launch_small_ones_are_picked():
    (result,) = warpsafe.check(source(LOCK), exhaustive=True, targets="nvidia-volta").results
    assert result.verdict == "proved"
    for part in ("--groups 2 --group-size 2", "--groups 1 --group-size 4", "subgroup sizes 2;"):
        assert part in result.covers


def test_a_small_launch_that_skips_lines_proves_nothing():
    (result,) = warpsafe.check(source(f"if (lane == 9) {{\n{LOCK}\n}}"), exhaustive=True, targets="intel").results
    assert result.verdict == "inconclusive"
    assert "do not reach line 9" in result.reason


def test_a_fault_in_a_picked_launch_replays():
    body = "if (me < 2) { int x = GET(me, relaxed); PUT(1 - me, 1, relaxed); if (x) out[0] = me; }"
    args = {"w": BUFFERS["w"]}  # a guess at the flags could race with no reordering
    finding = warpsafe.check(source(body), args=args, exhaustive=True, targets="spec").findings[0]
    assert (finding.kind, finding.schedule) == ("data-race", "exhaustive")
    assert warpsafe.check(source(body), args=args, replay=finding.replay).findings[0].locations == finding.locations


def test_a_trace_shows_a_negative_64_bit_value():
    text = "kernel void k(global long *lock) { while (atom_cmpxchg(lock, 0, -1L) != 0) {} atom_xchg(lock, 0); }"
    (fault,) = prove(text, target="apple", group_size=1, lock="long[1]").faults
    assert fault.trace[0].stored == -1
