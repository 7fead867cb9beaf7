"""Barriers and subgroup operations that not every lane reaches."""

import re
from collections.abc import Iterator, Sequence

from warpsafe.fix.calls import BARRIER, COLLECTIVE, GROUP_BARRIER
from warpsafe.fix.edits import Edit, Intent, Proposal, lines_of, removing, replacing
from warpsafe.fix.remedies.guards import JUMPS, Guarding
from warpsafe.fix.site import FaultSite
from warpsafe.fix.tree import Statement
from warpsafe.ir import Space
from warpsafe.ir.ops import WRITES
from warpsafe.search.forms import forms_of

# Costs
REWRITE = 3
REMOVAL = 9
NARROWING = 10


def barriers_for_all(site: FaultSite) -> Iterator[Proposal]:
    tree = site.tree
    yield from _for_all(site, BARRIER, "barrier")
    for barrier in (each for each in site.statements if each.expression and BARRIER.match(each.code)):
        yield [Edit((removing(tree, barrier),), REMOVAL, "remove a barrier that orders nothing")]
        code, needs = site.subgroup_barrier()
        if code and GROUP_BARRIER.match(barrier.code):
            yield [Edit((*needs, replacing(tree, [barrier], [code])), NARROWING, f"wait with `{code}` instead")]


def operations_for_all(site: FaultSite) -> Iterator[Proposal]:
    yield from _for_all(site, COLLECTIVE, "subgroup operation")


def _for_all(site: FaultSite, meeting: re.Pattern[str], noun: str) -> Iterator[Proposal]:
    guarding = Guarding(site, meeting)
    for statement in filter(guarding.meets, site.enclosing):
        if statement.kind == "if":
            if splice := guarding.merged(statement):
                yield [Edit((splice,), REWRITE, f"make one {noun} of those on both sides of a branch", Intent.TURNS)]
            for else_first in (False, True)[: len(statement.children)]:
                if splice := guarding.out_of_branch(statement, else_first=else_first):
                    yield [Edit((splice,), REWRITE + else_first, f"take the {noun} out of its branch")]
        elif statement.kind == "loop":
            if splice := guarding.with_equal_trips(statement):
                yield [Edit((splice,), REWRITE + 2, "give every lane the same trips, and guard the work")]
            yield from _without_jumps(site, meeting, statement)
    for function in dict.fromkeys(each.function for each in site.statements):
        yield from _without_returns(site, meeting, noun, function)


def _without_jumps(site: FaultSite, meeting: re.Pattern[str], loop: Statement) -> Iterator[Proposal]:
    summary = "guard the work, in place of a `{}` that only some lanes take"
    for keyword in ("continue", "break"):
        exits = [each for each in _exits(site, meeting, loop, keyword) if each.ancestors("loop")[0] is loop]
        if exits:
            skipped = [loop] if keyword == "break" else [each for each in loop.body if each.end >= exits[0].end]
            splice = Guarding(site, meeting, exits).without_exits(skipped, then_returns=False)
            yield [Edit((splice,), REWRITE + 1, summary.format(keyword))]


def _without_returns(site: FaultSite, meeting: re.Pattern[str], noun: str, function: Statement) -> Iterator[Proposal]:
    tree = site.tree
    end = max((each.end for each in function.children if tree.does(each.code, meeting)), default=0)
    exits = [each for each in _exits(site, meeting, function, "return") if each.end <= end]
    # An early return that all lanes take alike can stay.
    for chosen in (exits[index:] for index in reversed(range(len(exits)))):
        first, *rest = skipped = [each for each in function.children if chosen[0].end <= each.end <= end]
        returns = bool(skipped[-1].later)
        splice = Guarding(site, meeting, chosen).without_exits(skipped, then_returns=returns)
        yield [Edit((splice,), REWRITE + len(chosen), f"guard the work, and return after the last {noun}")]
        if site.has_sized_buffers:
            splice = Guarding(site, meeting, chosen).sharing_loads().without_exits(skipped, then_returns=returns)
            summary = f"let every lane load its share, guard the other work, and return after the last {noun}"
            yield [Edit((splice,), REWRITE + len(chosen) + 2, summary)]
        is_bare = first is chosen[0] and len(first.body) == 1
        if is_bare and rest and site.has_sized_buffers and not _writes_results(site, rest):
            splice = replacing(tree, skipped, lines_of(tree, rest) + lines_of(tree, [first]))
            yield [Edit((splice,), REWRITE + len(chosen) + 1, f"return after the last {noun}")]


def _exits(site: FaultSite, meeting: re.Pattern[str], within: Statement, keyword: str) -> Iterator[Statement]:
    """Each `if (c) { ...; jump; }` with no other jump, and no meeting."""
    for each in within.walk():
        if each.kind == "if" and len(each.children) == 1 and not site.tree.does(each.code, meeting):
            jumps = [inner for inner in each.walk() if inner.keyword in JUMPS]
            if jumps and jumps == each.body[-1:] and re.fullmatch(rf"{keyword}\s*;", jumps[0].code):
                yield each


def _writes_results(site: FaultSite, statements: Sequence[Statement]) -> bool:
    lines = range(site.tree.line(statements[0].start), site.tree.line(statements[-1].end) + 1)
    for access, variables in forms_of(site.kernel).program().traffic.accesses.items():
        position = access.position
        while position.caller and not (position.file == site.file and position.line in lines):
            position = position.caller
        is_result = any(each.space in Space.GLOBAL | Space.IMAGE for each in variables)
        if access.op in WRITES and position.line in lines and is_result:
            return True
    return False
