"""Copies that a struct describes, and those to and from arrays."""

from collections.abc import Sequence

from warpsafe.hosts.cuda.arrays import CudaArray
from warpsafe.hosts.cuda.calls.copies import submit
from warpsafe.hosts.cuda.interface import CudaError, call, is_drivers
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.cuda.transfers import DEVICE_TO_DEVICE, INFERRED, Box, Copy, copy
from warpsafe.hosts.shim.signatures import Int
from warpsafe.ir import Dim3

ON_HOST, ON_DEVICE, IN_ARRAY, ANYWHERE = range(1, 5)  # as `CUmemorytype` numbers them


def _box(
    runtime: Runtime, array: int, corner: Dim3, size: Dim3, address: int = 0, pitch: int = 0, rows: int = 0
) -> Box:
    """In an array, or else in pitched memory. Widths count bytes."""
    if array:
        return runtime.find(array, CudaArray).box(corner, size)
    (x, y, z), (width, height, depth) = corner, size
    return Box(address + x + (y + z * rows) * pitch, width, height, pitch, depth, rows * pitch)


def copy_in_3d(runtime: Runtime, parameters: int) -> Copy:
    if is_drivers(runtime.name):
        *numbers, width, height, depth = runtime.peer.load(parameters, "4Qi6Q" * 2 + "3Q")
        sides = ((*each[:3], *each[4:8], *each[9:]) for each in (numbers[11:], numbers[:11]))
        return _drivers_copy(runtime, *sides, size=(width, height, depth))
    *numbers, width, height, depth, kind = runtime.peer.load(parameters, "19Qi")
    # Where an array takes part, the width counts its texels, as does its own x.
    texel = max((runtime.find(each, CudaArray).format.size for each in (numbers[0], numbers[8]) if each), default=1)

    def box(array: int, x: int, y: int, z: int, address: int, pitch: int, _: int, rows: int) -> Box:
        corner = (x * texel if array else x, y, z)
        return _box(runtime, array, corner, (width * texel, height, depth), address, pitch, rows)

    return copy(runtime, box(*numbers[8:]), box(*numbers[:8]), kind)


def _copy_in_2d(runtime: Runtime, parameters: int) -> Copy:
    *numbers, width, height = runtime.peer.load(parameters, "2Qi4Q" * 2 + "2Q")
    sides = ((*each[:2], 0, *each[2:], 0) for each in (numbers[7:], numbers[:7]))
    return _drivers_copy(runtime, *sides, size=(width, height, 1))


def _drivers_copy(runtime: Runtime, *sides: Sequence[int], size: Dim3) -> Copy:
    def box(x: int, y: int, z: int, place: int, host: int, device: int, array: int, pitch: int, rows: int) -> Box:
        if not ON_HOST <= place <= ANYWHERE or (place == IN_ARRAY and not array):
            raise CudaError("InvalidValue", "it is not told where its memory lies")
        address = host if place == ON_HOST else device
        return _box(
            runtime, array if place == IN_ARRAY else 0, (x, y, z), size, address, pitch or size[0], rows or size[1]
        )

    to, source = (box(*each) for each in sides)
    return copy(runtime, to, source, INFERRED)


def _in_rows(runtime: Runtime, handle: int, x: int, y: int, size: int) -> Box:
    """It may go on from one row to the next."""
    array = runtime.find(handle, CudaArray)
    return Box(array.allocation.address + x + y * array.pitch, size)


def _stream(runtime: Runtime, given: int) -> int | None:
    """The blocking twin of an asynchronous call has no such parameter."""
    return given if runtime.name.endswith("Async") else None


@call("cudaMemcpy3DAsync", "cuMemcpy3D", "cuMemcpy3DAsync")
def cudaMemcpy3D(runtime: Runtime, parameters: int, stream: int) -> None:
    submit(runtime, copy_in_3d(runtime, parameters), _stream(runtime, stream))


@call("cuMemcpy2DUnaligned", "cuMemcpy2DAsync")
def cuMemcpy2D(runtime: Runtime, parameters: int, stream: int) -> None:
    submit(runtime, _copy_in_2d(runtime, parameters), _stream(runtime, stream))


@call("cudaMemcpyToArrayAsync")
def cudaMemcpyToArray(
    runtime: Runtime, to: int, x: int, y: int, source: int, size: int, kind: Int, stream: int
) -> None:
    submit(runtime, copy(runtime, _in_rows(runtime, to, x, y, size), Box(source, size), kind), _stream(runtime, stream))


@call("cudaMemcpyFromArrayAsync")
def cudaMemcpyFromArray(
    runtime: Runtime, to: int, source: int, x: int, y: int, size: int, kind: Int, stream: int
) -> None:
    submit(runtime, copy(runtime, Box(to, size), _in_rows(runtime, source, x, y, size), kind), _stream(runtime, stream))


@call("cuMemcpyHtoAAsync", "cuMemcpyDtoA")
def cuMemcpyHtoA(runtime: Runtime, to: int, offset: int, source: int, size: int, stream: int) -> None:
    cudaMemcpyToArray(runtime, to, offset, 0, source, size, INFERRED, stream)


@call("cuMemcpyAtoHAsync", "cuMemcpyAtoD")
def cuMemcpyAtoH(runtime: Runtime, to: int, source: int, offset: int, size: int, stream: int) -> None:
    cudaMemcpyFromArray(runtime, to, source, offset, 0, size, INFERRED, stream)


@call("cudaMemcpy2DToArrayAsync")
def cudaMemcpy2DToArray(
    runtime: Runtime, to: int, x: int, y: int, source: int, pitch: int, width: int, rows: int, kind: Int, stream: int
) -> None:
    target = runtime.find(to, CudaArray).box((x, y, 0), (width, rows, 1))
    submit(runtime, copy(runtime, target, Box(source, width, rows, pitch), kind), _stream(runtime, stream))


@call("cudaMemcpy2DFromArrayAsync")
def cudaMemcpy2DFromArray(
    runtime: Runtime, to: int, pitch: int, source: int, x: int, y: int, width: int, rows: int, kind: Int, stream: int
) -> None:
    origin = runtime.find(source, CudaArray).box((x, y, 0), (width, rows, 1))
    submit(runtime, copy(runtime, Box(to, width, rows, pitch), origin, kind), _stream(runtime, stream))


@call()
def cudaMemcpy2DArrayToArray(
    runtime: Runtime, to: int, x: int, y: int, source: int, left: int, top: int, width: int, rows: int
) -> None:
    target = runtime.find(to, CudaArray).box((x, y, 0), (width, rows, 1))
    origin = runtime.find(source, CudaArray).box((left, top, 0), (width, rows, 1))
    submit(runtime, copy(runtime, target, origin, DEVICE_TO_DEVICE))
