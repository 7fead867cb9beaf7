"""Asynchronous copies. Each is an agent of its own, from its start to the wait that covers it.

A copy moves its data at the start, which the shadow records as an access of the lane. This module adds the rest. While
the copy is in flight, any access to its target and any write to its source races with it, whoever makes it. The wait
records the access again, so another lane must be ordered after the wait, and not only after the start.

Copies that are tied to a barrier in memory end when the first lane sees that barrier open. The barrier's release and
acquire order the others after the start, so nothing is recorded again. A bulk copy leaves its lane's queue for a batch,
which the group with the barrier keeps, so that it ends with that barrier alone.

The rules are those of `cp.async`, `cp.async.bulk` and `wgmma` in the PTX ISA, and of OpenCL's `async_work_group_copy`.
Since the data moves at the start, a kernel that reads it too early is reported, but still gets the right values.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import u64
    from warpsafe.engine.core.clusters import report_visit
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import CopyTransfer, GroupHead, LaneTouch, Visit
    from warpsafe.engine.records import AddressField, Code, Problem
    from warpsafe.ir.ops import Hopper, Op, Queue, Space

# A cell's entry holds how many copies use it, and the site and the lane of the last to start.
COUNT_SHIFT: int = 46
SITE_SHIFT: int = 25
TRANSFER_STEPS: int = 24


class Copies:
    state: RunState
    shadow: Shadow
    transfers: RecordPool
    free_transfer: int
    in_flight: int
    queue: int  # that the running instruction names
    latest: HashTable  # by lane and queue: its last transfer, which leads to the others
    targets: HashTable  # by cell
    sources: HashTable
    ties: HashTable  # by key: whether some lane of the group may have copies tied to it

    def __init__(self, state: RunState, shadow: Shadow) -> None:
        self.state = state
        self.shadow = shadow
        self.transfers = RecordPool(sizeof(CopyTransfer))
        self.latest = HashTable()
        self.targets = HashTable()
        self.sources = HashTable()
        self.ties = HashTable()

    def is_full(self) -> bool:
        return self.transfers.full or self.latest.full or self.targets.full or self.sources.full or self.ties.full

    def observe(self, touch: pointer[LaneTouch]) -> None:
        """Is told of each access to a region that copies use."""
        site_index = touch.site
        region_index = touch.region
        lane = touch.lane
        offset = touch.offset
        site = self.state.sites + site_index
        shift = self.state.regions[region_index].granule_shift
        frame, self.queue = self.state.frame_of(self.state.host), site.queue
        for cell in range(offset >> shift, ((offset + site.size - 1) >> shift) + 1):
            key = self._key(region_index, cell, frame)
            entry = self.targets.get(key)
            if touch.writes and not entry >> COUNT_SHIFT:
                entry = self.sources.get(key)
            if entry >> COUNT_SHIFT and not (site.atomic and self.state.sites[_site_in(entry)].atomic):
                self._report(site_index, region_index, lane, offset, entry)
        if site.is_copy:
            self._start(site_index, region_index, lane, offset)

    def run(self, code: pointer[Code]) -> None:
        state, self.queue = self.state, self.state.sites[code.detail].queue
        for k in range(state.count):
            lane = state.active[k]
            operand = state.row(code.a)[lane]
            if code.op == Op.COMMIT_COPIES:
                self._commit(lane, operand)
            elif code.op == Op.AWAIT_COPIES:
                self._wait(lane, operand, state.row(code.b)[lane])
            elif code.op == Op.TIE_COPIES:
                self._tie(lane, operand ^ state.frame_of(state.group) << 24)
            elif code.op == Op.PASS_COPIES:
                self._pass(lane, operand)
            else:
                self._settle(operand ^ state.frame_of(state.group) << 24)
                self.end_batches(state.group, operand)

    def end_batches(self, group: pointer[GroupHead], key: u64) -> None:
        """Those with that key; with 0, all."""
        later = cast(pointer[CopyTransfer], NULL)
        index: int = group.batches
        while index:
            batch = self._transfer(index)
            previous = batch.previous
            if key and cast(u64, batch.tag) != key:
                later = batch
            else:
                self._end_list(batch.offset)
                if later == NULL:
                    group.batches = previous
                else:
                    later.previous = previous
                batch.previous, self.free_transfer = self.free_transfer, index
            index = previous

    def end_group(self) -> None:
        """Reports the copies between the selected group, which has ended, and the others of its cluster."""
        state, frame = self.state, self.state.frame_of(self.state.group)
        for rank in range(state.cluster_size):
            batch: int = state.peer(rank).batches
            while batch:
                index: int = self._transfer(batch).offset
                is_own: bool = (
                    rank == state.group.rank and self._transfer(index).lane // state.group_size == state.group.number
                )
                while index and not is_own:
                    each = self._transfer(index)
                    if each.frame == frame and state.regions[each.region].space == Space.SHARED:
                        visit = Visit(each.site, each.region, each.offset, each.lane, 0, 0)
                        report_visit(state, Problem.PEER_LEFT, visit, state.group)
                    index = each.previous
                batch = self._transfer(batch).previous

    def _pass(self, lane: int, key: u64) -> None:
        state, last = self.state, self.latest.get(self._queue_key(lane))
        if not last:
            return
        peer = state.peer_in(key & ((Hopper.PEER_MASK + 1) << Hopper.PEER_AT) - 1)
        owner = state.peer(peer - 1) if peer else state.group
        index = self._new_transfer()
        batch = self._transfer(index)
        batch.site = 0
        batch.tag = key - (peer << Hopper.PEER_AT)
        batch.offset = last
        batch.previous, owner.batches = owner.batches, index
        self.latest.put(self._queue_key(lane), 0)

    def _end_list(self, index: int) -> None:
        while index:
            transfer = self._transfer(index)
            previous = transfer.previous
            self._count(transfer, -1)
            transfer.previous, self.free_transfer = self.free_transfer, index
            index = previous

    def _commit(self, lane: int, tag: u64) -> None:
        """Gives the tag to the lane's copies that have none."""
        index: int = self.latest.get(self._queue_key(lane))
        while index and not self._transfer(index).is_committed:
            transfer = self._transfer(index)
            if transfer.site:
                transfer.tag, transfer.is_committed = tag, True
            index = transfer.previous

    def _wait(self, lane: int, lowest: u64, highest: u64) -> None:
        """Completes the lane's copies whose tags lie in that range."""
        later, oldest = cast(pointer[CopyTransfer], NULL), cast(pointer[CopyTransfer], NULL)
        is_tied: bool = False
        index: int = self.latest.get(self._queue_key(lane))
        while index:
            transfer = self._transfer(index)
            previous = transfer.previous
            is_tied |= not transfer.site
            if transfer.is_committed and lowest <= cast(u64, transfer.tag) <= highest:
                if is_tied:
                    self._count(transfer, -1)
                else:
                    self._complete(transfer, lane)
                self._remove(index, later, lane)
            else:
                later = transfer
                oldest = transfer if transfer.site else oldest
            index = previous
            self.state.steps += 4
        if is_tied:
            self._drop_before(oldest, lane)

    def _tie(self, lane: int, key: u64) -> None:
        if self.latest.get(self._queue_key(lane)):
            self._push(0, lane).tag = key
            self.ties.put(key, 1)

    def _settle(self, key: u64) -> None:
        if not self.ties.get(key):
            return
        self.ties.put(key, 0)
        for lane in range(-self.state.first_lane, self.state.group_size - self.state.first_lane):
            later = cast(pointer[CopyTransfer], NULL)
            index: int = self.latest.get(self._queue_key(lane))
            while index and (self._transfer(index).site or cast(u64, self._transfer(index).tag) != key):
                later = self._transfer(index)
                index = later.previous
                self.state.steps += 4
            self._drop_before(later, lane)

    def _drop_before(self, later: pointer[CopyTransfer], lane: int) -> None:
        """Ends all that the lane began before `later`; without one, all."""
        index: int = self.latest.get(self._queue_key(lane)) if later == NULL else later.previous
        while index:
            transfer = self._transfer(index)
            previous = transfer.previous
            if transfer.site:
                self._count(transfer, -1)
            self._remove(index, later, lane)
            index = previous

    def _start(self, site_index: int, region_index: int, lane: int, offset: int) -> None:
        transfer = self._push(site_index, lane)
        transfer.region, transfer.offset = region_index, offset
        transfer.lane, transfer.frame = self.state.lane_number(lane), self.state.frame_of(self.state.host)
        self._count(transfer, 1)

    def _push(self, site_index: int, lane: int) -> pointer[CopyTransfer]:
        index, key = self._new_transfer(), self._queue_key(lane)
        transfer = self._transfer(index)
        transfer.site, transfer.is_committed, transfer.previous = site_index, False, self.latest.get(key)
        self.latest.put(key, index)
        return transfer

    def _new_transfer(self) -> int:
        index: int = self.free_transfer or self.transfers.add()
        self.free_transfer = self._transfer(index).previous if self.free_transfer else 0
        return index

    def _remove(self, index: int, later: pointer[CopyTransfer], lane: int) -> None:
        transfer = self._transfer(index)
        if later == NULL:
            self.latest.put(self._queue_key(lane), transfer.previous)
        else:
            later.previous = transfer.previous
        transfer.previous, self.free_transfer = self.free_transfer, index

    def _complete(self, transfer: pointer[CopyTransfer], lane: int) -> None:
        self._count(transfer, -1)
        self.shadow.select(transfer.region, transfer.site)
        self.shadow.check(lane, transfer.offset, self.state.sites[transfer.site].op != Op.LOAD, False)

    def _count(self, transfer: pointer[CopyTransfer], change: int) -> None:
        site = self.state.sites + transfer.site
        shift = self.state.regions[transfer.region].granule_shift
        for cell in range(transfer.offset >> shift, ((transfer.offset + site.size - 1) >> shift) + 1):
            key = self._key(transfer.region, cell, transfer.frame)
            entry = self.targets.get(key) if site.op != Op.LOAD else self.sources.get(key)
            if change > 0:
                entry = entry >> COUNT_SHIFT << COUNT_SHIFT | transfer.site << SITE_SHIFT | transfer.lane
            entry += cast(u64, change) << COUNT_SHIFT
            if site.op != Op.LOAD:
                self.targets.put(key, entry)
            else:
                self.sources.put(key, entry)
        self.in_flight += change
        self.state.steps += TRANSFER_STEPS

    def _report(self, site_index: int, region_index: int, lane: int, offset: int, entry: u64) -> None:
        incident = self.state.report(Problem.RACE, site_index, lane, _site_in(entry), entry & ((1 << SITE_SHIFT) - 1))
        if incident != NULL:
            incident.region, incident.offset = region_index, offset

    def _key(self, region_index: int, cell: int, frame: int) -> u64:
        """Shared memory goes by the group's frame, which a later group uses again, so the tables stay small."""
        is_shared: bool = self.state.regions[region_index].space == Space.SHARED
        return cast(u64, region_index) << AddressField.REGION_SHIFT | (frame << 24 if is_shared else 0) | cell

    def _queue_key(self, lane: int) -> u64:
        return self.state.lane_number(lane) * Queue.QUEUE_COUNT + self.queue + 1

    def _transfer(self, index: int) -> pointer[CopyTransfer]:
        return cast(pointer[CopyTransfer], self.transfers.data) + index


def _site_in(entry: u64) -> int:
    return entry >> SITE_SHIFT & ((1 << (COUNT_SHIFT - SITE_SHIFT)) - 1)
