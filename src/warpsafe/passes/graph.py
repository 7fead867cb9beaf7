"""Questions about a control-flow graph. Nothing here recurses, so no function is too deep for it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from warpsafe.ir import Block, Function, Op

Edges = Callable[[Block], Iterable[Block]]
Node = TypeVar("Node", bound=Hashable)


def successors(block: Block) -> tuple[Block, ...]:
    return block.successors


def predecessors(blocks: Iterable[Block]) -> defaultdict[Block, list[Block]]:
    sources = defaultdict(list)
    for block in blocks:
        for target in block.successors:
            sources[target].append(block)
    return sources


def reverse_postorder(entry: Block, edges: Edges = successors) -> list[Block]:
    return _reverse_postorder(entry, edges, set())


def _reverse_postorder(entry: Node, edges: Callable[[Node], Iterable[Node]], seen: set[Node]) -> list[Node]:
    order = []
    stack = [(entry, iter(edges(entry)))]
    seen.add(entry)
    while stack:
        for target in stack[-1][1]:
            if target not in seen:
                seen.add(target)
                stack.append((target, iter(edges(target))))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def components(entry: Node, edges: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """The strongly connected components of any graph in topological order, each led by its first node (Kosaraju)."""
    order = _reverse_postorder(entry, edges, set())
    sources = defaultdict(list)
    for node in order:
        for target in edges(node):
            sources[target].append(node)
    placed: set[Node] = set()
    for leader in order:
        if leader not in placed:
            yield _reverse_postorder(leader, sources.__getitem__, placed)


class Dominators:
    """Cooper, Harvey and Kennedy's algorithm, with the tree numbered so that a query is two comparisons."""

    def __init__(self, entry: Block, edges: Edges = successors) -> None:
        order = reverse_postorder(entry, edges)
        number = {block: index for index, block in enumerate(order)}
        sources: list[list[int]] = [[] for _ in order]
        for block in order:
            for target in edges(block):
                sources[number[target]].append(number[block])
        parents = _immediate_dominators(sources)
        self.parent = {order[index]: order[parents[index]] for index in range(1, len(order))}

        sizes = [1] * len(order)
        for index in range(len(order) - 1, 0, -1):
            sizes[parents[index]] += sizes[index]
        starts, next_free = [0] * len(order), [1] * len(order)
        for index in range(1, len(order)):
            starts[index] = next_free[parents[index]]
            next_free[parents[index]] += sizes[index]
            next_free[index] = starts[index] + 1
        self._subtree = {
            block: range(start, start + size) for block, start, size in zip(order, starts, sizes, strict=True)
        }

    def dominates(self, first: Block, second: Block) -> bool:
        subtree = self._subtree
        return first in subtree and second in subtree and subtree[second].start in subtree[first]


def _immediate_dominators(sources: list[list[int]]) -> list[int]:
    parents = [0] + [-1] * (len(sources) - 1)
    changed = True
    while changed:
        changed = False
        for index in range(1, len(sources)):
            common, *others = sorted((source for source in sources[index] if parents[source] >= 0), reverse=True)
            for other in others:
                while common != other:
                    if common > other:
                        common = parents[common]
                    else:
                        other = parents[other]
            changed |= parents[index] != common
            parents[index] = common
    return parents


def controllers(function: Function) -> defaultdict[Block, list[Block]]:
    """For each block, the blocks whose branches decide directly whether it runs."""
    sources = predecessors(function.blocks)
    end = Block()
    sources[end] = [block for block in function.blocks if block.end.op is Op.RETURN]
    # A loop with no way out gets an imaginary one, from its last block.
    ending = set(reverse_postorder(end, sources.__getitem__))
    for block in reversed(reverse_postorder(function.blocks[0])):
        if block not in ending:
            sources[end].append(block)
            ending.update(reverse_postorder(block, lambda block: (s for s in sources[block] if s not in ending)))
    rejoins = Dominators(end, sources.__getitem__).parent
    deciders = defaultdict(list)
    for block in function.blocks:
        if block.end.op is Op.BRANCH:
            for side in block.successors:
                while side is not rejoins[block] and side is not end:
                    deciders[side].append(block)
                    side = rejoins[side]
    return deciders


def tidy(function: Function) -> None:
    """Drops unreachable blocks, joins chains of blocks, and sorts the rest into reverse postorder."""
    blocks = reverse_postorder(function.blocks[0])
    sources = predecessors(blocks)
    for block in blocks:
        while block.within and len(sources[block.within]) < 2:  # that loop folded away
            block.within = block.within.within
    absorbed = set()
    for block in blocks:
        while block not in absorbed and block.end.op is Op.JUMP:
            (target,) = block.successors
            if len(sources[target]) > 1 or target is blocks[0] or target.within not in (block.within, block):
                break
            block.instructions[-1:] = target.instructions
            absorbed.add(target)
    function.blocks = [block for block in blocks if block not in absorbed]
