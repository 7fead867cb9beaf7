"""What to say of misused subgroup operations."""

from warpsafe.ir import Language
from warpsafe.judge import Cause, Role
from warpsafe.report.scene import Scene, Wording


def absent_from_meeting(scene: Scene) -> Wording:
    absent = next((mark.lane for mark in scene.marks(Role.SKIPS)), None)
    ballot = f": before the branch, take `mask = {scene.dialect.ballot}`" if scene.dialect.ballot else ""
    return Wording(
        f"the mask names {scene.who(absent)}, which never joins this operation",
        f"name only the lanes that come{ballot}. "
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
    or_newer = "; or require Volta or later" if scene.kernel.language is Language.CUDA else ""
    return Wording(
        "the lanes in one mask meet from different branches, which lanes in lockstep cannot do",
        f"choose the value in the branch, and call the operation once, after it{or_newer}",
        (f"on {scene.traits.name}, one side of a branch runs to its end before the other starts",),
    )


def partial_subgroup(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        "move the call out of the branch, and give idle lanes a neutral value",
        ("the language leaves the result undefined", *scene.found_at),
    )


def bad_operand(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        scene.dialect.operand_cure,
        ("the language leaves the result undefined", *scene.found_at),
    )


SUBGROUPS = {
    Cause.ABSENT_FROM_MEETING: absent_from_meeting,
    Cause.NOT_IN_MASK: not_in_mask,
    Cause.MEETING_APART: meeting_apart,
    Cause.PARTIAL_SUBGROUP: partial_subgroup,
    Cause.BAD_OPERAND: bad_operand,
}
