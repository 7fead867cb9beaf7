"""Intrinsics, PTX and NVIDIA's libraries give, bit for bit, what record_hardware.py saw on a real GPU."""

import json
from math import prod

import pytest
from cuda.record_hardware import GROUP_SIZE, GROUPS, HARDWARE, TENSOR_MAPS, arguments, checksums

import warpsafe

RECORDED = json.loads((HARDWARE / "recorded.json").read_text())
SIDES = {"linear": (192,), "plane": (16, 12), "volume": (4, 6, 8), "layers": (8, 6, 4), "cube": (4, 4, 6)}


def textures():
    words = arguments()["random"]
    args = {"surface": "uint[1024]", "surface.size": "16,16"}
    for name, sides in SIDES.items():
        args |= {name: words[: 4 * prod(sides)], f"{name}.size": [*sides, 1, 1][:3]}
    return args


def tensor_maps():
    args = {}
    for name, (data, *numbers, swizzle, nan) in TENSOR_MAPS.items():
        parts = dict(zip(("type", "size", "strides", "box", "steps"), numbers, strict=True))
        parts |= {"data": f"&{data}", "swizzle": swizzle and 16 << swizzle, "nan": nan}
        args |= {f"{name}.{part}": value for part, value in parts.items() if value != []}
    return args


OF_HOPPER = ("hopper.cu", "matrices.cu", "warpgroups.cu", "clusters.cu")
FURTHER_ARGUMENTS = {"textures.cu": textures, "clusters.cu": tensor_maps}


@pytest.mark.parametrize("name", sorted(path.name for path in HARDWARE.glob("*.cu")))
def test_output_is_the_hardwares(name):
    recorded = [row.split(":") for row in RECORDED[name]["rows"].split()]
    outputs = []
    report = warpsafe.check(
        HARDWARE / name,
        defines=["__CUDA_ARCH__=900"] if name in OF_HOPPER else [],
        groups=GROUPS,
        group_size=GROUP_SIZE,
        shared_bytes=1024 if name == "hopper.cu" else None,
        args=arguments() | FURTHER_ARGUMENTS.get(name, dict)(),
        expect=lambda args: outputs.append([row.split(":") for row in checksums(args["out"])]),
        targets="nvidia-volta",
        schedules=3,
    )
    # textures.cu reads its own writes to a surface, which PTX leaves undefined, though the H100 gave them back.
    assert {each.cause for each in report.findings} == ({"read-only-cache"} if name == "textures.cu" else set()), str(
        report
    )
    assert outputs
    for rows in outputs:
        wrong_lines = [line for (line, ours), (_, theirs) in zip(rows, recorded, strict=True) if ours != theirs]
        assert not wrong_lines
