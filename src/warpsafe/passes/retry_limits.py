"""Takes the retry limits out of spin loops, to see whether only those limits end them."""

from collections import defaultdict

from warpsafe.ir import Constant, Function, Instruction, Op, Position, Register
from warpsafe.ir.ops import ACCESSES
from warpsafe.passes.flow import Flow, Traffic
from warpsafe.passes.graph import controllers
from warpsafe.passes.loops import BlockOrder
from warpsafe.passes.slices import exit_inputs


def lift_retry_limits(function: Function) -> set[Position]:
    """Stops every count of tries, and returns the loops that had one."""
    traffic = Traffic(function)
    spins = [loop for loop in BlockOrder(function).loops if any(map(traffic.listens, loop.instructions()))]
    deciders = controllers(function) if spins else defaultdict(list)
    lifted = set()
    for loop in spins:
        flow = Flow(loop.instructions())
        deciding = exit_inputs(loop, deciders)
        if not any(read.result in deciding and traffic.listens(read) for read in loop.instructions()):
            continue
        for register in deciding:
            for step in _counting_steps(register, flow):
                step.op, step.args = Op.MOVE, step.args[:1]
                lifted.add(loop.position)
    return lifted


def _counting_steps(counter: Register, flow: Flow) -> list[Instruction]:
    """The increments of `counter`, if the loop only counts with it: it names no address and is not stored."""
    steps = []
    for assignment in flow.assignments.get(counter, ()):
        source = assignment.args[0] if assignment.op is Op.MOVE else None
        candidates = flow.assignments.get(source, []) if isinstance(source, Register) else [assignment]
        if len(candidates) != 1 or not _is_increment(candidates[0], counter):
            return []
        steps += candidates
    uses = (use for register in flow.derived([counter] if steps else []) for use in flow.uses.get(register, ()))
    return [] if any(use.op in ACCESSES for use in uses) else steps


def _is_increment(step: Instruction, counter: Register) -> bool:
    return step.op in (Op.ADD, Op.SUB) and step.args[0] is counter and isinstance(step.args[1], Constant)
