"""The platform's objects, which live as long as the program or another object holds them."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from warpsafe.hosts.opencl.interface import ClError, words
from warpsafe.hosts.opencl.process import Process

HANDLES_AT_ONCE = 4096

Callback = tuple[int, ...]  # a function of the program's, and its arguments


class ClObject:
    INVALID: ClassVar[str] = "INVALID_VALUE"  # the error for a handle that is none of these

    def __init__(self, context: "ClContext | None", *owners: "ClObject") -> None:
        self.context = context
        self.owners: Sequence[ClObject] = [*filter(None, [context]), *owners]
        self.handle = 0
        self.references = 1  # the program's own
        self.holders = 0
        self.destructors: list[Callback] = []

    @classmethod
    def noun(cls) -> str:
        """What a message calls it."""
        return cls.__name__.removeprefix("Cl").lower()

    @property
    def context_handle(self) -> bytes:
        return words(self.context.handle if self.context else 0)


class ClContext(ClObject):
    INVALID = "INVALID_CONTEXT"

    def __init__(self, properties: bytes) -> None:
        super().__init__(None)
        self.properties = properties


class ClSampler(ClObject):
    INVALID = "INVALID_SAMPLER"

    def __init__(self, context: ClContext, mode: tuple[int, int, int], properties: bytes = b"") -> None:
        """`mode` is whether it normalizes, its addressing and its filter."""
        super().__init__(context)
        self.mode = mode
        self.properties = properties


T = TypeVar("T", bound=ClObject)


class Objects:
    """A handle is never given out twice, so a stale one is known as that."""

    def __init__(self, process: Process, on_end: Callable[[ClObject], None]) -> None:
        self._process = process
        self._on_end = on_end
        self._living: dict[int, ClObject] = {}
        self._spare: list[int] = []

    def all(self, kind: type[T]) -> list[T]:
        return [each for each in self._living.values() if isinstance(each, kind)]

    def add(self, thing: ClObject) -> int:
        if not self._spare:
            start = self._process.peer.map(8 * HANDLES_AT_ONCE)
            self._process.give(start, words(self._process.addresses.platform_table) * HANDLES_AT_ONCE)
            self._spare = list(reversed(range(start, start + 8 * HANDLES_AT_ONCE, 8)))
        thing.handle = self._spare.pop()
        self._living[thing.handle] = thing
        for owner in thing.owners:
            owner.holders += 1
        return thing.handle

    def find(self, handle: int, kind: type[T]) -> T:
        if not isinstance(found := self._living.get(handle), kind):
            raise ClError(kind.INVALID, f"it is given no {kind.noun()}, or one that has been released")
        return found

    def release(self, thing: ClObject) -> None:
        if not thing.references:
            raise ClError(thing.INVALID, f"the {thing.noun()} is released once too often")
        thing.references -= 1
        self._collect(thing)

    def let_go(self, thing: ClObject) -> None:
        thing.holders -= 1
        self._collect(thing)

    def _collect(self, thing: ClObject) -> None:
        if not (thing.references or thing.holders):
            del self._living[thing.handle]
            self._on_end(thing)
            for owner in thing.owners:
                self.let_go(owner)
