"""NumPy arrays are given to a kernel as a device would get them."""

import numpy as np
import pytest
from support import kernel_of

import warpsafe
from warpsafe.launch import Request, bind

SHIFT = {
    "opencl": "kernel void k(global int *to, global int *of) { int i = get_global_id(0); to[i] = of[i + %d] + 1; }",
    "cuda": "__global__ void k(int *to, const int *of) { int i = threadIdx.x; to[i] = of[i + %d] + 1; }",
    "glsl": """#version 450
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer To { int to[]; };
        layout(binding = 1) buffer Of { int of[]; };
        int at(uint i) { return of[i + %d]; }
        void main() { to[gl_LocalInvocationIndex] = at(gl_LocalInvocationIndex) + 1; }""",
}
LAUNCH = {"groups": 1, "group_size": 8, "targets": "H100"}


@pytest.mark.parametrize("language", SHIFT)
@pytest.mark.parametrize("launch", [LAUNCH, {"targets": "H100", "group_size": 8}], ids=["given", "guessed"])
def test_one_array_for_two_pointers_is_one_buffer(language, launch):
    data = np.arange(64, dtype=np.int32)

    def kinds(to, of, step):
        report = warpsafe.check(SHIFT[language] % step, args={"to": to, "of": of}, **launch)
        return {finding.kind for finding in report.findings}

    if "groups" in launch or language == "cuda":
        assert kinds(data, data.copy(), 1) == kinds(data, data, 0) == kinds(data, data[8:], 0) == set()
    assert kinds(data, data, 1) == kinds(data, data[1:], 0) == kinds(data[2:], data, 0) == {"data-race"}
    assert data.tolist() == list(range(64))


def test_both_names_show_the_result():
    data = np.arange(16, dtype=np.int32)
    expect = ["to.tolist() == [*range(1, 9), *range(12, 16)]", "of[4:12] == to[:8]", "len(of) == 16"]
    source = SHIFT["cuda"].replace("of[i + %d]", "i")
    assert warpsafe.check(source, args={"to": data[4:], "of": data}, expect=expect, **LAUNCH).ok


def test_an_overlap_that_no_device_can_have_is_refused():
    data = np.arange(64, dtype=np.int32)
    assert warpsafe.check(SHIFT["cuda"] % 1, args={"to": data[::2], "of": data[1::2]}, **LAUNCH).ok
    with pytest.raises(warpsafe.InputError, match="overlap, but are not contiguous"):
        warpsafe.check(SHIFT["cuda"] % 1, args={"to": data[::2], "of": data}, **LAUNCH)


@pytest.mark.parametrize(
    ("pointee", "taken", "refused"),
    [
        ("float", ["float32", "complex64", ">f4", [("x", "i4")]], ["int32", "float16", "float64", "uint8", "bool"]),
        ("int", ["int32", "uint32"], ["float32", "int16", "int64"]),
        ("long", ["int64"], ["int32", "float64"]),
        ("unsigned char", ["uint8", "bool"], ["int32", "float32"]),
        ("float4", ["float32"], ["int32"]),
        ("__half", ["float16"], ["float32"]),
        ("Mixed", ["int32", "float32", "uint8"], []),
        ("void", ["int32", "float32"], []),
    ],
)
def test_an_array_of_the_wrong_type_is_refused(pointee, taken, refused):
    source = "#include <cuda_fp16.h>\nstruct Mixed { int i; float f; };\n"
    kernel = kernel_of(source + f"__global__ void k({pointee} *a) {{}}", "cuda")
    for dtype in taken:
        assert bind(kernel, Request((1,), (1,), {"a": np.zeros(16, dtype)})).forms["a"].shape == (16,)
    for dtype in refused:
        with pytest.raises(warpsafe.InputError, match=f"the array holds {dtype}"):
            bind(kernel, Request((1,), (1,), {"a": np.zeros(16, dtype)}))


def test_shaders_have_typed_buffers_and_raw_ones():
    floats = np.ones(16, np.float32)
    with pytest.raises(warpsafe.InputError, match="the kernel reads int32, but the array holds float32"):
        warpsafe.check(SHIFT["glsl"] % 0, args={"of": floats}, **LAUNCH)
    raw = "RWByteAddressBuffer a; [numthreads(8, 1, 1)] void k(uint i : SV_GroupIndex) { a.Store(4 * i, 0); }"
    assert warpsafe.check(raw, args={"a": floats}, expect="sum(a) == 8", **LAUNCH).ok
