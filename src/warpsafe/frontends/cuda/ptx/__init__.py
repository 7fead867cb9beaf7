"""PTX instructions, as NVIDIA's "PTX ISA" defines them. Modules, inline assembly and CUDA's intrinsics all come here.

Approximate instructions give the exact result, and a NaN's payload may differ from the hardware's.
"""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx import (
    barriers,
    bits,
    bulk,
    carries,
    clusters,
    copies,
    fences,
    floats,
    fragments,
    matrices,
    memory,
    memory_barriers,
    numbers,
    tensors,
    textures,
    video,
    warpgroups,
    warps,
)
from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Builder, Value

PURE: dict[str, Handler] = {**numbers.INSTRUCTIONS, **bits.INSTRUCTIONS, **floats.INSTRUCTIONS, **video.INSTRUCTIONS}
INSTRUCTIONS = {**PURE, **memory.INSTRUCTIONS, **warps.INSTRUCTIONS, **copies.INSTRUCTIONS}
INSTRUCTIONS |= {
    **barriers.INSTRUCTIONS,
    **fences.INSTRUCTIONS,
    **memory_barriers.INSTRUCTIONS,
    **carries.INSTRUCTIONS,
    **matrices.INSTRUCTIONS,
    **fragments.INSTRUCTIONS,
    **textures.INSTRUCTIONS,
    **warpgroups.INSTRUCTIONS,
    **clusters.INSTRUCTIONS,
    **tensors.INSTRUCTIONS,
    **bulk.INSTRUCTIONS,
}


def execute(builder: Builder, machine: PtxMachine, opcode: str, sources: Sequence[Value]) -> Sequence[Value]:
    """Writes out one instruction, such as `atom.add.u32`, and gives the values of its destinations."""
    operation = PtxOperation(builder, machine, opcode, sources)
    if operation.name not in INSTRUCTIONS:
        raise operation.refusal()
    has_carry = operation.name in ("add", "sub", "mad") and "cc" in operation.modifiers
    results = (carries.with_carry if has_carry else INSTRUCTIONS[operation.name])(operation)
    if operation.modifiers:
        raise operation.refusal()
    return results
