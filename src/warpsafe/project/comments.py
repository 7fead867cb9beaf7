"""Launches in the source, as `// warpsafe: groups=4 n=256`, or in the words of the command line."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.project.plan import Plan
from warpsafe.report.allowances import directives


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


SETTINGS: dict[str, Callable[[str], Any]] = {
    "kernel": str,
    "groups": _sizes,
    "group_size": _sizes,
    "layers": int,
    "shared_bytes": int,
    "subgroup_size": int,
    "resident": int,
}
LISTS = {"define": "defines", "include": "include_dirs", "expect": "expect", "assume": "assumes", "target": "targets"}
SHORT_OPTIONS = {"-D": "define", "-I": "include"}


@lru_cache(maxsize=1)  # it is asked again for each kernel
def launches_in(file: str, text: str) -> tuple[Plan, ...]:
    """Adjacent comments are one launch, until one of them gives a setting or an argument again."""
    plans: list[Plan] = []
    last_line = 0
    for comment in directives(text):
        if comment.is_allowance:
            continue
        where = f"{file}:{comment.line}"
        try:
            plan = Plan(**_fields(comment.text), origin=where, line=comment.line).within(Path(file).parent)
        except ValueError as error:
            raise InputError(f"{where}: in this `warpsafe:` comment, {error}") from None
        if plans and comment.line == last_line + 1 and _given(plan).isdisjoint(_given(plans[-1])):
            earlier = plans.pop()
            plan = replace(plan.over(earlier), origin=earlier.origin)
        plans.append(plan)
        last_line = comment.line
    return tuple(plans)


def _given(plan: Plan) -> set[str]:
    return {*(f"--{key}" for key in SETTINGS if getattr(plan, key) is not None), *plan.args}


def _fields(text: str) -> dict[str, Any]:
    found: dict[str, Any] = {"args": {}}
    for key, value in _pairs(text):
        if key in LISTS:
            found[LISTS[key]] = (*found.get(LISTS[key], ()), value)
            continue
        table, name = found, key
        if key == "arg":
            table = found["args"]
            name, _, value = value.partition("=")
        if name in table or not value:
            raise ValueError(f"`{name}` is given twice" if value else f"`{name}` has no value")
        try:
            table[name] = SETTINGS.get(key, str)(value)
        except ValueError:
            hint = f"; for an argument of that name, write --arg {name}={value}"
            raise ValueError(f"`{name}` takes whole numbers, not `{value}`{hint}") from None
    return found


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    try:
        words = iter(shlex.split(" ".join(text.split())))
    except ValueError:
        raise ValueError("a quotation is not closed") from None
    for word in words:
        if word[:2] in SHORT_OPTIONS:
            yield SHORT_OPTIONS[word[:2]], word[2:] or next(words, "")
            continue
        name, equals, value = word.partition("=")
        key = name.removeprefix("--").replace("-", "_")
        if name.startswith("-"):
            if key not in (*SETTINGS, *LISTS, "arg"):
                raise ValueError(f"`{name}` is not an option of a launch")
            yield key, value if equals else next(words, "")
        elif not (name and equals):
            raise ValueError(f"`{word}` is not NAME=VALUE; write a launch as groups=4 n=256, with no space around `=`")
        else:
            yield (key, value) if key in (*SETTINGS, *LISTS) else ("arg", word)
