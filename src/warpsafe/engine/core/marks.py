"""Keeps, for each resident group, which bits of its registers, private memory and shared memory are undefined.

Most groups never meet an undefined value. Until one does, only the record of which memory has been written is kept up,
and not even that once all of a variable has been.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i64, memset, u8, u64
    from warpsafe.engine.core.pools import RecordPool
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import GroupHead, ValueMark
    from warpsafe.engine.records import Region
    from warpsafe.ir.ops import Space


class Marks:
    state: RunState
    blocks: RecordPool  # for each frame, the address of a block that is laid out as follows
    block_size: int
    suspects_at: int  # after each region's count of undefined bytes: whether a subgroup's register may have a mark
    shared_bits_at: int  # the defined bits of each byte
    private_bits_at: int
    shared_origins_at: int  # of each word; from here on, the block is cleared only at the group's first mark
    lanes_at: int  # each lane's marks of registers, then the origins of its private words
    lane_size: int

    block: pointer[u8]  # of the selected group
    host: pointer[GroupHead]  # whose memory is meant: that group, or another of its cluster

    def __init__(self, state: RunState) -> None:
        self.state, self.blocks = state, RecordPool(sizeof(i64))
        self._lay_out()

    def __dealloc__(self) -> None:
        for index in range(self.blocks.count):
            free(cast(pointer[u8], cast(pointer[i64], self.blocks.data)[index]))

    def _lay_out(self) -> None:
        state = self.state
        self.suspects_at = state.setup.region_count * sizeof(i64)
        self.shared_bits_at = self.suspects_at + (state.subgroup_count * state.setup.register_count + 7) // 8 * 8
        self.private_bits_at = self.shared_bits_at + state.setup.shared_bytes
        self.shared_origins_at = self.private_bits_at + state.group_size * state.setup.private_bytes
        self.lanes_at = self.shared_origins_at + 2 * state.setup.shared_bytes
        self.lane_size = state.setup.register_count * sizeof(ValueMark) + 2 * state.setup.private_bytes
        self.block_size = self.lanes_at + state.group_size * self.lane_size

    def has_room(self, frame: int) -> bool:
        return not self.state.setup.follows_values or self.block_of(frame) != 0

    def start_group(self, frame: int) -> None:
        """Is called after `RunState.start_group`, if there is room."""
        state = self.state
        if not state.setup.follows_values:
            return
        state.group.marks = self.block_of(frame)
        state.group.has_marks = state.is_stepping  # there, the caller restores the whole block
        self.select()
        memset(self.block, 0, self.block_size if state.is_stepping else self.shared_origins_at)
        for index in range(state.setup.region_count):
            region = state.regions + index
            if region.space in (Space.SHARED, Space.PRIVATE):
                copies = state.group_size if region.space == Space.PRIVATE else 1
                cast(pointer[i64], self.block)[index] = 0 if region.starts_written else copies * region.size
                if region.starts_written:
                    for lane in range(copies):
                        memset(self.defined_bits(region, lane - state.first_lane, 0), 255, region.size)

    def block_of(self, frame: int) -> int:
        """Its host address, or 0 if there is no room for one."""
        while self.blocks.count <= frame and not self.blocks.full:
            index = self.blocks.add()
            cast(pointer[i64], self.blocks.data)[index] = cast(i64, calloc(self.block_size, 1))
        return 0 if self.blocks.full else cast(pointer[i64], self.blocks.data)[frame]

    def select(self) -> None:
        self.block, self.host = cast(pointer[u8], self.state.group.marks), self.state.group

    def undefined_bytes(self, region_index: int) -> pointer[i64]:
        return cast(pointer[i64], self.host.marks) + region_index

    def is_suspect(self, operand: int) -> bool:
        """Whether the operand may have a mark in some lane of the selected subgroup."""
        if operand <= 0 or not self.state.group.has_marks:
            return False
        return self.state.is_stepping or self._suspects()[operand] != 0

    def bits(self, operand: int, lane: int) -> u64:
        return self._mark(operand, lane).bits if self.is_suspect(operand) else 0

    def origin(self, operand: int, lane: int) -> u64:
        return self._mark(operand, lane).origin if self.is_suspect(operand) else 0

    def put(self, register: int, lane: int, bits: u64, origin: u64) -> None:
        if bits:
            self.begin()
            self._suspects()[register] = True
        if self.state.group.has_marks:
            mark = self._mark(register, lane)
            mark.bits = bits
            mark.origin = origin if bits else 0

    def clear(self, register: int) -> None:
        """In the active lanes."""
        if self.is_suspect(register):
            for k in range(self.state.count):
                self.put(register, self.state.active[k], 0, 0)
            self._suspects()[register] = self.state.count != self.state.lane_count

    def begin(self) -> None:
        self._begin_in(self.state.group)
        self._begin_in(self.host)

    def _begin_in(self, group: pointer[GroupHead]) -> None:
        if not group.has_marks:
            group.has_marks = True
            memset(cast(pointer[u8], group.marks) + self.shared_origins_at, 0, self.block_size - self.shared_origins_at)

    def defined_bits(self, region: pointer[Region], lane: int, offset: int) -> pointer[u8]:
        if region.space == Space.SHARED:
            return cast(pointer[u8], self.host.marks) + self.shared_bits_at + region.data + offset
        own = (self.state.first_lane + lane) * self.state.setup.private_bytes
        return self.block + self.private_bits_at + own + region.data + offset

    def word_origin(self, region: pointer[Region], lane: int, offset: int) -> pointer[u64]:
        start = cast(pointer[u8], self.host.marks) + self.shared_origins_at
        if region.space == Space.PRIVATE:
            start = cast(pointer[u8], self._mark(self.state.setup.register_count, lane))
        return cast(pointer[u64], start) + (region.data + offset) // 4

    def _suspects(self) -> pointer[u8]:
        return self.block + self.suspects_at + self.state.subgroup_index * self.state.setup.register_count

    def _mark(self, register: int, lane: int) -> pointer[ValueMark]:
        own = self.block + self.lanes_at + (self.state.first_lane + lane) * self.lane_size
        return cast(pointer[ValueMark], own) + register
