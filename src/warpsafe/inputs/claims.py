"""What the solver can add to the runs: that no input has a race or a broken barrier, or a launch that may have one."""

from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from functools import cached_property

from warpsafe.classes import dataclass
from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.scalars import Sizing
from warpsafe.inputs.guess.shapes import Shape
from warpsafe.inputs.promises import of_data, of_group_size, relations
from warpsafe.inputs.settling import Settler
from warpsafe.inputs.solver.limits import unfollowed
from warpsafe.inputs.solver.outline import Outline
from warpsafe.inputs.solver.prover import SMALL_GROUPS, Answer, Prover, Suggestion
from warpsafe.inputs.solver.queries import Budget
from warpsafe.ir import Dim3, Position, Space
from warpsafe.judge import Kind
from warpsafe.launch.assumptions import AXES, Assumption, Facts
from warpsafe.launch.sizes import padded

STEPS = 12_000_000  # of the solver, for one kernel: a few seconds
ANY_SIZE_STEPS = 1_000_000  # of those, for a proof that holds for every group size
MOST_ROUNDS = 3  # of suggestions
MOST_SOUGHT = 6  # places that no launch has reached
# For a layout with a fixed stride. Each allows every launch that the solver may suggest.
CAPS = [Assumption(f"groups.x <= {SMALL_GROUPS << doublings}") for doublings in range(11, -1, -1)]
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
        self.budget = Budget(STEPS)
        self._provers: dict[Dim3 | None, Prover] = {}

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.trials.kernel)

    def claim(self, guess: Guess) -> Claim:
        """`guess` is the settled one."""
        obstacle = unfollowed(self.outline)
        best = None if obstacle else self._for_any_size(guess)
        for _ in range(0 if best else MOST_ROUNDS):
            best, suggestions = self._for_its_size(guess)
            assumed = len(self.settler.assumes)
            for suggested in (self._as_guess(guess, each) for each in suggestions):
                if self._shows_a_fault(suggested) and self._shows_a_fault(
                    cleared := self.settler.cleared(suggested, replace(guess, shape=suggested.shape))
                ):
                    best.faulty.append(cleared)
            if best.faulty or assumed == len(self.settler.assumes):
                break
        assert best
        if not (obstacle or best.faulty or Kind.DATA_RACE in best.free_of):
            # No run has shown a fault that a cap could hide.
            best = max(best, self._for_its_size(guess, may_cap=True)[0], key=lambda each: len(each.free_of))
        return Claim(obstacle=obstacle, faulty=best.faulty) if obstacle else best

    def fitted(self, guess: Guess) -> Guess | None:
        """The nearest guess that keeps the user's assumptions and the kernel's assertions on sizes."""
        prover = self._prover(None if self.guesser.open_axes else padded(guess.shape.group_size), guess)
        found = prover.nearest(self.settler.given, guess.shape, self.guesser.integers(guess))
        return found and self._as_guess(guess, found)

    def toward(self, guess: Guess, missing: Iterable[Position]) -> tuple[list[Guess], list[Position]]:
        """Launches that reach some of these places; and the places that none reaches, though they may be alive."""
        prover, found, left = self._prover(padded(guess.shape.group_size), guess), list[Guess](), list[Position]()
        reached: set[Position] = set()
        for place in missing:
            if place in reached:
                continue
            is_dead, suggestion = (
                prover.reach(place, self.settler.given) if len(found) + len(left) < MOST_SOUGHT else (False, None)
            )
            other = suggestion and self._as_guess(guess, suggestion)
            if other and (trial := self.trials.attempt(other)) and trial.finished and place in trial.results.reached:
                found.append(other)
                reached |= trial.results.reached
            elif not is_dead and self.budget.steps > 0:
                left.append(place)
        return found, [each for each in left if each not in reached]

    def _for_any_size(self, guess: Guess) -> Claim | None:
        is_tied = self.outline.barrier_blocks or any(each.space is Space.SHARED for each in self.outline.contested)
        if is_tied or not self.guesser.open_axes:
            return None
        spare, self.budget.steps = self.budget.steps - ANY_SIZE_STEPS, ANY_SIZE_STEPS
        answers = (
            self._prover(None, each).prove(self.settler.given, self._candidates(each)) for each in self._clean(guess)
        )
        answer = next((each for each in answers if Kind.DATA_RACE in each.free_of), None)
        self.budget.steps += spare
        return Claim(answer.free_of, answer.assumes) if answer else None

    def _for_its_size(self, guess: Guess, *, may_cap: bool = False) -> tuple[Claim, list[Suggestion]]:
        prover, answers = self._prover(padded(guess.shape.group_size), guess), list[Answer]()
        for witness in self._clean(guess):
            answers.append(prover.prove(self.settler.given, self._candidates(witness, may_cap=may_cap)))
            if Kind.DATA_RACE in answers[-1].free_of:
                break
        best = max(
            answers or [prover.prove(self.settler.given, [], kinds=[Kind.BARRIER_DIVERGENCE])],
            key=lambda each: len(each.free_of),
        )
        rests_on_size = self.guesser.open_axes and (
            Kind.DATA_RACE in best.free_of or (best.free_of and self.outline.gates)
        )
        sizes = of_group_size(guess.shape.group_size, self.outline.lane_axes) if rests_on_size else []
        return Claim(best.free_of, [*sizes, *best.assumes], best.obstacle), best.suggestions

    def _clean(self, guess: Guess) -> Iterator[Guess]:
        """Launches with no fault of the kinds that are claimed. What holds of one of them can be promised."""
        first = self.trials.probe(guess)
        others = [replace(guess, sizing=each) for each in (Sizing.EXACT, Sizing.ROOMY) if self.guesser.free_scalars]
        for each in dict.fromkeys([guess, *others]):
            trial = self.trials.attempt(each)
            if not (trial and trial.finished) or self._shows_a_fault(each):
                continue
            is_as_good = len(trial.lines) >= len(first.lines) - 1 and trial.errors.keys() <= first.errors.keys()
            if is_as_good and self.settler.keeps(each, self.settler.given):
                yield each

    def _candidates(self, witness: Guess, *, may_cap: bool = False) -> list[Assumption]:
        usage, facts = self.guesser.usage, Facts(self.trials.kernel, self.trials.launch(witness))
        data = [
            promise
            for variable in self.trials.kernel.arguments
            if variable in usage.indices and variable not in usage.written
            for name in facts.integer_buffers(variable)
            for promise in of_data(name, may_be_distinct=variable not in usage.keys)
        ]
        modes = {scalar.name for scalar, uses in usage.scalars.items() if uses.is_a_mode}
        sizes = {name: value for name, value in self.guesser.integers(witness).items() if name not in modes}
        given = [Assumption(f"{name} == {value}") for name, value in self.guesser.fixed_integers.items()]
        held = [each for each in (*data, *self.settler.assumes) if each.holds_in(facts)]
        return list(dict.fromkeys([*relations(sizes, witness.shape, may_cap=may_cap), *held, *given, *CAPS * may_cap]))

    def _shows_a_fault(self, guess: Guess) -> bool:
        trial = self.trials.attempt(guess)
        return trial is not None and any(each.kind in CLAIMED for each in trial.faults.values())

    def _as_guess(self, guess: Guess, suggestion: Suggestion) -> Guess:
        axes = len(guess.shape.groups)
        axes = max(axes, *(axis for axis, size in enumerate(suggestion.group_size, 1) if size > 1), 0)
        shape = Shape(suggestion.groups[:axes], suggestion.group_size[:axes])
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

    def _prover(self, group_size: Dim3 | None, guess: Guess) -> Prover:
        """Its suggestions keep those numbers of the guess that are not warpsafe's to choose."""
        if group_size not in self._provers:
            self._provers[group_size] = Prover(self.outline, group_size, self.budget)
        prover, kernel = self._provers[group_size], self.trials.kernel
        names = [each.name for each in prover.lane.scalars if each.is_named and each not in self.guesser.free_scalars]
        if any(each.extent for each in kernel.arguments):  # an image is as large as the launch
            names += [f"groups.{axis}" for axis in AXES[: len(guess.shape.groups)]]
        facts = Facts(kernel, self.trials.launch(guess))
        prover.pins = {name: facts.number(name) for name in names}
        prover.usual_groups = guess.shape.groups
        return prover
