"""What to say of broken barriers."""

from warpsafe.judge import Cause, Role
from warpsafe.report.scene import Scene, Wording

UNDEFINED_BARRIER = "every lane of a workgroup must reach the same barrier equally often, or the device may hang"


def skipped_barrier(scene: Scene) -> Wording:
    absent = next((mark.lane for mark in scene.marks(Role.SKIPS)), None)
    return Wording(
        f"{scene.who(absent)} skips a barrier at which others of its workgroup wait",
        "move the barrier out of the branch, and let no lane return before it: guard the work, not the barrier",
        (UNDEFINED_BARRIER,),
    )


def different_trip(scene: Scene) -> Wording:
    return Wording(
        "lanes of one workgroup meet this barrier on different trips of its loop",
        "give every lane the same trips, and pass the barrier on each: guard the work, not the barrier",
        (UNDEFINED_BARRIER,),
    )


def partial_barrier(scene: Scene) -> Wording:
    who = scene.who(scene.fault.marks[0].lane)
    apart = scene.marks(Role.SKIPS)
    if apart:
        return Wording(
            f"{who} and {scene.who(apart[0].lane)}, of one subgroup, do not come to the same numbered barrier",
            "call the barrier once, outside the branch, with one number and count for the whole subgroup",
            ("a subgroup is counted as a whole; from Volta on, `barrier.sync` lets its lanes come by different lines",),
        )
    return Wording(
        f"{who} {scene.fault.detail}",
        "move the barrier out of the branch, so that the whole subgroup comes to it",
        scene.found_at,
    )


def group_misuse(scene: Scene) -> Wording:
    wait = scene.dialect.copy_wait
    copies = f", and wait for each copy with `{wait}`" if wait else ""
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        f"give a workgroup function the same arguments in every lane{copies}",
        ("the language leaves the result undefined",),
    )


def barrier_count(scene: Scene) -> Wording:
    return Wording(
        "fewer lanes come to this barrier than it counts",
        "make the count that of the lanes that arrive or wait under this barrier's number, in whole subgroups",
    )


def barrier_clash(scene: Scene) -> Wording:
    return Wording(
        "two meetings can use this barrier's number at once",
        "give each meeting a number of its own; if these subgroups are to meet each other, give all the same count, "
        "and count them all",
        ("a barrier counts whoever comes first, so a subgroup can meet the wrong partner, or be left with none",),
    )


def bad_barrier(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        "give it operands that the language allows; a barrier in memory needs one lane to initialize it, with the "
        "count of each phase's arrivals, before any uses it",
        ("the language leaves the result undefined",),
    )


BARRIERS = {
    Cause.SKIPPED_BARRIER: skipped_barrier,
    Cause.DIFFERENT_TRIP: different_trip,
    Cause.PARTIAL_BARRIER: partial_barrier,
    Cause.GROUP_MISUSE: group_misuse,
    Cause.BARRIER_COUNT: barrier_count,
    Cause.BARRIER_CLASH: barrier_clash,
    Cause.BAD_BARRIER: bad_barrier,
}
