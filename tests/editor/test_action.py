"""The GitHub Action's own shell lines, run as a runner would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


def run_step(name, folder, **inputs):
    values = {f"inputs.{key}": inputs.get(key, each["default"]) for key, each in ACTION["inputs"].items()}
    values |= {"steps.python.outputs.python-path": sys.executable, "steps.install.outputs.python": sys.executable}
    variables = {key: values[text.strip("${} ")] for key, text in STEPS[name]["env"].items()}
    variables |= {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_OUTPUT": str(folder / "outputs"), "RUNNER_TEMP": str(folder)}
    command = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)


def test_no_value_is_pasted_into_a_shell_line():
    workflow = yaml.safe_load((ROOT / ".github/workflows/wheels.yml").read_text())
    steps = [*ACTION["runs"]["steps"], *(step for job in workflow["jobs"].values() for step in job["steps"])]
    lines = [step["run"] for step in steps if "run" in step]
    assert lines and not [line for line in lines if "${{" in line]


def test_findings_become_annotations_and_inputs_stay_text(tmp_path):
    name = "-a, b $(touch ran);.cl"
    shutil.copy(ROOT / "examples/mistakes/spin_lock.cl", tmp_path / name)
    (tmp_path / "broken.cl").write_text("kernel void k() {\n::error::from the source\n}")
    options = "--jobs 1 --target 'GTX 1080' -D 'X=`touch ran`'"
    done = run_step("check", tmp_path, paths=f"{name}\n\n  broken.cl\n", options=options, sarif="a b.sarif")
    assert done.returncode == 2 and not (tmp_path / "ran").exists()
    text, commands = re.fullmatch(r"::stop-commands::(\w+)\n(.*)::\1::\n(.*)", done.stdout, re.DOTALL).groups()[1:]
    assert "error[hang: divergent-spin]" in text and "::error::from the source" in text
    hang, refusal = commands.splitlines()
    assert hang.startswith("::error title=warpsafe hang/divergent-spin,file=-a%2C b $(touch ran);.cl,line=3::the lane")
    assert refusal.startswith("::error title=warpsafe,file=broken.cl,line=1::broken.cl does not compile")
    assert len(json.loads((tmp_path / "a b.sarif").read_text())["runs"][0]["results"]) == 1


def test_a_correct_kernel_passes_and_bad_options_do_not(tmp_path):
    shutil.copy(ROOT / "examples/cures/spin_lock.cl", tmp_path)
    assert run_step("check", tmp_path, options="--jobs 1").returncode == 0
    done = run_step("check", tmp_path, options="--target 'M1")
    assert done.returncode == 2 and "cannot be split" in done.stdout


def test_the_cached_wheel_is_named_by_what_it_requires(tmp_path):
    for only in ("", "cuda", ""):
        assert run_step("name", tmp_path, only=only).returncode == 0
    first, other, again = re.findall(r"^key=(.*)", (tmp_path / "outputs").read_text(), re.MULTILINE)
    assert first == again != other
