"""The present state of the files that a check rested on.

clang names the files that it read, but not those that it sought in vain. A new file in one of those places would
hide a header. So each name by which a header could have been included is looked up in every folder of the search.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.frontends.inputs import InputTrail

# No compiler names the files that a source only asks after.
HAS_INCLUDE = re.compile(rb"""has_(?:include(?:_next)?|embed)\b(?:\s*\(\s*(?:"([^"\n]+)"|<([^>\n]+)>))?""")
NOT_A_USE = re.compile(rb"\\\r?\n|\b(?:ifn?def|defined)[\s(]+__has_\w+")


@dataclass
class PathTree:
    """A tree of relative paths, by their parts in lower case."""

    children: dict[str, "PathTree"] = field(default_factory=dict)
    names: set[frozenset[str]] = field(default_factory=set)  # of the files at which a path ends here

    def add(self, folder: str, names: frozenset[str]) -> None:
        node = self
        for part in Path(folder.lower()).parts:
            node = node.children.setdefault(part, PathTree())
        node.names.add(names)


class Contents(NamedTuple):
    digest: str
    probed: tuple[str, ...]  # the names in its `__has_include`; an empty one where it is not written out


class Disk:
    """Looks at each folder and file once, and reads each version of a file once."""

    def __init__(self) -> None:
        self.last_change = 0  # of the files in its fingerprints, in nanoseconds
        self._contents: dict[object, Contents] = {}
        self._listing: Callable[[str], dict[str, list[str]]] = cache(_listing)
        self._known: Callable[[Path], Contents] = cache(self._read)
        self._stamped: Callable[[Path], Contents] = cache(self._stamp)
        self._real: Callable[[str], str] = cache(os.path.realpath)

    def afresh(self) -> "Disk":
        disk = Disk()
        disk._contents = self._contents
        return disk

    def fingerprint(self, named: Sequence[Path], trail: InputTrail) -> str | None:
        """Of the checked file, which is the first one `named`, and all that it rests on. None if that is not known."""
        own = [named[0].absolute(), *trail.own_files()]
        try:
            contents = {file: self._known(file) for file in (*named, *own[1:])}
            contents |= {file: self._stamped(file) for file in trail.read if file not in contents}
        except OSError:
            return None
        asked = [name for file in (named[0], *own[1:]) for name in contents[file].probed]
        if not all(asked):
            return None
        folders = {*(each for each in trail.searched if each not in trail.libraries), *(each.parent for each in own)}
        paths = _include_paths(trail, asked)
        visits = {visit for folder in folders for visit in self._visits(self._real(str(folder)), paths)}
        candidates = {
            f"{folder}{os.sep}{name}"
            for folder, names in visits
            for key in self._listing(folder).keys() & names
            for name in self._listing(folder)[key]
        }
        candidates.update(filter(os.path.isfile, (*map(str, trail.missed), *filter(os.path.isabs, asked))))
        for candidate in candidates.difference(map(str, contents)):
            self._note_change(candidate)
        return ascii(([each.digest for each in contents.values()], sorted(candidates)))

    def _stamp(self, file: Path) -> Contents:
        """A library has thousands of headers, so its size and its times stand for what one holds."""
        status = file.stat()
        self.last_change = max(self.last_change, status.st_mtime_ns, status.st_ctime_ns)
        return Contents(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", ())

    def _read(self, file: Path) -> Contents:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise FileNotFoundError
        self._note_change(file)
        key = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if key not in self._contents:
            with file.open("rb") as stream:
                digest = file_digest(stream, "sha256").hexdigest()
            text = b"" if file.suffix == ".npy" else NOT_A_USE.sub(b"", file.read_bytes())
            names = (os.fsdecode(quoted or bracketed) for quoted, bracketed in HAS_INCLUDE.findall(text))
            self._contents[key] = Contents(digest, tuple(names))
        return self._contents[key]

    def _note_change(self, file: str | Path) -> None:
        with suppress(OSError):
            for status in (Path(file).stat(), Path(file).lstat()):
                self.last_change = max(self.last_change, status.st_mtime_ns, status.st_ctime_ns)

    def _visits(self, folder: str, paths: PathTree) -> Iterator[tuple[str, frozenset[str]]]:
        """Each folder that one of the paths leads to from this one, with the names that might be sought there."""
        yield from ((folder, names) for names in paths.names)
        listing = self._listing(folder)
        for part in listing.keys() & paths.children.keys():
            for name in listing[part]:
                yield from self._visits(self._real(f"{folder}{os.sep}{name}"), paths.children[part])


def _listing(folder: str) -> dict[str, list[str]]:
    """Its entries, by their names in lower case, since some file systems ignore case."""
    listing: dict[str, list[str]] = {}
    with suppress(OSError):
        for name in (*os.listdir(folder), ".."):  # noqa: PTH208
            listing.setdefault(name.lower(), []).append(name)
    return listing


def _include_paths(trail: InputTrail, asked: Sequence[str]) -> PathTree:
    """From each folder of the search to each file that was read, and to those that were asked after."""
    by_folder: dict[str, set[str]] = {}
    for folder, name in map(os.path.split, map(str, trail.read)):
        by_folder.setdefault(folder, set()).add(name.lower())
    paths = PathTree()
    own = {str(file.parent) for file in trail.own_files()}
    for folder, name in map(os.path.split, asked):
        paths.add(folder, frozenset([name.lower()]))
    for folder, found in by_folder.items():
        names = frozenset(found)
        for start in trail.searched:
            prefix = f"{start}{os.sep}"
            if f"{folder}{os.sep}".startswith(prefix):
                paths.add(folder[len(prefix) :], names)
            elif folder in own and start not in trail.libraries:
                with suppress(ValueError):  # on another drive
                    paths.add(os.path.relpath(folder, start), names)
    return paths
