"""The present state of the files that a check rested on.

clang names the files that it read, but not those that it sought in vain. A new file in one of those places would
hide a header. So each name by which a header could have been included is looked up in every folder of the search.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from warpsafe.frontends.inputs import Trail

# No compiler names the files that a source only asks after.
QUESTION = re.compile(rb"""has_(?:include(?:_next)?|embed)\s*\(\s*(?:"([^"\n]+)"|<([^>\n]+)>)?""")

Names = dict[str, "Names"]  # a tree of relative paths, by their parts in lower case


class Contents(NamedTuple):
    digest: str
    questions: tuple[str, ...]  # the names in its `__has_include`; an empty one where a macro gives the name


class Disk:
    """Looks at each folder once, and reads each version of a file once."""

    def __init__(self) -> None:
        self.last_change = 0  # of the files in its fingerprints, in nanoseconds
        self._contents: dict[object, Contents] = {}
        self._listings: dict[str, dict[str, list[str]]] = {}

    def afresh(self) -> "Disk":
        disk = Disk()
        disk._contents = self._contents
        return disk

    def fingerprint(self, named: Sequence[Path], trail: Trail) -> str | None:
        """Of the checked file, which is the first one `named`, and all that it rests on. None if that is not known."""
        try:
            contents = {file: self._read(file) for file in (*named, *trail.read)}
        except OSError:
            return None
        own = [named[0].absolute(), *trail.own_files()]
        asked = [name for file in (named[0], *own[1:]) for name in contents[file].questions]
        if not all(asked):
            return None
        names = _tree([*asked, *_spellings(trail, own[1:])])
        folders = {*(each for each in trail.searched if each not in trail.libraries), *(each.parent for each in own)}
        rivals = {file for folder in folders for file in self._matches(str(folder), names)}
        rivals.update(filter(os.path.isfile, (*map(str, trail.missed), *filter(os.path.isabs, asked))))
        for rival in rivals:
            self._note_change(rival)
        return ascii(([each.digest for each in contents.values()], sorted(map(os.path.realpath, rivals))))

    def _read(self, file: Path) -> Contents:
        if not file.is_file():
            raise FileNotFoundError
        status = file.stat()
        self._note_change(file)
        key = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if key not in self._contents:
            with file.open("rb") as stream:
                digest = file_digest(stream, "sha256").hexdigest()
            text = b"" if file.suffix == ".npy" else re.sub(rb"\\\r?\n", b"", file.read_bytes())
            names = (os.fsdecode(quoted or bracketed) for quoted, bracketed in QUESTION.findall(text))
            self._contents[key] = Contents(digest, tuple(names))
        return self._contents[key]

    def _note_change(self, file: str | Path) -> None:
        with suppress(OSError):
            for status in (Path(file).stat(), Path(file).lstat()):
                self.last_change = max(self.last_change, status.st_mtime_ns, status.st_ctime_ns)

    def _matches(self, folder: str, names: Names) -> Iterator[str]:
        if folder not in self._listings:
            listing = self._listings[folder] = {"..": [".."]} if os.path.isdir(folder) else {}  # noqa: PTH112
            with suppress(OSError):
                for name in os.listdir(folder):  # noqa: PTH208
                    listing.setdefault(_folded(name), []).append(name)
        for part in names.keys() & self._listings[folder].keys():
            for name in self._listings[folder][part]:
                path = f"{folder}{os.sep}{name}"
                if "" in names[part] and os.path.isfile(path):  # noqa: PTH113
                    yield path
                if names[part].keys() - {""}:
                    yield from self._matches(os.path.realpath(path), names[part])


def _spellings(trail: Trail, own: Sequence[Path]) -> Iterator[str]:
    """Each file's path from each folder of the search."""
    for folder in trail.searched:
        prefix = f"{folder}{os.sep}"
        yield from (name.removeprefix(prefix) for name in map(str, trail.read) if name.startswith(prefix))
        if folder not in trail.libraries:
            with suppress(ValueError):  # on another drive
                yield from (os.path.relpath(file, folder) for file in own)


def _tree(names: Iterable[str]) -> Names:
    """An empty part ends a name."""
    tree: Names = {}
    for name in set(names):
        node = tree
        for part in (*Path(name).parts, ""):
            node = node.setdefault(_folded(part), {})
    return tree


def _folded(name: str) -> str:
    """Some file systems ignore case."""
    return name.lower()
