"""Writes a test's threads as one kernel, in which each lane takes its own branch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lark import Token

from warpsafe.engine.stepper import COUNTED_BARRIERS
from warpsafe.ir import (
    Access,
    Address,
    Block,
    Constant,
    Function,
    Instruction,
    Op,
    Position,
    Register,
    Space,
    Sync,
    Type,
    Value,
    Variable,
)
from warpsafe.ir.builder import Builder
from warpsafe.litmus.syntax import LitmusError, ParseTree, line_of

WORD = 4
MAX_THREADS = 32
MAX_BARRIERS = 16
MAX_ARRAY = 64
ONE_OF_EACH = ("gpu", "qf", "dev")  # the levels in which all threads must have the same place


class BarrierUse(NamedTuple):
    """One thread's part in a barrier."""

    thread: int
    number: int  # of the workgroup and instance
    id: Value
    barrier: Instruction
    block: Block


class Threads:
    def __init__(self, file: str) -> None:
        self.file, self.function = file, Function("test")
        self.builder = Builder(self.function, Position(file, 1))
        self.locations: dict[str, Variable] = {}
        self.plain: set[Variable] = set()  # the locations that are not of an atomic type
        self.homes: list[tuple[int, int]] = []  # of each thread: its workgroup and subgroup
        self.outputs: dict[tuple[int, str], Variable] = {}  # where each thread leaves each register
        self.writes: list[tuple[int, Variable, Instruction]] = []  # each with its thread and location
        self.classes: dict[Variable, Space] = {}  # the storage class of each location that is accessed
        self.selectors: list[Instruction] = []  # for each thread, the comparison that picks its lane
        self.meetings: list[BarrierUse] = []
        self.registers: dict[str, Register] = {}  # of the thread that is being written
        self._initial: dict[tuple[int, str], int] = {}
        self._barriers: dict[tuple[int, str], int] = {}
        self._devices: dict[str, int] = {}

    def initialize(self, initial: ParseTree) -> None:
        for setting in initial.children:
            name = [each for each in setting.children if each.type != "NUMBER"][-1]
            values = [int(each) for each in setting.children if each.type == "NUMBER"]
            if name.type == "REGISTER":
                self._initial[register_of(name)] = values[0]
                continue
            length = values.pop(0) if setting.data == "array" else 1
            if not len(values) <= length <= MAX_ARRAY:
                raise LitmusError(name, f"an array has room for its values, and at most {MAX_ARRAY} elements")
            variable = self.location(name)
            variable.size = WORD * length
            variable.initial = b"".join(number(each).bits.to_bytes(WORD, "little") for each in values)

    def location(self, name: str) -> Variable:
        return self.locations.setdefault(str(name), Variable(str(name), Space.GLOBAL, WORD))

    def register(self, name: str) -> Register:
        return self.registers.setdefault(str(name), Register(Type.I32, str(name)))

    def at(self, node: ParseTree | Token) -> None:
        self.builder.position = Position(self.file, line_of(node))

    @contextmanager
    def thread(self, at: ParseTree, home: tuple[int, int]) -> Iterator[None]:
        builder, index = self.builder, len(self.homes)
        if index == MAX_THREADS:
            raise LitmusError(at, f"a test has at most {MAX_THREADS} threads")
        self.homes.append(home)
        self.registers = {}
        is_own = builder.op(Op.EQ, builder.global_id(0), index)
        self.selectors.append(builder.block.instructions[-1])
        with builder.when(is_own):
            for (thread, name), value in self._initial.items():
                if thread == index:
                    builder.assign(self.register(name), number(value))
            yield
            for name, register in self.registers.items():
                self.outputs[index, name] = Variable(f"P{index}:{name}", Space.GLOBAL, WORD, checked=False)
                builder.store(Address(self.outputs[index, name]), register)
            builder.leave()  # so that no thread seems able to run on into the next one's code
            builder.block = builder.new_block()

    def home(self, place: ParseTree) -> tuple[int, int]:
        """The next thread's workgroup and subgroup. One that names no subgroup gets a negative one of its own."""
        name, *levels = place.children
        if name != f"P{len(self.homes)}":
            raise LitmusError(name, f"threads are numbered in order, so this one is P{len(self.homes)}")
        numbers = {str(level.children[0]): int(level.children[1]) for level in levels}
        for level, value in numbers.items():
            if level not in (*ONE_OF_EACH, "cta", "wg", "sg"):
                raise LitmusError(place, f"`{level}` is no level that a thread can be placed in")
            if level in ONE_OF_EACH and self._devices.setdefault(level, value) != value:
                raise LitmusError(place, "several devices or queue families are not modelled")
        return numbers.get("cta", numbers.get("wg", 0)), numbers.get("sg", -1 - len(self.homes))

    def access(self, op: Op, variable: Variable, address: Value, access: Access, *operands: Value) -> Register:
        result = Register(Type.I32)
        instruction = Instruction(
            op, None if op is Op.STORE else result, (address, *operands), self.builder.position, access
        )
        self.builder.block.instructions.append(instruction)
        self.classes[variable] = access.storage
        if op is not Op.LOAD:
            self.writes.append((len(self.homes) - 1, variable, instruction))
        return result

    def barrier(self, at: ParseTree, instance: str, id: Value, sync: Sync, op: Op = Op.COUNTED_BARRIER) -> None:
        """It waits for the workgroup's threads that hold that instance, and orders those that give the same id."""
        key, builder = (self.homes[-1][0], str(instance)), self.builder
        index = self._barriers.setdefault(key, len(self._barriers))
        if len(self._barriers) > MAX_BARRIERS:
            raise LitmusError(at, f"a test has at most {MAX_BARRIERS} barriers, counting each workgroup's")
        # The core takes the remainder for the barrier, so the id is free to tell apart those that it orders.
        own = builder.op(Op.ADD, builder.op(Op.MUL, id, COUNTED_BARRIERS), index)
        builder.effect(op, own, number(0), detail=sync)
        self.meetings.append(BarrierUse(len(self.homes) - 1, index, id, builder.block.instructions[-1], builder.block))

    def finish(self) -> Function:
        self.builder.leave()
        for each in self.meetings:  # only now is it known how many threads each waits for
            users = {other.thread for other in self.meetings if other.number == each.number}
            each.barrier.args = (each.barrier.args[0], number(len(users)))
        return self.function


def number(value: int | str) -> Constant:
    return Constant.of(Type.I32, int(value))


def register_of(token: str) -> tuple[int, str]:
    thread, _, name = token.removeprefix("P").partition(":")
    return int(thread), name.strip()
