"""Turns one fault into a finding: its message, fix, notes, locations and trace."""

from collections.abc import Iterator

from warpsafe.ir.ops import Queue
from warpsafe.judge import Cause, Mark, Premise, Role, Step
from warpsafe.report.barriers import BARRIERS
from warpsafe.report.bounds import BOUNDS
from warpsafe.report.callers import with_callers
from warpsafe.report.fragments import for_fragments
from warpsafe.report.hangs import HANGS
from warpsafe.report.model import Finding, Location, TraceStep
from warpsafe.report.races import RACES
from warpsafe.report.results import RESULTS
from warpsafe.report.scene import Scene
from warpsafe.report.subgroups import SUBGROUPS
from warpsafe.report.terminal import count
from warpsafe.report.timeline import timeline_of

WORDINGS = HANGS | RACES | BARRIERS | SUBGROUPS | RESULTS | BOUNDS

PREMISE_NOTES = {
    Premise.JUMP_THREADING: (
        "it ends as written, but hangs once a compiler turns its flag into a `break`, as LLVM's jump threading does"
    ),
    Premise.RETRY_LIMIT: "only the retry limit ends this loop, so lanes go on without what they waited for",
    Premise.STALE_VOLATILE: "this rests on a compiler that caches volatile reads, as AMD's first for GCN did",
    Premise.NOT_RESIDENT: "a launch small enough for all its workgroups to run at once does not show it",
    Premise.SEVERAL_GROUPS: "it takes several workgroups; a launch of one does not show it",
    Premise.HELPER_LANE: "helpers fill the 2x2 quads at a primitive's edges, so that derivatives exist",
    Premise.REORDERING: "it takes a write that overtakes an earlier access of its lane, which a fence would forbid",
    Premise.WEAK_FAIRNESS: "this target may keep to one order of steps for ever",
    Premise.ONE_GROUP: "within a workgroup, devices forgive this, but the language does not",
    Premise.EXCHANGED: "a subgroup operation needs the loaded value first, so devices keep this order in practice",
    Premise.AWAITED_COPY: "PTX asks for the fence after `cp.async` too, though widely used kernels leave it out",
    Premise.HARMLESS: "the language keeps such an access harmless, but it does not reach your data",
    Premise.FLAT_ARRAY: "it stays inside the whole array, but a compiler may assume that it stays inside its part",
    Premise.ONLY_BOUND: "the draw has that memory bound, but is not executed; this matters if it reads those bytes",
    Premise.DRIVER_WAITS: "a driver may wait here by itself, but need not",
    Premise.PART_OF_A_WHOLE: "the rest of the stored struct or vector is defined; this matters if that part is read",
    Premise.SPURIOUS_FAILURE: "it takes a weak compare-and-swap that fails for no reason, as the language allows",
    Premise.STRIDED: "it takes subgroups whose lanes are not consecutive; the language does not promise that they are",
    Premise.HALF_FULL: "it takes subgroups with fewer lanes than their size; the language does not promise full ones",
    Premise.GUESS: "only guessed data or sizes showed this; give the real ones with --groups and --arg",
}
PREMISE_PREFIXES = {Premise.JUMP_THREADING: "once optimized, ", Premise.RETRY_LIMIT: "until its retry limit, "}

LABELS = {
    Role.READS: "{who} reads {place}",
    Role.WRITES: "{who} writes {place}",
    Role.UPDATES: "{who} updates {place} atomically",
    Role.POLLS: "{who} polls {place}",
    Role.SPINS: "{who} spins here",
    Role.HOLDS: "{who} last changed {place} here",
    Role.PARKED: "{who} is parked here",
    Role.WAITS: "{who} waits here",
    Role.SKIPS: "{who} comes here instead",
    Role.SHUFFLES: "{who} reads another lane's value",
    Role.COMPUTES: "{who} gets an undefined value",
    Role.USES: "{who} uses the undefined value",
    Role.ASSERTS: "false in {who}",
    Role.BREACHES: "{who} is here",
    Role.OWNS: "the block of {who} may have ended here",
    Role.KERNEL: "in this kernel",
}
COPY_LABELS = {
    Role.READS: "{who} starts a copy from {place}",
    Role.WRITES: "{who} starts a copy to {place}",
    Role.UPDATES: "{who} starts a reduction into {place}",
}
PRODUCT_LABEL = "{who} starts a product that reads {place}"
SPECIAL_LABELS = {
    (Cause.BLOCK_NOT_STARTED, Role.OWNS): "the block of {who} may not have started",
    (Cause.DIVERGENT_SPIN, Role.HOLDS): "{who} takes {place}",
    (Cause.DIVERGENT_SPIN, Role.PARKED): "{who} is parked here until the others leave the loop",
    (Cause.HOLD_AND_WAIT, Role.HOLDS): "{who} takes {place}",
    (Cause.BROKEN_LOCK, Role.HOLDS): "{who} is let in here",
    (Cause.STALE_READ, Role.HOLDS): "{who} writes {place}, unseen",
    (Cause.NOT_IN_MASK, Role.WAITS): "{who} calls this",
    (Cause.MEETING_APART, Role.SKIPS): "{who} would meet it here",
    (Cause.BARRIER_CLASH, Role.WAITS): "{who} comes here",
    (Cause.BARRIER_CLASH, Role.SKIPS): "{who} uses that number here",
    (Cause.DIFFERENT_TRIP, Role.SKIPS): "{who} is here on another trip",
}


def explain(scene: Scene, targets: tuple[str, ...], replay_command: str | None) -> Finding:
    fault = scene.fault
    wording = WORDINGS[fault.cause](scene)
    if scene.kernel.is_fragment_shader:
        wording = for_fragments(scene, wording)
    premises = [premise for premise in Premise if premise in fault.premises]
    notes = [*wording.notes, *(PREMISE_NOTES[premise] for premise in premises), *_consequences(scene)]
    return Finding(
        kind=fault.kind.value,
        cause=fault.cause.value,
        severity="error" if fault.is_error else "warning",
        message=scene.translate("".join(PREMISE_PREFIXES.get(premise, "") for premise in premises) + wording.message),
        fix=scene.translate(wording.fix),
        locations=tuple(dict.fromkeys(_all_locations(scene))),
        notes=tuple(map(scene.translate, notes)),
        premises=tuple(premise.value for premise in premises),
        trace=tuple(
            TraceStep(*step.lane[:2], *step.position[:2], _action(step), scene.translate(scene.who(step.lane)))
            for step in fault.trace
        ),
        subgroup_size=fault.subgroup_size,
        schedule=fault.schedule,
        work_items=fault.work_items,
        replay=fault.replay,
        replay_command=replay_command,
        targets=targets,
        _timeline=timeline_of(
            scene, list(map(_action, fault.trace)), [_label(scene, mark, "") for mark in fault.marks]
        ),
    )


def _consequences(scene: Scene) -> Iterator[str]:
    if consequences := scene.fault.consequences:
        names = ", ".join(dict.fromkeys(f"`{each.cause}`" for each in consequences))
        yield f"it also causes {count(len(consequences), 'other fault')} ({names}), on the lines shown"


def _all_locations(scene: Scene) -> Iterator[Location]:
    """Its own, then one for each further line that its consequences are on."""
    for mark in scene.fault.marks:
        yield from _locations(scene, mark)
    shown = {mark.position[:2] for mark in scene.fault.marks}
    for consequence in scene.fault.consequences:
        for mark in consequence.marks[:2]:
            if mark.position[:2] not in shown:
                shown.add(mark.position[:2])
                yield Location(*mark.position[:3], f"it also causes `{consequence.cause}` here")


def _locations(scene: Scene, mark: Mark) -> Iterator[Location]:
    label = None
    # A spin and its poll on one line read better as one label.
    beside = [each for each in scene.fault.marks if (each.position[:2], each.lane) == (mark.position[:2], mark.lane)]
    polls = [each for each in beside if each.role is Role.POLLS and each.place]
    if len(polls) == 1 and any(each.role is Role.SPINS for each in beside):
        if mark is polls[0]:
            return
        if mark.role is Role.SPINS:
            label = "{who} spins here, polling {place}"
            mark = mark._replace(place=polls[0].place)
    yield from with_callers(mark.position, _label(scene, mark, scene.who(mark.lane), label))


def _label(scene: Scene, mark: Mark, who: str, form: str | None = None) -> str:
    if mark.queue is not None:
        form = form or (PRODUCT_LABEL if mark.queue is Queue.PRODUCTS else COPY_LABELS.get(mark.role))
    form = form or SPECIAL_LABELS.get((scene.fault.cause, mark.role), LABELS[mark.role])
    text = form.format(who=who or "it", place=f"`{mark.place}`" if mark.place else "memory")
    return scene.translate(text if who else text.removeprefix("it "))


def _action(step: Step) -> str:
    if step.seen is None:
        return f"stores {step.stored} to {step.place}"
    if step.source is None:
        origin = ""
    elif step.source:
        origin = f" (from step {step.source})"
    else:
        origin = " (its first value)"
    if step.stored is None:
        return f"{step.place} is {step.seen}{origin}" + (", a stale copy" if step.stale else "")
    return f"{step.place}: {step.seen}{origin} -> {step.stored}"
