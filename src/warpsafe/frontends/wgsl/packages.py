"""Finds the file of a WESL module. Its path without the suffix is the folder of its children."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from warpsafe.frontends.inputs import Inputs
from warpsafe.frontends.source import Source

SUFFIXES = (".wesl", ".wgsl")
MANIFESTS = ("Cargo.toml", "package.json", "deno.json")
USUAL_ROOTS = ("shaders", "src/shaders", "src", ".")
ROOT_MODULES = ("package", "lib")


class Packages:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._inputs = source.inputs

    def find(self, user: str, path: Sequence[str]) -> Path | None:
        """The module that the file `user` calls `path`."""
        head, *rest = path
        if head == "super":
            rest = [each for each in rest if each != "super"]
            ups = len(path) - len(rest)
            starts: Iterator[Path] = iter([Path(os.path.normpath(Path(user).joinpath(*[os.pardir] * ups)))])
        else:
            starts = self._own_roots(user) if head == "package" else self._roots_of(head, user)
        for start in starts:
            module = start.joinpath(*rest)
            stems = [module] if rest else [Path(os.path.abspath(module)), *(module / each for each in ROOT_MODULES)]  # noqa: PTH100
            files = (Path(f"{stem}{suffix}") for stem in stems for suffix in SUFFIXES)
            if file := next(filter(self._inputs.exists, files), None):
                return file
        return None

    def _own_roots(self, user: str) -> Iterator[Path]:
        """Without a wesl.toml, it is likely the folder beside the manifest, but may be any above the file."""
        above = Inputs(user).folders_above
        for below, folder in zip([*above[:1], *above], above, strict=False):
            if self._inputs.exists(folder / "wesl.toml"):
                yield from self._roots_in(folder)
                break
            if any(self._inputs.exists(folder / name) for name in MANIFESTS):
                yield below
                break
        yield from (*above, *self._source.include_dirs)

    def _roots_of(self, package: str, user: str) -> Iterator[Path]:
        for folder in self._homes(package, user):
            if os.path.isdir(folder):  # noqa: PTH112 (it never raises)
                yield from self._roots_in(folder)
            else:
                self._inputs.exists(folder)  # the cache must notice if it appears

    def _homes(self, package: str, user: str) -> Iterator[Path]:
        spellings = dict.fromkeys([package, package.replace("_", "-")])
        yield from (folder / name for folder in self._source.include_dirs for name in spellings)
        for folder in dict.fromkeys([*Inputs(user).folders_above, *self._inputs.folders_above]):
            path = _entry(self._toml(folder / "wesl.toml"), "dependencies", package, "path")
            if isinstance(path, str):
                yield folder / path
            yield from (folder / place / name for place in (".", "crates", "node_modules") for name in spellings)
            yield from self._downloaded_crates(folder / "Cargo.lock", list(spellings))

    def _downloaded_crates(self, lock: Path, names: Sequence[str]) -> Iterator[Path]:
        crates = self._toml(lock).get("package")
        if not isinstance(crates, list):
            return
        for crate in crates:
            if _entry(crate, "name") in names:
                cargo = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))  # noqa: PTH111 (it never raises)
                name = f"{crate['name']}-{crate.get('version')}"
                yield from (registry / name for registry in sorted(cargo.glob("registry/src/*")))

    def _roots_in(self, home: Path) -> Iterator[Path]:
        settings = self._toml(home / "wesl.toml")
        root = _entry(settings, "package", "root") or settings.get("root")
        roots = [root] if isinstance(root, str) else USUAL_ROOTS
        return (home / each for each in roots)

    def _toml(self, file: Path) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            return tomllib.loads(self._inputs.settings_in(file))
        return {}


def _entry(table: object, *keys: str) -> object:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
