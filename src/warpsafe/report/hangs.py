"""What to say of each cause of a hang."""

from warpsafe.ir import Space
from warpsafe.judge import Cause, Premise, Role
from warpsafe.report.scene import Scene, Wording
from warpsafe.report.wide_words import guarded_word
from warpsafe.search.forms import forms_of
from warpsafe.targets import Progress, Subgroups

NEVER_WAITS = "`WS_SUBMIT`, a critical section that never waits"
TWO_LOCKS = "`WS_LOCKED_PAIR` for two locks"


def divergent_spin(scene: Scene) -> Wording:
    notes = [_lockstep(scene)]
    if not scene.marks(Role.HOLDS):
        return Wording(
            f"lanes spin on {scene.word}, waiting for a lane of their own subgroup that cannot run until they stop",
            f"do not spin on a lane of the same workgroup: let it write, then have every lane pass {scene.barrier}. "
            f"If this is a lock, {_without_a_lock(scene)}",
            tuple(notes),
        )
    if scene.traits.threads_jumps and not scene.rests_on(Premise.JUMP_THREADING):
        notes.append("a `done` flag is no sure cure: a compiler may turn it back into this loop")
    return Wording(
        f"the lane that holds {scene.word} waits for the lanes that want it", _without_a_lock(scene), (*notes,)
    )


def hold_and_wait(scene: Scene) -> Wording:
    return Wording(
        f"lanes each hold a lock in {scene.variable} while they wait for one that another holds",
        "if there is only one lock, look for a `return` that leaves its section without unlocking. Otherwise "
        "take several locks in one fixed order. In lockstep, a lane also keeps its lock while its subgroup waits for "
        f"others; there, {_without_a_lock(scene, TWO_LOCKS)}",
    )


def stale_read(scene: Scene) -> Wording:
    fix = f"poll with an atomic, such as {scene.atomic_read}, which no cache can answer"
    cached = "volatile" if scene.rests_on(Premise.STALE_VOLATILE) else "plain"
    return Wording(
        f"the loop keeps reading a stale copy of {scene.word}, and never sees another workgroup's write",
        fix,
        (f"on {scene.traits.name}, a {cached} read may be served for ever from a cache that other workgroups bypass",),
    )


def starvation(scene: Scene) -> Wording:
    target = scene.traits.name
    no_waiting = (
        "let no workgroup wait for another: split the kernel into two launches, or count arrivals with an atomic "
        "and let the last group to arrive do the rest"
    )
    if scene.marks(Role.HOLDS) and not scene.rests_on(Premise.NOT_RESIDENT):
        no_waiting += f". If this is a lock, {_lock_free(scene)}{_offer_for_a_lock(scene, NEVER_WAITS)}"
    elif scene.rests_on(Premise.NOT_RESIDENT):
        no_waiting += scene.offer("`ws_is_last_group`", "`ws_device_barrier` for the groups that are resident")
    else:
        no_waiting += scene.offer("`ws_is_last_group`", "`ws_device_scan_int`, which waits for no group")
    if scene.rests_on(Premise.NOT_RESIDENT):
        fewest = scene.traits.resident[0]
        return Wording(
            f"a workgroup waits on {scene.word} for another that has no room to start",
            no_waiting,
            (
                f"a workgroup keeps its place until it ends, and {target} may have room for as few as {fewest}; "
                "if you know your device's number, give it with --resident",
            ),
        )
    starves_groups = scene.traits.progress is Progress.NONE and scene.rests_on(Premise.SEVERAL_GROUPS)
    if scene.traits.subgroups is Subgroups.FAIR or starves_groups:
        promise = {
            Progress.NONE: "no workgroup is sure to keep running while another spins",
            Progress.HSA: "only the unfinished workgroup with the lowest id is sure to run",
            Progress.HSA_OBE: "only workgroups that have started, and the lowest unfinished one, are sure to run",
            Progress.FAIR: "every workgroup runs, if there is room for it",
            Progress.OBE: "only workgroups that have started are sure to run",
            Progress.LOBE: "only workgroups that have started, and those with lower ids, are sure to run",
        }[scene.traits.progress]
        return Wording(
            f"a workgroup waits on {scene.word} for another that may never get a turn",
            no_waiting,
            (f"on {target}, {promise}",),
        )
    if scene.traits.subgroups is Subgroups.SERIAL:
        turns = "each lane runs to its next barrier before another starts"
    else:
        turns = "nothing promises that a subgroup runs while another spins"
    return Wording(
        f"a lane waits on {scene.word} for another that may never get a turn",
        f"do not spin on a lane of the same workgroup: let it write, then have every lane pass {scene.barrier}. "
        f"If this is a lock, {_lock_free(scene)}{_offer_for_a_lock(scene, NEVER_WAITS)}",
        (f"on {target}, {turns}",),
    )


def never_released(scene: Scene) -> Wording:
    if scene.marks(Role.HOLDS):
        fix = f"release or signal {scene.word} on every path, early returns included"
    else:
        fix = f"have some lane write {scene.word}; if the host sets it, give its first value with --arg"
    return Wording(f"the loop waits for {scene.word} to change, and no lane is left that will change it", fix)


def byte_count(scene: Scene) -> Wording:
    return Wording(
        f"all have arrived at {scene.word}, but it expects {scene.fault.detail} than its copies bring",
        "give `expect_tx` the sum of the bytes of the copies that name this barrier in this phase. A tensor copy "
        "brings its whole box, also at the tensor's edge; a multicast counts at each block that it reaches",
    )


def endless_loop(scene: Scene) -> Wording:
    fix = "make every trip move toward the exit: look for a step of zero, or a counter that wraps before its bound"
    if scene.place:
        as_bits = f"`{scene.dialect.float_bits}`"
        fix += f". If it retries a compare-and-swap of floats, compare their bits ({as_bits}): a NaN equals nothing"
        fix += scene.offer("`ws_atomic_add_float`", "`WS_ATOMIC_UPDATE`")
    return Wording("this loop comes back to the same state, so it never ends", fix)


def livelock(scene: Scene) -> Wording:
    return Wording(
        f"lanes may undo each other's progress on {scene.variable} for ever",
        "break the symmetry: take locks in one fixed order, so that one lane always gets through"
        + scene.offer(TWO_LOCKS),
        ("another order of the same steps leaves this cycle, but nothing makes the device choose it",),
    )


def _lockstep(scene: Scene) -> str:
    size = scene.fault.subgroup_size
    lanes = f"the {size} lanes" if size > 1 else "the lanes"
    return f"on {scene.traits.name}, {lanes} of a subgroup share one program counter"


def _lock_free(scene: Scene) -> str:
    add, swap = scene.memory.add, scene.dialect.swap
    return f"drop the lock: update the data with one atomic, such as `{add}`, or retry an `{swap}` on the data itself"


def _without_a_lock(scene: Scene, besides: str = NEVER_WAITS) -> str:
    keep = scene.dialect.keep_lock
    fix = f"{_lock_free(scene)}. If the lock must stay, {keep}; a lock between workgroups can still starve"
    locks = ["`WS_LOCKED_IN_GROUP`"] if scene.fault.space is Space.SHARED else ["`WS_LOCKED`", besides]
    return fix + _offer_for_a_lock(scene, *locks)


def _offer_for_a_lock(scene: Scene, *locks: str) -> str:
    """A lock around one 64-bit value is mostly there because the device has no atomics of that size."""
    word = guarded_word(forms_of(scene.kernel).program(), {mark.position for mark in scene.marks(Role.POLLS)})
    if not word:
        return scene.offer(*locks)
    atomic = "`ws_atomic_exchange_64`" if word.is_exchanged else "`ws_atomic_add_64` and `ws_atomic_cas_64`"
    does = "does" if word.is_exchanged else "do"
    wide = f"{atomic}, which {does} this to `{word.variable.name}`, also on a device with only 32-bit atomics"
    return scene.offer(wide) or scene.offer(*locks)


HANGS = {
    Cause.DIVERGENT_SPIN: divergent_spin,
    Cause.HOLD_AND_WAIT: hold_and_wait,
    Cause.STALE_READ: stale_read,
    Cause.STARVATION: starvation,
    Cause.NEVER_RELEASED: never_released,
    Cause.ENDLESS_LOOP: endless_loop,
    Cause.LIVELOCK: livelock,
    Cause.BYTE_COUNT: byte_count,
}
