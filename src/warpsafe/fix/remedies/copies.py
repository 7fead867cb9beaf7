"""Asynchronous copies that are not waited for, and pipelines of them."""

import re
from collections.abc import Iterator

from warpsafe.fix.calls import GROUP_BARRIER
from warpsafe.fix.edits import Edit, Intent, Proposal, Splice, beside, in_loops, instead_of, removing
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.site import FaultSite, operand
from warpsafe.fix.tree import Statement
from warpsafe.ir import Space

# Costs; each group of copies that is no longer left in flight costs 1.
SWAP = 0.5
MOVE = 3
NEW = 4
MOST_STAGES_OFF = 3
COUNTED_WAIT = re.compile(r"\b(__pipeline_wait_prior|\w*wait_prior|wait_group(\.read|\.sync\.aligned)?)\b")
WAIT = re.compile(rf"{COUNTED_WAIT.pattern}|\b(wait_all|wait_group_events|consumer_wait|wait)\b")
COMMIT = re.compile(r"\b(__pipeline_commit|commit_group|producer_commit)\b")
PENDING = re.compile(r"\bwait_group(?:\.read|\.sync\.aligned)?\s+([1-9])\b")
EVENT = re.compile(r"(\w+(?:\[[^][]*\])?)\s*=\s*async_work_group_\w*copy\b")
STAGES = re.compile(r"\bpipeline_shared_state\s*<[^<>,]*,\s*(\w+)\s*>")
# The wait that goes with each way to start a copy.
WAITS = {
    r"__pipeline_memcpy_async": ("__pipeline_wait_prior(0);", "__pipeline_commit(); __pipeline_wait_prior(0);"),
    r"cp\.async\.c[ag]": ('asm volatile("cp.async.wait_all;" ::: "memory");',),
    r"cp\.async\.bulk\S*bulk_group": (
        'asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");',
    ),
    r"\b(cg|cooperative_groups)::memcpy_async\s*\(\s*(\w+)": (r"\1::wait(\2);",),
    r"\b(\w+)\.producer_commit\b": (r"\1.consumer_wait();",),
}


def fewer_pending(site: FaultSite) -> Iterator[Proposal]:
    """As many groups as can be stay in flight, since that is what the pipeline is for."""
    for found in PENDING.finditer(site.tree.text):
        for fewer in range(1, int(found[1]) + 1):
            yield [_fewer(Splice(*found.span(1), str(int(found[1]) - fewer)), fewer)]
    for call in site.tree.root.find("call_expression"):
        if site.tree.does(f"{call.callee}()", COUNTED_WAIT):
            given = [count for each in call.find("template_argument_list") for count in each.children]
            for count in (given or call.operands)[:1]:
                for fewer in range(1, MOST_STAGES_OFF + 1):
                    if not (count.code.isdigit() and int(count.code) < fewer):
                        yield [_fewer(instead_of(count, _reduced(count, fewer)), fewer)]


def earlier_commits(site: FaultSite) -> Iterator[Proposal]:
    """A wait covers only the copies that were committed before it."""
    for wait in _simple_statements(site, WAIT):
        commits = (each for each in wait.later if each.kind == "simple" and site.tree.does(each.code, COMMIT))
        if commit := next(commits, None):
            splices = (*beside(site.tree, wait, commit.code, after=False), removing(site.tree, commit))
            yield [Edit(splices, SWAP, "commit the copies before the wait, not after it")]


def waits(site: FaultSite) -> Iterator[Proposal]:
    """Before the access, or before the barrier that hands the data to other lanes."""
    tree, existing = site.tree, list(_simple_statements(site, WAIT))
    accesses = dict.fromkeys(site.statements_at(site.fault.marks[0].position))
    around = [each for each in site.enclosing if any(map(each.holds, accesses))]
    for place in dict.fromkeys([*(barrier for each in around for barrier in _last_barrier(site, each)), *around]):
        for wait in (each for each in existing if each.start > place.start and each.function is place.function):
            splices = (*beside(tree, place, wait.code, after=False), removing(tree, wait))
            yield [Edit(splices, in_loops(MOVE, place), f"move `{wait.code}` up")]
        for code in _wait_calls(site):
            yield [Edit(beside(tree, place, code, after=False), in_loops(NEW, place), f"add `{code}`")]
    for statement in site.statements if site.dialect.copy_wait else ():
        if statement.expression and statement.expression.callee.startswith("async_work_group"):
            event = tree.fresh_name("copied")
            waiting = beside(tree, statement, f"{site.dialect.copy_wait}(1, &{event});", after=True)
            splices = (*waiting, instead_of(statement.node, f"event_t {event} = {statement.code}"))
            yield [Edit(splices, in_loops(NEW, statement), "keep the copy's event, and wait for it")]


def more_stages(site: FaultSite) -> Iterator[Proposal]:
    """A pipeline needs a stage for each batch that is in flight."""
    for state in STAGES.finditer(site.tree.code):
        if literal := state if state[1].isdigit() else site.tree.literal_of(state[1]):
            for more in range(1, MOST_STAGES_OFF + 1):
                stages = int(literal[1]) + more
                splice = Splice(*literal.span(1), str(stages))
                yield [Edit((splice,), more, f"give the pipeline {stages} stages", Intent.WAITING)]


def proxy_fences(site: FaultSite) -> Iterator[Proposal]:
    """After the write, in the thread that writes."""
    space = "shared::cta" if site.space is Space.SHARED else "global"
    fence = f'asm volatile("fence.proxy.async.{space};" ::: "memory");'
    writes = list(site.statements_at(site.fault.marks[0].position))
    for statement in (each for each in site.enclosing if any(map(each.holds, writes))):
        yield [Edit(beside(site.tree, statement, fence, after=True), in_loops(NEW, statement), "add a proxy fence")]


def _fewer(splice: Splice, fewer: int) -> Edit:
    return Edit((splice,), fewer, f"let {fewer} fewer of the copies' groups stay in flight")


def _reduced(count: SyntaxNode, amount: int) -> str:
    if count.code.isdigit():
        return str(int(count.code) - amount)
    if count.operator == "-" and count.operands[1].code.isdigit():
        return f"{count.operands[0].code} - {int(count.operands[1].code) + amount}"
    return f"{operand(count)} - {amount}"


def _events(site: FaultSite) -> Iterator[str]:
    """Of an array of events, first the one with the index of the buffer that is read."""
    reads = (each for statement in site.statements_at(site.fault.marks[0].position) for each in statement.own_nodes)
    elements = [each for node in reads for each in node.find("subscript_expression") if site.is_about(each)]
    events = EVENT.findall(site.tree.code)
    for array in (event.partition("[")[0] for event in events if "[" in event):
        yield from (array + each.children[-1].code for each in elements if each.children[0].kind == "identifier")
    if not (elements and any("[" in event and not re.search(r"\[\d+\]", event) for event in events)):
        yield from events


def _wait_calls(site: FaultSite) -> list[str]:
    text, wait = site.tree.text, site.dialect.copy_wait
    calls = [f"{wait}(1, &{event});" for event in _events(site)]
    for start, forms in WAITS.items():
        calls += (found.expand(form) for found in re.finditer(start, text) for form in forms)
    return list(dict.fromkeys(calls))


def _simple_statements(site: FaultSite, pattern: re.Pattern[str]) -> Iterator[Statement]:
    return (each for each in site.tree.statements() if each.expression and site.tree.does(each.code, pattern))


def _last_barrier(site: FaultSite, statement: Statement) -> list[Statement]:
    barriers = (each for each in statement.earlier if each.expression and site.tree.does(each.code, GROUP_BARRIER))
    return [each for each in barriers if "_group_" not in each.code or "barrier" in each.code][-1:]
