"""What to say of accesses that miss their memory."""

from warpsafe.ir import Space
from warpsafe.judge import Cause, Role
from warpsafe.report.scene import Scene, Wording


def past_the_end(scene: Scene) -> Wording:
    fix = "compare the index with the length before the access"
    if scene.fault.space in (Space.SHARED, Space.PRIVATE):
        fix += f", or make {scene.variable} large enough for every workgroup and subgroup size"
    else:
        fix += f"; if {scene.variable} is really larger, give its size with --arg"
    return Wording(f"{scene.access}, past the end of {scene.variable}", fix, scene.detail)


def before_the_start(scene: Scene) -> Wording:
    if scene.fault.space is Space.IMAGE:  # any coordinate outside an image gives an address before it
        mark = scene.fault.marks[0]
        return Wording(
            f"{scene.who(mark.lane)} {scene.verb} {scene.variable} at coordinates outside it",
            "test or clamp each coordinate against the image's size, or read through a sampler that clamps",
        )
    return Wording(
        f"{scene.access}, before the start of {scene.variable}",
        "clamp the index at zero, or skip the access in the lanes at the edge",
        scene.detail,
    )


def inner_index(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        "compare the index with the length of its own array before the access",
        (),
    )


def bad_access(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        "use an access that suits this memory, with an order, scope and size that it may have",
        ("the language leaves the result undefined",),
    )


def restrict_overlap(scene: Scene) -> Wording:
    return Wording(
        f"{scene.who(scene.fault.marks[0].lane)} {scene.fault.detail}",
        "drop `restrict` from that pointer, or use arrays that do not overlap",
        ("`restrict` lets the compiler reorder the two accesses, or keep one's value in a register",),
    )


def wild_pointer(scene: Scene) -> Wording:
    mark = scene.fault.marks[0]
    if scene.fault.space is Space.CONSTANT and mark.role is not Role.READS:
        return Wording(f"{scene.access}, which is constant", "write to a copy in writable memory", scene.detail)
    return Wording(
        f"{scene.who(mark.lane)} {scene.verb} through a pointer that is null or into no variable",
        "set the pointer on every path, and derive it from an argument or a variable; "
        "if the host puts it in a buffer, give that as a list, such as `--arg 'rows=[float[64],float[64]]'`",
        scene.detail,
    )


def misaligned(scene: Scene) -> Wording:
    fix = "keep the offset a multiple of the type's size"
    if copy := scene.dialect.unaligned_copy:
        fix += f", or move the bytes with {copy}"
    mark = scene.fault.marks[0]
    if mark.role is Role.BREACHES:
        return Wording(f"{scene.who(mark.lane)} {scene.fault.detail}", fix)
    return Wording(f"{scene.access} at an address that is not aligned for its type", fix, scene.detail)


BOUNDS = {
    Cause.PAST_THE_END: past_the_end,
    Cause.BEFORE_THE_START: before_the_start,
    Cause.INNER_INDEX: inner_index,
    Cause.WILD_POINTER: wild_pointer,
    Cause.BAD_ACCESS: bad_access,
    Cause.RESTRICT_OVERLAP: restrict_overlap,
    Cause.MISALIGNED: misaligned,
}
