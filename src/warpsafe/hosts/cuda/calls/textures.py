"""Arrays, textures and surfaces, in the runtime's forms and in the driver's."""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.textures import ChannelKind, TextureDescriptor
from warpsafe.hosts.cuda.arrays import (
    FOR_SURFACES,
    CudaArray,
    Format,
    Sampling,
    new_array,
    new_handle,
    over_memory,
    sampled,
)
from warpsafe.hosts.cuda.calls.memory import freeable
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.heap import Home
from warpsafe.hosts.cuda.interface import CudaError, Extent, call, is_drivers
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.signatures import Unsigned

ARRAY, MIPMAPPED, LINEAR, PITCHED = range(4)  # the kinds of resource
READS_INTEGERS, IS_NORMALIZED, IS_SRGB, IS_SEAMLESS = 1, 2, 0x10, 0x40  # the driver's flags of a texture
DRIVERS_FORMATS = {
    **{1: (1, ChannelKind.UNSIGNED), 2: (2, ChannelKind.UNSIGNED), 3: (4, ChannelKind.UNSIGNED)},
    **{
        8: (1, ChannelKind.SIGNED),
        9: (2, ChannelKind.SIGNED),
        10: (4, ChannelKind.SIGNED),
        16: (2, ChannelKind.FLOAT),
        32: (4, ChannelKind.FLOAT),
    },
}


def _runtimes_format(numbers: Sequence[int]) -> Format:
    *bits, kind = numbers
    if kind not in list(ChannelKind):
        raise NotModelledError(f"the format `{member_name('cudaChannelFormatKind', kind) or kind}`")
    channels = bits.count(bits[0])
    is_regular = not any(bits[channels:]) and bits[0] % 8 == 0
    return Format(channels if is_regular else 0, bits[0] // 8, ChannelKind(kind)).checked()


def _drivers_format(number: int, channels: int) -> Format:
    if number not in DRIVERS_FORMATS:
        raise NotModelledError(f"the format `{member_name('CUarray_format_enum', number) or number}`")
    return Format(channels, *DRIVERS_FORMATS[number]).checked()


@call()
def cudaMallocArray(runtime: Runtime, result: int, format: int, width: int, height: int, flags: Unsigned) -> None:
    cudaMalloc3DArray(runtime, result, format, (width, height, 0), flags)


@call()
def cudaMalloc3DArray(runtime: Runtime, result: int, format: int, extent: Extent, flags: Unsigned) -> None:
    runtime.give(result, new_array(runtime, _runtimes_format(runtime.peer.load(format, "5i")), extent, flags))


@call()
def cuArrayCreate(runtime: Runtime, result: int, description: int) -> None:
    width, height, *format = runtime.peer.load(description, "2Q2I")
    runtime.give(result, new_array(runtime, _drivers_format(*format), (width, height, 0), FOR_SURFACES))


@call()
def cuArray3DCreate(runtime: Runtime, result: int, description: int) -> None:
    width, height, depth, *format, flags = runtime.peer.load(description, "3Q3I")
    runtime.give(result, new_array(runtime, _drivers_format(*format), (width, height, depth), flags))


@call("cuArrayDestroy")
def cudaFreeArray(runtime: Runtime, handle: int) -> None:
    """Its handle stays known, so that a later use is one of freed memory."""
    if handle:
        allocation = freeable(runtime, runtime.find(handle, CudaArray).allocation.address, Home.ARRAY)
        runtime.finish()
        runtime.heap.free(allocation, runtime.site)


@call()
def cudaArrayGetInfo(runtime: Runtime, format: int, extent: int, flags: int, handle: int) -> None:
    array = runtime.find(handle, CudaArray)
    channels, size, kind = array.format
    bits = [8 * size if channel < channels else 0 for channel in range(4)]
    for result, layout, values in (
        (format, "5i", (*bits, kind)),
        (extent, "3Q", array.extent),
        (flags, "I", [array.flags]),
    ):
        if result:
            runtime.store(result, layout, *values)


@call()
def cudaGetChannelDesc(runtime: Runtime, result: int, array: int) -> None:
    cudaArrayGetInfo(runtime, result, 0, 0, array)


def _resource(runtime: Runtime, description: int) -> TextureDescriptor:
    kind, handle = runtime.peer.load(description, "iQ")
    if kind == ARRAY:
        return runtime.find(handle, CudaArray).descriptor()
    if kind not in (LINEAR, PITCHED):
        raise NotModelledError("a mipmapped array") if kind == MIPMAPPED else CudaError("InvalidValue")
    has_drivers_form = is_drivers(runtime.name)
    *numbers, width, height, pitch = runtime.peer.load(description + 16, "2I3Q" if has_drivers_form else "5i3Q")
    format = _drivers_format(*numbers) if has_drivers_form else _runtimes_format(numbers)
    if kind == LINEAR:
        return over_memory(runtime, handle, format, width // format.size)
    return over_memory(runtime, handle, format, width, height, pitch or 1)


def _create_texture(runtime: Runtime, result: int, resource: int, view: int, flags: int, sampling: Sampling) -> None:
    for is_asked, what in ((view, "a view"), (flags & IS_SRGB, "sRGB"), (flags & IS_SEAMLESS, "seamless filtering")):
        if is_asked:
            raise NotModelledError(f"a texture with {what}")
    runtime.store(result, "Q", new_handle(runtime, sampled(_resource(runtime, resource), sampling)))


@call()
def cudaCreateTextureObject(runtime: Runtime, result: int, resource: int, description: int, view: int) -> None:
    *modes, is_linear, reads_fractions, is_srgb = runtime.peer.load(description, "6i")
    *border, is_normalized, is_seamless = runtime.peer.load(description + 24, "5I24xi")
    sampling = Sampling(modes, bool(is_linear), bool(is_normalized), bool(reads_fractions), tuple(border))
    flags = (IS_SRGB if is_srgb else 0) | (IS_SEAMLESS if is_seamless else 0)
    _create_texture(runtime, result, resource, view, flags, sampling)


@call()
def cuTexObjectCreate(runtime: Runtime, result: int, resource: int, description: int, view: int) -> None:
    *modes, is_linear, flags = runtime.peer.load(description, "5i")
    border = runtime.peer.load(description + 40, "4I")
    sampling = Sampling(modes, bool(is_linear), bool(flags & IS_NORMALIZED), not flags & READS_INTEGERS, border)
    _create_texture(runtime, result, resource, view, flags, sampling)


@call("cuSurfObjectCreate")
def cudaCreateSurfaceObject(runtime: Runtime, result: int, resource: int) -> None:
    kind, handle = runtime.peer.load(resource, "iQ")
    if kind != ARRAY:
        raise CudaError("InvalidValue", "a surface needs an array")
    runtime.store(result, "Q", new_handle(runtime, runtime.find(handle, CudaArray).descriptor()))


@call("cudaDestroySurfaceObject", "cuTexObjectDestroy", "cuSurfObjectDestroy")
def cudaDestroyTextureObject(runtime: Runtime, handle: int) -> None:
    if handle:
        runtime.heap.free(freeable(runtime, handle, Home.DESCRIPTOR), runtime.site)
