"""Recording through CUPTI, and a capture that was recorded so on a GPU."""

import html
import json
import subprocess
import zipfile
from pathlib import Path

from warpsafe.frontends.cuda.compiler import nvidia_headers
from warpsafe.hosts.cuda import binaries

PROGRAMS = Path(__file__).with_name("programs")
REPORT = ("--format", "json", "--output", "report.json")


def findings():
    results = json.loads(Path("report.json").read_text())["results"]
    return [
        (each["cause"], [(Path(at["file"]).name, at["line"]) for at in each["locations"]])
        for result in results
        for each in result["findings"]
    ]


def test_launches_are_recorded_with_no_check_and_no_compiler_of_ours(command, monkeypatch):
    driver = ["-shared", "-fPIC", PROGRAMS / "cuda/gpu.c", "-Wl,-soname,libcuda.so.1", "-o", "libcupti.so"]
    program = [
        "-g",
        f"-I{nvidia_headers()}",
        PROGRAMS / "cuda/driver.c",
        "libcupti.so",
        "-Wl,-rpath,$ORIGIN",
        "-o",
        "app",
    ]
    for words in (driver, program):
        subprocess.run(["cc", *words], check=True)
    Path("libcuda.so.1").symlink_to("libcupti.so")
    with monkeypatch.context() as machine:
        machine.setattr(binaries, "REAL_DRIVERS", ["app"])
        machine.setenv("XDG_CACHE_HOME", str(Path.cwd()))
        machine.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        machine.setattr("warpsafe.frontends.llvm.clang.find_spec", lambda _: None)
        output = command("run", "--record", "x.capture", "--", "./app")
    assert (output.status, output.out) == (0, "0 1000 \n"), output.err
    assert "2 launches on the GPU recorded, and not checked yet: warpsafe check x.capture" in output.err

    with zipfile.ZipFile("x.capture") as members:
        launches = json.loads(members.read("index.json"))["launches"]
        amounts = [each["buffers"][each["variable_buffers"]["amount"]]["data"][0] for each in launches]
        assert [members.read(f"blobs/{each}")[0] for each in amounts] == [3, 100]
    assert command("check", "x.capture", "--target", "A100", *REPORT).status == 1
    assert findings() == [("past-the-end", [("app#1.ptx", 9), ("driver.c", 32)])]


def test_a_pytorch_extension_that_was_recorded_on_a_gpu_is_checked_on_a_cluster_and_shown_on_a_page(command):
    from distributed import LocalCluster

    capture = PROGRAMS / "extension/rows.capture"
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        output = command("check", capture, "--cluster", cluster.scheduler_address, *REPORT)
    assert output.status == 1 and "3 launches: 3 checked" in output.err
    assert findings() == [
        ("missing-barrier", [("rows.cu", 17), ("rows.cu", 15), ("check_rows.py", 11)]),
        ("past-the-end", [("rows.cu", 11), ("check_rows.py", 19)]),
    ]
    assert command("check", capture, "--format", "html", "--output", "page.html").status == 1
    page = html.unescape(Path("page.html").read_text())
    assert "torch.ops.rows.roll(source, target, 2)" in page and "parts[threadIdx.x] = rows[" in page
