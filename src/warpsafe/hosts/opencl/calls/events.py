"""Queues, events, markers and barriers."""

from warpsafe.hosts.opencl.calls.contexts import as_list
from warpsafe.hosts.opencl.device import OUT_OF_ORDER, PROFILING
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Int, Query, Uint, Waits, call, numbered, uints, words
from warpsafe.hosts.opencl.names import COMMANDS
from warpsafe.hosts.opencl.objects import ClContext
from warpsafe.hosts.opencl.queues import COMPLETE, SUBMITTED, ClEvent, ClQueue, Ordering

QUEUE_PROPERTIES, QUEUE_PROPERTIES_ARRAY = 0x1093, 0x1098
NO_WAITS = Waits(Uint(0), 0, 0)


@call()
def clCreateCommandQueue(host: Host, context: ClContext, device: int, flags: int) -> ClQueue:
    if device != host.device_handle:
        raise ClError("INVALID_DEVICE", "its device is not the context's")
    if flags & ~(OUT_OF_ORDER | PROFILING):
        raise ClError("INVALID_QUEUE_PROPERTIES", "the device has no queues of its own")
    return ClQueue(context, flags)


@call()
def clCreateCommandQueueWithProperties(host: Host, context: ClContext, device: int, properties: int) -> ClQueue:
    given = host.process.properties(properties)
    if others := given.keys() - {QUEUE_PROPERTIES}:
        raise ClError("INVALID_VALUE", f"the device knows no property {min(others):#x}")
    queue = clCreateCommandQueue(host, context, device, given.get(QUEUE_PROPERTIES, 0))
    queue.properties = as_list(given, properties)
    return queue


@call()
def clGetCommandQueueInfo(host: Host, queue: ClQueue, query: Query) -> None:
    facts = numbered(
        0x1090,
        CONTEXT=queue.context_handle,
        DEVICE=words(host.device_handle),
        REFERENCE_COUNT=uints(queue.references),
        PROPERTIES=words(queue.flags),
        SIZE=None,
        DEVICE_DEFAULT=words(0),
    )
    host.process.answer(query, facts | {QUEUE_PROPERTIES_ARRAY: queue.properties})


@call()
def clFlush(host: Host, queue: ClQueue) -> None:
    queue.flush()


@call()
def clFinish(host: Host, queue: ClQueue) -> None:
    host.wait(host.enqueue(queue, "MARKER", NO_WAITS, None, reach=Ordering.AFTER_EARLIER))


@call()
def clWaitForEvents(host: Host, length: Uint, events: int) -> None:
    if not (length and events):
        raise ClError("INVALID_VALUE")
    host.wait(*host.events(length, events))


@call()
def clEnqueueMarkerWithWaitList(host: Host, queue: ClQueue, waits: Waits) -> None:
    host.enqueue(queue, "MARKER", waits, None, reach=Ordering.NONE if waits.length else Ordering.AFTER_EARLIER)


@call()
def clEnqueueBarrierWithWaitList(host: Host, queue: ClQueue, waits: Waits) -> None:
    reach = Ordering.NONE if waits.length else Ordering.AFTER_EARLIER
    host.enqueue(queue, "BARRIER", waits, None, reach=reach | Ordering.BEFORE_LATER)


@call()
def clEnqueueMarker(host: Host, queue: ClQueue, result: int) -> None:
    clEnqueueMarkerWithWaitList(host, queue, NO_WAITS._replace(result=result))


@call()
def clEnqueueBarrier(host: Host, queue: ClQueue) -> None:
    clEnqueueBarrierWithWaitList(host, queue, NO_WAITS)


@call()
def clEnqueueWaitForEvents(host: Host, queue: ClQueue, length: Uint, events: int) -> None:
    clEnqueueBarrierWithWaitList(host, queue, Waits(length, events, 0))


@call()
def clCreateUserEvent(host: Host, context: ClContext) -> ClEvent:
    return ClEvent(context, None, COMMANDS["USER"], host.process.site, host.queues.time)


@call()
def clSetUserEventStatus(host: Host, event: ClEvent, status: Int) -> None:
    if event.queue:
        raise ClError("INVALID_EVENT", "it is given the event of a command")
    if status > COMPLETE or event.is_over:
        raise ClError("INVALID_OPERATION" if event.is_over else "INVALID_VALUE", "an event is set once, to 0 or less")
    host.queues.set(event, status)


@call()
def clSetEventCallback(host: Host, event: ClEvent, status: Int, function: int, data: int) -> None:
    if not (function and COMPLETE <= status <= SUBMITTED):
        raise ClError("INVALID_VALUE")

    def call_back() -> None:
        if status == COMPLETE:
            host.queues.notice(event)
        host.call_back((function, event.handle, event.status if event.status < COMPLETE else status, data), event)

    event.holders += 1
    if event.status <= status:
        call_back()
    else:
        event.listeners.append(call_back)


@call()
def clGetEventInfo(host: Host, event: ClEvent, query: Query) -> None:
    def polled() -> bytes:
        host.queues.notice(event)
        return uints(event.status)

    facts = numbered(
        0x11D0,
        COMMAND_QUEUE=words(event.queue.handle if event.queue else 0),
        COMMAND_TYPE=uints(event.command),
        REFERENCE_COUNT=uints(event.references),
        COMMAND_EXECUTION_STATUS=polled,
        CONTEXT=event.context_handle,
    )
    host.process.answer(query, facts)


@call()
def clGetEventProfilingInfo(host: Host, event: ClEvent, query: Query) -> None:
    if not (event.queue and event.queue.flags & PROFILING and event.status == COMPLETE):
        raise ClError("PROFILING_INFO_NOT_AVAILABLE")
    host.queues.notice(event)
    queued, start, end = map(words, (event.queued, event.start, event.end))
    host.process.answer(query, numbered(0x1280, QUEUED=queued, SUBMIT=queued, START=start, END=end, COMPLETE=end))
