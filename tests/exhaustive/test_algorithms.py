"""The classic algorithms are proved, and fail when any fence, order or scope is weakened."""

import re
from pathlib import Path

import pytest
from exhaustive.proving import prove, summary

import warpsafe

FOLDER = Path(__file__).parents[2] / "examples/proofs"
NAMES = sorted(path.name for path in FOLDER.iterdir())
TARGETS = {".comp": "amd-gcn", ".cu": "nvidia-volta"}
WEAKENINGS = {
    r"__threadfence\(\)": ["(void)0", "__threadfence_block()"],
    r"memoryBarrierBuffer\(\)": ["", "groupMemoryBarrier()"],
    r"memory_order_(acquire|release)": ["memory_order_relaxed"],
    r"gl_StorageSemanticsBuffer, gl_Semantics\w+": ["0, 0"],
    r"thread_scope_device": ["thread_scope_block"],
    r"gl_ScopeDevice": ["gl_ScopeWorkgroup"],
    r"atomicCAS": ["atomicCAS_block"],
    r"coherent ": [""],
}


def mutants():
    for name in NAMES:
        text = (FOLDER / name).read_text()
        for pattern, replacements in WEAKENINGS.items():
            for match in re.finditer(pattern, text):
                for replacement in replacements:
                    line = text.count("\n", 0, match.start()) + 1
                    source = text[: match.start()] + replacement + text[match.end() :]
                    yield pytest.param(name, source, id=f"{name}:{line}:{replacement}")


@pytest.mark.parametrize("name", NAMES)
def test_it_is_proved(name):
    (result,) = warpsafe.check(FOLDER / name, exhaustive=True, targets=TARGETS[Path(name).suffix]).results
    assert (result.verdict, result.findings) == ("proved", ())
    assert result.ends_under == (("fair",) if name.startswith("grid_barrier") else ("obe",))
    assert "without" not in result.covers


@pytest.mark.parametrize(("name", "source"), list(mutants()))
def test_a_weakened_one_races(name, source):
    suffix = Path(name).suffix
    # The second fence of a tile matters only once a third tile looks back at it.
    groups = 3 if name.startswith("look_back") else 2
    args = dict.fromkeys(re.findall(r"(\w+)=u?int\[", source), "int[8]" if suffix == ".cu" else "uint[8]")
    size = 2 if suffix == ".cu" else None
    outcome = prove(source, "cuda" if suffix == ".cu" else "glsl", TARGETS[suffix], groups, size, **args)
    assert summary(outcome).startswith("data-race/")


@pytest.mark.parametrize("name", ["cas_lock.comp", "cas_lock.cu"])
def test_the_lock_is_proved_for_four_groups(name):
    options = {"groups": 4, "group_size": 2, "isolated": True, "targets": TARGETS[Path(name).suffix]}
    (result,) = warpsafe.check(FOLDER / name, exhaustive=True, **options).results
    assert result.verdict == "proved"
