"""Reads and validates one target file. docs/reference/targets.md describes the format."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from warpsafe.classes import dataclass
from warpsafe.frontends.compilers import Compiler
from warpsafe.frontends.languages import record_of, rules_of
from warpsafe.ir import Dim3, Language
from warpsafe.tables import check_keys, list_of, load, read_count, read_key, read_text
from warpsafe.targets.model import Fairness, Feature, Lanes, Progress, Staleness, Subgroups, Traits

FORMAT = 1
SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
SHADERS = "shaders"
SECTIONS = (SHADERS, *Language)
OPTIONAL_TRAITS = ("fairness", "max_group_sides", "max_groups")


@dataclass(frozen=True)
class Fact:
    value: Any
    source: str
    confirmed: bool = True  # False of a working assumption


@dataclass(frozen=True)
class Chip:
    """What a card of the family sets for itself."""

    series: tuple[str, ...]  # regular expressions, of which one is found in its name
    facts: Mapping[str, Fact]  # by trait
    compiler: Fact | None


@dataclass(frozen=True)
class Section:
    """What differs for a language, or for all shaders."""

    facts: Mapping[str, Fact]  # by trait
    features: Mapping[Feature, Fact]
    compilers: tuple[Fact, ...]
    chips: tuple[Chip, ...]  # the first that fits a card counts

    def for_card(self, words: str) -> "Section":
        for chip in self.chips:
            if re.search(rf"\b(?:{'|'.join(chip.series)})\b", words):
                compilers = (chip.compiler,) if chip.compiler else self.compilers
                return Section({**self.facts, **chip.facts}, self.features, compilers, ())
        return self


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    title: str
    is_hardware: bool
    facts: Mapping[str, Fact]  # by trait
    sections: Mapping[str, Section]
    features: Mapping[Feature, Fact]  # one that is left out is absent
    vendors: tuple[str, ...] = ()  # words that may precede a card's name
    series: tuple[str, ...] = ()  # regular expressions for the names of its cards and chips
    cards: tuple[str, ...] = ()  # examples of those names

    def runs(self, language: Language) -> bool:
        """A maker's own language needs a compiler too, if targets differ in those."""
        vendor, has_versions = rules_of(language).vendor, record_of(language).versions
        return not vendor or (vendor in self.vendors and (language in self.sections or not has_versions))

    def for_card(self, words: str) -> "Target":
        """Itself, if the card sets nothing."""
        sections = {name: section.for_card(words) for name, section in self.sections.items()}
        return self if sections == self.sections else replace(self, sections=sections)

    def differences(self, language: Language) -> Section:
        names = (SHADERS, language) if rules_of(language).is_shader else (language,)
        sections = [self.sections[name] for name in names if name in self.sections]
        return Section(
            {trait: fact for section in sections for trait, fact in section.facts.items()},
            {feature: fact for section in sections for feature, fact in section.features.items()},
            tuple(compiler for section in sections for compiler in section.compilers),
            (),
        )

    def traits(self, language: Language) -> Traits:
        own = self.differences(language)
        features = frozenset(feature for feature, fact in {**self.features, **own.features}.items() if fact.value)
        values = {trait: fact.value for trait, fact in {**self.facts, **own.facts}.items()}
        values.setdefault("fairness", Fairness.STRONG if self.is_hardware else Fairness.WEAK)
        compilers = tuple(fact.value for fact in own.compilers)
        return Traits(name=self.name, is_hardware=self.is_hardware, features=features, compilers=compilers, **values)


def load_target(path: Path) -> Target:
    return load(path, "target file", FORMAT, _target)


def _target(data: dict[str, Any]) -> Target:
    keys = ("format", "name", "title", "hardware", "vendors", "series", "cards", "traits", "features", *SECTIONS)
    check_keys(data, "the file", known=keys, required=("name", "traits"))
    check_keys(data["traits"], "[traits]", known=TRAITS, required=[key for key in TRAITS if key not in OPTIONAL_TRAITS])
    name = read_key("name", data["name"], _name)
    return Target(
        name=name,
        title=read_key("title", data.get("title", name), read_text),
        is_hardware=read_key("hardware", data.get("hardware", True), _flag),
        facts=_facts(data["traits"], "traits", TRAITS),
        sections={section: _section(data[section], section) for section in SECTIONS if section in data},
        features=_features(data.get("features", {}), "features"),
        **{key: read_key(key, data[key], list_of(read_text)) for key in ("vendors", "series", "cards") if key in data},
    )


def _section(table: Any, name: str) -> Section:
    versions = "" if name == SHADERS else record_of(Language(name)).versions
    check_keys(table, f"[{name}]", known=(*TRAITS, "features", "chips", *(["compilers"] if versions else [])))
    return Section(
        _facts({key: entry for key, entry in table.items() if key in TRAITS}, name, TRAITS),
        _features(table.get("features", {}), f"{name}.features"),
        tuple(_compiler(entry, f"{name}.compilers", versions) for entry in _entries(table, name, "compilers")),
        tuple(_chip(entry, f"{name}.chips", versions) for entry in _entries(table, name, "chips")),
    )


def _entries(table: dict[str, Any], section: str, key: str) -> list[Any]:
    entries = table.get(key, [])
    if not isinstance(entries, list):
        raise ValueError(f"each of {section}.{key} starts with [[{section}.{key}]]")
    return entries


def _compiler(entry: Any, where: str, versions: str) -> Fact:
    check_keys(entry, where, known=("versions", "extensions", "source", "confirmed"), required=("versions", "source"))
    compiler = Compiler(
        read_key(f"{where}.versions", entry["versions"], list_of(_matching(versions))),
        read_key(f"{where}.extensions", entry.get("extensions", ""), _macros),
    )
    return _sourced(compiler, entry, where)


def _chip(entry: Any, where: str, versions: str) -> Chip:
    own_keys = ("versions", "extensions") if versions else ()
    check_keys(entry, where, known=("series", *own_keys, *TRAITS, "source", "confirmed"), required=("series", "source"))
    values = {key: read_key(f"{where}.{key}", value, TRAITS[key]) for key, value in entry.items() if key in TRAITS}
    compiler = {key: value for key, value in entry.items() if key != "series" and key not in TRAITS}
    return Chip(
        read_key(f"{where}.series", entry["series"], list_of(read_text)),
        {trait: _sourced(value, entry, where) for trait, value in values.items()},
        _compiler(compiler, where, versions) if compiler.keys() & own_keys else None,
    )


def _features(table: Any, section: str) -> dict[Feature, Fact]:
    return {Feature(key): fact for key, fact in _facts(table, section, dict.fromkeys(Feature, _flag)).items()}


def _facts(table: Any, section: str, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Fact]:
    check_keys(table, f"[{section}]", known=readers)
    facts = {}
    for key, entry in table.items():
        where = f"{section}.{key}"
        if not isinstance(entry, dict):
            raise ValueError(f'{where} must have the form {{ value = ..., source = "..." }}')
        check_keys(entry, where, known=("value", "source", "confirmed"), required=("value", "source"))
        facts[key] = _sourced(read_key(where, entry["value"], readers[key]), entry, where)
    return facts


def _sourced(value: Any, entry: dict[str, Any], where: str) -> Fact:
    return Fact(
        value,
        read_key(f"{where}.source", entry["source"], read_text),
        read_key(f"{where}.confirmed", entry.get("confirmed", True), _flag),
    )


def _matching(pattern: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"versions in quotes that match {pattern}")
        return value

    return read


def _macros(value: Any) -> tuple[str, ...]:
    if not isinstance(value, str) or not all(
        re.fullmatch(r"[A-Za-z_]\w*\*?|\*", word, re.ASCII) for word in value.split()
    ):
        raise ValueError("names with spaces between them, as clinfo prints them")
    return tuple(value.split())


def _sides(value: Any) -> Dim3:
    if not isinstance(value, list) or len(value) != 3:
        raise ValueError("[x, y, z]")
    x, y, z = map(read_count, value)
    return x, y, z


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
    "max_group_sides": _sides,
    "max_groups": _sides,
}
