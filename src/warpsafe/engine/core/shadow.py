"""Finds races, from a record of the accesses to each cell.

An access is one number, its epoch: the group's tick, then the lane, the site, and a flag. Ticks advance at barriers
and releases. A cell keeps its last plain write, and of each other kind of access two witnesses: the latest, and the
one most distant from that. The latest's flag says that there is such a second one. Barriers nest, so an access that
barriers order after both is after all. Where clocks can order accesses too, the others are kept in a list, which is
read only if a clock was needed. Until a cell is written, a lone read takes the write's place, with the flag set, so
`y[i] += x` maps one plane and not two.

What may meet a write unordered, and be no error, is a `Leniency` of its site.

Epochs come from FastTrack (Flanagan and Freund, 2009). Like any dynamic check, it finds the races of this one run, and
misses one that a lock happened to order. Of many races on one cell it names only those with the witnesses.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i64, u8, u64
    from warpsafe.engine.core.clocks import Clocks
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import BarrierOrder, Flag
    from warpsafe.engine.records import Plane, Problem, Region, Site, Tile
    from warpsafe.ir.ops import Leniency, Op, Queue, Scope, Space


class Shadow:
    state: RunState
    clocks: Clocks
    lane_shift: int
    lane_mask: u64
    tick_shift: int
    max_tick: int
    links: RecordPool  # pairs: an epoch, and the next link
    free_link: u64
    has_read_backs: bool
    repeats: HashTable  # by the address of a cell: the last store that raced with another of the same value
    has_weak_reads: bool  # some read among the atomic ones could race with an atomic write

    # The selected region and site.
    region: pointer[Region]
    region_index: int
    planes: pointer[u64]
    space: int
    site: pointer[Site]
    site_index: int
    # And of the selected subgroup.
    first_lane: int
    group_barrier: int
    subgroup_barrier: int

    # For `shortcuts`.
    first_epoch: u64
    precedence: BarrierOrder

    # The access that is being checked.
    cell: pointer[u64]
    lane: int
    offset: int
    writes: bool
    keeps_value: bool

    # The last list that was read to its end without a race, and by whom.
    cleared_list: u64
    cleared_clock: int
    cleared_lane: int

    def __init__(self, state: RunState, clocks: Clocks) -> None:
        self.state, self.clocks = state, clocks
        lane_bits = _bit_length(self.state.group_count * self.state.group_size)
        self.lane_shift = 1 + _bit_length(self.state.setup.site_count)
        self.lane_mask = (cast(u64, 1) << lane_bits) - 1
        self.tick_shift = self.lane_shift + lane_bits
        self.max_tick = cast(i64, 1) << min(63 - self.tick_shift, 31)
        self.links, self.repeats = RecordPool(2 * sizeof(u64)), HashTable()
        self.precedence.lane_field = self.lane_mask << self.lane_shift
        self.precedence.group_span = self.state.group_size << self.lane_shift
        self.has_read_backs = _has_read_backs(state)

    def is_full(self) -> bool:
        return self.links.full or self.repeats.full

    def select(self, region_index: int, site_index: int) -> None:
        self.region, self.region_index = self.state.regions + region_index, region_index
        self.site, self.site_index = self.state.sites + site_index, site_index
        self.space, self.first_lane = self.region.space >> 1, self.state.lane_number(0)
        self.group_barrier = self.state.barrier_ticks(Scope.WORKGROUP)[self.space]
        self.subgroup_barrier = self.state.barrier_ticks(Scope.SUBGROUP)[self.space]
        self.first_epoch = self._epoch(0)
        self.precedence.group_start = self.state.group_base << self.lane_shift
        self.precedence.barrier = self.group_barrier * self.region.coherent << self.tick_shift
        if self.region.space == Space.SHARED:
            shared = cast(pointer[u8], self.state.host) + self.state.shared_at
            self.planes = cast(pointer[u64], shared + self.region.shadow)
        else:
            self.planes = cast(pointer[u64], self.region.shadow)

    def check(self, lane: int, offset: int, writes: bool, keeps_value: bool) -> None:
        self.lane = lane
        self.offset = offset
        self.writes = writes
        self.keeps_value = keeps_value
        shift = self.region.granule_shift
        for cell in range(offset >> shift, ((offset + self.site.size - 1) >> shift) + 1):
            self._check_cell(self._cell(cell))

    def report_poll(self, lane: int, offset: int, detail: u64) -> None:
        """Records a read in a cycle, with the write that gave the word its value."""
        plane = Plane.CHANGE if self.region.has_atomics else Plane.WRITE
        self.lane, self.offset = lane, offset
        write = self._cell(offset >> self.region.granule_shift)[plane * self.region.cells]
        self._report(Problem.POLL, 0 if write & Flag.LONE_READ else write, detail)

    def last_write(self, cell: int, plane: int) -> u64:
        """The epoch of the last plain write, or atomic one, or 0."""
        epoch = self._cell(cell)[plane * self.region.cells]
        return 0 if plane == Plane.WRITE and epoch & Flag.LONE_READ else epoch

    def is_after(self, lane: int, other: int, tick: int) -> bool:
        """Whether `lane` is after what `other`, of the launch, did at `tick`."""
        self.lane = lane
        if self._is_plainly_before(cast(u64, tick) << self.tick_shift | other << self.lane_shift):
            return True
        return self.state.setup.synchronizes != 0 and self.clocks.knows(lane, self.space, other, tick)

    def forget_shared_memory(self) -> None:
        """Frees the lists of a group that has finished."""
        if self.links.count > 1:
            for index in range(self.state.setup.region_count):
                if self.state.regions[index].space == Space.SHARED and self.state.regions[index].checked:
                    self.select(index, 0)
                    for cell in range(self.region.cells):
                        self._clear_sets(self.planes + cell)

    def _cell(self, index: int) -> pointer[u64]:
        """In the first plane. Its tile, if it has one, is open."""
        if not self.region.tiles:
            return self.planes + index
        block = (cast(pointer[u64], self.region.tiles)[index // Tile.CELLS] >> self.lane_shift) - 1
        return self.planes + block * Tile.CELLS + index % Tile.CELLS

    def _check_cell(self, cell: pointer[u64]) -> None:
        site = self.site
        cells = self.region.cells
        epoch = self._epoch(self.lane)
        reads, atomic_writes = cell + Plane.READS * cells, cell + Plane.ATOMIC_WRITES * cells
        atomic_reads = cell + Plane.ATOMIC_READS * cells
        self.cell, has_atomics = cell, self.region.has_atomics

        if cell[0] & Flag.LONE_READ:
            cell[0], reads[0] = 0, cell[0] - Flag.LONE_READ
        if cell[0]:
            self._judge(cell[0], True)
        if self.writes and reads[0]:
            self._judge_set(reads, False)
        if has_atomics:
            if atomic_writes[0] and not (site.atomic and self.region.coherent and not self.region.has_mixed_sizes):
                self._judge_set(atomic_writes, True)
            # Every failed try at a lock is in this set, so reading it for nothing would make a lock cubic.
            if (
                self.writes
                and atomic_reads[0]
                and (self.has_weak_reads or self.region.has_mixed_sizes or not self._is_strong())
            ):
                self._judge_set(atomic_reads, False)
            if self.writes and not self.keeps_value:
                cell[Plane.CHANGE * cells] = epoch

        if (
            not self.writes
            and has_atomics
            and (site.atomic or site.leniencies & Leniency.VOLATILE_FLAG or site.confirmed)
        ):
            self.has_weak_reads |= not (site.confirmed or self._is_strong())
            self._insert(atomic_reads, epoch)
        elif not self.writes:
            self._insert(reads, epoch)
        elif not site.atomic:
            self._clear_sets(cell)
            cell[0] = epoch
        else:
            if site.leniencies & Leniency.LAST_UPDATE:
                self._clear(atomic_writes)
            self._insert(atomic_writes, epoch)

    def _is_strong(self) -> bool:
        """Whether the access is atomic for every lane that can reach its memory."""
        site = self.site
        if self.region.space != Space.SHARED:
            return site.atomic != 0 and site.scope == Scope.DEVICE and not site.is_cluster_wide
        return site.atomic != 0 and site.scope >= (Scope.DEVICE if self.state.cluster_size > 1 else Scope.WORKGROUP)

    def _judge_set(self, witnesses: pointer[u64], wrote: bool) -> None:
        needed_clock = self._judge(witnesses[0], wrote)
        if not witnesses[0] & Flag.HAS_SECOND:
            return
        needed_clock |= self._judge(witnesses[self.region.cells], wrote)
        if not needed_clock or (wrote and self.site.atomic):
            return
        # After a barrier, a whole subgroup reads the same list with the same clock.
        link, clock = witnesses[2 * self.region.cells], self.clocks.known(self.lane, self.space)
        if link == self.cleared_list and clock == self.cleared_clock and self.first_lane == self.cleared_lane:
            return
        first, all_by_clock = link, True
        while link:
            pair = cast(pointer[u64], self.links.data) + 2 * link
            all_by_clock &= self._judge(pair[0], wrote) or self._behind_barrier(pair[0])
            link = pair[1]
            self.state.steps += 16
        if all_by_clock and not self.site.leniencies & Leniency.VOLATILE_HAND_OVER:
            self.cleared_list = first
            self.cleared_clock = clock
            self.cleared_lane = self.first_lane

    def _judge(self, epoch: u64, wrote: bool) -> bool:
        """Reports what is wrong between that access and this one. Returns whether a clock orders them."""
        other_lane = self.lane_of(epoch)
        if other_lane == self.first_lane + self.lane:
            return False
        site, other = self.site, self.state.sites + self.site_of(epoch)
        by_barrier = self._behind_barrier(epoch)
        if by_barrier and self.region.coherent:
            return False
        distance = self._distance(epoch)
        by_clock: bool = not by_barrier and self.state.setup.synchronizes != 0 and self._behind_clock(epoch, wrote)
        if by_barrier or by_clock:
            # A later write need not be carried anywhere, so long as it is not private.
            is_reached: bool = site.atomic != 0 or site.scope >= distance or (self.writes and site.nonprivate != 0)
            if wrote and not (is_reached and (other.atomic or other.scope >= distance)):
                self._report(Problem.RACE if distance == Scope.DEVICE else Problem.INCOHERENT, epoch, False)
            elif not wrote and (_is_private(site) or _is_private(other)):
                self._report(Problem.UNCARRIED_READ, epoch, False)
            return by_clock

        reader = other if self.writes else site
        writer = site if self.writes else other
        both_write = self.writes and wrote
        if site.atomic and other.atomic:
            # Of atomics that overlap in part, only two read-modify-writes stay atomic (PTX ISA 8.7.2).
            are_updates: bool = site.op in (Op.UPDATE, Op.CAS) and other.op in (Op.UPDATE, Op.CAS)
            is_beyond: bool = site.is_cluster_wide | other.is_cluster_wide != 0 and not self.state.in_cluster(
                other_lane
            )
            if min(site.scope, other.scope) < distance or is_beyond or (site.size != other.size and not are_updates):
                self._report(Problem.RACE, epoch, False)
        elif both_write:
            benign = self.keeps_value and not site.atomic and not other.atomic
            self._report(Problem.SAME_VALUE_RACE if benign else Problem.RACE, epoch, False)
            if benign and self.has_read_backs:
                self.repeats.put(cast(u64, self.cell), self._epoch(self.lane))
        elif writer.atomic:
            if not reader.confirmed:
                is_flag: bool = reader.leniencies & Leniency.VOLATILE_FLAG != 0
                self._report(Problem.VOLATILE_RACE if is_flag else Problem.RACE, epoch, False)
        elif not (reader.reads_back and self._is_repeat(epoch)):
            self._report(Problem.RACE, epoch, False)
        return False

    def _is_repeat(self, epoch: u64) -> bool:
        """Whether the write among the two stores the value again. Its race with the reader's own store is the fault."""
        return self.keeps_value if self.writes else self.repeats.get(cast(u64, self.cell)) == epoch

    def _behind_clock(self, epoch: u64, wrote: bool) -> bool:
        other, tick = self.lane_of(epoch), cast(i64, epoch >> self.tick_shift)
        if self.clocks.knows(self.lane, self.space, other, tick):
            return True
        if self.state.sites[self.site_of(epoch)].queue == Queue.PRODUCTS:
            return self.clocks.knows_products(self.lane, other, tick)
        is_handed_over: bool = wrote and self.site.leniencies & Leniency.VOLATILE_HAND_OVER != 0
        return is_handed_over and self.clocks.would_know(self.lane, self.space, other, tick)

    def _distance(self, epoch: u64) -> int:
        lane = self.lane_of(epoch)
        if not 0 <= lane - self.state.group_base < self.state.group_size:
            return Scope.DEVICE
        return Scope.SUBGROUP if 0 <= lane - self.first_lane < self.state.width else Scope.WORKGROUP

    def _behind_barrier(self, epoch: u64) -> bool:
        distance, tick = self._distance(epoch), cast(i64, epoch >> self.tick_shift)
        if distance == Scope.DEVICE:
            return False
        if self.state.sites[self.site_of(epoch)].is_collective:  # until its wait, `copies` sees to it
            return True
        return tick < self.group_barrier or (distance == Scope.SUBGROUP and tick < self.subgroup_barrier)

    def _is_plainly_before(self, epoch: u64) -> bool:
        return self.lane_of(epoch) == self.first_lane + self.lane or self._behind_barrier(epoch)

    def _stands_for(self, epoch: u64) -> bool:
        """No barrier orders another lane's private access."""
        if self.region.coherent or not _is_private(self.state.sites + self.site_of(epoch)):
            return self._is_plainly_before(epoch)
        return self.lane_of(epoch) == self.first_lane + self.lane

    def _insert(self, witnesses: pointer[u64], epoch: u64) -> None:
        latest, distant = witnesses[0], witnesses + self.region.cells
        if not latest or self._stands_for(latest):
            if latest & Flag.HAS_SECOND and self._stands_for(distant[0]):
                self._clear(witnesses)
            witnesses[0] = epoch | witnesses[0] & Flag.HAS_SECOND
            return
        witnesses[0] = epoch | Flag.HAS_SECOND
        has_second: bool = latest & Flag.HAS_SECOND != 0
        dropped = latest
        if not has_second or self._rank(latest) >= self._rank(distant[0]):
            dropped = distant[0] if has_second else 0
            distant[0] = latest
        if dropped and self.state.setup.synchronizes:
            self._push(witnesses + 2 * self.region.cells, dropped)

    def _rank(self, epoch: u64) -> int:
        """How much a witness is worth keeping: the further away the better, then the narrower its scope."""
        if self._is_plainly_before(epoch):
            return 0
        return 4 * self._distance(epoch) - self.state.sites[self.site_of(epoch)].scope

    def _push(self, head: pointer[u64], epoch: u64) -> None:
        link: u64 = self.free_link or self.links.add()
        pair = cast(pointer[u64], self.links.data) + 2 * link
        self.free_link = pair[1]
        pair[0], pair[1], head[0] = epoch, head[0], link

    def _clear_sets(self, cell: pointer[u64]) -> None:
        self._clear(cell + Plane.READS * self.region.cells)
        if self.region.has_atomics:
            self._clear(cell + Plane.ATOMIC_WRITES * self.region.cells)
            self._clear(cell + Plane.ATOMIC_READS * self.region.cells)

    def _clear(self, witnesses: pointer[u64]) -> None:
        if witnesses[0] & Flag.HAS_SECOND and self.state.setup.synchronizes:
            head = witnesses + 2 * self.region.cells
            while head[0]:
                link = head[0]
                pair = cast(pointer[u64], self.links.data) + 2 * link
                head[0], pair[1], self.free_link = pair[1], self.free_link, link
                self.cleared_list = 0
        if witnesses[0]:
            witnesses[0] = 0

    def _report(self, problem: int, epoch: u64, detail: u64) -> None:
        other_site = self.site_of(epoch) if epoch else -1
        other_lane = self.lane_of(epoch) if epoch else -1
        incident = self.state.report(problem, self.site_index, self.lane, other_site, other_lane)
        if incident != NULL:
            incident.region = self.region_index
            incident.offset = self.offset
            incident.detail = detail

    def _epoch(self, lane: int) -> u64:
        tick, number = cast(u64, self.state.group.tick), cast(u64, self.first_lane + lane)
        return tick << self.tick_shift | number << self.lane_shift | self.site_index << 1

    def lane_of(self, epoch: u64) -> int:
        return epoch >> self.lane_shift & self.lane_mask

    def site_of(self, epoch: u64) -> int:
        return (epoch & ((cast(u64, 1) << self.lane_shift) - 1)) >> 1


def _is_private(site: pointer[Site]) -> bool:
    return site.scope == Scope.LANE and not site.atomic and not site.nonprivate


def _has_read_backs(state: RunState) -> bool:
    found: int = 0
    for index in range(state.setup.site_count):
        found |= state.sites[index].reads_back
    return found != 0


def _bit_length(number: int) -> int:
    length: int = 0
    while number >> length:
        length += 1
    return length
