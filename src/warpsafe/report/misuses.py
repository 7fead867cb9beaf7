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


def inactive_lane(scene: Scene) -> Wording:
    size = scene.spell(opencl="`get_sub_group_size()`", glsl="`gl_SubgroupSize`")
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
    ask = scene.spell(
        opencl="`get_sub_group_size()` and `get_num_sub_groups()`", glsl="`gl_SubgroupSize` and `gl_NumSubgroups`"
    )
    return Wording(
        "the output changes with the subgroup size",
        f"assume no size: use {ask}. If the host fixes the size, give it with --subgroup-size",
        _detail(scene),
    )


def lane_drift(scene: Scene) -> Wording:
    barrier = scene.spell(opencl="`barrier` or `sub_group_barrier`", glsl="`barrier()` or `subgroupBarrier()`")
    return Wording(
        "the output changes when the lanes of a subgroup drift apart",
        f"do not count on lockstep: put {barrier} between one lane's write and another's read",
        (*_detail(scene), f"on {scene.traits.name}, the lanes of a subgroup need not run in step"),
    )


def reconvergence(scene: Scene) -> Wording:
    fix = "move the subgroup operation out of the branch that leaves the loop, and give idle lanes a neutral value"
    return Wording(
        "the output depends on where lanes that leave a loop rejoin",
        fix + scene.spell(opencl="", glsl="; or declare `void main() [[maximally_reconverges]]`"),
        (*_detail(scene), "a subgroup operation before a `break` may run once on each trip, or once after the loop"),
    )


def past_the_end(scene: Scene) -> Wording:
    fix = "compare the index with the length before the access"
    if scene.fault.space in (Space.SHARED, Space.PRIVATE):
        fix += f", or make {scene.variable} large enough for every workgroup and subgroup size"
    else:
        fix += f"; if {scene.variable} is really larger, give its size with --arg"
    return Wording(f"{_access(scene)}, past the end of {scene.variable}", fix, _detail(scene))


def before_the_start(scene: Scene) -> Wording:
    return Wording(
        f"{_access(scene)}, before the start of {scene.variable}",
        "clamp the index at zero, or skip the access in the lanes at the edge",
        _detail(scene),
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
    return Wording(
        f"{_access(scene)} at an address that is not aligned for its type",
        "keep the offset a multiple of the type's size"
        + scene.spell(opencl=", or move the bytes with `vload4` and `vstore4`", glsl=""),
        _detail(scene),
    )


def never_written(scene: Scene) -> Wording:
    return Wording(
        f"{_access(scene)}, which no lane has written",
        f"store to every element that is read, a neutral value in lanes with no data, then pass {scene.barrier}",
        (f"{scene.memory} starts with whatever was left in it", *_detail(scene)),
    )


def _access(scene: Scene) -> str:
    mark = scene.fault.marks[0]
    return f"{scene.who(mark.lane)} {VERBS.get(mark.role, 'reads')} {scene.word}"


def _detail(scene: Scene) -> tuple[str, ...]:
    return (scene.fault.detail,) if scene.fault.detail else ()


def _subgroup_size(scene: Scene) -> tuple[str, ...]:
    size = scene.fault.subgroup_size
    return (f"found on {scene.traits.name}, with subgroups of {size}",) if size else ()


MISUSES = {
    Cause.SKIPPED_BARRIER: skipped_barrier,
    Cause.DIFFERENT_TRIP: different_trip,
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
