"""What the solver can add to the runs: that no input has a race or a broken barrier, or a launch that may have one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property

from warpsafe.classes import dataclass
from warpsafe.inputs.candidates import candidates
from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.guess.scalars import Sizing
from warpsafe.inputs.guess.shapes import LaunchShape
from warpsafe.inputs.promises import of_group_size, times
from warpsafe.inputs.settling import Settler
from warpsafe.inputs.solver.lane import Fixed
from warpsafe.inputs.solver.limits import unfollowed
from warpsafe.inputs.solver.outline import KernelOutline
from warpsafe.inputs.solver.prover import ClaimProver, Conclusion, Suggestion
from warpsafe.inputs.solver.queries import SolverBudget
from warpsafe.ir import Dim3, Position, Space
from warpsafe.judge import Kind
from warpsafe.launch.assumptions import AXES, Assumption, Facts
from warpsafe.launch.sizes import padded

# The solver's budget for one kernel. Most that spend it run out of steps first.
STEPS, SECONDS = 15_000_000, 13
GENERAL = (10_000_000, 7)  # of those, for the general claim; the rest is for a narrower one
ANY_SIZE = (1_000_000, 2)  # for a proof that holds for every group size
WALK_SECONDS = 4  # for following the kernel once
MOST_ROUNDS = 3  # of suggestions
MOST_SOUGHT = 6  # places that no launch has reached
TILE_FACTORS = (2, 1)  # elements for each lane
CLAIMED = (Kind.DATA_RACE, Kind.BARRIER_DIVERGENCE)


@dataclass
class Claim:
    free_of: set[Kind] = field(default_factory=set)
    assumes: list[Assumption] = field(default_factory=list)
    obstacle: str = ""
    faulty: list[Guess] = field(default_factory=list)  # launches that the solver suggested, and the engine confirmed


class Claims:
    def __init__(self, settler: Settler) -> None:
        self.settler, self.trials, self.guesser = settler, settler.trials, settler.guesser
        self.budget = SolverBudget(STEPS, seconds=SECONDS)
        self._provers: dict[tuple[Dim3 | None, Fixed], ClaimProver] = {}

    @cached_property
    def outline(self) -> KernelOutline:
        with self.budget.timed():
            return KernelOutline(self.trials.kernel)

    def claim(self, guess: Guess) -> Claim:
        """`guess` is the settled one."""
        obstacle = unfollowed(self.outline)
        if not obstacle and (claim := self._for_any_size(guess)):
            return claim
        with self.budget.at_most(*GENERAL):
            claim = self._despite_suggestions(guess)
        if obstacle:
            return Claim(obstacle=obstacle, faulty=claim.faulty)
        if claim.faulty or Kind.DATA_RACE in claim.free_of or self._shows_a_fault(guess) or self.budget.is_spent:
            return claim
        # No run has shown a fault that a narrower claim could hide.
        return self._for_one_tile(guess) or max(
            claim, self._for_its_size(guess, may_cap=True)[0], key=lambda each: len(each.free_of)
        )

    def _despite_suggestions(self, guess: Guess) -> Claim:
        """Runs each launch that the solver suggests. If an assumption removes its fault, the solver tries again."""
        for _ in range(MOST_ROUNDS):
            claim, suggestions = self._for_its_size(guess)
            assumed = len(self.settler.assumes)
            for suggested in filter(self._shows_a_fault, (self._as_guess(guess, each) for each in suggestions)):
                likely = (replace(guess, shape=suggested.shape), replace(suggested, shape=guess.shape))
                if self._shows_a_fault(cleared := self.settler.cleared(suggested, *likely)):
                    claim.faulty.append(cleared)
            if claim.faulty or assumed == len(self.settler.assumes):
                break
        return claim

    def without_repeats(self, guess: Guess, assumes: Sequence[Assumption]) -> list[Assumption]:
        prover = next(iter(self._provers.values()), None) or self._prover(padded(guess.shape.group_size), guess)
        return prover.without_repeats(self.settler.given, assumes)

    def fitted(self, guess: Guess) -> Guess | None:
        """The nearest guess that keeps the user's assumptions and the kernel's assertions on sizes."""
        prover = self._prover(None if self.guesser.open_axes else padded(guess.shape.group_size), guess)
        found = prover.nearest(self.settler.given, guess.shape, self.guesser.integers(guess))
        return found and self._as_guess(guess, found)

    def toward(self, guess: Guess, missing: Iterable[Position]) -> tuple[list[Guess], list[Position]]:
        """Launches that reach some of these places; and the places that none reaches, though they may be alive."""
        found, left = list[Guess](), list[Position]()
        reached: set[Position] = set()
        for place in missing:
            if place in reached:
                continue
            if len(found) + len(left) >= MOST_SOUGHT:
                left.append(place)
                continue
            prover = self._prover(padded(guess.shape.group_size), guess)
            with self.budget.timed():
                is_dead, suggestion = prover.reach(place, self.settler.given)
            other = suggestion and self._as_guess(guess, suggestion)
            if other and (trial := self.trials.attempt(other)) and trial.finished and place in trial.results.reached:
                found.append(other)
                reached |= trial.results.reached
            elif not is_dead:
                left.append(place)
        return found, [each for each in left if each not in reached]

    def _for_any_size(self, guess: Guess) -> Claim | None:
        is_tied = self.outline.barrier_blocks or any(each.space is Space.SHARED for each in self.outline.contested)
        if is_tied or not self.guesser.open_axes:
            return None
        with self.budget.at_most(*ANY_SIZE):
            answers = (self._prove(self._prover(None, each), each) for each in self._clean(guess))
            answer = next((each for each in answers if Kind.DATA_RACE in each.free_of), None)
        return Claim(answer.free_of, answer.assumes) if answer else None

    def _for_its_size(self, guess: Guess, *, may_cap: bool = False) -> tuple[Claim, list[Suggestion]]:
        prover, answers = self._prover(padded(guess.shape.group_size), guess), list[Conclusion]()
        if prover.obstacle:
            return Claim(obstacle=prover.obstacle), []
        for witness in self._clean(guess):
            answers.append(self._prove(prover, witness, may_cap=may_cap))
            if Kind.DATA_RACE in answers[-1].free_of:
                break
        if not answers:
            kinds = [Kind.BARRIER_DIVERGENCE] if self._shows_a_fault(guess) else CLAIMED[::-1]
            with self.budget.timed():
                answers.append(prover.prove(self.settler.given, kinds=kinds))
        best = max(answers, key=lambda each: len(each.free_of))
        return self._on_its_size(guess, best), best.suggestions

    def _for_one_tile(self, guess: Guess) -> Claim | None:
        """Where arguments steer the barriers, as a scan's length does, it may work on just what one group holds."""
        side = guess.shape.group_size[0]
        for factor in TILE_FACTORS if self._steering else ():
            if self.budget.is_spent:
                break
            fixed = tuple((each, factor * side) for each in self._steering)
            witness = replace(guess, scalars=(*guess.scalars, *fixed))
            if self._is_clean(witness, guess):
                answer = self._prove(self._prover(padded(guess.shape.group_size), guess, fixed), witness, may_cap=True)
                pins = [Assumption(f"{each.name} == {times(factor, 'group_size.x')}") for each in self._steering]
                answer.assumes = [*pins, *answer.assumes]
                return self._on_its_size(guess, answer) if Kind.DATA_RACE in answer.free_of else None
        return None

    @cached_property
    def _steering(self) -> list[ScalarArgument]:
        inputs = self.guesser.reliance.inputs(each.end.args[0] for each in self.outline.gates)
        sizes = (each for each in self.guesser.free_scalars if not self.guesser.usage.scalars[each].is_a_mode)
        return [each for each in sizes if each in inputs and each.is_named]

    def _on_its_size(self, guess: Guess, answer: Conclusion) -> Claim:
        rests_on_size = self.guesser.open_axes and (
            Kind.DATA_RACE in answer.free_of or (answer.free_of and self.outline.gates)
        )
        sizes = of_group_size(guess.shape.group_size, self.outline.lane_axes) if rests_on_size else []
        return Claim(answer.free_of, [*sizes, *answer.assumes], answer.obstacle)

    def _clean(self, guess: Guess) -> Iterator[Guess]:
        others = [replace(guess, sizing=each) for each in (Sizing.EXACT, Sizing.ROOMY) if self.guesser.free_scalars]
        return (each for each in dict.fromkeys([guess, *others]) if self._is_clean(each, guess))

    def _is_clean(self, witness: Guess, guess: Guess) -> bool:
        """Whether it has no fault of the kinds that are claimed. What holds of such a launch can be promised."""
        first, trial = self.trials.probe(guess), self.trials.attempt(witness)
        if not (trial and trial.finished) or self._shows_a_fault(witness):
            return False
        is_as_good = len(trial.lines) >= len(first.lines) - 1 and trial.errors.keys() <= first.errors.keys()
        return is_as_good and self.trials.keeps(witness, self.settler.given)

    def _prove(self, prover: ClaimProver, witness: Guess, *, may_cap: bool = False) -> Conclusion:
        promises = candidates(self.trials, witness, self.settler.assumes, may_cap=may_cap)
        with self.budget.timed():
            return prover.prove(self.settler.given, promises)

    def _shows_a_fault(self, guess: Guess) -> bool:
        trial = self.trials.attempt(guess)
        return trial is not None and any(each.kind in CLAIMED for each in trial.faults.values())

    def _as_guess(self, guess: Guess, suggestion: Suggestion) -> Guess:
        axes = len(guess.shape.groups)
        axes = max(axes, *(axis for axis, size in enumerate(suggestion.group_size, 1) if size > 1), 0)
        shape = LaunchShape(suggestion.groups[:axes], suggestion.group_size[:axes])
        free = self.guesser.free_scalars
        return replace(
            guess,
            shape=guess.shape if self.trials.kernel.is_fragment_shader else shape,
            scalars=(
                *guess.scalars,
                *((scalar, value) for scalar, value in suggestion.scalars.items() if scalar in free),
            ),
            elements=suggestion.elements,
        )

    def _prover(self, group_size: Dim3 | None, guess: Guess, fixed: Fixed = ()) -> ClaimProver:
        """Its suggestions keep those numbers of the guess that are not warpsafe's to choose."""
        if (group_size, fixed) not in self._provers:
            outline = self.outline
            with self.budget.at_most(STEPS, WALK_SECONDS), self.budget.timed():
                self._provers[group_size, fixed] = ClaimProver(outline, group_size, self.budget, fixed)
        prover, kernel = self._provers[group_size, fixed], self.trials.kernel
        names = [each.name for each in prover.lane.scalars if each.is_named and each not in self.guesser.free_scalars]
        if any(each.extent for each in kernel.arguments):  # an image is as large as the launch
            names += [f"groups.{axis}" for axis in AXES[: len(guess.shape.groups)]]
        facts = Facts(kernel, self.trials.launch(guess))
        prover.pins = {name: facts.number(name) for name in names}
        prover.may_go_wide = self.guesser.usage.folds_its_output and group_size is not None
        prover.usual_groups = guess.shape.groups
        return prover
