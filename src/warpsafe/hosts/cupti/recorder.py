"""Follows one process's calls of the real driver, and writes its launches to the capture."""

import os
import re
import struct
from collections.abc import Callable
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.cuda.architectures import USUAL, Architecture
from warpsafe.frontends.ptx.names import source_name
from warpsafe.hosts.cuda.interface import PER_THREAD, CudaError, plain_name
from warpsafe.hosts.cuda.modules import Loader
from warpsafe.hosts.cuda.parameters import DRIVERS_CONFIGURATION, SIDES, arguments_at, attributes_at, used_axes
from warpsafe.hosts.cupti.allocations import MEMORY_CALLS, Allocations
from warpsafe.hosts.cupti.code import DERIVING, LOADING, OPENING, LoadedCode
from warpsafe.hosts.cupti.driver import Driver
from warpsafe.hosts.cupti.injection import LIBRARY
from warpsafe.hosts.cupti.tensor_maps import MAP_CALLS, TensorMaps
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Dispatch, HostModule, Message
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.files import shortened
from warpsafe.hosts.recording.writer import Snapshot
from warpsafe.hosts.shim.lines import CallSites
from warpsafe.hosts.shim.peer import Peer, ShimCall
from warpsafe.ir import Dim3, Position
from warpsafe.ir.program import CLUSTER_SIZE
from warpsafe.launch.memory import Bytes

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session

CALLBACK = struct.Struct("=i4x4Q")
LAUNCHING = ("cuLaunchKernel", "cuLaunchCooperativeKernel", "cuLaunchKernelEx")
UNRECORDED = ("cuGraphLaunch", "cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync", "cuLaunchCooperativeKernelMultiDevice")
FOLLOWED = frozenset((*MEMORY_CALLS, *MAP_CALLS, *LOADING, *OPENING, *DERIVING, *LAUNCHING, *UNRECORDED))
PLUMBING = re.compile(rf"/({LIBRARY}|libcuda\.so|libcudart|libcupti)[^/]*$")
COOPERATIVE, CLUSTER = 2, 4  # among a launch's attributes
PER_THREAD_STREAM = 2


class LaunchRequest(NamedTuple):
    """A launch, as the driver is asked for it."""

    kernel: int
    grid: Dim3
    block: Dim3
    shared_bytes: int
    stream: int
    addresses: int
    extra: int = 0
    attributes: dict[int, tuple[int, ...]] = {}  # noqa: RUF012


class Recorder:
    def __init__(self, connection: Any, greeting: Message, session: "Session") -> None:
        self._session = session
        self._peer = Peer(connection)
        self._process = Path("/proc", str(greeting["process"]))
        self._lines = CallSites(self._process, shortened(Path(os.path.realpath(self._process / "exe"))))
        self._allocations = Allocations(self._peer)
        self._maps = TensorMaps(self._peer)
        self._codes: dict[int, LoadedCode] = {}  # by the handles of modules, libraries, kernels and functions
        self._endings: dict[int, Callable[[], object]] = {}  # by thread: what to do if its launch is accepted
        self._driver: Driver

    def serve(self) -> None:
        """Answers one call."""
        call = self._peer.next_call()
        try:
            self._follow(call)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self._session.refuse(
                self._lines.site(call), f"recording fails in `{call.name}`: {self._session.describe(error)}"
            )
        self._peer.answer(0)

    def _follow(self, call: ShimCall) -> None:
        if call.name == "InitializeInjection":
            dlopen, dlsym, callback = struct.unpack_from("=3Q", call.arguments)
            self._driver = Driver(self._peer, dlopen, dlsym)
            self._driver.subscribe(callback, lambda name: plain_name(name) in FOLLOWED, self._lines.files())
            return
        name = plain_name(call.name)
        (is_over, _, parameters, result, symbol) = CALLBACK.unpack_from(call.arguments)
        if not is_over:
            if name in LAUNCHING:
                self._endings[call.thread] = self._prepare(
                    call, parameters, self._peer.read_text(symbol) if symbol else ""
                )
        elif self._peer.load(result, "i")[0]:
            self._endings.pop(call.thread, None)
        elif name in LAUNCHING:
            self._endings.pop(call.thread, lambda: None)()
        elif name in UNRECORDED:
            self._session.refuse(
                self._lines.site(call), f"the kernels that `{name}` launches cannot be recorded on a GPU"
            )
        elif name in MAP_CALLS:
            self._maps.follow(name, parameters)
        elif name in MEMORY_CALLS:
            self._allocations.follow(name, parameters)
        else:
            self._follow_code(call, name, *self._peer.load(parameters, "2Q"))

    def _follow_code(self, call: ShimCall, name: str, result: int, given: int) -> None:
        (handle,) = self._peer.load(result, "Q")
        if name in DERIVING:
            self._codes.pop(handle, None)  # the driver gives an unloaded one out again
            if given in self._codes:
                self._codes[handle] = self._codes[given]
            return
        path = Path(os.path.realpath(self._process / "cwd"), self._peer.read_text(given)) if name in OPENING else None
        lasting = "" if path else self._lines.file_at(given)
        file = str(path or lasting or self._lines.caller(call, PLUMBING))

        def load() -> HostModule:
            own = shortened(path) if path and path.suffix == ".ptx" else self._loader.name_in(file)
            text = self._loader.code_in(own, read_file(path)) if path else self._loader.code_at(own, given)
            return self._loader.module(own, text)

        code = self._codes[handle] = LoadedCode(handle, file, load, is_library=name.startswith("cuLibrary"))
        if not (lasting or code.is_vendors):
            code.module  # noqa: B018 (the program may free or remove it now)

    @cached_property
    def _loader(self) -> Loader:
        try:
            architecture = Architecture.parse(str(self._driver.capability()))
        except InputError:  # a library can be loaded before there is a context
            architecture = USUAL
        return Loader(self._peer, architecture, has_descriptors=False)

    def _prepare(self, call: ShimCall, parameters: int, symbol: str) -> Callable[[], object]:
        request = self._request(call, parameters)
        code = self._codes.get(request.kernel)
        if code and code.is_vendors:
            return partial(self._session.passed_over.update, [Path(code.file).name])
        site = self._lines.site(call)
        title = source_name(symbol)
        try:
            if not code:
                raise InputError("its code was loaded by a call that CUPTI does not report")
            dispatch = self._dispatch(request, code, symbol, site)
            snapshot = self._snapshot(request, code, dispatch)
        except (InputError, CudaError, NotModelledError) as error:
            why = f"{error} is not modelled" if isinstance(error, NotModelledError) else error.args[-1]
            return partial(self._session.refuse, site, f"`{title}` is launched unrecorded: {why}")
        return partial(self._session.record, dispatch, title, snapshot)

    def _request(self, call: ShimCall, parameters: int) -> LaunchRequest:
        load = self._peer.load
        name = plain_name(call.name)
        attributes: dict[int, tuple[int, ...]] = {COOPERATIVE: (1,)} if "Cooperative" in name else {}
        if name == "cuLaunchKernelEx":
            configuration, kernel, *arguments = load(parameters, "4Q")
            *sides, shared_bytes, stream, first, count = load(configuration, DRIVERS_CONFIGURATION)
            attributes = attributes_at(self._peer, first, count)
        else:
            kernel, *sides, shared_bytes, stream = load(parameters, "Q7IQ")
            arguments = list(load(parameters + struct.calcsize("Q7IQ"), "Q" if attributes else "2Q"))
        if not stream and call.name.endswith(PER_THREAD):
            stream = PER_THREAD_STREAM
        addresses, extra, *_ = *arguments, 0
        grid, block = tuple(sides[:3]), tuple(sides[3:])
        return LaunchRequest(kernel, grid, block, shared_bytes, stream, addresses, extra, attributes)

    def _dispatch(self, request: LaunchRequest, code: LoadedCode, symbol: str, site: Position) -> Dispatch:
        if self._driver.is_capturing(request.stream):
            raise InputError("it is being captured into a graph")
        sizes = code.parameter_sizes(symbol)
        axes = used_axes(request.grid, request.block)
        return Dispatch(
            code.module,
            symbol,
            list(map(self._translated, arguments_at(self._peer, sizes, request.addresses, request.extra))),
            site,
            group_size=request.block[:axes],
            groups=request.grid[:axes],
            shared_bytes=request.shared_bytes,
            resident=prod(request.grid) if request.attributes.get(COOPERATIVE, (0,))[0] else None,
        )

    def _translated(self, argument: Message) -> Message:
        data = np.frombuffer(bytearray.fromhex(argument["data"]), np.uint8)
        return {**argument, "data": self._maps.translated(data).tobytes().hex()}

    def _snapshot(self, request: LaunchRequest, code: LoadedCode, dispatch: Dispatch) -> Snapshot:
        def read(buffer: Buffer) -> Bytes:
            return self._maps.translated(self._driver.read(buffer.start, buffer.size, request.stream))

        variables = {
            name: Buffer(ADDRESSED, address, size)
            for name, symbol, size in code.variables
            if (address := self._driver.variable(code.handle, symbol, is_library=code.is_library))
        }
        values = (bytes.fromhex(each["data"]) for each in dispatch.arguments)
        buffers = self._allocations.reached(values, variables.values(), read)
        sides = request.attributes.get(CLUSTER, ())
        cluster = {CLUSTER_SIZE: SIDES.pack(*sides)} if any(sides) else {}
        # Some memory, such as another process's, comes by calls that are not followed.
        return Snapshot(buffers, {**variables, **cluster}, is_all_known=False)
