"""Which bytes of the device's memory a dispatch or a draw reads and writes. It is executed for that."""

from collections.abc import Iterator

from warpsafe.hosts.consumer import Consumer
from warpsafe.hosts.dispatch import ADDRESSED, Dispatch, Message
from warpsafe.hosts.ordering.order import Operation, Touch
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.vulkan.arguments import Resources
from warpsafe.ir import Variable
from warpsafe.launch.model import Pointee


def bound_to(variable: Variable, dispatch: Dispatch) -> Message | None:
    """Its buffer or image, if it has one."""
    names = (*variable.slots, variable.name)
    return next((each for each in dispatch.arguments if each["slot"] in names and "arena" in each), None)


def touches_of(consumer: Consumer, dispatch: Dispatch, resources: Resources) -> Iterator[tuple[int, Touch]]:
    """Each with its arena."""
    operation = Operation(None, {}, dispatch.site, dispatch.name)
    for variable, binding, site, writes, starts, ends in consumer.footprints(dispatch, resources):
        if isinstance(variable, Pointee):
            arena, origin = ADDRESSED, binding.allocation
        elif bound := bound_to(variable, dispatch):
            arena = bound["arena"]
            origin = bound["start"] - binding.offset
        else:
            continue
        spans = Spans(starts + origin, ends + origin)
        position = site.position if site.position.line else None
        yield arena, Touch(operation, spans, writes, site.access.atomic, position, variable, origin + binding.offset)
