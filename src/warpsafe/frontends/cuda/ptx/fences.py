"""`fence` and `membar`, also between proxies."""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.memory import ORDERED, ORDERS, SCOPES, SPACES, ignore
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Access, Constant, Op, Order, Space, Sync, Type, Value
from warpsafe.ir.tensor_maps import Field

FENCE_MARK = Access(atomic=True)  # of `Field.IS_UNFENCED`


def _fence(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    if operation.take("proxy"):
        return _proxy_fence(operation)
    if operation.take("mbarrier_init"):
        operation.modifiers.append("sync_restrict::shared::cta")
    is_restricted = operation.take("sync_restrict::shared::cta", "sync_restrict::shared::cluster")
    is_sequential = operation.name == "membar" or operation.take("sc")
    order = Order.SEQ_CST if is_sequential else ORDERS[operation.take("acq_rel", "acquire", "release") or "acq_rel"]
    scope = operation.require(*SCOPES)
    spaces = Space.SHARED if is_restricted else ORDERED
    operation.machine.cluster.is_used |= scope == "cluster" and not is_restricted
    builder.effect(Op.FENCE, detail=Sync(spaces, SCOPES[scope], order, is_cluster_wide=scope == "cluster"))
    return []


def is_unfenced(operation: PtxOperation, tensor_map: Value) -> Value:
    """A map that is a parameter or a constant needs no fence, whoever wrote its bytes."""
    builder = operation.builder
    mark = builder.load(Type.I32, builder.offset(tensor_map, Field.IS_UNFENCED), Access(unchecked=True))
    is_marked = builder.op(Op.FREEZE, builder.op(Op.EQ, mark, 1))
    return builder.op(Op.AND, is_marked, operation.machine.lies_in(builder, tensor_map, Space.GLOBAL))


def _proxy_fence(operation: PtxOperation) -> Sequence[Value]:
    """No memory has two addresses, so a fence for aliases has nothing to do."""
    kind = operation.require("async", "async::generic", "tensormap::generic", "alias")
    if kind == "tensormap::generic" and operation.take("acquire"):
        builder = operation.builder
        (tensor_map, _) = operation.operands(Type.I64, Type.I32)
        with builder.when(is_unfenced(operation, tensor_map)):
            builder.store(builder.offset(tensor_map, Field.IS_UNFENCED), Constant(Type.I32, 0), FENCE_MARK)
    if not kind.startswith("async"):
        return ignore(operation)
    spaces = Space.SHARED if kind == "async::generic" else SPACES.get(operation.take(*SPACES), ORDERED)
    operation.builder.effect(Op.PROXY_FENCE, Constant(Type.I32, spaces))
    return ignore(operation) if kind == "async::generic" else []


INSTRUCTIONS: dict[str, Handler] = {"fence": _fence, "membar": _fence}
