"""Keeps the shadow of global memory small, by tiles of 16 cells. Nothing is lost: a tile has one of three forms.

- Whole: rows of lanes have used it, each lane its own cell. Its entry is the first cell's epoch in the write plane, and
  each further cell has the next lane's. Its other planes are empty.
- Open: its cells are in a block of the region's planes, where the shadow works on them. Blocks are handed out in order,
  and the system maps only those that are touched.
- Packed: its cells are those of a pattern, with a number added to each lane. Most workgroups leave the same patterns.

The entry of an open or packed tile reads as an epoch with no site. An open one has 1 + its block in place of the tick
and the lane. A packed one has the flag, its pattern as the tick, and the number to add as the lane.
"""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, memcmp, memcpy, memset, u64
    from warpsafe.engine.core.pools import HashTable, RecordPool
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.core.shapes import lowest
    from warpsafe.engine.core.shortcuts import plainly_before
    from warpsafe.engine.layouts import Flag, RowShape
    from warpsafe.engine.records import Tile
    from warpsafe.ir.ops import Op

PACKED_PLANES: int = 3  # the write, and the two witnesses of reads
PATTERN_WORDS: int = 48  # those planes of one tile
MOST_PATTERNS: int = 4096


class Tiles:
    """Of the region that the shadow has selected."""

    shadow: Shadow
    site_field: u64
    patterns: RecordPool
    pattern_of: HashTable  # by a hash of its words
    pattern: pointer[u64]  # the one that is being looked up
    places: pointer[u64]  # for each active lane, the offset of its cell in the planes

    def __init__(self, shadow: Shadow) -> None:
        self.shadow = shadow
        self.patterns = RecordPool(PATTERN_WORDS * sizeof(u64))
        self.pattern_of = HashTable()
        self.site_field = (cast(u64, 1) << self.shadow.lane_shift) - 2
        self.pattern = cast(pointer[u64], calloc(PATTERN_WORDS + self.shadow.state.width, sizeof(u64)))
        if self.pattern == NULL:
            raise MemoryError
        self.places = self.pattern + PATTERN_WORDS

    def __dealloc__(self) -> None:
        free(self.pattern)

    def record_whole(self, offsets: pointer[RowShape]) -> bool:
        """Returns whether it could, for all lanes. If not, it does no harm to record the first ones again."""
        shadow = self.shadow
        state = self.shadow.state
        shift = self.shadow.region.granule_shift
        columns, start = min(state.columns, state.count), lowest(state, offsets) >> shift
        if offsets.step != shadow.site.size or (columns | start | offsets.jump >> shift) & Tile.CELLS - 1:
            return False
        tiles = cast(pointer[u64], shadow.region.tiles)
        is_load: bool = shadow.site.op == Op.LOAD
        epoch = shadow.first_epoch + (offsets.first << shadow.lane_shift) + (Flag.LONE_READ if is_load else 0)
        site_field = self.site_field
        precedence = shadow.precedence
        next_tile = Tile.CELLS << shadow.lane_shift
        first = start // Tile.CELLS
        across = columns // Tile.CELLS
        jump = (offsets.jump >> shift) // Tile.CELLS
        for _ in range(state.rectangle.top, state.rectangle.bottom + 1):
            for tile in range(first, first + across):
                old = tiles[tile]
                if old and not (old & site_field and plainly_before(old, epoch, precedence)):
                    return False
                if old and is_load and not old & Flag.LONE_READ:  # the cells must keep both
                    return False
                tiles[tile] = epoch
                epoch += next_tile
            first += jump
        return True

    def open(self, offsets: pointer[u64], start: int, stop: int) -> None:
        """Those that these lanes are about to use, and finds their `places`."""
        shadow, region = self.shadow, self.shadow.region
        if region.open_tiles >= region.most_open_tiles:
            self._pack_all()
        shift, last = region.granule_shift, cast(u64, shadow.site.size - 1)
        tile_mask = (cast(u64, Tile.CELLS) << shift) - 1
        tile: int = -1
        place: u64 = 0
        for k in range(start, stop):
            if cast(u64, tile) != (offsets[k] >> shift) // Tile.CELLS:
                tile = (offsets[k] >> shift) // Tile.CELLS
                place = self._open(tile) * Tile.CELLS << shift
            if (offsets[k] & tile_mask) + last > tile_mask:
                self._open(tile + 1)
            self.places[k] = place + (offsets[k] & tile_mask)

    def _open(self, tile: int) -> int:
        """Returns its block."""
        shadow, region = self.shadow, self.shadow.region
        tiles, lane_shift = cast(pointer[u64], region.tiles), shadow.lane_shift
        entry = tiles[tile]
        if entry and not entry & (self.site_field | 1):
            return (entry >> lane_shift) - 1
        block = self._add_block(tile)
        cells = shadow.planes + block * Tile.CELLS
        if entry & self.site_field:
            for i in range(Tile.CELLS):
                cells[i] = entry + (i << lane_shift)
        elif entry:
            region.reopened_tiles += 1
            pattern = cast(pointer[u64], self.patterns.data) + (entry >> shadow.tick_shift) * PATTERN_WORDS
            for plane in range(PACKED_PLANES):
                _add_lanes(cells + plane * region.cells, pattern + plane * Tile.CELLS, self._lanes_of(entry))
        return block

    def _add_block(self, tile: int) -> int:
        """All of the planes beyond the open blocks are zero."""
        region = self.shadow.region
        cast(pointer[u64], region.block_owners)[region.open_tiles] = tile
        region.open_tiles += 1
        cast(pointer[u64], region.tiles)[tile] = region.open_tiles << self.shadow.lane_shift
        return region.open_tiles - 1

    def _pack_all(self) -> None:
        """Those that cannot be packed move to the front. Where packing gains little, it waits twice as long."""
        shadow = self.shadow
        region = self.shadow.region
        count = self.shadow.region.open_tiles
        if shadow.state.setup.synchronizes or shadow.repeats.count:  # these keep more, by the cell's place
            return
        region.open_tiles = 0
        for block in range(count):
            tile = cast(pointer[u64], region.block_owners)[block]
            cells = shadow.planes + block * Tile.CELLS
            entry = self._pack(cells)
            if entry:
                cast(pointer[u64], region.tiles)[tile] = entry
                self._vacate(cells, NULL)
            elif self._add_block(tile) != block:
                self._vacate(cells, shadow.planes + (region.open_tiles - 1) * Tile.CELLS)
        if region.open_tiles + region.reopened_tiles > count // 2:
            region.most_open_tiles *= 2
        region.reopened_tiles = 0

    def _vacate(self, cells: pointer[u64], heir: pointer[u64]) -> None:
        for plane in range(PACKED_PLANES):
            start = plane * self.shadow.region.cells
            if heir != NULL:
                memcpy(heir + start, cells + start, Tile.CELLS * sizeof(u64))
            memset(cells + start, 0, Tile.CELLS * sizeof(u64))

    def _pack(self, cells: pointer[u64]) -> u64:
        """Returns the tile's entry, or 0 if there is no room for its pattern."""
        shadow = self.shadow
        pattern = self.pattern
        stride = self.shadow.region.cells
        lanes: u64 = 0
        for i in range(Tile.CELLS):
            if cells[i] or cells[stride + i]:
                lanes = self._lanes_of(cells[i] or cells[stride + i])
                break
        for plane in range(PACKED_PLANES):
            _add_lanes(pattern + plane * Tile.CELLS, cells + plane * stride, 0 - lanes)
        key: u64 = 0
        for i in range(PATTERN_WORDS):
            key = (key << 7 | key >> 57) + pattern[i]
        number: int = self.pattern_of.get(key | 1)
        room: int = min(2 * shadow.region.most_open_tiles, MOST_PATTERNS, shadow.max_tick)
        if not number and self.patterns.count < room and not self.patterns.full:
            number = self.patterns.add()
            memcpy(self.patterns.data + number * self.patterns.size, pattern, self.patterns.size)
            self.pattern_of.put(key | 1, number)
        if not number or memcmp(self.patterns.data + number * self.patterns.size, pattern, self.patterns.size):
            return 0
        return cast(u64, number) << shadow.tick_shift | lanes | 1

    def _lanes_of(self, epoch: u64) -> u64:
        return epoch & self.shadow.precedence.lane_field


def _add_lanes(out: pointer[u64], epochs: pointer[u64], lanes: u64) -> None:
    """An epoch keeps its site, so none becomes zero."""
    for i in range(Tile.CELLS):
        out[i] = epochs[i] + (lanes if epochs[i] else 0)
