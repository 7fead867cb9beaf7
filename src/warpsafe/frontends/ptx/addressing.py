"""Rewrites a kernel's arithmetic on addresses as the other front ends write it: a variable, an index and a stride.

Nothing here changes a value. It tells the analyses which variable an access stays with, and spares the search through
all shared variables that an address of 32 bits otherwise needs.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from warpsafe.frontends.cuda.ptx.machine import FROM_SHARED, TO_SHARED, PtxMachine
from warpsafe.frontends.ptx.pointers import UseDefGraph, closure, result_of
from warpsafe.ir import (
    Address,
    Block,
    Builder,
    Call,
    Constant,
    Function,
    Instruction,
    Op,
    Register,
    Type,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES, COMPARISONS

MAX_STRIDE = 1 << 16


class Root(NamedTuple):
    variable: Variable
    is_narrow: bool  # the value is an address in its window, not a generic one


NO_ADDRESS: frozenset[Root | None] = frozenset([None])


class Addressing:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._graph = UseDefGraph(function)
        self._addresses = [value for value in self._graph.uses if isinstance(value, Address)]
        self._tainted = closure(self._addresses, self._computed_from)
        # What each register may hold, where None is anything that is not plainly one variable's address.
        self._roots: defaultdict[Value, frozenset[Root | None]] = defaultdict(frozenset)
        self._roots |= {each: frozenset([Root(each.variable, False)]) for each in self._addresses}
        pending = [each for value in self._tainted for each in self._graph.assignments.get(value, ())]
        while pending:
            instruction = pending.pop()
            result = result_of(instruction)
            if result in self._tainted and not (made := self._made_by(instruction)) <= self._roots[result]:
                self._roots[result] |= made
                pending += self._graph.uses.get(result, ())
        self._indices: dict[Instruction, Register] = {}  # by each multiplication, the copy that is kept of its index

    def accesses_through(self, name: str) -> list[Instruction]:
        """Those whose address is computed from that of the variable with this name."""
        reached = closure((each for each in self._addresses if each.variable.name == name), self._computed_from)
        return [each for each in self._graph.instructions if each.op in ACCESSES and each.args[0] in reached]

    def rewrite(self, machine: PtxMachine) -> None:
        windows = {start.variable: base for base, start, *_ in machine.windows()}
        builder = Builder(Function(self._function.name), self._function.blocks[0].end.position)
        for instruction in self._graph.instructions:
            if instruction.op is Op.ADD and instruction.result and instruction.result.type is Type.I64:
                self._make_offset(instruction)
            elif (
                instruction.op is Op.STORE and instruction.args[1].type is Type.I64 and self._root(instruction.args[1])
            ):
                instruction.detail = replace(instruction.access, holds_address=True)
        for block in self._function.blocks:
            builder.block = Block()
            for instruction in block.instructions:
                builder.position = instruction.position
                if instruction in self._indices:
                    builder.assign(self._indices[instruction], instruction.args[0])
                if (value := self._converted(builder, instruction, windows)) and (result := result_of(instruction)):
                    builder.assign(result, value)
                else:
                    builder.block.instructions.append(instruction)
            block.instructions = builder.block.instructions

    def _computed_from(self, value: Value) -> Iterator[Value]:
        for use in self._graph.uses.get(value, ()):
            if (result := result_of(use)) and use.op not in ACCESSES and use.op not in COMPARISONS:
                yield result

    def _of(self, value: Value) -> frozenset[Root | None]:
        return self._roots[value] if value in self._tainted else NO_ADDRESS

    def _root(self, value: Value) -> Root | None:
        roots = self._of(value)
        return next(iter(roots)) if len(roots) == 1 else None

    def _made_by(self, instruction: Instruction) -> frozenset[Root | None]:
        op, args = instruction.op, instruction.args
        tainted = [arg for arg in args if arg in self._tainted]
        if op is Op.SELECT:
            return self._of(args[1]) | self._of(args[2])
        if isinstance(call := instruction.detail, Call) and call.function.name in (TO_SHARED, FROM_SHARED):
            return frozenset(
                root and Root(root.variable, call.function.name == TO_SHARED) for root in self._of(args[0])
            )
        if len(tainted) != 1:
            return NO_ADDRESS
        if op is Op.ZEXT:
            return frozenset(root if root and root.is_narrow else None for root in self._of(args[0]))
        # A mask may round an address, or keep only its lowest bits.
        is_rounding = op is Op.AND and isinstance(args[1], Constant) and args[1].signed < 0
        is_kept = op is Op.ADD or (tainted[0] is args[0] and (is_rounding or op in (Op.MOVE, Op.OFFSET, Op.SUB)))
        return self._of(tainted[0]) if is_kept else NO_ADDRESS

    def _make_offset(self, addition: Instruction) -> None:
        base, index = addition.args if addition.args[0] in self._tainted else addition.args[::-1]
        roots = self._of(base)
        if index in self._tainted or not roots or not all(root and not root.is_narrow for root in roots):
            return
        stride = 1
        copy = self._graph.only(index)
        product = self._graph.only(copy.args[0]) if copy and copy.op is Op.MOVE else None
        if product and product.op in (Op.MUL, Op.SHL) and (factor := self._factor(product)):
            stride = factor
            index = self._indices.setdefault(product, Register(Type.I64))
        addition.op, addition.args = Op.OFFSET, (base, index, Constant(Type.I64, stride))

    def _factor(self, product: Instruction) -> int:
        """0 unless it is a small constant."""
        made = self._graph.only(product.args[1])
        constant = made.args[0] if made and made.op in (Op.ZEXT, Op.SEXT) else product.args[1]
        if not isinstance(constant, Constant) or not 0 < constant.signed < (MAX_STRIDE if product.op is Op.MUL else 16):
            return 0
        return constant.bits if product.op is Op.MUL else 1 << constant.bits

    def _converted(self, builder: Builder, instruction: Instruction, windows: dict[Variable, int]) -> Value | None:
        """The result of a conversion between address spaces, if its variable is known."""
        if not isinstance(call := instruction.detail, Call) or call.function.name not in (TO_SHARED, FROM_SHARED):
            return None
        (address,) = instruction.args
        root = self._root(instruction.args[0])
        if not root or root.variable not in windows:
            return None
        start = Address(root.variable)
        base = windows[root.variable]
        if root.is_narrow == (call.function.name == TO_SHARED):
            return address
        if root.is_narrow:
            return builder.offset(start, builder.op(Op.SUB, address, base))
        if isinstance(address, Address):
            return Constant.of(Type.I64, base + address.offset)
        return builder.op(Op.ADD, builder.op(Op.SUB, address, start), base)
