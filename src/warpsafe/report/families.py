"""What `warpsafe targets` prints."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from warpsafe.frontends.compilers import Compiler
from warpsafe.ir import Language
from warpsafe.report.terminal import Pen, wrap
from warpsafe.targets import Fact, Section, Target

COLUMNS = {"subgroup_sizes": "subgroup", "lanes": "lanes", "progress": "progress", "resident": "resident"}


def format_table(targets: Sequence[Target], pen: Pen) -> str:
    rows = [["target", *COLUMNS.values(), "models"]]
    rows += [[target.name, *(_cell(target, trait) for trait in COLUMNS), target.title] for target in targets]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    footer = (
        "* differs by language",
        "All but `mesa-cpu` and `spec` are checked by default; for CUDA, NVIDIA's.",
        "--target also takes a card or chip, such as 'GTX 1080' or M1.",
        "`warpsafe targets NAME` shows every fact about one, with its source.",
    )
    return "\n".join([pen(heading, "strong"), *map(pen, lines), "", *footer])


def format_details(target: Target, pen: Pen) -> str:
    lines = [pen(f"{target.name}: {target.title}", "strong")]
    if target.cards:
        lines += wrap(f"For example: {', '.join(target.cards)}", 0)
    sections: dict[str, Iterable[tuple[str, Fact]]] = {
        "Traits": target.facts.items(),
        "Features (those not listed are absent)": target.features.items(),
        **{f"In {language}": _entries(section) for language, section in target.sections.items()},
    }
    for title, facts in sections.items():
        lines += ["", pen(title, "strong")]
        for name, fact in facts:
            lines += _fact(name, fact, pen)
    return "\n".join(lines)


def format_json(targets: Sequence[Target]) -> str:
    described = [
        {
            "name": target.name,
            "title": target.title,
            "hardware": target.is_hardware,
            "cards": target.cards,
            "traits": {trait: asdict(fact) for trait, fact in target.facts.items()},
            "languages": {
                language: {trait: asdict(fact) for trait, fact in own.facts.items()}
                for language, own in _differences(target)
                if own.facts
            },
            "language_features": {
                language: {feature: asdict(fact) for feature, fact in own.features.items()}
                for language, own in _differences(target)
                if own.features
            },
            "compilers": {
                language: list(map(asdict, own.compilers)) for language, own in _differences(target) if own.compilers
            },
            "features": {feature: asdict(fact) for feature, fact in target.features.items()},
        }
        for target in targets
    ]
    return json.dumps({"schema": 1, "targets": described}, indent=2)


def _differences(target: Target) -> Iterator[tuple[Language, Section]]:
    return ((language, target.differences(language)) for language in Language)


def _entries(section: Section) -> list[tuple[str, Fact]]:
    return [*section.facts.items(), *section.features.items(), *(("compiler", fact) for fact in section.compilers)]


def _fact(name: str, fact: Fact, pen: Pen) -> Iterator[str]:
    yield f"  {name}: {pen(_value(name, fact), 'frame')}" + ("" if fact.confirmed else pen(" (unconfirmed)", "warning"))
    if isinstance(fact.value, Compiler) and fact.value.extensions:
        yield from (f"      {line}" for line in wrap(f"With {' '.join(fact.value.extensions)}", 6))
    yield from (f"      {line}" for line in wrap(fact.source, 6))


def _cell(target: Target, trait: str) -> str:
    fact = target.facts[trait]
    if trait == "subgroup_sizes" and len(fact.value) > 4:
        return f"{min(fact.value)} to {max(fact.value)}"
    return _value(trait, fact) + ("*" if any(trait in section.facts for section in target.sections.values()) else "")


def _value(name: str, fact: Fact) -> str:
    if isinstance(fact.value, bool):
        return "yes" if fact.value else "no"
    if isinstance(fact.value, Compiler):
        return ", then ".join(fact.value.versions)
    if isinstance(fact.value, tuple):
        return (" to " if name == "resident" else ", ").join(map(str, fact.value))
    return str(fact.value)
