"""The forms in which a kernel is run: as written, as a compiler might change it, and as a programmer might fix it.

Of a compiler's optimizations only jump threading is tried, since it can turn a working lock into a hang. What any other
would do to the kernel is not seen here; `warpsafe audit` looks at real compilers' output.
"""

from dataclasses import replace
from enum import Flag, StrEnum, auto
from functools import cached_property, lru_cache

from warpsafe.engine.lowering import lower
from warpsafe.engine.program import Program
from warpsafe.ir import (
    EVERY_SPACE,
    NO_ALIASING,
    Access,
    Aliasing,
    Breach,
    Dim3,
    Function,
    Instruction,
    Kernel,
    Leniency,
    Op,
    Order,
    Position,
    Rule,
    Scope,
    Sync,
)
from warpsafe.ir.ops import COLLECTIVES
from warpsafe.launch.aliasing import aliasing_of
from warpsafe.launch.model import NO_OFFSET, Launch
from warpsafe.passes import prepare_for
from warpsafe.passes.flow import Traffic
from warpsafe.passes.jump_threading import thread_jumps
from warpsafe.passes.loops import BlockOrder, ElseFirst
from warpsafe.passes.memory_rules import departures
from warpsafe.passes.overflows import may_overflow
from warpsafe.passes.probes import add_probes, order_sensitive
from warpsafe.passes.retry_limits import lift_retry_limits
from warpsafe.passes.unchecked_rules import unchecked_rules


class Form(StrEnum):
    WRITTEN = "written"
    THREADED = "threaded"  # after jump threading
    UNLIMITED = "unlimited"  # without retry limits
    MAXIMAL = "maximal"  # with maximal reconvergence, where the source does not ask for it
    PROBED = "probed"  # with a plain load beside each atomic access whose order may matter
    IN_PLACE = "in-place"  # a constant is loaded where it is used, and so leaves a footprint


class Repair(Flag):
    """A race's cause is the repair that makes it go away."""

    NONE = 0
    COHERENCE = auto()
    SCOPE = auto()
    SPACES = auto()
    ORDER = auto()
    COPIES = auto()  # each is complete at once


class Forms:
    """Each is lowered once, when first asked for."""

    def __init__(self, kernel: Kernel, aliasing: Aliasing = NO_ALIASING, global_offset: Dim3 = NO_OFFSET) -> None:
        self.kernel = kernel
        function = prepare_for(kernel, aliasing, global_offset)
        if kernel.is_fragment_shader:
            from warpsafe.passes.fragments import rasterize

            function = rasterize(function)
        self.function = function
        self.traffic = Traffic(self.function)
        self._programs: dict[tuple[Form, ElseFirst, Repair, Leniency, bool], Program] = {}
        self._changes: dict[Repair, bool] = {}
        listens = any(map(self.traffic.listens, self.traffic.accesses))
        self.limited_loops: set[Position] = lift_retry_limits(self.function.copy()) if listens else set()
        # Whether jump threading changes it, and the subgroup operations whose lanes maximal reconvergence changes.
        self.threads = listens and not kernel.maximal_reconvergence and thread_jumps(self.function.copy())
        self.unsettled = [] if kernel.maximal_reconvergence else self._collectives_before_breaks()

    def program(
        self,
        form: Form = Form.WRITTEN,
        else_first: ElseFirst = False,
        repair: Repair = Repair.NONE,
        withheld: Leniency = Leniency.NONE,
        *,
        checks_overflows: bool = False,
    ) -> Program:
        checks_overflows = checks_overflows and any(map(may_overflow, self.function.instructions()))
        key = (form, else_first, repair, withheld, checks_overflows)
        if key not in self._programs:
            function = self.function.copy()
            if repair:
                for copy, original in zip(function.instructions(), self.function.instructions(), strict=True):
                    copy.detail = self._repaired(original, repair) or original.detail
            if form is Form.THREADED:
                thread_jumps(function)
            elif form is Form.UNLIMITED:
                lift_retry_limits(function)
            elif form is Form.PROBED:
                add_probes(function)
            maximal = self.kernel.maximal_reconvergence or form is Form.MAXIMAL
            if self.unsettled and not maximal:
                self._allow_varying_operands(function)
            self._programs[key] = lower(
                function,
                self.kernel.language,
                else_first=else_first,
                maximal=maximal,
                square_quads=self.kernel.has_square_quads,
                withheld=withheld,
                preloads=form is not Form.IN_PLACE,
                checks_overflows=checks_overflows,
            )
        return self._programs[key]

    @cached_property
    def order_sensitive(self) -> dict[Position, Instruction]:
        return {each.position: each for each in order_sensitive(self.function, self.traffic)}

    @cached_property
    def departures(self) -> Leniency:
        """The leniencies that can matter to the kernel, and that its language does not promise."""
        return departures(self.program().sites, self.kernel.language)

    def unchecked_rules(self, launch: Launch) -> frozenset[str]:
        is_one_group = launch.groups == (1, 1, 1)
        return unchecked_rules(self.function, self.traffic, self.kernel.language, is_one_group=is_one_group)

    def is_changed_by(self, repair: Repair) -> bool:
        if repair not in self._changes:
            instructions = self.function.instructions()
            self._changes[repair] = any(
                self._repaired(each, repair) not in (None, each.detail) for each in instructions
            )
        return self._changes[repair]

    def _repaired(self, instruction: Instruction, repair: Repair) -> Access | Sync | None:
        detail = instruction.detail
        if isinstance(detail, Access) and not detail.atomic:
            scope = Scope.DEVICE if Repair.COHERENCE in repair else detail.scope
            return replace(detail, scope=scope, is_copy=detail.is_copy and Repair.COPIES not in repair)
        if isinstance(detail, Access) and Repair.COPIES in repair:
            detail = replace(detail, is_copy=False)
        if not isinstance(detail, Access | Sync) or (isinstance(detail, Sync) and detail.is_implied):
            return None
        if Repair.ORDER in repair and isinstance(detail, Access):
            order = Order.RELAXED if instruction.op is Op.LOAD else Order.RELEASE
            order |= Order.ACQUIRE if self.traffic.is_used(instruction) else Order.RELAXED
            detail = replace(detail, order=order, failure_order=order & Order.ACQUIRE, spaces=EVERY_SPACE)
        if Repair.SCOPE in repair:
            detail = replace(detail, scope=Scope.DEVICE, is_cluster_wide=False)
        if Repair.SPACES in repair and isinstance(detail, Sync):
            order = detail.order or Order.ACQ_REL
            detail = Sync(EVERY_SPACE, detail.scope, order, is_cluster_wide=detail.is_cluster_wide)
        elif Repair.SPACES in repair and detail.order:
            detail = replace(detail, spaces=EVERY_SPACE)
        return detail

    def _allow_varying_operands(self, function: Function) -> None:
        """An operand must be uniform only within one trip of a loop, which the maximal form alone keeps apart."""
        for block in function.blocks:
            block.instructions = [
                each
                for each in block.instructions
                if not (isinstance(each.detail, Breach) and each.detail.rule is Rule.SUBGROUP_OPERAND)
                or each.position not in self.unsettled
            ]

    def _collectives_before_breaks(self) -> list[Position]:
        """The subgroup operations that are in a loop only under maximal reconvergence."""
        collectives = [
            (block, instruction.position)
            for block in self.function.blocks
            for instruction in block.instructions
            if block.within and instruction.op in COLLECTIVES
        ]
        if not collectives:
            return []
        natural, maximal = (BlockOrder(self.function, maximal=maximal).innermost for maximal in (False, True))
        return [
            position
            for block, position in collectives
            if block in maximal and (block not in natural or natural[block].header is not maximal[block].header)
        ]


_forms = lru_cache(maxsize=2)(Forms)


def forms_of(kernel: Kernel, launch: Launch | None = None) -> Forms:
    """Without a launch they only tell what the source says, and are not to be run."""
    if launch is None:
        return _forms(kernel, NO_ALIASING, NO_OFFSET)
    return _forms(kernel, aliasing_of(kernel, launch), launch.global_offset)
