"""Holds accesses to the memory that they are allowed, and addresses to the lanes that they mean something to."""

from warpsafe.errors import InputError
from warpsafe.ir import Address, Block, Breach, Builder, Function, Instruction, Op, Register, Rule, SizeOf, Space, Value
from warpsafe.ir.ops import ACCESSES
from warpsafe.passes.flow import Flow, Traffic

NAMES = {
    Space.GLOBAL: "global",
    Space.SHARED: "shared",
    Space.PRIVATE: "private",
    Space.CONSTANT: "constant",
    Space.IMAGE: "image",
}
# Where an address of each space is within the reach of lanes for which it names other memory.
TOO_PUBLIC = {Space.PRIVATE: Space.SHARED | Space.GLOBAL, Space.SHARED: Space.GLOBAL}
POINTING = {Op.MOVE: slice(0, 1), Op.OFFSET: slice(0, 1), Op.SELECT: slice(1, 3)}


def enforce_spaces(function: Function) -> None:
    accesses = (each.access for each in function.instructions() if each.op in ACCESSES)
    if not any(access.within or access.holds_address for access in accesses):
        return
    traffic = Traffic(function)
    build = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        build.block = Block()
        for instruction in block.instructions:
            if instruction.op in ACCESSES and instruction.access.within:
                _check_space(build, instruction, traffic)
            if instruction.op is Op.STORE and instruction.access.holds_address:
                _refuse_publication(instruction, traffic)
            build.block.instructions.append(instruction)
        block.instructions = build.block.instructions


def _check_space(build: Builder, access: Instruction, traffic: Traffic) -> None:
    """Mostly the address can lead to no wrong variable, and nothing is left to check."""
    build.position, allowed = access.position, access.access.within
    names = " or ".join(name for space, name in NAMES.items() if space in allowed & ~Space.CONSTANT)
    what = "an atomic" if access.access.atomic else "an access"
    for variable in sorted(traffic.accesses[access], key=lambda variable: variable.name):
        if variable.space not in allowed:
            clause = f"gives `{variable.name}`, in {NAMES[variable.space]} memory, to {what} that needs {names} memory"
            offset = build.op(Op.SUB, access.args[0], Address(variable))
            build.forbid(build.op(Op.ULT, offset, SizeOf(variable)), Breach(Rule.ACCESS, clause))


def _refuse_publication(store: Instruction, traffic: Traffic) -> None:
    """The engine does not know whose copy of a variable an address names, so a stranger would get its own."""
    places = [variable.space for variable in traffic.accesses[store]]
    if not places or Space.PRIVATE in places:
        return
    for address in _origins(store.args[1], traffic.flow):
        space = address.variable.space
        if all(place in TOO_PUBLIC.get(space, Space.NOWHERE) for place in places):
            raise InputError(
                f"{store.position}: an address of `{address.variable.name}`, which is {NAMES[space]}, "
                f"in {NAMES[places[0]]} memory is not modelled"
            )


def _origins(pointer: Value, flow: Flow) -> list[Address]:
    seen = {pointer: None}
    pending = [pointer]
    while pending:
        value = pending.pop()
        if isinstance(value, Register):
            for assignment in flow.assignments.get(value, ()):
                fresh = [arg for arg in assignment.args[POINTING.get(assignment.op, slice(0))] if arg not in seen]
                seen.update(dict.fromkeys(fresh))
                pending += fresh
    return [value for value in seen if isinstance(value, Address)]
