"""Each kind of step of the radix sort is proved, and the steps together sort on real drivers."""

from itertools import product

import pytest
from primitives import drivers
from primitives.cases import sort_step, whole_sort
from primitives.checker import IMPATIENT
from primitives.extent import IS_FULL
from primitives.programs import VARIANTS, program_of
from primitives.sorting import Sort, run_every_step
from primitives.test_drivers import lavapipe, pocl
from primitives.test_proofs import APART, TOGETHER, assert_proved, harshest
from wgsl import lavapipe as webgpu

from warpsafe.include import LANGUAGES

TINY_SORT = Sort(items=2, digit_bits=1, key_bits=2)
# With 16 items a lane, lavapipe's compiler takes longer than a test may.
ON_DRIVERS = {
    "opencl": (pocl, Sort("int", has_values=False, items=3), 256),
    "glsl": (lambda: lavapipe(4), Sort("uint", items=3), 64),
    "hlsl": (lambda: lavapipe(4), Sort("int", items=3), 40),
    "wgsl": (lambda: drivers.webgpu(webgpu.device()), Sort("float", items=3), 128),
}


@pytest.mark.parametrize("variant", LANGUAGES if IS_FULL else ["cuda", "wgsl"])
def test_proved_on_spec(variant):
    # WGSL's shared words are all atomic, and for two lanes of one group that is more than the search can cover.
    launches = [APART] if variant == "wgsl" else [APART, TOGETHER]
    for launch, step in product(launches, (0, 2)):  # step 2 is step 1 with the arrays exchanged
        program = program_of(sort_step(TINY_SORT, step), VARIANTS[variant], *launch, **IMPATIENT)
        assert_proved(program, harshest(program))


@pytest.mark.parametrize("variant", ON_DRIVERS if IS_FULL else ["wgsl"])
def test_it_sorts_on_a_real_driver(variant):
    driver, sort, size = ON_DRIVERS[variant]
    program = program_of(whole_sort(sort), VARIANTS[variant], 5, size)
    program.judge(run_every_step(driver(), program))
