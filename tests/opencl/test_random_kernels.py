"""Set WARPSAFE_RANDOM_KERNELS to try more seeds."""

import os

import numpy as np
import pytest
from opencl.pocl import on_pocl
from opencl.random_kernels import GROUP_SIZE, GROUPS, random_launch
from support import run

TARGETS = ("amd-gcn", "nvidia-volta", "intel", "cpu")


@pytest.mark.parametrize("seed", range(int(os.environ.get("WARPSAFE_RANDOM_KERNELS", "4"))))
def test_a_race_free_kernel_gives_pocls_output(seed):
    source, args = random_launch(seed)
    expected = on_pocl(source, GROUPS, GROUP_SIZE, **args)
    assert expected["out"].any()
    for target in TARGETS:
        outputs = run(source, groups=GROUPS, group_size=GROUP_SIZE, target=target, **args)
        for name in ("out", "counters"):
            np.testing.assert_array_equal(outputs[name], expected[name], err_msg=f"`{name}` on {target}")
