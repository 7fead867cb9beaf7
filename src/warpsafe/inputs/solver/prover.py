"""Shows that no input has a race or a broken barrier, under as few assumptions as it can; or suggests one that has.

Each hazard is first put to z3 in linear arithmetic, and only then as it is. The assumptions come from the candidates
that it is given, so it misses a proof that needs any other, and one that takes more steps than its budget has.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import field
from enum import Enum, auto
from functools import cache, cached_property
from itertools import islice, tee
from typing import NamedTuple

import z3

from warpsafe.classes import dataclass
from warpsafe.inputs.guess.guesser import Element
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.guess.shapes import LARGEST_GROUP_SIZE, LaunchShape
from warpsafe.inputs.solver.cases import cases
from warpsafe.inputs.solver.choosing import fewest, irreducible
from warpsafe.inputs.solver.hazards import Hazard, Twin, divergences, races
from warpsafe.inputs.solver.lane import BufferRead, Fixed, SymbolicLane
from warpsafe.inputs.solver.loops import follow_loop
from warpsafe.inputs.solver.outline import SMALL_NUMBER, KernelOutline
from warpsafe.inputs.solver.queries import BRIEF_STEPS, QUICK_STEPS, Queries, SolverBudget
from warpsafe.inputs.solver.terms import Formula, Symbols, all_of, any_of, negated, symbols_in
from warpsafe.inputs.solver.unknowns import Unknowns
from warpsafe.inputs.solver.walk import UnfollowedError, Walk
from warpsafe.ir import Dim3, Position
from warpsafe.judge import Kind
from warpsafe.launch.assumptions import AXES, Assumption

TIDYING_STEPS = 1_000_000
MOST_ASSUMED = 8  # for one hazard
SMALL_GROUPS = 32  # in a launch that is suggested
TINY_GROUPS, TINY_NUMBER = 4, 130  # which are tried first, since their runs are short
MOST_LANES = 1 << 17  # in a wide one, where ids are cut to 16 bits


Question = tuple[Hazard, frozenset[Assumption]]  # can it happen, given those?


class QueryEffort(Enum):
    RELAXED = auto()  # in linear arithmetic, where a counterexample may be spurious
    BRIEF = auto()
    FULL = auto()


class Suggestion(NamedTuple):
    groups: tuple[int, ...]
    group_size: tuple[int, ...]
    scalars: Mapping[ScalarArgument, int]
    elements: tuple[Element, ...]


class Candidates(NamedTuple):
    """What may be assumed."""

    tiers: Sequence[Sequence[Assumption]] = ()  # tried in turn; in each, the earlier ones are preferred
    witness: Sequence[Assumption] = ()  # they describe one launch, of which all the others hold
    confirmed: Set[Assumption] = frozenset()  # each has removed a fault from a launch that kept its work
    edges: Set[str] = frozenset()  # the sizes that ids are tested against, so that a group may overhang them


@dataclass
class Conclusion:
    free_of: set[Kind] = field(default_factory=set)
    assumes: list[Assumption] = field(default_factory=list)  # those of the candidates that it rests on
    suggestions: list[Suggestion] = field(default_factory=list)  # launches in which the formulas allow a fault
    obstacle: str = ""  # a clause: why a kind is not among `free_of`


class ClaimProver:
    """Without a `group_size`, that is unknown too."""

    def __init__(
        self, outline: KernelOutline, group_size: Dim3 | None, budget: SolverBudget, fixed: Fixed = ()
    ) -> None:
        self.symbols = Symbols()
        self.queries, self.lane = Queries(self.symbols, budget), SymbolicLane(outline, self.symbols, group_size, fixed)
        self.walk, self.obstacle = Walk(self.lane, follow_loop, budget), ""
        try:
            self.walk.run()
        except UnfollowedError as error:
            self.obstacle = f"the solver cannot follow it: {error}"
        self.unknowns = Unknowns(self.lane)
        self.usual_groups: tuple[int, ...] = ()  # which a suggestion keeps if it can
        self.may_go_wide = False  # if no small launch will do
        self.pins: Mapping[str, int] = {}  # numbers that a suggestion cannot change
        self._is_plainly_impossible = cache(self._rules_out_roughly)
        self._in_addresses = cache(lambda hazard: symbols_in(hazard.rough))
        self._names_in_addresses = cache(lambda hazard: self.unknowns.names_among(self._in_addresses(hazard)))
        self._fault = cache(lambda hazard, *seconds: self.symbols.sliced(hazard.completed(*seconds)))
        self._first_effort = QueryEffort.RELAXED  # a kernel's hazards are alike, so what served last is tried first
        self._needy: set[Hazard] = set()  # those that may rest on an assumption
        self._names: dict[Hazard, set[str]] = {}
        self._results: dict[tuple[Question, QueryEffort], z3.CheckSatResult] = {}
        self._counterexamples: dict[Question, z3.ModelRef] = {}

    def prove(
        self,
        given: Sequence[Assumption],
        candidates: Candidates = Candidates(),  # noqa: B008
        kinds: Sequence[Kind] = (Kind.BARRIER_DIVERGENCE, Kind.DATA_RACE),
    ) -> Conclusion:
        """Broken barriers leave races undecided."""
        answer = Conclusion(obstacle=self.obstacle)
        for kind in () if self.obstacle else kinds:
            assumes = list(answer.assumes)
            if not all(self._rule_out(each, given, candidates, answer) for each in self._hazards(kind)):
                answer.assumes = assumes
                break
            answer.free_of.add(kind)
        rests_on_races = self.walk.needs_no_races and any(self._hazards(Kind.BARRIER_DIVERGENCE))
        if Kind.DATA_RACE not in answer.free_of and rests_on_races:
            answer.free_of, answer.assumes = set(), []
        # What a later hazard needed may serve for an earlier one too.
        needy = [
            each for kind in kinds if kind in answer.free_of for each in self._hazards(kind) if each in self._needy
        ]
        for each in answer.assumes[:-1]:
            rest = [*given, *(other for other in answer.assumes if other != each)]
            if all(self._is_quickly_ruled_out(hazard, rest) for hazard in needy):
                answer.assumes.remove(each)
        return answer

    def _is_quickly_ruled_out(self, hazard: Hazard, assumed: Sequence[Assumption]) -> bool:
        return any(
            self._ask(hazard, assumed, effort) == z3.unsat for effort in (QueryEffort.RELAXED, QueryEffort.BRIEF)
        )

    def without_repeats(self, given: Sequence[Assumption], assumes: Sequence[Assumption]) -> list[Assumption]:
        """Leaves out each of `assumes` that follows from the rest."""
        kept = [each for each in dict.fromkeys(assumes) if each not in given]
        queries = Queries(self.symbols, SolverBudget(TIDYING_STEPS))
        for each in kept[::-1] if len(kept) + len(given) > 1 else ():
            if self._follows(each, [*given, *(other for other in kept if other != each)], queries):
                kept.remove(each)
        return kept

    def _follows(self, assumption: Assumption, others: Sequence[Assumption], queries: Queries) -> bool:
        if not assumption.names <= self.unknowns.numbers.keys() or self._is_fixed(assumption):
            return False  # what this prover takes for granted must still be said
        twin = self._twins[0]
        broken = negated(self.unknowns.stated([assumption], twin))
        formula = all_of(self.lane.launch_facts, self.unknowns.stated(others, twin), broken)
        return bool(queries.check(formula, QUICK_STEPS) == z3.unsat)

    def reach(self, place: Position, given: Sequence[Assumption]) -> tuple[bool, Suggestion | None]:
        """Whether no launch reaches it; or one that may, with two lanes if that can be."""
        ways = any_of(*(each.happens for each in self.walk.visits if each.instruction.position == place))
        if place not in self.lane.outline.followed:
            return False, None
        ways, stated = self.symbols.sliced(ways), self.unknowns.stated(given, self._twins[0])
        if self.obstacle or self.queries.check(all_of(ways, stated)) == z3.unsat:
            return not self.obstacle, None
        formulas = [(all_of(ways, twin.is_another, twin.of(ways)), twin) for twin in self._twins] + [
            (ways, self._twins[0])
        ]
        found = (self._suggest(all_of(formula, stated), twin, self.lane.first_reads) for formula, twin in formulas)
        return False, next(filter(None, found), None)

    def nearest(self, given: Sequence[Assumption], shape: LaunchShape, numbers: Mapping[str, int]) -> Suggestion | None:
        """A launch that keeps the assumptions and the assertions on sizes, and as many of these numbers as it can."""
        twin, number = self._twins[0], self.unknowns.number
        formula = all_of(self.walk.promised, self.unknowns.stated(given, twin))
        sizes = {
            f"{name}.{axis}": size
            for name, sides in (("group_size", shape.group_size), ("groups", shape.groups))
            for axis, size in zip(AXES, sides, strict=False)
        }
        best = None if self.obstacle else self._suggest(formula, twin)
        for name, value in (sizes | dict(numbers)).items() if best else ():
            for wish in (number(name) == value, number(name) >= min(value, 2)):
                if closer := self._suggest(all_of(formula, wish), twin):
                    formula, best = all_of(formula, wish), closer
                    break
        return best and best._replace(elements=())

    @cached_property
    def _twins(self) -> tuple[Twin, Twin]:
        return Twin(self.walk, in_group=True), Twin(self.walk, in_group=False)

    @cached_property
    def _unread(self) -> dict[Kind, Iterator[Hazard]]:
        return {Kind.BARRIER_DIVERGENCE: divergences(self.walk), Kind.DATA_RACE: races(self.walk, *self._twins)}

    def _hazards(self, kind: Kind) -> Iterator[Hazard]:
        """Each is built once, and only when its turn comes: the first that cannot be ruled out ends a proof."""
        self._unread[kind], hazards = tee(self._unread[kind])
        return hazards

    def _rule_out(
        self, hazard: Hazard, given: Sequence[Assumption], candidates: Candidates, answer: Conclusion
    ) -> bool:
        known = [*given, *answer.assumes]
        if self._is_plainly_impossible(hazard):
            return True
        is_impossible = self._ask(hazard, known, self._first_effort) == z3.unsat
        if answer.assumes or not is_impossible:
            self._needy.add(hazard)
        if is_impossible:
            return True
        if self.queries.budget.is_spent:
            answer.obstacle = _obstacle(hazard, z3.unknown)
            return False
        barred = candidates.edges if hazard.kind is Kind.BARRIER_DIVERGENCE else frozenset()
        at_witness, *tiers = (
            self._relevant(hazard, [each for each in tier if each not in known and barred.isdisjoint(each.names)])
            for tier in (candidates.witness, *candidates.tiers)
        )
        tiers = [usable for tier in tiers if (usable := [each for each in tier if self._is_to_the_point(hazard, each)])]
        needed, result = self._enough(hazard, known, at_witness, tiers)
        if needed is not None:
            confirmed = (each for each in needed if each in candidates.confirmed)
            if not (needed and self._stops_work(hazard, [*known, *confirmed], needed)):
                answer.assumes += needed
                return True
            result, tiers = z3.sat, []
        answer.obstacle = _obstacle(hazard, result)
        if result == z3.sat:
            premises = [[*known, *(tiers[-1] if tiers else ())], *[known] * bool(self.pins)]
            formulas = (all_of(self._fault(hazard), self.unknowns.stated(each, hazard.twin)) for each in premises)
            answer.suggestions += islice(filter(None, (self._suggest(each, hazard.twin) for each in formulas)), 1)
        return False

    def _enough(
        self, hazard: Hazard, known: list[Assumption], at_witness: list[Assumption], tiers: list[list[Assumption]]
    ) -> tuple[list[Assumption] | None, z3.CheckSatResult]:
        """The assumptions that rule the hazard out; or None, and whether it is known to remain."""
        masking = [each for each in tiers if any(assumption.is_power_of_two for assumption in each)]
        floors = [each for tier in tiers[:1] for each in tier if each.is_a_floor]
        for usable in (each for each in ([], floors, *tiers) if each not in masking):
            if self._ask(hazard, [*known, *usable], QueryEffort.RELAXED) == z3.unsat:
                self._first_effort = QueryEffort.RELAXED
                return self._needed(hazard, known, usable, QueryEffort.RELAXED), z3.unknown
        if at_witness and not masking and self._ask(hazard, [*known, *at_witness]) == z3.sat:
            return None, z3.sat
        if (result := self._ask(hazard, known)) == z3.unsat:
            self._first_effort = QueryEffort.FULL
            return [], result
        for usable in tiers:
            if (result := self._ask(hazard, [*known, *usable])) == z3.unsat:
                return self._needed(hazard, known, usable, QueryEffort.FULL), z3.unknown
        return None, result

    def _is_to_the_point(self, hazard: Hazard, candidate: Assumption) -> bool:
        """Two arguments that no address has could only stand in for others, as in `k >= n` and `pitch >= k`."""
        arguments = self._arguments_in(candidate)
        is_a_pair = len(arguments) > 1 and hazard.rough is not True
        return not (is_a_pair and arguments.isdisjoint(self._names_in_addresses(hazard)))

    def _stops_work(self, hazard: Hazard, known: Sequence[Assumption], more: Sequence[Assumption]) -> bool:
        """Whether `more` would leave a write to one lane; or, by tying arguments to each other, to one trip."""

        def is_ruled_out(work: Formula, assumed: Sequence[Assumption]) -> bool:
            formula = all_of(work, self.unknowns.stated(assumed, hazard.twin))
            forms = [formula] if self.queries.is_linear(formula) else [self.queries.relaxed(formula), formula]
            return any(self.queries.check(each, QUICK_STEPS) == z3.unsat for each in forms)

        ties_arguments = any(len(self._arguments_in(each)) > 1 for each in more)
        kinds = map(self.symbols.sliced, [hazard.crowded, hazard.repeated] if ties_arguments else [hazard.crowded])
        return any(is_ruled_out(work, [*known, *more]) and not is_ruled_out(work, known) for work in kinds)

    def _arguments_in(self, assumption: Assumption) -> set[str]:
        return {name for name in assumption.names if name in self.unknowns.numbers and "group" not in name}

    def _rules_out_roughly(self, hazard: Hazard) -> bool:
        if hazard.rough is True:
            return False
        formula = self.queries.relaxed(self.symbols.sliced(hazard.rough))
        return bool(self.queries.check(formula, QUICK_STEPS) == z3.unsat)

    def _needed(
        self, hazard: Hazard, known: list[Assumption], usable: list[Assumption], effort: QueryEffort
    ) -> list[Assumption] | None:
        """A few of `usable`, which together are enough."""
        # Masks are followed only where their power of two is assumed, so no counterexample can call for that.
        # The floors are granted at first too, since counterexamples with negative sizes show little.
        granted = [each for each in usable if each.is_a_floor or each.is_power_of_two]

        def refute(chosen: list[Assumption]) -> set[Assumption] | None:
            assumed = [*known, *granted, *chosen]
            if (result := self._ask(hazard, assumed, effort)) != z3.sat:
                return None if result == z3.unsat else set(usable)
            model = self._counterexamples[hazard, frozenset(assumed)]
            return {each for each in usable if not self.queries.holds(model, self.unknowns.stated([each], hazard.twin))}

        def is_enough(chosen: list[Assumption], effort: QueryEffort = effort) -> bool:
            return bool(self._ask(hazard, [*known, *chosen], effort) == z3.unsat)

        with self.queries.budget.for_pruning():
            found = fewest(usable, refute)
            if found is None:
                chosen = irreducible(usable, is_enough)
            else:
                chosen = [*irreducible(granted, lambda some: is_enough([*some, *found])), *found]
            if len(chosen) > MOST_ASSUMED:
                return None
            # What a relaxed formula needs, the real one may not.
            for each in chosen[::-1] if effort is QueryEffort.RELAXED else ():
                if is_enough(rest := [other for other in chosen if other != each], QueryEffort.BRIEF):
                    chosen = rest
        return chosen

    def _relevant(self, hazard: Hazard, candidates: list[Assumption]) -> list[Assumption]:
        """Those that speak only of what the hazard's formulas have."""
        if candidates and hazard not in self._names:
            self._names[hazard] = self.unknowns.names_among(symbols_in(self._fault(hazard)))
        return [each for each in candidates if each.names <= self._names[hazard] and not self._is_fixed(each)]

    def _is_fixed(self, assumption: Assumption) -> bool:
        terms = map(self.unknowns.numbers.get, assumption.names)
        return all(each and each.is_constant for each in terms)

    def _ask(
        self, hazard: Hazard, assumed: Sequence[Assumption], effort: QueryEffort = QueryEffort.FULL
    ) -> z3.CheckSatResult:
        key = (hazard, frozenset(assumed))
        if (key, effort) in self._results:
            return self._results[key, effort]
        if self.queries.budget.is_spent:
            return z3.unknown
        result, is_certain = self._decide(hazard, assumed, effort)
        if result == z3.sat:
            self._counterexamples[key] = self.queries.model()
        if result != z3.unknown or not self.queries.budget.is_spent:  # or a later share of the budget may settle it
            self._results |= {(key, each): result for each in (QueryEffort if is_certain else [effort])}
        return result

    def _decide(
        self, hazard: Hazard, assumed: Sequence[Assumption], effort: QueryEffort
    ) -> tuple[z3.CheckSatResult, bool]:
        """With whether more effort would be idle. If all of the second halves at once are too hard, one by one."""
        premises, queries = self.unknowns.stated(assumed, hazard.twin), self.queries
        whole = all_of(premises, self._fault(hazard))
        shifts = (each for each in self.symbols.shifts if each.decl().name() in self._in_addresses(hazard))
        powers = self.unknowns.powers_among(assumed) or list(islice(shifts, 1))
        if powers and effort is not QueryEffort.RELAXED:
            result = queries.check_each(cases(whole, powers[-1], self.symbols))
            return result, result != z3.unknown
        if effort is QueryEffort.BRIEF:
            result = queries.check(whole, BRIEF_STEPS)
            return result, result != z3.unknown
        prepared = queries.relaxed if effort is QueryEffort.RELAXED else lambda formula: formula
        result = queries.check(prepared(whole))
        if result == z3.unknown and len(hazard.seconds) > 1:
            parts = (self._fault(hazard, index) for index in range(len(hazard.seconds)))
            result = queries.check_each(prepared(all_of(premises, each)) for each in parts)
        is_exact = not powers and queries.is_linear(whole)
        return result, result == z3.unsat or is_exact or (result == z3.sat and effort is QueryEffort.FULL)

    def _suggest(self, formula: Formula, twin: Twin, more: Sequence[BufferRead] = ()) -> Suggestion | None:
        lane, value_of, present = self.lane, self.queries.value_of, symbols_in(formula)
        scalars = {scalar: term.formula for scalar, term in lane.scalars.items() if not scalar.type.is_float}
        elements = [
            (each.variable, each.type, rename(each.offset.formula), rename(each.value.formula))
            for each in (*more[::-1], *lane.elements)  # of two for one place, the later counts
            for rename in (self.symbols.lifted, twin.of)
            if not each.type.is_float and each.value.formula.decl().name() in present
        ]
        free = (formula for scalar, formula in scalars.items() if scalar.name not in self.pins)
        numbers = [each for each in (*free, *(each[-1] for each in elements)) if not z3.is_bool(each)]
        is_pinned = all_of(
            lane.lane_count.formula <= LARGEST_GROUP_SIZE,
            *(self.unknowns.number(name) == value for name, value in self.pins.items()),
        )
        is_small = all_of(is_pinned, *(each.formula <= SMALL_GROUPS for each in lane.groups))
        are_small = all_of(*(all_of(each >= 0, each <= SMALL_NUMBER) for each in numbers))
        near = [each + step for each in lane.outline.tested_constants for step in (-1, 0, 1)]
        are_named = all_of(
            *(any_of(all_of(each >= 0, each <= SMALL_NUMBER), *(each == value for value in near)) for each in numbers)
        )
        is_usual = all_of(*(each.formula == size for each, size in zip(lane.groups, self.usual_groups, strict=False)))
        are_tiny = all_of(
            *(each <= TINY_NUMBER for each in numbers), *(each.formula <= TINY_GROUPS for each in lane.groups)
        )
        wishes = [all_of(is_usual, are_small, are_tiny), all_of(are_small, are_tiny), all_of(is_usual, are_small)]
        wishes += [are_small, *([are_named] if near and numbers else [])]
        wishes = [all_of(is_small, each) for each in wishes]
        if self.may_go_wide:
            width, *others = (each.formula for each in lane.groups)
            is_a_row = all_of(width * lane.lane_count.formula <= MOST_LANES, *(each <= 2 for each in others))
            wishes.append(all_of(is_pinned, is_a_row, *(all_of(each >= 0, each <= MOST_LANES) for each in numbers)))
        if all(self.queries.check(all_of(formula, each)) != z3.sat for each in wishes):
            return None
        groups, group_size = (
            tuple(value_of(each.formula) for each in sizes) for sizes in (lane.groups, lane.group_size)
        )
        contents = dict.fromkeys(
            Element(variable, value_of(offset), type, value_of(value)) for variable, type, offset, value in elements
        )
        return Suggestion(
            groups, group_size, {scalar: value_of(each) for scalar, each in scalars.items()}, tuple(contents)
        )


def _obstacle(hazard: Hazard, result: z3.CheckSatResult) -> str:
    what = "a race" if hazard.kind is Kind.DATA_RACE else "lanes that part before a barrier"
    failure = "cannot rule out" if result == z3.sat else "ran out of steps on"
    return f"the solver {failure} {what} at line {hazard.position.line}"
