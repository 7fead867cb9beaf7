"""The files that a source leads its compiler to: whether it may read them, and which it did read.

A stranger's source must not bring a key or a token into the report, by an #include, a #line or a link. So it reaches
only files that are plainly source code, and the visible files of the project or of a folder that the user named.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import field
from functools import cached_property
from pathlib import Path

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, relative_path

SOURCE_SUFFIXES = frozenset(
    """
    .c .cc .cpp .cxx .h .hh .hpp .hxx .inc .inl .ipp .tpp .def .cl .clh .ocl .cu .cuh .hip .metal .spv .wgsl .wesl
    .glsl .glslh .comp .frag .vert .hlsl .hlsli .compute .cginc .fx .fxh .ush .usf .slang .slangh
    """.split()  # noqa: SIM905
)


@dataclass
class InputTrail:
    """What came into a check besides its own file. The cache finds out from this whether a result still holds."""

    read: dict[Path, None] = field(default_factory=dict)
    missed: dict[Path, None] = field(default_factory=dict)  # sought, and not there
    searched: dict[Path, None] = field(default_factory=dict)  # folders in which a compiler looked for includes
    libraries: dict[Path, None] = field(default_factory=dict)  # those of them that are installed with warpsafe
    is_whole: bool = True  # False if a compiler failed to find a file, and so did not name it

    def join(self, other: "InputTrail") -> None:
        self.read |= other.read
        self.missed |= other.missed
        self.searched |= other.searched
        self.libraries |= other.libraries
        self.is_whole &= other.is_whole

    def own_files(self) -> list[Path]:
        prefixes = tuple(f"{folder}{os.sep}" for folder in self.libraries)
        return [file for file in self.read if not str(file).startswith(prefixes) or ".." in file.parts]


class Inputs:
    """Of the checked file `name`. The user has named the folders in `trusted`."""

    def __init__(self, name: str = "", trusted: Sequence[Path] = ()) -> None:
        self._name = name
        self._trusted = {Path(os.path.realpath(folder)) for folder in trusted}
        self.trail = InputTrail()
        self.embedded: dict[str, str] = {}  # the texts inside a binary, by what positions call them

    def trust(self, folders: Iterable[Path]) -> None:
        self._trusted.update(Path(os.path.realpath(folder)) for folder in folders)

    def place_of(self, folder: Path) -> Path:
        """Where a compiler finds a folder that the user named. A capture's are elsewhere."""
        return folder.absolute()

    def note_search(self, folders: Iterable[Path], libraries: Iterable[Path] = ()) -> None:
        self.trail.libraries |= dict.fromkeys(libraries)
        self.trail.searched |= dict.fromkeys(folder.absolute() for folder in folders)

    def admit(self, files: Iterable[Path]) -> None:
        """Raises if one may not be read. Nothing that the compiler made of it may then be shown."""
        found = InputTrail({file.absolute(): None for file in files}, libraries=self.trail.libraries)
        for file in found.own_files():
            if file not in self.trail.read and not self.may_read(file):
                raise InputError(
                    f"{self._name} leads to {os.path.realpath(file)}, which is no source file, and is hidden or "
                    "outside the project; if it is not hidden, name its folder with -I to let it be read"
                )
        self.trail.read |= found.read

    def admit_link(self) -> None:
        """The checked file may itself be a link, which only looks like a source."""
        path = Path(self._name)
        if path.suffix.lower() in SOURCE_SUFFIXES and os.path.islink(path):  # noqa: PTH114 (it never raises)
            self.admit([path])

    def exists(self, file: Path) -> bool:
        is_there = os.path.isfile(file)  # noqa: PTH113 (it never raises)
        if not is_there:
            self.trail.missed[file.absolute()] = None
        return is_there

    def text_of(self, name: str) -> str:
        """To quote from. A #line directive or debug information may name any file, or one that is not here."""
        if name in self.embedded:
            return self.embedded[name]
        try:
            if not self.exists(Path(name)):
                return ""
            self.admit([Path(name)])
            return decoded(read_file(name))
        except InputError:
            return ""

    def settings_in(self, manifest: Path) -> str:
        """The text of a package's manifest, which only says where to look. It may lie outside, so it is never shown."""
        if not self.exists(manifest) or self.may_read(manifest):
            return self.text_of(str(manifest))
        self.trail.is_whole = False
        try:
            return decoded(read_file(manifest))
        except InputError:
            return ""

    def may_read(self, file: Path) -> bool:
        real = Path(os.path.realpath(file))
        if real.suffix.lower() in SOURCE_SUFFIXES:
            return True
        folders = (*self._project_folders, *self._trusted)
        relatives = (real.relative_to(folder) for folder in folders if real.is_relative_to(folder))
        return any(not _is_hidden(relative) for relative in relatives)

    @cached_property
    def folders_above(self) -> list[Path]:
        """The file's own and those around it, up to its repository's. They are relative if its name is."""
        folders: list[Path] = []
        if not self._name:
            return folders
        for folder in Path(os.path.abspath(self._name)).parents[:-1]:  # noqa: PTH100
            folders.append(folder if Path(self._name).is_absolute() else relative_path(folder))
            if os.path.isdir(folder / ".git"):  # noqa: PTH112 (a submodule has a file there, and its parent counts)
                break
        return folders

    @cached_property
    def _project_folders(self) -> list[Path]:
        home = Path(os.path.abspath(self._name)).parent  # noqa: PTH100
        repository = [each for each in (home, *home.parents) if os.path.lexists(each / ".git")][:1]
        folders = (Path(os.path.realpath(each)) for each in (Path.cwd(), home, *repository))
        # The root is the working folder in many containers, and holds every file.
        return [each for each in folders if each != each.parent]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)
