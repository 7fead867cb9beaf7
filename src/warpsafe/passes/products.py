"""Finds a result of an asynchronous matrix product that is used before the wait for it.

Each register and each word of a private array that such a result can be moved to gets a companion, which holds the
product's number. Moving the result is no use of it, since a compiler keeps it in one register all along.

To write over such a result is undefined too. But a compiler gives the new value another register, so it is only named.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from warpsafe.ir import (
    Address,
    Block,
    Builder,
    Constant,
    Function,
    Instruction,
    Op,
    Register,
    Space,
    Type,
    UncheckedRule,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.promote import accessed_type

TOO_EARLY = "uses an accumulator before the `wgmma.wait_group` that covers its product"
# These may only pack or pick the value, on its way to the next product.
HANDLING = (Op.MOVE, Op.PENDING, Op.FREEZE, Op.SELECT, Op.ZEXT, Op.SHL, Op.LSHR, Op.AND, Op.OR)
NO_NUMBER = Constant(Type.I32, 0)
WORD = Type.I32.size


def check_products(function: Function) -> bool:
    """Returns whether it has any."""
    if not any(each.op in (Op.PENDING, Op.AWAITED) for each in function.instructions()):
        return False
    companions = Companions(function)
    for block in function.blocks:
        block.instructions = companions.rewritten(block)
    return True


class Companions:
    def __init__(self, function: Function) -> None:
        self._traffic = Traffic(function)
        self._awaited = Register(Type.I32)
        self._build = Builder(Function(function.name), function.blocks[0].end.position)
        self._uncertain = {each for found in self._traffic.accesses.values() if len(found) > 1 for each in found}
        self._numbers: dict[Value, Register] = {}
        self._arrays: dict[Variable, Variable] = {}
        pending = [each for each in function.instructions() if each.op is Op.PENDING and each.args[1] != NO_NUMBER]
        while pending:
            if (result := pending.pop().result) and result not in self._numbers:
                self._numbers[result] = Register(Type.I32)
                pending += self._moves_of(result)

    def rewritten(self, block: Block) -> list[Instruction]:
        build = self._build
        build.block = Block()
        for each in block.instructions:
            build.position = each.position
            if each.op is Op.AWAITED:
                build.assign(self._awaited, build.op(Op.UMAX, self._awaited, each.args[0]))
                continue
            if each.op not in HANDLING and not self._is_private_store(each):
                each.args = tuple(map(self._checked, each.args))
            self._carry(each)
            if each.op is Op.PENDING:
                each.op, each.args = Op.MOVE, each.args[:1]
            build.block.instructions.append(each)
        return build.block.instructions

    def _moves_of(self, register: Register) -> Iterator[Instruction]:
        accesses = self._traffic.accesses
        for use in self._traffic.flow.uses.get(register, ()):
            if use.op in HANDLING:
                yield use
            elif self._is_private_store(use) and not accesses[use] & {*self._uncertain, *self._arrays}:
                for variable in accesses[use]:
                    size = max(variable.size or 0, WORD)
                    self._arrays[variable] = Variable(variable.name, Space.PRIVATE, size, checked=False)
                    yield from (each for each in accesses if each.op is Op.LOAD and variable in accesses[each])

    def _is_private_store(self, instruction: Instruction) -> bool:
        variables = self._traffic.accesses[instruction] if instruction.op is Op.STORE else ()
        return any(each.space is Space.PRIVATE for each in variables)

    def _checked(self, value: Value) -> Value:
        if value not in self._numbers:
            return value
        return self._build.undefined_if(self._build.op(Op.ULT, self._awaited, self._numbers[value]), value, TOO_EARLY)

    def _carry(self, instruction: Instruction) -> None:
        build, op, args = self._build, instruction.op, instruction.args
        words = list(self._words(instruction)) if op in ACCESSES and not instruction.forgotten else []
        if op is Op.STORE:
            for word in words:
                number: Value = self._numbers.get(args[1], NO_NUMBER)
                self._assume_no_overwrite(build.load(Type.I32, word), number)
                build.store(word, number)
        if instruction.result in self._numbers:
            number = build.load(Type.I32, words[0]) if words else self._number_of(op, args)
            if instruction.result.name:  # a variable of the source
                self._assume_no_overwrite(self._numbers[instruction.result], number)
            build.assign(self._numbers[instruction.result], number)

    def _assume_no_overwrite(self, old: Value, new: Value) -> None:
        build = self._build
        is_in_flight = build.op(Op.ULT, self._awaited, old)
        is_other_value = build.op(Op.EQ, new, NO_NUMBER)
        build.forbid(build.op(Op.AND, is_in_flight, is_other_value), UncheckedRule.PRODUCT_REGISTERS.breach)

    def _number_of(self, op: Op, args: Sequence[Value]) -> Value:
        """Of the latest product that a result is made of."""
        if op is Op.PENDING:
            return args[1]
        numbers: list[Value] = [self._numbers.get(each, NO_NUMBER) for each in args] if op in HANDLING else [NO_NUMBER]
        if op is Op.SELECT:
            numbers[1:] = [self._build.op(Op.SELECT, args[0], *numbers[1:])]
        return reduce(partial(self._build.op, Op.UMAX), numbers)

    def _words(self, access: Instruction) -> Iterator[Value]:
        """The companions' addresses. One that is out of bounds is not reported twice."""
        build = self._build
        for variable in self._traffic.accesses[access] & self._arrays.keys():
            array = self._arrays[variable]
            offset = build.op(Op.SUB, access.args[0], Address(variable))
            for at in range(0, accessed_type(access).size, WORD):
                inside = build.op(Op.UMIN, build.op(Op.ADD, offset, at), (array.size or 0) - WORD)
                yield build.offset(Address(array), build.op(Op.AND, inside, -WORD))
