"""Puts one formula at a time to z3, within a budget."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import process_time

import z3

from warpsafe.classes import dataclass
from warpsafe.inputs.solver.terms import Formula, Symbols

Options = tuple[tuple[str, int | bool], ...]

OLDER_ARITHMETIC: Options = (("arith.solver", 2), ("arith.nl", False))
ANOTHER_SEED: Options = (("random_seed", 1),)
QUERY_STEPS = 600_000
FIRST_STEPS = 350_000
OLDER_STEPS = 120_000
MOST_SECONDS = 5  # of CPU time, for one query: a few of z3's procedures do not count their steps
QUICK_STEPS = 50_000
START_STEPS = 5_000  # about what setting a query up costs


@dataclass
class Budget:
    steps: int  # z3's own, so that a result is the same on any machine
    pruning_steps: int = 8_000_000

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        spare = max(self.steps - steps, 0)
        self.steps -= spare
        yield
        self.steps = max(self.steps, 0) + spare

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


def holds(model: z3.ModelRef, formula: Formula) -> bool:
    return formula if isinstance(formula, bool) else bool(z3.is_true(model.eval(formula, model_completion=True)))


class Queries:
    def __init__(self, symbols: Symbols, budget: Budget) -> None:
        self.symbols, self.budget = symbols, budget

    def check(self, formula: Formula, most_steps: int = QUERY_STEPS) -> z3.CheckSatResult:
        """Most queries are quick. Of the rest, z3's older arithmetic refutes some at once that its newer one cannot."""
        result = self._check(formula, min(most_steps, FIRST_STEPS))
        if result != z3.unknown:
            return result
        if self._check(formula, min(most_steps, OLDER_STEPS), OLDER_ARITHMETIC) == z3.unsat:
            return z3.unsat
        return self._check(formula, most_steps, ANOTHER_SEED) if most_steps > FIRST_STEPS else result

    def _check(self, formula: Formula, most_steps: int, options: Options = ()) -> z3.CheckSatResult:
        if formula is False:
            return z3.unsat
        if self.budget.steps <= 0:
            return z3.unknown
        context = self.symbols.context
        expand = z3.With("simplify", som=True, sort_sums=True, ctx=context)  # so that the lemmas' products match
        search = z3.With("smt", ctx=context, **dict(options))
        self._solver = z3.Then("simplify", "propagate-values", "solve-eqs", expand, search, ctx=context).solver()
        self._solver.set(rlimit=min(most_steps, self.budget.steps))
        self._solver.add(self.symbols.lifted(formula))
        with _interrupting(self._solver) as is_overdue:
            result = self._solver.check()
        counted = self._solver.statistics().get_key_value("rlimit count")  # by the context, since it was made
        is_spent = result == z3.unknown and options != OLDER_ARITHMETIC
        self.budget.steps -= most_steps if is_spent else counted - self.symbols.counted + START_STEPS
        self.symbols.counted = counted
        if result == z3.unknown and is_overdue.is_set():
            self.budget.steps = 0  # its other queries will hardly be quicker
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
