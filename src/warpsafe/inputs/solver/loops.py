"""Follows a loop for an unknown trip, with no invariant from the user.

A first pass, on placeholders, shows how each register changes in one trip. A constant step, or a swap of two values,
gives a closed form in the trip's number. A loop that doubles or halves its counter is unrolled. Any other register is
an unknown function of the trip, tied to the trip before. All that is known of a trip is that the first one, and the one
before it, went round.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import z3

from warpsafe.inputs.solver.arithmetic import ZERO, equal, exact, fitted, remainder
from warpsafe.inputs.solver.paths import ALWAYS, NEVER
from warpsafe.inputs.solver.terms import (
    MODEST,
    Formula,
    Interval,
    Sources,
    Term,
    all_of,
    any_of,
    chosen,
    implies,
    negated,
    number,
    substituted,
)
from warpsafe.inputs.solver.walk import SPACES, Edge, Edges, Key, State, Walk
from warpsafe.ir import Block, Op, Register, Space, Type
from warpsafe.passes.loops import Loop

MOST_UNROLLED = 33
LAST_DOUBLING = 1 << 30
TRIPS = Interval(0, (1 << 31) - 1)
MODEST_TRIPS = Interval(0, MODEST.high)
QUICK_STEPS = 20_000  # of the solver, for a small question


def follow_loop(walk: Walk, loop: Loop, entry: Edge) -> list[tuple[Block, Edge]]:
    """Gives the edges that leave it."""
    changes = Changes(walk, loop, entry.state)
    exits = _unrolled(walk, loop, entry, changes) if changes.may_unroll else None
    return _on_any_trip(walk, loop, entry, changes) if exits is None else exits


@contextmanager
def _on_trip(walk: Walk, trip: str) -> Iterator[None]:
    """Inside, facts and paths start afresh."""
    facts, trips = walk.symbols.facts, walk.trips
    walk.symbols.facts, walk.trips = True, (*trips, trip)
    yield
    walk.symbols.facts, walk.trips = facts, trips


class Changes:
    """How one trip changes each register that the loop carries."""

    def __init__(self, walk: Walk, loop: Loop, start: State) -> None:
        self.walk, self.start, symbols = walk, start, walk.symbols
        assigned: set[Key | None] = {each.result for each in loop.instructions()}
        self.has_barriers = not walk.outline.barrier_blocks.isdisjoint(loop.members)
        assigned.update(SPACES if self.has_barriers else ())
        self.trip = symbols.fresh("trip")
        self.trip_number = symbols.source(self.trip, TRIPS, MODEST_TRIPS)
        self.names = {key: symbols.fresh("before") for key in start if key in assigned}
        self.before = {
            key: symbols.source(name, Interval.whole(_type(key).bits), Interval(0, 0), is_bool=_type(key) is Type.BOOL)
            for key, name in self.names.items()
        }
        recorded, elements = len(walk.visits), len(walk.lane.elements)
        with _on_trip(walk, self.trip):
            back = walk.through(loop, loop.header, Edge(ALWAYS, start | self.before)).get(loop.header)
        del walk.visits[recorded:], walk.lane.elements[elements:]
        path, self.after = walk.merged(loop.header, back) if back else Edge(NEVER, start | self.before)
        self.steps = {key: step for key in self.before if (step := self._step(key))}
        self.swapped = self._swapped([key for key in self.before if key not in self.steps])
        self.others = [key for key in self.before if key not in self.steps and key not in self.swapped]
        self.scaled = [
            key
            for key in self.others
            if isinstance(key, Register) and self._is_self_contained(key) and not key.type.is_float
        ]
        self.goes_round = walk.paths.term(path)
        self.is_scaled = any(self.names[key] in self.goes_round.sources for key in self.scaled)
        self.may_unroll = bool(self.scaled)

    def sources(self, key: Key) -> Sources:
        """All that decides the register's value at the start of a trip."""
        keys = {name: each for each, name in self.names.items()}
        found, pending = {self.trip}, [self.names[key]]
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.start[keys[name]].sources | self.after[keys[name]].sources if name in keys else ()
        return frozenset(found - keys.keys())

    def _is_self_contained(self, key: Key) -> bool:
        return self.trip not in self.after[key].sources and self.names[key] in self.after[key].sources

    def _step(self, key: Key) -> Term | None:
        before, after, symbols = self.before[key], self.after[key], self.walk.symbols
        if after.is_same(before):
            return ZERO
        if isinstance(key, Space) or key.type is Type.BOOL or key.type.is_float or self.names[key] not in after.sources:
            return None
        step = z3.simplify(after.formula - before.formula, som=True)
        if z3.is_int_value(step):
            return number(step.as_long())
        varying = after.sources & {self.trip, *self.names.values()}
        blanks = [
            (symbols.named[name], symbols.lifted(False if z3.is_bool(symbols.named[name]) else 0)) for name in varying
        ]
        if not substituted(step, blanks).eq(step):
            return None
        whole = Interval.whole(key.type.bits + 1)
        span = Interval(0, whole.high) if self._is_impossible(step < 0) else whole
        return Term(step, span, after.modest, after.sources - varying)

    def _swapped(self, keys: list[Key]) -> list[Key]:
        """Those that are back at their first values after two trips, as the indices of a double buffer are."""
        symbols = self.walk.symbols
        keys = [
            key
            for key in keys
            if isinstance(key, Register) and not key.type.is_float and self.trip not in self.after[key].sources
        ]
        foreign = {name for key, name in self.names.items() if key not in keys}
        keys = [key for key in keys if foreign.isdisjoint(self.after[key].sources)]
        while keys:
            once = {key: self.next_value(key, {each: self.start[each] for each in keys}) for key in keys}
            twice = {key: symbols.lifted(self.next_value(key, once).formula) for key in keys}
            kept = [key for key in keys if self._is_impossible(twice[key] != self.start[key].formula)]
            if kept == keys:
                break
            keys = kept
        return keys

    def next_value(self, key: Key, values: State) -> Term:
        """What a trip that starts with `values` leaves in the register."""
        symbols, after = self.walk.symbols, self.after[key]
        pairs = [(self.before[each].formula, symbols.lifted(value.formula)) for each, value in values.items()]
        used = [value for each, value in values.items() if self.names[each] in after.sources]
        sources = after.sources.difference(self.names[each] for each in values).union(*(each.sources for each in used))
        modest = Interval.of((*after.modest, *(end for each in used for end in each.modest)))
        return Term(substituted(after.formula, pairs), after.span, modest, sources)

    def _is_impossible(self, formula: Formula) -> bool:
        symbols = self.walk.symbols
        solver = z3.SimpleSolver(ctx=symbols.context)
        solver.set(rlimit=QUICK_STEPS)
        solver.add(symbols.lifted(all_of(self.walk.lane.launch_facts, formula)))
        return bool(solver.check() == z3.unsat)


def _unrolled(walk: Walk, loop: Loop, entry: Edge, changes: Changes) -> list[tuple[Block, Edge]] | None:
    """None if it does not end within the limit."""
    facts, recorded, elements = walk.symbols.facts, len(walk.visits), len(walk.lane.elements)
    exits: Edges = Edges(list)
    edge = entry
    for _ in range(MOST_UNROLLED):
        onward = walk.through(loop, loop.header, Edge(edge.path, dict(edge.state)))
        back = onward.pop(loop.header, None)
        for target, edges in onward.items():
            exits[target] += edges
        if (
            back
            and changes.is_scaled
            and onward
            and any(_would_overflow(edge.state[key], back[0].state[key]) for key in changes.scaled)
        ):
            walk.symbols.know(negated(walk.paths.term(walk.merged(loop.header, back).path).formula))
            back = None
        if not back:
            return [(target, each) for target, edges in exits.items() for each in edges]
        if onward and not changes.is_scaled:
            break
        edge = walk.merged(loop.header, back)
    walk.symbols.facts = facts
    del walk.visits[recorded:], walk.lane.elements[elements:]
    return None


def _would_overflow(before: Term, after: Term) -> bool:
    """A counter that doubles until it passes a size is taken to get there before it wraps."""
    return (
        before.is_constant
        and after.is_constant
        and before.formula >= LAST_DOUBLING
        and (after.formula - 2 * before.formula) % (1 << 32) == 0
    )


def _on_any_trip(walk: Walk, loop: Loop, entry: Edge, changes: Changes) -> list[tuple[Block, Edge]]:
    symbols, trip, recorded = walk.symbols, changes.trip_number, len(walk.visits)
    with _on_trip(walk, changes.trip):
        heads = _heads(walk, changes)
        head_facts = symbols.facts
        onward = walk.through(loop, loop.header, Edge(ALWAYS, entry.state | heads))
        body_facts = symbols.facts
    back = onward.pop(loop.header, None)
    path, ends = walk.merged(loop.header, back) if back else Edge(NEVER, heads)
    goes_round = walk.paths.term(path)

    def on(formula: Formula, number: Formula) -> Formula:
        return substituted(formula, [(trip.formula, symbols.lifted(number))])

    previous, went_round = trip.formula - 1, all_of(body_facts, goes_round.formula)
    unknown = {key: heads[key].formula for key in changes.others}
    starts = all_of(*(symbols.about(head, on(head, 0) == entry.state[key].formula) for key, head in unknown.items()))
    follows = all_of(*(symbols.about(head, head == on(ends[key].formula, previous)) for key, head in unknown.items()))
    is_reached = all_of(
        trip.formula >= 0,
        head_facts,
        starts,
        implies(trip.formula > 0, all_of(on(went_round, 0), on(went_round, previous), follows)),
    )

    # A group's lanes all leave a loop with a barrier on one trip, or else a gate is found to be divergent.
    deciding = goes_round.sources - {changes.trip} - (walk.lane.lane_sources if changes.has_barriers else frozenset())
    last = replace(symbols.arbitrary(Type.I32, deciding, TRIPS), modest=MODEST_TRIPS)
    entered = walk.paths.term(entry.path).formula
    around = all_of(symbols.facts, entered, is_reached, symbols.about(last.formula, trip.formula <= last.formula))
    walk.visits[recorded:] = [each._replace(happens=all_of(around, each.happens)) for each in walk.visits[recorded:]]

    exits = {target: walk.merged(target, edges) for target, edges in onward.items()}
    taken = {target: symbols.at(walk.paths.term(edge.path), changes.trip, last) for target, edge in exits.items()}
    ended = all_of(on(all_of(is_reached, body_facts), last.formula), any_of(*(each.formula for each in taken.values())))
    symbols.know(symbols.about(last.formula, implies(entered, ended)))
    found, rest = [], entry.path
    for index, (target, edge) in enumerate(exits.items(), 1):
        own, rest = (rest, NEVER) if index == len(exits) else walk.paths.split(rest, taken[target])
        found.append(
            (target, Edge(own, {key: symbols.at(term, changes.trip, last) for key, term in edge.state.items()}))
        )
    return found


def _heads(walk: Walk, changes: Changes) -> State:
    """Each register that the loop carries, at the start of a trip."""
    start, trip = changes.start, changes.trip_number
    heads: State = {}
    for key, step in changes.steps.items():
        is_fixed = step.is_same(ZERO)
        heads[key] = (
            start[key] if is_fixed else fitted(exact(Op.ADD, start[key], exact(Op.MUL, trip, step)), _type(key).bits)
        )
    is_even = equal(remainder(trip, number(2)), ZERO)
    for key in changes.swapped:
        heads[key] = chosen(
            is_even, start[key], changes.next_value(key, {each: start[each] for each in changes.swapped})
        )
    for key in changes.others:
        sources = changes.sources(key) - (walk.lane.lane_sources if isinstance(key, Space) else frozenset())
        head = walk.symbols.arbitrary(_type(key), sources)
        heads[key] = replace(head, modest=Interval.of((*start[key].modest, *head.modest)))
    return heads


def _type(key: Key) -> Type:
    return Type.I64 if isinstance(key, Space) else key.type
