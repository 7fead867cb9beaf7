"""Finds the memory that an address names.

A region's shadow is laid out for the accesses that can lead to it, so each access looks only through its own windows.
A number that the kernel made up finds none, wherever it points.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i64, u64
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.records import RegionWindow, Site


def window_of(state: RunState, site: pointer[Site], bits: u64) -> pointer[RegionWindow]:
    """If there is none, the table's first, which is region 0's and empty."""
    windows = cast(pointer[RegionWindow], state.setup.site_windows) + 1
    number = cast(i64, bits)
    low, high = site.regions_start, site.regions_end
    while high - low > 1:
        middle = (low + high) // 2
        if windows[middle].lowest <= number:
            low = middle
        else:
            high = middle
    is_found: bool = low < high and windows[low].lowest <= number < windows[low].highest
    return windows + (low if is_found else -1)
