"""The notes of `frontends.unset` in GLSL: a marker is set, and then the unset variable is copied to itself."""

from collections.abc import Iterator, Sequence

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.unset import NOTE, UnsetVariable


def note(declaration: UnsetVariable) -> str:
    part = declaration.name + "[0]" * declaration.dimensions  # not every array can be assigned
    return f"; {{ int {NOTE} = 0; {part} = {part}; }}"


def read_notes(code: Sequence[Instruction]) -> Iterator[Instruction]:
    """Each becomes a `Forget`."""
    flags = {each.operands[0] for each in code if each.name == "Name" and binary.string(each.operands[1:]) == NOTE}
    wholes: dict[int, int] = {}
    is_in_note = False
    for each in code:
        if each.name == "Store" and each.operands[0] in flags:
            is_in_note = True
        elif not is_in_note:
            yield each
        elif each.name == "AccessChain":
            wholes[each.result] = each.operands[0]
        elif each.name == "Store":
            is_in_note = False
            yield each._replace(name="Forget", operands=(wholes.get(each.operands[0], each.operands[0]),))
