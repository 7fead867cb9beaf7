"""A binary as text, one instruction a line: what a finding shows where the binary names no source lines."""

from functools import lru_cache

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.module import Module, Origin
from warpsafe.frontends.spirv.opcodes import GLSL_STD_450
from warpsafe.frontends.spirv.problems import SIGNS_OF_DAMAGE

NO_LINES = (
    "this SPIR-V has no source lines, so a line is an instruction's number. To add lines and names, compile with -g "
    "(glslangValidator, glslc, slangc) or -Zi (dxc), and do not strip it. In wgpu, set the instance flag `DEBUG`"
)
# How many operands are ids, where numbers follow them.
LEADING_IDS = {
    **dict.fromkeys(("Load", "CompositeExtract", "SelectionMerge", "ArrayLength"), 1),
    **dict.fromkeys(("Store", "CopyMemory", "CompositeInsert", "VectorShuffle", "LoopMerge", "Switch"), 2),
    **dict.fromkeys(("ImageRead", "ImageFetch", "ImageSampleImplicitLod", "ImageSampleExplicitLod"), 2),
    **dict.fromkeys(("ImageWrite", "BranchConditional"), 3),
    **dict.fromkeys(("Variable", "Function"), 0),
}
LEADING_TO_A_PART = ("AccessChain", "InBoundsAccessChain", "PtrAccessChain", "ImageTexelPointer", "SampledImage")


@lru_cache(maxsize=4)
def listing(content: bytes) -> str:
    """The ids are those of `spirv-dis --raw-id`. An instruction that uses a variable has its name in a comment."""
    try:
        code = binary.decode(content)
        module = Module("", code, Origin())
        in_functions = {each.number for function in module.functions.values() for each in function}
        variables: dict[int, str] = {}
        return "\n".join(_line(module, each, variables, is_code=each.number in in_functions) for each in code)
    except SIGNS_OF_DAMAGE:
        return ""


def _line(module: Module, instruction: Instruction, variables: dict[int, str], *, is_code: bool) -> str:
    name, type, result, operands, _ = instruction
    words = [f"Op{name}"]
    if result:
        words.insert(0, f"%{result} =")
    if type:
        words.append(f"%{type}")
    if name == "Variable":
        variables[result] = module.variable_name(instruction)
    if not is_code:
        return " ".join(words)
    ids = operands[: LEADING_IDS.get(name)]
    words += [*(f"%{id}" for id in ids), *map(str, operands[len(ids) :])]
    if name == "ExtInst":
        words[4] = GLSL_STD_450.get(operands[1], str(operands[1]))
    if not (ids and ids[0] in variables):
        return " ".join(words)
    if name in LEADING_TO_A_PART or (name == "Load" and module.is_opaque(type)):
        variables[result] = variables[ids[0]]
    return f"{' '.join(words)}  // {variables[ids[0]]}"
