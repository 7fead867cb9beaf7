"""The rule for a guessed launch: a fault is an error, unless an assumption removes it.

An assumption is something that a host can promise while the kernel still does all its work. It needs a witness: a
launch that keeps the assumption, lacks the fault, and in which every line is still run by several lanes, subgroups,
groups and trips wherever it was before.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from warpsafe.engine.records import Spread
from warpsafe.errors import InputError
from warpsafe.inputs.fitting import Fitter
from warpsafe.inputs.grounds import Grounds
from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.guess.scalars import is_an_edge, is_bounds_test
from warpsafe.inputs.statements import AssumptionWriter
from warpsafe.inputs.trials import Trial, Trials
from warpsafe.ir import Op, Variable
from warpsafe.judge import Cause, Fault, Kind, Role
from warpsafe.launch.assumptions import Assumption

Runner = Callable[[Guess], Iterable[Trial]]  # the cheapest first; a witness must pass them all


class Witness(NamedTuple):
    guess: Guess
    assumes: list[Assumption]
    removed: Sequence[Fault]


class Witnesses:
    """For some of the faults that `guess` was `found` to have. A witness must keep the assumptions in `kept`."""

    def __init__(
        self,
        trials: Trials,
        grounds: Grounds,
        guess: Guess,
        found: Trial,
        faults: Sequence[Fault],
        kept: Sequence[Assumption],
    ) -> None:
        self.trials, self.guesser, self.usage, self.grounds = trials, trials.guesser, trials.guesser.usage, grounds
        self.guess, self.found, self.faults, self.kept = guess, found, faults, kept

    def first_among(self, others: Iterable[Guess], run: Runner) -> Witness | None:
        """Only one group size can be assumed, so of those it takes the one that removes the most."""
        best: Witness | None = None
        for other in others:
            is_resized = other.shape.group_size != self.guess.shape.group_size
            if best and not is_resized:
                break
            try:
                witness = self._confirm(other, run) if self.may_help(other) else None
            except InputError:
                continue  # the user's own arguments do not fit that guess
            if witness and (not is_resized or len(witness.removed) == len(self.faults)):
                return witness
            if witness and (best is None or len(witness.removed) > len(best.removed)):
                best = witness
        return best

    def may_help(self, other: Guess) -> bool:
        return any(self._may_remove(other, each) for each in self.faults)

    def fitted(self) -> Guess:
        """The guess, with the numbers that its faults rest on moved to where they suit the kernel best."""
        grounds = self.grounds
        inputs = {each: self._movable(each) for each in self.faults}
        faults = [each for each in inputs if inputs[each]]
        movable = set().union(*inputs.values())
        integers = (each for each in self.guesser.free_scalars if not each.type.is_float)
        buffers = sorted(self.guesser.free_buffers & self.usage.read_as_integers, key=lambda each: each.name)
        is_misfit = any(map(grounds.is_misfit, faults))

        def is_allowed(other: Guess, trial: Trial) -> bool:
            does_the_work = all(self._keeps_work(other, each, trial, is_misfit) for each in faults)
            return does_the_work and self._gets_as_far(trial) and self.trials.keeps(other, self.kept)

        return Fitter(self.trials, is_allowed).fitted(
            self.guess, (each for each in (*integers, *buffers) if each in movable)
        )

    def _movable(self, fault: Fault) -> set[ScalarArgument | Variable]:
        """A race for want of a barrier goes only if its addresses part. Nothing is moved for a wait or a barrier."""
        if self.grounds.is_misfit(fault) or fault.kind is Kind.UNINITIALIZED_READ:
            inputs = self.grounds.inputs_of(fault)
        else:
            inputs = self.grounds.placing(fault) if fault.kind is Kind.DATA_RACE else set()
        is_data_fixed = fault.kind is Kind.DATA_RACE and self.grounds.has_keys(fault)
        return {
            each for each in inputs if isinstance(each, ScalarArgument if is_data_fixed else ScalarArgument | Variable)
        }

    def _confirm(self, other: Guess, run: Runner) -> Witness | None:
        if not (removed := self._removed(other, self.faults, run)):
            return None
        other = self._fewest_changes(other, lambda each: self._removed(each, self.faults, run) == removed)
        if not self.trials.keeps(other, self.kept):
            return None

        def works(each: Guess) -> bool:
            return not self.trials.is_overdrawn and bool(self._removed(each, removed, run))

        def returns(each: Guess) -> bool:
            trial = None if self.trials.is_overdrawn else next(iter(run(each)))
            return trial is not None and any(fault.key in trial.errors for fault in removed)

        statement = AssumptionWriter(self.trials, self.grounds, removed, works, returns)
        assumes = list(dict.fromkeys(statement.between(self.guess, other)))
        return Witness(other, assumes, removed) if assumes else None

    def _removed(self, other: Guess, faults: Sequence[Fault], run: Runner) -> list[Fault]:
        """None, if the other launch does less work, has a new error, or loses one that no promise could remove."""
        removed = list(faults)
        for trial in run(other):
            removed = [each for each in removed if each.key not in trial.faults]
            if not (removed and self._gets_as_far(trial) and self._adds_no_fault(trial)):
                return []
            if any(self._dodges(other, each) for each in removed):
                return []
            # A launch that does not fit has other faults too.
            is_misfit = any(map(self.grounds.is_misfit, removed))
            if not all(
                (is_misfit or self._may_remove(other, each)) and self._keeps_work(other, each, trial, is_misfit)
                for each in removed
            ):
                return []
        return removed

    def _adds_no_fault(self, trial: Trial) -> bool:
        """An index beyond its array may be only a warning, but it leads lanes away from where they would meet."""
        strays = {key for key, fault in trial.faults.items() if fault.cause is Cause.INNER_INDEX}
        return trial.errors.keys() <= self.found.errors.keys() and strays <= self.found.faults.keys()

    def _gets_as_far(self, trial: Trial) -> bool:
        return trial.finished or (bool(trial.lines) and not self.found.finished)

    def _may_remove(self, other: Guess, fault: Fault) -> bool:
        """Whether a host could promise the difference, as far as this fault goes."""
        if fault.cause is Cause.EXPECTATION or other == self.guess:
            return False
        guess, grounds = self.guess, self.grounds
        is_wait = fault.kind is Kind.HANG and fault.cause is not Cause.ENDLESS_LOOP
        if other.shape.group_size != guess.shape.group_size:
            return not is_wait  # a lock must work when it is contended
        if other.shape.groups != guess.shape.groups:
            if self._is_as_launched(other):
                return True
            if not other.shape.is_one_group:
                return fault.kind is Kind.OUT_OF_BOUNDS or grounds.outgrows_a_layout(fault)
            return not is_wait and (fault.kind is Kind.OUT_OF_BOUNDS or not self.usage.tells_apart(Op.GROUP_ID))
        scalars = self.guesser.changed(guess, other)
        if fault.kind in (Kind.DATA_RACE, Kind.OUT_OF_BOUNDS) and not self._bears_on(other, scalars, fault):
            return False
        if fault.kind is Kind.BARRIER_DIVERGENCE and any(is_an_edge(self.usage.scalars[each]) for each in scalars):
            return False  # a kernel that tests its id against a size means to handle a last group that overhangs
        bounds = [each for each in scalars if is_bounds_test(self.usage.scalars[each])]
        if bounds and fault.kind is Kind.UNINITIALIZED_READ:
            return not grounds.follows_an_overhang(fault)
        if fault.kind is Kind.DATA_RACE and not grounds.is_misfit(fault) and self._leaves_a_rest(other, bounds):
            return False
        if any(self.usage.scalars[each].is_a_mode for each in scalars) and not grounds.is_misfit(fault):
            return False
        if is_wait and (other.outputs, other.fills) != (guess.outputs, guess.fills):
            return grounds.awaits_a_peer(fault)
        return bool(scalars) or not (fault.kind is Kind.DATA_RACE and grounds.has_keys(fault))

    def _dodges(self, other: Guess, fault: Fault) -> bool:
        """Whether it leaves a sign that the kernel handles, or only spreads ids that wrap round a table anyway."""
        if fault.kind is not Kind.DATA_RACE or other.shape != self.guess.shape:
            return False
        old, new = self.guesser.scalars(self.guess), self.guesser.scalars(other)
        scalars = [each for each in self.guesser.changed(self.guess, other) if each in self.grounds.inputs_of(fault)]
        if any(self.usage.scalars[each].has_its_sign_tested and old[each] < 0 <= new[each] for each in scalars):
            return True
        are_raised = any(new[each] > old[each] for each in scalars)
        return are_raised and all(self.usage.wraps(each, by_constants=True) for each in self.grounds.addresses(fault))

    def _is_as_launched(self, other: Guess) -> bool:
        """Whether it has fewer groups, but as many as any launch in the kernel's own file."""
        launches, pairs = (
            self.trials.kernel.written_launches,
            zip(other.shape.groups, self.guess.shape.groups, strict=True),
        )
        fewer = {axis: count for axis, (count, before) in enumerate(pairs) if count < before}
        asked = ((each.groups[axis], count) for each in launches for axis, count in fewer.items())
        return bool(launches and fewer) and all(wanted is not None and wanted <= count for wanted, count in asked)

    def _leaves_a_rest(self, other: Guess, bounds: Sequence[ScalarArgument]) -> bool:
        """Whether one of these sizes is beyond the launch, as when a mirror image's other half is never reached."""
        widest = max(map(other.shape.extent, range(len(other.shape.groups))))
        return any(self.guesser.scalars(other)[each] > widest for each in bounds)

    def _bears_on(self, other: Guess, scalars: Sequence[ScalarArgument], fault: Fault) -> bool:
        inputs = self.grounds.inputs_of(fault)
        has_data = any(isinstance(each, Variable) for each in inputs)
        return not inputs.isdisjoint(scalars) or (has_data and other.data != self.guess.data)

    def _keeps_work(self, other: Guess, fault: Fault, after: Trial, is_misfit: bool) -> bool:
        guess, before = self.guess, self.found
        lines = before.lines & {mark.position[:2] for mark in fault.marks}
        # A loop that follows a list of commands ends on other data, and runs other commands' lines.
        if not is_misfit or not (lines or fault.cause is Cause.ENDLESS_LOOP):
            lines = before.lines
        # In `if (x > *most) *most = x;` the line runs even if its store does not.
        accesses = before.results.reached & {mark.position for mark in fault.marks if mark.role is not Role.ASSERTS}
        if not (lines <= after.lines and accesses <= after.results.reached):
            return False
        needed = Spread.LANES | Spread.SUBGROUPS | Spread.GROUPS | Spread.TRIPS
        if self.grounds.is_lone(fault) or self._is_as_launched(other):
            needed = Spread(0)
        elif other.shape.group_size != guess.shape.group_size:
            needed = Spread.LANES if self.usage.tells_apart(Op.LOCAL_ID) or self.usage.has_atomics else Spread(0)
            may_hide = self.usage.combines_subgroups and not (is_misfit or _is_between_groups(fault))
            needed |= Spread.SUBGROUPS if may_hide else Spread(0)
        elif (other.shape.is_one_group and not guess.shape.is_one_group) or self.guesser.is_group_count(guess, other):
            needed = Spread(0)
        return all(before.work[line] & needed in after.work[line] for line in lines)

    def _fewest_changes(self, other: Guess, works: Callable[[Guess], bool]) -> Guess:
        """Gives back its old value to each scalar that need not change."""
        old, changed = self.guesser.scalars(self.guess), self.guesser.changed(self.guess, other)
        if other.shape != self.guess.shape or len(changed) < 2:
            return other
        relied_on = set().union(*map(self.grounds.inputs_of, self.faults))
        integers = [each for each in changed if not each.type.is_float]
        batches = [[each for each in integers if (each in relied_on) == matters] for matters in (True, False)]
        while batches:
            batch, undone = batches.pop(), other
            for scalar in batch:
                undone = undone.with_scalar(scalar, int(old[scalar]))
            if len(batch) < len(self.guesser.changed(self.guess, other)) and works(undone):
                other = undone
            elif len(batch) > 1:
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        return other


def _is_between_groups(fault: Fault) -> bool:
    """Such a race does not go because a group has only one subgroup."""
    return fault.kind is Kind.DATA_RACE and len({mark.lane.group for mark in fault.marks[:2] if mark.lane}) > 1
