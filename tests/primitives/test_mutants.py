"""Each fence and each loop's shape is needed. test_targets.py shows that the same launches are otherwise clean."""

import pytest
from primitives.checker import compiled, faults_in, outcomes, sampled_program, targets_for
from primitives.extent import IN_FULL, IS_FULL
from primitives.fences import FENCES, header_without
from primitives.mutants import MUTANTS

from warpsafe.frontends.llvm import clang
from warpsafe.include import header_text
from warpsafe.targets import find_target

WITNESSES = ("nvidia-pascal", "nvidia-volta", "spec")
VENDORS_WITNESSES = {"hip": ("amd-gcn", "spec"), "metal": ("apple", "spec")}
# Between them, these have each kind of fence and barrier.
USUAL_FUNCTIONS = ("wsi_enter", "ws_is_last_group")


def is_usual(change):
    """The sort is slow to compile, so by default only its fences in CUDA and GLSL, and one mutant, are tried."""
    if not change.case.startswith("sort"):
        return change.variant.startswith(IN_FULL)
    return change.variant in ("cuda", "glsl") if change in FENCES else change[:3] == ("no-fallback", "sort", "cuda")


USUAL_FENCES = [x for x in FENCES if IS_FULL or is_usual(x) or x.function in USUAL_FUNCTIONS]
USUAL_MUTANTS = [x for x in MUTANTS if IS_FULL or is_usual(x) or not (x.is_common or x.case == "sort")]


def is_caught(program, header, args, shows_as):
    names = VENDORS_WITNESSES.get(program.language, WITNESSES)
    witnesses = [traits for traits in targets_for(program) if traits.name in names]
    for schedules in (1, None):
        for traits in witnesses:
            faults = faults_in(outcomes(program, [traits], header, args, schedules=schedules))
            if any(set(fault) & set(shows_as) for fault in faults):
                return True
    return False


@pytest.mark.parametrize("fence", USUAL_FENCES, ids=lambda fence: "-".join(map(str, fence)))
def test_fence_is_needed(fence):
    program = sampled_program(fence.case, fence.variant)
    assert is_caught(program, *header_without(program.language, fence.number), ["data-race", "wrong-result"])


def test_omitting_an_unused_fence_changes_nothing():
    program = sampled_program("locked", "glsl")
    unrelated = next(fence for fence in FENCES if (fence.variant, fence.case) == ("glsl", "submit"))
    assert not is_caught(program, *header_without("glsl", unrelated.number), ["data-race", "wrong-result"])


@pytest.mark.parametrize("mutant", USUAL_MUTANTS, ids=lambda mutant: f"{mutant.variant}-{mutant.case}-{mutant.name}")
def test_mutant_is_caught(mutant):
    assert is_caught(sampled_program(mutant.case, mutant.variant), mutant.header(), {}, mutant.shows_as)


@pytest.mark.parametrize("name", ["locked", "exchange-64"])
@pytest.mark.parametrize(
    ("variant", "test", "flag"),
    [
        ("opencl-portable", "wait.waits != wait.zero", "wait.waits != 0u"),
        ("opencl", "WSI_ANY(wait.team, wait.waits != 0u)", "wait.waits != 0u"),
    ],
)
def test_loop_survives_llvm_where_a_flag_does_not(monkeypatch, name, variant, test, flag):
    """On LLVM's real output, and on a target whose model threads no jumps of its own."""
    monkeypatch.setattr(clang, "FLAGS", (*clang.FLAGS, "-O3"))
    monkeypatch.setattr(clang, "NO_PASSES", ())
    compiled.cache_clear()
    program, header = sampled_program(name, variant), header_text("opencl")
    targets = [find_target("amd-terascale").traits("opencl")]
    assert not faults_in(outcomes(program, targets, header, schedules=1))
    assert {kind for _, kind, _ in faults_in(outcomes(program, targets, header.replace(test, flag), schedules=1))} == {
        "hang"
    }
