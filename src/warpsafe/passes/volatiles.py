"""Sorts volatile accesses into flags and data. `volatile` serves flags; data that nothing orders is a race.

A load is a flag's if a loop polls its word, or if its value only steers: it reaches branches, but no output, address
or assertion, and is not computed back into its own array. A store is a flag's if it can write what such a load, or
such an atomic, reads.

CUDA's volatile accesses arrive as relaxed atomics, and those of data stop being so. In the other languages they arrive
as plain accesses, and the loads of flags get a leniency.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from warpsafe.ir import Block, Constant, Function, Instruction, Leniency, Op, Order, Register, Space, Value
from warpsafe.ir.ops import ACCESSES, WRITES
from warpsafe.passes.addresses import Addresses
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import controllers
from warpsafe.passes.loops import BlockOrder, Loop
from warpsafe.passes.marking import allow

INNER_SPACES = Space.SHARED | Space.PRIVATE  # a value that is stored there has not left the kernel


def sort_volatiles(function: Function, traffic: Traffic) -> None:
    volatiles = [
        each
        for each, variables in traffic.accesses.items()
        if each.access.volatile and each.op in (Op.LOAD, Op.STORE)
        if any(variable.space is not Space.PRIVATE for variable in variables & traffic.written)
    ]
    if not volatiles:
        return
    uses = Uses(function, traffic)
    flags = uses.flag_reads()
    has_atomic_writes = any(each.op in WRITES and each.access.atomic for each in traffic.accesses)
    for each in volatiles:
        if each.op is Op.STORE:
            if each.access.atomic and not any(uses.addresses.may_overlap(each, read) for read in flags):
                _make_plain(each)
                if has_atomic_writes and uses.replaces_a_part(each):
                    allow(each, Leniency.VOLATILE_HAND_OVER)
        elif each not in flags:
            _make_plain(each)
            if has_atomic_writes:
                allow(each, Leniency.VOLATILE_HAND_OVER)
        elif each.access.atomic:
            each.detail = replace(each.access, leniencies=Leniency.NONE)
        elif has_atomic_writes:
            allow(each, Leniency.VOLATILE_FLAG)


def _make_plain(access: Instruction) -> None:
    access.detail = replace(access.access, atomic=False, order=Order.RELAXED)


class Uses:
    """What becomes of the values that a function reads."""

    def __init__(self, function: Function, traffic: Traffic) -> None:
        self.function = function
        self.traffic = traffic
        self.addresses = Addresses(traffic)
        self.deciders = controllers(function)
        self.homes = {instruction: block for block in function.blocks for instruction in block.instructions}
        self._inner_writes: defaultdict[object, list[Instruction]] = defaultdict(list)
        self._in_place: list[Instruction] = []  # stores to shared memory of what was computed from it
        for access, variables in traffic.accesses.items():
            if access.op in WRITES:
                for variable in variables:
                    if variable.space is Space.SHARED and self._recomputes(access):
                        self._in_place.append(access)
                    elif variable.space in INNER_SPACES:
                        self._inner_writes[variable].append(access)

    def replaces_a_part(self, store: Instruction) -> bool:
        """Whether it stores a total over one of the parts that were loaded for it, as the CUDA guide does."""
        loads = self._volatile_loads(self._sources(store.args[1:]))
        parts = {self.addresses.of(load) for load in loads if self.addresses.may_overlap(load, store)}
        return bool(parts) and self.addresses.of(store) not in parts

    def _recomputes(self, write: Instruction) -> bool:
        if write.op is not Op.STORE or not write.access.volatile:
            return False
        loads = self._volatile_loads(self.traffic.flow.sources(write.args[1:]))
        return any(self.addresses.may_overlap(load, write) for load in loads)

    def _volatile_loads(self, registers: set[Register]) -> list[Instruction]:
        assignments = (each for register in registers for each in self.traffic.flow.assignments.get(register, ()))
        return [each for each in assignments if each.op is Op.LOAD and each.access.volatile]

    def flag_reads(self) -> set[Instruction]:
        reads = [each for each in self.traffic.accesses if each.result and (each.access.atomic or each.access.volatile)]
        polled = {self.addresses.of(read) for loop in BlockOrder(self.function).loops for read in self._polls(loop)}
        data = self._sources(self._data())
        return {
            read
            for read in reads
            if self.addresses.of(read) in polled
            or Leniency.CONFIRMED_READ in read.access.leniencies
            or (read.result not in data and (read.op is Op.LOAD or self.traffic.is_used(read)))
        }

    def _data(self) -> Iterator[Value]:
        for access, variables in self.traffic.accesses.items():
            is_output = any(variable.space not in INNER_SPACES for variable in variables)
            yield from access.args if is_output else access.args[:1]
        yield from (store.args[1] for store in self._in_place)
        for instruction, block in self.homes.items():
            if instruction.op is Op.ASSERT:
                is_under_branch = isinstance(instruction.args[0], Constant)
                yield from _conditions(self.deciders[block]) if is_under_branch else instruction.args

    def _polls(self, loop: Loop) -> list[Instruction]:
        """The reads that decide when the loop ends, with those that read the same for its first trip."""
        reads = list(filter(self.traffic.listens, loop.instructions()))
        if not reads:
            return []
        exits = [block for block in loop.blocks if not loop.members.issuperset(block.successors)]
        deciding = self._sources(_conditions(self._with_deciders(exits, loop)), loop)
        polls = [read for read in reads if read.result in deciding]
        return [
            read
            for read in self.traffic.accesses
            if read.result in deciding and any(self.addresses.may_overlap(read, poll) for poll in polls)
        ]

    def _with_deciders(self, blocks: Iterable[Block], loop: Loop) -> set[Block]:
        found: set[Block] = set()
        pending = list(blocks)
        while pending:
            if (block := pending.pop()) not in found and block in loop.members:
                found.add(block)
                pending += self.deciders[block]
        return found

    def _sources(self, values: Iterable[Value], loop: Loop | None = None) -> set[Register]:
        """All that the values are computed from, also through shared memory, and through the branches of `loop`."""
        found: set[Register] = set()
        followed: set[Instruction] = set()
        pending = list(values)
        while pending:
            value = pending.pop()
            if not isinstance(value, Register) or value in found:
                continue
            found.add(value)
            assignments = self.traffic.flow.assignments.get(value, [])
            for each in assignments:
                writes = self._writes_for(each, followed) if each.op in ACCESSES else []
                followed.update(writes)
                pending += each.args[1:] if each.op is Op.SELECT and not loop else each.args
                pending += [stored for write in writes for stored in write.args[1:]]
                if loop:
                    chosen = [each, *writes] if len(assignments) > 1 else writes
                    deciders = [decider for one in chosen for decider in self.deciders[self.homes[one]]]
                    pending += _conditions(self._with_deciders(deciders, loop))
        return found

    def _writes_for(self, read: Instruction, followed: set[Instruction]) -> list[Instruction]:
        writes = (write for variable in self.traffic.accesses[read] for write in self._inner_writes.get(variable, ()))
        return [write for write in writes if write not in followed and self.addresses.may_overlap(read, write)]


def _conditions(blocks: Iterable[Block]) -> list[Value]:
    return [condition for block in blocks if block.end.op is Op.BRANCH for condition in block.end.args]
