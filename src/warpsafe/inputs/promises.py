"""What a host can promise: the relations between a launch's sizes, and the simple properties of its data."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product

from warpsafe.classes import dataclass
from warpsafe.inputs.guess.scalars import SMALL, is_bounds_test
from warpsafe.inputs.guess.shapes import WARP, LaunchShape
from warpsafe.inputs.guess.usage import KernelUsage
from warpsafe.launch.assumptions import AXES, Assumption
from warpsafe.launch.sizes import padded

MOST_RELATED = 12  # scalars, which are compared with each other
PER_LANE = (1, 2, 4, 8, 16)  # elements
FLOORS = [(str(each), each) for each in (4, 16)]  # bytes of one element, for a stride in bytes
STRENGTHS = (">=", "%", "==")


@dataclass(frozen=True)
class SizeRelation:
    """Between an integer argument and some other size."""

    name: str
    sign: str  # `%` for a multiple
    other: str
    slack: float = 1  # how many times larger it is
    is_linear: bool = True  # it multiplies no argument by another, or by the groups

    @cached_property
    def stated(self) -> Assumption:
        return Assumption(f"{self.name} {self.sign} {self.other}{' == 0' * (self.sign == '%')}")


def relations(numbers: Mapping[str, int], shape: LaunchShape, usage: KernelUsage) -> list[SizeRelation]:
    """Those that hold of these integer arguments and suit how the kernel uses them, the weakest first."""
    related = dict(list(numbers.items())[:MOST_RELATED])
    uses = {scalar.name: each for scalar, each in usage.scalars.items()}
    found = [SizeRelation(name, ">=", str(floor)) for floor in (0, 1) for name in numbers if numbers[name] >= floor]
    for name, value in numbers.items():
        sizes = [(other, size) for other, size in _sizes(shape) if "size" in other or uses[name].may_count_groups]
        if is_bounds_test(uses[name]) and value > max(map(shape.extent, range(len(shape.groups)))):
            sizes = []  # the launch leaves part of its work undone, which no host would promise
        linear = [*((other, size) for other, size in related.items() if size > SMALL or uses[name].is_a_span), *sizes]
        products = list(_products(related, shape)) if uses[name].is_a_span else []
        scaled = [*FLOORS, *_scaled(related, shape, usage.factors, value)] if uses[name].is_a_span and sizes else ()
        for other, size in (*linear, *scaled, *products):
            if 0 < size <= value and name not in other.split(" * "):
                found.append(SizeRelation(name, ">=", other, value / size, (other, size) not in products))
        equal = (other for other, size in (*linear, *products) if size == value and name not in other.split(" * "))
        found += [
            SizeRelation(name, "==", other, is_linear=(other, value) not in products)
            for other in equal
            if other not in related or name < other
        ]
        sides = ((f"group_size.{axis}", side) for axis, side in zip(AXES, shape.group_size, strict=False))
        units = ((str(WARP), WARP), *sides)
        found += [SizeRelation(name, "%", unit) for unit, size in units if size > 1 and value and value % size == 0]
    return sorted(found, key=lambda each: (STRENGTHS.index(each.sign), not each.other.isdigit(), len(each.other)))


def within_a_group(numbers: Mapping[str, int], shape: LaunchShape) -> list[Assumption]:
    """The only caps on an argument: the group's size, or the launch's."""
    sizes = [(other, size) for other, size in _sizes(shape) if "group_size" in other]
    pairs = product(sizes, numbers.items())
    return [Assumption(f"{name} <= {other}") for (other, size), (name, value) in pairs if value <= size]


def of_data(name: str, *, may_be_distinct: bool) -> list[Assumption]:
    """They may or may not hold. An index for `+=` cannot be promised not to repeat: that is why it is `+=`."""
    texts = [f"min({name}) >= 0", f"min({name}) >= 1", *[f"rising({name})", f"distinct({name})"] * may_be_distinct]
    return list(map(Assumption, texts))


def of_group_size(sizes: tuple[int, ...], asked_axes: Container[int] = ()) -> list[Assumption]:
    """A side of 1 goes without saying, unless the kernel asks about it."""
    used = [(axis, size) for axis, size in enumerate(padded(sizes)) if size > 1 or axis in asked_axes] or [(0, 1)]
    return [Assumption(f"group_size.{AXES[axis]} == {size}") for axis, size in used]


def times(factor: int, size: str) -> str:
    return size if factor == 1 else f"{factor} * {size}"


def _sizes(shape: LaunchShape) -> Iterator[tuple[str, int]]:
    for axis, groups, side in zip(AXES, *shape, strict=False):
        if side > 1:
            yield f"group_size.{axis}", side
        if groups > 1:
            yield f"groups.{axis}", groups
        for factor in PER_LANE if groups > 1 and side > 1 else ():
            yield times(factor, f"group_size.{axis} * groups.{axis}"), factor * side * groups


def _products(numbers: Mapping[str, int], shape: LaunchShape) -> Iterator[tuple[str, int]]:
    sizes = {name: value for name, value in numbers.items() if value > 1}
    for x, y in combinations_with_replacement(sizes, 2):
        yield f"{x} * {y}", sizes[x] * sizes[y]
    for (name, value), (other, count) in product(sizes.items(), _counts(shape).items()):
        yield f"{name} * {other}", value * count


def _scaled(
    numbers: Mapping[str, int], shape: LaunchShape, factors: Sequence[int], most: int
) -> Iterator[tuple[str, int]]:
    """Each size, by the largest of the kernel's own constants that leaves it at `most` or less."""
    sides = {f"group_size.{axis}": side for axis, side in zip(AXES, shape.group_size, strict=False) if side > 1}
    sizes = {name: value for name, value in numbers.items() if value > 1}
    for name, value in ({"": 1} | _counts(shape) | sides | sizes).items():
        usable = PER_LANE[1:] if name in sides else (*factors, *(2 * each for each in factors if not name))
        if factor := max((each for each in usable if each * value <= most), default=0):
            yield times(factor, name) if name else str(factor), factor * value


def _counts(shape: LaunchShape) -> dict[str, int]:
    return {f"groups.{axis}": count for axis, count in zip(AXES, shape.groups, strict=False) if count > 1}
