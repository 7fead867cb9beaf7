"""A launch as a piece of work: it goes to the consumer, and what it leaves goes back into the heap."""

from collections import defaultdict
from functools import partial
from math import prod

import numpy as np

from warpsafe.engine.records import Stop
from warpsafe.errors import InputError
from warpsafe.hosts.consumer import Failure
from warpsafe.hosts.cuda import hazards
from warpsafe.hosts.cuda.device import LARGEST_CLUSTER, MULTIPROCESSORS, PORTABLE_CLUSTER, SHARED_BYTES
from warpsafe.hosts.cuda.graphs import StreamWork
from warpsafe.hosts.cuda.heap import Allocation, RuntimeHeap
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.cuda.parameters import SIDES, arguments_at, used_axes
from warpsafe.hosts.cuda.printing import formatted
from warpsafe.hosts.cuda.registry import KernelEntry
from warpsafe.hosts.cuda.runtime import Configuration, Runtime
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Dispatch, HostModule
from warpsafe.hosts.execution import LaunchExecution
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.uses import polls
from warpsafe.ir import Kernel, Variable
from warpsafe.ir.program import CLUSTER_SIZE
from warpsafe.launch.memory import ADDRESS_BYTES, Bytes

ERRORS = {Failure.HANG: "LaunchTimeout", Failure.UNFINISHED: "LaunchTimeout", Failure.ASSERTION: "Assert"}


def launch(
    runtime: Runtime, twin: int, sizes: Configuration, addresses: int, extra: int = 0, *, is_cooperative: bool = False
) -> StreamWork:
    """The arguments are copied now."""
    entry = runtime.registry.entry(twin)
    runtime.device.admit(sizes.grid, sizes.block)
    kernel = kernel_of(runtime, entry)
    axes = used_axes(sizes.grid, sizes.block)
    resident = _resident(runtime, entry, kernel, sizes, is_cooperative=is_cooperative)
    dispatch = Dispatch(
        entry.module,
        entry.symbol,
        arguments_at(runtime.peer, [each.size or ADDRESS_BYTES for each in kernel.parameters], addresses, extra),
        sizes.site,
        group_size=sizes.block[:axes],
        groups=sizes.grid[:axes],
        shared_bytes=sizes.shared_bytes,
        resident=resident,
    )
    cluster = cluster_of(runtime, entry, sizes)
    return StreamWork("kernel", kernel.name, sizes.site, partial(_run, runtime, dispatch, cluster, is_cooperative))


def kernel_of(runtime: Runtime, entry: KernelEntry) -> Kernel:
    try:
        return runtime.session.consumer.kernel(entry.module, entry.symbol, runtime.site)
    except Exception as error:
        name = runtime.session.consumer.library.name_of(entry.module, entry.symbol)
        runtime.session.refuse_launch(runtime.site, name, error)
        runtime.failure = "NotSupported"
        raise CudaError(runtime.failure) from None


def most_dynamic_shared(runtime: Runtime, entry: KernelEntry) -> int:
    if entry.most_dynamic_shared is None:
        return SHARED_BYTES - static_shared(runtime, entry)
    return entry.most_dynamic_shared


def static_shared(runtime: Runtime, entry: KernelEntry) -> int:
    kernel_of(runtime, entry)
    return runtime.session.consumer.static_shared_bytes(entry.module, entry.symbol, runtime.site)


def _resident(
    runtime: Runtime, entry: KernelEntry, kernel: Kernel, sizes: Configuration, *, is_cooperative: bool
) -> int | None:
    """How many blocks the program has been promised will run at once. It also refuses what a GPU would."""
    threads, blocks = prod(sizes.block), prod(sizes.grid)
    if kernel.most_lanes and threads > kernel.most_lanes:
        reason = f"its block has {threads:,} threads, and the `__launch_bounds__` allow {kernel.most_lanes:,}"
        raise CudaError("InvalidValue", reason)
    if sizes.shared_bytes > (most := most_dynamic_shared(runtime, entry)):
        reason = f"it asks for {sizes.shared_bytes:,} bytes of shared memory, and `{kernel.name}` may have {most:,}"
        raise CudaError("InvalidValue", reason)
    room = MULTIPROCESSORS * runtime.device.resident_blocks(threads, static_shared(runtime, entry) + sizes.shared_bytes)
    if is_cooperative and blocks > room:
        raise CudaError("CooperativeLaunchTooLarge", f"it has {blocks:,} blocks, and {room:,} can run at once")
    return room if is_cooperative or threads in entry.asked_sizes else None


def fixed_cluster(runtime: Runtime, entry: KernelEntry) -> tuple[int, ...] | None:
    own = kernel_of(runtime, entry).cluster
    return SIDES.unpack(own.initial or b"") if own and not own.is_argument else None


def cluster_of(runtime: Runtime, entry: KernelEntry, sizes: Configuration) -> tuple[int, ...]:
    """Its size, if a GPU would take it."""
    fixed = fixed_cluster(runtime, entry)
    sides = sizes.cluster or fixed or (1, 1, 1)
    most = largest_cluster(runtime, entry)
    if fixed and sides != fixed:
        raise CudaError("InvalidClusterSize", f"the kernel's own clusters have the size {fixed}")
    if not 1 <= prod(sides) <= most or min(sides) < 1:
        hint = "" if runtime.device.is_hopper else "; clusters need compute capability 9.0, as with --target H100"
        raise CudaError("InvalidClusterSize", f"its clusters have {prod(sides)} blocks, and the most is {most}{hint}")
    if any(count % side for count, side in zip(sizes.grid, sides, strict=True)):
        raise CudaError("InvalidClusterSize", f"its grid, {sizes.grid}, is no multiple of its clusters, {sides}")
    return sides


def largest_cluster(runtime: Runtime, entry: KernelEntry) -> int:
    if not runtime.device.is_hopper:
        return 1
    return LARGEST_CLUSTER if entry.may_have_large_clusters else PORTABLE_CLUSTER


def _run(
    runtime: Runtime, dispatch: Dispatch, cluster: tuple[int, ...], is_cooperative: bool, operation: Operation
) -> None:
    if runtime.failure:
        return
    memory = HeapMemory(runtime, dispatch.module, cluster)
    watch = partial(_observe, runtime, dispatch, operation, is_cooperative)
    consumed = runtime.session.execute(operation.name, dispatch, memory, watch)
    if not consumed:
        runtime.failure = "NotSupported"
        return
    for buffer, data in consumed.left.items():
        memory.write(buffer, data)
    runtime.time += consumed.steps
    runtime.printed += formatted(consumed.printed)
    runtime.failure = ERRORS[consumed.failure] if consumed.failure else ""


def _refuse_wait_for_host(runtime: Runtime, dispatch: Dispatch, execution: LaunchExecution) -> None:
    """The host stands still during a launch, so such a wait would look like a hang."""
    polled = polls(runtime.session.consumer.kernel(dispatch.module, dispatch.name, dispatch.site))
    writes = [each for each in execution.footprints if each.writes]
    for _, binding, read, is_write, starts, ends in execution.footprints:
        allocation = runtime.heap.find(binding.allocation)
        if is_write or read.position not in polled or not allocation or allocation.home.is_on_device:
            continue
        own = (Spans(each.starts, each.ends) for each in writes if each.binding.allocation == binding.allocation)
        is_hosts = all(each.first_shared(Spans(starts, ends)) is None for each in own)
        if is_hosts and (read.access.is_system_wide or read.access.volatile):
            raise InputError(f"{read.position}: a wait for what the host writes during the launch is not modelled")


def _observe(
    runtime: Runtime, dispatch: Dispatch, operation: Operation, is_cooperative: bool, execution: LaunchExecution
) -> list[HostFault]:
    if execution.stop is Stop.CYCLE:
        _refuse_wait_for_host(runtime, dispatch, execution)
    barrier = None if is_cooperative else execution.grid_barrier
    faults = [hazards.uncooperative(operation, barrier)] if barrier else []
    touches: defaultdict[Allocation, list[Touch]] = defaultdict(list)
    for variable, binding, instruction, writes, starts, ends in execution.footprints:
        if allocation := runtime.heap.find(binding.allocation):
            access = instruction.access
            spans = Spans(starts, ends)
            position = instruction.position if instruction.position.line else None
            touch = Touch(operation, spans, writes, access.atomic, position, variable, binding.offset)
            touches[allocation].append(touch)
            if (access.is_system_wide or access.volatile) and not allocation.home.is_on_device:
                runtime.guards.notice(operation)
            if not writes:
                faults += hazards.unwritten_reads(allocation, touch, is_part=access.incidental)
    for allocation, own in touches.items():
        faults += runtime.observe(allocation, own)
        for touch in own:
            if touch.writes:
                allocation.note_written(touch.spans)
    return faults


class HeapMemory:
    """The heap, as one launch finds it. Freed memory is there too, as zeros, so that its use is seen."""

    is_all_known = True

    def __init__(self, runtime: Runtime, module: HostModule, cluster: tuple[int, ...]) -> None:
        self._heap: RuntimeHeap = runtime.heap
        self._registry = runtime.registry
        self._module = module
        self._cluster = cluster
        self._found: dict[Buffer, Bytes] = {}

    def allocations(self) -> list[Buffer]:
        return [Buffer(ADDRESSED, each.address, each.size) for each in self._heap]

    def read(self, buffer: Buffer) -> Bytes:
        if buffer not in self._found:
            allocation = self._heap.find(buffer.start) if buffer.size else None
            self._found[buffer] = self._heap.read(allocation, 0, buffer.size) if allocation else np.zeros(0, np.uint8)
        return self._found[buffer]

    def variable(self, variable: Variable) -> Buffer | bytes:
        if variable.name == CLUSTER_SIZE:
            return SIDES.pack(*self._cluster)
        if variable.initial is None:
            return b""
        allocation = self._registry.storage(self._module, variable)
        return Buffer(ADDRESSED, allocation.address, allocation.size)

    def write(self, buffer: Buffer, data: Bytes) -> None:
        allocation = self._heap.find(buffer.start)
        if allocation and allocation.data is not None and buffer.size:
            allocation.data = data
        elif allocation and (changed := data != self._found[buffer]).any():
            # Only what changed, since the host's other threads may be at work on the rest.
            first = int(np.argmax(changed))
            end = len(data) - int(np.argmax(changed[::-1]))
            self._heap.write(allocation, first, data[first:end])
