"""The faults that no launch shows by itself: they lie between it, other commands, and the host."""

from collections.abc import Iterator, Sequence

from warpsafe.hosts.faults import HostFault, Place
from warpsafe.hosts.opencl.memory import READ_ONLY, WRITE_ONLY, HostMapping, Store
from warpsafe.hosts.ordering import hazards
from warpsafe.hosts.ordering.hazards import naming, places_of, verb
from warpsafe.hosts.ordering.order import Clock, Touch
from warpsafe.ir import Position
from warpsafe.judge import Cause, Kind

ORDER_THEM = "order the two: put the first one's event in the second one's wait list, or use one in-order queue"
WRITE_FIRST = "a new buffer is not cleared; fill it first, with CL_MEM_COPY_HOST_PTR, clEnqueueFillBuffer or a kernel"


def observe(store: Store, touches: Sequence[Touch], host: Clock) -> list[HostFault]:
    """All the touches of one command. `host` is what the host has waited for."""
    faults = [_race(touch, *rival) for touch in touches for rival in store.history.races(touch)]
    for touch in touches:
        store.history.add(touch, host)
    return faults


def uses_while_mapped(store: Store, touch: Touch) -> Iterator[HostFault]:
    for mapping in store.mappings:
        if (touch.writes or mapping.writes) and (offset := touch.spans.first_shared(mapping.spans)) is not None:
            yield _mapped(touch, mapping, offset)


def unwritten_reads(store: Store, touch: Touch, *, is_part: bool) -> Iterator[HostFault]:
    if store.written is not None:
        yield from hazards.unwritten_reads(store.written, touch, _made(store), WRITE_FIRST, is_part=is_part)


def forbidden_uses(store: Store, flags: int, touch: Touch) -> Iterator[HostFault]:
    """By a kernel."""
    if flags & (READ_ONLY if touch.writes else WRITE_ONLY):
        deed = f"{verb(touch)} {naming(touch, touch.spans.hull.start)}"
        message = f"`{touch.operation.name}` {deed}, whose buffer is CL_MEM_{'READ' if touch.writes else 'WRITE'}_ONLY"
        fix = "create it with CL_MEM_READ_WRITE; these flags say what kernels may do, not the host"
        yield HostFault(Kind.OUT_OF_BOUNDS, Cause.BAD_ACCESS, message, fix, (*places_of(touch, deed), *_made(store)))


def endless_wait(name: str, site: Position, made_at: Position) -> HostFault:
    message = f"`{name}` waits for a user event that is not set, and the program has no other thread that could set it"
    places = (Place(site, "waits for ever"), Place(made_at, "the event is created here"))
    return HostFault(Kind.HANG, Cause.NEVER_RELEASED, message, "call clSetUserEventStatus before the wait", places)


def _race(touch: Touch, earlier: Touch, offset: int) -> HostFault:
    assert isinstance(touch.operation.timeline, tuple) and isinstance(earlier.operation.timeline, tuple)
    is_one_queue = touch.operation.timeline[0] == earlier.operation.timeline[0]
    where = "in the same out-of-order queue" if is_one_queue else "in another queue"
    return hazards.race(touch, earlier, offset, where, ORDER_THEM)


def _mapped(touch: Touch, mapping: HostMapping, offset: int) -> HostFault:
    deed = f"{verb(touch)} {naming(touch, offset)}"
    purpose = "writing" if mapping.writes else "reading"
    message = f"`{touch.operation.name}` {deed} while the host has it mapped for {purpose}"
    places = (*places_of(touch, deed), Place(mapping.site, "mapped here"))
    return HostFault(Kind.DATA_RACE, Cause.UNSYNCHRONIZED, message, "enqueue clEnqueueUnmapMemObject first", places)


def _made(store: Store) -> list[Place]:
    return [Place(store.made_at, "created here")] if store.made_at.line else []
