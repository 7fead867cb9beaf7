"""CUDA programs, built and run with no GPU."""

import json
import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs") / "cuda"
REPORT = ("--format", "json", "--output", "report.json")


def findings():
    return [each for result in json.loads(Path("report.json").read_text())["results"] for each in result["findings"]]


def marked(program, word):
    lines = enumerate(program.read_text().splitlines(), 1)
    return {(cause, n) for n, line in lines for x in re.findall(rf"// {word}: (.*)", line) for cause in x.split()}


def test_a_correct_program_gets_its_results_and_keeps_its_status(command):
    output = command("run", PROGRAMS / "correct.cu", "-DAMOUNT=5", *REPORT, "--", "me")
    greetings = [f"{thread}:  1.50% ab  |  8589934592 z me" for thread in (0, 1)]
    assert output.out.splitlines() == ["invalid configuration argument", "the host comes first", *greetings]
    assert (output.status, findings()) == (7, []), output.err
    assert "its block's x is 2,048, not from 1 to 1,024" in output.err


def test_each_fault_of_a_program_is_found_with_the_lines_of_the_kernel_and_the_host(command):
    program = PROGRAMS / "faulty.cu"
    output = command("run", *REPORT, "--target", "A100", program)
    assert (output.status, output.out) == (1, "done\n"), output.err
    assert {(x["cause"], x["locations"][0]["line"]) for x in findings()} == marked(program, "finds")
    assert {(x["cause"], at["line"]) for x in findings() for at in x["locations"][1:]} >= marked(program, "and")
    assert {each["severity"] for each in findings()} == {"error"}
    assert re.search(r"faulty.cu:\d+: `cudaIpcGetMemHandle` is not modelled", output.err)
    assert re.search(r"faulty.cu:\d+: a wait for what the host writes during the launch is not modelled", output.err)
    assert "goes on calling CUDA after a launch has failed" in output.err
    assert "with --arg" not in " ".join(output.err.split())


def test_a_program_may_have_several_files_and_threads_and_use_the_standard_library(command):
    Path("my é").mkdir()
    Path("my é/api.h").write_text("int twice(int);")
    Path("my é/main.cpp").write_text(
        '#include <iostream>\n#include <thread>\n#include <csignal>\n#include "api.h"\n'
        "int main() { twice(1); std::thread([] { std::cout << twice(21) << std::endl; }).join(); raise(SIGUSR1); }"
    )
    Path("my é/twice.cu").write_bytes(
        b"\xef\xbb\xbf__managed__ int x;\r\n__global__ void k(int n) { x = 2 * n; }\r\n"
        b"int twice(int n) { k<<<1, 2>>>(n); cudaDeviceSynchronize(); return x; }\r\n"
    )
    output = command("run", "my é/main.cpp", *REPORT, "my é/twice.cu", "--target", "A100")
    assert (output.status, output.out) == (128 + 10, "42\n"), output.err
    assert "twice.cu:3: another host thread has waited for the device" in output.err
    assert [(at["file"], at["line"]) for at in findings()[0]["locations"]][-1] == ("my é/twice.cu", 3)


def test_a_kernel_of_a_library_is_placed_at_the_call_that_launches_it(command):
    Path("app.cu").write_text(
        "#include <cub/device/device_scan.cuh>\n"
        "int main() { int *a; void *room; size_t size = 4096; cudaMallocManaged(&a, 4000), cudaMalloc(&room, size);\n"
        "for (int i = 0; i < 1000; i++) a[i] = i;\n"
        "cub::DeviceScan::InclusiveSum(room, size, a, a, 1001);\n"
        'cudaDeviceSynchronize(); printf("%d", a[999]); }'
    )
    output = command("run", "app.cu", "--target", "A100", "--schedules", "1", *REPORT)
    assert output.out == "499500", output.err
    assert {(x["cause"], at["line"]) for x in findings() for at in x["locations"]} == {("past-the-end", 4)}


def test_textures_and_surfaces_give_what_a_gpu_gives(command):
    output = command("run", PROGRAMS / "textures.cu", "--target", "A100", "--launches", "1", "--schedules", "1")
    assert (output.status, output.out) == (0, (PROGRAMS / "textures.txt").read_text()), output.err


def test_a_program_makes_its_own_tensor_maps_and_clusters(command):
    output = command("run", PROGRAMS / "hopper.cu", "--target", "H100", "--record", "x.capture")
    printed = ["cudaSuccess 19 3 51 35", "cudaErrorInvalidClusterSize 19 3 51 35", "cudaSuccess 19 35 51 3"]
    assert (output.status, output.out.splitlines()) == (0, printed), output.err
    output = command("check", "x.capture", "--target", "H100", "--schedules", "1", "--only-launch", "2")
    assert output.status == 0 and "cluster.size=4" in output.out


def test_device_code_may_use_the_functions_and_variables_of_another_file(command):
    Path("library").mkdir()
    Path("library/scale.cu").write_text(
        "#ifndef STEP\n#define STEP 1\n#endif\n__constant__ int factor;\n"
        "__device__ void scale(int *a) { a[threadIdx.x] = factor + STEP; }"
    )
    Path("app.cu").write_text(
        "#define STEP 5\nextern __constant__ int factor; __device__ void scale(int *);\n"
        "__global__ void k(int *a) { scale(a); }\n"
        "int main() { int *a, ten = 10; cudaMallocManaged(&a, 8), cudaMemcpyToSymbol(factor, &ten, 4);\n"
        'k<<<1, 3>>>(a), cudaDeviceSynchronize(), printf("%d", a[1]); }'
    )
    output = command("run", "app.cu", "library/scale.cu", "--target", "A100", *REPORT)
    assert (output.status, output.out) == (1, "11"), output.err
    places = [(at["file"], at["line"]) for at in findings()[0]["locations"]]
    assert places == [("library/scale.cu", 5), ("app.cu", 3), ("app.cu", 5)]

    for file in ("app.cu", "library/scale.cu"):
        Path(file).write_text(Path(file).read_text() + "\nstatic __device__ int own() { return STEP; }")
    output = command("run", "app.cu", "library/scale.cu")
    assert output.status == 2 and "redefinition of 'own'" in output.err and "-rdc=true" in output.err


def test_what_is_not_defined_is_named(command):
    Path("app.cu").write_text("int elsewhere(); int main() { return elsewhere(); }")
    output = command("run", "app.cu")
    assert output.status == 2
    assert "does not define `elsewhere()`" in output.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["app.cu", "100"], "the program's own arguments come after `--`"),
        (["absent.cu"], "cannot read absent.cu"),
        (["-DN=1", "--", "true"], "-D and -I are for a .cu file"),
        (["--launches", "0", "--", "true"], "from 1 up"),
        ([], "name a .cu file, or a command"),
    ],
)
def test_bad_usage(command, words, message):
    output = command("run", *words)
    assert output.status == 2
    assert message in output.err
