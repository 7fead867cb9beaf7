"""Times `warpsafe check --exhaustive` on the algorithms in examples/proofs, and prints a Markdown table."""

import json
import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "examples/proofs"
TARGETS = {".comp": "amd-gcn", ".cu": "nvidia-volta"}
LAUNCHES = [
    ("cas_lock", 2),
    ("cas_lock", 3),
    ("cas_lock", 4),
    ("ticket_lock", 2),
    ("grid_barrier", 2),
    ("look_back_scan", 2),
]


def cell(path: Path, groups: int) -> str:
    larger = ["--isolated", "--groups", str(groups), "--group-size", "2"] if groups > 2 else []
    options = ["--exhaustive", "--target", TARGETS[path.suffix], "--format", "json", *larger]
    before = os.times()
    done = subprocess.run([sys.executable, "-m", "warpsafe", "check", path, *options], capture_output=True, check=True)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    (result,) = json.loads(done.stdout)["results"]
    assert result["verdict"] == "proved", result
    return f"{seconds:.1f} | {result['states']:,}"


print("| Kernel | Groups of 2 | GLSL, CPU s | States | CUDA, CPU s | States |\n|---|--:|--:|--:|--:|--:|")
for name, groups in LAUNCHES:
    print(f"| `{name}` | {groups} | {' | '.join(cell(FOLDER / (name + suffix), groups) for suffix in TARGETS)} |")
