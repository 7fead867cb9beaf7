"""Keeps private variables in registers, where every access to them is at a known offset."""

from collections import defaultdict
from itertools import pairwise

from warpsafe.ir import Address, Function, Instruction, Op, Register, SizeOf, Space, Type, Variable
from warpsafe.passes.dangling import is_end, late_uses
from warpsafe.passes.lifetimes import forget_in_registers

Cell = tuple[int, int]  # offset and size


def promote(function: Function) -> bool:
    """Returns whether it moved any variable into registers."""
    accesses: defaultdict[Variable, list[tuple[Cell, Instruction]]] = defaultdict(list)
    escaped, ended = set(), set()
    for instruction in function.instructions():
        if forgotten := instruction.forgotten:
            if is_end(instruction):
                ended.add(forgotten)
            continue
        for index, arg in enumerate(instruction.args):
            if isinstance(arg, Address | SizeOf) and arg.variable.space is Space.PRIVATE:
                if index == 0 and isinstance(arg, Address) and _is_plain(instruction):
                    accesses[arg.variable].append(((arg.offset, accessed_type(instruction).size), instruction))
                else:
                    escaped.add(arg.variable)

    if ended := {variable for variable in ended if variable in accesses and variable not in escaped}:
        escaped.update(variable for each in late_uses(function, ended).values() for variable in each)

    promoted = {}
    for variable, uses in accesses.items():
        if variable not in escaped and variable.initial is None and _are_apart(variable, {cell for cell, _ in uses}):
            registers = {
                cell: Register(accessed_type(use), variable.name, variable.checked) for cell, use in reversed(uses)
            }
            for cell, use in uses:
                _rewrite(use, registers[cell])
            promoted[variable] = list(registers.values())
    forget_in_registers(function, promoted)
    return bool(promoted)


def accessed_type(instruction: Instruction) -> Type:
    return (instruction.result or instruction.args[1]).type


def _is_plain(instruction: Instruction) -> bool:
    """A compiler leaves a `volatile` flag in memory, and so cannot thread jumps on it."""
    if instruction.op not in (Op.LOAD, Op.STORE) or not isinstance(address := instruction.args[0], Address):
        return False
    breaks_a_rule = instruction.access.within or address.offset % (instruction.access.align or 1)
    return not (instruction.access.volatile or instruction.access.through or instruction.access.beside or breaks_a_rule)


def _are_apart(variable: Variable, cells: set[Cell]) -> bool:
    """Whether the cells lie inside the variable, and none overlaps another."""
    bounded = [(0, 0), *sorted(cells), (variable.size or 0, 0)]
    return all(offset + size <= following for (offset, size), (following, _) in pairwise(bounded))


def _rewrite(access: Instruction, register: Register) -> None:
    if access.result:
        result = access.result
        access.args = (register,)
    else:
        result = register
        access.args = (access.args[1],)
    access.op = Op.MOVE if result.type.bits == access.args[0].type.bits else Op.ZEXT
    access.result, access.detail = result, None
