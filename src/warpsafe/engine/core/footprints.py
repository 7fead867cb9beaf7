"""Notes which cells of a global region a run reads and writes, so that launches can be held against each other.

A footprint is two numbers, the first cell that was touched and the one after the last, and then two planes. One has for
each cell the lowest site that read what it held when the launch began. The other has the site that wrote it, a plain
one if there was any. A plane counts the sites down from the last, and takes one byte for a cell where they all fit.

It misses a load whose result nothing uses.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import u8, u32, u64
    from warpsafe.engine.core.moves import USUAL_COLUMNS
    from warpsafe.engine.core.shapes import highest, lowest, value_at
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import RowShape
    from warpsafe.engine.records import FootprintSize, Region, Site
    from warpsafe.ir.ops import Op


def note_accesses(state: RunState, region: pointer[Region], site: int, offsets: pointer[u64], count: int) -> None:
    size = state.sites[site].size
    for k in range(count):
        _widen(region, offsets[k], offsets[k] + size)
        _note_ranges(state, region, site, offsets[k], size, 1, 0)


def note_shape(state: RunState, region: pointer[Region], site: int, offsets: pointer[RowShape]) -> None:
    """Lanes that leave no gap between their bytes are noted together."""
    size, columns = state.sites[site].size, min(state.columns, state.count)
    lines = state.rectangle.bottom + 1 - state.rectangle.top
    _widen(region, lowest(state, offsets), highest(state, offsets) + size)
    if offsets.step <= size:
        line_size = (columns - 1) * offsets.step + size
        _note_ranges(state, region, site, lowest(state, offsets), line_size, lines, offsets.jump)
        return
    for line in range(lines):
        start = value_at(state, offsets, offsets.first + line * columns)
        _note_ranges(state, region, site, start, size, columns, offsets.step)


def _widen(region: pointer[Region], start: u64, end: u64) -> None:
    bounds = cast(pointer[u64], region.footprint)
    bounds[0] = min(bounds[0], start >> region.granule_shift)
    bounds[1] = max(bounds[1], end >> region.granule_shift)


def _note_ranges(
    state: RunState, region: pointer[Region], index: int, start: int, size: int, count: int, gap: int
) -> None:
    """There are `count` of them, each `gap` bytes after the one before."""
    site = state.sites + index
    number = state.setup.site_count - index
    shift = region.granule_shift
    readers = cast(pointer[u8], region.footprint) + FootprintSize.HEADER_BYTES
    cell, cells, across = start >> shift, region.cells, size >> shift
    is_narrow: bool = state.setup.site_count <= FootprintSize.MOST_NARROW_SITES
    reads: bool = site.used != 0 or site.op == Op.CAS or (site.op == Op.UPDATE and site.combine != Op.MOVE)
    for _ in range(count):
        if is_narrow and across == USUAL_COLUMNS:
            _note_narrow(readers + cell, cells, USUAL_COLUMNS, number, site, reads)
        elif is_narrow:
            _note_narrow(readers + cell, cells, across, number, site, reads)
        else:
            _note_wide(cast(pointer[u32], readers) + cell, cells, across, number, site, reads)
        cell += gap >> shift


def _note_narrow(readers: pointer[u8], cells: int, count: int, number: u8, site: pointer[Site], reads: bool) -> None:
    writers = readers + cells
    kept = cast(u8, 255 if site.atomic else 0)
    if reads:
        for i in range(count):
            readers[i] = max(readers[i], cast(u8, 0 if writers[i] else number))
    if site.op != Op.LOAD:
        for i in range(count):
            writers[i] = writers[i] if cast(u8, writers[i] & kept) else number


def _note_wide(readers: pointer[u32], cells: int, count: int, number: u32, site: pointer[Site], reads: bool) -> None:
    writers = readers + cells
    kept = cast(u32, -1 if site.atomic else 0)
    if reads:
        for i in range(count):
            readers[i] = max(readers[i], cast(u32, 0 if writers[i] else number))
    if site.op != Op.LOAD:
        for i in range(count):
            writers[i] = writers[i] if writers[i] & kept else number
