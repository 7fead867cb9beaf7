"""One process's CUDA runtime: its state, and the answer to each call."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from warpsafe.classes import dataclass
from warpsafe.hosts.cuda import hazards
from warpsafe.hosts.cuda.binaries import RUNTIME, is_python
from warpsafe.hosts.cuda.device import Device
from warpsafe.hosts.cuda.graphs import StreamWork
from warpsafe.hosts.cuda.guards import Guards
from warpsafe.hosts.cuda.headers import enumeration, member_name
from warpsafe.hosts.cuda.heap import Allocation, RuntimeHeap
from warpsafe.hosts.cuda.interface import (
    FUNCTIONS,
    PER_THREAD,
    CudaError,
    find_function,
    is_drivers,
    plain_name,
)
from warpsafe.hosts.cuda.mappings import Reservation
from warpsafe.hosts.cuda.modules import Loader
from warpsafe.hosts.cuda.registry import Registry
from warpsafe.hosts.cuda.streams import CudaEvent, Stream, Streams
from warpsafe.hosts.dispatch import Message
from warpsafe.hosts.faults import HostFault, NotModelledError
from warpsafe.hosts.files import shortened
from warpsafe.hosts.ordering.order import Touch
from warpsafe.hosts.ordering.threads import UNCHECKED, HostThreads
from warpsafe.hosts.shim.lines import CallSites
from warpsafe.hosts.shim.peer import Peer, ShimCall
from warpsafe.ir import Dim3, Position

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session

T = TypeVar("T")

DEFAULT_STREAM, LEGACY_STREAM, PER_THREAD_STREAM = range(3)
# The driver has no errors with these numbers. Its others have the runtime's.
DRIVER_ERRORS = {
    "cudaErrorInvalidConfiguration": "cudaErrorInvalidValue",
    "cudaErrorInvalidChannelDescriptor": "cudaErrorInvalidValue",
    "cudaErrorInvalidFilterSetting": "cudaErrorInvalidValue",
    "cudaErrorInvalidPitchValue": "cudaErrorInvalidValue",
    "cudaErrorInvalidDeviceFunction": "cudaErrorInvalidResourceHandle",
}
STEPS_PER_CALL = 1000
MOST_IGNORED_FAILURES = 10_000


@dataclass(frozen=True)
class Configuration:
    """What stands between `<<<` and `>>>`."""

    grid: Dim3
    block: Dim3
    shared_bytes: int
    stream: int
    site: Position
    cluster: Dim3 | None = None  # where an attribute gives it


@dataclass
class Thread:
    last_error: str = "cudaSuccess"
    stream: Stream | None = None
    configurations: list[Configuration] = field(default_factory=list)
    launch_site: Position | None = None  # while the compiler's own code makes the launch that is written there


class Runtime:
    def __init__(self, connection: Any, greeting: Message, session: "Session") -> None:
        self.session = session
        self.peer = Peer(connection)
        self.device = Device(session.cuda_device())
        self.heap = RuntimeHeap(self.peer)
        self.streams = Streams()
        self.registry = Registry(self.heap, session.consumer, range(*greeting["managed"]))
        self.guards = Guards(self.peer)
        self.time = 0  # in steps, so that a run can be repeated
        self.printed = b""  # by kernels, since the host last waited
        self.failure = ""  # the error of a launch, which all later calls give too
        self.limits: dict[int, int] = {}
        self._ignored_failures = 0
        self.loader = Loader(self.peer, self.device.architecture, has_descriptors=True)
        self.reservations: list[Reservation] = []
        self._process = Path("/proc", str(greeting["process"]))
        self.executable = shortened(Path(os.path.realpath(self._process / "exe")))
        self._is_python = is_python(Path(self.executable))
        self._lines = CallSites(self._process, self.executable)
        self._threads: defaultdict[int, Thread] = defaultdict(Thread)
        self._host_threads = HostThreads()
        self._objects: dict[int, object] = {}
        self._handles: dict[object, int] = {}
        self._fresh_handles = count(1 << 12, 16)
        self._call = ShimCall("", 0, b"", b"", b"")

    @property
    def name(self) -> str:
        """Of the function that is being called."""
        return plain_name(self._call.name)

    @property
    def symbol(self) -> str:
        """The same, with its version."""
        return self._call.name

    @property
    def site(self) -> Position:
        return self.thread.launch_site or self._lines.site(self._call)

    @property
    def caller(self) -> str:
        """The file whose code has made the call."""
        return self._lines.caller(self._call, re.compile(f"/{RUNTIME}$"))

    def file_at(self, address: int) -> str:
        """The library that holds it, or else the executable."""
        return self._lines.file_at(address) or self.executable

    @property
    def folder(self) -> str:
        return os.path.realpath(self._process / "cwd")

    @property
    def thread(self) -> Thread:
        return self._threads[self._call.thread]

    def serve(self) -> None:
        """Answers one call."""
        self._call = self.peer.next_call()
        try:
            result = self._perform() or 0
        except CudaError as error:
            if is_drivers(self.name):
                error.name = DRIVER_ERRORS.get(error.name, error.name)
            self.thread.last_error, result = error.name, enumeration("cudaError")[error.name]
            if error.reason:
                shown = member_name("cudaError_enum", result) if is_drivers(self.name) else ""
                self.session.warn(self.site, f"`{self.name}` fails with {shown or error.name}: {error.reason}")
        if not self.failure:  # or else no wait could succeed
            self.guards.raise_all(self.streams.host)
        self.peer.answer(result)
        if self.name != "__cudaPopCallConfiguration":
            self.thread.launch_site = None

    def _perform(self) -> int | None:
        if self._is_python:  # a script has started it, and its libraries expect what this machine has
            raise CudaError("NoDevice")
        function = find_function(self._call.name)
        try:
            if not function:
                is_outdated = self.name in FUNCTIONS
                raise NotModelledError(f"the first form of `{self.name}`" if is_outdated else f"`{self.name}`")
            if not function.survives_failure:
                self._require_health()
            self.time += STEPS_PER_CALL
            return function.body(self, *function.unpack(self._call.arguments))
        except NotModelledError as error:
            self.session.refuse(self.site, f"{error} is not modelled")
        except (CudaError, EOFError, ConnectionError):
            raise
        except Exception as error:
            self.session.refuse(self.site, f"`{self.name}` cannot be done: {self.session.describe(error)}")
        raise CudaError("NotSupported")

    def _require_health(self) -> None:
        if not self.failure:
            return
        self.flush()
        self._ignored_failures += 1
        if self._ignored_failures > MOST_IGNORED_FAILURES:
            self.session.warn(self.site, "the program goes on calling CUDA after a launch has failed, and is ended")
            raise EOFError
        raise CudaError(self.failure)

    def handle_of(self, thing: object) -> int:
        if thing not in self._handles:
            self._handles[thing] = next(self._fresh_handles)
            self._objects[self._handles[thing]] = thing
        return self._handles[thing]

    def give(self, address: int, thing: object) -> None:
        """Stores its handle where the program asked for it."""
        self.store(address, "Q", self.handle_of(thing))

    def find(self, handle: int, kind: type[T]) -> T:
        if not isinstance(found := self._objects.get(handle), kind):
            noun = re.findall("[A-Z][a-z]+", kind.__name__)[-1].lower()  # a `CudaEvent` is an event
            raise CudaError("InvalidResourceHandle", f"it is given no {noun}, or one that is destroyed")
        return found

    def forget(self, thing: object) -> None:
        del self._objects[self._handles.pop(thing)]

    def store(self, address: int, layout: str, *values: object) -> None:
        if not address:
            raise CudaError("InvalidValue", "it is given a null pointer for its result")
        self.peer.store(address, layout, *values)

    def stream(self, handle: int = DEFAULT_STREAM) -> Stream:
        if handle == PER_THREAD_STREAM or (handle == DEFAULT_STREAM and self._call.name.endswith(PER_THREAD)):
            self.thread.stream = self.thread.stream or self.streams.create(is_blocking=True)
            return self.thread.stream
        return self.streams.legacy if handle in (DEFAULT_STREAM, LEGACY_STREAM) else self.find(handle, Stream)

    def submit(self, stream: int, work: StreamWork) -> None:
        if self._host_threads.first_relies_on_another(self._call.thread):
            self.session.warn(self.site, UNCHECKED)
        self.streams.submit(self.stream(stream), work)

    def finish(self, awaited: Stream | CudaEvent | None = None) -> None:
        """The host waits for it, or for everything."""
        self._host_threads.note_wait(self._call.thread)
        self.streams.finish(awaited)
        self.flush()

    def flush(self) -> None:
        if self.printed:
            self.peer.print(self.printed)
            self.printed = b""

    def call_back(self, function: int, *arguments: int) -> None:
        nested = self.peer.call(function, *arguments)
        while nested:
            self.session.warn(self._lines.site(nested), f"a callback may not call `{nested.name}`")
            self.peer.answer(enumeration("cudaError")["cudaErrorNotPermitted"])
            nested = self.peer.wait()

    def observe(self, allocation: Allocation, touches: list[Touch]) -> list[HostFault]:
        """All the touches of one operation."""
        self.guards.watch(allocation)
        return hazards.observe(allocation, touches, self.streams.host)

    def blame(self, name: str, faults: Iterable[HostFault]) -> None:
        """Of a call that is no launch."""
        self.session.blame(name, list(faults))
