"""What each access may reach in one launch: for each variable that it may name, a window on that variable's region."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

from warpsafe.engine.program import Program, Table, table
from warpsafe.engine.records import RegionWindow
from warpsafe.ir import Variable

STRAY_BYTES = 1 << 46  # an address further than this from a window has nothing to do with it


def window_table(program: Program, window_of: Callable[[Variable], RegionWindow]) -> Table:
    """An empty window, and then one for each entry of `program.site_regions`."""
    windows = [RegionWindow()]
    for names in program.site_names:
        apart = _claimed(_merged(map(window_of, names))) or [RegionWindow()]
        windows += apart + apart[-1:] * (len(names) - len(apart)) if names else []
    return table(RegionWindow, windows)


def _merged(windows: Iterable[RegionWindow]) -> list[RegionWindow]:
    """By address. An address that two windows share cannot say which of them it was meant for."""
    merged: list[RegionWindow] = []
    for window in sorted(windows, key=lambda each: each.origin + each.start):
        if merged and merged[-1].region == window.region and window.start <= merged[-1].end:
            merged[-1].end = max(merged[-1].end, window.end)
        elif window.region:
            merged.append(replace(window))
    return merged


def _claimed(windows: list[RegionWindow]) -> list[RegionWindow]:
    """A stray address is charged to the nearest window, unless it is nearer to null."""
    for window in windows:
        start = window.origin + window.start
        window.lowest = start - min(STRAY_BYTES, start // 2)
        window.highest = window.origin + window.end + STRAY_BYTES
    for below, above in pairwise(windows):
        middle = (below.origin + below.end + above.origin + above.start) // 2
        below.highest, above.lowest = min(below.highest, middle), max(above.lowest, middle)
    return windows
