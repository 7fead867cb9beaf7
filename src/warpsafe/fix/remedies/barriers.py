"""Barriers that are missing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from warpsafe.fix.calls import ATOMIC, GROUP_BARRIER
from warpsafe.fix.edits import (
    TRIPS,
    Edit,
    Proposal,
    Splice,
    applied,
    beside,
    difference,
    in_loops,
    instead_of,
    surrounded,
)
from warpsafe.fix.remedies.guards import Guarding
from warpsafe.fix.site import EFFECTS, FaultSite, as_statement, operand
from warpsafe.fix.tree import Statement, SyntaxTree
from warpsafe.ir import Space
from warpsafe.judge import Cause, Kind

# Costs
BARRIER_COST = 10
REWRITE = 3
# These suit the checked launch, and perhaps no other, so they come last.
# Factors
IN_A_BRANCH = 4
OF_A_SUBGROUP = 3
CLUSTER_BARRIER = 'asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");'


class BarrierCall(NamedTuple):
    code: str
    needs: tuple[Splice, ...]  # what else the file needs for it
    cost: float


def new_barriers(site: FaultSite) -> Iterator[Proposal]:
    for barrier in _barrier_calls(site):
        code = [barrier.code]
        for statement in sorted(site.enclosing, key=lambda each: -each.start):
            before, after = _separates(site, statement)
            # A loop may need both: one between the accesses, one between its trips.
            both = [(code, code)] if site.nesting(statement, "loop") else []
            for sides in [*[(code, [])] * before, *[([], code)] * after, *both]:
                splices = (*barrier.needs, *surrounded(site.tree, statement, *sides))
                edit = Edit(splices, barrier.cost * sum(map(len, sides)), f"add `{barrier.code}`")
                yield from _placed(site, statement, edit, barrier)


def barriers_between_phases(site: FaultSite) -> Iterator[Proposal]:
    """Atomics in no order may be meant so, as those of a lock are. No branch is taken apart for them."""
    tops = [each for each in site.enclosing if each.parent is each.function and _separates(site, each)[1]]
    for barrier in list(_barrier_calls(site))[:1]:
        for statement in tops:
            splices = beside(site.tree, statement, barrier.code, after=True)
            yield [Edit(splices, barrier.cost, f"add `{barrier.code}`")]


def barriers_after_writes(site: FaultSite) -> Iterator[Proposal]:
    """For a result that only lockstep gives. No line is known to be at fault."""
    for statement in (each for each in site.tree.statements() if each.expression and each.later):
        if ATOMIC.search(statement.code) or any(map(site.is_shared, statement.node.find("subscript_expression"))):
            space = Space.SHARED if any(map(site.is_shared, statement.node.find("identifier"))) else Space.GLOBAL
            for barrier in _barrier_calls(replace(site, fault=replace(site.fault, space=space))):
                splices = (*barrier.needs, *beside(site.tree, statement, barrier.code, after=True))
                cost = in_loops(barrier.cost, statement) * IN_A_BRANCH ** len(statement.ancestors("if"))
                yield [Edit(splices, cost, f"add `{barrier.code}`")]


def reads_before_writes(site: FaultSite) -> Iterator[Proposal]:
    """`a[i] += a[j]` means that all lanes read before any writes."""
    tree, name = site.tree, site.tree.fresh_name("updated")
    for statement in site.statements if site.fault.kind is Kind.DATA_RACE else list(tree.statements()):
        update = statement.expression
        if not (update and update.kind == "assignment_expression"):
            continue
        place, value = update.operands
        others = (each for each in value.find("subscript_expression") if not each.is_like(place))
        if not any(each.path[:1] == place.path[:1] for each in others) or any(place.find(*EFFECTS)):
            continue
        operator = update.operator.removesuffix("=")
        whole = f"{place.code} {operator} {operand(value)}" if operator else value.code
        read = instead_of(statement.node, site.declaration(site.type_of(place) or "auto", name, whole))
        for barrier in _barrier_calls(site):
            summary = f"read `{place.path[0]}`, pass `{barrier.code}`, then write it"
            for again in ([], [barrier.code]):
                rest = surrounded(tree, statement, after=[barrier.code, f"{place.code} = {name};", *again])
                edit = Edit((*barrier.needs, read, *rest), barrier.cost * (1 + len(again)) + REWRITE, summary)
                yield from _placed(site, statement, edit, barrier)


def cluster_barriers(site: FaultSite) -> Iterator[Proposal]:
    """Before a block's shared memory is first used by another, or after it is last used."""
    cluster = re.search(r"(\w+)\s*=\s*[\w:]*this_cluster\s*\(", site.tree.code)
    code = f"{cluster[1]}.sync();" if cluster else CLUSTER_BARRIER
    for statement in site.enclosing:
        splices = beside(site.tree, statement, code, after=site.fault.cause is Cause.BLOCK_EXITED)
        cost = in_loops(BARRIER_COST, statement) * IN_A_BRANCH ** len(statement.ancestors("if"))
        yield [Edit(splices, cost, f"add `{code}`")]


def _separates(site: FaultSite, statement: Statement) -> tuple[bool, bool]:
    """Whether a barrier before it, and one after it, could come between the two accesses."""
    if site.nesting(statement, "loop"):
        return True, True
    alongside = [each for each in site.parted if each.function is statement.function]
    others = [each for each in alongside if not statement.holds(each)]
    is_called_twice = alongside and statement.function is not site.parted[-1].function
    if is_called_twice or (others and statement.ancestors("if")):
        return True, True
    is_one_call = len(alongside) == 1  # the other access is deeper in it, or the call is not in this file
    before = any(each.start < statement.start for each in others)
    after = any(each.end > statement.end for each in others)
    return before or is_one_call, after or is_one_call


def _barrier_calls(site: FaultSite) -> Iterator[BarrierCall]:
    if not (site.kernel.is_fragment_shader or site.fault.spans_groups):
        yield BarrierCall(as_statement(site.memory.barrier), (), BARRIER_COST)
        code, needs = site.subgroup_barrier()
        if code:
            yield BarrierCall(code, needs, BARRIER_COST * OF_A_SUBGROUP)


def _placed(site: FaultSite, statement: Statement, edit: Edit, barrier: BarrierCall) -> Iterator[Proposal]:
    """As it is, and with its barriers taken out of the branches that they are in."""
    cost = edit.cost * TRIPS ** site.nesting(statement, "loop") * IN_A_BRANCH ** site.nesting(statement, "if")
    yield [edit._replace(cost=cost)]
    branches = statement.ancestors("if")
    if not (branches and GROUP_BARRIER.search(barrier.code)):
        return
    edited = replace(site, tree=SyntaxTree(applied(site.tree.text, [edit]), site.syntax))
    guarding = Guarding(edited, GROUP_BARRIER)
    for lifted, branch in enumerate(branches, 1):
        same = next((each for each in edited.tree.statements() if each.start == branch.start), None)
        for else_first in (False, True)[: len(branch.children)]:
            if same and (splice := guarding.out_of_branch(same, else_first=else_first)):
                whole = difference(site.tree.text, applied(edited.tree.text, [Edit((splice,), 0, "")]))
                total = cost / IN_A_BRANCH**lifted + REWRITE + else_first
                yield [edit._replace(splices=(whole,), cost=total)]
    site.tree.new_names |= edited.tree.new_names
