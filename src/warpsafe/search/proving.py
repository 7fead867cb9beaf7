"""`--exhaustive`: hostile schedules first, since they explain a fault best; then every execution."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from warpsafe.ir import Kernel
from warpsafe.ir.ops import Half
from warpsafe.judge import Cause, Outcome, Verdict
from warpsafe.launch import Launch
from warpsafe.search.campaign import search
from warpsafe.search.exhaustive.proof import Prover
from warpsafe.search.forms import forms_of
from warpsafe.search.growth import OutgrownError, grow
from warpsafe.search.options import Expectation, Options, Results
from warpsafe.targets.model import Traits

ShowProgress = Callable[[int, int], None]
TICKS = 1000  # of the progress bar, for each target
MAY_BE_TORN = (
    "the search found a failure, but it lets the 16-byte atomic access of line {} tear, which this family does not; "
    "--target spec shows it"
)


def prove(
    kernel: Kernel,
    launch: Launch,
    targets: Sequence[Traits],
    options: Options,
    expect: Expectation | None = None,
    progress: ShowProgress | None = None,
) -> Results:
    options = replace(options, wants_proof=True)
    if options.replay:
        sizes = replace(options, subgroup_size=options.replay.scenario.width, replay=None, schedules=1, explain=False)
        sampled = search(kernel, launch, targets, sizes)
        blank = tuple(Outcome(each.target) for each in sampled.outcomes)
        return complete(kernel, replace(sampled, outcomes=blank), targets, sizes, expect, progress)
    return complete(
        kernel, search(kernel, launch, targets, options, expect, progress), targets, options, expect, progress
    )


def complete(
    kernel: Kernel,
    sampled: Results,
    targets: Sequence[Traits],
    options: Options,
    expect: Expectation | None,
    progress: ShowProgress | None,
    *,
    always: bool = False,
) -> Results:
    """Explores every execution on each target that passed; with `always`, also where one run was proof enough."""
    outcomes: list[Outcome] = []

    def advance(share: float) -> None:
        if progress:
            progress(int((len(outcomes) + share) * TICKS), len(targets) * TICKS)

    prover, reached = Prover(kernel, sampled.launch, options, expect, advance), set(sampled.reached)
    while len(outcomes) < len(targets):
        outcome = sampled.outcomes[len(outcomes)]
        # Of a kernel that only starves, it is worth knowing what progress it needs.
        starves = outcome.verdict is Verdict.FAIL and all(
            fault.cause is Cause.STARVATION for fault in outcome.faults if fault.is_error
        )
        is_open = outcome.verdict is Verdict.PASS or (always and outcome.verdict is Verdict.PROVED)
        try:
            if is_open or starves:
                traits = targets[len(outcomes)]
                outcome = merged(outcome, _unless_torn(prover.prove(traits), kernel, traits))
            outcomes.append(outcome)
            reached.update(*(proof.reached for proof in outcome.proofs))
        except OutgrownError as error:
            prover = Prover(kernel, grow(prover.launch, error.overruns, generously=True), options, expect, advance)
    return Results(tuple(outcomes), prover.launch, frozenset(reached))


def _unless_torn(explored: Outcome, kernel: Kernel, traits: Traits) -> Outcome:
    """The search lets other lanes run between the halves of a 16-byte atomic, which hardware does not."""
    if explored.verdict is not Verdict.FAIL or not traits.is_hardware:
        return explored
    halves = (each for each in forms_of(kernel).traffic.accesses if each.access.half is Half.FIRST)
    if first := next(halves, None):
        return replace(explored, faults=(), shortfall=MAY_BE_TORN.format(first.position.line))
    return explored


def merged(sampled: Outcome, explored: Outcome) -> Outcome:
    if sampled.verdict is Verdict.FAIL:
        return replace(sampled, ends_under=explored.ends_under)
    faults = {fault.key: fault for fault in (*explored.faults, *sampled.faults)}
    faults |= {fault.key: fault for fault in explored.faults if fault.is_error}
    return replace(explored, faults=tuple(faults.values()), schedules=sampled.schedules)
