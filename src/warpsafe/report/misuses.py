"""What to say of broken barriers, misused subgroups, wrong results and bad accesses."""

from warpsafe.ir import Space
from warpsafe.report.scene import Scene, Wording
from warpsafe.search.outcome import Cause, Role

VERBS = {Role.WRITES: "writes", Role.UPDATES: "updates"}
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


def group_misuse(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        "give a workgroup function the same arguments in every lane, and wait for each copy with `wait_group_events`",
        ("the language leaves the result undefined",),
    )


def barrier_count(scene: Scene) -> Wording:
    return Wording(
        "fewer lanes come to this barrier than it counts",
        "make the count that of the lanes that arrive or wait under this barrier's number, in whole subgroups",
    )


def absent_from_meeting(scene: Scene) -> Wording:
    absent = next((mark.lane for mark in scene.marks(Role.SKIPS)), None)
    return Wording(
        f"the mask names {scene.who(absent)}, which never joins this operation",
        "name only the lanes that come: before the branch, take `mask = __ballot_sync(0xffffffff, condition)`. "
        "Or move the operation out of the branch, and give idle lanes a neutral value",
        ("the lanes that came wait for every live lane in the mask, so the device may hang",),
    )


def not_in_mask(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} gives a mask that leaves out its own bit",
        "give each lane the mask of the lanes that call with it, or keep the others out of the call",
        ("the language leaves the result undefined",),
    )


def meeting_apart(scene: Scene) -> Wording:
    return Wording(
        "the lanes in one mask meet from different branches, which lanes in lockstep cannot do",
        "choose the value in the branch, and call the operation once, after it; or require Volta or later",
        (f"on {scene.traits.name}, one side of a branch runs to its end before the other starts",),
    )


def inactive_lane(scene: Scene) -> Wording:
    size = f"`{scene.dialect.subgroup_size}`"
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} uses a value from a lane that is inactive or does not exist",
        f"call the operation outside the branch, with a neutral value from idle lanes; read only lanes below {size}",
        (*_detail(scene), *_subgroup_size(scene)),
    )


def expectation(scene: Scene) -> Wording:
    return Wording(
        f"the result is wrong: {scene.fault.detail or 'an expectation does not hold'}",
        "fix any other finding first. If none is left, look for an update that can be lost, such as a "
        "compare-and-swap that is not retried, or for an assumed order or subgroup size",
        _subgroup_size(scene),
    )


def assertion(scene: Scene) -> Wording:
    return Wording(
        f"an assertion fails in {scene.who(scene.fault.marks[0].lane)}",
        "fix any other finding first. If none is left, look for an assumed order, size or input",
        (*_detail(scene), *_subgroup_size(scene)),
    )


def subgroup_size(scene: Scene) -> Wording:
    ask = " and ".join(f"`{each}`" for each in (scene.dialect.subgroup_size, scene.dialect.subgroup_count) if each)
    return Wording(
        "the output changes with the subgroup size",
        f"assume no size: use {ask}. If the host fixes the size, give it with --subgroup-size",
        _detail(scene),
    )


def lane_drift(scene: Scene) -> Wording:
    barriers = scene.dialect.subgroup_barrier, scene.dialect.memory(Space.SHARED).barrier
    barrier = " or ".join(f"`{each}`" for each in barriers if each)
    return Wording(
        "the output changes when the lanes of a subgroup drift apart",
        f"do not count on lockstep: put {barrier} between one lane's write and another's read",
        (*_detail(scene), f"on {scene.traits.name}, the lanes of a subgroup need not run in step"),
    )


def reconvergence(scene: Scene) -> Wording:
    fix = "move the subgroup operation out of the branch that leaves the loop, and give idle lanes a neutral value"
    if declaration := scene.dialect.maximal_reconvergence:
        fix += f"; or declare `{declaration}`"
    return Wording(
        "the output depends on where lanes that leave a loop rejoin",
        fix,
        (*_detail(scene), "a subgroup operation before a `break` may run once on each trip, or once after the loop"),
    )


def past_the_end(scene: Scene) -> Wording:
    fix = "compare the index with the length before the access"
    if scene.fault.space in (Space.SHARED, Space.PRIVATE):
        fix += f", or make {scene.variable} large enough for every workgroup and subgroup size"
    else:
        fix += f"; if {scene.variable} is really larger, give its size with --arg"
    return Wording(f"{_access(scene)}, past the end of {scene.variable}", fix, _overrun(scene))


def before_the_start(scene: Scene) -> Wording:
    if scene.fault.space is Space.IMAGE:  # any coordinate outside an image gives an address before it
        mark = scene.fault.marks[0]
        return Wording(
            f"{scene.who(mark.lane)} {VERBS.get(mark.role, 'reads')} {scene.variable} at coordinates outside it",
            "test or clamp each coordinate against the image's size, or read through a sampler that clamps",
        )
    return Wording(
        f"{_access(scene)}, before the start of {scene.variable}",
        "clamp the index at zero, or skip the access in the lanes at the edge",
        _overrun(scene),
    )


def wild_pointer(scene: Scene) -> Wording:
    mark = scene.fault.marks[0]
    if scene.fault.space is Space.CONSTANT and mark.role in VERBS:
        return Wording(f"{_access(scene)}, which is constant", "write to a copy in writable memory", _detail(scene))
    return Wording(
        f"{scene.who(mark.lane)} {VERBS.get(mark.role, 'reads')} through a pointer that is null or into no variable",
        "set the pointer on every path, and derive it from an argument or a variable",
        _detail(scene),
    )


def misaligned(scene: Scene) -> Wording:
    fix = "keep the offset a multiple of the type's size"
    if copy := scene.dialect.unaligned_copy:
        fix += f", or move the bytes with {copy}"
    return Wording(f"{_access(scene)} at an address that is not aligned for its type", fix, _detail(scene))


def never_written(scene: Scene) -> Wording:
    return Wording(
        f"{_access(scene)}, which no lane has written",
        f"store to every element that is read, a neutral value in lanes with no data, then pass {scene.barrier}",
        (f"{scene.memory.name} starts with whatever was left in it", *_detail(scene)),
    )


def _access(scene: Scene) -> str:
    mark = scene.fault.marks[0]
    return f"{scene.who(mark.lane)} {VERBS.get(mark.role, 'reads')} {scene.word}"


def _detail(scene: Scene) -> tuple[str, ...]:
    return (scene.fault.detail,) if scene.fault.detail else ()


def _overrun(scene: Scene) -> tuple[str, ...]:
    is_robust = scene.fault.marks[0].role is Role.READS and scene.fault.space & scene.kernel.robust_reads
    harmless = "the language keeps such a read harmless, but its value is not your data"
    return (*_detail(scene), harmless) if is_robust else _detail(scene)


def _subgroup_size(scene: Scene) -> tuple[str, ...]:
    size = scene.fault.subgroup_size
    return (f"found on {scene.traits.name}, with subgroups of {size}",) if size else ()


MISUSES = {
    Cause.SKIPPED_BARRIER: skipped_barrier,
    Cause.DIFFERENT_TRIP: different_trip,
    Cause.GROUP_MISUSE: group_misuse,
    Cause.BARRIER_COUNT: barrier_count,
    Cause.ABSENT_FROM_MEETING: absent_from_meeting,
    Cause.NOT_IN_MASK: not_in_mask,
    Cause.MEETING_APART: meeting_apart,
    Cause.INACTIVE_LANE: inactive_lane,
    Cause.EXPECTATION: expectation,
    Cause.ASSERTION: assertion,
    Cause.SUBGROUP_SIZE: subgroup_size,
    Cause.LANE_DRIFT: lane_drift,
    Cause.RECONVERGENCE: reconvergence,
    Cause.PAST_THE_END: past_the_end,
    Cause.BEFORE_THE_START: before_the_start,
    Cause.WILD_POINTER: wild_pointer,
    Cause.MISALIGNED: misaligned,
    Cause.NEVER_WRITTEN: never_written,
}
