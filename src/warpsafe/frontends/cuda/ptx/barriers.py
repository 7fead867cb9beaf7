"""A block's 16 numbered barriers, and a warp's own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.clusters import cluster_barrier
from warpsafe.frontends.cuda.ptx.machine import WARP_SIZE
from warpsafe.frontends.cuda.ptx.memory import ORDERED
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Rule, Scope, Space, Sync, Type, Value

WITHIN_A_BLOCK = ORDERED | Space.IMAGE  # between blocks, PTX orders surfaces only with a proxy fence
BLOCK = Sync(WITHIN_A_BLOCK, Scope.WORKGROUP)
BARRIER_COUNT = 16
EVERYONE = Constant(Type.I32, 0)
BAD_NUMBER = Breach(Rule.BARRIER_OPERAND, "names barrier {}, and a block has only 0 to 15")
BAD_COUNT = Breach(Rule.BARRIER_OPERAND, "gives a barrier a count of {}, which is no multiple of 32")
NO_COUNT = Breach(Rule.BARRIER_OPERAND, "arrives at a barrier with a count of 0")


def _barrier(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    if operation.take("warp"):
        operation.require("sync")
        builder.effect(Op.MEET, *operation.operands(Type.I32), detail=Sync(WITHIN_A_BLOCK, Scope.SUBGROUP))
        return []
    if operation.take("cluster"):
        cluster_barrier(operation)
        return []
    operation.take("cta")
    is_aligned = bool(operation.take("aligned")) or operation.name == "bar"
    kind = operation.require("sync", "arrive", "red")
    sync = replace(BLOCK, is_aligned=is_aligned, is_vote=kind == "red")
    votes = [Type.BOOL] if kind == "red" else []
    has_count = kind == "arrive" or len(operation.sources) > 1 + len(votes)
    counts = [Type.I32] if has_count else []
    number, *rest = operation.operands(Type.I32, *counts, *votes)
    count = rest[0] if has_count else EVERYONE
    builder.effect(Op.REQUIRE_BELOW, number, Constant(Type.I32, BARRIER_COUNT), detail=BAD_NUMBER)
    builder.require_of(builder.op(Op.EQ, builder.op(Op.UREM, count, WARP_SIZE), 0), count, BAD_COUNT)
    if kind == "arrive":
        builder.forbid(builder.op(Op.EQ, count, 0), NO_COUNT)
        builder.effect(Op.COUNTED_ARRIVAL, number, count, detail=sync)
        return []

    def wait() -> None:
        if is_aligned and not has_count:
            _wait_for_all(builder, number, sync)
        else:
            builder.effect(Op.COUNTED_BARRIER, number, count, detail=sync)

    if kind == "red":
        return [_tally(operation, number, rest[-1], wait)]
    wait()
    return []


def _wait_for_all(builder: Builder, number: Value, sync: Sync) -> None:
    """Barrier 0 is `__syncthreads`. The number is often a parameter, and then inlining settles the branch."""
    with builder.when(builder.op(Op.EQ, number, 0)):
        builder.effect(Op.BARRIER, detail=BLOCK)
    with builder.when(builder.op(Op.NE, number, 0)):
        builder.effect(Op.COUNTED_BARRIER, number, EVERYONE, detail=sync)


def _tally(operation: PtxOperation, number: Value, vote: Value, wait: Callable[[], None]) -> Value:
    builder = operation.builder
    kind = operation.require("popc", "and", "or")
    tallies = operation.machine.scratch("tallies", Space.SHARED, 4 * BARRIER_COUNT, checked=False)
    tally = builder.offset(tallies, builder.op(Op.AND, number, BARRIER_COUNT - 1), 4)
    counted = builder.resize(operation.negation(vote) if kind == "and" else vote, Type.I32)
    builder.store(tally, Constant(Type.I32, 0))
    wait()
    builder.emit(Op.UPDATE, Type.I32, tally, counted, detail=Access(atomic=True, combine=Op.ADD))
    wait()
    total = builder.load(Type.I32, tally)
    wait()
    return total if kind == "popc" else builder.op(Op.EQ if kind == "and" else Op.NE, total, 0)


INSTRUCTIONS: dict[str, Handler] = {"bar": _barrier, "barrier": _barrier}
