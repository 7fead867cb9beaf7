"""A place in the source, with the calls that lead to it."""

from collections.abc import Iterator

from warpsafe.ir import Position
from warpsafe.report.model import Location


def with_callers(position: Position, role: str) -> Iterator[Location]:
    yield Location(*position[:3], role)
    caller = position.caller
    while caller is not None:
        yield Location(*caller[:3], "called from here", is_caller=True)
        caller = caller.caller
