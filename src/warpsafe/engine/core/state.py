"""The resident workgroups, and the lanes that are running now.

Each resident group is one flat frame in one pool, laid out by the offsets below. A lane's control state is a single
number, its position with the flags of `Status` above it. There is no stack: `passes.loops` says why none is needed.
"""

from typing import TYPE_CHECKING

from cython import NULL, address, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import SOURCE_DIGEST, calloc, free, i32, i64, memcmp, memcpy, memset, u8, u64
    from warpsafe.engine.core.choices import Chooser
    from warpsafe.engine.core.pools import HashTable, RecordPool, aligned
    from warpsafe.engine.core.rows import fill_evenly, fill_positions, list_lanes, list_lanes_at, lowest_above
    from warpsafe.engine.layouts import Count, GroupHead, Rectangle, RowShape, SubgroupHead
    from warpsafe.engine.records import (
        Code,
        Incident,
        LoopTable,
        Problem,
        Region,
        Rules,
        Setup,
        Site,
        Spread,
        SyncEvent,
    )
    from warpsafe.ir.ops import COUNTED, Hopper, Scope

DIGEST = SOURCE_DIGEST

SPACES: int = 3  # global, shared and image memory, numbered by `space >> 1`
COUNTED_BARRIERS: int = 24  # a block's 16, and one for each warpgroup
VIEW_SIZE: int = 8  # numbers for each lane and space; `layouts.View` says what they are


class RunState:
    setup: Setup
    rules: Rules
    chooser: Chooser
    code: pointer[Code]
    sites: pointer[Site]
    loops: pointer[LoopTable]
    regions: pointer[Region]
    geometry: pointer[i64]
    width: int
    group_size: int
    group_count: int
    cluster_sides: pointer[i64]
    cluster_size: int  # in groups, whose frames lie side by side
    subgroup_count: int
    has_shapes: bool
    has_counted_barriers: bool
    columns: int  # a shape sees a subgroup as lines of this many lanes, which is a power of two
    column_bits: int
    steps: int  # work done, roughly in proportion to time
    surcharge: int  # the part of those for slow operations, which does not shorten a schedule's hostile spell
    clock: int  # orders writes and acquires, for stale reads

    constants: pointer[u64]  # a row of lanes for each
    constant_shapes: pointer[RowShape]
    reached: pointer[u8]  # for each site, its Spread
    visitors: pointer[i64]  # for each site: the first lane to run it, and the latest
    incidents: RecordPool
    known_incidents: HashTable  # their numbers, by what tells one from another
    awaited_lane: int  # 1 + the first lane whose write another was found to poll

    # Only where the core is run in single steps.
    is_stepping: bool
    pauses: pointer[u8]  # for each site: lanes stop before it
    sync_events: RecordPool

    frames: RecordPool
    starting_steps: int  # what it costs to clear one
    subgroups_at: int
    ticks_at: int
    counts_at: int
    laps_at: int  # for each lane, 1 + the widest loop that it went round while the watch was on
    positions_at: int
    registers_at: int
    shared_at: int
    backlog_at: int
    shapes_at: int
    private_at: int
    views_at: int

    # The selected group and subgroup.
    frame: pointer[u8]
    group: pointer[GroupHead]
    host: pointer[GroupHead]  # whose shared memory is accessed: the group, but for an access to another of its cluster
    subgroup: pointer[SubgroupHead]
    subgroup_index: int
    first_lane: int  # of the subgroup, within the group
    group_base: int  # the group's first lane, within the launch
    lane_count: int
    positions: pointer[i32]
    registers: pointer[u64]
    shapes: pointer[RowShape]  # of each register; where one holds, the row may be out of date

    # The lanes that run together, in ascending order.
    active: pointer[i32]
    count: int
    rectangle: Rectangle  # as of the last `find_rectangle`

    def __init__(self, setup: dict[str, int]) -> None:
        self.setup = cast(Setup, setup)
        self.chooser = Chooser()
        self.code = cast(pointer[Code], self.setup.code)
        self.sites = cast(pointer[Site], self.setup.sites)
        self.loops = cast(pointer[LoopTable], self.setup.loops)
        self.regions = cast(pointer[Region], self.setup.regions)
        self.geometry = cast(pointer[i64], self.setup.geometry)
        self.width = self.setup.width
        self.group_size = self.geometry[0] * self.geometry[1] * self.geometry[2]
        self.group_count = self.geometry[3] * self.geometry[4] * self.geometry[5]
        self.cluster_sides = cast(pointer[i64], self.setup.cluster_size)
        self.cluster_size = self.cluster_sides[0] * self.cluster_sides[1] * self.cluster_sides[2]
        self.subgroup_count = (self.group_size + self.width - 1) // self.width
        self.has_shapes = self.setup.has_shapes != 0
        for index in range(self.setup.site_count):
            self.has_counted_barriers |= self.sites[index].op in COUNTED
        self._find_columns()
        self.frames = RecordPool(self._lay_out_frame())
        self.incidents, self.known_incidents = RecordPool(sizeof(Incident)), HashTable()
        self.sync_events = RecordPool(sizeof(SyncEvent))
        self.constants = cast(pointer[u64], calloc(self.setup.constant_count * self.width, sizeof(u64)))
        self.constant_shapes = cast(pointer[RowShape], calloc(self.setup.constant_count, sizeof(RowShape)))
        self.reached = cast(pointer[u8], calloc(self.setup.site_count, 1))
        self.visitors = cast(pointer[i64], calloc(2 * self.setup.site_count, sizeof(i64)))
        self.active = cast(pointer[i32], calloc(self.width, sizeof(i32)))
        if self.constants == NULL or self.constant_shapes == NULL:
            raise MemoryError
        if self.reached == NULL or self.visitors == NULL or self.active == NULL:
            raise MemoryError
        self._fill_rows()

    def __dealloc__(self) -> None:
        free(self.constants)
        free(self.constant_shapes)
        free(self.reached)
        free(self.visitors)
        free(self.active)

    def _find_columns(self) -> None:
        across = self.geometry[0]
        has_lines: bool = 4 <= across < min(self.width, self.group_size) and not across & across - 1
        while 1 << self.column_bits < (across if has_lines else self.width):
            self.column_bits += 1
        self.columns = 1 << self.column_bits

    def _lay_out_frame(self) -> int:
        slots = self.subgroup_count * self.width
        numbers_size = (slots * 4 + 7) // 8 * 8
        self.subgroups_at = sizeof(GroupHead)
        self.ticks_at = self.subgroups_at + self.subgroup_count * sizeof(SubgroupHead)
        self.counts_at = self.ticks_at + (1 + self.subgroup_count) * SPACES * 8
        head_size: int = self.counts_at + COUNTED_BARRIERS * sizeof(Count)
        self.laps_at = aligned(head_size) if self.has_shapes else head_size  # which aligns the rows too
        self.positions_at = self.laps_at + numbers_size
        self.registers_at = self.positions_at + numbers_size
        self.shared_at = self.registers_at + slots * self.setup.register_count * 8
        self.backlog_at = self.shared_at + self.setup.shared_bytes + self.setup.shared_shadow_bytes
        self.shapes_at = self.backlog_at + 8 * self.has_shapes
        shapes = self.subgroup_count * self.setup.register_count * self.has_shapes
        self.private_at = self.shapes_at + shapes * sizeof(RowShape)
        self.views_at = self.private_at + self.group_size * self.setup.private_bytes
        size = self.views_at + (self.group_size * SPACES * VIEW_SIZE * 4 if self.setup.synchronizes else 0)
        self.starting_steps = (head_size + (self.backlog_at - self.laps_at) + (size - self.private_at)) // 64
        return aligned(size) if self.has_shapes else size

    def _fill_rows(self) -> None:
        for index in range(self.setup.constant_count):
            shape = self.constant_shapes + index
            shape.base, shape.stop = cast(pointer[i64], self.setup.constants)[index], self.width
            self._write_out(shape, self.constants + index * self.width)

    def start_group(self, frame: int, number: int) -> None:
        self.select_group(frame)
        memset(self.frame, 0, self.laps_at if self.has_counted_barriers else self.counts_at)
        memset(self.frame + self.laps_at, 0, (self.registers_at if self.has_shapes else self.shared_at) - self.laps_at)
        memset(self.frame + self.shared_at, 0, self.frames.size - self.shared_at)
        self.steps += 0 if self.is_stepping else self.starting_steps
        self.group.number = number
        self.group.live = self.group_size
        self.group.tick = 1
        self.group.rank = (frame - 1) % self.cluster_size
        self.group_base = number * self.group_size
        for index in range(self.subgroup_count):
            self.select_subgroup(index)
            self.subgroup.runnable = self.lane_count
            if self.has_shapes:
                for register in range(self.setup.register_count):
                    self.shapes[register].stop = self.width  # zero in every lane
        initial, shared_size = cast(pointer[u8], self.setup.initial), self.setup.shared_bytes
        if initial != NULL:
            memcpy(self.frame + self.shared_at, initial, shared_size)
            for lane in range(self.group_size):
                private = self.frame + self.private_at + lane * self.setup.private_bytes
                memcpy(private, initial + shared_size, self.setup.private_bytes)

    def select_group(self, frame: int) -> None:
        self.frame = self.frames.data + frame * self.frames.size
        self.group = self.host = cast(pointer[GroupHead], self.frame)
        self.group_base = self.group.number * self.group_size

    def peer(self, rank: int) -> pointer[GroupHead]:
        """A group of the selected one's cluster."""
        return cast(pointer[GroupHead], self.frame + (rank - self.group.rank) * self.frames.size)

    def peer_in(self, offset: int) -> int:
        """1 + the rank of the group that an offset into shared memory names, or 0."""
        number = (offset + (1 << Hopper.PEER_AT - 1)) >> Hopper.PEER_AT
        return number if self.cluster_size > 1 and 0 < number <= self.cluster_size else 0

    def frame_of(self, group: pointer[GroupHead]) -> int:
        return (cast(i64, group) - cast(i64, self.frames.data)) // self.frames.size

    def in_cluster(self, lane: int) -> bool:
        """Whether `lane`, of the launch, is in the selected group's cluster."""
        found: bool = False
        for rank in range(self.cluster_size):
            found |= self.peer(rank).number == lane // self.group_size
        return found

    def select_subgroup(self, index: int) -> None:
        self.subgroup_index, self.first_lane = index, index * self.width
        self.lane_count = min(self.width, self.group_size - self.first_lane)
        self.subgroup = cast(pointer[SubgroupHead], self.frame + self.subgroups_at) + index
        self.positions = cast(pointer[i32], self.frame + self.positions_at) + self.first_lane
        self.registers = (
            cast(pointer[u64], self.frame + self.registers_at) + self.first_lane * self.setup.register_count
        )
        self.shapes = self._shapes_of(index)

    def charge(self, steps: int) -> None:
        self.steps += steps
        self.surcharge += steps

    def row(self, operand: int) -> pointer[u64]:
        """An operand's value in each lane of the selected subgroup, to read."""
        if operand <= 0:
            return self.constants + max(~operand, 0) * self.width
        row = self.registers + operand * self.width
        if self.has_shapes and not self.shapes[operand].is_written_out:
            self._write_out(self.shapes + operand, row)
        return row

    def result_row(self, register: int) -> pointer[u64]:
        """For an instruction that has fetched its operands' rows, and gives each active lane a result."""
        row, first = self.registers + register * self.width, self.active[0]
        if self.has_shapes and self.shapes[register].stop:
            self._replace(self.shapes + register, row, first, first if self.has_gaps() else first + self.count)
        return row

    def put(self, register: int, lane: int, value: u64) -> None:
        row = self.registers + register * self.width
        if self.has_shapes:
            self._replace(self.shapes + register, row, lane, lane + 1)
        row[lane] = value

    def shape(self, operand: int) -> pointer[RowShape]:
        return self.shapes + operand if operand > 0 else self.constant_shapes + max(~operand, 0)

    def put_shape(self, register: int, base: int, step: int, jump: int) -> None:
        """For the active lanes, which form a rectangle."""
        shape = self.shapes + register
        first = self.rectangle.first
        stop = self.rectangle.stop
        self._replace(shape, self.registers + register * self.width, first, stop)
        shape.base, shape.step, shape.jump = base, step, jump
        shape.first, shape.stop, shape.is_written_out = first, stop, False

    def value(self, operand: int, lane: int) -> u64:
        """For any lane of the selected group."""
        if operand < 0:
            return self.constants[~operand * self.width]
        return self._row_of(lane // self.width, operand)[lane % self.width]

    def write_out_rows(self) -> None:
        """All of the selected group's, for a reader of its frame."""
        if self.has_shapes:
            for index in range(self.subgroup_count):
                for register in range(self.setup.register_count):
                    self._row_of(index, register)

    def _row_of(self, subgroup: int, register: int) -> pointer[u64]:
        registers = cast(pointer[u64], self.frame + self.registers_at)
        row = registers + (subgroup * self.setup.register_count + register) * self.width
        if self.has_shapes:
            self._write_out(self._shapes_of(subgroup) + register, row)
        return row

    def _shapes_of(self, subgroup: int) -> pointer[RowShape]:
        return (
            cast(pointer[RowShape], self.frame + self.shapes_at)
            + subgroup * self.setup.register_count * self.has_shapes
        )

    def _replace(self, shape: pointer[RowShape], row: pointer[u64], first: int, stop: int) -> None:
        """These lanes are about to get other values. The rest keep theirs."""
        if shape.stop and (shape.first < first or min(shape.stop, self.lane_count) > stop):
            self._write_out(shape, row)
        shape.stop = 0

    def _write_out(self, shape: pointer[RowShape], row: pointer[u64]) -> None:
        if shape.is_written_out:
            return
        shape.is_written_out = True
        first = shape.first
        stop = shape.stop
        step = shape.step
        jump = shape.jump
        columns = min(self.columns, stop - first) if step | jump else stop - first
        start = shape.base + step * (first & self.columns - 1) + jump * (first >> self.column_bits)
        while first < stop:
            fill_evenly(row + first, columns, start, step)
            first, start = first + columns, start + jump

    def lane_number(self, lane: int) -> int:
        return self.group_base + self.first_lane + lane

    def barrier_ticks(self, scope: int) -> pointer[i64]:
        """For each space, the tick after the last barrier that the whole selected group or subgroup passed."""
        ticks = cast(pointer[i64], self.frame + self.ticks_at)
        return ticks if scope == Scope.WORKGROUP else ticks + (1 + self.subgroup_index) * SPACES

    def distance(self, lane: int) -> int:
        """The narrowest scope that holds both the selected subgroup and `lane` of the launch."""
        if not 0 <= lane - self.group_base < self.group_size:
            return Scope.DEVICE
        return Scope.SUBGROUP if 0 <= lane - self.lane_number(0) < self.width else Scope.WORKGROUP

    def has_gaps(self) -> bool:
        """Whether an idle lane lies between the active ones."""
        return self.active[self.count - 1] != self.active[0] + self.count - 1

    def find_rectangle(self) -> None:
        """Must be called between a change of the active lanes and their next use of a shape."""
        first = self.active[0]
        last = self.active[self.count - 1]
        column_mask = self.columns - 1
        rectangle = address(self.rectangle)
        rectangle.left, rectangle.top = first & column_mask, first >> self.column_bits
        rectangle.right, rectangle.bottom = last & column_mask, last >> self.column_bits
        has_whole_lines: bool = rectangle.left == 0 and rectangle.right == column_mask
        is_found: bool = (
            self.has_shapes and not self.has_gaps() and (rectangle.top == rectangle.bottom or has_whole_lines)
        )
        rectangle.first = first
        rectangle.stop = last + 1 if is_found else 0

    def move_active(self, position: int) -> None:
        positions, active = self.positions, self.active
        if self.count and not self.has_gaps():
            fill_positions(positions + active[0], self.count, position)
        else:
            for k in range(self.count):
                positions[active[k]] = position

    def stand_together(self) -> bool:
        """Whether all lanes of the subgroup have one position."""
        positions, last = self.positions, self.lane_count - 1
        return positions[0] == positions[last] and not memcmp(positions, positions + 1, last * sizeof(i32))

    def gather_all(self) -> None:
        if self.count != self.lane_count or self.active[self.count - 1] != self.count - 1:
            self.count = self.lane_count
            list_lanes(self.active, 0, self.count)

    def lowest_position(self, above: int) -> int:
        return lowest_above(self.positions, self.lane_count, above)

    def gather(self, position: int) -> None:
        """Makes the lanes at `position` the active ones."""
        self.count = list_lanes_at(self.active, self.positions, self.lane_count, position)

    def note_visit(self, site: int) -> None:
        lane = self.lane_number(self.active[0])
        visitors = self.visitors + 2 * site
        spread = self.reached + site
        if not spread[0]:
            visitors[0] = lane
        elif lane == visitors[0] or lane == visitors[1]:
            spread[0] |= Spread.TRIPS
        else:
            distance = self.distance(visitors[1])
            spread[0] |= (
                Spread.LANES
                | Spread.SUBGROUPS * (distance == Scope.WORKGROUP)
                | Spread.GROUPS * (distance == Scope.DEVICE)
            )
        spread[0] |= Spread.RAN | Spread.LANES * (self.count > 1)
        visitors[1] = lane

    def note_sync(self, kind: int, site: int, lane: int, number: int) -> None:
        """`lane` is counted from the selected subgroup's first."""
        if self.is_stepping:
            index = self.sync_events.add()
            event = cast(pointer[SyncEvent], self.sync_events.data) + index
            event.kind, event.site, event.lane, event.number = kind, site, self.lane_number(lane), number

    def report(self, problem: int, site: int, lane: int, other_site: int, other_lane: int) -> pointer[Incident]:
        """Records a problem, or gives NULL if these sites have had it at this distance. `lane` is in the subgroup."""
        distance = Scope.LANE if other_lane == self.lane_number(lane) else self.distance(other_lane)
        key = (cast(u64, site + 1) << 28 | other_site + 1) << 8 | problem << 2 | distance
        if problem == Problem.POLL and self.lane_number(lane) == self.awaited_lane - 1:
            key |= cast(u64, 1) << 63  # the other side of a deadlock, which may poll at the same site
        if self.known_incidents.get(key):
            return NULL
        index = self.incidents.add()
        self.known_incidents.put(key, index)
        incident = cast(pointer[Incident], self.incidents.data) + index
        incident.problem, incident.site, incident.lane = problem, site, self.lane_number(lane)
        incident.other_site, incident.other_lane = other_site, other_lane
        if problem == Problem.POLL and not self.awaited_lane and distance != Scope.LANE:
            self.awaited_lane = other_lane + 1
        return incident
