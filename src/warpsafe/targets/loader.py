"""Reads and validates one target file. docs/targets.md describes the format."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from warpsafe.ir import Language
from warpsafe.tables import check_keys, list_of, load, read_count, read_key, read_text
from warpsafe.targets.model import Fairness, Feature, Lanes, Progress, Staleness, Subgroups, Traits

FORMAT = 1
SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
SHADERS = "shaders"
SHADER_LANGUAGES = (Language.GLSL, Language.HLSL, Language.WGSL)
SECTIONS = (SHADERS, *Language)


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
    exceptions: Mapping[str, Mapping[str, Fact]]  # the facts that differ for a language, or for all shaders
    features: Mapping[Feature, Fact]  # one that is left out is absent
    vendors: tuple[str, ...] = ()  # words that may precede a card's name
    series: tuple[str, ...] = ()  # regular expressions for the names of its cards and chips
    cards: tuple[str, ...] = ()  # examples of those names

    @property
    def runs_cuda(self) -> bool:
        return "nvidia" in self.vendors

    def differences(self, language: Language) -> dict[str, Fact]:
        shared = self.exceptions.get(SHADERS, {}) if language in SHADER_LANGUAGES else {}
        return {**shared, **self.exceptions.get(language, {})}

    def traits(self, language: Language) -> Traits:
        facts = {**self.facts, **self.differences(language)}
        features = frozenset(feature for feature, fact in self.features.items() if fact.value)
        values = {trait: fact.value for trait, fact in facts.items()}
        values.setdefault("fairness", Fairness.STRONG if self.is_hardware else Fairness.WEAK)
        return Traits(name=self.name, is_hardware=self.is_hardware, features=features, **values)


def load_target(path: Path) -> Target:
    return load(path, "target file", FORMAT, _target)


def _target(data: dict[str, Any]) -> Target:
    keys = ("format", "name", "title", "hardware", "vendors", "series", "cards", "traits", "features", *SECTIONS)
    check_keys(data, "the file", known=keys, required=("name", "traits"))
    check_keys(data["traits"], "[traits]", known=TRAITS, required=[key for key in TRAITS if key != "fairness"])
    features = _facts(data, "features", dict.fromkeys(Feature, _flag))
    name = read_key("name", data["name"], _name)
    return Target(
        name=name,
        title=read_key("title", data.get("title", name), read_text),
        is_hardware=read_key("hardware", data.get("hardware", True), _flag),
        facts=_facts(data, "traits", TRAITS),
        exceptions={section: _facts(data, section, TRAITS) for section in SECTIONS if section in data},
        features={Feature(key): fact for key, fact in features.items()},
        **{key: read_key(key, data[key], list_of(read_text)) for key in ("vendors", "series", "cards") if key in data},
    )


def _facts(data: dict[str, Any], section: str, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Fact]:
    table = data.get(section, {})
    check_keys(table, f"[{section}]", known=readers)
    facts = {}
    for key, entry in table.items():
        where = f"{section}.{key}"
        if not isinstance(entry, dict):
            raise ValueError(f'{where} must have the form {{ value = ..., source = "..." }}')
        check_keys(entry, where, known=("value", "source", "confirmed"), required=("value", "source"))
        facts[key] = Fact(
            read_key(where, entry["value"], readers[key]),
            read_key(f"{where}.source", entry["source"], read_text),
            read_key(f"{where}.confirmed", entry.get("confirmed", True), _flag),
        )
    return facts


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _name(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise ValueError("up to 64 letters, digits, `-` and `_`")
    return value


def _subgroup_size(value: Any) -> int:
    if type(value) is not int or value not in SUBGROUP_SIZES:
        raise ValueError(f"a power of two from 1 to {SUBGROUP_SIZES[-1]}")
    return value


def _range(value: Any) -> tuple[int, int]:
    if not isinstance(value, list) or len(value) != 2 or read_count(value[0]) > read_count(value[1]):
        raise ValueError("[fewest, most]")
    return value[0], value[1]


def _one_of(choices: type[StrEnum]) -> Callable[[Any], StrEnum]:
    def read(value: Any) -> StrEnum:
        if value not in list(choices):
            raise ValueError(f"one of {', '.join(choices)}")
        return choices(value)

    return read


TRAITS: dict[str, Callable[[Any], Any]] = {
    "subgroup_sizes": list_of(_subgroup_size),
    "lanes": list_of(_one_of(Lanes)),
    "subgroups": _one_of(Subgroups),
    "progress": _one_of(Progress),
    "fairness": _one_of(Fairness),
    "resident": _range,
    "staleness": _one_of(Staleness),
    "threads_jumps": _flag,
    "max_group_size": read_count,
    "max_shared_bytes": read_count,
}
