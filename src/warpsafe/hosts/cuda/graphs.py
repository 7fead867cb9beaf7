"""A graph of work, and the order in which its nodes can be done."""

from collections.abc import Callable, Iterator
from dataclasses import field
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.hosts.cuda.heap import Allocation
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.ordering.order import Clock, Operation
from warpsafe.ir import Position


class StreamWork(NamedTuple):
    """What a call submits, to be done now or whenever its graph is launched."""

    kind: str  # of the node that it makes in a graph
    name: str
    site: Position
    do: Callable[[Operation], None] = lambda _: None
    awaited: Callable[[], Clock] = dict  # what it waits for, besides its stream or its dependencies
    allocation: Allocation | None = None  # that it makes


@dataclass(eq=False)
class GraphNode:
    work: "StreamWork | CudaGraph"
    dependencies: list["GraphNode"]
    original: "GraphNode | None" = None  # in the graph of which its own is a copy

    @property
    def kind(self) -> str:
        return self.work.kind if isinstance(self.work, StreamWork) else "graph"


@dataclass(eq=False)
class CudaGraph:
    nodes: list[GraphNode] = field(default_factory=list)
    clock: Clock = field(default_factory=dict)  # at the end of its last launch

    def add(self, work: "StreamWork | CudaGraph", dependencies: list[GraphNode]) -> GraphNode:
        self.nodes.append(GraphNode(work, dependencies))
        return self.nodes[-1]

    def copy(self) -> "CudaGraph":
        twins = {node: GraphNode(node.work, [], node) for node in self.nodes}
        for node, twin in twins.items():
            twin.dependencies = [twins[each] for each in node.dependencies]
        return CudaGraph(list(twins.values()))

    def shape(self) -> list[list[int]]:
        numbers = {node: number for number, node in enumerate(self.nodes)}
        return [[numbers[each] for each in node.dependencies] for node in self.nodes]

    def in_order(self) -> Iterator[GraphNode]:
        """As they were added, as far as their dependencies allow."""
        waiting = [set(each) for each in self.shape()]
        followers: list[list[int]] = [[] for _ in waiting]
        for number, dependencies in enumerate(waiting):
            for each in dependencies:
                followers[each].append(number)
        ready = [number for number, dependencies in enumerate(waiting) if not dependencies]
        heapify(ready)
        while ready:
            number = heappop(ready)
            yield self.nodes[number]
            for follower in followers[number]:
                waiting[follower].remove(number)
                if not waiting[follower]:
                    heappush(ready, follower)
        if any(waiting):
            raise CudaError("InvalidValue", "the graph's dependencies form a cycle")
