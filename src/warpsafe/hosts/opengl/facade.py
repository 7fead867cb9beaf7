"""Writes a shared library that has no code: only a name, and the libraries that it depends on.

The dynamic linker looks for a symbol in those, in their order. So the hooks come before the system's library, whether a
program links to it or opens it, and all else is the system's own. No linker can name two libraries that share a soname.
"""

import platform
import struct
from collections.abc import Sequence
from itertools import accumulate

HEADER, SEGMENT, ENTRY = struct.Struct("<16sHHIQQQIHHHHHH"), struct.Struct("<IIQQQQQQ"), struct.Struct("<qQ")
IDENTITY = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1
MACHINES = {"x86_64": 62, "aarch64": 183}
SHARED_OBJECT, READ_WRITE, LARGEST_PAGE, SYMBOL_BYTES = 3, 6, 1 << 16, 24
# One section of no size. The dynamic linker reads none. But `ld` searches LD_LIBRARY_PATH too, when the command builds
# a program first, and this makes it pass on to the system's library.
SECTIONS = (0, 1, 0)
PT_LOAD, PT_DYNAMIC, PT_GNU_STACK = 1, 2, 0x6474E551
DT_NULL, DT_NEEDED, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT, DT_SONAME = 0, 1, 5, 6, 10, 11, 14


def facade(soname: bytes, needed: Sequence[bytes]) -> bytes:
    strings = b"\0".join([b"", soname, *needed, b""])
    own, *others = accumulate((len(each) + 1 for each in (soname, *needed[:-1])), initial=1)
    symbols_at = HEADER.size + 3 * SEGMENT.size
    strings_at = symbols_at + SYMBOL_BYTES
    tags = [(DT_SONAME, own), *((DT_NEEDED, each) for each in others), (DT_SYMTAB, symbols_at)]
    tags += [(DT_SYMENT, SYMBOL_BYTES), (DT_STRTAB, strings_at), (DT_STRSZ, len(strings)), (DT_NULL, 0)]
    dynamic = b"".join(ENTRY.pack(*each) for each in tags)
    strings += bytes(-len(strings) % ENTRY.size)
    dynamic_at = strings_at + len(strings)
    size = dynamic_at + len(dynamic)
    machine = MACHINES[platform.machine()]
    parts = [
        HEADER.pack(IDENTITY, SHARED_OBJECT, machine, 1, 0, HEADER.size, 0, 0, HEADER.size, SEGMENT.size, 3, *SECTIONS),
        SEGMENT.pack(PT_LOAD, READ_WRITE, 0, 0, 0, size, size, LARGEST_PAGE),
        SEGMENT.pack(PT_DYNAMIC, READ_WRITE, *[dynamic_at] * 3, len(dynamic), len(dynamic), 8),
        SEGMENT.pack(PT_GNU_STACK, READ_WRITE, 0, 0, 0, 0, 0, 16),
    ]
    return b"".join([*parts, bytes(SYMBOL_BYTES), strings, dynamic])
