"""Gives a launch's buffers their allocations, and its pointers their targets."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.languages import rules_of
from warpsafe.ir import Kernel, Space
from warpsafe.launch.members import listed_name, members, suggestion
from warpsafe.launch.memory import ADDRESS_BYTES, NULL, Bytes, Memory, free_addresses
from warpsafe.launch.model import Binding
from warpsafe.launch.overlaps import is_buffer
from warpsafe.launch.pointers import NOTHING
from warpsafe.launch.values import Given

ELEMENT = re.compile(r"(.+)\[([0-9]{1,18})\]")


class Allocator:
    """It adds to `memory`, whose addresses stay as they are."""

    def __init__(self, kernel: Kernel, given: Mapping[str, Given], memory: Memory) -> None:
        self.memory = dict(memory)
        self.bindings: dict[str, Binding] = {}
        self._members = members(kernel)
        self._given = given
        self._addresses = free_addresses(memory)
        self._has_ranges = rules_of(kernel.language).is_shader  # a shader's buffer has a length
        self._pending: set[str] = set()  # pointers whose targets are being looked for

    def place(self, contents: Mapping[str, Bytes], overlaps: Sequence[Mapping[str, int]]) -> None:
        """`overlaps` are the sets of buffers that share an allocation, with the offset of each."""
        sets = {name: offsets for offsets in overlaps for name in offsets}
        for name, data in contents.items():
            if name not in self.bindings:
                offsets = sets.get(name, {name: 0})
                address = next(self._addresses)
                self.memory[address] = _joined(contents, offsets) if name in sets else data
                for each, offset in offsets.items():
                    size = len(contents[each]) if self._has_ranges and name in sets else None
                    self.bindings[each] = Binding(address, offset, size)

    def link(self) -> None:
        """Binds the pointers that have no buffer of their own, and writes the addresses into the lists."""
        for name, given in self._given.items():
            try:
                if given.is_elsewhere:
                    self._start_of(name)
                self._write_addresses(name, given.form.words)
            except InputError as error:
                raise InputError(f"argument `{name}`: {error}") from None

    def _write_addresses(self, name: str, words: Sequence[str]) -> None:
        for index, word in enumerate(words):
            if word.startswith("&") or not word:
                target = self._target(word) if word else self.bindings[listed_name(name, index)]
                allocation, start, _ = self._start_of(name)
                address = np.array([target.allocation + target.offset], np.uint64).view(np.uint8)
                self.memory[allocation][start + index * ADDRESS_BYTES :][:ADDRESS_BYTES] = address

    def _start_of(self, name: str) -> Binding:
        if name not in self._members:
            return self.bindings[name]
        variable, member = self._members[name]
        if variable.key not in self.bindings:
            if name in self._pending:
                raise InputError(f"`{name}` points to itself; give one of the pointers a buffer")
            self._pending.add(name)
            self.bindings[variable.key] = self._given[name].binding or self._target(self._given[name].form.target)
        allocation, offset, _ = self.bindings[variable.key]
        return Binding(allocation, offset + member.offset)

    def _target(self, text: str) -> Binding:
        if text == NOTHING:
            return Binding(NULL)
        name = text.removeprefix("&")
        index = 0
        if name not in self._members and (element := ELEMENT.fullmatch(name)):
            name = element[1]
            index = int(element[2])
        allocation, start, _ = self._start_of(self._require_buffer(text, name))
        dtype = self._given[name].form.dtype if name in self._given else np.dtype(self._members[name][1].dtype)
        length = (len(self.memory.get(allocation, ())) - start) // dtype.itemsize
        if index > length:
            raise InputError(f"`{text}` is past the end of `{name}`, which has {length:,} values")
        return Binding(allocation, start + index * dtype.itemsize)

    def _require_buffer(self, text: str, name: str) -> str:
        if name in self._members:
            variable, _ = self._members[name]
            if variable.space is not Space.GLOBAL and not is_buffer(variable):
                raise InputError(f"`{text}` has no address, since `{name}` is no buffer in global memory")
        elif not (name in self._given and self._given[name].form.is_listed):
            raise InputError(f"`{text}` names no argument, or no element of one; {suggestion(name, self._members)}")
        return name


def _joined(contents: Mapping[str, Bytes], offsets: Mapping[str, int]) -> Bytes:
    data = np.zeros(max(offset + len(contents[name]) for name, offset in offsets.items()), np.uint8)
    # A block of fixed size may be longer than its array, and its padding must not cover the next array.
    for name, offset in offsets.items():
        data[offset : offset + len(contents[name])] |= contents[name]
    return data
