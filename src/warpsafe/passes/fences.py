"""Puts barriers and fences into the form that the core runs, and drops the fences that can order nothing."""

from dataclasses import replace

from warpsafe.ir import Function, Instruction, Op, Order, Scope, Space, Sync
from warpsafe.ir.ops import BARRIERS, PURE, WRITES
from warpsafe.passes.flow import Traffic


def settle_fences(function: Function, traffic: Traffic) -> None:
    """Afterwards a barrier's scope is that of the lanes that it joins; a wider one has become fences around it."""
    signals = any(access.op in WRITES and access.access.atomic for access in traffic.accesses)
    communicates = signals and any(map(traffic.listens, traffic.accesses))
    has_barriers = any(instruction.op in BARRIERS for instruction in function.instructions())
    for block in function.blocks:
        settled: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.op in BARRIERS:
                _settle_barrier(instruction, settled, communicates)
            elif instruction.op is not Op.FENCE or communicates or has_barriers:
                settled.append(instruction)
        block.instructions = settled


def _settle_barrier(barrier: Instruction, before: list[Instruction], communicates: bool) -> None:
    asked = barrier.sync
    reach = Scope.WORKGROUP if barrier.op is Op.BARRIER else Scope.SUBGROUP
    spaces = asked.spaces if asked.order and asked.scope >= reach else Space.NOWHERE
    # `memoryBarrierBuffer(); barrier();` is one barrier that orders buffers. The core would find that too, more slowly.
    for index in reversed(range(len(before))):
        fence = before[index]
        if fence.op is Op.FENCE and fence.sync.order & Order.RELEASE and fence.sync.scope >= reach:
            spaces |= fence.sync.spaces
            if not communicates and reach is Scope.WORKGROUP:
                del before[index]
        elif fence.op not in PURE:
            break
    barrier.detail = Sync(spaces, reach)
    if asked.scope > reach and asked.spaces and (communicates or reach is Scope.SUBGROUP):
        fence = replace(barrier, op=Op.FENCE, detail=asked)
        before += [fence, barrier, replace(fence)]
    else:
        before.append(barrier)
