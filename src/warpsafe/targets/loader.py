"""Reads and validates one target file. docs/targets.md describes the format."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.ir import Language
from warpsafe.targets.model import Feature, Lanes, Progress, Staleness, Subgroups, Traits

FORMAT = 1
SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
LARGEST_NUMBER = (1 << 31) - 1


@dataclass(frozen=True)
class Fact:
    value: Any
    source: str
    confirmed: bool = True  # False of a working assumption


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    title: str
    is_hardware: bool
    facts: Mapping[str, Fact]  # by trait
    exceptions: Mapping[Language, Mapping[str, Fact]]  # the facts that differ for one language
    features: Mapping[Feature, Fact]  # one that is left out is absent
    vendors: tuple[str, ...] = ()  # words that may precede a card's name
    series: tuple[str, ...] = ()  # regular expressions for the names of its cards and chips
    cards: tuple[str, ...] = ()  # examples of those names

    @property
    def runs_cuda(self) -> bool:
        return "nvidia" in self.vendors

    def traits(self, language: Language) -> Traits:
        facts = {**self.facts, **self.exceptions.get(language, {})}
        features = frozenset(feature for feature, fact in self.features.items() if fact.value)
        values = {trait: fact.value for trait, fact in facts.items()}
        return Traits(name=self.name, is_hardware=self.is_hardware, features=features, **values)


def load_target(path: Path) -> Target:
    try:
        return _target(tomllib.loads(path.read_text("utf-8-sig", errors="replace")))
    except OSError as error:
        raise InputError(f"{path}: cannot read this target file: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path}: its values are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _target(data: dict[str, Any]) -> Target:
    if "format" not in data:
        raise ValueError(f"a target file starts with `format = {FORMAT}`")
    if data["format"] != FORMAT:
        raise ValueError(f"it has format {data['format']!r}, and this version of warpsafe reads format {FORMAT}")
    keys = ("format", "name", "title", "hardware", "vendors", "series", "cards", "traits", "features", *Language)
    _check_keys(data, "the file", known=keys, required=("name", "traits"))
    _check_keys(data["traits"], "[traits]", known=TRAITS, required=TRAITS)
    features = _facts(data, "features", dict.fromkeys(Feature, _flag))
    name = _read("name", data["name"], _name)
    return Target(
        name=name,
        title=_read("title", data.get("title", name), _text),
        is_hardware=_read("hardware", data.get("hardware", True), _flag),
        facts=_facts(data, "traits", TRAITS),
        exceptions={language: _facts(data, language, TRAITS) for language in Language if language in data},
        features={Feature(key): fact for key, fact in features.items()},
        **{key: _read(key, data[key], _list_of(_text)) for key in ("vendors", "series", "cards") if key in data},
    )


def _facts(data: dict[str, Any], section: str, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Fact]:
    table = data.get(section, {})
    _check_keys(table, f"[{section}]", known=readers)
    facts = {}
    for key, entry in table.items():
        where = f"{section}.{key}"
        if not isinstance(entry, dict):
            raise ValueError(f'{where} must have the form {{ value = ..., source = "..." }}')
        _check_keys(entry, where, known=("value", "source", "confirmed"), required=("value", "source"))
        facts[key] = Fact(
            _read(where, entry["value"], readers[key]),
            _read(f"{where}.source", entry["source"], _text),
            _read(f"{where}.confirmed", entry.get("confirmed", True), _flag),
        )
    return facts


def _check_keys(table: Any, where: str, known: Collection[str], required: Collection[str] = ()) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table")
    if unknown := [key for key in table if key not in known]:
        raise ValueError(f"{where} has the unknown key {unknown[0]!r}; its keys are {', '.join(known)}")
    if missing := [key for key in required if key not in table]:
        raise ValueError(f"{where} lacks {', '.join(missing)}")


def _read(where: str, value: Any, reader: Callable[[Any], Any]) -> Any:
    try:
        return reader(value)
    except ValueError as wanted:
        raise ValueError(f"{where} is {value!r}; expected {wanted}") from None


# Each reader returns the value, or raises a ValueError that says what it wanted.


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("some text")
    return value


def _name(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ValueError("up to 64 letters, digits, `-` and `_`")
    return value


def _count(value: Any) -> int:
    if type(value) is not int or not 1 <= value <= LARGEST_NUMBER:
        raise ValueError(f"a whole number from 1 to {LARGEST_NUMBER}")
    return value


def _subgroup_size(value: Any) -> int:
    if type(value) is not int or value not in SUBGROUP_SIZES:
        raise ValueError(f"a power of two from 1 to {SUBGROUP_SIZES[-1]}")
    return value


def _range(value: Any) -> tuple[int, int]:
    if not isinstance(value, list) or len(value) != 2 or _count(value[0]) > _count(value[1]):
        raise ValueError("[fewest, most]")
    return value[0], value[1]


def _one_of(choices: type[StrEnum]) -> Callable[[Any], StrEnum]:
    def read(value: Any) -> StrEnum:
        if value not in list(choices):
            raise ValueError(f"one of {', '.join(choices)}")
        return choices(value)

    return read


def _list_of(reader: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def read(values: Any) -> tuple[Any, ...]:
        if not isinstance(values, list) or not values:
            raise ValueError("a list that is not empty")
        return tuple(dict.fromkeys(map(reader, values)))

    return read


TRAITS: dict[str, Callable[[Any], Any]] = {
    "subgroup_sizes": _list_of(_subgroup_size),
    "lanes": _list_of(_one_of(Lanes)),
    "subgroups": _one_of(Subgroups),
    "progress": _one_of(Progress),
    "resident": _range,
    "staleness": _one_of(Staleness),
    "threads_jumps": _flag,
    "max_group_size": _count,
    "max_shared_bytes": _count,
}
