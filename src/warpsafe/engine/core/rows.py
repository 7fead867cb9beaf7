"""The loops over a row of lanes that take most of a run's time.

Each takes only numbers and pointers to numbers, and has no early exit, so that the C compiler can vectorize it. With
GCC on x86-64, `@vectorized` compiles a second copy for the processors that have AVX2.
"""

from typing import TYPE_CHECKING

from cython import cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import i32, restrict, u32, u64, vectorized
    from warpsafe.engine.records import Status


@vectorized
def fill_evenly(row: pointer[u64], count: int, value: u64, step: u64) -> None:
    for i in range(count):
        row[i] = value
        value += step


@vectorized
def sum_row(row: pointer[u64], count: int) -> int:
    total: int = 0
    for i in range(count):
        total += row[i]
    return total


@vectorized
def count_words(words: pointer[u32], count: int, wanted: u32) -> int:
    found: i32 = 0
    for i in range(count):
        found += words[i] == wanted
    return found


@vectorized
def find_offsets(
    offsets: restrict[u64], addresses: restrict[u64], count: int, origin: u64, least: u64, most: u64, align: u64
) -> bool:
    """Returns whether all of them are aligned, and between `least` and `most`."""
    signs: u64 = 0
    low_bits: u64 = 0
    for i in range(count):
        offset = addresses[i] - origin
        offsets[i] = offset
        signs |= (offset - least) | (most - offset)
        low_bits |= offset
    return not (signs >> 63 or low_bits & (align - 1))


@vectorized
def fill_positions(positions: pointer[i32], count: int, position: i32) -> None:
    for lane in range(count):
        positions[lane] = position


@vectorized
def choose_positions(
    positions: restrict[i32], conditions: restrict[u64], count: int, if_true: i32, if_false: i32
) -> None:
    for lane in range(count):
        positions[lane] = if_true if cast(i32, conditions[lane]) else if_false


@vectorized
def lowest_above(positions: pointer[i32], count: int, floor: i32) -> int:
    """DONE, if none is lower."""
    found: i32 = Status.DONE
    for lane in range(count):
        position: i32 = positions[lane] if positions[lane] > floor else cast(i32, Status.DONE)
        found = min(found, position)
    return found


@vectorized
def list_lanes(lanes: pointer[i32], first: i32, count: i32) -> None:
    k: i32 = 0
    for k in range(count):
        lanes[k] = first + k


@vectorized
def list_lanes_at(lanes: pointer[i32], positions: pointer[i32], count: i32, position: i32) -> int:
    """Returns how many there are. They are usually neighbours, and can then be listed without a test for each."""
    found: i32 = 0
    from_end: i32 = 0  # of the first
    stop: i32 = 0
    lane: i32 = 0
    for lane in range(count):
        is_here: i32 = -cast(i32, positions[lane] == position)
        found -= is_here
        from_end = max(from_end, cast(i32, (count - lane) & is_here))
        stop = max(stop, cast(i32, (lane + 1) & is_here))
    first: i32 = count - from_end
    if stop - first == found:
        list_lanes(lanes, first, found)
        return found
    found = 0
    for lane in range(first, stop):
        lanes[found] = lane
        found += positions[lane] == position
    return found


@vectorized
def release_from_barrier(positions: pointer[i32], count: int) -> int:
    """Returns how many lanes have not returned."""
    live: i32 = 0
    for lane in range(count):
        live += positions[lane] < Status.DONE
        positions[lane] &= ~Status.AT_BARRIER
    return live
