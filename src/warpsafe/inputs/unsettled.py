"""Faults for which a missing witness shows nothing, since the search could not look everywhere. They are warnings.

A fixture is what a guessed launch makes up and cannot vary: where a buffer or an image ends, the addresses in a buffer,
a fragment's inputs, and the defaults of specialization constants. Other guesses can be varied, but not all together.
"""

from collections.abc import Iterable

from warpsafe.frontends.languages import rules_of
from warpsafe.inputs.grounds import Grounds
from warpsafe.inputs.guess.origins import ScalarArgument
from warpsafe.inputs.trials import Trial
from warpsafe.ir import Variable
from warpsafe.judge import Cause, Fault, Kind

MOST_SEARCHED = 2  # numbers, whose values the search for a witness covers together


def rests_on_a_fixture(fault: Fault, grounds: Grounds) -> bool:
    guesser = grounds.guesser
    if fault.kind is Kind.DATA_RACE:
        return any(map(guesser.is_varying, guesser.free_buffers & grounds.placing(fault)))
    if fault.cause not in (Cause.WILD_POINTER, Cause.PAST_THE_END, Cause.BEFORE_THE_START):
        return False
    accesses, placing = grounds.accesses(fault), grounds.placing(fault)
    is_far_by_a_guess = any(isinstance(each, ScalarArgument) or each in guesser.free_buffers for each in placing)
    if fault.cause is Cause.WILD_POINTER:
        return any(guesser.unknowns(grounds.addresses(fault)))
    if not guesser.is_size_guessed(accesses):
        return guesser.is_extent_guessed(accesses)
    if fault.cause is Cause.PAST_THE_END:
        return is_far_by_a_guess  # than a buffer may grow
    return rules_of(guesser.kernel.language).has_inner_pointers or guesser.is_extent_guessed(accesses)


def outruns_the_search(fault: Fault, grounds: Grounds, others: Iterable[Trial]) -> bool:
    """Whether it is a poor fit that rests on many numbers or on a buffer's structure, and other guesses moved it.

    Two lanes that collide whatever the strides are, as when an index leaves out an axis, are an error still.
    """
    if not grounds.is_misfit(fault) or (fault.kind is Kind.DATA_RACE and grounds.has_keys(fault)):
        return False
    guesser = grounds.guesser
    inputs = grounds.placing(fault) if fault.kind is Kind.DATA_RACE else grounds.inputs_of(fault)
    if fault.kind is Kind.DATA_RACE and grounds.ignores_an_axis(fault):
        return False
    has_structure = any(isinstance(each, Variable) for each in inputs & guesser.free_buffers)
    is_wide = has_structure or len(inputs.intersection(guesser.free_scalars)) > MOST_SEARCHED
    repeats = (trial.faults.get(fault.key) for trial in others)
    return is_wide and len({each and frozenset(mark.lane for mark in each.marks[:2]) for each in repeats}) > 1


def rests_on_a_default(fault: Fault, grounds: Grounds, usual_subgroup_size: int) -> bool:
    """For a fault that the usual subgroup size does not show. Hosts pass that size in a specialization constant."""
    guesser = grounds.guesser
    has_defaults = bool(guesser.kernel.specialized - guesser.request.args.keys())
    return has_defaults and fault.kind is not Kind.HANG and fault.subgroup_size not in (0, usual_subgroup_size)
