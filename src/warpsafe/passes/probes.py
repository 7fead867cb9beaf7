"""Finds the atomic accesses whose order may matter, and puts a plain load beside each.

Atomics never race with each other. A plain load does race with every atomic write that nothing orders against it, so
the race check then says which pairs can come in either order.
"""

from collections import defaultdict

from warpsafe.ir import Access, Block, Constant, Function, Instruction, Op, Register, Variable
from warpsafe.ir.ops import ACCESSES, WRITES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import controllers
from warpsafe.passes.loops import BlockOrder
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.slices import exit_inputs

KEPT_BY_ZERO = (Op.ADD, Op.SUB, Op.OR, Op.XOR)


def add_probes(function: Function) -> None:
    """A probe comes after a load and before a store, so that the acquire or release covers it."""
    probed = order_sensitive(function, Traffic(function))
    for block in function.blocks:
        instructions: list[Instruction] = []
        for each in block.instructions:
            if each not in probed:
                instructions.append(each)
                continue
            address = Register(each.args[0].type)  # the access may overwrite its own operand
            copy = Instruction(Op.MOVE, address, each.args[:1], each.position)
            probe = Instruction(Op.LOAD, Register(accessed_type(each)), (address,), each.position, Access())
            instructions += [copy, each, probe] if only_reads(each) else [copy, probe, each]
        block.instructions = instructions


def order_sensitive(function: Function, traffic: Traffic) -> list[Instruction]:
    """The atomic loads, stores and unused exchanges, but for those that are part of a wait or a retry loop."""
    found = [
        each
        for each, variables in traffic.accesses.items()
        if each.access.atomic and variables & traffic.written
        if (traffic.is_used(each) if only_reads(each) else _overwrites(each, traffic))
    ]
    patient = waits_and_retries(function, traffic) if found else set()
    return [each for each in found if each not in patient]


def waits_and_retries(function: Function, traffic: Traffic) -> set[Instruction]:
    """The accesses that cope with any order: a swap, the read that it confirms, and the reads that end a wait."""
    swaps = {each for each in traffic.accesses if each.op is Op.CAS and not only_reads(each)}
    expected = traffic.flow.sources(swap.args[1] for swap in swaps)
    found = swaps | {each for each in traffic.accesses if each.result in expected}
    deciders = controllers(function)
    for loop in BlockOrder(function).loops:
        deciding = exit_inputs(loop, deciders)
        polls = [each for each in loop.instructions() if each in traffic.accesses and each.result in deciding]
        polled = {variable for each in polls for variable in traffic.accesses[each]}
        inputs = traffic.flow.sources(deciding)
        primers = (each for each, variables in traffic.accesses.items() if each.result in inputs and variables & polled)
        found.update(polls, filter(only_reads, primers))
    return found


def only_reads(access: Instruction) -> bool:
    """`atomic_or(p, 0)` is how a language with no atomic load writes one."""
    if access.op is Op.CAS:
        return access.args[1] == access.args[2]
    keeps = access.op is Op.UPDATE and access.access.combine in KEPT_BY_ZERO
    return access.op is Op.LOAD or (keeps and access.args[1] == Constant(access.args[1].type, 0))


def only_steers(load: Instruction, traffic: Traffic) -> bool:
    flow = traffic.flow
    uses = flow.users(flow.derived(filter(None, [load.result])))
    return all(use.op not in ACCESSES for use in uses)


def influenced_by(access: Instruction, function: Function, traffic: Traffic) -> set[Variable]:
    """The variables whose contents can depend on when `access` runs, through data and through branches."""
    decided: defaultdict[Instruction, list[Block]] = defaultdict(list)
    for block, deciders in controllers(function).items():
        for decider in deciders:
            decided[decider.end].append(block)
    variables: set[Variable] = set()
    seen = {access}
    pending = [access]
    while pending:
        each = pending.pop()
        reached = [*traffic.flow.uses.get(each.result, ())] if each.result else []
        reached += [instruction for block in decided[each] for instruction in block.instructions]
        if each.op in WRITES and not only_reads(each) and (new := traffic.accesses[each] - variables):
            variables |= new
            reached += [read for read, sources in traffic.accesses.items() if read.result and sources & new]
        pending += set(reached) - seen
        seen.update(reached)
    return variables


def _overwrites(access: Instruction, traffic: Traffic) -> bool:
    is_exchange = access.op is Op.UPDATE and access.access.combine is Op.MOVE
    return access.op is Op.STORE or (is_exchange and not traffic.is_used(access))
