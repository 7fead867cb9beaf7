"""Each primitive is right in every execution of a small launch, and what never waits is so on `spec`."""

import pytest
from primitives.cases import EVERY_CASE, PIXEL_CASES, Needs
from primitives.checker import IMPATIENT, faults_in, proofs, targets_for
from primitives.extent import chosen
from primitives.programs import VARIANTS, program_of

from warpsafe.include import LANGUAGES, header_text

BUDGET = 3_000_000_000
WITH_PROGRESS = ("nvidia-pascal", "nvidia-volta", "amd-terascale")
APART, TOGETHER = (2, 1), (1, 2)
# Each is the number of groups and their size, or a frame and its layers.
LAUNCHES = {
    "submit": [(3, 1), TOGETHER],  # it takes three for a node to have a successor
    "submit-full": [APART],
    "defer": [(3, 1), TOGETHER],
    "resolve": [(2, 2)],
    "locked": [(2, 2)],
    "lock-table": [(2, 2)],
    "locked-in-group": [(1, 3)],
    "locked-pair": [APART, TOGETHER],
    "try-locked": [(2, 2)],
    "update": [(3, 1), TOGETHER],
    "float-add": [APART, TOGETHER],
    "float-max": [(2, 2)],
    "exchange-64": [APART, TOGETHER],
    "cas-64": [APART],
    "double": [APART],
    "subgroup": [TOGETHER],
    "twice": [(1, 3)],
    "reduce": [APART],
    "scan": [APART],
    "append-full": [APART, TOGETHER],
    "work-queue": [APART],
    "group-for-each": [APART],
    "last-group": [(2, 2)],
    "device-barrier": [(2, 2)],
}
# One of each kind: a lock, what is handed to another lane with no lock, and what is handed to another group.
USUAL = ("locked", "try-locked", "submit-full", "last-group")
PROOFS = [run for language in LANGUAGES for run in chosen(language, LAUNCHES, USUAL)]


def assert_proved(program, targets, **options):
    outcomes = proofs(program, targets, BUDGET, **options)
    assert not faults_in(outcomes)
    assert {outcome.verdict.value for outcome in outcomes} == {"proved"}


def harshest(program):
    """`spec`, or for what waits, a lockstep target and one with independent lanes."""
    waiting = {"hip": ["amd-gcn"], "metal": ["apple"]}.get(program.language, WITH_PROGRESS)
    names = ["spec"] if program.needs is Needs.NOTHING else waiting
    return [traits for traits in targets_for(program) if traits.name in names]


@pytest.mark.parametrize(("variant", "name"), PROOFS)
def test_proved(variant, name):
    for launch in LAUNCHES[name]:
        program = program_of(EVERY_CASE[name], VARIANTS[variant], *launch, **IMPATIENT)
        assert_proved(program, harshest(program))


# No search can cover 32 independent lanes. A batch of two has no room for padding, so it is read word by word.
# These warps arrive together; "submit" proves those that come apart.
WARPS_OF_TWO = {
    "{self, self, __activemask()}": "{self, self, 3u}",
    "WSI_MAX_TEAM 32u": "WSI_MAX_TEAM 2u",
    "WSI_WHOLE_WARP 0xFFFFFFFFu": "WSI_WHOLE_WARP 3u",
    "wsi_team_size(team) == 32u": "wsi_team_size(team) == 2u",
    "== 2 ? 8u : 4u": "== 2 ? 2u : 4u",
    "LANE_CHUNK (WS_REQUEST_WORDS <= 4 ? 4u": "LANE_CHUNK (WS_REQUEST_WORDS <= 4 ? 2u",
    "(ws_ptr)(((ws_u64)link + 128u) & ~127ull)": "link + 1",
    "wsi_read_global_quad(runner.words + at, (uint *)&chunk + at);": (
        "for (uint i = 0; i < 2; i++) chunk.requests[i] = wsi_read_request(runner.words + 2 * i);"
    ),
}


def test_a_warp_that_reads_for_its_owner_is_proved():
    header = header_text("cuda")
    for old, new in WARPS_OF_TWO.items():
        assert header.count(old) == 1
        header = header.replace(old, new)
    program = program_of(EVERY_CASE["submit-warps"], VARIANTS["cuda"], 2, 2, **IMPATIENT)
    assert_proved(program, harshest(program), header=header)


@pytest.mark.parametrize("name", ["locked", "exchange-64"])
def test_with_no_fence_it_relies_on_the_order_that_devices_keep(name):
    program = program_of(EVERY_CASE[name], VARIANTS["opencl-portable"], *APART, **IMPATIENT)
    for outcome in proofs(program, harshest(program), BUDGET):
        assert (outcome.faults, outcome.is_complete, outcome.leniencies) == ((), True, {"updates-in-order"})
        assert outcome.verdict == "pass"


@pytest.mark.parametrize(("variant", "name"), [*chosen("glsl", PIXEL_CASES, ()), *chosen("hlsl", PIXEL_CASES, ())])
def test_pixel_is_proved(variant, name):
    program = program_of(PIXEL_CASES[name], VARIANTS[variant], (1, 1), 2)
    assert_proved(program, harshest(program), subgroup_size=4 if program.needs is Needs.NOTHING else None)
