"""`warpsafe run` as the driver of Triton and of Numba. programs/ stands in for both, with PTX as they write it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from warpsafe.hosts.capture.triton_hooks import _numpy_type

HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
REGISTERS = ".reg .b32 t, r<4>; .reg .b64 p, d<2>; .reg .pred q; mov.u32 t, %tid.x;"
# x[16 * program * stride + i] += amount, for 16 elements. All threads load, and store one value in shared memory.
ADD = f"""{HEAD}.extern .shared .align 16 .b8 global_smem[];
.visible .entry add(.param .u64 .ptr .global .align 1 add_param_0, .param .f32 add_param_1, .param .u32 add_param_2,
    .param .u64 .ptr .global .align 1 add_param_3, .param .u64 .ptr .global .align 1 add_param_4) .reqntid 128 {{
{REGISTERS} ld.param.b64 p, [add_param_0]; ld.param.b32 r1, [add_param_1]; ld.param.b32 r2, [add_param_2];
mov.u32 r3, %ctaid.x; and.b32 r0, t, 15; mad.lo.s32 r0, r2, r3, r0; mad.wide.s32 d0, r0, 4, p;
st.shared.b32 [global_smem], r1;
.loc 1 5 5
// begin inline asm
mov.u32 r0, 0x0;
.loc 1 6 5
ld.global.b32 {{ r0 }}, [ d0 + 0 ];
// end inline asm
.loc 1 7 5
add.f32 r0, r0, r1; setp.lt.u32 q, t, 16; @q st.global.b32 [ d0 + 0 ], {{ r0 }};
}}
.file 1 "app.py"
"""
TRITON_PROGRAM = f"""import numpy as np, sys, triton
class Tensor:
    def __init__(self, array): self.array, self.data_ptr = array, lambda: array.ctypes.data
def add():
    "loads"

    "stores"
signature = {{"x": "*fp32", "BLOCK": "constexpr", "step": ("fp32", "i32")}}
kernel, x = triton.Kernel(add, signature, {ADD!r}, shared=4), np.arange(36, dtype=np.float32)
kernel[0](None, 16, (1, 1))
kernel[2](Tensor(x[4:]), 16, (0.5, int(sys.argv[1])))
print(x[[3, 4, 35]])
"""
SYMBOL = "_ZN8__main__6rotateB2v1E5Array"
ROTATE = f"""{HEAD}.visible .entry {SYMBOL}({", ".join(f".param .u64 {SYMBOL}_param_{each}" for each in range(7))}) {{
{REGISTERS} ld.param.u64 p, [{SYMBOL}_param_4]; mov.u32 r3, %ctaid.x; mad.lo.s32 t, r3, 2, t;
.loc 1 4 1
add.s32 r0, t, 2; and.b32 r0, r0, 3; mad.wide.s32 d0, r0, 4, p; ld.u32 r1, [d0];
SYNC
.loc 1 5 1
mad.wide.s32 d0, t, 4, p; st.u32 [d0], r1;
}}
.file 1 "app.py"
"""
GRID_SYNC = "{ .param .b64 a; .param .b32 b, c; call.uni (c), cudaCGSynchronize, (a, b); }"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("programs")), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")

    def run(program, *arguments):
        (tmp_path / "app.py").write_text(program)
        command = ["warpsafe", "run", "--target", "A100", "--format", "json", "--output", "report.json", "--"]
        words = [sys.executable, "-m", *command, sys.executable, "app.py", *arguments]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        results = json.loads((tmp_path / "report.json").read_text())["results"]
        return done, [finding for result in results for finding in result["findings"]]

    return run


def places(finding):
    return {(each["file"], each["line"]) for each in finding["locations"]}


def numba_program(sync):
    return f"""import numpy as np; from numba import cuda
from numba.cuda.dispatcher import CUDADispatcher
def rotate(values):
    "loads"
    "stores"
kernel, values = CUDADispatcher(rotate, {SYMBOL!r}, {ROTATE.replace("SYNC", sync)!r}), np.arange(4, dtype=np.int32)
print(kernel.launch(2, 2, values), values)
"""


def test_a_triton_kernel_that_works_in_place_has_no_finding_and_its_result(run):
    done, findings = run(TRITON_PROGRAM, "16")
    assert (done.returncode, done.stdout, findings) == (0, "[ 3.   4.5 35.5]\n", [])


def test_a_race_between_programs_has_its_python_lines_and_tritons_words(run):
    done, findings = run(TRITON_PROGRAM, "8")
    assert done.returncode == 1
    assert places(findings[0]) == {("app.py", 5), ("app.py", 7), ("app.py", 11)}
    assert "`x[8]` is read by thread 0 of program 1" in findings[0]["message"]
    assert "tl.atomic_add" in findings[0]["fix"]


def test_a_view_may_reach_its_base_and_no_further(run):
    done, findings = run(TRITON_PROGRAM, "17")
    assert (done.returncode, {each["cause"] for each in findings}) == (1, {"past-the-end"})


def test_tritons_types_have_numpys_names():
    types = {"*fp16": "*float16", "*kbf16": "*uint16", "*fp8e5": "*uint8", "i1": "uint8", "i64": "int64"}
    assert {each: _numpy_type(each) for each in types} == types


def test_a_numba_kernel_with_a_grid_barrier_has_no_finding_and_its_result(run):
    done, findings = run(numba_program(GRID_SYNC))
    assert (done.returncode, done.stdout, findings) == (0, "0 [2 3 0 1]\n", [])


def test_a_race_in_numba_has_its_python_lines_and_names(run):
    in_streams = 'for stream in [cuda.result_of("cuStreamCreate") for _ in "ab"]: kernel.launch(1, 1, values, stream)'
    done, findings = run(numba_program("") + in_streams)
    assert done.returncode == 1
    assert done.stderr.count("is not checked for races with the work of other streams") == 1
    assert places(findings[0]) == {("app.py", 4), ("app.py", 5), ("app.py", 7)}
    assert "`values[" in findings[0]["message"]
    assert "cuda.atomic.add" in findings[0]["fix"]


def test_the_driver_fails_what_it_cannot_do(run):
    calls = """print(kernel.launch(1, 2000, values), cuda.call("cuGraphCreate"), cuda.call("cuMemFree", 8),
        cuda.call("cuMemsetD8", cuda.result_of("cuMemAlloc", 4), 0, 5), cuda.jit(cache=True))"""
    done, findings = run(numba_program("L: bra L;") + calls)
    assert done.stdout == "719 [0 1 2 3]\n1 801 1 1 {'cache': False, 'lineinfo': True}\n"
    assert "`cuGraphCreate` is not modelled" in done.stderr
    assert [each["kind"] for each in findings] == ["hang"]
