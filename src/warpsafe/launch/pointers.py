"""Reads the arguments that say where something points: `&other[4]`, `null`, and lists of those and of buffers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.ir import Member, Space, Variable
from warpsafe.launch.members import listed_name
from warpsafe.launch.memory import ADDRESS_BYTES
from warpsafe.launch.model import Argument, ArgumentForm, Binding
from warpsafe.launch.overlaps import is_buffer
from warpsafe.launch.values import Given, is_file, read_argument

NOTHING = "null"
WORD = np.dtype(np.uint64)
MAX_DEPTH = 16
LISTED = Variable("", Space.GLOBAL, None)  # stands for any buffer in a list, which the kernel gives no type


def read_pointers(variable: Variable, member: Member, argument: Argument) -> dict[str, Given]:
    """The argument, and the buffers in its list under names such as `rows[2]`. Empty if it holds no address."""
    if isinstance(argument, Binding):
        return {member.name: Given(ArgumentForm(np.dtype(member.dtype), (0,)), binding=argument)}
    items = _items(member, argument)
    is_whole_buffer = is_buffer(variable) and member.size is None
    is_pointer = is_whole_buffer if argument is None else _is_pointer(argument)
    if items is None and not is_pointer:
        return {}
    if variable.space is Space.SHARED or variable.extent:
        raise InputError(f"it is {'an image' if variable.extent else 'shared memory'}, so it cannot take an address")
    if member not in variable.members:
        raise InputError("give the struct's members one by one where it holds an address")
    if items is None and is_whole_buffer:
        if member.offset or len(variable.members) > 1:
            raise InputError("it is part of a block, so it cannot point elsewhere; a list of addresses is in brackets")
        return {member.name: Given(ArgumentForm(np.dtype(member.dtype), (0,), target=_text(argument)))}
    given = dict(_read_list(member.name, [argument] if items is None else items, MAX_DEPTH))
    size = given[member.name].size
    if member.size is not None and size > member.size:
        raise InputError(f"it holds {member.size:,} bytes, but {size:,} were given: an address takes {ADDRESS_BYTES}")
    return given


def _is_pointer(item: object) -> bool:
    return item is None or (isinstance(item, str) and re.match(rf"\s*(&|{NOTHING}\s*$)", item) is not None)


def _text(pointer: object) -> str:
    return NOTHING if pointer is None else "".join(str(pointer).split())


def _items(member: Member, argument: Argument) -> Sequence[Any] | None:
    """None if it is no list of addresses. To an `int *`, a list of arrays is the rows of one buffer."""
    if isinstance(argument, str):
        if is_file(argument) or not (argument.lstrip().startswith("[") or (_is_pointer(argument) and "," in argument)):
            return None
        return _split(argument)
    if not isinstance(argument, list | tuple):
        return None
    leaves = list(_leaves(argument, MAX_DEPTH))
    arrays = [leaf for leaf in leaves if isinstance(leaf, np.ndarray) and leaf.ndim]
    has_texts = any(_is_pointer(leaf) or (isinstance(leaf, str) and "[" in leaf) for leaf in leaves)
    return argument if has_texts or (arrays and (member.dtype == WORD or len(arrays) < len(leaves))) else None


def _leaves(items: Sequence[Any], depth: int) -> Iterator[Any]:
    if not depth:
        raise InputError(f"its lists are nested more than {MAX_DEPTH} deep")
    for item in items:
        yield from _leaves(item, depth - 1) if isinstance(item, list | tuple) else [item]


def _split(text: str) -> list[str]:
    """At the outermost commas. The numbers after a buffer's colon stay with it."""
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items: list[list[str]] = []
    depth, is_filling = 0, False
    if text.strip():
        for part in text.split(","):
            if depth or (is_filling and "[" not in part and not _is_pointer(part)):
                items[-1].append(part)
            else:
                items.append([part])
                is_filling = ":" in part and not part.lstrip().startswith("[")
            depth += part.count("[") - part.count("]")
            if depth < 0:
                break
    if depth:
        raise InputError("its brackets do not match; a list of addresses is written as [&a, &b[4], float[64], null]")
    return [",".join(parts).strip() for parts in items]


def _read_list(name: str, items: Sequence[Any], depth: int) -> Iterator[tuple[str, Given]]:
    if not depth:
        raise InputError(f"its lists are nested more than {MAX_DEPTH} deep")
    if not items:
        raise InputError("the list is empty")
    numbers = np.zeros(len(items), WORD)
    words = [""] * len(items)
    for index, item in enumerate(items):
        inner = listed_name(name, index)
        if _is_pointer(item):
            words[index] = _text(item)
        elif isinstance(item, list | tuple) or (isinstance(item, str) and item.lstrip().startswith("[")):
            for each, given in _read_list(inner, _split(item) if isinstance(item, str) else item, depth - 1):
                yield each, _as_listed(given)
        elif is_file(item):
            raise InputError("a list cannot hold a file")
        elif (isinstance(item, np.ndarray) and item.ndim) or (isinstance(item, str) and "[" in item):
            yield inner, _as_listed(read_argument(LISTED, Member(inner, "uint8", stride=1), item))
        else:
            is_negative = str(item).lstrip().startswith("-")
            word = Member(inner, "int64" if is_negative else WORD.name, size=ADDRESS_BYTES)
            value = np.asarray(read_argument(LISTED, word, item).values)
            numbers[index], words[index] = value.view(WORD), str(value)
    yield name, Given(ArgumentForm(WORD, (len(items),), words=tuple(words)), numbers)


def _as_listed(given: Given) -> Given:
    return replace(given, form=given.form._replace(is_listed=True))
