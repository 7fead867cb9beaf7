"""Formats what a kernel's `printf` recorded; see frontends/cuda/warpsafe_printing.h."""

import ctypes
import re
import struct
from io import BytesIO

CONVERSION = re.compile(rb"%[^a-zA-Z%]*([hlzjtL]*)([a-zA-Z%])")
REALS = b"aAeEfFgG"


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
    form, snprintf = conversion[0].replace(b"L", b""), ctypes.CDLL(None).snprintf
    text = ctypes.create_string_buffer(max(snprintf(None, ctypes.c_size_t(0), form, *values), 0) + 1)
    snprintf(text, ctypes.c_size_t(len(text)), form, *values)
    return text.raw[:-1]
