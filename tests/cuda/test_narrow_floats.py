"""Buffers of bfloat16 and of the 8-bit floats."""

import ml_dtypes
import numpy as np
import pytest

import warpsafe

KERNEL = """\
#include <cuda_bf16.h>
#include <cuda_fp8.h>
__global__ void add(const __nv_bfloat16 *a, const __nv_fp8_e4m3 *b, const __nv_fp8_e5m2 *c, __nv_bfloat16 *sums) {
    int i = threadIdx.x;
    sums[i] = float(a[i]) + float(b[i]) + float(c[i]);
}
"""


def test_they_are_given_as_text_or_as_arrays_and_an_expectation_sees_their_values(tmp_path):
    (path := tmp_path / "add.cu").write_text(KERNEL)
    args = {"a": np.full(4, 1.5, ml_dtypes.bfloat16), "b": "e4m3[4]:iota", "c": "float8_e5m2[4]:-0.25"}
    args["sums"] = "bfloat16[4]:random"
    expect = ["all(sums == [1.25, 2.25, 3.25, 4.25])"]
    report = warpsafe.check(path, groups=1, group_size=4, args=args, expect=expect, targets=["nvidia-volta"])
    (result,) = report.results
    assert (result.findings, result.launch.args["a"]) == ((), "bfloat16[4]:1.5")
    assert result.launch.args["b"] == "float8_e4m3fn[4]:iota"


def test_a_number_beyond_the_type_is_refused(tmp_path):
    (path := tmp_path / "k.cl").write_text("kernel void k(global uchar *a) { a[0] = 1; }")
    with pytest.raises(warpsafe.InputError, match="out of range for float8_e4m3fn, whose largest value is 448"):
        warpsafe.check(path, groups=1, group_size=1, args={"a": "e4m3[1]:470"})
