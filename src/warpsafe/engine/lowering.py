"""IR -> bytecode: runs the last passes, lays the blocks out, and fills the tables that the core reads.

Each instruction becomes one of the bytecode's, and none is moved, since an optimizer that moves the exit of a spin loop
can change whether it hangs. Only a load of a constant that nobody writes is taken out, and done at the launch.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from warpsafe.engine.effort import effort_of
from warpsafe.engine.program import Preloaded, Program, VariableUsage, are_torn, table
from warpsafe.engine.records import Code, LoopTable, Site
from warpsafe.engine.slots import RegisterSlots
from warpsafe.errors import InputError
from warpsafe.frontends.languages import rules_of
from warpsafe.ir import (
    EVERY_SPACE,
    Access,
    Address,
    Block,
    Constant,
    Function,
    Instruction,
    Language,
    Leniency,
    Op,
    Order,
    Position,
    Reduction,
    Register,
    Scope,
    SizeOf,
    Space,
    Sync,
    Value,
    Variable,
)
from warpsafe.ir.ops import COLLECTIVES, PURE, Queue
from warpsafe.passes.bypasses import record_bypasses
from warpsafe.passes.flow import Traffic
from warpsafe.passes.loops import BlockOrder, ElseFirst, Loop
from warpsafe.passes.memory_rules import apply_memory_rules
from warpsafe.passes.overflows import check_overflows
from warpsafe.passes.picks import mark_picks
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.restricted import watch_restricted
from warpsafe.passes.slices import is_spin, slice_of
from warpsafe.passes.unset import mark_unset_variables

MAX_VARIABLES = (1 << 15) - 1
TRIP_MIXER = 0x1E3779B97F4A7C15  # hashes the outer loops' trips into an inner loop's count


def lower(
    function: Function,
    language: Language,
    *,
    else_first: ElseFirst = False,
    maximal: bool = False,
    square_quads: bool = False,
    withheld: Leniency = Leniency.NONE,
    preloads: bool = True,
    checks_overflows: bool = False,
) -> Program:
    """Uses up `function`. The first two options are those of `BlockOrder`. The `withheld` leniencies do not hold."""
    watch_restricted(function)
    ranks = record_bypasses(function) if rules_of(language).barriers_skip_returned_lanes else {}
    traffic = Traffic(function)
    apply_memory_rules(function, traffic, language, withheld)
    if checks_overflows:  # only now, since the memory rules would take a check for a use of the value
        check_overflows(function)
    unset_variables = mark_unset_variables(function)
    picks = mark_picks(function) if any(_may_mark(each, traffic) for each in function.instructions()) else set()
    layout = BlockOrder(function, else_first=else_first, maximal=maximal)
    lowering = Lowering(function, traffic, layout, ranks, picks, preloads=preloads)
    return lowering.program(unset_variables, square_quads=square_quads)


class Lowering:
    def __init__(
        self,
        function: Function,
        traffic: Traffic,
        layout: BlockOrder,
        ranks: dict[Instruction, int],
        picks: set[Instruction],
        *,
        preloads: bool,
    ) -> None:
        self.traffic = traffic
        self.layout = layout
        self.ranks = ranks
        self.picks = picks
        self.regions = {variable: number for number, variable in enumerate(traffic.provenance.variables, 1)}
        if len(self.regions) > MAX_VARIABLES:
            raise InputError(f"{function.name} has over {MAX_VARIABLES:,} arrays, with its calls expanded")
        self.slices = {loop: slice_of(loop, traffic) for loop in layout.loops}
        deciding: defaultdict[Register, tuple[Loop, ...]] = defaultdict(tuple)
        for loop, registers in self.slices.items():
            for register in registers:
                deciding[register] += (loop,)
        self.slots = RegisterSlots(function, deciding)
        loads = traffic.accesses if preloads else ()
        self.preloaded = {load.result: value for load in loads if (value := self._preloadable(load))}
        self.headed = {loop.header: loop for loop in layout.loops}
        self.numbers = {loop: number for number, loop in enumerate(layout.loops)}
        # Lanes must meet a barrier on the same trip, so the loops around one count their trips.
        self.trips = {
            loop: self.slots.add()
            for loop in layout.loops
            if any(instruction.op is Op.BARRIER for instruction in loop.instructions())
        }

        self.code: list[Code] = []
        self.positions: list[Position] = []
        self.sites: dict[Instruction, Site] = {}
        self.origins: dict[int, Instruction] = {}
        self.partial_stores: set[int] = set()
        self.site_regions: list[int] = []
        self.region_runs: dict[frozenset[Variable], int] = {}  # where each starts
        self.constants: dict[int | Address | SizeOf | Preloaded, int] = {0: 0}
        self.starts: dict[Block | Loop, int] = {}  # of a loop: where its lanes meet to go round
        self.tops: dict[Loop, int] = {}
        self.jumps: list[tuple[Code, list[Block | Loop]]] = []

    def program(self, unset_variables: int, *, square_quads: bool) -> Program:
        order = self.layout.order
        for part, following in zip(order, [*order[1:], None], strict=True):
            self.starts[part] = len(self.code)
            if isinstance(part, Loop):
                self._close_loop(part)
            else:
                self._block(part, following)
        for code, targets in self.jumps:
            code.target, code.otherwise = self.starts[targets[0]], self.starts[targets[-1]]

        loops, slices = self._loop_tables()
        usages = self._usages()
        orderings = [site for site in self.sites.values() if site.atomic or site.op == Op.FENCE]
        written = {usage.variable.space for usage in usages if usage.is_written}
        return Program(
            code=table(Code, self.code),
            site_table=table(Site, [Site(Op.LOAD), *self.sites.values()]),
            site_regions=np.array(self.site_regions, np.int64),
            site_names=list(self.region_runs),
            loop_table=table(LoopTable, loops),
            slices=np.array(slices, np.int64),
            constants=list(self.constants),
            register_count=self.slots.count,
            trip_counters=len(self.trips),
            usages=usages,
            synchronizes=any(map(_is_release, self.sites.values())),
            has_cluster_scope=any(site.is_cluster_wide for site in self.sites.values()),
            has_spins=any(loop.spins for loop in loops),
            has_square_quads=square_quads,
            narrowest_scope=Scope(max(min((site.scope for site in orderings), default=Scope.DEVICE), Scope.SUBGROUP)),
            written_spaces=Space(sum(written)) & EVERY_SPACE,
            traffic=self.traffic,
            positions=self.positions,
            # No site has the number 0, so that no record of an access is 0.
            sites=[Instruction(Op.RETURN, None, (), self.positions[0]), *self.sites],
            loops=self.layout.loops,
            origins=self.origins,
            partial_stores=self.partial_stores,
            unset_variables=unset_variables,
        )

    def _preloadable(self, load: Instruction) -> Preloaded | None:
        address, result = load.args[0], load.result
        if load.op is not Op.LOAD or not result or not isinstance(address, Address) or load.access.volatile:
            return None
        variable, size = address.variable, result.type.size
        is_written = self.traffic.provenance.home(variable) in self.traffic.written
        is_fixed = variable.space is Space.CONSTANT and not is_written and not load.access.atomic
        fits = 0 <= address.offset <= (variable.size or 0) - size and address.offset % size == 0
        is_alone = len(self.traffic.flow.assignments[result]) == 1
        return Preloaded(variable, address.offset, result.type) if is_fixed and fits and is_alone else None

    def _block(self, block: Block, following: Block | Loop | None) -> None:
        loop = self.layout.innermost.get(block)
        if loop and loop.header is block:
            self._open_loop(loop)
        *body, end = block.instructions
        for instruction in body:
            if instruction.result not in self.preloaded:
                self._emit(self._translate(instruction, loop), instruction.position)
        targets = [self._destination(block, target) for target in end.targets]
        if end.op is not Op.JUMP or targets[0] is not following:
            operands = [self._operand(arg) for arg in end.args] or [self._constant(0)] * 2
            code = Code(end.op, 0, *operands)
            code.only_picks = end in self.picks
            self._emit(code, end.position)
            if targets:
                self.jumps.append((code, targets))

    def _destination(self, source: Block, target: Block) -> Block | Loop:
        loop = self.headed.get(target)
        return loop if loop and source in loop.members else target

    def _open_loop(self, loop: Loop) -> None:
        if loop in self.trips:
            outer, mixer = self._trip_operand(loop.parent), self._constant(TRIP_MIXER)
            self._emit(Code(Op.MUL, self.trips[loop], outer, mixer, bits=64, operand_bits=64), loop.position)
        self.tops[loop] = len(self.code)

    def _close_loop(self, loop: Loop) -> None:
        if trips := self.trips.get(loop):
            self._emit(Code(Op.ADD, trips, trips, self._constant(1), bits=64, operand_bits=64), loop.position)
        self._emit(Code(Op.JUMP, target=self.tops[loop], detail=self.numbers[loop]), loop.position)

    def _trip_operand(self, loop: Loop | None) -> int:
        return self.trips[loop] if loop else self._constant(0)

    def _emit(self, code: Code, position: Position) -> None:
        self.code.append(code)
        self.positions.append(position)

    def _translate(self, instruction: Instruction, loop: Loop | None) -> Code:
        op, result, args = instruction.op, instruction.result, instruction.args
        code = Code(op, self.slots.of[result] if result else 0, *map(self._operand, args))
        code.bits = code.operand_bits = 64
        if args:
            code.bits = args[-1].type.bits
            code.operand_bits = args[1 if op is Op.OFFSET else 0].type.bits
        if result:
            code.bits = result.type.bits
        code.effort = effort_of(instruction)
        if op is Op.BARRIER:
            code.a = self._trip_operand(loop)
        if _may_mark(instruction, self.traffic):
            code.may_mark, self.origins[len(self.code)] = True, instruction
        if op is Op.STORE and instruction.access.incidental:
            self.partial_stores.add(len(self.code))
        if op not in PURE:
            self.sites[instruction] = self._site(instruction, loop)
            code.detail = len(self.sites)
        return code

    def _site(self, instruction: Instruction, loop: Loop | None) -> Site:
        site = Site(instruction.op, rank=self.ranks.get(instruction, 0))
        match instruction.detail:
            case Sync(spaces, scope, order, leniencies=leniencies) as sync:
                site = replace(site, is_aligned=sync.is_aligned, is_vote=sync.is_vote)
                site = replace(site, ends_products=sync.ends_products, is_cluster_wide=sync.is_cluster_wide)
                return replace(site, spaces=spaces, scope=scope, order=order, leniencies=leniencies)
            case Reduction(combine, cluster):
                return replace(site, combine=combine, cluster=cluster)
            case Queue() as queue:
                return replace(site, queue=queue)
            case Access() as access:
                provenance = self.traffic.provenance
                size, variables = accessed_type(instruction).size, provenance.names(instruction.args[0])
                if variables not in self.region_runs:
                    self.region_runs[variables] = len(self.site_regions)
                    self.site_regions += sorted(self.regions[provenance.home(each)] for each in variables)
                return Site(
                    op=instruction.op,
                    size=size,
                    align=access.align or size,
                    atomic=access.atomic,
                    is_volatile=access.volatile,
                    scope=max(access.scope, access.carried),
                    order=access.order,
                    failure_order=access.failure_order,
                    spaces=access.spaces,
                    combine=access.combine,
                    is_copy=access.is_copy,
                    is_collective=access.is_collective,
                    queue=access.queue,
                    in_async_proxy=access.in_async_proxy,
                    is_cluster_wide=access.is_cluster_wide,
                    is_of_cluster=access.is_of_cluster,
                    confirmed=Leniency.CONFIRMED_READ in access.leniencies,
                    leniencies=access.leniencies,
                    nonprivate=access.nonprivate,
                    reads_back=access.reads_back,
                    half=access.half,
                    is_read_only=access.is_read_only,
                    needs_own_fence=access.needs_own_fence,
                    meets_read_cache=access.meets_read_cache,
                    unchecked=access.unchecked or access.is_unused,
                    is_unused=access.is_unused,
                    used=self.traffic.is_used(instruction),
                    decides=loop is not None and instruction.result in self.slices[loop.nest()[-1]],
                    regions_start=self.region_runs[variables],
                    regions_end=self.region_runs[variables] + len(variables),
                )
        return site

    def _operand(self, value: Value) -> int:
        if isinstance(value, Register):
            return self._constant(self.preloaded[value]) if value in self.preloaded else self.slots.of[value]
        return self._constant(value.bits if isinstance(value, Constant) else value)

    def _constant(self, value: int | Address | SizeOf | Preloaded) -> int:
        return ~self.constants.setdefault(value, len(self.constants))

    def _loop_tables(self) -> tuple[list[LoopTable], list[int]]:
        loops: list[LoopTable] = []
        slices: list[int] = []
        for loop in self.layout.loops:
            instructions = list(loop.instructions())
            start = len(slices)
            slices += {self.slots.of[each.result] for each in instructions if each.result in self.slices[loop]}
            spins = is_spin(loop, self.traffic)
            converges = any(each.op in COLLECTIVES for each in instructions)
            waits_nearby = spins and all(each.access.is_barrier for each in filter(self.traffic.listens, instructions))
            loops.append(LoopTable(loop.depth, spins, converges, start, len(slices), waits_nearby))
        return loops, slices

    def _usages(self) -> list[VariableUsage]:
        sites: defaultdict[Variable, list[Site]] = defaultdict(list)
        sized: defaultdict[Variable, list[Site]] = defaultdict(list)  # a torn barrier shows by its seal
        for access, variables in self.traffic.accesses.items():
            if access in self.sites:
                for variable in variables:
                    sites[variable].append(self.sites[access])
                    if not access.access.is_barrier:
                        sized[variable].append(self.sites[access])
        has_peers = any(site.is_of_cluster for site in self.sites.values())
        written = self.traffic.written
        return [
            _usage(each, each in written, sites[each], _has_mixed_sizes(sized[each]), has_peers)
            for each in self.regions
        ]


def _has_mixed_sizes(sites: list[Site]) -> bool:
    atomics = {(site.op, site.size): site for site in sites if site.atomic}.values()
    return any(are_torn(one, other) for one in atomics for other in atomics)


def _usage(
    variable: Variable, is_written: bool, sites: list[Site], has_mixed_sizes: bool, has_peers: bool
) -> VariableUsage:
    is_shared = variable.space is Space.SHARED
    is_polled = any(site.atomic or (site.is_volatile and site.decides) for site in sites)
    reach = Scope.WORKGROUP if is_shared and not has_peers else Scope.DEVICE
    return VariableUsage(
        variable,
        is_written=is_written and variable.space is not Space.CONSTANT,
        is_watched=variable.checked and variable.space in EVERY_SPACE and (is_written or is_shared or is_polled),
        has_atomics=any(site.atomic for site in sites),
        has_mixed_sizes=has_mixed_sizes,
        has_copies=any(site.is_copy for site in sites),
        may_be_polled=any(site.decides for site in sites),
        is_coherent=all(site.scope >= reach and (is_shared or not site.is_cluster_wide) for site in sites),
        granule=min((min(site.align, site.size) for site in sites), default=8),
    )


def _may_mark(instruction: Instruction, traffic: Traffic) -> bool:
    spaces = {variable.space for variable in traffic.accesses.get(instruction, ())}
    return instruction.op in (Op.UNDEFINED_IF, Op.SHUFFLE, Op.MEET_SHUFFLE) or bool(
        spaces & {Space.SHARED, Space.PRIVATE}
    )


def _is_release(site: Site) -> bool:
    return site.op != Op.BARRIER and bool(site.order & Order.RELEASE)
