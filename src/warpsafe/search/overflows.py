"""Whether a run that stands for all runs overflows a signed integer.

Ordinary runs do not look, since that would slow their inner loops. So the run is repeated with the checks, unless the
launch's sizes and scalars already show that none can fail. A long run is repeated only on request; otherwise the first
operation that could overflow is named.
"""

from functools import partial

from warpsafe.engine.lowering import lower
from warpsafe.engine.machine import Machine
from warpsafe.ir import Address, Constant, Instruction, Op, Space, UncheckedRule
from warpsafe.launch import Launch
from warpsafe.passes.overflows import may_overflow
from warpsafe.search.assumed import assumed, named
from warpsafe.search.forms import Forms
from warpsafe.search.runs import Run

WORTH_ANALYSING = 5_000_000  # steps; a shorter run is quicker to repeat
WORTH_REPEATING = 50_000_000  # steps; with the checks, a run takes two or three times as long
ENDLESS = 1 << 62  # as a budget: the run has ended once already


def assumed_of_overflows(forms: Forms, launch: Launch, run: Run, *, wants_proof: bool) -> frozenset[str]:
    possible = set(filter(may_overflow, forms.function.instructions()))
    if possible and run.ending.steps > WORTH_ANALYSING:
        from warpsafe.passes.ranges import possible_overflows

        possible = possible_overflows(forms.function, partial(given_by, forms, launch))
    if not possible:
        return frozenset()
    if run.ending.steps > WORTH_REPEATING and not wants_proof:
        return frozenset([named(UncheckedRule.WRAPPING, min(each.position.line for each in possible))])
    function = forms.function.copy()
    for copy, original in zip(function.instructions(), forms.function.instructions(), strict=True):
        if may_overflow(original) and original not in possible:
            copy.detail = None
    program, scenario = lower(function, forms.kernel.language, checks_overflows=True), run.scenario
    machine = Machine(program, launch, scenario.width, scenario.rules, scenario.policy)
    machine.run(ENDLESS)
    return assumed(program, machine.incidents())


def given_by(forms: Forms, launch: Launch, instruction: Instruction) -> tuple[int, int] | None:
    """The least and the most that an id or a scalar argument can be."""
    match instruction.op, instruction.args, instruction.result:
        case Op.LOCAL_ID | Op.GROUP_ID as op, [Constant(bits=axis)], _:
            return 0, (launch.group_size if op is Op.LOCAL_ID else launch.groups)[axis] - 1
        case Op.GROUP_SIZE | Op.GROUP_COUNT as op, [Constant(bits=axis)], _:
            size = (launch.group_size if op is Op.GROUP_SIZE else launch.groups)[axis]
            return size, size
        case Op.LOAD, [Address(variable, offset)], result if result and variable.space is Space.CONSTANT:
            data = launch.bytes_of(variable)[max(offset, 0) :][: result.type.size].tobytes()
            if len(data) == result.type.size and forms.traffic.accesses[instruction].isdisjoint(forms.traffic.written):
                number = int.from_bytes(data, "little", signed=True)
                return number, number
    return None
