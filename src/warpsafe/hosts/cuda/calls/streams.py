"""Streams, events and callbacks. Work is done by the time anyone asks, so a query succeeds, and counts as a wait."""

from warpsafe.hosts.cuda.calls.devices import HIGHEST_PRIORITY, LOWEST_PRIORITY
from warpsafe.hosts.cuda.device import KILOHERTZ
from warpsafe.hosts.cuda.graphs import StreamWork
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.cuda.streams import CudaEvent, Stream
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.ordering.order import Operation
from warpsafe.hosts.shim.signatures import Int, Unsigned

NON_BLOCKING = 1
DISABLE_TIMING = 2
EXTERNAL = 1  # in a capture, it makes the event a node of the graph
STREAM_HINTS = (1, 3)  # the attributes that set the L2 cache's window, and how the host waits


@call()
def cudaStreamCreate(runtime: Runtime, result: int) -> None:
    cudaStreamCreateWithFlags(runtime, result, 0)


@call()
def cudaStreamCreateWithFlags(runtime: Runtime, result: int, flags: Unsigned) -> None:
    cudaStreamCreateWithPriority(runtime, result, flags, LOWEST_PRIORITY)


@call()
def cudaStreamCreateWithPriority(runtime: Runtime, result: int, flags: Unsigned, priority: Int) -> None:
    if flags & ~NON_BLOCKING:
        raise CudaError("InvalidValue")
    priority = min(max(priority, HIGHEST_PRIORITY), LOWEST_PRIORITY)
    runtime.give(result, runtime.streams.create(is_blocking=not flags, priority=priority))


@call()
def cudaStreamDestroy(runtime: Runtime, handle: int) -> None:
    stream = runtime.find(handle, Stream)
    runtime.streams.destroy(stream)
    runtime.forget(stream)


@call()
def cudaStreamGetFlags(runtime: Runtime, stream: int, result: int) -> None:
    runtime.store(result, "I", 0 if runtime.stream(stream).is_blocking else NON_BLOCKING)


@call()
def cudaStreamGetPriority(runtime: Runtime, stream: int, result: int) -> None:
    runtime.store(result, "i", runtime.stream(stream).priority)


@call()
def cudaStreamSetAttribute(runtime: Runtime, stream: int, attribute: Int) -> None:
    runtime.stream(stream)
    if attribute not in STREAM_HINTS:
        raise NotModelledError(f"the attribute `{member_name('cudaLaunchAttributeID', attribute) or attribute}`")


@call()
def cudaStreamGetDevice(runtime: Runtime, stream: int, result: int) -> None:
    runtime.stream(stream)
    runtime.store(result, "i", 0)


@call("cudaStreamQuery")
def cudaStreamSynchronize(runtime: Runtime, stream: int) -> None:
    runtime.finish(runtime.stream(stream))


@call()
def cudaStreamWaitEvent(runtime: Runtime, stream: int, event: int, flags: Unsigned) -> None:
    if flags & EXTERNAL and runtime.stream(stream).capture:
        runtime.submit(stream, awaiting(runtime, event))
    else:
        runtime.streams.wait_for_event(runtime.stream(stream), runtime.find(event, CudaEvent))


@call()
def cudaLaunchHostFunc(runtime: Runtime, stream: int, function: int, data: int) -> None:
    runtime.submit(stream, callback(runtime, function, data))


@call()
def cudaStreamAddCallback(runtime: Runtime, stream: int, function: int, data: int) -> None:
    runtime.submit(stream, callback(runtime, function, stream, 0, data))


def callback(runtime: Runtime, function: int, *arguments: int) -> StreamWork:
    if not function:
        raise CudaError("InvalidValue")

    def run(operation: Operation) -> None:
        runtime.guards.notice(operation)
        runtime.call_back(function, *arguments)

    return StreamWork("callback", runtime.name, runtime.site, run)


@call()
def cudaEventCreate(runtime: Runtime, result: int) -> None:
    cudaEventCreateWithFlags(runtime, result, 0)


@call()
def cudaEventCreateWithFlags(runtime: Runtime, result: int, flags: Unsigned) -> None:
    runtime.give(result, CudaEvent(is_timed=not flags & DISABLE_TIMING))


@call()
def cudaEventDestroy(runtime: Runtime, event: int) -> None:
    runtime.forget(runtime.find(event, CudaEvent))


@call()
def cudaEventRecord(runtime: Runtime, event: int, stream: int) -> None:
    runtime.streams.record(runtime.find(event, CudaEvent), runtime.stream(stream), runtime.time)


@call()
def cudaEventRecordWithFlags(runtime: Runtime, event: int, stream: int, flags: Unsigned) -> None:
    if flags & EXTERNAL and runtime.stream(stream).capture:
        runtime.submit(stream, recording(runtime, event))
    else:
        cudaEventRecord(runtime, event, stream)


@call("cudaEventQuery")
def cudaEventSynchronize(runtime: Runtime, event: int) -> None:
    runtime.finish(runtime.find(event, CudaEvent))


@call()
def cudaEventElapsedTime(runtime: Runtime, result: int, start: int, end: int) -> None:
    first, last = runtime.find(start, CudaEvent), runtime.find(end, CudaEvent)
    if first.time is None or last.time is None or not (first.is_timed and last.is_timed):
        raise CudaError("InvalidResourceHandle", "both events must have been recorded, with timing")
    runtime.store(result, "f", (last.time - first.time) / KILOHERTZ)


def recording(runtime: Runtime, handle: int) -> StreamWork:
    """For a graph, as is the next."""
    event = runtime.find(handle, CudaEvent)

    def record(operation: Operation) -> None:
        event.clock, event.time, event.capture = operation.clock, runtime.time, None

    return StreamWork("record", runtime.name, runtime.site, record)


def awaiting(runtime: Runtime, handle: int) -> StreamWork:
    event = runtime.find(handle, CudaEvent)
    return StreamWork("wait", runtime.name, runtime.site, awaited=lambda: event.clock)
