"""Reads warpsafe.toml. docs/guides/projects.md describes the format."""

import os
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from warpsafe.classes import dataclass
from warpsafe.files import relative_path
from warpsafe.project.plan import Plan
from warpsafe.report.allowances import Allowance
from warpsafe.tables import check_keys, list_of, load, read_count, read_key, read_text

NAME = "warpsafe.toml"
FORMAT = 1

Patterns = tuple[str, ...]


@dataclass(frozen=True)
class Config:
    folder: Path
    defaults: Plan
    exclude: Patterns
    launches: tuple[tuple[Patterns, Plan], ...]
    allowances: tuple[tuple[Patterns, Allowance], ...]

    def excludes(self, file: str) -> bool:
        return self._matches(file, self.exclude)

    def launches_of(self, file: str) -> list[Plan]:
        return [plan for patterns, plan in self.launches if self._matches(file, patterns)]

    def allowances_in(self, file: str) -> list[Allowance]:
        return [allowance for patterns, allowance in self.allowances if self._matches(file, patterns)]

    def _matches(self, file: str, patterns: Patterns) -> bool:
        """A pattern that names a folder stands for all that is in it."""
        path = relative_path(file, self.folder)
        names = [each.as_posix() for each in (path, *path.parents[:-1])]
        return any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in patterns)


def find_config(file: str, known: dict[Path, Config]) -> Config | None:
    """The nearest one above `file`. `known` keeps those that have been read."""
    for folder in Path(os.path.abspath(file)).parents:  # noqa: PTH100 (a link belongs to the project that holds it)
        if os.path.isfile(folder / NAME):  # noqa: PTH113 (Path.is_file raises in a folder that cannot be read)
            path = (folder if Path(file).is_absolute() else relative_path(folder)) / NAME
            if path not in known:
                known[path] = load(path, NAME, FORMAT, lambda data: _config(path, data))  # noqa: B023
            return known[path]
    return None


def _config(path: Path, data: dict[str, Any]) -> Config:
    check_keys(data, "the file", known=("format", "exclude", *DEFAULTS, "launch", "allow"))
    launches = []
    for where, table in _tables(data, "launch"):
        check_keys(table, where, known=("file", *LAUNCH, "permutations"), required=("file",))
        files = _files(where, table, path.parent)
        values = _values(where, table, LAUNCH)
        plan = Plan(assumes=values.pop("assume", ()), **values, origin=f"{path}, {where}").within(path.parent)
        permutations = read_key(f"{where}: permutations", table.get("permutations", [[]]), list_of(_defines))
        launches += [(files, Plan(defines=defines).over(plan)) for defines in permutations]
    allowances = []
    for where, table in _tables(data, "allow"):
        check_keys(table, where, known=("file", *ALLOW), required=("file", "finding", "reason"))
        allowances.append((_files(where, table, path.parent), Allowance(**_values(where, table, ALLOW))))
    return Config(
        path.parent,
        Plan(**_values("the file", data, DEFAULTS)).within(path.parent),
        read_key("exclude", data.get("exclude", []), _patterns),
        tuple(launches),
        tuple(allowances),
    )


def _tables(data: dict[str, Any], key: str) -> list[tuple[str, Any]]:
    tables = data.get(key, [])
    if not isinstance(tables, list):
        raise ValueError(f"write each {key} as [[{key}]], in double brackets")
    return [(f"{key} {number}", table) for number, table in enumerate(tables, 1)]


def _values(where: str, table: dict[str, Any], readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    return {key: read_key(f"{where}: {key}", table[key], reader) for key, reader in readers.items() if key in table}


def _files(where: str, table: dict[str, Any], folder: Path) -> Patterns:
    patterns: Patterns = read_key(f"{where}: file", table["file"], _patterns)
    for pattern in patterns:
        if set(pattern).isdisjoint("*?[") and not os.path.exists(folder / pattern):  # noqa: PTH110
            raise ValueError(f"{where} is for {pattern}, which does not exist; paths start at this file's folder")
    return patterns


def _texts(value: Any) -> tuple[str, ...]:
    return () if value == [] else list_of(read_text)(value if isinstance(value, list) else [value])


def _patterns(value: Any) -> Patterns:
    return tuple(Path(pattern).as_posix() for pattern in _texts(value))


def _defines(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError('a list of macros, as ["N=4", "FAST"]; for permutations, a list of such lists')
    return _texts(value)


def _sizes(value: Any) -> tuple[int, ...]:
    return tuple(map(read_count, value if isinstance(value, list) else [value]))


def _arguments(value: Any) -> dict[str, str]:
    """As --arg takes them. TOML reads the name `p.width` as a table."""
    if not isinstance(value, dict):
        raise ValueError('a table, as { n = 256, data = "float[256]:iota" }')
    args: dict[str, str] = {}
    for name, given in value.items():
        if isinstance(given, dict):
            args |= {f"{name}.{field}": text for field, text in _arguments(given).items()}
        else:
            args[name] = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    return args


DEFAULTS: dict[str, Callable[[Any], Any]] = {
    "defines": _defines,
    "include_dirs": _texts,
    "targets": _texts,
    "subgroup_size": read_count,
    "resident": read_count,
}
LAUNCH: dict[str, Callable[[Any], Any]] = {
    "language": read_text,
    "kernel": read_text,
    "groups": _sizes,
    "group_size": _sizes,
    "layers": read_count,
    "shared_bytes": lambda value: 0 if value == 0 else read_count(value),
    "args": _arguments,
    "expect": _texts,
    "assume": _texts,
    **DEFAULTS,
}
ALLOW: dict[str, Callable[[Any], Any]] = {
    "finding": read_text,
    "reason": read_text,
    "line": read_count,
    "kernel": read_text,
}
