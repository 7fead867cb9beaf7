"""Values for scalar arguments that make a kernel's body run, and keep its lanes' addresses apart."""

from collections.abc import Mapping
from enum import Enum, auto
from math import prod

from warpsafe.inputs.guess.origins import Id, ScalarArgument
from warpsafe.inputs.guess.shapes import LaunchShape
from warpsafe.inputs.guess.usage import KernelUsage, ScalarUsage, ScalarUse
from warpsafe.ir import Op

FLOAT = 0.5  # also splits random data, as a threshold
FIXED = {
    ScalarUse.SHIFT: 2,
    ScalarUse.RADIUS: 2,
    ScalarUse.PARTNER: 4,
    ScalarUse.ROW_LENGTH: 16,
    ScalarUse.TRIPS: 4,
    ScalarUse.CHOICE: 1,
    ScalarUse.OFFSET: 0,
}
SMALL = 2
SHORT = 64
SHRINKABLE = (ScalarUse.SWEEP, ScalarUse.MODULUS, ScalarUse.PITCH, ScalarUse.SPAN, ScalarUse.TRIPS)


class Sizing(Enum):
    RAGGED = auto()  # the kernel's own bounds tests cut through the last group
    EXACT = auto()  # they cut nothing
    ROOMY = auto()  # every size is twice the launch, and every offset clears it
    SHORT = auto()  # ragged, with loops and rows of a subgroup or two
    SMALL = auto()  # ragged, with the shortest loops and rows


def choose_scalars(
    kernel: KernelUsage, shape: LaunchShape, sizing: Sizing, known: Mapping[ScalarArgument, float]
) -> dict[ScalarArgument, float]:
    scalars = kernel.scalars
    values = {scalar: known.get(scalar, _value(scalar, kernel, shape, sizing)) for scalar in scalars}
    # Rows must not overlap, so a pitch is as long as anything that might run along one.
    lengths = [
        value for scalar, value in values.items() if scalars[scalar].main_use in (ScalarUse.SWEEP, ScalarUse.SPAN)
    ]
    for scalar, usage in scalars.items():
        if usage.main_use is ScalarUse.PITCH and scalar not in known and sizing not in (Sizing.SHORT, Sizing.SMALL):
            values[scalar] = max([values[scalar], *lengths])
    return values


def other_values(usage: ScalarUsage, shape: LaunchShape) -> list[int]:
    """What else one integer might be, if its first value fails."""
    tested = [value for constant in sorted(usage.constants) for value in (constant, constant + 1)]
    if not usage.uses:
        return [*tested, 0] if tested else [0, shape.extent(0), shape.groups[0]]
    if is_bounds_test(usage):
        return [SMALL] if ScalarUse.OFFSET in usage.uses else []  # if (id >= n) data[id - n]
    side, extent = shape.group_size[0], shape.extent(0)
    if ScalarUse.SHIFT in usage.uses:
        return [*tested, *range(side.bit_length() - 1, side.bit_length() + 2), 1, 0]
    return [*tested, side, extent, 1, 16, shape.groups[0], 2 * extent, 16 * extent]


def is_bounds_test(usage: ScalarUsage) -> bool:
    return usage.main_use is ScalarUse.BOUND and any(map(global_axes, usage.uses[ScalarUse.BOUND]))


def is_an_edge(usage: ScalarUsage) -> bool:
    """Whether lanes test their ids against it, once or in a strided loop."""
    return is_bounds_test(usage) or usage.main_use is ScalarUse.SWEEP


def global_axes(ids: frozenset[Id]) -> list[int]:
    """The axes on which `ids` make a global id, or one that is transposed."""
    has_lane = any(found.op is Op.LOCAL_ID for found in ids)
    return sorted(found.axis for found in ids if found.op is Op.GROUP_ID and has_lane)


def _value(scalar: ScalarArgument, kernel: KernelUsage, shape: LaunchShape, sizing: Sizing) -> float:
    usage = kernel.scalars[scalar]
    use = usage.main_use
    widest = max(map(shape.extent, range(len(shape.groups))))
    # Shaders take their resolution as floats, and convert it.
    is_extent = use is ScalarUse.BOUND or (use is ScalarUse.PITCH and any(usage.uses[use]))
    if scalar.type.is_float and not is_extent:
        return FLOAT if usage.range_end is None else usage.range_end
    if use is None:
        return 1 if usage.is_a_mode else usage.unit
    if sizing is Sizing.ROOMY and use not in (
        ScalarUse.SHIFT,
        ScalarUse.RADIUS,
        ScalarUse.PARTNER,
        ScalarUse.TRIPS,
        ScalarUse.CHOICE,
    ):
        return widest if use is ScalarUse.OFFSET else 2 * widest
    if sizing is Sizing.SMALL and use in SHRINKABLE:
        return max(SMALL, usage.unit)
    if sizing is Sizing.SHORT and use in SHRINKABLE and use is not ScalarUse.TRIPS:
        return min(SHORT, _value(scalar, kernel, shape, Sizing.RAGGED))
    if use in FIXED:
        return FIXED[use]
    meetings = usage.uses[use]
    if is_bounds_test(usage) and sizing is not Sizing.EXACT:
        return min(
            _ragged(shape, axis)
            for ids in meetings
            for axis in global_axes(ids)
            if axis < len(shape.groups) or len(ids) == 2
        )
    count = max(map(shape.count, meetings))
    match use:
        case ScalarUse.BOUND if any(all(found.op is Op.GROUP_ID for found in ids) for ids in meetings):
            return widest  # the group's id is often scaled by a tile
        case ScalarUse.SWEEP:
            return 2 * count
        case ScalarUse.SPAN:
            return 2 * (usage.step if usage.step > 1 and not usage.places_writes else shape.group_size[0])
        case ScalarUse.MODULUS:
            return shape.work_items
        case ScalarUse.PITCH:
            elements = max(widest, kernel.tile * max(shape.groups)) if prod(shape.groups[1:]) > 1 else widest
            return elements * usage.unit if usage.counts_bytes else elements + -elements % usage.unit
    return count


def _ragged(shape: LaunchShape, axis: int) -> int:
    size = (*shape.group_size, 1, 1)[axis]
    return shape.extent(axis) - (max(1, size * 3 // 16) if size > 1 else 0)
