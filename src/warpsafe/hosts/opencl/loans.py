"""The host's own memory, which a command that does not block has on loan until the host has waited for it.

A write's source must hold the same bytes at that wait. A read's target is protected between calls, where it covers
whole pages; a smaller one is at fault only if the program never waits for it.
"""

import mmap
from collections.abc import Iterator
from typing import NamedTuple

from warpsafe.hosts.faults import HostFault, Place
from warpsafe.hosts.opencl.process import Process
from warpsafe.hosts.ordering.order import Clock, Operation
from warpsafe.hosts.ordering.spans import Spans
from warpsafe.hosts.shim.peer import ShimCall
from warpsafe.judge import Cause, Kind
from warpsafe.launch.memory import Bytes

PAGE = mmap.PAGESIZE
MOST_LOANS = 64  # as shim.c has room for guards
WAIT_FIRST = "make the call blocking, or first wait with clWaitForEvents or clFinish"


class Loan(NamedTuple):
    operation: Operation
    spans: Spans  # addresses
    taken: Bytes | None  # what the command read there; None if it wrote
    call: ShimCall  # during which it did that

    @property
    def pages(self) -> range:
        hull = self.spans.hull
        is_guarded = self.taken is None and len(self.spans.starts) == 1
        return range(-(-hull.start // PAGE) * PAGE, hull.stop // PAGE * PAGE) if is_guarded else range(0)


class Loans:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._loans: list[Loan] = []

    def add(self, operation: Operation, spans: Spans, taken: Bytes | None = None) -> None:
        if taken is None or len(spans.starts) == 1:
            loan = Loan(operation, spans, taken, self._process.call)
            self._loans = [*self._loans[1 - MOST_LOANS :], loan]

    def overwrite(self, spans: Spans) -> None:
        """Another command is about to, so what happens there is no longer the host's doing."""
        self._loans = [each for each in self._loans if each.spans.first_shared(spans) is None]

    def settle(self, host: Clock) -> Iterator[tuple[str, HostFault]]:
        """As a call ends. Each fault comes with the name of its command."""
        for loan in [each for each in self._loans if each.operation.is_over_by(host)]:
            self._drop(loan)
            if loan.taken is None or loan.call is self._process.call:
                continue
            if self._process.peek(loan.spans.hull) not in (None, loan.taken.tobytes()):
                message = "the host changes the source of `{}` before it has waited for that"
                yield _fault(loan, message, Place(self._process.site, "the wait, by which it has changed"))
        for pages in filter(None, (each.pages for each in self._loans)):
            self._process.peer.guard(pages.start, len(pages), allows_reads=False)

    def touched(self, address: int) -> tuple[str, HostFault] | None:
        if not (loan := next((each for each in self._loans if address in each.pages), None)):
            return None
        self._drop(loan)
        message = "the host uses the memory that `{}` fills, and has not waited for that"
        return _fault(loan, message, Place(self._process.site, "the host uses it"))

    def abandoned(self) -> Iterator[tuple[str, HostFault]]:
        loans = self._loans
        self._loans = []
        message = "the program never waits for `{}`, so it cannot count on what that gives"
        return (_fault(each, message) for each in loans if each.taken is None)

    def _drop(self, loan: Loan) -> None:
        self._loans = [each for each in self._loans if each is not loan]


def _fault(loan: Loan, message: str, *places: Place) -> tuple[str, HostFault]:
    name = loan.operation.name
    start = Place(loan.operation.site, "enqueued here, without blocking")
    return name, HostFault(Kind.DATA_RACE, Cause.UNSYNCHRONIZED, message.format(name), WAIT_FIRST, (start, *places))
