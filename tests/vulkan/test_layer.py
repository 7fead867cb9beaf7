"""Real programs under `warpsafe run`, on lavapipe, with Khronos' validation below the layer."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from warpsafe.cli import main
from warpsafe.hosts.capture import gate
from warpsafe.hosts.consumer import Consumer
from warpsafe.hosts.dispatch import Dispatch, HostModule
from warpsafe.ir import Position
from warpsafe.job import Job
from warpsafe.project import Plan

PROGRAMS = Path(__file__).with_name("programs")
ENVIRONMENT = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "XDG_RUNTIME_DIR": "/tmp"}
OPTIONS = ("--target", "nvidia-pascal", "--format", "json", "--output", "report.json")


class Run(NamedTuple):
    status: int
    out: str
    err: str
    results: list

    def findings(self, name):
        """Of each report whose kernel or file has this name: the cause, and the files and lines."""
        return [
            [(each["cause"], *{(at["file"], at["line"]): 0 for at in each["locations"]}) for each in result["findings"]]
            for result in self.results
            if name in (result["file"], result["kernel"])
        ]


def marked(file, mark):
    (line,) = (
        number for number, text in enumerate((PROGRAMS / file).read_text().split("\n"), 1) if f"// {mark}" in text
    )
    return file, line


def run(folder, *words, **added):
    command = [sys.executable, "-m", "warpsafe", "run", *OPTIONS, *words]
    environment = os.environ | ENVIRONMENT | added
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    return Run(done.returncode, done.stdout, done.stderr, json.loads((folder / "report.json").read_text())["results"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(PROGRAMS, tmp_path_factory.mktemp("vulkan") / "with é")
    for shader in ("agree.comp", "shift.comp", "lock.comp", "fitted.comp", "cover.vert", "count.frag"):
        command = ["glslangValidator", "--quiet", "--target-env", "vulkan1.2", "-g", shader, "-o", f"{shader}.spv"]
        subprocess.run(command, cwd=folder, check=True)
        (folder / shader).unlink()  # the binary holds its text
    subprocess.run(["cc", "-g", "tour.c", "-o", "tour", "-lvulkan"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def tour(folder):
    parts = ("agree", "differ", "alias", "hang", "cover", "overlap")
    return run(folder, "--record", "tour.capture", "--", "./tour", *parts, VK_LOADER_DEBUG="layer")


def test_a_tour_of_vulkan(tour, folder, capfd):
    # Validation would print its complaints here. The hang is left out, and what follows it is not.
    assert tour.out == "agree 5\nagree 5\nhang 0 7\ndraw 1 0\ndraw 1 0\n"
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in tour.err
    assert tour.status == 1

    # Every resource gives warpsafe what it gave the driver, and the same shader does notice a difference.
    agreeing, (difference,) = tour.findings("agree.comp.spv")
    assert not agreeing
    assert difference[:2] == ("past-the-end", marked("agree.comp", "strays"))
    assert difference[-1] == marked("tour.c", "compares")
    assert "18 launches: 13 checked, 5 like a checked one" in tour.err

    (shifted,) = tour.findings("shift.comp.spv")
    assert [each[0] for each in shifted] == ["missing-barrier"]

    ((hang,),) = tour.findings("lock.comp.spv")
    assert hang[:2] == ("divergent-spin", marked("lock.comp", "spins"))
    assert "tour.c:{}: warpsafe stopped this launch of `main`".format(marked("tour.c", "hangs")[1]) in tour.err
    assert "6 |     while (atomicExchange(lock, 1) != 0)" in tour.err

    race = ("unsynchronized", marked("count.frag", "counts"), marked("tour.c", "draws"))
    # Of the draws with constants of their own, those with other pixels, other words or a barrier do not race.
    stacked = (*race[:2], marked("tour.c", "stacks"))
    assert tour.findings("count.frag.spv") == [[], [race], [], [], [stacked]]
    assert tour.err.count("beginInvocationInterlock") == 2  # shrinking keeps such a race on its one pixel

    main(["check", str(folder / "tour.capture"), "--target", "nvidia-pascal", "--format", "json"])
    again = tour._replace(results=json.loads(capfd.readouterr().out)["results"])
    assert sorted(again.findings("main")) == sorted(tour.findings("main"))


def test_commands_that_lack_a_pipeline_barrier(folder):
    done = run(folder, "--", "./tour", "order")
    found = [each for result in done.results for each in result["findings"] if each["cause"] == "missing-barrier"]
    lines = [next(at["line"] for at in each["locations"] if at["file"] == "tour.c") for each in found]
    assert lines == [marked("tour.c", f"unordered {each}")[1] for each in ("dispatch", "after a fill", "copy")]
    assert done.err.count("if the program fits the shader to the device, give --subgroup-size") == 1


def test_draws_beyond_the_budget_are_executed(folder):
    module = HostModule("spirv", "count.spv", (folder / "count.frag.spv").read_bytes())
    memory = SimpleNamespace(is_all_known=True, read=lambda buffer: np.zeros(buffer.size, np.uint8))
    consumer, reports = Consumer(Job(Plan(targets=("nvidia-pascal",))), launches=1), []
    for words in (256, 257, 255):
        hits = gate.in_slot("set1_binding0", gate.buffer(1, 0, 4 * words))
        draw = Dispatch(
            module, "main", [hits, gate.in_slot("push", gate.value(bytes(8)))], Position("app", 0), (), (8, 8), layers=1
        )
        reports.append(consumer.consume(draw, memory, has_device=True).report)
    assert consumer.counts == {"checked": 2, "only executed": 1}
    assert [each.finding.cause for each in reports[-1].merged_findings] == ["past-the-end"]


def test_wgpu_from_python_is_checked_as_wgsl(folder):
    done = run(folder, "--", sys.executable, "with_wgpu.py")
    assert done.out == "40 0 True\n"
    assert [each["kernel"] for each in done.results] == ["hand_over", "wait", "trust_zeros", "count"]
    assert done.findings("trust_zeros")[0][0][:2] == ("never-written", marked("with_wgpu.py", "trusts"))
    assert "WGSL promises zeros" in done.err
    assert done.findings("hand_over") == [[]]
    assert done.findings("wait")[0][0][:2] == ("never-released", marked("with_wgpu.py", "spins"))
    assert done.findings("count")[0][0][:2] == ("unsynchronized", marked("with_wgpu.py", "counts"))


def test_wgpu_in_any_language_is_checked_as_spirv(folder):
    done = run(folder, "--", sys.executable, "-I", "with_wgpu.py")  # so it takes no hooks
    assert done.out == "40 0 True\n"
    assert done.findings("hand_over") == [[]]
    assert [each[0] for each in done.findings("wait")[0]] == ["never-released"]
    assert {each[0] for each in done.findings("count")[0]} == {"unsynchronized"}
    assert "OpStore" in done.err and "instance flag `DEBUG`" in done.err


def test_with_no_driver_the_package_is_named(folder):
    done = run(folder, "--", "./tour", VK_DRIVER_FILES="none.json")
    assert done.status == 3
    assert "install mesa-vulkan-drivers" in done.err

    falling_back = "import wgpu; wgpu.gpu.request_adapter_sync().request_device_sync()"
    done = run(folder, "--", sys.executable, "-c", falling_back, VK_DRIVER_FILES="none.json")
    assert "wgpu uses OpenGL here, and its WGSL is checked only on Vulkan" in done.err
