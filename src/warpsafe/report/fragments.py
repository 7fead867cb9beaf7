"""What to say differently of a fragment shader, which has no barriers and no workgroups."""

from warpsafe.judge import Cause, Premise
from warpsafe.report.races import accesses
from warpsafe.report.scene import Scene, Wording

LOCK_HANGS = (Cause.DIVERGENT_SPIN, Cause.HOLD_AND_WAIT, Cause.STARVATION)
BARE_RACES = (Cause.UNSYNCHRONIZED, Cause.MISSING_BARRIER)


def for_fragments(scene: Scene, usual: Wording) -> Wording:
    cause, add = scene.fault.cause, f"`{scene.memory.add}`"
    if scene.rests_on(Premise.HELPER_LANE):
        return Wording(
            "a helper invocation spins for ever: its atomics do nothing, and may return anything",
            f"keep helpers out of the loop: {scene.dialect.skip_helpers}",
        )
    if cause in LOCK_HANGS:
        swap = scene.dialect.swap
        if scene.memory.add.startswith("image"):
            swap = swap.replace("atomic", "imageAtomic")
        together = "fragments of one pixel, from different primitives, may share a subgroup"
        return usual._replace(
            fix=f"drop the lock: update the data with one atomic, such as {add}, or retry an `{swap}` "
            f"on the data itself. For a lock on each pixel, {_interlock(scene)}",
            notes=(*usual.notes, together) if cause is Cause.DIVERGENT_SPIN else usual.notes,
        )
    if cause is Cause.BAD_BARRIER:
        return usual._replace(fix="begin the interlock once and then end it once, on every path through the shader")
    if (note := scene.dialect.interlock_limit) and scene.kernel.interlock and cause is Cause.WRONG_SPACE:
        return Wording(f"{accesses(scene)}, in no order", _interlock(scene), (note,))
    if cause in BARE_RACES:
        pixels = {mark.lane.fragment[:2] for mark in scene.fault.marks[:2] if mark.lane and mark.lane.fragment}
        fix = f"make every access an atomic, such as {add}"
        note = "an interlock orders only the fragments of one pixel"
        if len(pixels) == 1:
            fix, note = f"{fix}, or {_interlock(scene)}", "the fragments of overlapping primitives run in no order"
        return Wording(f"{accesses(scene)}, in no order", fix, (note,))
    if cause is Cause.INACTIVE_LANE:
        return usual._replace(
            message="a derivative, a texture sample or a subgroup operation needs a fragment that has branched away, "
            "was discarded, or is a helper that sits it out",
            fix="compute it before the branch or the `discard`; or give a sample its level, and read a helper only "
            "with a quad operation",
        )
    return usual


def _interlock(scene: Scene) -> str:
    fix = scene.dialect.interlock or "draw what overlaps in separate passes"
    return fix + scene.offer("`WS_PIXEL_SUBMIT`, which works with no interlock")
