"""Puts one formula at a time to z3, within a budget.

The budget counts z3's own steps (`rlimit`), so that a result is the same on any machine. A limit on CPU time stands
behind it. A query that passes either is `unknown`, which never counts as a proof.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from threading import Event, Thread
from time import process_time

import z3

from warpsafe.classes import dataclass
from warpsafe.inputs.solver.lemmas import without_markers
from warpsafe.inputs.solver.linear import TIMES, Linearizer
from warpsafe.inputs.solver.terms import Formula, Symbols

Options = tuple[tuple[str, int | bool], ...]

# Each attempt has its share of a query's steps. A step takes about half a microsecond.
LINEAR_ATTEMPTS: list[tuple[float, Options]] = [(0.4, ()), (0.4, (("arith.solver", 2),))]
NONLINEAR_ATTEMPTS: list[tuple[float, Options]] = [
    (0.6, (("arith.nl.nra", False),)),  # that procedure is strong, but does not count its steps
    (1.0, (("random_seed", 1),)),
]
LINEAR_DISCOUNT = 3  # so many of z3's steps on a linear formula count as one
QUERY_STEPS = 600_000
BRIEF_STEPS = 200_000
QUICK_STEPS = 80_000
START_STEPS = 10_000  # about what setting a query up costs
MOST_SECONDS = 2  # of CPU time, for one query: a few of z3's procedures do not count their steps
OVERDUE_STEPS = 3_000_000


@dataclass
class SolverBudget:
    steps: int  # z3's own, so that a result is the same on any machine
    pruning_steps: int = 5_000_000
    seconds: float = inf  # of CPU time, for formulas that are slow to build, and steps that are slow to take
    _since: float | None = None

    @property
    def is_spent(self) -> bool:
        return self.steps <= 0 or self.is_out_of_time

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds <= (0 if self._since is None else process_time() - self._since)

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._since = process_time()
        yield
        self.seconds, self._since = self.seconds - (process_time() - self._since), None

    @contextmanager
    def at_most(self, steps: int, seconds: float) -> Iterator[None]:
        spare_steps, spare_seconds = max(self.steps - steps, 0), max(self.seconds - seconds, 0)
        self.steps, self.seconds = self.steps - spare_steps, self.seconds - spare_seconds
        yield
        self.steps, self.seconds = max(self.steps, 0) + spare_steps, self.seconds + spare_seconds

    @contextmanager
    def for_pruning(self) -> Iterator[None]:
        """Dropping needless assumptions has steps of its own, so that it cannot cost a proof."""
        self.steps, self.pruning_steps = self.pruning_steps, self.steps
        yield
        self.steps, self.pruning_steps = self.pruning_steps, self.steps


@contextmanager
def _interrupting(solver: z3.Solver) -> Iterator[Event]:
    """z3's own timeout goes by the wall clock, with which a busy machine would lose claims."""
    deadline, is_done, is_overdue = process_time() + MOST_SECONDS, Event(), Event()

    def watch() -> None:
        while not is_done.wait(max(deadline - process_time(), 0.05)):
            if process_time() >= deadline:
                is_overdue.set()
                solver.interrupt()

    (watcher := Thread(target=watch, daemon=True)).start()
    try:
        yield is_overdue
    finally:
        is_done.set()
        watcher.join()


class Queries:
    def __init__(self, symbols: Symbols, budget: SolverBudget) -> None:
        self.symbols, self.budget = symbols, budget
        self._linearizer = Linearizer(symbols)
        self.relaxed, self.is_linear = self._linearizer.relaxed, self._linearizer.is_linear

    def holds(self, model: z3.ModelRef, formula: Formula) -> bool:
        """In a model of a relaxed formula, it must hold by its real products and by the model's own."""
        if isinstance(formula, bool):
            return formula
        is_relaxed = any(each.name() == TIMES for each in model.decls())
        forms = [formula, self._linearizer.opaque(formula)] if is_relaxed else [formula]
        return all(z3.is_true(model.eval(each, model_completion=True)) for each in forms)

    def check(self, formula: Formula, most_steps: int = QUERY_STEPS) -> z3.CheckSatResult:
        """Most queries are quick. Of the rest, z3's older arithmetic settles some at once that its newer one cannot."""
        if formula is False:
            return z3.unsat
        if self.budget.is_spent:
            return z3.unknown
        is_linear = self.is_linear(formula)
        attempts = LINEAR_ATTEMPTS if is_linear else NONLINEAR_ATTEMPTS
        exact = self.symbols.lifted(formula if is_linear else without_markers(formula))
        for share, options in attempts[: 2 if most_steps >= QUERY_STEPS or is_linear else 1]:
            steps = min(int(share * most_steps), self.budget.steps)
            if (result := self._check(exact, steps, options, LINEAR_DISCOUNT if is_linear else 1)) != z3.unknown:
                return result
        return z3.unknown

    def _check(self, formula: Formula, most_steps: int, options: Options, discount: int) -> z3.CheckSatResult:
        if most_steps <= 0:
            return z3.unknown
        context = self.symbols.context
        expand = z3.With("simplify", som=True, sort_sums=True, ctx=context)  # so that the lemmas' products match
        search = z3.With("smt", ctx=context, **dict(options))
        self._solver = z3.Then("simplify", "propagate-values", "solve-eqs", expand, search, ctx=context).solver()
        self._solver.set(rlimit=most_steps * discount)
        self._solver.add(formula)
        with _interrupting(self._solver) as is_overdue:
            result = self._solver.check()
        counted = self._solver.statistics().get_key_value("rlimit count")  # by the context, since it was made
        steps = min((counted - self.symbols.counted) // discount, most_steps)
        self.budget.steps -= OVERDUE_STEPS if result == z3.unknown and is_overdue.is_set() else steps + START_STEPS
        self.symbols.counted = counted
        return result

    def check_each(self, formulas: Iterable[Formula]) -> z3.CheckSatResult:
        """As for their disjunction."""
        return next((result for result in map(self.check, formulas) if result != z3.unsat), z3.unsat)

    def model(self) -> z3.ModelRef:
        """Of the last formula, which must have been satisfiable."""
        return self._solver.model()

    def value_of(self, formula: Formula) -> int:
        value = self.model().eval(self.symbols.lifted(formula), model_completion=True)
        return int(z3.is_true(value)) if z3.is_bool(value) else int(value.as_long())
