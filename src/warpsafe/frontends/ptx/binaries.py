"""Finds the PTX in what nvcc builds: a fatbin, or an object, library or program that holds fatbins.

A fatbin is one source file's code for several architectures. Its first header is in the toolkit's `fatbinary.h`; the
layout of its entries is as nvcc 13.0 writes them.
"""

import struct
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpsafe.errors import InputError

MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)  # with the version, and the size of this header
HEADER = struct.Struct("<8xQ")
ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
PTX_KIND = 1
IS_LZ4, IS_ZSTD = 0x2000, 0x8000
MAX_TEXT_BYTES = 1 << 28
REBUILD = "build it with PTX too, as with `-gencode arch=compute_80,code=compute_80`"


class FatbinImage(NamedTuple):
    """The PTX of one source file, for one architecture."""

    architecture: int  # as in `compute_80`
    payload: bytes
    flags: int
    size: int  # of the text, if it is compressed

    def text(self, name: str) -> str:
        """`name` is the file's, for an error."""
        return _decompressed(name, self).partition(b"\0")[0].decode(errors="replace")


def fatbin_size(header: bytes) -> int:
    """From its first 16 bytes; 0 if they are no fatbin's."""
    return HEADER.size + HEADER.unpack_from(header)[0] if len(header) >= HEADER.size and header[:8] == MAGIC else 0


def fatbins(name: str, content: bytes) -> Iterator[list[FatbinImage]]:
    """The images of each. One that has only machine code gives none."""
    at = 0
    while (at := content.find(MAGIC, at)) >= 0:
        end = at + fatbin_size(content[at : at + HEADER.size])
        images = _images(content, at + HEADER.size, end) if at < end <= len(content) else None
        if images is None and not at:
            raise InputError(f"{name} is a fatbin that is cut or damaged")
        if images is not None:
            yield images
        at = end if images is not None else at + len(MAGIC)  # those bytes may be chance


def best_image(images: Sequence[FatbinImage], architecture: int) -> FatbinImage:
    """The one that a GPU of this architecture would run; or else the oldest."""
    runnable = [each for each in images if each.architecture <= architecture]
    if runnable:
        return max(runnable, key=lambda each: each.architecture)
    return min(images, key=lambda each: each.architecture)


def _images(content: bytes, at: int, end: int) -> list[FatbinImage] | None:
    images = []
    while at < end:
        if at + ENTRY.size > end:
            return None
        kind, header_size, padded_size, packed_size, architecture, flags, size = ENTRY.unpack_from(content, at)
        start = at + header_size
        at = at + header_size + padded_size
        if header_size < ENTRY.size or at > end or packed_size > padded_size:
            return None
        if kind == PTX_KIND:
            images.append(FatbinImage(architecture, content[start : start + (packed_size or padded_size)], flags, size))
    return images


def _decompressed(name: str, image: FatbinImage) -> bytes:
    if not image.flags & (IS_LZ4 | IS_ZSTD):
        return image.payload
    import lz4.block  # type: ignore[import-untyped]

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    damaged = InputError(f"the PTX for compute_{image.architecture} in {name} is damaged")
    if not 0 < image.size <= MAX_TEXT_BYTES:
        raise damaged
    try:
        if image.flags & IS_LZ4:
            return bytes(lz4.block.decompress(image.payload, uncompressed_size=image.size))
        text = zstd.ZstdDecompressor().decompress(image.payload, image.size)
    except (lz4.block.LZ4BlockError, zstd.ZstdError):
        raise damaged from None
    if len(text) != image.size:
        raise damaged
    return text
