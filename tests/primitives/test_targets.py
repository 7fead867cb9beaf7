"""Each primitive is free of errors and warnings on every target that has what it needs."""

import pytest
from primitives.cases import CASES, EVERY_CASE, PIXEL_CASES, Needs
from primitives.checker import IMPATIENT, faults_in, outcomes, sampled_program, targets_for
from primitives.extent import IS_FULL, chosen
from primitives.halves import HALF_CASES
from primitives.programs import VARIANTS, program_of

from warpsafe.targets import find_target
from warpsafe.targets.model import Feature

# These two differ from their twins in arithmetic, which is the same in all languages, and in CUDA's alignment.
DISTINCT = [name for name in CASES if name not in ("reduce-float", "scan-float")]
# Every case on each language's usual path, and on its other paths the cases whose code differs there.
PATHS = {
    "cuda": CASES,
    "glsl": [*DISTINCT, *PIXEL_CASES],
    "wgsl": CASES,
    **dict.fromkeys(("opencl", "hip", "hlsl", "metal"), EVERY_CASE),
    "cuda-sm60": ["submit", "locked", "twice"],
    "opencl-portable": ["submit", "locked", "exchange-64", "work-queue", "last-group", "device-barrier", "reduce"],
    "glsl-subgroups": ["locked", "subgroup", "twice", "pixel-locked"],
    "hlsl-subgroups": ["locked", "subgroup", "pixel-locked"],
    "metal-other": ["locked-in-group", "float-add", "subgroup"],
}
# These use nothing of a language's layer that the remaining cases do not.
COMMON = {
    *("submit-full", "lock-table", "locked-pair", "try-locked", "update", "float-add", "cas-64", "group", "twice"),
    *("reduce", "reduce-float", "scan-float", "append", "append-full", "work-queue", "work-queue-full"),
    *("group-for-each", "device-barrier", "defer", "resolve", "pixel-defer", "sort-count"),
}
RUNS = [
    run
    for variant, names in PATHS.items()
    for run in chosen(variant, names, names if "-" in variant else set(names) - COMMON)
]


def assert_clean(program, targets):
    found = outcomes(program, targets)
    assert not faults_in(found)
    assert found and {outcome.verdict.value for outcome in found} <= {"pass", "proved"}


@pytest.mark.parametrize(("variant", "name"), RUNS)
def test_clean(variant, name):
    program = sampled_program(name, variant)
    assert_clean(program, targets_for(program))


@pytest.mark.parametrize(
    ("variant", "name", "feature"),
    [
        ("glsl-native", "float-add", Feature.GLOBAL_F32_ADD),
        ("glsl-native", "cas-64", Feature.GLOBAL_INT64_ATOMICS),
        ("glsl-native", "double", Feature.GLOBAL_INT64_ATOMICS),
        ("glsl-interlock", "pixel-locked", Feature.INTERLOCK),
        ("glsl-interlock", "pixel-submit", Feature.INTERLOCK),
    ],
)
def test_native_path_needs_only_its_feature(variant, name, feature):
    program = sampled_program(name, variant)
    program.needs = Needs.NOTHING
    able = [traits for traits in targets_for(program) if feature in traits.features]
    assert "spec" in {traits.name for traits in able}
    assert_clean(program, able)


@pytest.mark.parametrize(
    ("variant", "target", "names"),
    [("cuda", "spec", ["bfloat16-add"]), ("cuda-sm60", "nvidia-pascal", ["half-min"])],
)
def test_halves(variant, target, names):
    for name in HALF_CASES if IS_FULL else names:
        program = program_of(HALF_CASES[name], VARIANTS[variant], 2, 36, **IMPATIENT)
        assert_clean(program, [find_target(target).traits("cuda")])


@pytest.mark.parametrize("name", ["locked", "locked-pair", "exchange-64", "device-barrier"])
def test_what_waits_does_need_progress(name):
    program = sampled_program(name, "opencl")
    assert ("apple", "hang", "starvation") in faults_in(outcomes(program, [find_target("apple").traits("opencl")]))
