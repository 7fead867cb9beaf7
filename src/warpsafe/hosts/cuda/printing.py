"""A kernel's `printf` records its arguments, and they are formatted here; see frontends/cuda/warpsafe_printing.h."""

import ctypes
import re
import struct
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from warpsafe.frontends.cuda.compiler import PRELUDE
from warpsafe.frontends.ptx import parsed
from warpsafe.frontends.ptx.kernel import read_kernel
from warpsafe.frontends.ptx.linking import linked
from warpsafe.frontends.source import PRINTED, Source
from warpsafe.hosts.shim.building import zig
from warpsafe.ir import Kernel

CONVERSION = re.compile(rb"%[^a-zA-Z%]*([hlzjtL]*)([a-zA-Z%])")
REALS = b"aAeEfFgG"
RECORDER_FLAGS = (
    *("-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_70", "-O1", "-S", "-w"),
    *("-D__device__=__attribute__((device))", "-D__warpsafe_vprintf=vprintf", "-fno-builtin"),
    "-D__uAtomicAdd(place, addend)=(unsigned)__nvvm_atom_add_gen_i((int *)(place), addend)",
)


def formatted(buffer: bytes) -> bytes:
    """What did not fit the buffer is lost, as on a GPU."""
    records = BytesIO(buffer[4:][: int.from_bytes(buffer[:4], "little")])
    parts = []
    while records.tell() < records.getbuffer().nbytes:
        parts.append(CONVERSION.sub(lambda conversion: _converted(conversion, records), _text(records)))
    return b"".join(parts)


def _text(records: BytesIO) -> bytes:
    return b"".join(iter(lambda: records.read(1) or b"\0", b"\0"))


def _converted(conversion: re.Match[bytes], records: BytesIO) -> bytes:
    """By the C library, as the real runtime does it."""
    kind = conversion[2]
    if kind == b"%":
        return kind
    values: list[object] = [
        ctypes.c_int(*struct.unpack("q", records.read(8))) for _ in range(conversion[0].count(b"*"))
    ]
    if kind == b"s":
        values.append(_text(records))
    elif kind in REALS:
        values.append(ctypes.c_double(*struct.unpack("d", records.read(8))))
    else:
        values.append(ctypes.c_int64(*struct.unpack("q", records.read(8))))
    if kind not in b"cdiouxXps" + REALS or b"$" in conversion[0] or (conversion[1] and kind in b"cs"):
        return conversion[0]  # CUDA has no such conversion
    form = conversion[0].replace(b"L", b"")
    snprintf = ctypes.CDLL(None).snprintf
    text = ctypes.create_string_buffer(max(snprintf(None, ctypes.c_size_t(0), form, *values), 0) + 1)
    snprintf(text, ctypes.c_size_t(len(text)), form, *values)
    return text.raw[:-1]


def printing_kernel(source: Source, symbol: str, name: str) -> Kernel | None:
    """That kernel of a module of PTX, with a `vprintf` that records, if it calls that."""
    if b"vprintf" not in source.content:
        return None
    module = parsed(source.name, linked(source.name, [source.text.rstrip("\0"), _recorder()]))
    entries = (each for own, each in module.routines.items() if symbol in (own, module.names.get(own)))
    if not (entry := next(entries, None)):
        return None
    kernel = read_kernel(module, entry, name)
    buffers = [each for each in kernel.arguments if each.name == PRINTED]
    for buffer in buffers:
        buffer.checked = False
    return kernel if buffers else None


@cache
def _recorder() -> str:
    """The header, as PTX."""
    with TemporaryDirectory(prefix="warpsafe-") as folder:
        output = Path(folder, "printing.ptx")
        if errors := zig("clang", *RECORDER_FLAGS, str(PRELUDE.with_name("warpsafe_printing.h")), "-o", str(output)):
            raise RuntimeError(errors)
        return output.read_text(encoding="utf-8")
