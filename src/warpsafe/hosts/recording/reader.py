"""Reads a capture. It may be a stranger's, so all that the engine would trust is checked here."""

import json
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any

import cattrs
import numpy as np

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_regular
from warpsafe.frontends.inputs import Inputs
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Dispatch, HostModule
from warpsafe.hosts.faults import HostFault, Place
from warpsafe.hosts.files import Files
from warpsafe.hosts.recording import FIRST_MEMBER, schema
from warpsafe.include import FOLDER
from warpsafe.ir import Position, Variable
from warpsafe.judge import Cause, Kind, Premise
from warpsafe.launch.memory import SPACING, Bytes
from warpsafe.launch.model import MAX_BUFFER_BYTES

MAX_INDEX_BYTES = 1 << 30
DAMAGE = (
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    RuntimeError,
    OSError,
)


class Capture:
    def __init__(self, path: str) -> None:
        self.path = path
        require_regular(path)
        try:
            self._file = Path(path).open("rb")  # noqa: SIM115 (see `close`)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        try:
            self._read_index()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def _read_index(self) -> None:
        with self._refusing("its end is missing, as when a copy or the run that wrote it was cut short"):
            self._zip = zipfile.ZipFile(self._file)
        with self._refusing("it does not state its version"):
            head = json.loads(self._member(FIRST_MEMBER, schema.BLOB_BYTES))
            version = head["version"]
        if version != schema.VERSION:
            raise InputError(
                f"{self.path} is a capture of version {version!r}, from warpsafe {head.get('warpsafe')}; "
                f"this release reads version {schema.VERSION}"
            )
        with self._refusing("its index cannot be read"):
            self.index = cattrs.structure(json.loads(self._member(schema.INDEX, MAX_INDEX_BYTES)), schema.Index)
        with self._refusing("its list of modules is unsound"):
            self._modules = list(map(self._module, self.index.modules))

    def verify(self) -> None:
        """Reads it all, so that damage is found before any time is spent on a check."""
        index = self.index
        with self._refusing("its bytes do not match the checksum at its end"):
            _require(schema.seal_of(self._file) == self._file.read())
        for number, launch in enumerate(index.launches, 1):
            with self._refusing(f"launch {number} is unsound"):
                _require_sound(launch, len(index.modules))
                faults_of(launch.faults)
        with self._refusing("a finding in it is unsound"):
            _require(all(faults_of(call.faults) for call in index.calls))

    def dispatch(self, launch: schema.Launch) -> Dispatch:
        return Dispatch(
            self._modules[launch.module],
            launch.name,
            [vars(each) for each in launch.arguments],
            Position(launch.site.file, launch.site.line),
            tuple(launch.group_size),
            tuple(launch.groups),
            tuple(launch.global_size),
            launch.global_offset,
            launch.shared_bytes,
            launch.resident,
            launch.layers,
        )

    def data(self, data: schema.Data) -> bytes:
        if len(data) > MAX_BUFFER_BYTES // schema.BLOB_BYTES:
            raise self.damaged(f"it has a buffer of over {MAX_BUFFER_BYTES >> 30} GiB")
        return b"".join(map(self._blob, data))

    def damaged(self, how: str) -> InputError:
        return InputError(f"{self.path} is a capture that is cut or damaged: {how}")

    def _module(self, stored: schema.Module) -> HostModule:
        _require(bool(re.fullmatch(r"(\d{3,4}[af]?)?", stored.architecture)))
        _require(bool(stored.architecture) or not stored.is_linked)
        own: dict[str, Any] = {"defines": tuple(stored.defines), "include_dirs": tuple(stored.include_dirs)}
        own |= {"content": self.data(stored.content), "values": tuple(stored.values.items())}
        return HostModule(**vars(stored) | own)

    def _blob(self, digest: str) -> bytes:
        with self._refusing(f"the data {digest[:12]!r} is missing, or has changed"):
            blob = self._member(schema.BLOBS + digest, schema.BLOB_BYTES)
            _require(sha256(blob).hexdigest() == digest)
        return blob

    def _member(self, name: str, most: int) -> bytes:
        member = self._zip.getinfo(name)
        _require(member.file_size <= most and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))
        return self._zip.read(name)

    @contextmanager
    def _refusing(self, how: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (*DAMAGE, OverflowError, cattrs.BaseValidationError):
            raise self.damaged(how) from None


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


def _require_sound(launch: schema.Launch, modules: int) -> None:
    _require(0 <= launch.module < modules and all(0 <= each < SPACING for each in launch.global_offset))
    _require(all(each >= 1 for each in (*launch.groups, *launch.group_size, *launch.global_size, launch.layers or 1)))
    _require(all(0 <= each < len(launch.buffers) for each in launch.variable_buffers.values()))
    for buffer in launch.buffers:
        _require(0 <= buffer.start <= buffer.start + buffer.size < SPACING)
        _require(buffer.arena != ADDRESSED or buffer.start > 0 or not buffer.size)
    for argument in launch.arguments:
        _require(0 <= argument.offset <= argument.size <= MAX_BUFFER_BYTES)
        _require(all(1 <= each <= MAX_BUFFER_BYTES for each in argument.extent))
        bytes.fromhex(argument.data)


def faults_of(stored: Sequence[schema.Fault]) -> list[HostFault]:
    _require(all(each.places for each in stored))
    return [
        HostFault(
            Kind(each.kind),
            Cause(each.cause),
            each.message,
            each.fix,
            tuple(Place(Position(at.file, at.line, at.column), at.label, at.is_caller) for at in each.places),
            tuple(map(Premise, each.premises)),
        )
        for each in stored
    ]


class StoredMemory:
    def __init__(self, capture: Capture, launch: schema.Launch) -> None:
        self._capture = capture
        self._launch = launch
        self.is_all_known = launch.is_all_known
        self._places = [Buffer(each.arena, each.start, each.size, each.argument) for each in launch.buffers]
        self._stored = dict(zip(self._places, launch.buffers, strict=True))
        self._loaded: dict[Buffer, Bytes] = {}

    def allocations(self) -> list[Buffer]:
        return [each for each in self._places if each.arena == ADDRESSED and each.size]

    def read(self, buffer: Buffer) -> Bytes:
        if buffer not in self._loaded:
            data = self._capture.data(self._stored[buffer].data) if buffer in self._stored else b""
            if len(data) != buffer.size:
                raise self._capture.damaged("a buffer does not have its size")
            self._loaded[buffer] = np.frombuffer(data, np.uint8)
        return self._loaded[buffer]

    def variable(self, variable: Variable) -> Buffer | bytes:
        if (place := self._launch.variable_buffers.get(variable.name)) is None:
            return self._capture.data(self._launch.variable_values.get(variable.name, []))
        if self._places[place].size != variable.size:
            raise self._capture.damaged(f"`{variable.name}` does not have its size")
        return self._places[place]


class StoredFiles(Files):
    """Unpacks the capture's files under `root`, where the compilers then find them in place of this machine's."""

    def __init__(self, capture: Capture, root: Path) -> None:
        self.root = root
        self._capture = capture
        try:
            for file, data in capture.index.files.items():
                self.place_of(Path(file)).parent.mkdir(parents=True, exist_ok=True)
                self.place_of(Path(file)).write_bytes(capture.data(data))
            for module in capture.index.modules:
                for folder in (Path(module.file).parent, *map(Path, module.include_dirs)):
                    self.place_of(folder).mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot unpack the files in {capture.path}: {error}") from None

    def place_of(self, path: Path) -> Path:
        """Always below the root, whatever the path."""
        whole = PurePosixPath(self._capture.index.folder, path.as_posix())
        parts = re.split(r"[/\\:]", os.path.normpath(f"/{whole}"))
        return self.root.joinpath(*(each for each in parts if each.strip(". ")))

    def inputs(self, file: str, folders: Sequence[Path] = ()) -> Inputs:
        return StoredInputs(file, self)

    def project_of(self, file: str) -> str:
        return self._capture.path


class StoredInputs(Inputs):
    def __init__(self, name: str, files: StoredFiles) -> None:
        super().__init__(name, [files.root])
        self._files = files

    def place_of(self, folder: Path) -> Path:
        return super().place_of(folder) if folder == FOLDER else self._files.place_of(folder)

    def text_of(self, name: str) -> str:
        if name in self.embedded:
            return self.embedded[name]
        try:
            return decoded(read_file(self._files.place_of(Path(name))))
        except InputError:
            return ""
