"""CUDA programs that are built already, and get the stand-in as a shared library."""

import json
import subprocess
from pathlib import Path

import pytest

from warpsafe.frontends.cuda.compiler import nvidia_headers
from warpsafe.hosts.cuda.stubs import stand_in_library

PROGRAMS = Path(__file__).with_name("programs") / "cuda"
NVIDIAS_RUNTIME = nvidia_headers().with_name("lib") / "libcudart.so.13"


def build(*words):
    subprocess.run(["cc", "-g", f"-I{nvidia_headers()}", *map(str, words), "-o", "app"], check=True)


def test_a_program_on_the_driver_api_runs_under_a_shell(command, tmp_path):
    (tmp_path / "lib").mkdir()
    build(PROGRAMS / "driver.c", stand_in_library(tmp_path / "lib"))
    output = command("run", "--format", "json", "--output", "report.json", "--", "sh", "-c", "./app && echo next")
    assert (output.status, output.out) == (1, "0 1103 CUDA_ERROR_NOT_FOUND\nnext\n"), output.err
    first, second = json.loads(Path("report.json").read_text())["results"]
    (finding,) = second["findings"]
    assert "1 kernel checked (1 fail): 1 error" in output.err
    assert "`cuModuleGetFunction` fails with CUDA_ERROR_NOT_FOUND" in output.err
    assert (first["findings"], finding["cause"]) == ([], "past-the-end")
    assert [(Path(at["file"]).name, at["line"]) for at in finding["locations"]] == [("app#1.ptx", 9), ("driver.c", 32)]


@pytest.mark.parametrize(
    ("kind", "status", "printed", "message"),
    [(1, 0, "0 42\n", "1 launch: 1 checked"), (2, 2, "801 0\n", "holds machine code, but no PTX")],
)
def test_the_stand_in_takes_the_place_of_the_shared_runtime(command, kind, status, printed, message):
    build(PROGRAMS / "registered.c", f"-DKIND={kind}", NVIDIAS_RUNTIME, f"-Wl,-rpath,{NVIDIAS_RUNTIME.parent}")
    output = command("run", "--", "./app")
    assert (output.status, output.out) == (status, printed), output.err
    assert message in output.err and "version information" not in output.err


def test_the_static_runtime_is_refused_before_it_runs(command):
    Path("app.c").write_text('__attribute__((section(".nv_fatbin"))) char x = 1; int main() { __builtin_puts("ran"); }')
    build("app.c")
    output = command("run", "--", "./app")
    assert (output.status, output.out) == (2, "")
    assert "static runtime" in output.err and "-cudart shared" in output.err


def test_so_is_one_that_a_command_starts(command, tmp_path):
    Path("app.c").write_text('int cuGetExportTable(); int main() { cuGetExportTable(); __builtin_puts("went on"); }')
    build("app.c", stand_in_library(tmp_path))
    output = command("run", "--", "sh", "-c", "./app; echo $?")
    assert (output.status, output.out) == (2, "2\n") and "-cudart shared" in output.err


def test_linking_virtual_memory_pools_and_graph_memory_work_as_on_a_gpu(command, tmp_path):
    build(PROGRAMS / "services.c", stand_in_library(tmp_path))
    output = command("run", "--target", "A100", "--", "./app")
    assert (output.status, output.out) == (0, "111 2\ndone\n"), output.err
    assert "what the graph's last launch allocated has not been freed" in output.err


def test_a_cubin_from_nvrtc_runs_from_its_ptx_with_lines(command, tmp_path):
    nvrtc = NVIDIAS_RUNTIME.with_name("libnvrtc.so.13")
    build(PROGRAMS / "compiled.c", nvrtc, f"-Wl,--disable-new-dtags,-rpath,{nvrtc.parent}", stand_in_library(tmp_path))
    output = command("run", "--target", "A100", "--format", "json", "--output", "report.json", "--", "./app")
    assert (output.status, output.out) == (1, "said 1.5\n"), output.err
    report = json.loads(Path("report.json").read_text())
    (finding,) = report["results"][0]["findings"]
    assert [(Path(at["file"]).name, at["line"]) for at in finding["locations"]] == [("say.cu", 2), ("compiled.c", 19)]
    assert "cuGetExportTable" not in output.err
