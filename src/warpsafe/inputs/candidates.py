"""What the solver may assume: the promises that one clean launch keeps, the weakest and simplest first."""

from collections.abc import Sequence

from warpsafe.inputs.guess import Guess
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.guess.scalars import is_an_edge
from warpsafe.inputs.promises import of_data, relations, within_a_group
from warpsafe.inputs.solver.prover import SMALL_GROUPS, Candidates
from warpsafe.inputs.trials import Trials
from warpsafe.ir.ops import WRITES
from warpsafe.launch.assumptions import AXES, POWER_OF_TWO, POWERS_OF_TWO, Assumption, Facts

MOST_POWERS = 2
MOST_MULTIPLIED = 6  # with more arguments, their products only slow the solver down
# For a layout with a fixed stride. Each allows every launch that the solver may suggest.
CAPS = [Assumption(f"groups.{axis} <= {SMALL_GROUPS << times}") for times in range(11, -1, -1) for axis in AXES]


def candidates(trials: Trials, witness: Guess, assumed: Sequence[Assumption], *, may_cap: bool) -> Candidates:
    """`assumed` have each removed a fault that a run showed."""
    guesser, usage, facts = trials.guesser, trials.guesser.usage, Facts(trials.kernel, trials.launch(witness))
    data = [
        promise
        for variable in trials.kernel.arguments
        if variable in usage.indices and variable not in usage.written
        for name in facts.integer_buffers(variable)
        for promise in of_data(name, may_be_distinct=variable not in usage.keys)
        if promise.holds_in(facts)
    ]
    modes = {scalar.name for scalar, uses in usage.scalars.items() if uses.is_a_mode}
    deciding = {each.name for each in guesser.deciding_writes if isinstance(each, ScalarArgument)} - modes
    sizes = {name: value for name, value in guesser.integers(witness).items() if name in deciding}
    related = relations(sizes, witness.shape, usage)
    given = [Assumption(f"{name} == {value}") for name, value in guesser.fixed_integers.items()]
    placing = guesser.reliance.inputs(each.args[0] for each in usage.origins.traffic.accesses if each.op in WRITES)
    masks = [each.name for each, uses in usage.scalars.items() if uses.is_a_mask and each in placing]
    powers = [Assumption(f"{POWER_OF_TWO}({name})") for name in masks if sizes.get(name) in POWERS_OF_TWO]
    caps = [*CAPS * (not usage.wraps_its_output), *(within_a_group(sizes, witness.shape) if may_cap else ())]

    held = [*(each for each in assumed if each.holds_in(facts)), *data]
    linear = [*held, *(each.stated for each in related if each.sign != "==" and each.is_linear), *given]
    related = [each for each in related if each.is_linear or len(sizes) <= MOST_MULTIPLIED]
    products = [each.stated for each in related if each.sign != "==" and not each.is_linear]
    equal = [each.stated for each in related if each.sign == "=="]
    tiers = [[*linear, *caps], *([*linear, *caps, *equal, each] for each in powers[::-1][:MOST_POWERS])]
    tiers += [[*linear, *products, *caps], [*linear, *products, *caps, *equal]]
    numbers = sizes | {f"groups.{axis}": count for axis, count in zip(AXES, witness.shape.groups, strict=False)}
    edges = {each.name for each, uses in usage.scalars.items() if is_an_edge(uses)} - guesser.fixed_integers.keys()
    exact = [Assumption(f"{name} == {value}") for name, value in numbers.items()]
    return Candidates([list(dict.fromkeys(each)) for each in tiers], [*exact, *held, *given], {*assumed, *given}, edges)
