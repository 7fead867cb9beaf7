"""`--exhaustive` with no launch: the usual check, and then every execution of some tiny launches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpsafe.frontends.languages import rules_of
from warpsafe.inputs.checking import search_guessed
from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.scalars import Sizing
from warpsafe.inputs.guess.shapes import LaunchShape
from warpsafe.inputs.trials import Trials
from warpsafe.ir import Kernel
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.judge import Outcome, Verdict
from warpsafe.launch import Request
from warpsafe.launch.coverage import landmarks
from warpsafe.search.campaign import search
from warpsafe.search.options import Expectation, Options, Results
from warpsafe.search.proving import ShowProgress, complete, merged, prove
from warpsafe.search.schedules import EXHAUSTIVE
from warpsafe.targets.model import Traits

NARROW = 2  # lanes in a subgroup
SMALL_SHAPES = ((2, 2), (1, 4))  # groups, and lanes in each
SMALL_FRAME = (2, 1, 2)  # half a quad, in two layers


def prove_guessed(
    kernel: Kernel,
    request: Request,
    targets: Sequence[Traits],
    options: Options,
    expect: Expectation | None = None,
    progress: ShowProgress | None = None,
) -> Results:
    """The usual guess is too large to explore, but it shows which lines a smaller one must reach."""
    trials = Trials(kernel, request)
    if replay := options.replay:
        shape = LaunchShape(replay.groups[: replay.dimensions], replay.group_size[: replay.dimensions])
        launch = trials.launch(Guess(shape, Sizing.EXACT))
        return prove(kernel, launch, targets, options, expect, progress)
    usual = search_guessed(kernel, request, targets, options, expect, progress)
    outcomes = {each.target: each for each in usual.outcomes}
    open_targets = [each for each in targets if outcomes[each.name].verdict is Verdict.PASS]
    if not (options.subgroup_size or kernel.subgroup_size or rules_of(kernel.language).subgroup_size):
        narrowest = max(QUAD_LANES if kernel.is_fragment_shader else NARROW, kernel.subgroup_bounds[0])
        options = replace(options, subgroup_size=narrowest)
    small: dict[str, list[Outcome]] = {each.name: [] for each in open_targets}
    for shape in _small_shapes(kernel, request, trials) if open_targets else ():
        sampled = search(kernel, trials.launch(Guess(shape, Sizing.EXACT)), open_targets, options, expect)
        # The usual launch passed, so what plain schedules find now is the small launch's own doing.
        suited = tuple(_unsuited(each) if each.verdict is Verdict.FAIL else each for each in sampled.outcomes)
        results = complete(
            kernel, replace(sampled, outcomes=suited), open_targets, options, expect, progress, always=True
        )
        for outcome in results.outcomes:
            small[outcome.target].append(outcome)
    wanted = {position for position in usual.reached if position in landmarks(kernel)}
    for name, found in small.items():
        proofs = tuple(proof for each in found for proof in each.proofs)
        missed = sorted(each.line for each in wanted.difference(*(proof.reached for proof in proofs)))
        worst = min(
            found, key=lambda each: (each.verdict is not Verdict.FAIL, each.verdict is not Verdict.INCONCLUSIVE)
        )
        if worst.is_complete and missed:
            reason = f"the small launches do not reach line {missed[0]}; give one that does with --groups"
            worst = replace(worst, shortfall=reason)
        explored = tuple(fault for each in found for fault in each.faults if fault.schedule == EXHAUSTIVE.name)
        leniencies = worst.leniencies.union(*(each.leniencies for each in found))
        outcomes[name] = merged(outcomes[name], replace(worst, proofs=proofs, faults=explored, leniencies=leniencies))
    return replace(usual, outcomes=tuple(outcomes.values()))


def _small_shapes(kernel: Kernel, request: Request, trials: Trials) -> Iterator[LaunchShape]:
    usual = trials.guesser.first().shape
    others = (1,) * (len(usual.groups) - 1)
    if kernel.is_fragment_shader:
        yield LaunchShape(SMALL_FRAME, usual.group_size)
    elif kernel.group_size or request.group_size:
        yield LaunchShape((min(usual.groups[0], 2), *others), usual.group_size)
    else:
        yield from (
            LaunchShape((min(usual.groups[0], groups), *others), (size, *others)) for groups, size in SMALL_SHAPES
        )


def _unsuited(outcome: Outcome) -> Outcome:
    reason = "the kernel does not work on a launch as small as a proof needs; give one with --groups"
    return Outcome(outcome.target, subgroup_sizes=outcome.subgroup_sizes, shortfall=reason)
