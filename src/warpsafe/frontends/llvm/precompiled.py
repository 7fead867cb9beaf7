"""Compiles the includes at the top of a file once, and keeps them in the cache as a precompiled header.

An entry is named after all that clang is told: its flags, its macros, and those first lines. It is used only while
the files that it read are unchanged, and no new file would be found before one of them. If anything goes wrong with
it, the file is compiled in the usual way.
"""

import json
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from warpsafe.errors import InputError
from warpsafe.files import cache_folder
from warpsafe.frontends.fingerprints import HAS_INCLUDE, Disk
from warpsafe.frontends.inputs import InputTrail
from warpsafe.frontends.llvm.clang import FLAGS, MAIN_FILE, Clang, zig
from warpsafe.frontends.source import Source

COMMENT = rb"/\*.*?\*/|//(?:\\\r?\n|[^\n])*+"
DIRECTIVE = re.compile(rb'(?:\s|%s)*+#[ \t]*(\w+)((?:%s|"[^"\n]*"|\\\r?\n|[^\n])*+)\n' % (COMMENT, COMMENT), re.DOTALL)
HEADER_NAME = re.compile(rb'\s*[<"]([^>"\n\0]+)')
NESTING = {b"if": 1, b"ifdef": 1, b"ifndef": 1, b"endif": -1}
OF_PREAMBLE = {*NESTING, b"elif", b"else", b"include", b"define", b"undef"}

BUILDING = ("-Xclang", "-emit-pch", "-fpch-instantiate-templates")
KEPT_ENTRIES = 6  # each can take 200 MB
OWN_NAME = re.compile(r"[0-9a-f]{64}-[0-9a-f]{32}")  # the key, and what tells two builds of it apart
DAMAGE = (OSError, ValueError, TypeError)


class Include(NamedTuple):
    header: str
    end: int  # of its line, or of the outermost #if around it


class CachedHeader(NamedTuple):
    folder: str
    read: list[str]
    missing: list[str]
    is_usable: bool  # if not, it only tells that these includes do not compile alone
    fingerprint: str | None = None

    @property
    def header(self) -> Path:
        return Path(self.folder, "header.pch")

    @property
    def macros(self) -> Path:
        return Path(self.folder, "macros", "output")


class PrecompilingClang(Clang):
    """`is_slow` tells by its name whether a header is worth it."""

    def __init__(
        self,
        source: Source,
        prelude: Path,
        libraries: Sequence[Path],
        stand_ins: Mapping[str, str],
        is_slow: Callable[[str], object],
    ) -> None:
        super().__init__(source, prelude, libraries, stand_ins)
        self._is_slow = is_slow
        self._cache = cache_folder() / "headers"
        self._entries: dict[str, CachedHeader] = {}

    def run(self, flags: Sequence[str], appended: str = "", ending: str = "") -> tuple[str, str]:
        text = self.text_of(MAIN_FILE)
        if not HAS_INCLUDE.search(appended.encode(errors="replace")) and (
            preamble := text[: self._end_of_preamble(text)]
        ):
            rest = b"\n" * len(preamble.splitlines()) + text[len(preamble) :] + ending.encode(errors="replace")
            with suppress(InputError, OSError):
                entry = self._entry([each for each in flags if each != "-E"], appended, preamble)
                if loading := self._loading(entry, is_preprocessing="-E" in flags):
                    result = self._run_on(rest, [*flags, *loading], None)
                    self.missing = list(dict.fromkeys([*entry.missing, *self.missing]))
                    return result
        return super().run(flags, appended, ending)

    def _end_of_preamble(self, text: bytes) -> int:
        """After the slow headers, and the libraries' that follow them. The user's own are often edited."""
        includes = list(leading_includes(text))
        slow = [index for index, each in enumerate(includes) if self._is_slow(each.header)]
        if not slow:  # another header includes them
            return includes[-1].end if includes else 0
        end = includes[slow[-1]].end
        for each in includes[slow[-1] + 1 :]:
            if any(self._source.inputs.exists(folder / each.header) for folder in self.folders):
                break
            end = each.end
        return end

    def _loading(self, entry: CachedHeader, *, is_preprocessing: bool) -> list[str]:
        """The flags that stand for the preamble, if it can be used."""
        if not entry.is_usable or not self.edited.keys().isdisjoint(entry.read):
            return []
        if not is_preprocessing:
            # clang's own test would miss a new file that hides another, and refuse a run's own scratch folder.
            return ["-Xclang", "-include-pch", "-Xclang", str(entry.header), "-Xclang", "-fno-validate-pch"]
        # The preprocessor is asked for the user's own code, so of libraries it needs only the macros.
        return [] if self._trail(entry).own_files() else ["-imacros", str(entry.macros)]

    def _entry(self, flags: Sequence[str], appended: str, preamble: bytes) -> CachedHeader:
        given = FLAGS, flags, appended, preamble, self._source.macros, self._stand_ins, self.emptied
        places = list(self.folders), self._search_paths, self._prelude, zig(), zig().stat().st_mtime_ns
        key = sha256(ascii((given, places)).encode()).hexdigest()
        if key not in self._entries:
            self._entries[key] = entry = self._find(key) or self._build(key, flags, appended, preamble)
            self._source.inputs.admit(map(Path, entry.read))
            self._source.inputs.trail.is_whole &= not entry.missing
        return self._entries[key]

    def _find(self, key: str) -> CachedHeader | None:
        for listing in self._cache.glob(f"{key}-*/entry.json"):
            with suppress(*DAMAGE):
                entry = CachedHeader(*json.loads(listing.read_bytes()))
                if entry.folder == str(listing.parent) and entry.fingerprint == self._fingerprint(entry, Disk()):
                    listing.parent.touch()
                    return entry
            shutil.rmtree(listing.parent, ignore_errors=True)
        return None

    def _build(self, key: str, flags: Sequence[str], appended: str, preamble: bytes) -> CachedHeader:
        """In a folder that lasts, since the header refers to the files that are written there."""
        began = time.time_ns()
        folder = self._cache / f"{key}-{uuid4().hex}"
        self._cache.mkdir(0o700, parents=True, exist_ok=True)
        self._prune()
        (folder / "macros").mkdir(parents=True)
        edited = self.edited
        self.edited = {}
        try:
            self._run_in(folder / "macros", preamble, [*flags, "-E", "-dM"], appended)
            run = self._run_in(folder, preamble, [*flags, *BUILDING], appended)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            self.edited = edited
        entry = CachedHeader(str(folder), list(map(str, run.read)), self.missing, is_usable=not run.errors)
        run.output.replace(entry.header)
        disk = Disk()
        fingerprint = self._fingerprint(entry, disk)
        if fingerprint and disk.last_change < began:
            draft = folder / "draft"
            draft.write_text(json.dumps(entry._replace(fingerprint=fingerprint)), "ascii")
            draft.replace(folder / "entry.json")
        return entry

    def _fingerprint(self, entry: CachedHeader, disk: Disk) -> str | None:
        state = disk.fingerprint([self._prelude], self._trail(entry))
        products = [(each.stat().st_size, each.stat().st_mtime_ns) for each in (entry.header, entry.macros)]
        return state and sha256(ascii((state, products, entry.read, entry.missing)).encode()).hexdigest()

    def _trail(self, entry: CachedHeader) -> InputTrail:
        by_variable = [folder for folders in self._search_paths.values() for folder in folders]
        searched = dict.fromkeys([*self.folders, *by_variable, *self._libraries])
        trail = InputTrail(dict.fromkeys(map(Path, entry.read)), {}, searched, dict.fromkeys(self._libraries))
        folders = {*searched, *(file.parent for file in trail.own_files())}
        trail.missed = {folder / name: None for folder in folders for name in entry.missing}
        return trail

    def _prune(self) -> None:
        """Makes room for one more. The latest in use stay."""
        folders = [each for each in self._cache.iterdir() if OWN_NAME.fullmatch(each.name)]
        for folder in sorted(folders, key=lambda each: each.stat().st_mtime, reverse=True)[KEPT_ENTRIES - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)


def leading_includes(text: bytes) -> Iterator[Include]:
    """Those that come before all code."""
    at, depth = 0, 0
    headers: list[str] = []
    while (directive := DIRECTIVE.match(text, at)) and depth >= 0:
        word, rest = directive.groups()
        if word not in OF_PREAMBLE and (word, rest.strip()) != (b"pragma", b"once"):
            return
        if HAS_INCLUDE.search(rest):  # its answer could change while no file that was read does
            return
        at = directive.end()
        depth = depth + NESTING.get(word, 0)
        if word == b"include" and (name := HEADER_NAME.match(rest)):
            headers.append(name[1].decode(errors="replace"))
        if depth == 0:
            yield from (Include(header, at) for header in headers)
            headers = []
