"""A launch, written in the options that would repeat it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsafe.ir import Kernel, Member
from warpsafe.launch.members import is_array, members, view
from warpsafe.launch.model import Launch
from warpsafe.launch.sizes import commas
from warpsafe.launch.values import TYPE_NAMES

MOST_VALUES_LISTED = 64


@dataclass(frozen=True)
class Description:
    groups: tuple[int, ...]
    group_size: tuple[int, ...]
    args: Mapping[str, str]  # as --arg takes them
    abridged: frozenset[str] = frozenset()  # buffers with too many values to list: `args` has only their size

    @property
    def options(self) -> list[str]:
        """Words for a command line, not yet quoted for a shell."""
        words = ["--groups", commas(self.groups), "--group-size", commas(self.group_size)]
        for name, text in self.args.items():
            words += ["--arg", f"{name}={text}"]
        return words


def describe(kernel: Kernel, launch: Launch) -> Description:
    args, abridged = dict(launch.specialized), set()
    for name, (variable, member) in members(kernel).items():
        values = view(launch, variable, member, launch.contents[variable]).ravel()
        if _is_plain_numbers(member, values):
            args[name] = commas(map(_text, values))
            continue
        if values.dtype not in TYPE_NAMES:
            values = values.view(np.uint8)
        pattern = launch.forms[name].pattern if name in launch.forms else ""
        fill = pattern or _listed(values)
        args[name] = f"{TYPE_NAMES[values.dtype]}[{len(values)}]{f':{fill}' if fill else ''}"
        if fill is None:
            abridged.add(name)
    axes = launch.dimensions
    return Description(launch.groups[:axes], launch.group_size[:axes], args, frozenset(abridged))


def _is_plain_numbers(member: Member, values: NDArray[Any]) -> bool:
    fits = not is_array(member) and values.dtype == member.dtype and values.nbytes == member.size
    return fits and len(values) <= MOST_VALUES_LISTED


def _listed(values: NDArray[Any]) -> str | None:
    """What follows a buffer's colon: nothing for zeros, and None if it would be too long."""
    bits = values.view(f"u{values.itemsize}")
    if not bits.any():
        return ""
    if bits.min() == bits.max():
        return _text(values[0])
    return commas(map(_text, values)) if len(values) <= MOST_VALUES_LISTED else None


def _text(value: np.generic) -> str:
    return str(value).lower()
