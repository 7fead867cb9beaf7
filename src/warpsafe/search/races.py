"""Finds a race's cause by experiment: the run is repeated with one repair after another, until the race is gone.

A repair strengthens every fence, scope or space of the kernel at once, so it names the kind of fix and not its place.
If none helps, the race keeps the cause that its two accesses suggest.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from warpsafe.engine.program import Program
from warpsafe.engine.records import Stop
from warpsafe.ir import Instruction, Op, Scope, Space
from warpsafe.judge import Cause, Fault, Mark, Role
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.relatives import are_of_two_arrays
from warpsafe.search.forms import Forms, Repair
from warpsafe.search.incidents import Occurrence
from warpsafe.search.runs import Run, Runner
from warpsafe.search.schedules import REVERSED, STEP_BY_STEP

# Where it takes several repairs, the cause is the first in this list that is among them.
CAUSES = {
    Repair.COPIES: Cause.COPY_IN_FLIGHT,
    Repair.ORDER: Cause.MISSING_FENCE,
    Repair.SPACES: Cause.WRONG_SPACE,
    Repair.SCOPE: Cause.NARROW_SCOPE,
    Repair.COHERENCE: Cause.MISSING_COHERENT,
}
EVIDENT = (Cause.MISSING_PROXY_FENCE, Cause.BLOCK_EXITED, Cause.BLOCK_NOT_STARTED)


def with_cause(forms: Forms, program: Program, occurrence: Occurrence, removes: Callable[[Repair], bool]) -> Fault:
    """A broken lock's fault also points at the atomic that let the lane in."""
    if occurrence.fault.cause in EVIDENT:
        return occurrence.fault
    fault = replace(occurrence.fault, cause=_cause(forms, program, occurrence, removes))
    (incident,) = occurrence.incidents
    if fault.cause is Cause.BROKEN_LOCK and (guards := _takers(program, min(incident.site, incident.other_site))):
        return replace(fault, marks=(*fault.marks, Mark(Role.HOLDS, guards[-1].position, fault.marks[0].lane)))
    return fault


def _cause(forms: Forms, program: Program, occurrence: Occurrence, removes: Callable[[Repair], bool]) -> Cause:
    (incident,) = occurrence.incidents
    accesses = (program.sites[incident.site], program.sites[incident.other_site])
    if any(each.access.is_read_only for each in accesses):
        return Cause.READ_ONLY_CACHE
    if all(each.access.atomic for each in accesses) and len({accessed_type(each).size for each in accesses}) > 1:
        return Cause.MIXED_SIZES
    if incident.lane == incident.other_lane and accesses[0].access.needs_own_fence:
        return Cause.MISSING_FENCE
    traffic = program.traffic
    is_lock = any(program.variable(incident.region) in traffic.accesses[each] for each in _takers(program))
    is_plain_store = any(each.op is Op.STORE and not each.access.atomic for each in accesses)
    if is_lock and is_plain_store and any(map(_swaps, accesses)):
        return Cause.BROKEN_LOCK

    possible = [repair for repair in reversed(CAUSES) if forms.is_changed_by(repair)]
    if not any(each.access.is_copy for each in accesses):
        possible = [repair for repair in possible if repair is not Repair.COPIES]
    elif incident.lane == incident.other_lane:
        return Cause.COPY_IN_FLIGHT
    if occurrence.distance < Scope.DEVICE and any(each.access.volatile and each.access.atomic for each in accesses):
        # The word only passes for a flag. A fence around each of its accesses would hide that it lacks a barrier.
        possible = [repair for repair in possible if repair is not Repair.ORDER]
    together = Repair.NONE
    for repair in possible:
        together |= repair
    if together and removes(together):
        if alone := next(filter(removes, possible), None):
            return CAUSES[alone]
        for repair, cause in CAUSES.items():
            if repair in together and not removes(together & ~repair):
                return cause
            together &= ~repair

    if occurrence.fault.space is Space.SHARED and are_of_two_arrays(traffic, *accesses):
        return Cause.OVERLAPPING_ARRAYS
    is_guarded = bool(_takers(program, min(incident.site, incident.other_site)))
    is_plain = not any(each.access.atomic for each in accesses)
    return Cause.BROKEN_LOCK if is_guarded and is_plain else occurrence.fault.cause


def _takers(program: Program, before: int | None = None) -> list[Instruction]:
    """The atomics that could take a lock, up to that site."""
    return [program.sites[site] for site in _taking_sites(program) if before is None or site < before]


@lru_cache(maxsize=1)
def _taking_sites(program: Program) -> list[int]:
    return [site for site, each in enumerate(program.sites) if site and _swaps(each) and program.traffic.is_used(each)]


def removes_race(runner: Runner, run: Run, key: object, repair: Repair) -> bool:
    """In other schedules too, since one may happen to order the accesses."""
    for scenario in (run.scenario, *(replace(run.scenario, schedule=each) for each in (STEP_BY_STEP, REVERSED))):
        repaired = runner.run(scenario, repair=repair, budget=20 * run.cost)
        found = repaired.occurrences.get(key)
        remains = found and (found.fault.is_error or found.fault.cause is Cause.SAME_VALUE)
        remains = remains and found and found.fault.cause not in EVIDENT
        if remains or (repaired.ending.stop == Stop.PAUSED and scenario is run.scenario):
            return False
    return True


def _swaps(site: Instruction) -> bool:
    return site.op is Op.CAS or (site.op is Op.UPDATE and site.access.combine is Op.MOVE)
