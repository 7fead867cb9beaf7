"""The steps of the GitHub Action in action.yml: `name`, `install` and `check`. They take their inputs as variables."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("pyproject.toml", "setup.py", "tools/*.py", "src/warpsafe/**/*.*")
BAD_INPUT = 2


def name() -> None:
    """Names the wheel that this source gives on this runner, so that it is built once and then cached."""
    system = (sys.version, sysconfig.get_platform(), os.environ.get("ImageOS"), os.environ.get("WARPSAFE_ONLY"))  # noqa: SIM112
    digest = hashlib.sha256(repr(system).encode())
    for path in sorted(path for pattern in SOURCES for path in ROOT.glob(pattern) if path.suffix != ".pyc"):
        digest.update(path.relative_to(ROOT).as_posix().encode() + path.read_bytes())
    key = f"warpsafe-{digest.hexdigest()[:32]}"
    _set_output("key", key)
    _set_output("wheels", Path(os.environ["RUNNER_TEMP"], key))


def install() -> None:
    wheels = Path(os.environ["WHEELS"])
    home = wheels.with_name(f"{wheels.name}-venv")
    venv.create(home, with_pip=True, symlinks=os.name != "nt")
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    pip = [python, "-I", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if not any(wheels.glob("*.whl")):
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, ROOT], check=True)
    subprocess.run([*pip, "install", *wheels.glob("*.whl")], check=True)
    _set_output("python", python)


def check() -> None:
    try:
        options = shlex.split(os.environ["INPUT_OPTIONS"])
    except ValueError as error:
        print(_annotation("error", f"`options` cannot be split into words: {error}", {}))
        sys.exit(BAD_INPUT)
    lines = filter(None, map(str.strip, os.environ["INPUT_PATHS"].splitlines()))
    paths = [f"./{line}" if line.startswith("-") else line for line in lines]
    report = Path(os.environ["INPUT_SARIF"])
    # Without -P, Python would import modules from the project that is checked.
    command = [sys.executable, "-P", "-m", "warpsafe", "check", *paths, f"--jobs={os.cpu_count() or 1}", *options]
    # The text quotes source lines, which the runner must not take for commands.
    token = uuid4().hex
    print(f"::stop-commands::{token}", flush=True)
    status = subprocess.run([*command, "--format=sarif", f"--output={report}"], stderr=subprocess.STDOUT).returncode
    print(f"::{token}::")
    try:
        (run,) = json.loads(report.read_bytes())["runs"]
    except (OSError, ValueError, KeyError):  # the command has said why it could not write there
        sys.exit(status or BAD_INPUT)
    print(*_annotations(run), sep="\n")
    sys.exit(status)


def _annotations(run: dict[str, Any]) -> Iterator[str]:
    """They show on the pull request's lines, also where there is no code scanning."""
    for entry in (*run["results"], *run["invocations"][0]["toolExecutionNotifications"]):
        properties = {"title": f"warpsafe {entry.get('ruleId', '')}".strip()}
        for location in entry["locations"][:1]:
            physical = location["physicalLocation"]
            properties["file"] = unquote(physical["artifactLocation"]["uri"])
            properties["line"] = str(physical.get("region", {}).get("startLine", 1))
        message = entry["message"]["text"].replace("{{", "{").replace("}}", "}")
        yield _annotation(entry["level"], message, properties)


def _annotation(level: str, message: str, properties: dict[str, str]) -> str:
    listed = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in properties.items())
    return f"::{level} {listed}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(each):02X}" if each in f"%\r\n{also}" else each for each in text)


def _set_output(key: str, value: object) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        print(f"{key}={value}", file=outputs)


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    {"name": name, "install": install, "check": check}[sys.argv[1]]()
