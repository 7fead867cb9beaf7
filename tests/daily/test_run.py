import json
import subprocess
import sys
from pathlib import Path

import pytest

from warpsafe.job import Job

PROGRAMS = Path(__file__).with_name("programs")
PRELUDE = """
import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(256, np.int32))
"""


@pytest.fixture
def pocl(monkeypatch):
    cl = pytest.importorskip("pyopencl")
    try:
        names = [platform.name for platform in cl.get_platforms()]
    except cl.Error:
        names = []
    if "Portable Computing Language" not in names:
        pytest.skip("PoCL is not installed")
    monkeypatch.setenv("PYOPENCL_CTX", str(names.index("Portable Computing Language")))


@pytest.fixture
def run(command):
    def run(program, *arguments, options=()):
        reporting = ("--format", "json", "--output", "report.json")
        output = command("run", *reporting, *options, "--", sys.executable, program, *arguments)
        return output, json.loads(Path("report.json").read_text())["results"]

    return run


def findings(results):
    return {(each["kernel"], x["cause"], x["locations"][0]["line"]) for each in results for x in each["findings"]}


def test_a_kernel_that_hangs_pocl_is_stopped(pocl, run, root):
    program = root / "examples/hosts/take_turns.py"
    output, results = run(program, options=("--target", "cpu"))
    assert (output.status, output.out) == (1, "launching\n")
    assert findings(results) == {("take_turns", "starvation", 9)}
    assert results[0]["file"] == str(program)
    assert "stopped this launch of `take_turns`, which can hang on cpu" in output.err

    with subprocess.Popen([sys.executable, program], stdout=subprocess.PIPE) as alone:
        try:
            assert alone.stdout.readline() == b"launching\n"
            with pytest.raises(subprocess.TimeoutExpired):
                alone.wait(2)
        finally:
            alone.kill()


def test_a_correct_program_prints_the_same_and_each_shape_is_checked_once(pocl, run):
    program = PROGRAMS / "pyopencl_correct.py"
    output, results = run(program, options=("--target", "amd-gcn"))
    assert output.status == 0, output.err
    assert output.out == subprocess.run([sys.executable, program], capture_output=True, text=True, check=True).stdout
    own = [(each["kernel"], each["launch"]["groups"]) for each in results if each["file"] == str(program)]
    assert own == [("values", [1]), ("values", [2]), ("shifted", [1]), ("in_place", [4])]
    assert len(results) > len(own)  # pyopencl.array's kernels


def test_a_race_goes_ahead_and_is_placed_in_the_file_that_the_source_came_from(pocl, run):
    source = "// é\r\nkernel void shift(global int *to, global int *from) {\r\n"
    source += "    to[get_global_id(0)] = from[get_global_id(0)] + 1;\r\n}\r\n"
    Path("my kernels.cl").write_bytes(source.encode())
    Path("app.py").write_text(
        PRELUDE + "shift = cl.Program(context, open('my kernels.cl', encoding='utf-8').read()).build().shift\n"
        "shift(queue, (32,), (32,), data, data)\n"
        "low, high = data[:512], data[128:]\n"
        "shift(queue, (64,), (32,), low, high).wait()\nprint('done')"
    )
    output, results = run("app.py", options=("--target", "intel"))
    assert (output.status, output.out) == (1, "done\n")
    assert [(each["file"], each["verdict"]) for each in results] == [("my kernels.cl", x) for x in ("proved", "fail")]
    assert findings(results) == {("shift", "unsynchronized", 3)}


def test_what_cannot_be_checked_is_named_and_goes_ahead(pocl, run):
    Path("app.py").write_text(
        PRELUDE + "k = cl.Program(context, 'kernel void k(global int *a) { a[get_global_id(0)] = 1; }').build().k\n"
        "event = cl.UserEvent(context)\n"
        "done = k(queue, (4,), (4,), data, wait_for=[event])\n"
        "event.set_status(0); done.wait(); print('done')"
    )
    output, _ = run("app.py")
    assert (output.status, output.out) == (2, "done\n")
    assert "app.py:8: `k` is launched unchecked: its buffers may wait for a user event" in output.err


def test_cupy_launches_are_captured(run, monkeypatch, root):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS / "stand_in"))
    output, results = run(PROGRAMS / "cupy_features.py", options=("--target", "H100"))
    verdicts = [(each["kernel"], each["verdict"]) for each in results]
    assert verdicts == [("scale<float>", "proved"), ("shift", "proved"), ("shift", "fail")], output.err
    output, results = run(root / "examples/hosts/block_sums.py", options=("--target", "H100"))
    assert (output.status, findings(results)) == (1, {("block_sums", "missing-barrier", 14)})


def test_pointers_in_tables_and_structs_are_followed(run, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS / "stand_in"))
    output, results = run(PROGRAMS / "cupy_pointers.py", options=("--target", "H100"))
    verdicts = [(each["kernel"], each["verdict"]) for each in results]
    assert verdicts == [("fill", "proved"), ("fill", "fail"), ("copy", "proved"), ("copy", "fail")], output.err
    assert "`rows[1][7]`, past the end of `rows[1]`" in output.err


def test_the_program_keeps_its_environment_and_its_status(command, monkeypatch):
    Path("sitecustomize.py").write_text("GREETING = 'mine'")
    monkeypatch.setenv("PYTHONPATH", ".")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    script = "import os, sitecustomize as s; print(s.GREETING, 'OPENBLAS_NUM_THREADS' in os.environ); exit(7)"
    assert command("run", "--", sys.executable, "-c", script)[:2] == (7, "mine False\n")


def test_the_report_does_not_overwrite_the_program(command):
    Path("app.py").write_text("pass")
    output = command("run", "--output", "app.py", "--", sys.executable, "app.py")
    assert (output.status, Path("app.py").read_text()) == (2, "pass")


def test_a_program_with_no_launch_is_no_pass(command):
    output = command("run", "--", sys.executable, "-c", "pass")
    assert output.status == 3
    assert "nothing was checked" in output.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "app.py"], "write `warpsafe run -- python app.py`"),
        (["--format", "json", "--", "true"], "needs --output FILE"),
        (["--output", "no/such/folder", "--", "true"], "cannot write no/such/folder"),
        (["--target", "voodoo", "--", "true"], "unknown target"),
    ],
)
def test_bad_usage(command, words, message):
    output = command("run", *words)
    assert output.status == 2
    assert message in output.err


def launches(source, *lines, options=""):
    Path("k.cl").write_text(source)
    build = f"k = cl.Program(context, open('k.cl').read()).build({options!r}).k\n"
    Path("app.py").write_text(PRELUDE + build + "\n".join(lines) + "\nqueue.finish()")


SCATTER = """kernel void k(global int *to, global const int *at, int step, int value) {
    int i = get_global_id(0);
    to[i < 64 ? at[i] + i * step : 0] = value + i;
}"""
BUFFER = "cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.int32({}))"
AT = f"at = {BUFFER.format('[0] * 64')}"
FIRST = "k(queue, (8,), (8,), data, at, np.int32(1), np.int32(0))"


@pytest.mark.parametrize(
    "second",
    [
        FIRST[:-1] + ", global_offset=(64,))",
        FIRST.replace("int32(1)", "int32(0)"),
        FIRST.replace("data, at", "data[:16], at"),
        "cl.enqueue_copy(queue, at, np.int32([1, 0] * 32)); " + FIRST,
    ],
    ids=["offset", "scalar", "size", "contents"],
)
def test_a_second_launch_is_checked_if_it_differs_in_what_steers_the_kernel(pocl, run, second):
    launches(SCATTER, AT, FIRST, second)
    output, results = run("app.py", options=("--target", "intel"))
    assert (output.status, [each["verdict"] == "fail" for each in results]) == (1, [False, True]), output.err


def test_a_second_launch_whose_buffers_overlap_is_checked(pocl, run):
    source = "kernel void k(global int *to, global int *from) { to[get_global_id(0)] = from[get_global_id(0) + 1]; }"
    launches(source, f"other = {BUFFER.format('[0] * 256')}", "for x in other, data: k(queue, (8,), (8,), data, x)")
    assert run("app.py", options=("--target", "intel"))[0].status == 1
    assert run("app.py", options=("--target", "intel", "--once"))[0].status == 0


def test_a_sub_buffer_has_its_own_bounds(pocl, run):
    source = "kernel void k(global int *low, global int *whole) { low[get_global_id(0)] = whole[255]; }"
    launches(source, "for n in 32, 33: k(queue, (n,), (n,), data[:128], data)")
    assert findings(run("app.py", options=("--target", "intel"))[1]) == {("k", "past-the-end", 1)}


def test_shared_virtual_memory_is_followed_and_checked_again_when_it_changes(pocl, run):
    launches(
        "kernel void k(global int *global *table) { table[0][table[1][get_global_id(0)]] = get_global_id(0); }",
        "to, at, table = (cl.fsvm_empty(context, 8, dtype) for dtype in (np.int32, np.int32, np.uint64))",
        "table[:] = [to.ctypes.data, at.ctypes.data] * 4",
        "for n in 8, 7: at[:] = np.arange(8) % n; k(queue, (8,), (8,), cl.SVM(table)).wait()",
        options="-cl-std=CL2.0",
    )
    output, results = run("app.py", options=("--target", "intel"))
    assert [each["verdict"] for each in results] == ["proved", "fail"], output.err
    assert findings(results) == {("k", "unsynchronized", 1)}


def test_launches_that_differ_only_in_data_are_checked_once(pocl, run, monkeypatch):
    checks, check = [], Job.check
    monkeypatch.setattr(Job, "check", lambda *args: checks.append(1) or check(*args))
    launches(SCATTER, AT, "for n in range(20): " + FIRST.replace("int32(0)", "int32(n)"))
    assert (run("app.py", options=("--target", "intel"))[0].status, len(checks)) == (0, 1)


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ("-cl-std=CL1.2", "__OPENCL_C_VERSION__ == 120"),
        ("-cl-std=CL2.0", "__OPENCL_C_VERSION__ == 200"),
        ("-cl-fast-relaxed-math", "defined(__FAST_RELAXED_MATH__)"),
    ],
)
def test_the_options_that_choose_the_code_are_followed(pocl, run, options, condition):
    source = f"kernel void k(global int *a) {{\n#if {condition}\n*a = get_global_id(0);\n#endif\n}}"
    launches(source, "k(queue, (8,), (8,), data)", options=options)
    assert findings(run("app.py", options=("--target", "intel"))[1]) == {("k", "unsynchronized", 3)}


def test_with_no_layer_no_finding_points_into_the_cache_of_pyopencl(pocl, run, tmp_path, monkeypatch):
    monkeypatch.setattr("warpsafe.hosts.opencl.installing.is_supported", lambda: False)
    source = "kernel void k(global int *a) { *a = get_global_id(0); }"
    # PyOpenCL keeps a cache only for drivers that have none, or where it is told to.
    Path("app.py").write_text(
        PRELUDE + "import pyopencl.characterize as c; c.has_src_build_cache = lambda device: False\n"
        f"cl.Program(context, {source!r}).build(cache_dir='kept').k(queue, (8,), (8,), data).wait()"
    )
    Path("kept").mkdir()
    for _ in range(2):
        assert [each["file"] for each in run("app.py", options=("--target", "intel"))[1]] == ["app.py"]
    assert list(tmp_path.glob("kept/**/*.cl"))


def test_with_no_standard_the_version_that_the_driver_takes_is_checked(pocl, run):
    source = "kernel void k(global int *a) { a[get_global_id(0) * (__OPENCL_C_VERSION__ != RAN)] = get_global_id(0); }"
    probe = "cl.Program(context, 'kernel void v(global int *a) { *a = __OPENCL_C_VERSION__; }').build().v"
    Path("app.py").write_text(
        PRELUDE + f"{probe}(queue, (1,), None, data)\nran = np.int32([0]); cl.enqueue_copy(queue, ran, data)\n"
        f"cl.Program(context, {source!r}).build(f'-DRAN={{ran[0]}}').k(queue, (8,), (8,), data).wait()"
    )
    assert [each["verdict"] for each in run("app.py", options=("--target", "intel"))[1]] == ["proved", "fail"]


def test_each_target_is_checked_on_its_own_code(pocl, run):
    body = "{ int i = get_global_id(0);\n#ifdef cl_intel_subgroups\na[i] = i;\n#else\na[a[8]] = i;\n#endif\n}"
    launch = (
        f"cl.Program(context, {'kernel void k(global int *a) ' + body!r}).build().k(queue, (8,), (8,), data).wait()"
    )
    Path("app.py").write_text(PRELUDE + launch)
    results = run("app.py", options=("--target", "intel", "--target", "amd-terascale"))[1]
    assert [each["verdict"] for each in results] == ["proved", "fail"]
    assert results[1]["compiled_as"] == "OpenCL C 1.2"


def test_a_forgotten_separator_does_not_cost_the_program_its_own_output(command):
    Path("model.bin").write_text("weights")
    assert command("run", "python", "train.py", "--epochs", "3", "--output", "model.bin").status == 2
    assert Path("model.bin").read_text() == "weights"


def without_device(monkeypatch, source, *lines):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS))
    start = ["import numpy as np; from no_device import launch", f"K = {source!r}", "a = np.zeros(8, np.int32)"]
    Path("app.py").write_text("\n".join([*start, *lines]))


def test_past_the_budget_launches_are_executed_and_one_with_a_new_fault_is_checked(run, monkeypatch):
    source = "__global__ void k(int *a, int n) { a[threadIdx.x + n / 9] += n; }"
    without_device(monkeypatch, source, "for n in 1, *range(1, 10): launch(K, 1, 8, a, n)", "print(a[:2])")
    output, results = run("app.py", options=("--launches", "2", "--target", "A100"))
    assert (output.status, output.out, findings(results)) == (1, "[37 46]\n", {("k", "past-the-end", 2)})
    assert "10 launches: 3 checked, 1 like a checked one, 6 only executed" in output.err
    launched = results[-1]["findings"][0]["locations"][-1]
    assert (launched["file"], launched["line"], launched["role"]) == ("app.py", 4, "launched from here")


def test_with_no_device_a_launch_that_hangs_raises(run, monkeypatch):
    source = "__global__ void k(volatile int *a) { while (!*a); }"
    without_device(monkeypatch, source, "launch(K, 1, 8, a)")
    output, _ = run("app.py", options=("--target", "A100"))
    assert output.status == 1
    assert "LaunchStoppedError: warpsafe stopped this launch of `k`, which can hang" in output.err
