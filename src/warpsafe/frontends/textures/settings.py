"""What a host says of a kernel's images and samplers: `NAME.format`, `NAME.levels` and `NAME.sampler`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from warpsafe.errors import InputError
from warpsafe.frontends.textures.formats import TexelFormat
from warpsafe.frontends.textures.samplers import Sampler
from warpsafe.ir import Builder, Constant, Op, Register, Value

MAX_LEVELS = 32

T = TypeVar("T")


class TextureSetting(NamedTuple):
    """None leaves the choice to the language."""

    format: TexelFormat | None = None
    levels: int = 1
    sampler: Sampler | None = None


class TextureSettings:
    """For one kernel. A resource has several names, since a program knows it by its place."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self.used: set[str] = set()

    def of_image(self, *names: str) -> TextureSetting:
        levels = self.count(names, "levels", MAX_LEVELS) or 1
        return self.of_sampler(*names)._replace(format=self.format_of(*names), levels=levels)

    def format_of(self, *names: str) -> TexelFormat | None:
        return self._parsed(names, "format", TexelFormat.named)

    def of_sampler(self, *names: str) -> TextureSetting:
        return TextureSetting(sampler=self._parsed(names, "sampler", Sampler.parse))

    def count(self, names: Sequence[str], part: str, most: int) -> int | None:
        return self._parsed(names, part, partial(_count, most))

    def _parsed(self, names: Sequence[str], part: str, parse: Callable[[str], T]) -> T | None:
        keys = [key for name in names if (key := f"{name}.{part}") in self._values]
        self.used.update(keys)
        try:
            return parse(self._values[keys[0]]) if keys else None
        except InputError as error:
            raise InputError(f"argument `{keys[0]}`: {error}") from None


def _count(most: int, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
        raise InputError(f"it is a whole number from 1 to {most:,}, not {text!r}")
    return int(text)


def by_setting(
    builder: Builder,
    choice: Value,
    settings: Sequence[TextureSetting],
    write: Callable[[TextureSetting], Sequence[Value]],
) -> Sequence[Value]:
    """What `write` gives for `settings[choice]`. Inlining mostly makes the choice a constant, and the rest goes."""
    if len(settings) == 1 or isinstance(choice, Constant):
        return write(settings[choice.bits if isinstance(choice, Constant) else 0])
    results: list[Register] = []
    for number, setting in enumerate(settings):
        with builder.when(builder.op(Op.EQ, choice, number)):
            values = write(setting)
            results = results or [Register(value.type) for value in values]
            for result, value in zip(results, values, strict=True):
                builder.assign(result, value)
    return results
