"""Puts barriers and fences into the form that the core runs.

Releases make the core keep clocks, which is slow, so a fence whose release can order nothing loses it.
"""

from dataclasses import replace

from warpsafe.ir import Function, Instruction, Op, Order, Scope, Space, Sync
from warpsafe.ir.ops import BARRIERS, PURE, WRITES
from warpsafe.passes.flow import Traffic


def settle_fences(function: Function, traffic: Traffic) -> None:
    """Afterwards a barrier's scope is that of the lanes that it joins; a wider one has become fences around it."""
    signals = any(access.op in WRITES and access.access.atomic for access in traffic.accesses)
    communicates = signals and any(map(traffic.listens, traffic.accesses))
    has_barriers = any(isinstance(each.detail, Sync) and each.op is not Op.FENCE for each in function.instructions())
    for block in function.blocks:
        settled: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.op in BARRIERS:
                _settle_barrier(instruction, settled, communicates)
                continue
            if instruction.op is Op.FENCE and not communicates and not has_barriers:
                _drop_release(instruction)
            settled.append(instruction)
        block.instructions = settled


def _settle_barrier(barrier: Instruction, before: list[Instruction], communicates: bool) -> None:
    asked = barrier.sync
    reach = Scope.WORKGROUP if barrier.op is Op.BARRIER else Scope.SUBGROUP
    spaces = asked.spaces if asked.order and asked.scope >= reach else Space.NOWHERE
    # `memoryBarrierBuffer(); barrier();` is one barrier that orders buffers. The core would find that too, more slowly.
    for fence in reversed(before):
        if fence.op is Op.FENCE and fence.sync.order & Order.RELEASE and fence.sync.scope >= reach:
            spaces |= fence.sync.spaces
            if not communicates and reach is Scope.WORKGROUP:
                _drop_release(fence)
        elif fence.op not in PURE:
            break
    barrier.detail = Sync(spaces, reach)
    if asked.scope > reach and asked.spaces and (communicates or reach is Scope.SUBGROUP):
        fence = replace(barrier, op=Op.FENCE, detail=asked)
        before += [fence, barrier, replace(fence)]
    else:
        before.append(barrier)


def _drop_release(fence: Instruction) -> None:
    fence.detail = replace(fence.sync, order=fence.sync.order & ~Order.RELEASE)
