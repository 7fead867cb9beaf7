"""The index of a capture. Users keep these files, so nothing here follows the classes that the checker works with.

A later release may add a key that has a default, if a reader that ignores it still gives true answers. Any other change
needs a new VERSION, and a reader for the old one.
"""

import os
from dataclasses import dataclass, field
from hashlib import sha256
from typing import BinaryIO, Literal

VERSION = 1
INDEX = "index.json"
BLOBS = "blobs/"
BLOB_BYTES = 1 << 20
SEAL_BYTES = 64

Data = list[str]  # the SHA-256 of each blob, in order


def seal_of(file: BinaryIO) -> bytes:
    """What its last bytes must be: the SHA-256 of all the others. It leaves the file where they begin."""
    digest = sha256()
    size = file.seek(0, os.SEEK_END) - SEAL_BYTES
    file.seek(0)
    for start in range(0, size, BLOB_BYTES):
        digest.update(file.read(min(BLOB_BYTES, size - start)))
    return digest.hexdigest().encode()


@dataclass
class Module:
    language: str
    file: str
    content: Data
    defines: list[str] = field(default_factory=list)
    include_dirs: list[str] = field(default_factory=list)
    standard: str | None = None
    usual_standard: str = ""
    architecture: str = ""
    is_linked: bool = False
    values: dict[str, str] = field(default_factory=dict)


@dataclass
class Argument:
    kind: Literal["value", "buffer", "local", "image", "other"]
    data: str = ""  # of a value, in hexadecimal
    size: int = 0
    arena: int = 0
    start: int = 0
    offset: int = 0
    extent: tuple[int, int, int] = (1, 1, 1)  # of an image
    slot: str = ""  # of a shader's argument
    what: str = ""  # one of another kind is, which the kernel does not use


@dataclass
class Buffer:
    arena: int
    start: int
    size: int
    argument: int
    data: Data


@dataclass
class Place:
    file: str
    line: int
    column: int = 0
    label: str = ""
    is_caller: bool = False


@dataclass
class Fault:
    kind: str
    cause: str
    message: str
    fix: str
    places: list[Place]
    premises: list[str] = field(default_factory=list)


@dataclass
class Launch:
    module: int
    name: str  # as the program names the kernel
    title: str  # as a report does
    site: Place
    arguments: list[Argument]
    buffers: list[Buffer]
    group_size: list[int]
    groups: list[int] = field(default_factory=list)
    global_size: list[int] = field(default_factory=list)
    global_offset: tuple[int, int, int] = (0, 0, 0)
    shared_bytes: int | None = None
    resident: int | None = None
    layers: int | None = None
    variable_buffers: dict[str, int] = field(default_factory=dict)  # each one's place among the buffers
    variable_values: dict[str, Data] = field(default_factory=dict)
    is_all_known: bool = False
    faults: list[Fault] = field(default_factory=list)


@dataclass
class Call:
    """One that launches nothing, and is at fault."""

    name: str
    faults: list[Fault]


@dataclass
class Index:
    folder: str  # from which relative paths start
    modules: list[Module] = field(default_factory=list)
    files: dict[str, Data] = field(default_factory=dict)  # includes and host code, by their absolute paths
    launches: list[Launch] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what the run could not record
