"""A launch, written in the options that would repeat it."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.frontends.languages import rules_of
from warpsafe.ir import Kernel, Member, Space, Variable
from warpsafe.ir.tensor_maps import MAP_BYTES
from warpsafe.launch.members import is_array, listed, listed_name, members, view, wholes
from warpsafe.launch.memory import ADDRESS_BYTES
from warpsafe.launch.model import Launch
from warpsafe.launch.sizes import commas
from warpsafe.launch.tensor_maps import described
from warpsafe.launch.values import TYPE_NAMES, name_of

MOST_VALUES_LISTED = 64


@dataclass(frozen=True)
class Description:
    groups: tuple[int, ...]
    group_size: tuple[int, ...]
    args: Mapping[str, str]  # as --arg takes them
    abridged: frozenset[str] = frozenset()  # buffers with too many values to list: `args` has only their size
    shared_bytes: int | None = None
    left_out: tuple[str, ...] = ()  # nobody gave these, and they are zeros
    defaults: frozenset[str] = frozenset()  # nobody gave these, and the source gives them a value
    lacks_scalars: bool = False  # some that are left out are no buffers
    layers: int | None = None  # of a fragment shader, whose `groups` are its frame
    notes: tuple[str, ...] = ()

    @property
    def options(self) -> list[str]:
        """Words for a command line, not yet quoted for a shell."""
        return self._options(self.args.keys() - self.defaults)

    @property
    def stated_options(self) -> list[str]:
        return self._options(self.args.keys() - self.defaults - set(self.left_out))

    def _options(self, names: Set[str]) -> list[str]:
        words = ["--groups", commas(self.groups)]
        words += ["--layers", str(self.layers)] if self.layers else ["--group-size", commas(self.group_size)]
        if self.shared_bytes is not None:
            words += ["--shared-bytes", str(self.shared_bytes)]
        for name, text in self.args.items():
            if name in names:
                words += ["--arg", f"{name}={text}"]
        return words


def describe(kernel: Kernel, launch: Launch) -> Description:
    args = dict(launch.specialized)
    abridged = set()
    left_out = {}
    defaults = set()
    shared_bytes = None
    notes = []
    for name, (variable, member) in members(kernel).items():
        form = launch.forms.get(name)
        is_sized_by_launch = rules_of(kernel.language).has_dynamic_shared or launch.shared_bytes
        if variable.space is Space.SHARED and not form and is_sized_by_launch:
            shared_bytes = len(launch.bytes_of(variable))
            continue
        values = view(launch, variable, member, launch.memory).ravel()
        if not form and not _is_given_whole(launch, variable):
            if variable.initial is not None and (variable.space is Space.GLOBAL or values.any()):
                defaults.add(name)
            elif not values.any():
                left_out[name] = member
        if form and not form.words and _is_reinterpreted(member, values) and variable.space is not Space.SHARED:
            declared = TYPE_NAMES[np.dtype(member.dtype)]
            given = TYPE_NAMES[values.dtype]
            notes.append(f"`{name}` holds {declared} but is given as {given}: the bytes are copied, not converted")
        if form and name in kernel.tensor_maps and len(form.words) * ADDRESS_BYTES == MAP_BYTES:
            data, is_whole = _word_text(launch, listed_name(name, 0), form.words[0])
            args.update(described(name, data, values.tobytes()))
            if not is_whole:
                abridged.add(f"{name}.data")
        elif form and form.file:
            args[name] = form.file
        elif form and form.target:
            args[name] = form.target
        elif not (form and form.words) and _is_plain_numbers(member, values):
            args[name] = commas(map(_text, values))
        else:
            args[name], is_whole = _buffer_text(launch, name, values)
            if not is_whole:
                abridged.add(name)
    axes = 2 if kernel.is_fragment_shader else launch.dimensions
    return Description(
        launch.groups[:axes],
        launch.group_size[:axes],
        args,
        frozenset(abridged),
        shared_bytes,
        tuple(left_out),
        frozenset(defaults),
        lacks_scalars=not all(map(is_array, left_out.values())),
        layers=launch.groups[2] if kernel.is_fragment_shader else None,
        notes=tuple(notes),
    )


def _is_given_whole(launch: Launch, variable: Variable) -> bool:
    """As one struct, or as memory that a program has bound."""
    first = launch.forms.get(variable.members[0].name)
    return bool(first and first.shape == (0,)) or any(whole.name in launch.forms for whole in wholes(variable))


def _buffer_text(launch: Launch, name: str, values: NDArray[Any]) -> tuple[str, bool]:
    """Also whether it has all the values."""
    form = launch.forms.get(name)
    if form and form.words:
        parts = [_word_text(launch, listed_name(name, index), word) for index, word in enumerate(form.words)]
        return f"[{commas(text for text, _ in parts)}]", all(is_whole for _, is_whole in parts)
    if not name_of(values.dtype):
        values = values.view(np.uint8)
    fill = (form and form.pattern) or _listed(values)
    text = f"{name_of(values.dtype)}[{len(values)}]"
    return (f"{text}:{fill}" if fill else text), fill is not None


def _word_text(launch: Launch, name: str, word: str) -> tuple[str, bool]:
    return (word, True) if word else _buffer_text(launch, name, listed(launch, name, launch.memory).ravel())


def _is_reinterpreted(member: Member, values: NDArray[Any]) -> bool:
    """Bytes are no numbers of another type, and zeros are zeros in all."""
    declared = np.dtype(member.dtype)
    given = values.dtype
    are_numbers = all(each in TYPE_NAMES and each.itemsize > 1 for each in (declared, given))
    differ = (declared.kind == "f", declared.itemsize) != (given.kind == "f", given.itemsize)
    return are_numbers and differ and bool(values.any())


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
