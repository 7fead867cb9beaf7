"""What the layer must know of a SPIR-V module before it is compiled."""

from collections import defaultdict
from functools import lru_cache
from hashlib import sha256
from pathlib import PurePath

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.enums import Decoration, Storage
from warpsafe.frontends.spirv.problems import SIGNS_OF_DAMAGE

PHYSICAL_STORAGE_BUFFER = 5349
IN_BUFFERS = (Storage.UNIFORM, Storage.STORAGE_BUFFER, PHYSICAL_STORAGE_BUFFER)
KEPT = 1024


def _decoded(code: bytes) -> list[Instruction]:
    """Nothing, if it is damaged; the front end then says how."""
    try:
        return binary.decode(code)
    except SIGNS_OF_DAMAGE:
        return []


@lru_cache(KEPT)
def writes_memory(code: bytes) -> bool:
    instructions = _decoded(code)
    pointers = {each.result for each in instructions if each.name == "TypePointer" and each.operands[0] in IN_BUFFERS}
    places = {each.result for each in instructions if each.type in pointers}
    return not instructions or any(
        each.name.startswith(("Atomic", "ImageWrite"))
        or (each.name in ("Store", "CopyMemory") and each.operands[0] in places)
        for each in instructions
    )


@lru_cache(KEPT)
def declared_bindings(code: bytes) -> set[tuple[int, int]]:
    """Each as its set and its number."""
    decorations: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for each in _decoded(code):
        if each.name == "Decorate" and len(each.operands) > 2:
            decorations[each.operands[0]][each.operands[1]] = each.operands[2]
    bound = (each for each in decorations.values() if Decoration.BINDING in each)
    return {(each.get(Decoration.DESCRIPTOR_SET, 0), each[Decoration.BINDING]) for each in bound}


@lru_cache(KEPT)
def leaves_shared_memory(code: bytes) -> bool:
    """Whether some of it gets zeros neither from an initializer nor from a store of the whole."""
    instructions = _decoded(code)
    shared = [each for each in instructions if each.name == "Variable" and each.operands[0] == Storage.WORKGROUP]
    nulls = {each.result for each in instructions if each.name == "ConstantNull"}
    zeroed = {each.operands[0] for each in instructions if each.name == "Store" and each.operands[1] in nulls}
    return any(len(each.operands) == 1 and each.result not in zeroed for each in shared)


@lru_cache(KEPT)
def uses_addresses(code: bytes) -> bool:
    return any(each.name == "TypePointer" and each.operands[0] == PHYSICAL_STORAGE_BUFFER for each in _decoded(code))


def made_up_name(code: bytes) -> str:
    """For a module that is in no file. One source may have many variants."""
    instructions = _decoded(code)
    texts = {each.result: binary.string(each.operands) for each in instructions if each.name == "String"}
    files = (texts.get(each.operands[2], "") for each in instructions if each.name == "Source" and each.operands[2:])
    return f"<{PurePath(next(files, '')).name or 'shader'} {sha256(code).hexdigest()[:8]}>"
