"""Asynchronous copies that are not waited for."""

import re
from collections.abc import Iterator

from warpsafe.fix.edits import Edit, Proposal, Splice, beside, in_loops
from warpsafe.fix.outline import Statement
from warpsafe.fix.site import BARRIER, Site

COST = 4
PENDING = re.compile(r"(?:__pipeline_wait_prior\s*\(|wait_prior\s*<|cp\.async\.wait_group\s)\s*([1-9])\b")
EVENT = re.compile(r"(\w+)\s*=\s*async_work_group_\w*copy\b")


def fewer_pending(site: Site) -> Iterator[Proposal]:
    """As many groups as can be stay in flight, since that is what the pipeline is for."""
    for found in PENDING.finditer(site.outline.text):
        allowed = int(found[1])
        for count in reversed(range(allowed)):
            summary = f"let {count} of the copies' groups stay in flight, not {allowed}"
            yield [Edit((Splice(*found.span(1), str(count)),), allowed - count, summary)]


def new_waits(site: Site) -> Iterator[Proposal]:
    """Before the access, or before the barrier that hands the data to other lanes."""
    around = (each for statement in site.statements for each in (statement, *statement.ancestors()))
    statements = [each for each in dict.fromkeys(around) if each.kind != "block"]
    places = dict.fromkeys([*(barrier for each in statements for barrier in _last_barrier(site, each)), *statements])
    for wait in _waits(site):
        for statement in places:
            splices = beside(site.outline, statement, wait, after=False)
            yield [Edit(splices, in_loops(COST, statement), f"add `{wait}`")]


def _waits(site: Site) -> Iterator[str]:
    text = site.outline.text
    if site.dialect.copy_wait:
        yield from (f"{site.dialect.copy_wait}(1, &{event});" for event in dict.fromkeys(EVENT.findall(text)))
    elif "__pipeline_memcpy_async" in text:
        yield from ("__pipeline_wait_prior(0);", "__pipeline_commit(); __pipeline_wait_prior(0);")
    elif "cp.async" in text:
        yield 'asm volatile("cp.async.wait_all;" ::: "memory");'


def _last_barrier(site: Site, statement: Statement) -> list[Statement]:
    earlier = (each for each in statement.parent.children if each.end <= statement.start) if statement.parent else ()
    return [each for each in earlier if BARRIER.match(site.outline.of(each))][-1:]
