"""Checks each launch of a real driver before that gets it. The driver is asked for all that it can tell."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from warpsafe.errors import InputError
from warpsafe.frontends.opencl.signatures import Parameter, Passing
from warpsafe.hosts.capture import gate
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, HostModule, Message
from warpsafe.hosts.locating import Located
from warpsafe.hosts.opencl.dispatches import ONE_ITEM, NDRange, Sizes, dispatch_of, sampler_argument, words_of
from warpsafe.hosts.opencl.drivers import Driver
from warpsafe.hosts.opencl.formats import FORMATS, TexelLayout, sides_of
from warpsafe.hosts.opencl.interface import ClError, Uint, Waits, arguments_of, int32, words
from warpsafe.hosts.opencl.memory import HOST_NO_ACCESS, HOST_WRITE_ONLY, READ_WRITE, USE_HOST_PTR
from warpsafe.hosts.opencl.names import ERRORS
from warpsafe.hosts.opencl.process import Process
from warpsafe.hosts.opencl.queues import COMPLETE
from warpsafe.hosts.options import module_of
from warpsafe.ir import Variable
from warpsafe.launch.memory import Bytes

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session

QUEUE_CONTEXT, QUEUE_DEVICE = 0x1090, 0x1091
MEM_TYPE, MEM_FLAGS, MEM_SIZE, MEM_HOST_PTR, MEM_PARENT, MEM_OFFSET = 0x1100, 0x1101, 0x1102, 0x1103, 0x1107, 0x1108
IMAGE_FORMAT, IMAGE_SIDES = 0x1110, range(0x1114, 0x1118)
SAMPLER_MODE = range(0x1152, 0x1155)
PROGRAM_SOURCE, KERNEL_NAMES = 0x1164, 0x1168
KERNEL_NAME, KERNEL_PROGRAM = 0x1190, 0x1194
EVENT_STATUS = 0x11D3
HOST_ARENA = 1  # no handle has this value
VERSION_PROBE = """
#define JOIN(number) version_ ## number
#define NAME(number) JOIN(number)
__kernel void NAME(__OPENCL_C_VERSION__)(__global int *unused) {}
"""


class Layer:
    """Of buffers and kernels it keeps only handles, so the program frees them when it always did."""

    def __init__(self, process: Process, session: "Session") -> None:
        self._process = process
        self._session = session
        self._driver = Driver(process)
        self._programs: dict[int, tuple[str, Located, str, str]] = {}  # the text, where it is, its options and folder
        self._arguments: dict[int, dict[int, bytes | int]] = {}  # of each kernel; a number is a size with no value
        self._pointers: dict[int, set[int]] = {}  # those of them that are addresses
        self._shared: dict[int, int] = {}  # the sizes of virtual memory
        self._user_events: list[int] = []
        self._standards: dict[int, str] = {}  # by device

    def answer(self, arguments: Sequence[int]) -> int:
        hook = getattr(self, self._process.call.name.removeprefix("layer "))
        with suppress(ClError, InputError):  # the driver refuses it too
            return hook(*arguments_of(hook.__func__, arguments)) or 0
        return 0

    def clBuildProgram(self, program: int, length: Uint, devices: int, options: int) -> None:
        self._programs.pop(program, None)
        text = self._driver.text("clGetProgramInfo", program, PROGRAM_SOURCE)
        process = self._process
        self._programs[program] = text, process.locate(text), process.text(options), process.folder

    def clSetKernelArg(self, kernel: int, place: Uint, size: int, value: int) -> None:
        if not int32(self._process.outcome):
            self._arguments.setdefault(kernel, {})[place] = self._process.read(value, size) if value else size
            self._pointers.setdefault(kernel, set()).discard(place)

    def clSetKernelArgSVMPointer(self, kernel: int, place: Uint, pointer: int) -> None:
        if not int32(self._process.outcome):
            self._arguments.setdefault(kernel, {})[place] = words(pointer)
            self._pointers.setdefault(kernel, set()).add(place)

    def clCloneKernel(self, kernel: int) -> None:
        self._arguments[self._process.outcome] = dict(self._arguments.get(kernel, {}))
        self._pointers[self._process.outcome] = set(self._pointers.get(kernel, ()))

    def clCreateUserEvent(self) -> None:
        if event := self._process.outcome:
            self._driver.invoke("clRetainEvent", event)
            self._user_events = [*self._unset_events(), event]

    def clSVMAlloc(self, context: int, flags: int, size: int) -> None:
        if self._process.outcome:
            self._shared[self._process.outcome] = size

    def clSVMFree(self, context: int, pointer: int) -> None:
        self._shared.pop(pointer, None)

    def clEnqueueSVMFree(self, queue: int, length: Uint, pointers: int) -> None:
        for pointer in self._process.load(pointers, length):
            self._shared.pop(pointer, None)

    def clEnqueueNDRangeKernel(self, queue: int, kernel: int, given: NDRange, waits: Waits) -> int:
        return self._gate(queue, kernel, Sizes.read(self._process, given), waits)

    def clEnqueueTask(self, queue: int, kernel: int, waits: Waits) -> int:
        return self._gate(queue, kernel, ONE_ITEM, waits)

    def _gate(self, queue: int, kernel: int, sizes: Sizes, waits: Waits) -> int:
        """An error, if the launch must not go ahead."""
        if not kernel or sizes.is_empty or not all(sizes.local_size):
            return 0
        name = "a kernel"
        site = self._process.site
        session = self._session
        try:
            name = self._driver.text("clGetKernelInfo", kernel, KERNEL_NAME)
            if self._unset_events():
                raise InputError("its buffers may wait for a user event that is not set")
            module = self._module(queue, kernel)
            if not (signature := session.consumer.signatures(module, site).get(name)):
                raise InputError("its source has no such kernel, as warpsafe compiles it")
            memory = DriverMemory(self._process, self._driver, queue, waits, self._shared)
            arguments = [self._argument(kernel, *each, memory) for each in enumerate(signature.parameters)]
            dispatch = dispatch_of(module, name, arguments, memory.images, sizes.for_kernel(signature), site)
        except InputError as error:
            session.let_pass(site, name, error)
            return 0
        return ERRORS["INVALID_OPERATION"] & 0xFFFFFFFF if session.admit(name, dispatch, memory) else 0

    def _module(self, queue: int, kernel: int) -> HostModule:
        program = self._driver.number("clGetKernelInfo", kernel, KERNEL_PROGRAM)
        known = self._programs.get(program)
        # A linked program may have the handle of one that is gone.
        if not (known and known[0] and known[0] == self._driver.text("clGetProgramInfo", program, PROGRAM_SOURCE)):
            raise InputError("it comes from a binary or from linked parts, so its source is not at hand")
        _, source, options, folder = known
        return replace(module_of("opencl", source, words_of(options), folder), usual_standard=self._standard(queue))

    def _standard(self, queue: int) -> str:
        """The version that the driver takes where a program names none. Not every driver follows the specification."""
        driver = self._driver
        device = self._driver.number("clGetCommandQueueInfo", queue, QUEUE_DEVICE)
        if device not in self._standards:
            self._standards[device] = "CL1.2"
            context = driver.number("clGetCommandQueueInfo", queue, QUEUE_CONTEXT)
            room = driver.room(16)
            self._process.give(room, words(self._process.peer.text(VERSION_PROBE), device))
            program = driver.invoke("clCreateProgramWithSource", context, 1, room, 0, 0)
            with suppress(InputError, ValueError):
                driver.do("clBuildProgram", program, 1, room + 8, 0, 0, 0)
                major, minor, _ = list(driver.text("clGetProgramInfo", program, KERNEL_NAMES).removeprefix("version_"))
                self._standards[device] = f"CL{major}.{minor}"
            driver.invoke("clReleaseProgram", program)
        return self._standards[device]

    def _unset_events(self) -> list[int]:
        for event in list(self._user_events):
            if int32(self._driver.number("clGetEventInfo", event, EVENT_STATUS)) <= COMPLETE:
                self._user_events.remove(event)
                self._driver.invoke("clReleaseEvent", event)
        return self._user_events

    def _argument(self, kernel: int, place: int, parameter: Parameter, memory: "DriverMemory") -> Message:
        given = self._arguments.get(kernel, {}).get(place)
        if given is None:
            return gate.other("not set")
        if isinstance(given, int):
            return {"kind": "local", "size": given} if parameter.passing is Passing.LOCAL else gate.value(bytes(8))
        handle = int.from_bytes(given, "little")
        if parameter.passing is Passing.SAMPLER:
            return sampler_argument(*(self._driver.number("clGetSamplerInfo", handle, each) for each in SAMPLER_MODE))
        if parameter.passing is Passing.VALUE or place in self._pointers[kernel] or not handle:
            return gate.value(given)
        return memory.image(place, handle) if parameter.passing is Passing.IMAGE else memory.buffer(place, handle)


class DriverMemory:
    """Reads through the launch's own queue, after what the launch waits for."""

    is_all_known = False

    def __init__(self, process: Process, driver: Driver, queue: int, waits: Waits, shared: dict[int, int]) -> None:
        self._process = process
        self._driver = driver
        self._queue = queue
        self._shared = shared
        self._waits = waits.length, waits.events
        self._handles: dict[int, int] = {}  # by the places of arguments
        self._found: dict[Buffer, Bytes] = {}
        self.images: dict[int, TexelLayout] = {}

    def buffer(self, place: int, handle: int) -> Message:
        self._handles[place] = handle
        parent, offset, size = (self._about(handle, each) for each in (MEM_PARENT, MEM_OFFSET, MEM_SIZE))
        if self._about(handle, MEM_FLAGS) & USE_HOST_PTR:  # two may overlap there
            return gate.buffer(HOST_ARENA, self._about(handle, MEM_HOST_PTR), size)
        return gate.buffer(parent or handle, offset, size)

    def image(self, place: int, handle: int) -> Message:
        both, *sides = (self._driver.number("clGetImageInfo", handle, each) for each in (IMAGE_FORMAT, *IMAGE_SIDES))
        if (format := (both & 0xFFFFFFFF, both >> 32)) not in FORMATS:
            return gate.other(f"an image of order {format[0]:#x} and type {format[1]:#x}")
        kind = self._about(handle, MEM_TYPE)
        layout = self.images[place] = TexelLayout(kind, format, sides_of(kind, *sides))
        self._handles[place] = handle
        return gate.image(gate.buffer(handle, 0, layout.size), layout.sides)

    def allocations(self) -> list[Buffer]:
        return [Buffer(ADDRESSED, *each) for each in self._shared.items()]

    def variable(self, variable: Variable) -> bytes:
        return b""

    def read(self, buffer: Buffer) -> Bytes:
        if buffer not in self._found:
            self._found[buffer] = self._process.peer.read(self._fetched(buffer), buffer.size)
        return self._found[buffer]

    def _fetched(self, buffer: Buffer) -> int:
        """Its address in the program."""
        driver, queue, size = self._driver, self._queue, buffer.size
        room = driver.room(size + 64)
        boxes = room
        event = room + 48
        data = room + 64
        if buffer.arena == ADDRESSED:
            driver.do("clEnqueueSVMMemcpy", queue, 1, data, buffer.start, size, *self._waits, 0)
            return data
        handle = self._handles[buffer.argument]
        layout = self.images.get(buffer.argument)
        if not (layout or self._about(handle, MEM_FLAGS) & (HOST_NO_ACCESS | HOST_WRITE_ONLY)):
            driver.do("clEnqueueReadBuffer", queue, handle, 1, 0, size, data, *self._waits, 0)
            return data
        context = driver.number("clGetCommandQueueInfo", queue, QUEUE_CONTEXT)
        copy = driver.invoke("clCreateBuffer", context, READ_WRITE, size, 0, 0)
        try:
            if layout:
                self._process.give(boxes, words(0, 0, 0, *layout.sides))
                driver.do("clEnqueueCopyImageToBuffer", queue, handle, copy, boxes, boxes + 24, 0, *self._waits, event)
            else:
                driver.do("clEnqueueCopyBuffer", queue, handle, copy, 0, 0, size, *self._waits, event)
            driver.do("clEnqueueReadBuffer", queue, copy, 1, 0, size, data, 1, event, 0)
            driver.invoke("clReleaseEvent", *self._process.load(event, 1))
        finally:
            driver.invoke("clReleaseMemObject", copy)
        return data

    def _about(self, handle: int, name: int) -> int:
        return self._driver.number("clGetMemObjectInfo", handle, name)
