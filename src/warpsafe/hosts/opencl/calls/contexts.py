"""The platform, its device, contexts, and the counting of references."""

from collections.abc import Mapping
from itertools import chain

from warpsafe import __version__
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.opencl.device import DEFAULT, GPU, PROFILE, numeric, versioned
from warpsafe.hosts.opencl.drivers import has_gpu
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Query, Uint, call, numbered, uints, words
from warpsafe.hosts.opencl.memory import ClMemory
from warpsafe.hosts.opencl.names import ENTRIES
from warpsafe.hosts.opencl.objects import ClContext, ClObject, ClSampler
from warpsafe.hosts.opencl.programs import ClKernel, ClProgram
from warpsafe.hosts.opencl.queues import ClEvent, ClQueue

ICD_SUFFIX, DEVICE_PLATFORM = 0x0920, 0x1031
CONTEXT_PLATFORM, INTEROP_USER_SYNC = 0x1084, 0x1085
COUNTED: dict[str, type[ClObject]] = {
    "Context": ClContext,
    "CommandQueue": ClQueue,
    "MemObject": ClMemory,
    "Sampler": ClSampler,
    "Program": ClProgram,
    "Kernel": ClKernel,
    "Event": ClEvent,
}


def as_list(properties: Mapping[int, int], address: int) -> bytes:
    """As the program gave them."""
    return words(*chain(*properties.items()), 0) if address else b""


def give_one(host: Host, handle: int, room: int, handles: int, length_result: int) -> None:
    if (handles and not room) or not (handles or length_result):
        raise ClError("INVALID_VALUE")
    host.process.give(handles, words(handle))
    host.process.give(length_result, uints(1))


@call()
def clGetPlatformIDs(host: Host, room: Uint, platforms: int, length_result: int) -> None:
    if not platforms and has_gpu(host.process):  # the loader counts them first
        host.process.give(length_result, uints(0))
        raise ClError("PLATFORM_NOT_FOUND_KHR")
    give_one(host, host.process.platform, room, platforms, length_result)


@call()
def clGetPlatformInfo(host: Host, platform: int, query: Query) -> None:
    facts = numbered(
        0x0900,
        PROFILE=PROFILE,
        VERSION=f"OpenCL 3.0 warpsafe {__version__}",
        NAME="warpsafe",
        VENDOR="warpsafe",
        EXTENSIONS="cl_khr_icd",
        HOST_TIMER_RESOLUTION=words(1),
        NUMERIC_VERSION=uints(numeric("3.0")),
        EXTENSIONS_WITH_VERSION=versioned([("cl_khr_icd", "1.0")]),
    )
    host.process.answer(query, facts | {ICD_SUFFIX: "WARPSAFE"})


@call()
def clGetExtensionFunctionAddressForPlatform(host: Host, platform: int, name: int) -> int:
    if host.process.text(name) != (own := "clGetKernelSubGroupInfoKHR"):
        return 0
    return host.process.load(host.process.addresses.platform_table + 8 * ENTRIES[own], 1)[0]


@call()
def clGetDeviceIDs(host: Host, platform: int, type: int, room: Uint, devices: int, length_result: int) -> None:
    if not type & (DEFAULT | GPU):
        host.process.give(length_result, uints(0))
        raise ClError("DEVICE_NOT_FOUND" if type else "INVALID_DEVICE_TYPE")
    give_one(host, host.device_handle, room, devices, length_result)


@call()
def clGetDeviceInfo(host: Host, device: int, query: Query) -> None:
    host.process.answer(query, {**host.device.facts, DEVICE_PLATFORM: words(host.process.platform)})


@call("clReleaseDevice", "clRetainDeviceEXT", "clReleaseDeviceEXT", "clUnloadCompiler", "clUnloadPlatformCompiler")
def clRetainDevice(host: Host) -> None:
    """These have nothing to do."""


@call("clCreateSubDevicesEXT")
def clCreateSubDevices(host: Host) -> None:
    raise ClError("INVALID_VALUE", "the device has no partitions")


@call()
def clGetHostTimer(host: Host, device: int, result: int) -> None:
    host.process.give(result, words(host.queues.time))


@call()
def clGetDeviceAndHostTimer(host: Host, device: int, result: int, host_result: int) -> None:
    for each in (result, host_result):
        clGetHostTimer(host, device, each)


@call()
def clCreateContext(host: Host, properties: int, length: Uint, devices: int, notify: int, data: int) -> ClContext:
    if not length or set(host.process.load(devices, length)) != {host.device_handle}:
        raise ClError("INVALID_DEVICE" if length else "INVALID_VALUE", "it is not given warpsafe's device alone")
    return clCreateContextFromType(host, properties, GPU, notify, data)


@call()
def clCreateContextFromType(host: Host, properties: int, type: int, notify: int, data: int) -> ClContext:
    if not type & (DEFAULT | GPU):
        raise ClError("DEVICE_NOT_FOUND")
    given = host.process.properties(properties)
    if others := given.keys() - {CONTEXT_PLATFORM, INTEROP_USER_SYNC}:
        raise NotModelledError(f"the context property {min(others):#x}, as for sharing with a graphics API,")
    return ClContext(as_list(given, properties))


@call()
def clGetContextInfo(host: Host, context: ClContext, query: Query) -> None:
    facts = numbered(
        0x1080,
        REFERENCE_COUNT=uints(context.references),
        DEVICES=words(host.device_handle),
        PROPERTIES=context.properties,
        NUM_DEVICES=uints(1),
    )
    host.process.answer(query, facts)


@call("clSetMemObjectDestructorCallback", "clSetProgramReleaseCallback")
def clSetContextDestructorCallback(host: Host, thing: ClObject, function: int, data: int) -> None:
    if not function:
        raise ClError("INVALID_VALUE")
    thing.destructors.append((function, thing.handle, data))


@call(*(f"clRetain{name}" for name in COUNTED))
def clRetain(host: Host, handle: int) -> None:
    host.objects.find(handle, COUNTED[host.name.removeprefix("clRetain")]).references += 1


@call(*(f"clRelease{name}" for name in COUNTED))
def clRelease(host: Host, handle: int) -> None:
    host.objects.release(host.objects.find(handle, COUNTED[host.name.removeprefix("clRelease")]))
