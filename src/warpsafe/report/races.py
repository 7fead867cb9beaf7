"""What to say of each cause of a data race."""

from warpsafe.ir import Language, Space
from warpsafe.report.scene import Scene, Wording
from warpsafe.search.outcome import Cause, Role

PARTICIPLES = {Role.READS: "read", Role.POLLS: "read", Role.UPDATES: "updated"}


def missing_barrier(scene: Scene) -> Wording:
    first, second = sorted((mark.position for mark in scene.fault.marks[:2]), key=lambda position: position[:3])
    if first[:2] == second[:2]:
        fix = (
            f"read into a private variable, pass {scene.barrier}, then write; in a loop, pass another before the next "
            f"trip. If many lanes update one element, use an atomic such as {_atomic_add(scene)}"
        )
    else:
        fix = (
            f"have every lane pass {scene.barrier} between {scene.where(first)} and {scene.where(second)}; "
            "in a loop, also before the next trip"
        )
    if scene.language is Language.GLSL and scene.fault.space is not Space.SHARED:
        fix += f". {scene.variable} must be `coherent` too"
    return Wording(f"{_accesses(scene)}, with no barrier between", fix, _lockstep_is_no_order(scene))


def missing_fence(scene: Scene) -> Wording:
    return Wording(
        f"{_accesses(scene)}, with an atomic between but no fence",
        f"put {scene.fence} on both sides: before the atomic that unlocks or signals, and after the atomic that locks "
        f"or sees the signal{_needs_opencl_2(scene)}",
        (f"a relaxed atomic orders only its own word, not {scene.variable}",),
    )


def narrow_scope(scene: Scene) -> Wording:
    narrow = scene.spell(
        opencl="`mem_fence`, `barrier` and `memory_scope_work_group`",
        glsl="`groupMemoryBarrier`, `barrier` and `gl_ScopeWorkgroup`",
    )
    if not _spans_groups(scene):
        scope = scene.spell(opencl="`memory_scope_work_group`", glsl="`gl_ScopeWorkgroup`")
        return Wording(
            f"{_accesses(scene)}, and what orders them does not reach both lanes",
            f"synchronize the whole workgroup: use {scene.barrier}, or give the atomics and fences {scope}",
        )
    scope = scene.spell(opencl="`memory_scope_device`", glsl="`gl_ScopeDevice`")
    return Wording(
        f"{_accesses(scene)}, and what orders them does not reach other workgroups",
        f"on both sides, fence with {scene.fence}, and give any scoped atomic {scope}{_needs_opencl_2(scene)}",
        (f"{narrow} order memory only within a workgroup",),
    )


def wrong_space(scene: Scene) -> Wording:
    return Wording(
        f"{_accesses(scene)}, and the barrier or fence between does not cover {scene.memory}",
        scene.spell(
            opencl=f"add {scene.flag} to the flags of that barrier, or of the fences on both sides",
            glsl=f"add {scene.fence} before that barrier, or beside the fences on both sides",
        ),
        ("a barrier or fence orders only the kinds of memory that it names",),
    )


def missing_coherent(scene: Scene) -> Wording:
    holder = "" if scene.fault.space is Space.IMAGE else "the buffer that holds "
    notes = ["barriers and fences order only `coherent` buffers and images"]
    if not scene.fault.is_error:
        notes.append("within a workgroup, devices forgive this, but the language does not")
    return Wording(
        f"{_accesses(scene)}, but {scene.variable} is not `coherent`",
        f"declare {holder}{scene.variable} `coherent`",
        tuple(notes),
    )


def broken_lock(scene: Scene) -> Wording:
    swap, exchange = scene.spell(opencl="atomic_cmpxchg atomic_xchg", glsl="atomicCompSwap atomicExchange").split()
    return Wording(
        f"{_accesses(scene)}: the lock does not keep them apart",
        f"enter only when `{swap}` returns the unlocked value (it returns the old value, not success), "
        f"and unlock only as the holder, with `{exchange}`",
    )


def unsynchronized(scene: Scene) -> Wording:
    fix = f"give each lane an element of its own, or make every access an atomic, such as {_atomic_add(scene)}"
    if not _spans_groups(scene):
        return Wording(f"{_accesses(scene)}, in no order", fix)
    return Wording(
        f"{_accesses(scene)}, in no order",
        f"{fix}. To pass results between workgroups, write to a second buffer and read it in the next launch",
        ("no barrier orders lanes of different workgroups",),
    )


def volatile_read(scene: Scene) -> Wording:
    qualifier = scene.spell(opencl="`volatile`", glsl="`coherent` or `volatile`")
    return Wording(
        f"{scene.word} is written by an atomic, but read as {qualifier}",
        f"read it with an atomic, such as {scene.atomic_read}",
        ("the language calls this a race, though most compilers treat the read as a relaxed atomic",),
    )


def same_value(scene: Scene) -> Wording:
    exchange = scene.spell(opencl="`atomic_xchg`", glsl="`atomicExchange`")
    return Wording(
        f"several lanes store the same value to {scene.word}",
        f"let one lane store it, or store it with {exchange}",
        ("the language calls this a race, though either order leaves the same value",),
    )


def _accesses(scene: Scene) -> str:
    first, second = scene.fault.marks[:2]
    did, did_too = (PARTICIPLES.get(mark.role, "written") for mark in (first, second))
    other = f"by {scene.who(second.lane)}" if second.lane else "by another"
    return f"{scene.word} is {did} by {scene.who(first.lane)} and {other if did == did_too else f'{did_too} {other}'}"


def _spans_groups(scene: Scene) -> bool:
    return len({mark.lane.group for mark in scene.fault.marks[:2] if mark.lane}) > 1


def _lockstep_is_no_order(scene: Scene) -> tuple[str, ...]:
    size = scene.fault.subgroup_size or 1
    subgroups = {(mark.lane.group, mark.lane.index // size) for mark in scene.fault.marks[:2] if mark.lane}
    if len(subgroups) != 1:
        return ()
    return ("the two lanes share a subgroup, but lockstep orders nothing: a compiler may move or cache the accesses",)


def _atomic_add(scene: Scene) -> str:
    glsl = "`imageAtomicAdd`" if scene.fault.space is Space.IMAGE else "`atomicAdd`"
    return scene.spell(opencl="`atomic_add`", glsl=glsl)


def _needs_opencl_2(scene: Scene) -> str:
    if scene.language is not Language.OPENCL or scene.fault.space is Space.SHARED:
        return ""
    return f". OpenCL 1.x has no such fence: there, access {scene.variable} only with atomics"


RACES = {
    Cause.MISSING_BARRIER: missing_barrier,
    Cause.MISSING_FENCE: missing_fence,
    Cause.NARROW_SCOPE: narrow_scope,
    Cause.WRONG_SPACE: wrong_space,
    Cause.MISSING_COHERENT: missing_coherent,
    Cause.BROKEN_LOCK: broken_lock,
    Cause.UNSYNCHRONIZED: unsynchronized,
    Cause.VOLATILE_READ: volatile_read,
    Cause.SAME_VALUE: same_value,
}
