"""What to say of each cause of a data race."""

from warpsafe.ir import Language, Space
from warpsafe.ir.ops import Queue
from warpsafe.judge import Cause, Role
from warpsafe.report.scene import Scene, Wording
from warpsafe.search.forms import forms_of

PARTICIPLES = {Role.READS: "read", Role.POLLS: "read", Role.UPDATES: "updated"}
WAITS = {
    Queue.COPIES: "commit the copy and wait for it",
    Queue.BULK_READS: "commit the copy and wait for it with `cp.async.bulk.wait_group.read`",
    Queue.BULK_WRITES: "commit the copy and wait for it with `cp.async.bulk.wait_group`, without `.read`,",
    Queue.PRODUCTS: "commit the product and wait for it with `wgmma.wait_group`",
}


def missing_barrier(scene: Scene) -> Wording:
    first, second = sorted((mark.position for mark in scene.fault.marks[:2]), key=lambda position: position[:3])
    if first[:2] == second[:2]:
        fix = (
            f"read into a private variable, pass {scene.barrier}, then write; in a loop, pass another before the next "
            f"trip. If many lanes update one element, use an atomic such as `{scene.memory.add}`"
        )
    else:
        fix = (
            f"have every lane pass {scene.barrier} between {scene.where(first)} and {scene.where(second)}; "
            "in a loop, also before the next trip"
        )
    if scene.dialect.barriers_need_coherent and scene.fault.space is not Space.SHARED and not scene.is_coherent:
        fix += f". {scene.variable} must be `{scene.dialect.coherent}` too"
    return Wording(f"{accesses(scene)}, with no barrier between", fix, _lockstep_is_no_order(scene))


def missing_fence(scene: Scene) -> Wording:
    if scene.fault.marks[0].lane == scene.fault.marks[1].lane:
        return Wording(
            f"{scene.who(scene.fault.marks[0].lane)} reads {scene.word} after its own write, with no fence between",
            f"put `{scene.dialect.own_image_fence}` between",
            ("an image is read through a cache that the lane's own writes do not update",),
        )
    fix = (
        f"put `{scene.memory.fence}` on both sides: before the atomic that unlocks or signals, and after the atomic "
        f"that locks or sees the signal{_also_needed(scene)}"
    )
    return Wording(
        f"{accesses(scene)}, with an atomic between but no fence",
        fix if scene.memory.fence else _without_a_fence(scene),
        (f"a relaxed atomic orders only its own word, not {scene.variable}",),
    )


def narrow_scope(scene: Scene) -> Wording:
    dialect = scene.dialect
    if not scene.fault.spans_groups:
        scoped = f", or give the atomics and fences `{dialect.group_scope}`" if dialect.group_scope else ""
        return Wording(
            f"{accesses(scene)}, and what orders them does not reach both lanes",
            f"synchronize the whole workgroup: use {scene.barrier}{scoped}",
        )
    scoped = f", and give any scoped atomic `{dialect.device_scope}`" if dialect.device_scope else ""
    fix = f"on both sides, fence with `{scene.memory.fence}`{scoped}{_also_needed(scene)}"
    return Wording(
        f"{accesses(scene)}, and what orders them does not reach other workgroups",
        fix if scene.memory.fence else _without_a_fence(scene),
        (f"{dialect.narrow} order memory only within a workgroup",),
    )


def wrong_space(scene: Scene) -> Wording:
    memory = scene.memory
    return Wording(
        f"{accesses(scene)}, and the barrier or fence between does not cover {memory.name}",
        memory.widening or f"add `{memory.fence}` before that barrier, or beside the fences on both sides",
        ("a barrier or fence orders only the kinds of memory that it names",),
    )


def missing_coherent(scene: Scene) -> Wording:
    if not (qualifier := scene.dialect.coherent):
        return Wording(f"{accesses(scene)}, but nothing carries {scene.variable} that far", _without_a_fence(scene))
    if scene.kernel.language is Language.GLSL and _is_nonprivate(scene):
        return Wording(
            f"{accesses(scene)}, but nothing makes the write available and visible that far",
            "add `gl_SemanticsMakeAvailable` to the release and `gl_SemanticsMakeVisible` to the acquire, at a scope "
            f"that holds both lanes; or declare {scene.variable} `coherent`",
            ("under the Vulkan memory model, a release and an acquire alone do not carry a non-private write",),
        )
    holder = "" if scene.fault.space is Space.IMAGE else scene.dialect.coherent_holder
    reach = "" if scene.dialect.barriers_need_coherent else "between workgroups, "
    return Wording(
        f"{accesses(scene)}, but {scene.variable} is not `{qualifier}`",
        f"declare {holder}{scene.variable} `{qualifier}`",
        (f"{reach}barriers and fences order only `{qualifier}` buffers and images",),
    )


def copy_in_flight(scene: Scene) -> Wording:
    access, copy = scene.fault.marks[:2]
    what = "product" if copy.queue is Queue.PRODUCTS else "copy"
    whose = f"its own {what}" if access.lane == copy.lane else f"a {what} by {scene.who(copy.lane)}"
    effect = "reading" if copy.role is Role.READS else "writing"
    if wait := scene.dialect.copy_wait:
        fix = f"call `{wait}` with that copy's event before {scene.where(access.position)}"
    elif copy.queue is Queue.SIGNALLED:
        fix = (
            f"wait for the phase of the copy's `mbarrier` before {scene.where(access.position)}. If a wait is there, "
            "check its parity, and that `expect_tx` counts this copy's bytes before the last arrival"
        )
    else:
        fix = (
            f"{WAITS[copy.queue or Queue.COPIES]} before {scene.where(access.position)}; a wait for all but N commits "
            "leaves the N newest in flight"
        )
        if access.lane != copy.lane:
            fix += f". After the wait, pass {scene.barrier}"
    return Wording(
        f"{scene.word} is {PARTICIPLES.get(access.role, 'written')} by {scene.who(access.lane)} "
        f"while {whose} may still be {effect} it",
        fix,
        (f"no barrier completes an asynchronous {what}; only a wait does",),
    )


def missing_proxy_fence(scene: Scene) -> Wording:
    write, access = scene.fault.marks[:2]
    what = "a matrix product" if access.queue is Queue.PRODUCTS else "a bulk copy"
    fence = "fence.proxy.async." + ("shared::cta" if scene.fault.space is Space.SHARED else "global")
    return Wording(
        f"{scene.word} is written by {scene.who(write.lane)} and then {PARTICIPLES.get(access.role, 'written')} by "
        f"{what}, with no proxy fence between",
        f"have each thread that writes run `{fence}` after {scene.where(write.position)}, and before the barrier that "
        f"leads to {scene.where(access.position)}",
        (f"{what} reaches memory through the async proxy, which barriers and other fences do not order",),
    )


def block_exited(scene: Scene) -> Wording:
    access, owner = scene.fault.marks[:2]
    return Wording(
        f"{scene.access} in the shared memory of block {owner.lane and owner.lane.group}, which may have exited",
        f"keep every block until the others are done with it: have all threads pass `cluster.sync()` after "
        f"{scene.where(access.position)}{'' if access.queue is None else ' and the wait for that copy'}, "
        "before they return",
        ("a block's shared memory is gone once its last thread has returned",),
    )


def block_not_started(scene: Scene) -> Wording:
    access, owner = scene.fault.marks[:2]
    return Wording(
        f"{scene.access} in the shared memory of block {owner.lane and owner.lane.group}, which may not have started",
        f"have all threads pass `cluster.sync()` before {scene.where(access.position)}",
        ("the blocks of a cluster run at the same time, but only its barrier shows that all have started",),
    )


def broken_lock(scene: Scene) -> Wording:
    is_stale = any(each.cause is Cause.STALE_READ for each in scene.fault.consequences)
    poll = f". Poll with an atomic too, such as {scene.atomic_read}, or the loop may hang" if is_stale else ""
    is_weak = "weak" in scene.dialect.swap.lower()  # those tell whether they succeeded
    success = "succeeds" if is_weak else "gives back the unlocked value (it gives the old value)"
    return Wording(
        f"{accesses(scene)}: the lock does not keep them apart",
        f"enter only when `{scene.dialect.swap}` {success}, and unlock only as the holder, with "
        f"`{scene.dialect.exchange}`{poll}. If the lock is right, move every access to {scene.variable} inside it",
    )


def unsynchronized(scene: Scene) -> Wording:
    fix = f"give each lane an element of its own, or make every access an atomic, such as `{scene.memory.add}`"
    if not scene.fault.spans_groups:
        return Wording(f"{accesses(scene)}, in no order", fix)
    return Wording(
        f"{accesses(scene)}, in no order",
        f"{fix}. To pass results between workgroups, write to a second buffer and read it in the next launch",
        ("no barrier orders lanes of different workgroups",),
    )


def overlapping_arrays(scene: Scene) -> Wording:
    return Wording(
        f"{accesses(scene)}, through two arrays that overlap in {scene.variable}",
        "start the second array after the last element that any lane uses of the first, and make room for both",
        ("a barrier would not help: one array would still overwrite the other",),
    )


def mixed_sizes(scene: Scene) -> Wording:
    return Wording(
        f"{accesses(scene)}, by atomics of two sizes",
        "use one size for every atomic access to this word, and take the part that you need from its value",
        ("an atomic load or store is ordered only against atomics that cover exactly its bytes",),
    )


def read_only_cache(scene: Scene) -> Wording:
    read, write = sorted(scene.fault.marks[:2], key=lambda mark: mark.role is not Role.READS)
    if scene.fault.space is Space.IMAGE:
        return Wording(
            f"{scene.word} is read by {scene.who(read.lane)} in the launch in which {scene.who(write.lane)} writes it",
            "keep the value in shared or global memory, or read it in a later launch",
            ("surfaces and textures are read through a cache that no write, fence or barrier updates during a launch",),
        )
    return Wording(
        f"{scene.word} is read as read-only data by {scene.who(read.lane)}, but {scene.who(write.lane)} writes it",
        f"use an ordinary load on {scene.where(read.position)}, or write the results to a second buffer",
        ("read-only data is read through a cache that no write, fence or barrier updates during a launch",),
    )


def volatile_read(scene: Scene) -> Wording:
    return Wording(
        f"{scene.word} is written by an atomic, but read as {scene.dialect.volatile}",
        f"read it with an atomic, such as {scene.atomic_read}",
        ("the language calls this a race, though most compilers treat the read as a relaxed atomic",),
    )


def same_value(scene: Scene) -> Wording:
    return Wording(
        f"several lanes store the same value to {scene.word}",
        f"let one lane store it, or store it with `{scene.dialect.exchange}`",
        ("the language calls this a race, though either order leaves the same value",),
    )


def accesses(scene: Scene) -> str:
    first, second = scene.fault.marks[:2]
    did, did_too = (PARTICIPLES.get(mark.role, "written") for mark in (first, second))
    other = f"by {scene.who(second.lane)}" if second.lane else "by another"
    return f"{scene.word} is {did} by {scene.who(first.lane)} and {other if did == did_too else f'{did_too} {other}'}"


def _is_nonprivate(scene: Scene) -> bool:
    positions = {mark.position for mark in scene.fault.marks[:2]}
    accesses = (each for each in forms_of(scene.kernel).traffic.accesses if each.position in positions)
    return {each.access.nonprivate for each in accesses} == {True}


def _lockstep_is_no_order(scene: Scene) -> tuple[str, ...]:
    size = scene.fault.subgroup_size or 1
    subgroups = {(mark.lane.group, mark.lane.index // size) for mark in scene.fault.marks[:2] if mark.lane}
    if len(subgroups) != 1:
        return ()
    return ("the two lanes share a subgroup, but lockstep orders nothing: a compiler may move or cache the accesses",)


def _also_needed(scene: Scene) -> str:
    """For a fence to carry data between workgroups."""
    if scene.fault.space is Space.SHARED:
        return ""
    if version := scene.dialect.version_without_fence:
        return f". {version} has no such fence: there, access {scene.variable} only with atomics"
    qualifier = scene.dialect.coherent
    return f". {scene.variable} must be `{qualifier}` too" if qualifier and not scene.is_coherent else ""


def _without_a_fence(scene: Scene) -> str:
    otherwise = "read it in the next launch" if scene.fault.spans_groups else f"pass {scene.barrier} between the two"
    return f"the language has no fence for this: access {scene.variable} only with atomics, or {otherwise}"


RACES = {
    Cause.MISSING_BARRIER: missing_barrier,
    Cause.MISSING_FENCE: missing_fence,
    Cause.NARROW_SCOPE: narrow_scope,
    Cause.WRONG_SPACE: wrong_space,
    Cause.MISSING_COHERENT: missing_coherent,
    Cause.COPY_IN_FLIGHT: copy_in_flight,
    Cause.MISSING_PROXY_FENCE: missing_proxy_fence,
    Cause.BLOCK_EXITED: block_exited,
    Cause.BLOCK_NOT_STARTED: block_not_started,
    Cause.BROKEN_LOCK: broken_lock,
    Cause.UNSYNCHRONIZED: unsynchronized,
    Cause.OVERLAPPING_ARRAYS: overlapping_arrays,
    Cause.READ_ONLY_CACHE: read_only_cache,
    Cause.VOLATILE_READ: volatile_read,
    Cause.MIXED_SIZES: mixed_sizes,
    Cause.SAME_VALUE: same_value,
}
