"""A fault that a host finds outside any one launch, such as a race between two streams. It is plain data."""

from collections.abc import Hashable
from typing import NamedTuple

from warpsafe.ir import Position
from warpsafe.judge import Cause, Kind, Premise


class NotModelledError(Exception):
    """A call asks for something that its stand-in lacks. The argument says what."""


class Place(NamedTuple):
    position: Position
    label: str
    is_caller: bool = False


class HostFault(NamedTuple):
    kind: Kind
    cause: Cause
    message: str
    fix: str
    places: tuple[Place, ...]  # the first is where to look first
    premises: tuple[Premise, ...] = ()

    @property
    def key(self) -> Hashable:
        """Equal when a loop repeats it, or when its two parties change places."""
        return self.cause, self.premises, frozenset(place.position[:2] for place in self.places)
