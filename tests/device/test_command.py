import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from glsl.llvmpipe import context

import warpsafe
from warpsafe.cli import main
from warpsafe.device.apis import find_devices
from warpsafe.device.experiments import Experiments

SPIN_LOCK = Path(__file__).parents[2] / "examples/mistakes/spin_lock.cl"


def device_named(api, part):
    devices = [each for each in find_devices([api])[0] if part in f"{each.name} {each.driver}"]
    if not devices:
        pytest.skip(f"{part} is not installed")
    return devices[0]


@pytest.fixture
def pocl():
    return device_named("opencl", "Portable Computing Language")


def probe(capsys, *words):
    status = main(["probe", *map(str, words)])
    return status, *capsys.readouterr()


def test_the_cpu_model_allows_all_that_pocl_does(pocl, capsys, tmp_path):
    path = tmp_path / "pocl.toml"
    words = ("--api", "opencl", "--device", pocl.name, "--format", "json", "--write-target", path)
    status, output, _ = probe(capsys, *words)
    (result,) = json.loads(output)["results"]
    assert status == 0 and [model["target"] for model in result["models"]] == ["cpu"]
    measured = result["measured"]
    assert measured["subgroup_sizes"] == [1] and measured["subgroups_take_turns"] is False
    assert measured["stalled_lanes"]["spin"] == 0 and all(measured["swap_loop_is_right"].values())
    assert warpsafe.check(SPIN_LOCK, targets=path).ok


def test_a_spin_lock_stalls_on_llvmpipe_and_so_on_its_target(capsys, tmp_path):
    with context():
        device_named("opengl", "llvmpipe")
        status, output, _ = probe(capsys, "--api", "opengl", "--write-target", tmp_path / "llvmpipe.toml")
    assert "spin: 0" not in output and "flag: 0" in output and "subgroups of" not in output
    assert status == 0 and "nearest model: mesa-cpu" in output
    assert warpsafe.check(SPIN_LOCK, targets="cpu").ok and not warpsafe.check(SPIN_LOCK, targets="lavapipe").ok
    (finding,) = warpsafe.check(SPIN_LOCK, targets=tmp_path / "llvmpipe.toml").findings
    assert finding.cause == "divergent-spin"


def test_lavapipe_is_measured_through_vulkan(capsys, monkeypatch):
    device_named("vulkan", "llvmpipe")
    monkeypatch.setattr("shutil.which", lambda _: None)  # the tests of the primitives use the glslang on the PATH
    status, output, _ = probe(capsys, "--api", "vulkan", "--device", "llvmpipe", "--format", "json")
    (result,) = json.loads(output)["results"]
    assert (status, result["api"], result["models"][0]["target"]) == (0, "Vulkan", "mesa-cpu")
    stalled = result["measured"]["stalled_lanes"]
    assert stalled["spin"] > 0 and stalled["vote"] == 0 and all(result["measured"]["swap_loop_is_right"].values())


def test_a_miscompiled_swap_loop_is_noticed(pocl):
    """As if every swap that failed were taken for one that succeeded."""
    broken = pocl.template.replace(
        "atomic_cmpxchg(memory + AT(word), from, to)", "(atomic_cmpxchg(memory + AT(word), from, to), from)"
    )
    assert not Experiments(replace(pocl, template=broken)).swap_loop_is_right("shared")


def test_with_no_device_it_says_why(capsys, monkeypatch):
    for module in ("pyopencl", "cupy", "moderngl", "vulkan"):
        monkeypatch.setitem(sys.modules, module, None)
    status, output, errors = probe(capsys)
    assert (status, output) == (2, "") and "no device" in errors and "warpsafe[cuda]" in errors


def test_a_drivers_failure_is_no_traceback(pocl, capsys, monkeypatch):
    monkeypatch.setattr("warpsafe.cli.probe.find_devices", lambda _: ([replace(pocl, template="nonsense")], {}))
    status, _, errors = probe(capsys)
    assert status == 2 and "the driver failed on" in errors and "Traceback" not in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--device", "toaster"), "no device's name holds 'toaster'"),
        (("--write-target", "board.txt"), "must end in .toml"),
        (("--write-target", "missing/board.toml"), "cannot write"),
        (("--write-target", "board.toml"), "choose with --api and --device"),
        (("--api", "metal"), "invalid choice"),
    ],
)
def test_bad_options_are_refused_before_any_launch(pocl, capsys, monkeypatch, tmp_path, words, message):
    devices = [replace(pocl, name=name, compile=None) for name in ("one", "other")]
    monkeypatch.setattr("warpsafe.cli.probe.find_devices", lambda _: (devices, {}))
    monkeypatch.chdir(tmp_path)
    status, _, errors = probe(capsys, *words)
    assert status == 2 and message in errors and not list(tmp_path.iterdir())
