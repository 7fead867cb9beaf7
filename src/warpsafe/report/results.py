"""What to say of wrong results and undefined values."""

from warpsafe.ir import Language, Space
from warpsafe.judge import Cause
from warpsafe.report.races import accesses
from warpsafe.report.scene import Scene, Wording

NO_ZEROS = "WGSL promises zeros there, but the wgpu that compiled this shader does not write them"


def expectation(scene: Scene) -> Wording:
    return Wording(
        f"the result is wrong: {scene.fault.detail or 'an expectation does not hold'}",
        "fix any other finding first. If none is left, look for an update that can be lost, such as a "
        "compare-and-swap that is not retried, or for an assumed order or subgroup size",
        scene.found_at,
    )


def assertion(scene: Scene) -> Wording:
    return Wording(
        f"an assertion fails in {scene.who(scene.fault.marks[0].lane)}",
        "fix any other finding first. If none is left, look for an assumed order, size or input",
        (*scene.detail, *scene.found_at),
    )


def subgroup_size(scene: Scene) -> Wording:
    ask = " and ".join(f"`{each}`" for each in (scene.dialect.subgroup_size, scene.dialect.subgroup_count) if each)
    return Wording(
        "the output changes with the subgroup size",
        f"assume no size: use {ask}. If the host fixes the size, give it with --subgroup-size",
        scene.detail,
    )


def lane_drift(scene: Scene) -> Wording:
    barriers = scene.dialect.subgroup_barrier, scene.dialect.memory(Space.SHARED).barrier
    barrier = " or ".join(f"`{each}`" for each in barriers if each)
    return Wording(
        "the output changes when the lanes of a subgroup drift apart",
        f"do not count on lockstep: put {barrier} between one lane's write and another's read",
        (*scene.detail, f"on {scene.traits.name}, the lanes of a subgroup need not run in step"),
    )


def reconvergence(scene: Scene) -> Wording:
    fix = "move the subgroup operation out of the branch that leaves the loop, and give idle lanes a neutral value"
    if declaration := scene.dialect.maximal_reconvergence:
        fix += f"; or declare `{declaration}`"
    return Wording(
        "the output depends on where lanes that leave a loop rejoin",
        fix,
        (*scene.detail, "a subgroup operation before a `break` may run once on each trip, or once after the loop"),
    )


def atomic_order(scene: Scene) -> Wording:
    if len({mark.lane.group for mark in scene.fault.marks[:2] if mark.lane}) == 1:
        fix = f"have every lane pass {scene.barrier} between the two"
    else:
        fix = "move one of them to another launch, or leave it to the last group that counts itself in"
    return Wording(
        f"{accesses(scene)}, in no order, and the output depends on which comes first",
        fix,
        (*scene.detail, "each access is atomic, but that does not say which comes first"),
    )


def weak_swap(scene: Scene) -> Wording:
    return Wording(
        "the output changes when a weak compare-and-swap fails for no reason",
        "retry it in a loop while it fails and the old value is the expected one",
        scene.detail,
    )


def undefined_value(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}, and the undefined result is used",
        "test the operands first, and choose the result yourself where the language gives none",
        ("devices and compilers give different results for it",),
    )


def never_written(scene: Scene) -> Wording:
    if scene.fault.space is Space.PRIVATE:
        return Wording(
            f"{scene.access} before giving it a value",
            f"give {scene.variable} a first value where it is declared. If other lanes are meant to write it, "
            f"put it in {scene.dialect.memory(Space.SHARED).name}",
            ("each lane has its own copy of a private variable, which starts with whatever was left in it",),
        )
    broken = (NO_ZEROS,) if scene.kernel.language is Language.WGSL else ()
    return Wording(
        f"{scene.access}, which no lane has written",
        f"store to every element that is read, a neutral value in lanes with no data, then pass {scene.barrier}",
        (f"{scene.memory.name} starts with whatever was left in it", *broken, *scene.detail),
    )


def inactive_lane(scene: Scene) -> Wording:
    size = f"`{scene.dialect.subgroup_size}`"
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} uses a value from a lane that is inactive or does not exist",
        f"call the operation outside the branch, with a neutral value from idle lanes; read only lanes below {size}",
        (*scene.detail, *scene.found_at),
    )


RESULTS = {
    Cause.EXPECTATION: expectation,
    Cause.ASSERTION: assertion,
    Cause.SUBGROUP_SIZE: subgroup_size,
    Cause.LANE_DRIFT: lane_drift,
    Cause.RECONVERGENCE: reconvergence,
    Cause.ATOMIC_ORDER: atomic_order,
    Cause.WEAK_SWAP: weak_swap,
    Cause.UNDEFINED_VALUE: undefined_value,
    Cause.NEVER_WRITTEN: never_written,
    Cause.INACTIVE_LANE: inactive_lane,
}
