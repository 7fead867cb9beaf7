"""Replaces every call by a copy of its function, so that a lane's position is one number."""

from dataclasses import field, replace

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.ir import (
    UNSET,
    Address,
    Block,
    Builder,
    Call,
    Function,
    Instruction,
    Op,
    Position,
    Register,
    Value,
    Variable,
)
from warpsafe.passes.graph import Dominators, reverse_postorder

MAX_INSTRUCTIONS = 1_000_000
MAX_CALL_DEPTH = 200


@dataclass
class Expansion:
    """One call that is to be copied."""

    function: Function
    entry: Block
    callers: tuple[Function, ...] = ()
    call: Position | None = None
    results: tuple[Register, ...] = ()
    after: Block | None = None
    registers: dict[Register, Register] = field(default_factory=dict)
    variables: dict[Variable, Variable] = field(default_factory=dict)
    positions: dict[Position, Position] = field(default_factory=dict)

    def register(self, old: Register) -> Register:
        if old not in self.registers:
            self.registers[old] = Register(old.type, old.name, old.starts_unset)
        return self.registers[old]

    def value(self, old: Value) -> Value:
        if isinstance(old, Register):
            return self.register(old)
        if isinstance(old, Address) and old.variable in self.variables:
            return Address(self.variables[old.variable], old.offset)
        return old

    def position(self, old: Position) -> Position:
        if self.call is None:
            return old
        if old not in self.positions:
            self.positions[old] = _called_from(old, self.call)
        return self.positions[old]


def _called_from(position: Position, call: Position) -> Position:
    if not position.line:  # library code
        return call
    return position._replace(caller=_called_from(position.caller, call) if position.caller else call)


def inline(function: Function) -> Function:
    start = Block()
    flat = Function(function.name, blocks=[start])
    pending = [Expansion(function, start)]
    size = 0
    while pending:
        expansion = pending.pop()
        size += sum(len(block.instructions) for block in expansion.function.blocks)
        if size > MAX_INSTRUCTIONS:
            where = expansion.call or function.blocks[0].end.position
            raise InputError(f"{where}: with its calls expanded, the kernel has over {MAX_INSTRUCTIONS:,} instructions")
        pending += _expand(expansion, flat)
    return flat


def _expand(expansion: Expansion, flat: Function) -> list[Expansion]:
    """Copies one function into `flat`, and returns the calls that it makes."""
    function = expansion.function
    expansion.variables = {variable: replace(variable) for variable in function.locals}
    copies = {block: Block() for block in reverse_postorder(function.blocks[0])}
    headers = _enclosing_headers(function)
    first = function.blocks[0]
    if expansion.call:
        _start_lifetimes(expansion)
    expansion.entry.instructions.append(_jump(copies[first], expansion.position(first.end.position)))
    calls = []
    for block, copy in copies.items():
        copy.loop = block.loop and expansion.position(block.loop)
        copy.within = copies[headers[block]] if block in headers else expansion.entry.within
        inside = copy if block.merge else copy.within
        flat.blocks.append(copy)
        for old in block.instructions:
            position = expansion.position(old.position)
            args = tuple(map(expansion.value, old.args))
            if isinstance(old.detail, Call):
                call = _begin_call(expansion, old.detail, position, inside)
                copy.instructions += _moves(tuple(map(call.register, call.function.parameters)), args, position)
                copy.instructions.append(_jump(call.entry, position))
                copy = call.after = Block(within=inside)
                flat.blocks += [call.entry, copy]
                calls.append(call)
            elif old.op is Op.RETURN and expansion.after:
                copy.instructions += [*_moves(expansion.results, args, position), _jump(expansion.after, position)]
            else:
                result = old.result and expansion.register(old.result)
                targets = tuple(copies[target] for target in old.targets)
                copy.instructions.append(Instruction(old.op, result, args, position, old.detail, targets))
    return calls


def _start_lifetimes(expansion: Expansion) -> None:
    """A call in a loop must not find what the call before left. A library is trusted not to look."""
    position = next((each.position for each in expansion.function.instructions() if each.position.line), None)
    if position:
        build = Builder(Function(expansion.function.name), expansion.position(position))
        build.block = expansion.entry
        for variable in expansion.variables.values():
            if variable.checked and variable.initial is None:
                build.forget(variable, UNSET)


def _begin_call(caller: Expansion, call: Call, position: Position, within: Block | None) -> Expansion:
    callers = (*caller.callers, caller.function)
    if call.function in callers:
        raise InputError(f"{position}: recursion is not modelled, and `{call.function.name}` calls itself")
    if len(callers) > MAX_CALL_DEPTH:
        raise InputError(f"{position}: calls nest more than {MAX_CALL_DEPTH} deep")
    return Expansion(call.function, Block(within=within), callers, position, tuple(map(caller.register, call.results)))


def _moves(registers: tuple[Register, ...], values: tuple[Value, ...], position: Position) -> list[Instruction]:
    # A return that cannot be reached may give no values.
    return [
        Instruction(Op.MOVE, register, (value,), position) for register, value in zip(registers, values, strict=False)
    ]


def _jump(target: Block, position: Position) -> Instruction:
    return Instruction(Op.JUMP, None, (), position, targets=(target,))


def _enclosing_headers(function: Function) -> dict[Block, Block]:
    """Each block's innermost SPIR-V loop: what the header dominates, and its merge block does not."""
    if not any(block.merge for block in function.blocks):
        return {}
    headers: dict[Block, Block] = {}
    for block, parent in Dominators(function.blocks[0]).parent.items():
        header = parent if parent.merge else headers.get(parent)
        if header and header.merge is block:
            header = headers.get(header)
        if header:
            headers[block] = header
    return headers
