"""A launch as the work of a command: it goes to the consumer, and what it leaves goes back into the buffers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.opencl.signatures import CONSTANT_SPACE
from warpsafe.hosts.capture import gate
from warpsafe.hosts.cuda.printing import formatted
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Dispatch, Message
from warpsafe.hosts.execution import LaunchExecution
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.opencl import hazards
from warpsafe.hosts.opencl.device import CONSTANT_BYTES
from warpsafe.hosts.opencl.dispatches import Sizes, dispatch_of
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError
from warpsafe.hosts.opencl.memory import ClMemory, Store
from warpsafe.hosts.opencl.programs import ClKernel
from warpsafe.hosts.opencl.queues import Work
from warpsafe.hosts.opencl.transfers import Side, shared_at, write
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.ir import Variable
from warpsafe.launch.memory import Bytes


def launching(host: Host, kernel: ClKernel, sizes: Sizes) -> Work | None:
    """The arguments are taken now. None if there are no work-items."""
    parameters = kernel.signature.parameters
    sizes = sizes.for_kernel(kernel.signature)
    if unset := [each.name for place, each in enumerate(parameters) if place not in kernel.arguments]:
        raise ClError("INVALID_KERNEL_ARGS", f"the argument `{unset[0]}` of `{kernel.name}` is not set")
    if sizes.is_empty:
        return None
    _require_group_size(host, kernel, sizes)
    objects = {place: each for place, each in sorted(kernel.arguments.items()) if isinstance(each, ClMemory)}
    for place, memory in objects.items():
        if not (memory.references or memory.holders):
            raise ClError("INVALID_MEM_OBJECT", f"the buffer for `{parameters[place].name}` has been released")
        if parameters[place].address_space == CONSTANT_SPACE and memory.size > CONSTANT_BYTES:
            excess = f"`{parameters[place].name}` has {memory.size:,} bytes of constant memory"
            host.session.warn(host.process.site, f"{excess}; some drivers refuse more than {CONSTANT_BYTES:,}")
    arguments = [_argument(kernel.arguments[place]) for place in range(len(parameters))]
    images = {place: each.layout for place, each in objects.items() if each.layout}
    dispatch = dispatch_of(kernel.module, kernel.name, arguments, images, sizes, host.process.site)
    try:
        static = host.session.consumer.static_shared_bytes(dispatch.module, kernel.name, dispatch.site)
    except InputError as error:
        host.session.refuse_launch(dispatch.site, kernel.name, error)
        raise ClError("INVALID_OPERATION") from None
    host.device.admit_local(static + kernel.local_argument_bytes)
    return partial(_run, host, dispatch, {parameters[place].name: each for place, each in objects.items()})


def _require_group_size(host: Host, kernel: ClKernel, sizes: Sizes) -> None:
    local, required = sizes.local_size, kernel.signature.group_size
    if not all(local):
        raise ClError("INVALID_WORK_GROUP_SIZE", "its local size is 0")
    if required and (*local, 1, 1)[:3] != required:
        raise ClError("INVALID_WORK_GROUP_SIZE", f"its local size is {local}, and `{kernel.name}` requires {required}")
    if any(sizes.remainders) and not kernel.allows_uneven_groups:
        reason = f"its global size {sizes.global_size} is no multiple of its local size {local}"
        rule = "that needs -cl-std=CL2.0 or CL3.0, without -cl-uniform-work-group-size"
        raise ClError("INVALID_WORK_GROUP_SIZE", f"{reason}; {rule}".replace(",)", ")"))
    host.device.admit(local)


def _argument(given: Message | ClMemory) -> Message:
    if not isinstance(given, ClMemory):
        return given
    start = given.origin + (given.store.address if given.store.data is None else 0)
    buffer = gate.buffer(given.store.arena, start, given.size)
    return gate.image(buffer, given.layout.sides) if given.layout else buffer


def _run(host: Host, dispatch: Dispatch, objects: Mapping[str, ClMemory], operation: Operation) -> None:
    memory = Stores(host, objects)
    consumed = host.session.execute(operation.name, dispatch, memory, partial(_observe, host, objects, operation))
    if consumed:
        for buffer, data in consumed.left.items():
            memory.write(buffer, data)
        host.queues.time += consumed.steps
        if consumed.printed and (text := formatted(consumed.printed)):
            host.peer.print(text)
    if not consumed or consumed.failure:
        raise ClError("INVALID_OPERATION")


def _observe(
    host: Host, objects: Mapping[str, ClMemory], operation: Operation, execution: LaunchExecution
) -> Iterator[HostFault]:
    touches: defaultdict[Store, list[Touch]] = defaultdict(list)
    for variable, binding, instruction, writes, starts, ends in execution.footprints:
        memory = objects.get(variable.name)
        store = memory.store if memory else shared_at(host, binding.allocation)
        if store:
            # The launch's allocation may be only a part of the store.
            origin = memory.origin if memory else binding.allocation - store.address + binding.offset
            spans = Spans(starts + origin - binding.offset, ends + origin - binding.offset)
            access = instruction.access
            position = instruction.position if instruction.position.line else None
            touch = Touch(operation, spans, writes, access.atomic, position, variable, origin)
            touches[store].append(touch)
            # Where two names overlap, the footprint does not tell which was used.
            if memory and all(each.flags == memory.flags for each in objects.values() if each.store is store):
                yield from hazards.forbidden_uses(store, memory.flags, touch)
            yield from hazards.uses_while_mapped(store, touch)
            if not writes:
                yield from hazards.unwritten_reads(store, touch, is_part=access.incidental)
    for store, own in touches.items():
        yield from hazards.observe(store, own, host.queues.host)
        for touch in own:
            if touch.writes:
                store.mark(touch.spans)


class Stores:
    """The program's memory, as one launch finds it."""

    is_all_known = True

    def __init__(self, host: Host, objects: Mapping[str, ClMemory]) -> None:
        self._host = host
        self._stores = {each.store.arena: each.store for each in objects.values()}
        self._found: dict[Buffer, Bytes] = {}

    def allocations(self) -> list[Buffer]:
        return [Buffer(ADDRESSED, each.address, each.size) for each in self._host.shared.values()]

    def read(self, buffer: Buffer) -> Bytes:
        if buffer not in self._found:
            store, start = self._place(buffer)
            part = slice(start, start + buffer.size)
            self._found[buffer] = store.read(self._host.peer, part) if store else np.zeros(buffer.size, np.uint8)
        return self._found[buffer]

    def variable(self, variable: Variable) -> bytes:
        return b""

    def write(self, buffer: Buffer, data: Bytes) -> None:
        store, start = self._place(buffer)
        if store and store.data is not None:
            store.data[start : start + len(data)] = data
        elif store and len(changed := np.flatnonzero(data != self._found[buffer])):
            # The host's threads may be at work on the rest.
            first = int(changed[0])
            end = int(changed[-1]) + 1
            write(self._host, Side(store, Spans.of(start + first, end - first)), data[first:end])

    def _place(self, buffer: Buffer) -> tuple[Store | None, int]:
        store = shared_at(self._host, buffer.start) if buffer.arena == ADDRESSED else self._stores[buffer.arena]
        return store, buffer.start - (store.address if store and store.data is None else 0)
