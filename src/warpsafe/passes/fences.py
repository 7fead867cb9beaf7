"""Puts barriers and fences into the form that the core runs, and says which leniencies each barrier has.

Releases make the core keep clocks, which is slow, so a fence whose release can order nothing loses it.
"""

from dataclasses import replace

from warpsafe.frontends.languages import record_of
from warpsafe.ir import Function, Instruction, Language, Leniency, Op, Order, Scope, Space, Sync
from warpsafe.ir.ops import BARRIERS, PURE, WRITES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.marking import allow


def settle_fences(function: Function, traffic: Traffic, language: Language, holding: Leniency) -> None:
    """Afterwards a barrier's scope is that of the lanes that it joins; a wider one has become fences around it."""
    signals = any(access.op in WRITES and access.access.atomic for access in traffic.accesses)
    communicates = signals and any(map(traffic.listens, traffic.accesses))
    has_barriers = any(isinstance(each.detail, Sync) and each.op is not Op.FENCE for each in function.instructions())
    settler = FenceSettler(communicates, language, holding)
    for block in function.blocks:
        settled: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.op in BARRIERS:
                settler.settle(instruction, settled)
                continue
            if instruction.op is Op.FENCE and not communicates and not has_barriers:
                _drop_release(instruction)
            settled.append(instruction)
        block.instructions = settled
    settler.allow_leniencies(function)


class FenceSettler:
    def __init__(self, communicates: bool, language: Language, holding: Leniency) -> None:
        self.communicates = communicates
        self.language = language
        self.holding = holding
        self.one_way: set[Instruction] = set()  # barriers that only release, or only acquire

    def settle(self, barrier: Instruction, before: list[Instruction]) -> None:
        """Adds the barrier, and its fences, to the instructions `before` it."""
        asked = barrier.sync
        reach = _reach(barrier)
        fence = replace(barrier, op=Op.FENCE, detail=asked)
        if asked.spaces and asked.order & Order.ACQ_REL in (Order.ACQUIRE, Order.RELEASE):
            barrier.detail = Sync(Space.NOWHERE, reach)
            self.one_way.add(barrier)
            before += [fence, barrier] if Order.RELEASE in asked.order else [barrier, fence]
            return
        spaces = asked.spaces if asked.order and asked.scope >= reach else Space.NOWHERE
        barrier.detail = Sync(spaces, reach, Order.ACQ_REL | asked.order & (Order.AVAILABLE | Order.VISIBLE))
        self._absorb_fences(barrier, before)
        if asked.scope > reach and asked.spaces and (self.communicates or reach is Scope.SUBGROUP):
            before += [fence, barrier, replace(fence)]
        else:
            before.append(barrier)

    def allow_leniencies(self, function: Function) -> None:
        """Only where they can matter, so that a kernel without any runs alike on every target."""
        syncs = [each for each in function.instructions() if isinstance(each.detail, Sync)]
        fences = {each.sync for each in syncs if each.op is Op.FENCE}
        for barrier in (each for each in syncs if each.op in (*BARRIERS, Op.MEET)):
            reach = _reach(barrier)
            releases = [each for each in fences if Order.RELEASE in each.order and each.spaces & ~barrier.sync.spaces]
            if any(each.scope >= reach for each in releases):
                allow(barrier, Leniency.FENCES_AROUND_BARRIER)
            if barrier not in self.one_way and any(self._completes(each, reach) for each in releases):
                allow(barrier, Leniency.FENCE_BEFORE_BARRIER)
            if self.communicates and any(each.scope > reach for each in fences):
                allow(barrier, Leniency.FENCE_ACROSS_BARRIER)

    def _absorb_fences(self, barrier: Instruction, before: list[Instruction]) -> None:
        """`memoryBarrierBuffer(); barrier();` is one barrier that orders buffers. The core finds that more slowly."""
        reach = barrier.sync.scope
        for fence in reversed(before):
            if fence.op is Op.FENCE and self._completes(fence.sync, reach):
                if fence.sync.spaces & ~barrier.sync.spaces and Leniency.FENCE_BEFORE_BARRIER in self.holding:
                    barrier.detail = replace(barrier.sync, spaces=barrier.sync.spaces | fence.sync.spaces)
                    allow(barrier, Leniency.FENCE_BEFORE_BARRIER)
                is_covered = fence.sync.spaces in barrier.sync.spaces and Order.AVAILABLE not in fence.sync.order
                if is_covered and not self.communicates and reach is Scope.WORKGROUP:
                    _drop_release(fence)
            elif fence.op not in PURE:
                break

    def _completes(self, fence: Sync, reach: Scope) -> bool:
        return record_of(self.language).memory.completing_order in fence.order and fence.scope >= reach


def _reach(barrier: Instruction) -> Scope:
    return Scope.WORKGROUP if barrier.op is Op.BARRIER else Scope.SUBGROUP


def _drop_release(fence: Instruction) -> None:
    fence.detail = replace(fence.sync, order=fence.sync.order & ~Order.RELEASE)
