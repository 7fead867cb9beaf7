"""Finds the loops, and lays the blocks out so that running the lowest position first is lockstep execution.

In the layout, every edge but a loop's way back leads forward, and a loop's blocks are adjacent. So lanes that leave a
loop stand beyond it, and wait until all have left; and one side of a branch runs until it meets the other. That needs
no reconvergence stack, and holds for any graph, also one made with `goto`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.ir import Block, Function, Instruction, Position
from warpsafe.passes.graph import components, reverse_postorder

MAX_LOOP_DEPTH = 100


@dataclass(eq=False)
class Loop:
    header: Block
    members: frozenset[Block]
    parent: Loop | None
    depth: int  # 0 for an outermost loop
    blocks: list[Block] = field(default_factory=list)  # the members, as laid out

    @property
    def position(self) -> Position:
        return self.header.loop or self.header.end.position

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def leads_to(self, goal: Instruction) -> bool:
        """Whether `goal` can follow this loop, without going round one that holds both."""
        headers = {loop.header for loop in self.nest() if goal in loop.instructions()}
        onward = reverse_postorder(self.header, lambda block: (s for s in block.successors if s not in headers))
        return any(goal in block.instructions for block in onward if block not in self.members)

    def nest(self) -> list[Loop]:
        """This loop and those around it, innermost first."""
        return [self, *self.parent.nest()] if self.parent else [self]


ElseFirst = bool | frozenset[Position]  # at every branch, or at those that stand at these positions


class BlockOrder:
    """`order` holds the blocks, and each loop after its last block, where its lanes meet to go round again.

    With `else_first` the other side of each branch runs first. With `maximal`, a block that ends in `break` stays in
    its iteration, as SPV_KHR_maximal_reconvergence asks.
    """

    def __init__(self, function: Function, *, else_first: ElseFirst = False, maximal: bool = False) -> None:
        self.order: list[Block | Loop] = []
        self.loops: list[Loop] = []
        self.innermost: dict[Block, Loop] = {}
        self._else_first = else_first
        self._maximal = maximal
        self._place(function.blocks[0], frozenset(function.blocks), None)

    def _place(self, entry: Block, members: frozenset[Block], loop: Loop | None) -> None:
        def edges(block: Block) -> list[Block]:
            # A depth-first search finishes first, and so places last, the side that it tries first.
            is_flipped = self._else_first is True or block.end.position in (self._else_first or ())
            targets = list(block.successors if is_flipped else block.successors[::-1])
            if self._maximal and block.within:
                targets.append(block.within)
            return [target for target in targets if target in members and not (loop and target is loop.header)]

        for component in components(entry, edges):
            first = component[0]
            if len(component) > 1 or first in edges(first):
                inner = Loop(first, frozenset(component), loop, loop.depth + 1 if loop else 0)
                if inner.depth >= MAX_LOOP_DEPTH:
                    raise InputError(f"{inner.position}: loops nest more than {MAX_LOOP_DEPTH} deep")
                self.loops.append(inner)
                self._place(first, inner.members, inner)
                self.order.append(inner)
                continue
            self.order.append(first)
            if loop:
                self.innermost[first] = loop
                for outer in loop.nest():
                    outer.blocks.append(first)
