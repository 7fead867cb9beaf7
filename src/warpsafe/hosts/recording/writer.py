"""Writes a capture as the launches come. Its index comes last, so one that was not finished is refused as cut."""

import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from warpsafe import __version__
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.hosts.builds import Library
from warpsafe.hosts.dispatch import Buffer, Dispatch, HostMemory, HostModule
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.files import is_library
from warpsafe.hosts.recording import FIRST_MEMBER, schema
from warpsafe.ir import Position, Variable
from warpsafe.launch.memory import Bytes
from warpsafe.report.callers import with_callers

PTX_FILE = re.compile(rb'^\s*\.file\s+\d+\s+"([^"]+)"', re.MULTILINE)


class Snapshot(NamedTuple):
    """All that a capture needs of the program's memory, for one launch."""

    buffers: dict[Buffer, Bytes]
    variables: dict[str, Buffer | bytes]
    is_all_known: bool


class NotingMemory:
    """Keeps what a launch was given."""

    def __init__(self, memory: HostMemory) -> None:
        self._memory = memory
        self.is_all_known = memory.is_all_known
        self.buffers: dict[Buffer, Bytes] = {}
        self.variables: dict[str, Buffer | bytes] = {}

    def allocations(self) -> Iterable[Buffer]:
        return self._memory.allocations()

    def read(self, buffer: Buffer) -> Bytes:
        self.buffers[buffer] = self._memory.read(buffer)
        return self.buffers[buffer]

    def variable(self, variable: Variable) -> Buffer | bytes:
        self.variables[variable.name] = self._memory.variable(variable)
        return self.variables[variable.name]


class Writer:
    def __init__(self, path: str) -> None:
        self.path = path
        self._index = schema.Index(Path.cwd().as_posix())
        self._modules: dict[HostModule, int] = {}
        self._quoted: dict[str, None] = {}
        self._blobs: set[str] = set()
        self._failure: InputError | None = None
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these never raise)
            raise InputError(f"cannot write {path}: a capture must be a regular file")
        with self._writing():
            self._zip = zipfile.ZipFile(path, "w")
            self._put(FIRST_MEMBER, json.dumps({"version": schema.VERSION, "warpsafe": __version__}).encode())
        if self._failure:
            raise self._failure

    @property
    def launches(self) -> int:
        return len(self._index.launches)

    def noting(self, memory: HostMemory) -> NotingMemory:
        return NotingMemory(memory)

    def add_launch(
        self, dispatch: Dispatch, title: str, memory: NotingMemory | Snapshot, faults: Sequence[HostFault]
    ) -> None:
        places = {buffer: place for place, buffer in enumerate(memory.buffers)}
        variables = memory.variables.items()
        known = schema.Argument.__dataclass_fields__
        launch = schema.Launch(
            self._module(dispatch.module),
            dispatch.name,
            title,
            self._place(dispatch.site),
            [schema.Argument(**{key: each[key] for key in each if key in known}) for each in dispatch.arguments],
            [schema.Buffer(*buffer, self._data(data.tobytes())) for buffer, data in memory.buffers.items()],
            list(dispatch.group_size),
            list(dispatch.groups),
            list(dispatch.global_size),
            dispatch.global_offset,
            dispatch.shared_bytes,
            dispatch.resident,
            dispatch.layers,
            {name: places[each] for name, each in variables if isinstance(each, Buffer)},
            {name: self._data(each) for name, each in variables if isinstance(each, bytes)},
            memory.is_all_known,
            list(map(self._fault, faults)),
        )
        self._index.launches.append(launch)

    def add_call(self, name: str, faults: Sequence[HostFault]) -> None:
        self._index.calls.append(schema.Call(name, list(map(self._fault, faults))))

    def finish(self, library: Library, problems: Iterable[str]) -> None:
        self._index.problems += problems
        for file in self._files(library):
            with suppress(InputError):
                self._index.files[Path(os.path.abspath(file)).as_posix()] = self._data(read_file(file))  # noqa: PTH100
        with self._writing(), self._zip:
            if not self._failure:
                self._put(schema.INDEX, json.dumps(asdict(self._index)).encode(), zipfile.ZIP_DEFLATED)
                self._zip.comment = bytes(schema.SEAL_BYTES)
        if not self._failure:
            with self._writing(), Path(self.path).open("r+b") as whole:
                whole.write(schema.seal_of(whole))
        if self._failure:
            raise self._failure

    def _files(self, library: Library) -> Iterator[Path]:
        """Only those that a report could quote, which leaves out whatever a `#line` might name beyond the project."""
        unread = (each.source(None, library.files) for each in self._modules if each.language == "ptx")
        for source in (*library.sources, *unread):
            yield from source.inputs.trail.own_files()
            named = (os.fsdecode(each) for each in PTX_FILE.findall(source.content))
            yield from (Path(each) for each in named if not is_library(Path(each)) and source.inputs.text_of(each))
        yield from (Path(file) for file in self._quoted if library.files.text_of(file))

    def _module(self, module: HostModule) -> int:
        if module not in self._modules:
            self._modules[module] = len(self._modules)
            own: dict[str, Any] = {"defines": list(module.defines), "include_dirs": list(module.include_dirs)}
            own |= {"content": self._data(module.content), "values": dict(module.values)}
            self._index.modules.append(schema.Module(**asdict(module) | own))
        return self._modules[module]

    def _fault(self, fault: HostFault) -> schema.Fault:
        places = [
            self._place(Position(at.file, at.line, at.column), at.role, at.is_caller or place.is_caller)
            for place in fault.places
            for at in with_callers(place.position, place.label)
        ]
        return schema.Fault(fault.kind, fault.cause, fault.message, fault.fix, places, list(fault.premises))

    def _place(self, position: Position, label: str = "", is_caller: bool = False) -> schema.Place:
        if position.line:
            self._quoted[position.file] = None
        return schema.Place(*position[:3], label, is_caller)

    def _data(self, content: bytes) -> schema.Data:
        """In pieces, so that a large buffer of which a launch changed little is mostly stored once too."""
        digests = []
        for start in range(0, len(content), schema.BLOB_BYTES):
            blob = content[start : start + schema.BLOB_BYTES]
            digest = sha256(blob).hexdigest()
            digests.append(digest)
            if digest not in self._blobs and not self._failure:
                self._blobs.add(digest)
                with self._writing():
                    self._put(schema.BLOBS + digest, blob, zipfile.ZIP_DEFLATED)
        return digests

    def _put(self, name: str, content: bytes, compression: int = zipfile.ZIP_STORED) -> None:
        self._zip.writestr(zipfile.ZipInfo(name), content, compression, compresslevel=1)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A full disk must not stop the program, nor cost it its report."""
        try:
            yield
        except OSError as error:
            self._failure = self._failure or InputError(f"cannot write {self.path}: {error.strerror}")
