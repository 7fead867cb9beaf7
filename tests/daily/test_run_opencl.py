import json
import subprocess
import sys
from pathlib import Path

import pytest

from warpsafe.frontends.textures import TexelFormat
from warpsafe.hosts.locating import located
from warpsafe.hosts.opencl.formats import FORMATS, IMAGE_1D, TexelLayout
from warpsafe.hosts.opencl.interface import FUNCTIONS
from warpsafe.hosts.opencl.names import ENTRIES
from warpsafe.ir import Position

PROGRAMS = Path(__file__).with_name("programs") / "opencl"


@pytest.fixture
def run(command, monkeypatch):
    """On a machine with no driver."""
    monkeypatch.setenv("OCL_ICD_VENDORS", "none")

    def run(*program, target="intel"):
        options = ("--target", target, "--record", "run.wsc", "--format", "json", "--output", "report.json")
        output = command("run", *options, "--", *program)
        return output, findings(json.loads(Path("report.json").read_text()))

    return run


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    program = tmp_path_factory.mktemp("opencl") / "plain"
    subprocess.run(["cc", "-g", PROGRAMS / "plain.c", "-lOpenCL", "-o", program], check=True)
    return program


def findings(report):
    return [(result["kernel"], each) for result in report["results"] for each in result["findings"]]


def lines_of(finding):
    return [(Path(each["file"]).name, each["line"]) for each in finding["locations"]]


def replayed(command):
    return findings(command("check", "run.wsc", "--target", "intel", "--format", "json").json)


def test_the_platform_and_the_layer_over_pocl_give_the_same_output_and_the_same_launches(run, command, monkeypatch):
    own, found = run(sys.executable, PROGRAMS / "correct.py")
    assert (own.status, found) == (0, []), own.err
    assert "8 launches" in command("check", "run.wsc", "--target", "intel").err

    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    pocl, found = run(sys.executable, PROGRAMS / "correct.py")
    assert (pocl.status, pocl.out, found) == (2, own.out, []), pocl.err
    assert "`k` is launched unchecked: it comes from a binary" in pocl.err
    assert "6 launches" in command("check", "run.wsc", "--target", "intel").err


def test_faults_between_commands_name_their_python_lines_and_are_recorded(run, command):
    output, found = run(sys.executable, PROGRAMS / "faulty.py")
    lines = enumerate((PROGRAMS / "faulty.py").read_text().splitlines(), 1)
    expected = [(number, line.partition("  # ")[2]) for number, line in lines if "  # " in line]
    assert (output.status, len(found)) == (1, len(expected))
    assert output.err.count("until `clFlush` is called") == 1
    for (number, words), (_, finding) in zip(expected, found, strict=True):
        assert words in finding["message"]
        assert ("faulty.py", number) in lines_of(finding)
    assert {each["message"] for _, each in replayed(command)} == {each["message"] for _, each in found}


def test_a_repeated_launch_gets_its_own_values_and_can_show_a_new_race(run):
    output, found = run(sys.executable, PROGRAMS / "repeats.py")
    assert output.out.split() == [str(sum(range(6)) + lane) for lane in range(4)]
    assert [(kernel, each["kind"]) for kernel, each in found] == [("add", "data-race")]
    assert "7 launches: 2 checked, 5 like a checked one" in output.err


def test_uneven_groups_have_their_own_sizes_and_barriers(run, command):
    output, found = run(sys.executable, PROGRAMS / "uneven.py")
    assert output.out == "[32 12 16  6] 2740\n" * 2
    expected = [("takes_them_for_whole", "never-written"), ("skips", "skipped-barrier")]
    assert [(kernel, each["cause"]) for kernel, each in found] == expected
    assert [(kernel, each["cause"]) for kernel, each in replayed(command)] == expected


def test_a_c_program_gets_a_gpu_beside_pocl_with_the_targets_limits_and_a_drivers_errors(run, plain, monkeypatch):
    monkeypatch.delenv("OCL_ICD_VENDORS")
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
    output, found = run(plain, target="amd-terascale")
    assert (output.status, output.out, found) == (0, "256 -11 -52 -51 -54 -54 -30 -13 total 12 released\n-38\n", [])
    assert "plain.c:44: `clEnqueueNDRangeKernel` fails with CL_INVALID_WORK_GROUP_SIZE" in output.err


def test_a_kernel_in_c_literals_has_their_lines(run, plain):
    output, ((_, race),) = run(plain, "race")
    assert (output.status, race["kind"]) == (1, "data-race")
    assert set(lines_of(race)) == {("plain.c", 11), ("plain.c", 52)}


def test_a_wait_for_a_user_event_that_nobody_can_set_ends(run, plain):
    output, ((_, hang),) = run(plain, "wait")
    assert (output.status, hang["kind"], lines_of(hang)) == (1, "hang", [("plain.c", 56), ("plain.c", 51)])


def test_a_read_that_is_never_waited_for_is_a_race(run, plain):
    output, ((_, race),) = run(plain, "haste")
    assert (output.status, race["kind"], lines_of(race)) == (1, "data-race", [("plain.c", 53)])


def test_joined_files_keep_their_lines(command):
    Path("first.cl").write_text("// helpers\n#if 0\n#endif\nvoid put(global int *a) {\n    *a = get_global_id(0);\n}\n")
    Path("second.cl").write_text("kernel void k(global int *a) {\n    put(a);\n}\n")
    Path("like.cl").write_text("kernel void k(global int *a) {\n    put(a);\n}\n" + "// other\n" * 9)
    text = "#define N 1\n" + Path("first.cl").read_text() + Path("second.cl").read_text()
    Path("all.cl").write_text(located(text, ["like.cl", "first.cl", "second.cl"], Position("app", 0)).text)
    report = command("check", "all.cl", "--groups", "1", "--group-size", "2", "--target", "intel", "--format", "json")
    assert set(lines_of(findings(report.json)[0][1])) == {("first.cl", 5), ("second.cl", 2)}


def test_the_tables_agree_with_the_headers_and_the_front_end():
    header = Path("/usr/include/CL/cl_icd.h").read_text().partition("struct _cl_icd_dispatch")[2]
    places = [header.index(f"{name};") for name in ENTRIES]
    assert places == sorted(places)
    assert FUNCTIONS.keys() - ENTRIES.keys() == {"clRetain", "clRelease"}
    for format, name in FORMATS.items():
        assert TexelFormat.named(name).size == TexelLayout(IMAGE_1D, format, (1, 1, 1)).size


def test_beside_a_driver_that_has_a_gpu_the_platform_is_hidden(run, monkeypatch, tmp_path):
    Path("oclgrind.icd").write_text("/usr/lib/oclgrind/liboclgrind-rt-icd.so\n")
    monkeypatch.setenv("OPENCL_VENDOR_PATH", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_VENDORS")
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
    program = "import pyopencl; print([each.name for each in pyopencl.get_platforms()])"
    assert run(sys.executable, "-c", program)[0].out == "['Oclgrind']\n"
