"""A sampler's state, and its text: `filter=linear,wrap=repeat/clamp`."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from warpsafe.classes import dataclass
from warpsafe.errors import InputError

FILTERS = ("nearest", "linear")
WRAPS = ("clamp", "repeat", "mirror", "border", "mirror-once")
COMPARISONS = ("never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always")
CHOICES = {
    "magnify": FILTERS,
    "minify": FILTERS,
    "mipmap": (*FILTERS, "none"),
    "compare": COMPARISONS,
    "reduce": ("average", "min", "max"),
}
TRUTHS = ("no", "yes")


@dataclass(frozen=True)
class Sampler:
    magnify: str = "nearest"
    minify: str = "nearest"
    mipmap: str = "nearest"
    wrap: tuple[str, ...] = ("clamp",) * 3
    border: tuple[float, ...] = (0,) * 4
    is_normalized: bool = True
    compare: str = "less-equal"  # of a reference with a texel, where the kernel asks for a comparison
    bias: float = 0
    min_lod: float = -1000
    max_lod: float = 1000
    reduce: str = "average"
    is_seamless: bool = True  # a filter reaches from one face of a cube into the next

    @staticmethod
    def parse(text: str) -> "Sampler":
        sampler = Sampler()
        for item in filter(None, "".join(text.split()).split(",")):
            key, _, value = item.partition("=")
            names = ["magnify", "minify"] if key == "filter" else [_field(key)]
            for name in names:
                sampler = replace(sampler, **{name: _parsed(name, value)})
        return sampler

    def __str__(self) -> str:
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return ",".join(f"{_key(name)}={_text(getattr(self, name))}" for name in changed) or "filter=nearest"


def _key(name: str) -> str:
    return name.removeprefix("is_").replace("_", "-")


def _field(key: str) -> str:
    names = {_key(each.name): each.name for each in fields(Sampler)}
    return names[_one_of(key, ["filter", *names], "a sampler's settings are")]


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return "/".join(map(_text, value))
    return TRUTHS[value] if isinstance(value, bool) else str(value)


def _parsed(name: str, text: str) -> Any:
    """Of a list, the last item stands for those that are left out."""
    lead = f"`{_key(name)}` is one of"
    if name in CHOICES:
        return _one_of(text, CHOICES[name], lead)
    if name.startswith("is_"):
        return _one_of(text, TRUTHS, lead) == "yes"
    if name not in ("wrap", "border"):
        return _number(name, text)
    items = [_one_of(each, WRAPS, lead) if name == "wrap" else _number(name, each) for each in text.split("/")]
    count = len(getattr(Sampler(), name))
    if len(items) > count:
        raise InputError(f"`{name}` takes at most {count} values")
    return (*items, *items[-1:] * (count - len(items)))


def _one_of(text: str, choices: Sequence[str], lead: str) -> str:
    if text not in choices:
        raise InputError(f"{lead} {', '.join(choices)}, but not {text!r}")
    return text


def _number(name: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise InputError(f"`{_key(name)}` takes finite numbers, not {text!r}")
