"""Finds which faults follow from another: they go away when the other is fixed.

The rules here compare the faults, and the runs that showed them; they do not apply the fix and run again. A fault that
no rule links is reported by itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from warpsafe.engine.records import Stop
from warpsafe.ir import Space
from warpsafe.judge import Cause, Fault, Kind, Role
from warpsafe.search.runs import Run

Link = tuple[Fault, Fault]  # a fault, and the one that it follows from

# One change to the memory's declaration, or to one pair of fences, fixes all such races on the same lines.
FIXED_TOGETHER = (
    Cause.MISSING_FENCE,
    Cause.NARROW_SCOPE,
    Cause.WRONG_SPACE,
    Cause.MISSING_COHERENT,
    Cause.BROKEN_LOCK,
    Cause.UNSYNCHRONIZED,
)
OF_A_WRONG_PARTNER = (Cause.MISSING_BARRIER, Cause.NEVER_WRITTEN, Cause.BARRIER_COUNT, Cause.ASSERTION)


def with_causes(faults: Sequence[Fault], runs: Sequence[Run]) -> tuple[Fault, ...]:
    """`runs` are all those on the target, of the kernel as written."""
    causes: dict[object, Fault] = {}
    for links in (
        _of_a_clash(faults, runs),
        _of_a_size(faults, runs),
        _of_garbage(faults),
        _of_a_plain_word(faults),
        _of_a_wider_race(faults),
        _of_a_plain_poll(faults),
    ):
        if len(faults) > 1:
            for fault, cause in links:
                if fault is not cause and causes.get(cause.key) is not fault:
                    causes.setdefault(fault.key, cause)
    return tuple(replace(each, follows_from=causes[each.key].key) if each.key in causes else each for each in faults)


def _of_a_size(faults: Sequence[Fault], runs: Sequence[Run]) -> Iterator[Link]:
    """Faults on one variable come from one assumed subgroup size if some size is free of them all.

    Those of different kinds must show at the very same sizes: a race at any size but one outlasts an overrun's fix.
    """
    sizes = {run.scenario.width for run in runs if run.ending.stop == Stop.FINISHED}
    seen_at: dict[object, set[int]] = {}
    for run in runs:
        for key in run.occurrences:
            seen_at.setdefault(key, set()).add(run.scenario.width)
    firsts: dict[tuple[str, Kind | frozenset[int]], Fault] = {}
    for fault in sorted(faults, key=_source_order):
        free = sizes - seen_at.get(fault.key, sizes)
        if free and _variable(fault) and fault.kind is not Kind.HANG:
            for likeness in (fault.kind, frozenset(free)):
                first = firsts.setdefault((_variable(fault), likeness), fault)
                if free - seen_at[first.key]:
                    yield fault, first


def _of_a_clash(faults: Sequence[Fault], runs: Sequence[Run]) -> Iterator[Link]:
    """What some run is free of, in which the subgroups that share a barrier happened to meet their own partners."""
    for clash in (each for each in faults if each.cause is Cause.BARRIER_CLASH):
        lucky = [run for run in runs if run.ending.stop == Stop.FINISHED and clash.key in run.occurrences]
        for fault in faults:
            if fault.cause in OF_A_WRONG_PARTNER and any(fault.key not in run.occurrences for run in lucky):
                yield fault, clash


def _of_garbage(faults: Sequence[Fault]) -> Iterator[Link]:
    """What goes wrong where an undefined value is the address or the condition."""
    uses = {mark.position: fault for fault in faults for mark in fault.marks if mark.role is Role.USES}
    for fault in faults:
        cause = uses.get(fault.marks[0].position)
        if cause and (fault.kind is Kind.OUT_OF_BOUNDS or fault.cause is Cause.ASSERTION):
            yield fault, cause


def _of_a_plain_word(faults: Sequence[Fault]) -> Iterator[Link]:
    """A word that atomics update needs atomics everywhere, which also ends its other races."""
    for mixed, alike in _mixed_words(faults):
        yield from ((each, mixed) for each in alike)


def _of_a_plain_poll(faults: Sequence[Fault]) -> Iterator[Link]:
    """Those atomics also end a wait on a stale copy, if the loop polls by nothing but the reads that race."""
    for mixed, alike in _mixed_words(faults):
        if mixed.cause is not Cause.BROKEN_LOCK:
            continue  # the poll may be all that is wrong, and the hang says that best
        racing = {(mark.position, mark.variable) for each in alike for mark in each.marks[:2]}
        for hang in (each for each in faults if each.cause is Cause.STALE_READ):
            polls = {(mark.position, mark.variable) for mark in hang.marks if mark.role is Role.POLLS}
            if polls and polls <= racing:
                yield hang, mixed


def _mixed_words(faults: Sequence[Fault]) -> Iterator[tuple[Fault, list[Fault]]]:
    """Each race of an atomic update with a plain access, with all the races on its word."""
    on_words = [each for each in faults if _place(each) and each.cause in FIXED_TOGETHER]
    for _, group in groupby(sorted(on_words, key=lambda each: (_place(each), _source_order(each))), _place):
        alike = list(group)
        races = [each for each in alike if each.cause in (Cause.BROKEN_LOCK, Cause.UNSYNCHRONIZED)]
        if mixed := next((each for each in races if any(mark.role is Role.UPDATES for mark in each.marks[:2])), None):
            yield mixed, alike


def _of_a_wider_race(faults: Sequence[Fault]) -> Iterator[Link]:
    """A line that races with itself, and for the same reason with another line."""
    races = [each for each in faults if each.cause in FIXED_TOGETHER and each.space is not Space.NOWHERE]
    wider = {
        (each.cause, _variable(each), line): each for each in races if len(_lines(each)) > 1 for line in _lines(each)
    }
    for fault in races:
        cause = wider.get((fault.cause, _variable(fault), min(_lines(fault))))
        if cause and len(_lines(fault)) == 1 and fault.cause is not Cause.UNSYNCHRONIZED:
            yield fault, cause


def _place(fault: Fault) -> str:
    return next((mark.place for mark in fault.marks if mark.place), "")


def _variable(fault: Fault) -> str:
    return next((mark.variable for mark in fault.marks if mark.place), "")


def _lines(race: Fault) -> set[tuple[str, int]]:
    return {mark.position[:2] for mark in race.marks[:2]}


def _source_order(fault: Fault) -> tuple[bool, list[tuple[str, int]], str]:
    return not fault.is_error, sorted(mark.position[:2] for mark in fault.marks[:2]), fault.kind
