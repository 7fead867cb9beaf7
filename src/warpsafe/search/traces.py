"""The few steps that lead to a race or a hang.

A run is a function of its scenario, so it is simply run again, with the accesses to one or two words recorded. If that
run does not show the same fault, the fault is reported without steps.
"""

from dataclasses import replace

import numpy as np

from warpsafe.engine.records import Event, Incident
from warpsafe.ir import Kernel, Op
from warpsafe.ir.barrier_word import BarrierState
from warpsafe.judge import Fault, Kind, Step
from warpsafe.passes.promote import accessed_type
from warpsafe.search.incidents import IncidentDecoder, Occurrence
from warpsafe.search.runs import Run, Runner, Traced, Words, most_severe
from warpsafe.search.scenario import Scenario

MOST_STEPS = 8
MOST_WORDS = 2
MOST_TRACED_ALONE = 32  # faults of one run
MOST_EVENTS = 1 << 14  # that the core records in a run


class JointTraces:
    """One run traces the words of all its faults, so that ten times the faults do not cost a hundred times as much."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._known: dict[Scenario, tuple[Traced, dict[tuple[int, int], list[int]]]] = {}

    def part(self, run: Run, words: Words) -> Traced | None:
        """None if there was no room for all the events."""
        if run.scenario not in self._known:
            every = dict.fromkeys(word for each in run.occurrences.values() for word in _words_of(each, run.decoder))
            traced = self._runner.trace(run, tuple(every))
            numbers: dict[tuple[int, int], list[int]] = {}
            for number, event in enumerate(traced.events):
                numbers.setdefault((event.region, event.offset), []).append(number)
            self._known[run.scenario] = traced, numbers
        traced, numbers = self._known[run.scenario]
        if len(traced.events) >= MOST_EVENTS:
            return None
        own = sorted({number for _, region, offset in words for number in numbers.get((region, offset), ())})
        return traced._replace(events=[traced.events[number] for number in own])


def with_trace(runner: Runner, together: JointTraces, run: Run, key: object) -> Fault:
    """Runs it again, recording the accesses to the memory that the fault is about."""
    occurrence, decoder = run.occurrences[key], run.decoder
    words = _words_of(occurrence, decoder)
    if not words or run.is_cut_short:  # each fault would spend the whole budget again
        return occurrence.fault
    is_one_of_many = len(run.occurrences) > MOST_TRACED_ALONE and occurrence.fault.kind is not Kind.HANG
    traced = (is_one_of_many and together.part(run, words)) or runner.trace(run, words)
    again = _seen_again(traced, occurrence.fault, decoder, runner.kernel)
    # Tracing can move a time slice or keep another witness, so other lanes may show the fault.
    if not again or _outline(again) != _outline(occurrence):
        return occurrence.fault
    occurrence = again
    lanes = {mark.lane for mark in occurrence.fault.marks}
    events = [event for event in traced.events if decoder.lane(event.lane) in lanes]
    if occurrence.fault.kind is Kind.DATA_RACE:
        (race,) = occurrence.incidents
        events = _until_both(events, {(race.site, race.lane), (race.other_site, race.other_lane)})
    steps = [as_step(decoder, event) for event in dict.fromkeys(events)]
    return replace(occurrence.fault, trace=tuple(steps[-MOST_STEPS:]))


def _words_of(occurrence: Occurrence, decoder: IncidentDecoder) -> Words:
    words = dict.fromkeys((decoder.lane(each.lane).group, each.region, each.offset) for each in occurrence.incidents)
    return tuple(words)[:MOST_WORDS]


def _seen_again(traced: Traced, fault: Fault, decoder: IncidentDecoder, kernel: Kernel) -> Occurrence | None:
    if fault.kind is Kind.HANG:
        return traced.hang if traced.hang and traced.hang.fault.key == fault.key else None
    sites = [site for mark in fault.marks for site in decoder.program.sites_by_line.get(mark.position[:2], ())]
    rows = traced.incidents[np.isin(traced.incidents[:, Incident.__slots__.index("site")], sites)]
    return most_severe(decoder.occurrences([Incident(*row) for row in rows.tolist()], kernel)).get(fault.key)


def _outline(occurrence: Occurrence) -> object:
    return occurrence.weight, occurrence.fault.cause, [(mark.role, mark.position) for mark in occurrence.fault.marks]


def _until_both(events: list[Event], accesses: set[tuple[int, int]]) -> list[Event]:
    for index, event in enumerate(events):
        accesses.discard((event.site, event.lane))
        if not accesses:
            return events[: index + 1]
    return []


def as_step(decoder: IncidentDecoder, event: Event) -> Step:
    site = decoder.program.sites[event.site]
    variable = decoder.program.variable(event.region)
    type = accessed_type(site)
    members = [member for member in variable.members if member.offset <= event.offset] if variable else []
    is_unsigned = bool(members) and members[-1].dtype.startswith("u")
    integer = "u" if is_unsigned else "i"
    dtype = f"{'f' if type.is_float else integer}{type.size}"

    def number(bits: int) -> int | float | str:
        if site.access.is_barrier and (state := BarrierState.of(bits)):
            return str(state)
        value = np.uint64(bits & type.mask).astype(f"u{type.size}").view(dtype)
        return float(str(value)) if type.is_float else int(value)

    return Step(
        decoder.lane(event.lane),
        site.position,
        decoder.place(event.site, event.region, event.offset),
        seen=None if site.op is Op.STORE else number(event.seen),
        stored=number(event.stored) if event.wrote else None,
        stale=bool(event.stale),
    )
