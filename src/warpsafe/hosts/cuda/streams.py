"""Streams and events: what waits for what, by the rules of the runtime's "Stream synchronization behavior"."""

from collections.abc import Hashable
from dataclasses import field
from itertools import count

from warpsafe.classes import dataclass
from warpsafe.hosts.cuda.graphs import CudaGraph, GraphNode, StreamWork
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.ordering.order import Clock, Operation, joined


@dataclass(eq=False)
class StreamCapture:
    graph: CudaGraph
    origin: "Stream"
    is_invalid: bool = False


@dataclass(eq=False)
class Stream:
    is_blocking: bool = True  # it waits for the legacy default stream, and that for it
    priority: int = 0
    clock: Clock = field(default_factory=dict)
    capture: StreamCapture | None = None
    tips: list[GraphNode] = field(default_factory=list)  # what its next node will depend on


@dataclass(eq=False)
class CudaEvent:
    is_timed: bool
    clock: Clock = field(default_factory=dict)
    time: int | None = None  # in steps; None until it is recorded
    capture: StreamCapture | None = None
    tips: list[GraphNode] = field(default_factory=list)


class Streams:
    """The host's threads count as one, so what one has waited for, all have."""

    def __init__(self) -> None:
        self.legacy = Stream()
        self.host: Clock = {}
        self._streams = [self.legacy]
        self._blocking: Clock = {}  # all the work of the blocking streams
        self._everything: Clock = {}
        self._ticks = count(1)

    def create(self, *, is_blocking: bool, priority: int = 0) -> Stream:
        self._streams.append(Stream(is_blocking, priority))
        return self._streams[-1]

    def destroy(self, stream: Stream) -> None:
        self._streams.remove(stream)

    def submit(self, stream: Stream, work: StreamWork) -> None:
        if stream.capture:
            stream.tips = [stream.capture.graph.add(work, stream.tips)]
        else:
            self._advance(stream, self._do(work, stream, self._start(stream)))

    def submit_after_itself(self, stream: Stream, graph: CudaGraph) -> None:
        """The launches of one executable graph follow each other, whatever their streams."""
        if stream.capture:
            raise self._spoil(stream, "StreamCaptureUnsupported", "a graph cannot be launched during a capture")
        self._advance(stream, self._do(graph, stream, joined(self._start(stream), graph.clock)))
        graph.clock = stream.clock

    def record(self, event: CudaEvent, stream: Stream, time: int) -> None:
        event.capture, event.tips = stream.capture, stream.tips
        if not stream.capture:
            self._advance(stream, self._start(stream))
            event.clock = stream.clock
            event.time = time

    def wait_for_event(self, stream: Stream, event: CudaEvent) -> None:
        if event.capture and not any(each.capture is event.capture for each in self._streams):
            raise CudaError("InvalidValue", "the event was last recorded in a capture that has ended")
        if event.capture and stream.capture in (None, event.capture) and stream is not self.legacy:
            stream.capture, stream.tips = event.capture, list(dict.fromkeys([*stream.tips, *event.tips]))
        elif event.capture or (stream.capture and event.time is not None):
            raise self._spoil(stream, "StreamCaptureIsolation", "a capture cannot depend on work outside it")
        elif not stream.capture:
            self._advance(stream, joined(self._start(stream), event.clock))

    def finish(self, awaited: Stream | CudaEvent | None = None) -> None:
        """The host waits for it, or for everything."""
        if isinstance(awaited, CudaEvent):
            if awaited.capture:
                raise CudaError("CapturedEvent")
            clock = awaited.clock
        elif capturing := next((each for each in ([awaited] if awaited else self._streams) if each.capture), None):
            raise self._spoil(capturing, "StreamCaptureUnsupported", "the host cannot wait during a capture")
        else:
            clock = self._start(awaited) if awaited else self._everything
        self.host = joined(self.host, clock)

    def begin_capture(self, stream: Stream, graph: CudaGraph) -> None:
        if stream is self.legacy:
            raise CudaError("StreamCaptureUnsupported", "the legacy default stream cannot be captured")
        if stream.capture:
            raise CudaError("IllegalState")
        stream.capture = StreamCapture(graph, stream)

    def end_capture(self, stream: Stream) -> CudaGraph:
        if not (capture := stream.capture):
            raise CudaError("IllegalState")
        if capture.origin is not stream:
            raise CudaError("StreamCaptureUnmatched")
        followed = {each for node in capture.graph.nodes for each in node.dependencies}
        members = [each for each in self._streams if each.capture is capture]
        is_joined = all(tip in followed or tip in stream.tips for each in members for tip in each.tips)
        for each in members:
            each.capture = None
            each.tips = []
        if capture.is_invalid:
            raise CudaError("StreamCaptureInvalidated")
        if not is_joined:
            raise CudaError("StreamCaptureUnjoined", "a stream that joined the capture has work that nothing waits for")
        return capture.graph

    def _start(self, stream: Stream) -> Clock:
        """What is over before its next work begins."""
        if stream is not self.legacy:
            return joined(self.host, stream.clock, self.legacy.clock if stream.is_blocking else {})
        if capturing := next((each for each in self._streams if each.capture and each.is_blocking), None):
            raise self._spoil(capturing, "StreamCaptureImplicit", "the default stream is used during a capture")
        return joined(self.host, self._blocking)

    def _advance(self, stream: Stream, clock: Clock) -> None:
        stream.clock, self._everything = clock, joined(self._everything, clock)
        if stream.is_blocking:
            self._blocking = joined(self._blocking, clock)

    def _do(self, work: StreamWork | CudaGraph, timeline: Hashable, start: Clock) -> Clock:
        if isinstance(work, CudaGraph):
            return self._do_graph(work, timeline, start)
        clock = {**joined(start, work.awaited()), timeline: next(self._ticks)}
        work.do(Operation(timeline, clock, work.site, work.name))
        return clock

    def _do_graph(self, graph: CudaGraph, timeline: Hashable, start: Clock) -> Clock:
        """A node continues the timeline of a dependency that no other has continued, which keeps clocks short."""
        clocks: dict[GraphNode, Clock] = {}
        ends: dict[GraphNode, Hashable] = {}
        for node in graph.in_order():
            continued = next((each for each in node.dependencies if each in ends), None)
            chain = ends.pop(continued) if continued else (timeline, len(ends))
            ends[node] = chain
            clocks[node] = self._do(node.work, chain, joined(start, *(clocks[each] for each in node.dependencies)))
        return joined(start, *(clocks[node] for node in ends))

    def _spoil(self, stream: Stream, error: str, reason: str) -> CudaError:
        if stream.capture:
            stream.capture.is_invalid = True
        return CudaError(error, reason)
