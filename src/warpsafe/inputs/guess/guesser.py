"""A first guess at a launch, and the other guesses that differ from it in one way."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import cache, cached_property
from itertools import zip_longest
from math import prod
from typing import NamedTuple

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.inputs.guess.origins import Id, ScalarArgument
from warpsafe.inputs.guess.reliance import Reliance
from warpsafe.inputs.guess.routes import find_routes
from warpsafe.inputs.guess.scalars import Sizing, choose_scalars, global_axes, other_values
from warpsafe.inputs.guess.shapes import LaunchShape, Sizes, group_sizes, largest_divisor, shape_for
from warpsafe.inputs.guess.sketch import Input, Sketch
from warpsafe.inputs.guess.usage import KernelUsage, ScalarUse
from warpsafe.ir import Constant, Instruction, Kernel, Member, Op, Position, Space, Type, Value, Variable
from warpsafe.ir.ops import PURE
from warpsafe.ir.program import CLUSTER_SIZE
from warpsafe.launch.binding import bind, cluster_size, read_arguments
from warpsafe.launch.members import element_size, is_array, members, wholes
from warpsafe.launch.memory import Bytes
from warpsafe.launch.model import Argument, Launch, Request
from warpsafe.launch.sizes import given_group_size, given_layers, trimmed
from warpsafe.launch.values import TYPES, type_name
from warpsafe.passes import prepare

MOST_WORK_ITEMS = 1 << 16  # in a launch that is made to fit the user's arguments
FRAME = (5, 5)  # odd, so that the quads at its edges have helpers
LAYERS = 3
RUN = 2  # elements, where one buffer says how many each lane has and another where they start
MOST_LISTED = 4096  # values
MOST_TEXELS = 1 << 20
ZOOMS = ((1, 4), (4, 1), (4, 4), (64, 1), (16, 16), (1024, 1))
MOST_PARAMETER_BYTES = 1 << 16


class Change(Enum):
    """How one guess differs from another."""

    GROUP_SIZE = auto()
    FEWER_LANES = auto()  # one group, or groups of one
    SIZING = auto()
    ONE_SCALAR = auto()
    ROUTE = auto()  # whatever integers lead to code that did not run
    INPUTS = auto()
    OUTPUTS = auto()  # written buffers start with data, as for a kernel that works in place


class Element(NamedTuple):
    """One integer in a buffer."""

    variable: Variable
    offset: int
    type: Type
    value: int


@dataclass(frozen=True)
class Guess:
    shape: LaunchShape
    sizing: Sizing = Sizing.RAGGED
    scalars: tuple[tuple[ScalarArgument, int], ...] = ()  # these override `sizing`
    inputs: str = ""  # the fill of buffers that are only read; by default each has its own
    outputs: str = ""  # the fill of those that are written, but for locks and flags; by default zeros
    fills: tuple[tuple[Variable, int], ...] = ()  # these override `inputs` and `outputs`
    elements: tuple[Element, ...] = ()  # and these override all fills
    run: int = 0  # if set, the indices in a buffer rise by so much, and other integers that are only read are so large
    zoom: tuple[int, int] = (1, 1)  # how many times wider and higher than the launch an image is

    @property
    def data(self) -> object:
        """All that it says of the buffers' contents."""
        return self.inputs, self.outputs, self.fills, self.elements, self.run

    def with_scalar(self, scalar: ScalarArgument, value: int) -> "Guess":
        return replace(self, scalars=tuple((dict(self.scalars) | {scalar: value}).items()))


class Guesser:
    """Fills in what `request` leaves out."""

    def __init__(self, kernel: Kernel, request: Request) -> None:
        self.kernel, self.request = kernel, request
        self.usage = KernelUsage(kernel)
        self._group_size = given_group_size(kernel, request)
        self._given = read_arguments(kernel, request.args)
        is_open = kernel.cluster and kernel.cluster.is_argument and CLUSTER_SIZE not in self._given
        self._cluster = {CLUSTER_SIZE: "2,1,1"} if is_open else {}
        self._cluster_size = (2, 1, 1) if is_open else cluster_size(kernel, self._given)
        self._members = members(kernel)
        self._extents = {variable.extent for variable in kernel.arguments}
        self._known, self._chosen = self._known_scalars(), cache(self._choose)
        self.free_scalars = [scalar for scalar in self.usage.scalars if self._is_free(scalar.member)]

    def first(self) -> Guess:
        if self.kernel.is_fragment_shader:
            return Guess(LaunchShape((*FRAME, given_layers(self.request) or LAYERS), (1, 1, 1)))
        size = self._group_size or group_sizes(self.usage)[0]
        if not self._group_size and not self.usage.tiles:
            # With no bounds test to go by, the launch must not overhang the user's data.
            exact = self._wanted_extents(exact_only=True)
            size = tuple(largest_divisor(exact.get(axis, side), side) for axis, side in enumerate(size))
        return Guess(self.shape(size))

    def others(self, guess: Guess) -> Iterator[tuple[Change, Guess]]:
        usage, shape = self.usage, guess.shape
        if not self._group_size:
            for size in group_sizes(usage):
                yield Change.GROUP_SIZE, replace(guess, shape=self.shape(size))
        for sizing in (Sizing.EXACT, Sizing.SMALL, Sizing.SHORT, Sizing.ROOMY) if self.free_scalars else ():
            yield Change.SIZING, replace(guess, sizing=sizing)
        if self._is_steered_by_data:
            yield from self._with_other_data(guess)
        for scalar, value in self._single_changes(guess):
            yield Change.ONE_SCALAR, guess.with_scalar(scalar, value)
        if self.kernel.is_fragment_shader:
            return
        ones = (1,) * len(shape.groups)
        for axis in reversed(range(len(ones))):
            yield Change.FEWER_LANES, replace(guess, shape=shape.with_groups(axis, 1))
        yield Change.FEWER_LANES, replace(guess, shape=LaunchShape((shape.groups[0], *ones[1:]), shape.group_size))
        yield Change.FEWER_LANES, replace(guess, shape=LaunchShape(ones, shape.group_size))
        if not (self._group_size or usage.has_atomics or usage.has_collectives or usage.tells_apart(Op.LOCAL_ID)):
            yield Change.FEWER_LANES, replace(guess, shape=LaunchShape(shape.groups, ones))

    def _with_other_data(self, guess: Guess) -> Iterator[tuple[Change, Guess]]:
        usage = self.usage
        for fill in ("iota", "random", "1", "0", "-1"):
            yield Change.INPUTS, replace(guess, inputs=fill, elements=())
        if len((usage.read_as_integers & self.free_buffers) - usage.written) > 1:
            yield Change.INPUTS, replace(guess, run=RUN, inputs="", fills=(), elements=())
        yield Change.OUTPUTS, replace(guess, outputs="random")
        yield Change.OUTPUTS, replace(guess, outputs="iota", inputs="iota")
        yield Change.OUTPUTS, replace(guess, outputs="1")
        if usage.polls_the_system:
            yield Change.OUTPUTS, replace(guess, fills=(*guess.fills, *((each, 1) for each in usage.polls_the_system)))

    @cached_property
    def _is_steered_by_data(self) -> bool:
        """Whether a buffer's contents can decide more than what is stored."""
        steps = (each for each in prepare(self.kernel).instructions() if each.op not in PURE or each.detail)
        operands = (arg for each in steps for arg in (each.args[:1] if each.op is Op.STORE else each.args))
        return not self.free_buffers.isdisjoint(self.reliance.inputs(operands))

    def enlarged(self, guess: Guess) -> Guess:
        """With larger integers in place of those that nothing suggested a value for."""
        lanes = guess.shape.work_items
        plain = (each for each in self.free_scalars if not (each.type.is_float or self.usage.scalars[each].uses))
        larger = [(each, lanes) for each in plain if not self.usage.scalars[each].is_a_mode]
        return replace(guess, scalars=(*guess.scalars, *larger))

    def zoomed(self, guess: Guess) -> Iterator[Guess]:
        """With larger images."""
        zooms = (each for each in ZOOMS if prod(each) * guess.shape.work_items <= MOST_TEXELS)
        return (replace(guess, zoom=each) for each in zooms if not self.kernel.is_fragment_shader)

    def changed(self, guess: Guess, other: Guess) -> list[ScalarArgument]:
        old, new = self.scalars(guess), self.scalars(other)
        return [each for each in old if old[each] != new[each]]

    def is_group_count(self, guess: Guess, other: Guess) -> bool:
        """Whether all that changes is that a plain number is now that of the groups, as for "the last one does it"."""
        changed = self.changed(guess, other)
        is_plain = len(changed) == 1 and not self.usage.scalars[changed[0]].uses
        return is_plain and self.scalars(other)[changed[0]] == prod(other.shape.groups) > 1

    def integers(self, guess: Guess) -> dict[str, int]:
        """Of the scalars that an assumption can name."""
        values = self.scalars(guess)
        return {each.name: int(values[each]) for each in self.free_scalars if each.is_named} | self.fixed_integers

    @cached_property
    def fixed_integers(self) -> dict[str, int]:
        return {each.name: int(value) for each, value in self._known.items() if each.is_named}

    def toward(self, guess: Guess, positions: Iterable[Position]) -> dict[Position, list[Guess]]:
        """For each position, the guesses with other integers that are likely to reach it."""
        goals = {position: self.reliance.blocks_at(position) for position in positions}
        start: dict[Input, int] = {scalar: int(value) for scalar, value in self.scalars(guess).items()}
        start |= dict(guess.fills)
        free: set[Input] = {*self.free_scalars, *(self.free_buffers - self.usage.signals)}
        blocks = {block for each in goals.values() for block in each}
        routes = find_routes(self._sketch, guess.shape, start, free, blocks)
        return {
            position: [
                replace(
                    guess,
                    scalars=(
                        *guess.scalars,
                        *((each, value) for each, value in route if isinstance(each, ScalarArgument)),
                    ),
                    fills=(*guess.fills, *((each, value) for each, value in route if isinstance(each, Variable))),
                )
                for block in goals[position][:1]
                for route in routes.get(block, ())
            ]
            for position in goals
        }

    def unknowns(self, values: Iterable[Value]) -> tuple[int, int]:
        """How many guessed scalars `values` rest on, and how many guessed buffers that the kernel only reads."""
        inputs = self.reliance.inputs(values)
        return len(inputs.intersection(self.free_scalars)), len(inputs & (self.free_buffers - self.usage.written))

    def is_varying(self, variable: Variable) -> bool:
        """Whether it is a fragment shader's input, which the rasterizer fills."""
        return self.kernel.is_fragment_shader and variable.space is Space.CONSTANT and not variable.checked

    def is_size_guessed(self, accesses: Iterable[Instruction]) -> bool:
        """Whether they may touch a buffer whose size is guessed."""
        touched = {variable for access in accesses for variable in self.usage.origins.traffic.accesses[access]}
        return any(variable.size is None for variable in touched & self.free_buffers)

    def is_extent_guessed(self, accesses: Iterable[Instruction]) -> bool:
        """Whether they may touch an image that is merely taken to be as large as the launch."""
        touched = {variable for access in accesses for variable in self.usage.origins.traffic.accesses[access]}
        return any(each.extent and each.extent.name not in self._given for each in touched & self.free_buffers)

    @property
    def open_axes(self) -> int:
        """On how many axes the group's size is guessed."""
        return 0 if self._group_size or self.kernel.is_fragment_shader else len(self.usage.lane_axes)

    def varies(self, values: Iterable[Value]) -> bool:
        """Whether they can differ from lane to lane."""
        return any(not isinstance(each, ScalarArgument) for each in self.reliance.inputs(values))

    @cached_property
    def reliance(self) -> Reliance:
        return Reliance(prepare(self.kernel), self.usage.origins)

    @cached_property
    def deciding_writes(self) -> set[ScalarArgument | Variable | Id]:
        """All that decides where and whether lanes touch the memory that is written, or meet a barrier."""
        accesses = [each for each, found in self.usage.origins.traffic.accesses.items() if found & self.usage.written]
        barriers = [each for each in prepare(self.kernel).instructions() if each.op is Op.BARRIER]
        return self.reliance.inputs(
            [*(each.args[0] for each in accesses), *self.reliance.conditions(accesses + barriers)]
        )

    @cached_property
    def _sketch(self) -> Sketch:
        return Sketch(prepare(self.kernel), self.usage.origins)

    @cached_property
    def free_buffers(self) -> set[Variable]:
        return {
            variable
            for variable, member in self._members.values()
            if variable.space is not Space.SHARED and is_array(member) and self._is_free(member)
        }

    def arguments(self, guess: Guess, lengths: Mapping[Variable, int]) -> dict[str, str]:
        """As --arg takes them. `lengths` are the bytes that buffers are known to need."""
        args = self._scalar_arguments(guess) | self._cluster
        work_items = guess.shape.work_items
        for name, (variable, member) in self._members.items():
            if name in args or not self._is_free(member):
                continue
            if variable.extent and variable.extent.name not in self._given and guess.zoom != (1, 1):
                args[variable.extent.name] = ",".join(map(str, self._image_sides(guess)))
            if picture := self._picture(guess, variable, member):
                args[name] = picture
            elif fill := self._fill(guess, variable, member):
                size = member.size or max(lengths.get(variable, 0) - member.offset, work_items * element_size(member))
                type, pattern = fill
                count = max(1, size // TYPES[type].itemsize)
                if guess.run and pattern == "iota" and count <= MOST_LISTED and TYPES[type].itemsize >= 4:
                    steps = range(1, count + 1) if variable in self.usage.indices else [1]
                    pattern = ",".join(str(guess.run * each) for each in steps)
                args[name] = f"{type}[{count}]:{pattern}"
        return args

    def launch(self, guess: Guess, arguments: Mapping[str, str]) -> Launch:
        args: dict[str, Argument] = {**arguments, **self.request.args}
        launch = bind(
            self.kernel, replace(self.request, args=args).resized(self.kernel, *self._in_clusters(guess.shape))
        )
        guessed = (self._members[name] for name in arguments)
        growing = {variable for variable, member in guessed if member.size is None and not variable.extent}
        allocations = {launch.bindings[variable.key].allocation for variable in growing}
        return self._with_elements(replace(launch, open_ended=launch.open_ended | allocations), guess.elements)

    def _with_elements(self, launch: Launch, elements: Iterable[Element]) -> Launch:
        contents: dict[Variable, Bytes] = {}
        for variable, offset, type, value in elements:
            if variable in self.free_buffers and 0 <= offset <= len(launch.bytes_of(variable)) - type.size:
                if variable not in contents:
                    contents[variable] = launch.bytes_of(variable).copy()
                contents[variable][offset : offset + type.size] = list(
                    (value & type.mask).to_bytes(type.size, "little")
                )
        changed = {member.name for variable in contents for member in variable.members}
        forms = {name: form._replace(pattern="") if name in changed else form for name, form in launch.forms.items()}
        return replace(launch.holding(contents), forms=forms)

    def _is_free(self, member: Member) -> bool:
        variable, _ = self._members[member.name]
        has_default = any((variable.initial or b"")[member.offset :][: member.size])
        is_state = variable.space is Space.GLOBAL and variable.initial is not None and variable in self.usage.written
        is_given = member.name in self._given or any(whole.name in self._given for whole in wholes(variable))
        return not (is_given or has_default or is_state or variable in self._extents)

    def _known_scalars(self) -> dict[ScalarArgument, float]:
        known: dict[ScalarArgument, float] = {}
        for scalar in self.usage.scalars:
            given = self._given.get(scalar.member.name)
            if given and given.values is not None and not scalar.type.is_float:
                data = given.values.astype(given.form.dtype).tobytes()[scalar.offset :][: scalar.type.size]
                known[scalar] = int.from_bytes(data, "little", signed=True)
        return known

    def shape(self, group_size: Sizes) -> LaunchShape:
        shape = shape_for(self.usage, group_size, self._wanted_extents())
        is_small = shape.work_items <= MOST_WORK_ITEMS
        return self._in_clusters(shape if is_small else shape_for(self.usage, group_size, {}))

    def _in_clusters(self, shape: LaunchShape) -> LaunchShape:
        counts = zip_longest(shape.groups, trimmed(self._cluster_size), fillvalue=1)
        groups = tuple(count + -count % side for count, side in counts)
        return LaunchShape(groups, (*shape.group_size, 1, 1)[: len(groups)])

    def _wanted_extents(self, *, exact_only: bool = False) -> dict[int, int]:
        """The global sizes, by axis, that the user's own arguments call for."""
        extents: dict[int, int] = {}
        lengths = [
            self._given[name].size // element_size(member)
            for name, (variable, member) in self._members.items()
            if name in self._given and member.size is None and variable in self.usage.per_item
        ]
        if (shortest := min(lengths, default=0)) and self.usage.dimensions == 1:
            extents[0] = shortest
        for scalar, usage in self.usage.scalars.items():
            for use in (ScalarUse.EDGE, ScalarUse.BOUND):
                for axes in map(global_axes, usage.uses.get(use, ())):
                    if len(axes) == 1 and self._known.get(scalar, 0) > 0:
                        extents[axes[0]] = int(self._known[scalar])
                        if exact_only and use is ScalarUse.BOUND:
                            del extents[axes[0]]
        return extents

    def _single_changes(self, guess: Guess) -> list[tuple[ScalarArgument, int]]:
        """Each scalar's likeliest other value, then each one's next."""
        rows = [
            [(scalar, value) for value in dict.fromkeys(other_values(self.usage.scalars[scalar], guess.shape))]
            for scalar in self.free_scalars
            if not scalar.type.is_float
        ]
        changes = [change for column in zip_longest(*rows) for change in column if change]
        floats = [scalar for scalar in self.free_scalars if scalar in self.usage.float_pitches]
        return [(scalar, guess.shape.extent(0)) for scalar in floats] + changes

    def scalars(self, guess: Guess) -> dict[ScalarArgument, float]:
        return self._chosen(guess.shape, guess.sizing, guess.scalars)

    def _choose(
        self, shape: LaunchShape, sizing: Sizing, fixed: tuple[tuple[ScalarArgument, int], ...]
    ) -> dict[ScalarArgument, float]:
        return choose_scalars(self.usage, shape, sizing, self._known | dict(fixed))

    def _scalar_arguments(self, guess: Guess) -> dict[str, str]:
        values = self.scalars(guess)
        parts: defaultdict[Member, list[ScalarArgument]] = defaultdict(list)
        for scalar in self.free_scalars:
            if scalar.offset + scalar.type.size <= (scalar.member.size or MOST_PARAMETER_BYTES):
                parts[scalar.member].append(scalar)
        return {member.name: _packed(member, {part: values[part] for part in parts[member]}) for member in parts}

    def _picture(self, guess: Guess, variable: Variable, member: Member) -> str:
        """The argument for a texture, or for coordinates on the screen."""
        if variable in self.usage.written or type_name(member) not in (
            "float",
            *["int", "uint"] * bool(variable.extent),
        ):
            return ""
        sides, channels = self._image_sides(guess), element_size(member) // 4
        if variable.extent and variable.extent.name not in self._given:
            type = "int" if variable in self.usage.read_as_integers else type_name(member)
            return f"{type}[{variable.levels.texels(sides) * channels}]:{guess.inputs or 'random'}"
        if not (self.is_varying(variable) and channels > 1 and guess.inputs == "iota"):
            return ""
        width, height = sides
        centres = [((x + 0.5) / width, (y + 0.5) / height) for y in range(height) for x in range(width)]
        values = [value for centre in centres for value in (*centre, *[0.5] * (channels - 2))]
        return f"float[{len(values)}]:{','.join(map(str, values))}"

    def _image_sides(self, guess: Guess) -> Sizes:
        if self.kernel.is_fragment_shader:
            return guess.shape.groups[:2]
        return tuple(guess.shape.extent(axis) * factor for axis, factor in enumerate((*guess.zoom, 1)))

    def _fill(self, guess: Guess, variable: Variable, member: Member) -> tuple[str, str] | None:
        """A type and what follows the colon; None for zeros."""
        usage = self.usage
        if variable.space is Space.SHARED or variable.extent or not is_array(member):
            return None
        type = type_name(member)
        if (number := dict(guess.fills).get(variable)) is not None:
            type = "int" if TYPES[type].kind == "f" else type
            return type, str(np.array(number).astype(TYPES[type]))
        if variable in usage.indices & usage.read_as_integers and TYPES[type].kind == "f":
            type = "int"  # a struct that holds indices too
        if variable in usage.vacant and (vacant := usage.vacant[variable]).bits:
            return ("long" if vacant.type.bits == 64 else "int"), str(vacant.signed)
        if variable in usage.written:
            pattern = "" if variable in usage.signals else guess.outputs
        else:
            # Iota is distinct, sorted and fit to index with. But keys are meant to collide, and floats to divide by.
            pattern = guess.inputs or ("random" if TYPES[type].kind == "f" or variable in usage.keys else "iota")
        if pattern == "-1" and TYPES[type].kind == "u":
            pattern = str(np.iinfo(TYPES[type]).max)
        return (type, pattern) if pattern else None


def _packed(member: Member, values: Mapping[ScalarArgument, float]) -> str:
    """The text of a scalar, vector or struct that holds `values`."""
    end = max(scalar.offset + scalar.type.size for scalar in values)
    data = bytearray(member.size or -(-end // element_size(member)) * element_size(member))
    for scalar, value in values.items():
        largest = 1 if member.dtype == "bool" else scalar.type.mask >> 1
        bits = Constant.of(scalar.type, value if scalar.type.is_float else min(value, largest)).bits
        data[scalar.offset : scalar.offset + scalar.type.size] = bits.to_bytes(scalar.type.size, "little")
    type = type_name(member)
    is_uniform = all(scalar.type.is_float == (TYPES[type].kind == "f") for scalar in values)
    if not is_uniform or len(data) % TYPES[type].itemsize:
        type = "uchar" if len(data) % 4 else "uint"
    numbers = np.frombuffer(data, TYPES[type])
    text = ",".join(map(str, numbers))
    return text if type == type_name(member) and not is_array(member) else f"{type}[{len(numbers)}]:{text}"
