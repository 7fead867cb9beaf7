"""A coarse shadow of global memory, for rows of lanes that each use their own element.

A tile is 16 cells. While only such rows have used it, one epoch stands for its whole write plane: the first cell's,
and each further cell has the next lane's. Its other planes are empty, so none of its shadow is mapped. Any other access
first splits the tile into its cells, for good.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import u64
    from warpsafe.engine.core.shadow import Shadow
    from warpsafe.engine.core.shapes import lowest
    from warpsafe.engine.core.shortcuts import plainly_before
    from warpsafe.engine.layouts import Flag, Shape
    from warpsafe.engine.records import Tile
    from warpsafe.ir.ops import Op


def record_in_tiles(shadow: Shadow, offsets: pointer[Shape]) -> bool:
    """Returns whether it could, for all lanes. If not, it does no harm to record the first ones again."""
    state, shift, tiles = shadow.state, shadow.region.granule_shift, cast(pointer[u64], shadow.region.tiles)
    columns, start = min(state.columns, state.count), lowest(state, offsets) >> shift
    if offsets.step != shadow.site.size or (columns | start | offsets.jump >> shift) & Tile.CELLS - 1:
        return False
    is_load: bool = shadow.site.op == Op.LOAD
    epoch = shadow.first_epoch + (offsets.first << shadow.lane_shift) + (Flag.LONE_READ if is_load else 0)
    for line in range(state.count // columns):
        first = (start + line * (offsets.jump >> shift)) // Tile.CELLS
        for tile in range(first, first + columns // Tile.CELLS):
            old = tiles[tile]
            if old and (old == Tile.SPLIT or not plainly_before(old, epoch, shadow.precedence)):
                return False
            if old and is_load and not old & Flag.LONE_READ:  # the cells must keep both
                return False
            tiles[tile] = epoch
            epoch += Tile.CELLS << shadow.lane_shift
    return True


def split_tiles(shadow: Shadow, offsets: pointer[u64], start: int, stop: int) -> None:
    """Those that these lanes are about to use."""
    tiles, shift, last = cast(pointer[u64], shadow.region.tiles), shadow.region.granule_shift, shadow.site.size - 1
    for k in range(start, stop):
        low, high = (offsets[k] >> shift) // Tile.CELLS, (offsets[k] + last >> shift) // Tile.CELLS
        if tiles[low] != Tile.SPLIT or tiles[high] != Tile.SPLIT:
            _split(shadow, low)
            _split(shadow, high)


def _split(shadow: Shadow, tile: int) -> None:
    tiles = cast(pointer[u64], shadow.region.tiles)
    epoch, cells = tiles[tile], shadow.planes + tile * Tile.CELLS
    for i in range(Tile.CELLS if epoch > Tile.SPLIT else 0):
        cells[i] = epoch + (i << shadow.lane_shift)
    tiles[tile] = Tile.SPLIT
