"""Tensor maps, which are opaque, and so have warpsafe's own layout."""

from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.parameters import tensor_map_of
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.shim.signatures import Int, Unsigned
from warpsafe.ir.tensor_maps import MAP_BYTES, TensorMap


def _store(runtime: Runtime, result: int, tensor: TensorMap) -> None:
    if not runtime.device.is_hopper:
        raise CudaError("NotSupported", "tensor maps need compute capability 9.0, as with --target H100")
    if problem := next(tensor.problems(), ""):
        raise CudaError("InvalidValue", problem)
    runtime.store(result, f"{MAP_BYTES}s", tensor.packed())


@call()
def cuTensorMapEncodeTiled(
    runtime: Runtime,
    result: int,
    type: Int,
    rank: Unsigned,
    data: int,
    size: int,
    strides: int,
    box: int,
    steps: int,
    interleave: Int,
    swizzle: Int,
    promotion: Int,
    fill: Int,
) -> None:
    given = (type, rank, data, size, strides, box, steps, interleave, swizzle, promotion, fill)
    _store(runtime, result, tensor_map_of(runtime.peer, given))


@call()
def cuTensorMapReplaceAddress(runtime: Runtime, place: int, data: int) -> None:
    _store(runtime, place, TensorMap.unpacked(runtime.peer.read(place, MAP_BYTES).tobytes())._replace(data=data))
