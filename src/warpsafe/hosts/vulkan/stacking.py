"""Adds the fragments of earlier draws to a draw's layers, where nothing orders them and they write the same memory."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.hosts.consumer import Consumer
from warpsafe.hosts.dispatch import Dispatch
from warpsafe.hosts.draws import MOST_LAYERS, DrawCoverage
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.uses import may_lock
from warpsafe.hosts.vulkan.arguments import Resources
from warpsafe.hosts.vulkan.touches import touches_of

DRAWS_KEPT = 256  # each holds a byte for each of its pixels


class DrawWrite(NamedTuple):
    """Of one instruction."""

    arena: int
    spans: Spans
    is_atomic: bool

    def meets(self, other: "DrawWrite") -> bool:
        return self.arena == other.arena and self.spans.first_shared(other.spans) is not None


class Draw:
    def __init__(self, consumer: Consumer, dispatch: Dispatch, resources: Resources, coverage: DrawCoverage) -> None:
        self._consumer = consumer
        self._dispatch = dispatch
        self._resources = resources
        self.coverage = coverage

    @cached_property
    def writes(self) -> list[DrawWrite]:
        """It is executed for this. Its pass has not begun, so memory is still as the draw finds it."""
        writes: list[DrawWrite] = []
        with suppress(InputError):  # its own check says why it cannot run
            writes += self._execute()
        self._resources.forget()
        return writes

    def is_layer_over(self, earlier: "Draw") -> bool:
        """All layers get this draw's resources, so they meet in whatever it writes."""
        if not self.coverage.meets(earlier.coverage):
            return False
        shared = [each for each in self.writes if any(map(each.meets, earlier.writes))]
        if not shared:
            return False
        # Draws that share just a counter may each store to memory of their own, where layers would race.
        stores_apart = all(each.is_atomic for each in shared) and not all(each.is_atomic for each in self.writes)
        dispatch = self._dispatch
        return not stores_apart or may_lock(self._consumer.kernel(dispatch.module, dispatch.name, dispatch.site))

    def _execute(self) -> Iterator[DrawWrite]:
        for arena, touch in touches_of(self._consumer, self._dispatch, self._resources):
            if touch.writes:
                yield DrawWrite(arena, touch.spans, touch.is_atomic)


class Stack:
    """The draws of one subpass, since its last barrier."""

    def __init__(self) -> None:
        self._draws: deque[Draw] = deque(maxlen=DRAWS_KEPT)

    def clear(self) -> None:
        self._draws.clear()

    def add(self, draw: Draw) -> int:
        """Gives its layers, with those below it."""
        coverage, layers = draw.coverage, draw.coverage.layers
        for earlier in reversed(self._draws):
            if layers < MOST_LAYERS and draw.is_layer_over(earlier):
                coverage = coverage.over(earlier.coverage)
                layers = coverage.layers
        self._draws.append(draw)
        return layers
