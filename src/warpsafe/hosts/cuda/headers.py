"""The runtime's names, numbers and layouts, as NVIDIA's installed headers give them."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from warpsafe.frontends.cuda.compiler import nvidia_headers
from warpsafe.frontends.source import COMMENT

C_TYPES = {"char": "i1", "int": "i4", "unsigned int": "u4", "size_t": "u8", "cudaUUID_t": "V16"}


@cache
def _text(header: str) -> str:
    return COMMENT.sub("", (nvidia_headers() / header).read_text(encoding="utf-8", errors="replace"))


def _body(name: str) -> str:
    found = re.search(
        rf"\b{name}\s*\{{(.*?)\}}", _text("cuda.h" if name.endswith("_enum") else "driver_types.h"), re.DOTALL
    )
    assert found
    return found[1]


@cache
def enumeration(name: str) -> dict[str, int]:
    return {member: int(value, 0) for member, value in re.findall(r"(\w+)\s*=\s*(\d\w*)", _body(name))}


def member_name(enum: str, value: int) -> str:
    """Empty if it has no such member."""
    return next((name for name, number in enumeration(enum).items() if number == value), "")


@cache
def layout(name: str) -> np.dtype[np.void]:
    """Of a struct whose members are numbers, and arrays of them."""
    members = re.findall(r"(\w[\w ]*?)\s+(\w+)(?:\[(\d+)\])?\s*;", _body(name))
    fields = [(member, C_TYPES[type], (int(length),) if length else ()) for type, member, length in members]
    return np.dtype(fields, align=True)


def function_names() -> list[str]:
    """With those that code compiled for a default stream in each thread calls."""
    text = _text("cuda_runtime_api.h")
    per_thread = (f"{name}_{suffix.lower()}" for suffix, name in re.findall(r"__CUDART_API_(PT..)\((cuda\w+)\)", text))
    return list(dict.fromkeys([*re.findall(r"CUDARTAPI\s+(cuda\w+)\s*\(", text), *per_thread, *_driver_names()]))


def _driver_names() -> Iterator[str]:
    """With the version that the header gives each, and with none, which names its first form."""
    text = _text("cuda.h")
    linked = {}
    for name, suffix, symbol in re.findall(r"define\s+(cu\w+)\s+(?:__CUDA_API_(PT..)\()?(cu\w+)", text):
        linked[name] = symbol
        if suffix:
            yield f"{symbol}_{suffix.lower()}"
    for name in re.findall(r"CUDAAPI\s+(cu\w+)\s*\(", text):
        yield from (linked.get(name, name), name)


def runtime_version() -> int:
    found = re.search(r"define CUDART_VERSION\s+(\d+)", _text("cuda_runtime_api.h"))
    assert found
    return int(found[1])
