"""What to tell a user about a launch that they gave: an assumption that it breaks, and work that it leaves undone."""

from collections.abc import Iterator, Sequence, Set

from warpsafe.ir import Kernel, Position, Variable
from warpsafe.launch import Launch
from warpsafe.launch.assumptions import Assumption, Facts
from warpsafe.launch.coverage import outputs


def broken_assumptions(kernel: Kernel, launch: Launch, assumptions: Sequence[Assumption]) -> Iterator[str]:
    facts = Facts(kernel, launch)
    return (f"this launch breaks the assumption `{each.text}`" for each in assumptions if not each.holds_in(facts))


def idle_writes(kernel: Kernel, left_out: Sequence[str], reached: Set[Position]) -> Iterator[str]:
    """A note for each argument that was left out, and that decides whether a write runs which did not."""
    missed = sorted(outputs(kernel) - reached, key=lambda each: each[:3]) if left_out else []
    if not missed:
        return
    # The guesser takes long to load, and most launches leave nothing undone.
    from warpsafe.inputs.guess.origins import Origins, ScalarArgument
    from warpsafe.inputs.guess.reliance import Reliance
    from warpsafe.passes import prepare
    from warpsafe.passes.flow import Traffic

    function = prepare(kernel)
    reliance, lines = Reliance(function, Origins(function, Traffic(function))), dict[str, int]()
    for place in missed:
        for each in reliance.inputs(reliance.conditions(reliance.accesses_at([place]))):
            members = (
                [each.member]
                if isinstance(each, ScalarArgument)
                else each.members
                if isinstance(each, Variable)
                else []
            )
            lines |= {member.name: place.line for member in members if member.name not in lines}
    yield from (
        f"`{name}` was left out, and with zero there the write at line {lines[name]} never ran"
        for name in left_out
        if name in lines
    )
