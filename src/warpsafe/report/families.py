"""What `warpsafe targets` prints."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from warpsafe.ir import Language
from warpsafe.report.terminal import Pen, wrap
from warpsafe.targets import Fact, Target

COLUMNS = {"subgroup_sizes": "subgroup", "lanes": "lanes", "progress": "progress", "resident": "resident"}


def format_table(targets: Sequence[Target], pen: Pen) -> str:
    rows = [["target", *COLUMNS.values(), "models"]]
    rows += [[target.name, *(_cell(target, trait) for trait in COLUMNS), target.title] for target in targets]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    footer = (
        "* differs by language",
        "All but `spec` are checked by default; for CUDA, NVIDIA's.",
        "--target also takes a card or chip, such as 'GTX 1080' or M1.",
        "`warpsafe targets NAME` shows every fact about one, with its source.",
    )
    return "\n".join([pen(heading, "strong"), *map(pen, lines), "", *footer])


def format_details(target: Target, pen: Pen) -> str:
    lines = [pen(f"{target.name}: {target.title}", "strong")]
    if target.cards:
        lines += wrap(f"For example: {', '.join(target.cards)}", 0)
    sections = {
        "Traits": target.facts.items(),
        **{f"In {language} instead": facts.items() for language, facts in target.exceptions.items()},
        "Features (those not listed are absent)": target.features.items(),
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
                language: {trait: asdict(fact) for trait, fact in facts.items()}
                for language in Language
                if (facts := target.differences(language))
            },
            "features": {feature: asdict(fact) for feature, fact in target.features.items()},
        }
        for target in targets
    ]
    return json.dumps({"schema": 1, "targets": described}, indent=2)


def _fact(name: str, fact: Fact, pen: Pen) -> Iterator[str]:
    yield f"  {name}: {pen(_value(name, fact), 'frame')}" + ("" if fact.confirmed else pen(" (unconfirmed)", "warning"))
    yield from (f"      {line}" for line in wrap(fact.source, 6))


def _cell(target: Target, trait: str) -> str:
    fact = target.facts[trait]
    if trait == "subgroup_sizes" and len(fact.value) > 4:
        return f"{min(fact.value)} to {max(fact.value)}"
    return _value(trait, fact) + ("*" if any(trait in facts for facts in target.exceptions.values()) else "")


def _value(name: str, fact: Fact) -> str:
    if isinstance(fact.value, bool):
        return "yes" if fact.value else "no"
    if isinstance(fact.value, tuple):
        return (" to " if name == "resident" else ", ").join(map(str, fact.value))
    return str(fact.value)
