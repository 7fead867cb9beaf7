"""Intrinsics, PTX and NVIDIA's libraries give, bit for bit, what record_hardware.py saw on a real GPU."""

import json

import pytest
from cuda.record_hardware import GROUP_SIZE, GROUPS, HARDWARE, arguments, checksums

import warpsafe

RECORDED = json.loads((HARDWARE / "recorded.json").read_text())["rows"]


@pytest.mark.parametrize("name", RECORDED)
def test_output_is_the_hardwares(name):
    recorded = [row.split(":") for row in RECORDED[name].split()]
    outputs = []
    report = warpsafe.check(
        HARDWARE / name,
        defines=["__CUDA_ARCH__=900"] if name == "hopper.cu" else [],
        groups=GROUPS,
        group_size=GROUP_SIZE,
        args=arguments(),
        expect=lambda args: outputs.append([row.split(":") for row in checksums(args["out"])]),
        targets="nvidia-volta",
        schedules=3,
    )
    assert report.ok and not report.findings, str(report)
    assert outputs
    for rows in outputs:
        wrong_lines = [line for (line, ours), (_, theirs) in zip(rows, recorded, strict=True) if ours != theirs]
        assert not wrong_lines
