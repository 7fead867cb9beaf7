"""How a kernel uses its ids, scalars and buffers."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import field
from enum import Enum, auto
from functools import cached_property
from math import gcd

from warpsafe.classes import dataclass
from warpsafe.inputs.guess.origins import COPIES, DIVISIONS, REMAINDERS, SHIFTS, Id, LoopMark, Origins, ScalarArgument
from warpsafe.ir import Constant, Function, Instruction, Kernel, Op, Register, Space, Value, Variable
from warpsafe.ir.ops import ACCESSES, CHECKS, COLLECTIVES, COMPARISONS, PURE
from warpsafe.passes import prepare
from warpsafe.passes.flow import Flow, Traffic
from warpsafe.passes.promote import accessed_type

WIDE_MASK = 1 << 20  # as in `__umul24`
MOST_FACTORS = 6
WIDEST_TILE = 256
Line = tuple[str, int]
INTEGER_COMPARISONS = {op for op in COMPARISONS if op.form == "bNN"}
COUNTED = {Op.GROUP_SIZE: Op.LOCAL_ID, Op.GROUP_COUNT: Op.GROUP_ID}


class ScalarUse(Enum):
    """What an integer scalar `n` is for. Of several uses, the first in this list decides its value."""

    SHIFT = auto()  # 1 << n
    RADIUS = auto()  # if (local_id < n) tile[local_id + n]
    PARTNER = auto()  # id ^ n
    ROW_LENGTH = auto()  # id / n
    BOUND = auto()  # if (id < n)
    EDGE = auto()  # if (id == n - 1)
    SWEEP = auto()  # for (i = id; i < n; i += size)
    STEP = auto()  # i += n
    MODULUS = auto()  # x % n, x & (n - 1)
    PITCH = auto()  # id * n
    SPAN = auto()  # for (i = 0; i < n; i += TILE)
    TRIPS = auto()  # for (i = 0; i < n; i++)
    CHOICE = auto()  # if (id == n)
    OFFSET = auto()  # id + n


@dataclass
class ScalarUsage:
    uses: dict[ScalarUse, set[frozenset[Id]]] = field(default_factory=dict)  # each with the ids that it meets there
    constants: set[int] = field(default_factory=set)  # that it is compared with
    is_a_mask: bool = False  # it meets an id in `&` or `^`
    places_writes: bool = False  # it is in an address of memory that the kernel writes
    unit: int = 1  # what it must be a multiple of for accesses to be aligned, as a stride in bytes must
    has_its_sign_tested: bool = False
    counts_bytes: bool = False
    step: int = 0  # the largest constant by which a loop that it ends moves on
    range_end: float | None = None  # 1 and 0 for the floats of `high - low`, which is often a divisor

    @cached_property
    def main_use(self) -> ScalarUse | None:
        """The one that decides its value. Ask only when all are known."""
        uses = self.uses
        if ScalarUse.OFFSET in uses and any(
            all(found.op is Op.LOCAL_ID for found in ids) for ids in uses.get(ScalarUse.BOUND, ())
        ):
            return ScalarUse.RADIUS
        use = next((use for use in ScalarUse if use in uses), None)
        if use is ScalarUse.PITCH and ScalarUse.TRIPS in uses and not any(uses[use]):
            return ScalarUse.TRIPS  # the side of a small table that every lane walks
        if use is ScalarUse.PITCH and ScalarUse.SPAN in uses and self.step > 1 and not self.places_writes:
            return ScalarUse.SPAN  # a matrix product's inner size, whose rows are only read
        return use

    @property
    def is_a_mode(self) -> bool:
        """It only picks a branch, and no host promises that a branch is never taken."""
        return bool(self.constants) and not self.uses

    @property
    def is_a_span(self) -> bool:
        """It may say how far apart two parts of an array lie."""
        return not self.uses.keys().isdisjoint(
            (ScalarUse.PITCH, ScalarUse.OFFSET, ScalarUse.STEP, ScalarUse.MODULUS, ScalarUse.ROW_LENGTH)
        )

    @property
    def may_count_groups(self) -> bool:
        met = (ids for each in self.uses.values() for ids in each)
        return (
            not self.uses or ScalarUse.PITCH in self.uses or any({Op.GROUP_ID} == {id.op for id in ids} for ids in met)
        )


class KernelUsage:
    def __init__(self, kernel: Kernel) -> None:
        function = prepare(kernel)
        self._traffic = Traffic(function)
        self.origins = Origins(function, self._traffic)
        self.scalars: defaultdict[ScalarArgument, ScalarUsage] = defaultdict(ScalarUsage)
        self.float_pitches: set[ScalarArgument] = set()  # floats that multiply a row's number, as a resolution does
        self.ids: set[Id] = set()
        self.lines: set[Line] = set()  # of the accesses and barriers that a good launch runs
        self.likely_lanes, self.most_lanes = kernel.likely_lanes, kernel.most_lanes
        self.launched_sizes = [each.group_size for each in kernel.written_launches]
        self.has_atomics = False
        self.writes_atomically = False  # where other groups can see it
        self.has_collectives = False
        has_barriers = any(each.op is Op.BARRIER for each in function.instructions())
        self.combines_subgroups = has_barriers or any(
            each.space is Space.SHARED and each.checked for each in self._traffic.written
        )
        self.written = self._traffic.written
        self.signals: set[Variable] = set()  # locks and flags, whose first value has a meaning
        self.polls_the_system: list[Variable] = []  # those of them that the host or another GPU may set
        self._factors: Counter[int] = Counter()
        self.vacant: dict[Variable, Constant] = {}  # what its first compare-and-swap expects to find
        self.indices: set[Variable] = set()  # their data goes into addresses
        self.read_as_integers: set[Variable] = set()
        self.keys: set[Variable] = set()  # their data picks a word to lock or to update
        self.per_item: set[Variable] = set()  # indexed by the global id
        self.tiles: dict[Variable, int] = {}  # the lengths of shared arrays that are indexed by an id
        self.sides: defaultdict[int, list[int]] = defaultdict(list)  # by axis, constants that may be the group's size
        self.subgroup_size = kernel.subgroup_size
        self.tile = 1  # the largest constant by which a group's id is multiplied, up to a tile's side
        self._last_row = 0  # the highest number in a test such as `local_y == 3`
        self._picks_a_column = False  # as `local_x == 0` does
        self._tile_ids: set[Id] = set()  # those that pick the shared word which a lane stores
        self._ranked: set[Op] = set()  # the ids whose y is multiplied by their own size along x
        self._loaded: set[Value] = set()
        self._ids_together: set[frozenset[Id]] = set()
        self._tests = _own_values(function, self._traffic.flow)
        for instruction in function.instructions():
            self._note(instruction)
        for op in self._ranked | ({Op.GROUP_ID} if kernel.is_cooperative or kernel.cluster else set()):
            # Cooperative groups rank a lane by all three axes, which says nothing of the launch's shape.
            upper = {Id(op, 1), Id(op, 2)}
            if all(ids >= {Id(op, 0), *upper} for ids in self._ids_together if ids & upper):
                self.ids -= upper
                self._tile_ids -= upper
        for counter, step in self.origins.counters.items():
            if step.op is Op.ADD:
                increments = [arg for arg in step.args if LoopMark.COUNTER not in self.origins.of(arg)]
                self._use(ScalarUse.STEP, *increments, meeting=counter)
                self._note_side(counter, *increments, is_step=True)

    @property
    def dimensions(self) -> int:
        return 1 + max((found.axis for found in self.ids), default=0)

    @property
    def factors(self) -> list[int]:
        """The constants by which the kernel most often multiplies, the smallest first."""
        return sorted(factor for factor, _ in self._factors.most_common(MOST_FACTORS))

    @property
    def lane_axes(self) -> list[int]:
        """Along any other axis, a group's lanes would all do the same, or use the same shared words."""
        if self.named_rows:
            return [0, 1]
        lanes = {found for found in self._tile_ids if found.op is Op.LOCAL_ID} or set(self.ids)
        if self._picks_a_column:
            lanes.add(Id(Op.LOCAL_ID, 0))
        return sorted(found.axis for found in lanes if found.op is Op.LOCAL_ID) or [0]

    @property
    def named_rows(self) -> int:
        """How many rows a group has, if they are told apart by tests, and not by where they store in shared memory."""
        is_flat = {found for found in self._tile_ids if found.op is Op.LOCAL_ID} == {Id(Op.LOCAL_ID, 0)}
        return self._last_row + 1 if is_flat and self._last_row else 0

    def folds_groups(self, addresses: Iterable[Value]) -> bool:
        """Whether some of the low bits of a group's id are all that is kept of it, on the way to them."""
        flow = self._traffic.flow
        steps = (each for register in flow.sources(addresses) for each in flow.assignments.get(register, ()))
        folded = (self.origins.among(Id, *each.args) for each in steps if _drops_bits(each))
        return any(found.op is Op.GROUP_ID for ids in folded for found in ids)

    @cached_property
    def folds_its_output(self) -> bool:
        return self.folds_groups(each.args[0] for each in self._global_stores)

    @cached_property
    def wraps_its_output(self) -> bool:
        """Whether low bits are all that a store keeps of some group's id, so that far groups must meet."""
        return self.folds_its_output and any(self.wraps(each.args[0]) for each in self._global_stores)

    def wraps(self, address: Value, *, by_constants: bool = False) -> bool:
        flow = self._traffic.flow
        whole: set[Id] = set()
        seen: set[Register] = set()
        pending = [address]
        while pending:
            if not isinstance(value := pending.pop(), Register) or value in seen:
                continue
            seen.add(value)
            for step in flow.assignments.get(value, ()):
                if step.op is Op.GROUP_ID:
                    whole |= self.origins.among(Id, value)
                elif not _drops_bits(step) or (by_constants and not isinstance(step.args[-1], Constant)):
                    pending += step.args
        return any(each.op is Op.GROUP_ID for each in self.origins.among(Id, address) - whole)

    @property
    def _global_stores(self) -> list[Instruction]:
        stores = ((each, found) for each, found in self._traffic.accesses.items() if each.op is Op.STORE)
        return [each for each, found in stores if any(variable.space is Space.GLOBAL for variable in found)]

    def tells_apart(self, op: Op) -> bool:
        return any(found.op is op for found in self.ids)

    def _note(self, instruction: Instruction) -> None:
        op, args, origins = instruction.op, instruction.args, self.origins
        if instruction.result:
            self.ids |= origins.among(Id, instruction.result)
            if op is Op.LOAD:
                for scalar in origins.among(ScalarArgument, instruction.result):
                    self.scalars.setdefault(scalar, ScalarUsage())
        if op in ACCESSES:
            self._note_access(instruction)
        elif op is Op.BARRIER:
            self.lines.add(instruction.position[:2])
        elif op in COLLECTIVES:
            self.has_collectives = True
        elif op in INTEGER_COMPARISONS and instruction.result in self._tests:
            self._note_comparison(op, *args)
            self._note_comparison(op, *args[::-1])
            if op is Op.SLT and args[1] == Constant(args[1].type, 0):
                self._note_sign_test(args[0])
            elif op is Op.SLE and args[0] == Constant(args[0].type, 0):
                self._note_sign_test(args[1])
        elif op in (Op.FLT, Op.FLE):
            for limit, other in (args, args[::-1]):
                if self._is_coordinate(other) and origins.of(limit) == origins.among(ScalarArgument, limit):
                    self._use(ScalarUse.BOUND, limit, meeting=other)
        elif op is Op.FSUB and all(
            len(origins.of(arg)) == len(origins.among(ScalarArgument, arg)) == 1 for arg in args
        ):
            for arg, end in zip(args, (1.0, 0.0), strict=True):
                self.scalars[origins.among(ScalarArgument, arg).pop()].range_end = end
        elif op is Op.FMUL:
            for factor, other in (args, args[::-1]):
                if not origins.positions(factor) and any(found.axis for found in origins.positions(other)):
                    self.float_pitches |= origins.among(ScalarArgument, factor)
        elif op in SHIFTS:
            self._use(ScalarUse.SHIFT, args[1])
        elif op in DIVISIONS and origins.positions(args[0]) and not origins.positions(args[1]):
            self._use(ScalarUse.ROW_LENGTH, args[1])
        elif op in REMAINDERS or (op in DIVISIONS and origins.of(args[0]) - origins.among(ScalarArgument, args[0])):
            self._use(ScalarUse.MODULUS, args[1])
        elif op in (Op.XOR, Op.AND, Op.MUL, Op.ADD, Op.SUB, Op.OFFSET):
            self._note_arithmetic(op, *args[:2])
            self._note_arithmetic(op, *args[1::-1])
        if op in (Op.MUL, Op.SHL) and origins.positions(*args):
            constants = [arg for arg in args[op is Op.SHL :] if isinstance(arg, Constant)]
            factors = (each.signed if op is Op.MUL else 1 << each.bits % 32 for each in constants)
            self._factors.update(each for each in factors if 1 < each < 1 << 16)
        if op is Op.MUL:
            self._note_rank(*args)
            self._note_rank(*args[::-1])
            self._note_side(*args)
            self._note_side(*args[::-1])

    def _note_rank(self, value: Value, size: Value) -> None:
        made = self.origins.definition(size)
        if made and made.op in COUNTED and made.args[0] == Constant(made.args[0].type, 0):
            self._ranked |= {COUNTED[made.op]} & {found.op for found in self.origins.positions(value) if found.axis}

    def _note_side(self, value: Value, *sizes: Value, is_step: bool = False) -> None:
        """As in `32 * group_id`, `32 * local_y + local_x` or `for (i = local_id; ...; i += 32)`."""
        ids = self.origins.positions(value)
        if not ids and not is_step and LoopMark.COUNTER in self.origins.of(value):  # tile[local_id + 192 * i]
            self.sides[0] += [size.signed for size in sizes if isinstance(size, Constant) and size.signed % 32 == 0]
        for size in sizes if len(ids) == 1 else ():
            ((op, axis),) = ids
            if isinstance(size, Constant) and size.signed > 1 and (op is Op.LOCAL_ID or not is_step):
                if op is Op.GROUP_ID and size.signed <= WIDEST_TILE:
                    self.tile = max(self.tile, size.signed)
                self.sides[axis - 1 if op is Op.LOCAL_ID and not is_step else axis].append(size.signed)

    def _is_coordinate(self, value: Value) -> bool:
        """Whether it is an id as a float, or a pixel's centre."""
        made = self.origins.definition(value)
        if made and made.op is Op.FADD and isinstance(made.args[1], Constant):
            made = self.origins.definition(made.args[0])
        return bool(made and made.op in (Op.U2F, Op.S2F) and self.origins.positions(value))

    def _note_arithmetic(self, op: Op, value: Value, other: Value) -> None:
        origins = self.origins
        if origins.positions(value) or LoopMark.COUNTER in origins.of(value):
            return
        for scalar in (
            origins.among(ScalarArgument, value) if op in (Op.AND, Op.XOR) and origins.positions(other) else ()
        ):
            self.scalars[scalar].is_a_mask = True
        if op is Op.AND and not isinstance(other, Constant):
            self._use(ScalarUse.MODULUS, value)
        elif op is Op.MUL and (origins.positions(other) or origins.of(other) - origins.among(ScalarArgument, other)):
            self._use(ScalarUse.PITCH, value, meeting=other)
        elif origins.positions(other):
            self._use(ScalarUse.PARTNER if op is Op.XOR else ScalarUse.OFFSET, value)

    def _note_comparison(self, op: Op, limit: Value, other: Value) -> None:
        origins = self.origins
        self._ids_together.add(origins.positions(other))
        marks = origins.of(limit) | origins.of(other)
        if origins.positions(limit):
            return
        if op in (Op.EQ, Op.NE) and isinstance(limit, Constant):
            if origins.of(other) == {Id(Op.LOCAL_ID, 1)}:
                self._last_row = max(self._last_row, limit.signed)
            elif origins.of(other) == {Id(Op.LOCAL_ID, 0)} and (made := origins.definition(other)):
                self._picks_a_column |= made.op is Op.LOCAL_ID
        if origins.positions(other):
            use = (
                ScalarUse.SWEEP
                if LoopMark.COUNTER in marks
                else ScalarUse.EDGE
                if op in (Op.EQ, Op.NE)
                else ScalarUse.BOUND
            )
            made = origins.definition(limit)
            self._use(
                ScalarUse.CHOICE if use is ScalarUse.EDGE and made and made.op is Op.LOAD else use, limit, meeting=other
            )
        elif LoopMark.COUNTER in marks:
            self._use(ScalarUse.SPAN if LoopMark.COARSE in marks else ScalarUse.TRIPS, limit)
            self._note_step(limit, other)
        elif isinstance(other, Constant):
            for scalar in origins.among(ScalarArgument, limit):
                self.scalars[scalar].constants.add(other.signed)

    def _note_sign_test(self, value: Value) -> None:
        made = self.origins.definition(value)
        if made and made.op is Op.LOAD and (scalar := self.origins.scalar(made)):
            self.scalars[scalar].has_its_sign_tested = True

    def _note_step(self, limit: Value, counter: Value) -> None:
        made = self.origins.definition(counter)
        source = made.args[0] if made and made.op in COPIES else counter
        step = self.origins.counters.get(source) if isinstance(source, Register) else None
        sizes = [each.signed for each in step.args if isinstance(each, Constant)] if step and step.op is Op.ADD else []
        for scalar in self.origins.among(ScalarArgument, limit):
            self.scalars[scalar].step = max([self.scalars[scalar].step, *sizes])

    def _note_access(self, access: Instruction) -> None:
        op, (address, *values), origins = access.op, access.args, self.origins
        variables = self._traffic.accesses[access]
        if any(variable.space & (Space.GLOBAL | Space.SHARED | Space.IMAGE) for variable in variables):
            self.lines.add(access.position[:2])
        is_swap = op is Op.CAS or (op is Op.UPDATE and access.access.combine is Op.MOVE)
        self.has_atomics |= access.access.atomic or op in (Op.UPDATE, Op.CAS)
        if any(variable.space & (Space.GLOBAL | Space.IMAGE) for variable in variables):
            self.writes_atomically |= op is not Op.LOAD and (access.access.atomic or op is not Op.STORE)
        if is_swap or (op is not Op.UPDATE and (access.access.atomic or access.access.volatile)):
            self.signals |= variables
        if access.access.is_system_wide and access.result:
            self.polls_the_system += sorted(variables.difference(self.polls_the_system), key=lambda each: each.name)
        if op is Op.CAS and isinstance(values[0], Constant):
            self.vacant = dict.fromkeys(variables, values[0]) | self.vacant
        self.indices |= origins.among(Variable, address)
        for scalar in origins.among(ScalarArgument, address) if variables & self.written else ():
            self.scalars[scalar].places_writes = True
        self._note_units(address, access.access.align or accessed_type(access).size)
        if is_swap or (op is Op.STORE and address in self._loaded and LoopMark.COUNTER not in origins.of(address)):
            self.keys |= origins.among(Variable, address)
        if op is Op.LOAD:
            self._loaded.add(address)
            if not accessed_type(access).is_float:
                self.read_as_integers |= variables
        ids = origins.positions(address)
        self._ids_together.add(ids)
        if ids == {Id(Op.LOCAL_ID, 0), Id(Op.GROUP_ID, 0)}:
            self.per_item |= variables
        for variable in variables:
            if op is Op.STORE and variable.space is Space.SHARED and variable.checked:
                self._tile_ids |= ids
            if ids and variable.space is Space.SHARED and variable.size and variable.checked:
                self.tiles.setdefault(variable, variable.size // self._element_size(access))

    def _note_units(self, address: Value, alignment: int) -> None:
        made = self.origins.definition(address)
        while made and made.op is Op.OFFSET and isinstance(stride := made.args[2], Constant):
            for scalar in self.origins.among(ScalarArgument, made.args[1]):
                self.scalars[scalar].unit = max(self.scalars[scalar].unit, alignment // gcd(alignment, stride.signed))
                self.scalars[scalar].counts_bytes |= stride.signed == 1
            made = self.origins.definition(made.args[0])

    def _element_size(self, access: Instruction) -> int:
        address = self.origins.definition(access.args[0])
        while address and address.op is Op.OFFSET and isinstance(address.args[1], Constant):
            address = self.origins.definition(address.args[0])  # a field of the element
        if address and address.op is Op.OFFSET and isinstance(stride := address.args[2], Constant):
            return max(stride.signed, accessed_type(access).size)
        return accessed_type(access).size

    def _use(self, use: ScalarUse, *values: Value, meeting: Value | None = None) -> None:
        ids = self.origins.positions(meeting) if meeting else frozenset()
        for scalar in self.origins.among(ScalarArgument, *values):
            self.scalars[scalar].uses.setdefault(use, set()).add(ids)


def _own_values(function: Function, flow: Flow) -> set[Register]:
    """Those that the source computes. The rest only serve checks, as a divisor's comparison with zero does."""
    found: set[Register] = set()
    pending = [each for each in function.instructions() if each.op is Op.ASSERT or each.op not in PURE | CHECKS]
    while pending:
        step = pending.pop()
        for value in step.args[:1] if step.op is Op.UNDEFINED_IF else step.args:
            if isinstance(value, Register) and value not in found:
                found.add(value)
                pending += flow.assignments.get(value, ())
    return found


def _drops_bits(step: Instruction) -> bool:
    if step.op is Op.ZEXT:
        return step.result is not None and step.result.type.bits < 32
    is_wide = any(isinstance(each, Constant) and each.bits >= WIDE_MASK for each in step.args)
    return step.op in (*REMAINDERS, Op.AND) and not is_wide
