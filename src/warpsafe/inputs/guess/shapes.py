"""Small launches that still span several subgroups and workgroups."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from math import isqrt, prod
from typing import NamedTuple

from warpsafe.inputs.guess.origins import Id
from warpsafe.inputs.guess.usage import KernelUsage
from warpsafe.ir import Op
from warpsafe.launch.model import MAX_GROUP_DEPTH

Sizes = tuple[int, ...]
Sides = tuple[int | None, ...]  # None is any

PORTABLE_GROUP_SIZE = 256  # every modelled GPU launches this many lanes in a group
LARGEST_GROUP_SIZE = 1024
SMALLEST_TILE = 32  # a shorter shared array holds bins or one value for each subgroup, not one for each lane
WARP = 32
WORK_ITEMS = 256
MOST_GROUPS = 16
MOST_HINTS = 3  # for one axis
SHORT_SIDES = (4, 1)
FEWEST_LANES = 8
USUAL_GROUP_SIZES: dict[int, list[Sizes]] = {
    1: [(128,), (256,), (64,), (32,), (16,), (512,), (1024,)],
    2: [(16, 16), (8, 8), (32, 8), (4, 4), (32, 4), (64, 1), (32, 16), (32, 32)],
    3: [(8, 4, 4), (4, 4, 4), (16, 16, 1), (8, 8, 1), (64, 1, 1), (8, 8, 8)],
}


class LaunchShape(NamedTuple):
    groups: Sizes
    group_size: Sizes

    def extent(self, axis: int) -> int:
        return self.groups[axis] * self.group_size[axis] if axis < len(self.groups) else 1

    @property
    def work_items(self) -> int:
        return prod(self.groups) * prod(self.group_size)

    @property
    def is_one_group(self) -> bool:
        return prod(self.groups) == 1

    def with_groups(self, axis: int, count: int) -> "LaunchShape":
        return LaunchShape((*self.groups[:axis], count, *self.groups[axis + 1 :]), self.group_size)

    def count(self, ids: Iterable[Id]) -> int:
        """How many different values `ids` take together."""
        return prod((*(self.groups if found.op is Op.GROUP_ID else self.group_size), 1, 1)[found.axis] for found in ids)


def group_sizes(usage: KernelUsage) -> list[Sizes]:
    """The likeliest first. If the file launches the kernel, each has the constant sides of one of its launches."""
    fitting = _fitting_sizes(usage)
    launched = sorted(usage.launched_sizes, key=_distance_from_usual)
    sizes = (_with_sides(size, sides) for sides in launched for size in fitting)
    most = min(usage.most_lanes or LARGEST_GROUP_SIZE, LARGEST_GROUP_SIZE)
    return list(dict.fromkeys(size for size in sizes if prod(size) <= most)) or fitting


def _distance_from_usual(sides: Sides) -> tuple[bool, bool, int]:
    lanes = prod(side or 1 for side in sides)
    return None in sides, lanes <= WARP, abs(lanes - PORTABLE_GROUP_SIZE)


def _with_sides(size: Sizes, sides: Sides) -> Sizes:
    merged = [side or own for side, own in zip(sides, (*size, 1, 1), strict=False)]
    return tuple(side for axis, side in enumerate(merged) if axis < len(size) or prod(merged[axis:]) > 1)


def _fitting_sizes(usage: KernelUsage) -> list[Sizes]:
    """The likeliest first. One that some GPUs cannot launch comes last, unless the source suggests it."""
    axes = len(usage.lane_axes)
    suited: list[Sizes] = []
    for length in sorted(set(usage.tiles.values()), key=lambda length: (length < SMALLEST_TILE, length)):
        side = length if axes == 1 else isqrt(length) if axes == 2 else round(length ** (1 / 3))
        # The array may have a halo or padding, or two elements for each lane.
        suited += [(each,) * axes for each in (_power_of_two(side), side, side // 2) if each > 1]
    usual, hinted = USUAL_GROUP_SIZES[axes], _hinted_sizes(usage)
    first = suited[0] if suited and prod(suited[0]) >= SMALLEST_TILE else usual[0]
    if prod(first) > PORTABLE_GROUP_SIZE:
        first = max(usual, key=prod)
    ranked = (*_likely_sizes(usage, suited), first, *suited, *hinted, *usual)
    most = min(usage.most_lanes or LARGEST_GROUP_SIZE, LARGEST_GROUP_SIZE)
    sizes = dict.fromkeys(size for size in ranked if prod(size) <= most) or {(most, 1, 1)[:axes]: None}
    placed = (dict(zip(usage.lane_axes, size, strict=True)) for size in sizes)
    spread = (tuple(sides.get(axis, 1) for axis in range(usage.dimensions)) for sides in placed)
    deepest = (1, 1, min(most, MAX_GROUP_DEPTH))
    launchable = [size for size in spread if (*size, 1, 1, 1)[2] <= MAX_GROUP_DEPTH] or [deepest]
    return sorted(launchable, key=lambda size: prod(size) > PORTABLE_GROUP_SIZE and prod(size) != usage.likely_lanes)


def _likely_sizes(usage: KernelUsage, suited: list[Sizes]) -> list[Sizes]:
    """Those with as many lanes as the source suggests. On two axes, that is a square tile or a row for each warp."""
    lanes, axes = usage.likely_lanes or 0, len(usage.lane_axes)
    if usage.named_rows:
        widest = min([(lanes or PORTABLE_GROUP_SIZE) // usage.named_rows, *usage.tiles.values()])
        return [(side, usage.named_rows) for side in (usage.subgroup_size or _power_of_two(widest), WARP) if side]
    if axes == 1:
        return [(lanes,)] if lanes else []
    rows = (WARP, lanes // WARP, 1)[:axes]
    return [size for size in (*suited, rows) if prod(size) == lanes > WARP]  # a smaller number may be a tile's side


def _hinted_sizes(usage: KernelUsage) -> list[Sizes]:
    """Those that the kernel's own constants suggest."""
    axes = usage.lane_axes
    hints = [[side for side, _ in Counter(usage.sides[axis]).most_common(MOST_HINTS)] for axis in axes]
    if not any(hints):
        return []
    sizes = product(*([*each, *SHORT_SIDES] if len(axes) > 1 and axis else each for axis, each in enumerate(hints)))
    return [size for size in sizes if FEWEST_LANES <= prod(size) <= LARGEST_GROUP_SIZE][: 3 * MOST_HINTS]


def shape_for(usage: KernelUsage, group_size: Sizes, extents: Mapping[int, int]) -> LaunchShape:
    """`extents` are the global sizes, by axis, that the user's arguments call for."""
    group_size += (1,) * (usage.dimensions - len(group_size))
    axes = {found.axis for found in usage.ids if found.op is Op.GROUP_ID} or ({0} if usage.writes_atomically else set())
    # Waiting for a group that has no room to start takes more groups than the smallest GPUs hold.
    fewest = 4 if usage.has_atomics else 2

    def groups(axis: int, size: int) -> int:
        if axis not in axes:
            return 1
        if axis in extents:
            return -(-extents[axis] // size)
        if len(axes) > 1:
            return 2 if size > 2 or prod(group_size) >= SMALLEST_TILE else 4
        return max(fewest, min(MOST_GROUPS, WORK_ITEMS // prod(group_size)))

    return LaunchShape(tuple(groups(axis, size) for axis, size in enumerate(group_size)), group_size)


def largest_divisor(number: int, at_most: int) -> int:
    return next(divisor for divisor in range(at_most, 0, -1) if number % divisor == 0)


def _power_of_two(at_most: int) -> int:
    return 1 << at_most.bit_length() >> 1
