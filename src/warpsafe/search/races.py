"""Finds a race's cause by experiment: the run is repeated with one repair after another, until the race is gone."""

from dataclasses import replace

from warpsafe.engine.records import Stop
from warpsafe.ir import Instruction, Op
from warpsafe.search.forms import Repair
from warpsafe.search.outcome import Cause
from warpsafe.search.runs import Run, Runner
from warpsafe.search.schedules import REVERSED, STEP_BY_STEP

# Where it takes several repairs, the cause is the first in this list that is among them.
CAUSES = {
    Repair.ORDER: Cause.MISSING_FENCE,
    Repair.SPACES: Cause.WRONG_SPACE,
    Repair.SCOPE: Cause.NARROW_SCOPE,
    Repair.COHERENCE: Cause.MISSING_COHERENT,
}


def race_cause(runner: Runner, run: Run, key: object) -> Cause:
    sighting, sites = run.sightings[key], run.witness.program.sites
    (incident,) = sighting.incidents
    accesses = (sites[incident.site], sites[incident.other_site])
    if any(map(_takes_lock, accesses)) and any(each.op is Op.STORE and not each.access.atomic for each in accesses):
        return Cause.BROKEN_LOCK

    possible = [repair for repair in reversed(CAUSES) if runner.forms.is_changed_by(repair)]
    together = Repair.NONE
    for repair in possible:
        together |= repair
    if together and _cures(runner, run, key, together):
        alone = next((repair for repair in possible if _cures(runner, run, key, repair)), None)
        if alone:
            return CAUSES[alone]
        for repair, cause in CAUSES.items():
            if repair in together and not _cures(runner, run, key, together & ~repair):
                return cause
            together &= ~repair

    before = sites[1 : min(incident.site, incident.other_site)]
    is_guarded = any(_takes_lock(each) and run.witness.program.traffic.is_used(each) for each in before)
    return (
        Cause.BROKEN_LOCK if is_guarded and not any(each.access.atomic for each in accesses) else sighting.fault.cause
    )


def _cures(runner: Runner, run: Run, key: object, repair: Repair) -> bool:
    """In other schedules too, since one may happen to order the accesses."""
    for scenario in (run.scenario, *(replace(run.scenario, schedule=each) for each in (STEP_BY_STEP, REVERSED))):
        repaired = runner.run(scenario, repair=repair, budget=20 * run.cost)
        found = repaired.sightings.get(key)
        remains = found and (found.fault.is_error or found.fault.cause is Cause.SAME_VALUE)
        if remains or (repaired.ending.stop == Stop.PAUSED and scenario is run.scenario):
            return False
    return True


def _takes_lock(site: Instruction) -> bool:
    return site.op is Op.CAS or (site.op is Op.UPDATE and site.access.combine is Op.MOVE)
