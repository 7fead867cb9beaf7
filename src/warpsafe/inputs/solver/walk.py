"""Follows one lane through the blocks in layout order, and records its accesses and the branches before barriers.

A lane's phase in each space names the last barrier that it passed: which one, and on which trips of the loops around
it. Two lanes of a group are ordered unless their phases are the same.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from warpsafe.inputs.solver.arithmetic import ZERO, Arithmetic
from warpsafe.inputs.solver.fields import PackingArithmetic
from warpsafe.inputs.solver.lane import SymbolicLane
from warpsafe.inputs.solver.paths import ALWAYS, NEVER, Path, PathDiagram
from warpsafe.inputs.solver.queries import SolverBudget
from warpsafe.inputs.solver.terms import Formula, Sources, Term, all_of, chosen, implies, number, sources_of
from warpsafe.ir import Block, Instruction, Op, Order, Register, Scope, Space, Type, Value
from warpsafe.ir.ops import ACCESSES, PURE, Effect
from warpsafe.passes.loops import Loop

Key = Register | Space  # a space stands for its phase
State = dict[Key, Term]
MAY_WRAP = (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.TRUNC)
SPACES = (Space.GLOBAL, Space.SHARED, Space.IMAGE)
FARTHEST = 1 << 42  # bytes
MOST_STEPS = 40_000  # instructions followed, with all repeats


class UnfollowedError(Exception):
    """A clause that says why the solver cannot follow the kernel."""


class Edge(NamedTuple):
    path: Path
    state: State


Edges = defaultdict[Block, list[Edge]]


class SymbolicAccess(NamedTuple):
    """An access, a branch or a barrier, on any trip of the loops around it."""

    instruction: Instruction
    path: Path
    happens: Formula
    operand: Term  # the address or the condition
    phases: dict[Space, Term]
    trips: tuple[str, ...]
    is_atomic: bool
    bounds: Formula = True  # on an unknown in the address, where it stands for several accesses


class Walk:
    def __init__(
        self,
        lane: SymbolicLane,
        follow_loop: Callable[["Walk", Loop, Edge], list[tuple[Block, Edge]]],
        budget: SolverBudget,
    ) -> None:
        self._follow_loop, self._budget = follow_loop, budget
        self.lane, self.outline, self.symbols = lane, lane.outline, lane.symbols
        self.paths = PathDiagram()
        self.arithmetic = (PackingArithmetic if self.outline.has_words else Arithmetic)(lane.symbols)
        self.visits: list[SymbolicAccess] = []
        self.trips: tuple[str, ...] = ()  # of the loops that are being followed
        self.needs_no_races = False
        self.promised: Formula = lane.launch_facts  # by the assertions on sizes
        self._steps = self._barriers = self._stretches = 0

    def run(self) -> "Walk":
        entry = self.outline.function.blocks[0]
        state: State = dict.fromkeys(SPACES, number(0))
        for register in sorted(self.outline.live[entry], key=lambda each: each.name):
            zero = Term(False) if register.type is Type.BOOL else ZERO
            state[register] = self.lane.own_value(register.type, frozenset()) if register.starts_unset else zero
        self.through(None, entry, Edge(ALWAYS, state))
        return self

    def through(self, loop: Loop | None, start: Block, entry: Edge) -> Edges:
        """Follows one trip of a loop, or the whole kernel. Gives the edges that leave it, or lead to its next trip."""
        pending: Edges = defaultdict(list, {start: [entry]})
        self._stretches += 1
        for part in self.outline.parts[loop]:
            block = part.header if isinstance(part, Loop) else part
            if isinstance(part, Loop) and not pending.keys().isdisjoint(part.members - {block}):
                raise UnfollowedError(f"a jump leads into the loop at line {part.position.line}")
            if not (edges := pending.pop(block, None)):
                continue
            edge = self.merged(block, edges)
            onward = self._follow_loop(self, part, edge) if isinstance(part, Loop) else self._block(block, edge)
            for target, each in onward:
                if each.path != NEVER:
                    pending[target].append(each)
        self._stretches += 1
        return pending

    def merged(self, block: Block, edges: list[Edge]) -> Edge:
        *others, (path, last) = edges
        live = self.outline.live[block]
        state = {key: term for key, term in last.items() if key in live or isinstance(key, Space)}
        for other in reversed(others):
            path, taken = self.paths.joined(path, other.path), self.paths.term(other.path)
            state = {key: chosen(taken, other.state[key], term) for key, term in state.items()}
        return Edge(path, state)

    @property
    def trip_sources(self) -> Sources:
        return frozenset(self.trips)

    def _block(self, block: Block, edge: Edge) -> list[tuple[Block, Edge]]:
        path, state = edge
        self._steps += len(block.instructions) // 2 + 1
        if self._steps > MOST_STEPS or self._budget.is_out_of_time:
            raise UnfollowedError("the kernel is too large")
        for each in block.instructions:
            if each in self.outline.accesses:
                self._record(each, path, state)
            if not _is_passive(each):
                self._stretches += 1
            if each.result in self.outline.needed and each.result:
                if each.op is Op.OFFSET and self.outline.has_roaming_pointers:
                    self._keep_near(each, path, state)
                state[each.result] = self._result(each, each.result.type, state)
            elif each.op is Op.BARRIER:
                self._record(each, path, state)
                self._pass_barrier(each, state)
            elif each.op is Op.ASSERT:
                self._take_for_granted(self._value(each.args[0], state), path)
        if block.end.op is not Op.BRANCH:
            return [(target, edge) for target in block.successors]
        if block in self.outline.gates:
            self._record(block.end, path, state)
        sides = self.paths.split(path, self._value(block.end.args[0], state))
        return [(target, Edge(side, state)) for target, side in zip(block.successors, sides, strict=True)]

    def _value(self, value: Value, state: State) -> Term:
        return state[value] if isinstance(value, Register) else self.lane.constant(value)

    def _result(self, instruction: Instruction, type: Type, state: State) -> Term:
        op = instruction.op
        if op.effect in (Effect.LOCATES, Effect.LOCATES_IN_SUBGROUP):
            return self.lane.locate(instruction)
        if op in PURE:
            args = [self._value(arg, state) for arg in instruction.args]
            if instruction.result not in self.outline.sizes and op in MAY_WRAP:
                args = [replace(each, modest=each.span) for each in args]
            return self.arithmetic.apply(op, type, [arg.type for arg in instruction.args], args)
        if op not in ACCESSES:
            return self.lane.own_value(type, self.trip_sources)
        address = self._value(instruction.args[0], state)
        variable, *others = self.outline.variables(instruction) or [None]
        if (
            op is Op.UPDATE
            and instruction in self.outline.atomics
            and not others
            and variable
            and variable in self.outline.counters
        ):
            self.needs_no_races = True
            phase = state[variable.space] if self.outline.counters[variable] else None
            return self.lane.ticket(type, address, self.trip_sources, phase)
        value, needs_no_races = self.lane.load(instruction, type, address, self.trip_sources, self._stretches)
        self.needs_no_races |= needs_no_races
        return value

    def _keep_near(self, offset: Instruction, path: Path, state: State) -> None:
        """Where a pointer may lead to several variables, no index is so large that it leaves one for the next."""
        index, stride = (self._value(each, state) for each in offset.args[1:])
        if not index.is_constant and stride.formula > 0:
            most = FARTHEST // stride.formula
            is_near = all_of(index.formula > -most, index.formula < most)
            self.symbols.know(implies(self.paths.term(path).formula, is_near))

    def _record(self, instruction: Instruction, path: Path, state: State) -> None:
        operand = self._value(instruction.args[0], state) if instruction.args else ZERO
        happens = all_of(self.symbols.facts, self.paths.term(path).formula)
        phases, is_atomic = {each: state[each] for each in SPACES}, instruction in self.outline.atomics
        self.visits.append(SymbolicAccess(instruction, path, happens, operand, phases, self.trips, is_atomic))

    def _pass_barrier(self, barrier: Instruction, state: State) -> None:
        self._barriers += 1
        phase, symbols = number(-self._barriers), self.symbols
        if self.trips:
            trips = [symbols.named[name] for name in self.trips]
            formula = symbols.function(symbols.fresh("phase"), trips)
            parts = [self._barriers, *trips]  # they can be read back from it, so no two phases are the same
            has_parts = (symbols.function(f"part.{at}", [formula]) == part for at, part in enumerate(parts))
            symbols.know(symbols.about(formula, all_of(formula > 0, *has_parts)))
            phase = Term(formula, sources=self.trip_sources)
        sync = barrier.sync
        if Order.ACQ_REL in sync.order and sync.scope >= Scope.WORKGROUP:
            state.update((space, phase) for space in SPACES if space in sync.spaces)

    def _take_for_granted(self, condition: Term, path: Path) -> None:
        """An assertion on sizes alone is the host's promise."""
        reached = self.paths.term(path)
        if not self.trips and not sources_of(condition, reached):
            self.symbols.know(implies(reached.formula, condition.formula))
            self.promised = all_of(self.promised, implies(reached.formula, condition.formula))


def _is_passive(instruction: Instruction) -> bool:
    """It neither writes memory, nor orders it."""
    if instruction.op is Op.LOAD:
        return not instruction.access.atomic
    return instruction.op in PURE or instruction.op in (Op.JUMP, Op.BRANCH) or instruction.op.effect is Effect.LOCATES
