"""Graphs, built node by node or captured from streams."""

from warpsafe.classes import dataclass
from warpsafe.hosts.cuda.calls.boxes import copy_in_3d
from warpsafe.hosts.cuda.calls.pools import allocating, freeing
from warpsafe.hosts.cuda.calls.streams import awaiting, callback, recording
from warpsafe.hosts.cuda.graphs import CudaGraph, GraphNode, StreamWork
from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.launches import launch
from warpsafe.hosts.cuda.runtime import Configuration, Runtime
from warpsafe.hosts.cuda.transfers import Box, copy, fill
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.signatures import Int

TOPOLOGY_CHANGED, NODE_TYPE_CHANGED = 2, 3
NOT_CAPTURING, CAPTURING, CAPTURE_INVALID = range(3)
FREES_ON_LAUNCH = 1  # the flag with which a launch frees what the one before has left
ALLOCATION_SIZE_AT = 104  # in the parameters of a node that allocates; the address follows


@dataclass(eq=False)
class Instance:
    """An executable graph."""

    graph: CudaGraph
    flags: int


def _nodes(runtime: Runtime, graph: CudaGraph, address: int, count: int) -> list[GraphNode]:
    nodes = [runtime.find(each, GraphNode) for each in runtime.peer.load(address, f"{count}Q")]
    if not all(each in graph.nodes for each in nodes):
        raise CudaError("InvalidValue", "it is given a node of another graph")
    return nodes


def _add(
    runtime: Runtime, result: int, handle: int, dependencies: int, count: int, work: StreamWork | CudaGraph
) -> None:
    graph = runtime.find(handle, CudaGraph)
    runtime.give(result, graph.add(work, _nodes(runtime, graph, dependencies, count)))


def _kernel(runtime: Runtime, parameters: int) -> StreamWork:
    kernel, *sides, shared_bytes, arguments, extra = runtime.peer.load(parameters, "Q7I2Q")
    sizes = Configuration(tuple(sides[:3]), tuple(sides[3:]), shared_bytes, 0, runtime.site)
    return launch(runtime, kernel, sizes, arguments, extra)


@call()
def cudaGraphCreate(runtime: Runtime, result: int) -> None:
    runtime.give(result, CudaGraph())


@call()
def cudaGraphClone(runtime: Runtime, result: int, graph: int) -> None:
    runtime.give(result, runtime.find(graph, CudaGraph).copy())


@call()
def cudaGraphDestroy(runtime: Runtime, graph: int) -> None:
    runtime.forget(runtime.find(graph, CudaGraph))


@call()
def cudaGraphAddKernelNode(runtime: Runtime, result: int, graph: int, after: int, count: int, parameters: int) -> None:
    _add(runtime, result, graph, after, count, _kernel(runtime, parameters))


@call()
def cudaGraphAddMemcpyNode(runtime: Runtime, result: int, graph: int, after: int, count: int, parameters: int) -> None:
    _add(runtime, result, graph, after, count, copy_in_3d(runtime, parameters).work)


@call()
def cudaGraphAddMemcpyNode1D(
    runtime: Runtime, result: int, graph: int, after: int, count: int, to: int, source: int, size: int, kind: Int
) -> None:
    _add(runtime, result, graph, after, count, copy(runtime, Box(to, size), Box(source, size), kind).work)


@call()
def cudaGraphAddMemsetNode(runtime: Runtime, result: int, graph: int, after: int, count: int, parameters: int) -> None:
    to, pitch, value, size, width, height = runtime.peer.load(parameters, "2Q2I2Q")
    if size not in (1, 2, 4):
        raise CudaError("InvalidValue", "an element has 1, 2 or 4 bytes")
    work = fill(runtime, Box(to, width * size, height, pitch), value.to_bytes(4, "little")[:size])
    _add(runtime, result, graph, after, count, work)


@call()
def cudaGraphAddHostNode(runtime: Runtime, result: int, graph: int, after: int, count: int, parameters: int) -> None:
    _add(runtime, result, graph, after, count, callback(runtime, *runtime.peer.load(parameters, "2Q")))


@call()
def cudaGraphAddChildGraphNode(runtime: Runtime, result: int, graph: int, after: int, count: int, child: int) -> None:
    _add(runtime, result, graph, after, count, runtime.find(child, CudaGraph).copy())


@call()
def cudaGraphAddEmptyNode(runtime: Runtime, result: int, graph: int, after: int, count: int) -> None:
    _add(runtime, result, graph, after, count, StreamWork("empty", runtime.name, runtime.site))


@call()
def cudaGraphAddEventRecordNode(runtime: Runtime, result: int, graph: int, after: int, count: int, event: int) -> None:
    _add(runtime, result, graph, after, count, recording(runtime, event))


@call()
def cudaGraphAddEventWaitNode(runtime: Runtime, result: int, graph: int, after: int, count: int, event: int) -> None:
    _add(runtime, result, graph, after, count, awaiting(runtime, event))


@call()
def cudaGraphAddMemAllocNode(
    runtime: Runtime, result: int, graph: int, after: int, count: int, parameters: int
) -> None:
    (size,) = runtime.peer.load(parameters + ALLOCATION_SIZE_AT, "Q")
    if not size:
        raise CudaError("InvalidValue")
    work = allocating(runtime, size, runtime.heap.graph_pool)
    assert work.allocation
    _add(runtime, result, graph, after, count, work)
    runtime.store(parameters + ALLOCATION_SIZE_AT, "2Q", size, work.allocation.address)


@call()
def cudaGraphAddMemFreeNode(runtime: Runtime, result: int, graph: int, after: int, count: int, address: int) -> None:
    if not (allocation := runtime.heap.find(address)) or not allocation.is_graphs:
        raise CudaError("InvalidValue", "it is given no memory that a graph allocates")
    _add(runtime, result, graph, after, count, freeing(runtime, address))


@call()
def cudaGraphAddDependencies(runtime: Runtime, handle: int, firsts: int, seconds: int, edges: int, count: int) -> None:
    if edges and runtime.peer.read(edges, 8 * count).any():
        raise NotModelledError("an edge that is no full dependency")
    graph = runtime.find(handle, CudaGraph)
    for first, second in zip(*(_nodes(runtime, graph, each, count) for each in (firsts, seconds)), strict=True):
        second.dependencies = [*second.dependencies, first]


@call()
def cudaGraphGetNodes(runtime: Runtime, graph: int, result: int, count: int) -> None:
    _list(runtime, runtime.find(graph, CudaGraph).nodes, result, count)


@call()
def cudaGraphGetRootNodes(runtime: Runtime, graph: int, result: int, count: int) -> None:
    _list(runtime, [each for each in runtime.find(graph, CudaGraph).nodes if not each.dependencies], result, count)


def _list(runtime: Runtime, nodes: list[GraphNode], result: int, count: int) -> None:
    if result:
        (room,) = runtime.peer.load(count, "Q")
        nodes = nodes[:room]
        runtime.store(result, f"{room}Q", *map(runtime.handle_of, nodes), *[0] * (room - len(nodes)))
    runtime.store(count, "Q", len(nodes))


@call()
def cudaGraphKernelNodeSetParams(runtime: Runtime, node: int, parameters: int) -> None:
    runtime.find(node, GraphNode).work = _kernel(runtime, parameters)


@call("cudaGraphInstantiateWithFlags")
def cudaGraphInstantiate(runtime: Runtime, result: int, handle: int, flags: int) -> None:
    graph = runtime.find(handle, CudaGraph).copy()
    list(graph.in_order())  # refuses a cycle
    runtime.give(result, Instance(graph, flags))


@call()
def cudaGraphExecKernelNodeSetParams(runtime: Runtime, instance: int, handle: int, parameters: int) -> None:
    original = runtime.find(handle, GraphNode)
    if not (twins := [each for each in runtime.find(instance, Instance).graph.nodes if each.original is original]):
        raise CudaError("InvalidValue", "it is given a node of another graph")
    twins[0].work = _kernel(runtime, parameters)


def _misfit(old: CudaGraph, new: CudaGraph) -> int:
    """Why one cannot be updated to the other, as `cudaGraphExecUpdateResult` numbers it; or 0."""
    if old.shape() != new.shape():
        return TOPOLOGY_CHANGED
    for node, model in zip(old.nodes, new.nodes, strict=True):
        if node.kind != model.kind:
            return NODE_TYPE_CHANGED
        if (
            isinstance(node.work, CudaGraph)
            and isinstance(model.work, CudaGraph)
            and (why := _misfit(node.work, model.work))
        ):
            return why
    return 0


@call()
def cudaGraphExecUpdate(runtime: Runtime, instance: int, graph: int, result: int) -> None:
    old = runtime.find(instance, Instance).graph
    new = runtime.find(graph, CudaGraph)
    misfit = _misfit(old, new)
    runtime.store(result, "iQQ", misfit, 0, 0)
    if misfit:
        raise CudaError("GraphExecUpdateFailure")
    for node, model in zip(old.nodes, new.nodes, strict=True):
        node.work = model.work


@call()
def cudaGraphLaunch(runtime: Runtime, handle: int, stream: int) -> None:
    instance = runtime.find(handle, Instance)
    for work in (node.work for node in instance.graph.nodes):
        if isinstance(work, StreamWork) and work.allocation and not work.allocation.freed_at:
            if not instance.flags & FREES_ON_LAUNCH:
                raise CudaError("InvalidValue", "what the graph's last launch allocated has not been freed")
            runtime.heap.free(work.allocation, runtime.site)
    runtime.streams.submit_after_itself(runtime.stream(stream), instance.graph)


@call()
def cudaGraphExecDestroy(runtime: Runtime, instance: int) -> None:
    runtime.forget(runtime.find(instance, Instance))


@call()
def cudaStreamBeginCapture(runtime: Runtime, stream: int) -> None:
    runtime.streams.begin_capture(runtime.stream(stream), CudaGraph())


@call()
def cudaStreamEndCapture(runtime: Runtime, stream: int, result: int) -> None:
    runtime.store(result, "Q", 0)
    runtime.give(result, runtime.streams.end_capture(runtime.stream(stream)))


@call()
def cudaStreamIsCapturing(runtime: Runtime, stream: int, result: int) -> None:
    capture = runtime.stream(stream).capture
    if not capture:
        status = NOT_CAPTURING
    elif capture.is_invalid:
        status = CAPTURE_INVALID
    else:
        status = CAPTURING
    runtime.store(result, "i", status)


@call()
def cudaStreamGetCaptureInfo(
    runtime: Runtime, handle: int, status: int, number: int, graph: int, tips: int, edges: int, count: int
) -> None:
    cudaStreamIsCapturing(runtime, handle, status)
    stream = runtime.stream(handle)
    capture = stream.capture
    if not capture:
        return
    handles = list(map(runtime.handle_of, stream.tips))
    own = runtime.handle_of(capture.graph)
    # The edges are all plain ones, which are zeros.
    listed, plain = (runtime.peer.map(8 * len(handles)) if each and handles else 0 for each in (tips, edges))
    if listed:
        runtime.store(listed, f"{len(handles)}Q", *handles)
    for result, value in ((number, own), (graph, own), (tips, listed), (edges, plain), (count, len(handles))):
        if result:
            runtime.store(result, "Q", value)
