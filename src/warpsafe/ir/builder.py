"""Appends instructions to a function; the front ends' way to write IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warpsafe.ir.ops import COMPARISONS, Op, Queue
from warpsafe.ir.program import (
    Access,
    Base,
    Block,
    Breach,
    Call,
    Function,
    InnerArray,
    Instruction,
    Overflow,
    Reduction,
    Sync,
    UncheckedRule,
    Undefined,
)
from warpsafe.ir.values import Address, Constant, Position, Register, Type, Value, Variable

PLAIN = Access()


class Builder:
    """Writes at the end of `block`, and gives each instruction the current `position`."""

    def __init__(self, function: Function, position: Position) -> None:
        self.function = function
        self.position = position
        self.block = self.new_block()

    def new_block(self) -> Block:
        self.function.blocks.append(Block())
        return self.function.blocks[-1]

    def emit(
        self, op: Op, type: Type, *args: Value, detail: Access | Reduction | Undefined | Overflow | None = None
    ) -> Register:
        result = Register(type)
        self.block.instructions.append(Instruction(op, result, args, self.position, detail))
        return result

    def effect(self, op: Op, *args: Value, detail: Access | Sync | Base | Breach | Call | Queue | None = None) -> None:
        self.block.instructions.append(Instruction(op, None, args, self.position, detail))

    def op(self, op: Op, first: Value, *rest: Value | float) -> Register:
        """Arithmetic or a comparison in the type of `first`, to which Python numbers are converted."""
        args = [Constant.of(first.type, arg) if isinstance(arg, int | float) else arg for arg in rest]
        return self.emit(op, Type.BOOL if op in COMPARISONS else first.type, first, *args)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Register:
        return self.emit(Op.SELECT, if_true.type, condition, if_true, if_false)

    def bitcast(self, value: Value, type: Type) -> Value:
        return value if value.type is type else self.emit(Op.MOVE, type, value)

    def resize(self, value: Value, type: Type, *, signed: bool = False) -> Value:
        if value.type is type:
            return value
        return self.emit(Op.SEXT if signed and type.bits > value.type.bits else Op.ZEXT, type, value)

    def assign(self, register: Register, value: Value) -> None:
        self.block.instructions.append(Instruction(Op.MOVE, register, (value,), self.position))

    def offset(self, address: Value, index: Value | int, stride: int = 1) -> Value:
        if isinstance(index, int):
            if isinstance(address, Address):
                return Address(address.variable, address.offset + index * stride)
            if index == 0:
                return address
            index = Constant.of(Type.I64, index)
        return self.emit(Op.OFFSET, Type.I64, address, index, Constant.of(Type.I64, stride))

    def load(self, type: Type, address: Value, access: Access = PLAIN) -> Register:
        return self.emit(Op.LOAD, type, address, detail=access)

    def store(self, address: Value, value: Value, access: Access = PLAIN) -> None:
        self.effect(Op.STORE, address, value, detail=access)

    def forget(self, variable: Variable, why: Undefined) -> None:
        self.store(Address(variable), Constant(Type.I8, 0), Access(forgets=why))

    def forbid(self, condition: Value, breach: Breach) -> None:
        self.effect(Op.REQUIRE_BELOW, condition, Constant(Type.BOOL, 1), detail=breach)

    def require(self, condition: Value, breach: Breach) -> None:
        self.forbid(self.op(Op.XOR, condition, 1), breach)

    def require_of(self, condition: Value, number: Value, breach: Breach) -> None:
        """The breach's clause can name `number`."""
        allowed = self.select(condition, Constant(number.type, 0), number)
        self.effect(Op.REQUIRE_BELOW, allowed, self.resize(condition, number.type), detail=breach)

    def assume(self, assumption: UncheckedRule) -> None:
        """No run that gets here is a proof."""
        self.forbid(Constant(Type.BOOL, 1), assumption.breach)

    def require_aligned(self, address: Value, align: int, breach: Breach) -> None:
        self.effect(Op.REQUIRE_BELOW, self.op(Op.AND, address, align - 1), Constant(Type.I64, 1), detail=breach)

    def lend(self, address: Value, index: Value, detail: Base | InnerArray) -> Register:
        result = Register(Type.I64)
        self.block.instructions.append(Instruction(Op.LEND, result, (address, index), self.position, detail))
        return result

    def undefined_if(self, condition: Value, value: Value, clause: str) -> Register:
        return self.emit(Op.UNDEFINED_IF, value.type, value, condition, detail=Undefined(clause))

    def may_fail(self) -> Register:
        fails = Register(Type.BOOL)
        self.block.instructions.append(Instruction(Op.MAY_FAIL, fails, (fails,), self.position))
        return fails

    def weak_swap(self, address: Value, expected: Value, desired: Value, access: Access) -> tuple[Register, Register]:
        """A compare-and-swap of integers that may fail for no reason. Gives the old value, and whether it swapped."""
        fails = self.may_fail()
        old = self.emit(Op.CAS, expected.type, address, expected, self.select(fails, expected, desired), detail=access)
        return old, self.op(Op.AND, self.op(Op.EQ, old, expected), self.op(Op.XOR, fails, 1))

    def query(self, op: Op, axis: int | None = None) -> Register:
        """LOCAL_ID, SUBGROUP_SIZE and their kin."""
        return self.emit(op, Type.I32) if axis is None else self.emit(op, Type.I32, Constant(Type.I32, axis))

    def global_id(self, axis: int) -> Register:
        first = self.op(Op.MUL, self.query(Op.GROUP_ID, axis), self.query(Op.GROUP_SIZE, axis))
        return self.op(Op.ADD, first, self.query(Op.LOCAL_ID, axis))

    def call(self, function: Function, args: Sequence[Value], result_types: Sequence[Type]) -> list[Register]:
        results = [Register(type) for type in result_types]
        self.effect(Op.CALL, *args, detail=Call(function, tuple(results)))
        return results

    def jump(self, target: Block) -> None:
        self.block.instructions.append(Instruction(Op.JUMP, None, (), self.position, targets=(target,)))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        targets = (if_true, if_false)
        self.block.instructions.append(Instruction(Op.BRANCH, None, (condition,), self.position, targets=targets))

    def leave(self, *values: Value) -> None:
        self.effect(Op.RETURN, *values)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Only lanes for which `condition` holds run what is written inside."""
        body, after = self.new_block(), self.new_block()
        self.branch(condition, body, after)
        self.block = body
        yield
        self.jump(after)
        self.block = after

    @contextmanager
    def count(self, start: Value, stop: Value, step: Value | int = 1) -> Iterator[Register]:
        """A loop around what is written inside, over unsigned numbers."""
        index = Register(start.type)
        self.assign(index, start)
        header, body, after = self.new_block(), self.new_block(), self.new_block()
        self.jump(header)
        self.block = header
        self.branch(self.op(Op.ULT, index, stop), body, after)
        self.block = body
        yield index
        self.assign(index, self.op(Op.ADD, index, step))
        self.jump(header)
        self.block = after
