"""A dispatch or a draw, as far as it bears on those after it.

What is bound tells whether two can meet at all. Only then are they executed, to learn which bytes they touch.
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from warpsafe.hosts.consumer import Consumer
from warpsafe.hosts.dispatch import Dispatch
from warpsafe.hosts.draws import DrawCoverage
from warpsafe.hosts.opengl.resources import Resources
from warpsafe.hosts.opengl.uses import Use
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.uses import accessed_variables, may_lock
from warpsafe.ir import Op


class GlLaunch:
    def __init__(
        self,
        operation: Operation,
        dispatch: Dispatch,
        resources: Resources,
        consumer: Consumer,
        coverage: DrawCoverage | None,
    ) -> None:
        self.operation = operation
        self.dispatch = dispatch
        self.coverage = coverage
        self._resources: Resources | None = resources
        self._touches: list[tuple[Use, Touch]] = []
        self._consumer = consumer
        self._kernel = consumer.kernel(dispatch.module, dispatch.name, dispatch.site)
        self._accessed = accessed_variables(self._kernel)
        self.read = frozenset(filter(None, map(resources.use_of, self._accessed.read)))
        self.written = frozenset(filter(None, map(resources.use_of, self._accessed.written)))

    @property
    def bytes_held(self) -> int:
        return self._resources.bytes_read if self._resources else 0

    @property
    def may_lock(self) -> bool:
        return may_lock(self._kernel)

    def has_code_of(self, other: "GlLaunch") -> bool:
        return self.dispatch.module.content == other.dispatch.module.content

    def repeats(self, other: "GlLaunch") -> bool:
        """With the same uniforms and bindings."""
        own, others = ((x.dispatch.module, x.dispatch.arguments, x.read, x.written) for x in (self, other))
        return own == others

    def close(self) -> None:
        """The program goes on. All that can steer the launch has been read by now, unless `once` has spared that."""
        if self._consumer.once and not self.bytes_held:
            self._resources = None
        elif self._resources:
            self._resources.close()

    def touches(self) -> list[tuple[Use, Touch]]:
        """The first call executes it, and lets go of its memory."""
        if self._resources:
            self._touches = list(self._execute(self._resources))
            self._resources = None
        return self._touches

    def _execute(self, resources: Resources) -> Iterator[tuple[Use, Touch]]:
        for variable, binding, site, writes, starts, ends in self._consumer.footprints(self.dispatch, resources):
            if use := resources.use_of(variable):
                # Of two names that overlap, the footprint has only one. The line tells which was used.
                named = filter(None, map(resources.use_of, self._accessed.at.get(site.position, ())))
                barriers = [each.barrier for each in named if each.overlaps(use)] or [use.barrier]
                spans = Spans(starts + use.start - binding.offset, ends + use.start - binding.offset)
                is_atomic = site.access.atomic and site.op is not Op.LOAD  # a load wants what earlier launches left
                position = site.position if site.position.line else None
                touch = Touch(self.operation, spans, writes, is_atomic, position, variable, use.start)
                yield use._replace(barrier=reduce(or_, barriers)), touch
