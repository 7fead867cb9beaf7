"""A block's 16 numbered barriers, and the barriers that live in shared memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.memory import ORDERED, ORDERS, address, atomic_access
from warpsafe.frontends.cuda.ptx.operation import Handler, Operation
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Access, Builder, Constant, Op, Scope, Space, Sync, Type, Value

WITHIN_A_BLOCK = ORDERED | Space.IMAGE  # between blocks, PTX orders surfaces only with a proxy fence
BLOCK = Sync(WITHIN_A_BLOCK, Scope.WORKGROUP)
BARRIER_COUNT = 16
EVERYONE = Constant(Type.I32, 0)


def _barrier(operation: Operation) -> Sequence[Value]:
    builder = operation.builder
    if operation.take("warp"):
        operation.require("sync")
        builder.effect(Op.MEET, *operation.operands(Type.I32), detail=Sync(WITHIN_A_BLOCK, Scope.SUBGROUP))
        return []
    operation.take("cta")
    is_aligned = bool(operation.take("aligned")) or operation.name == "bar"
    kind = operation.require("sync", "arrive", "red")
    if kind == "arrive":
        builder.effect(Op.COUNTED_ARRIVAL, *operation.operands(Type.I32, Type.I32), detail=BLOCK)
        return []
    votes = [Type.BOOL] * (kind == "red")
    has_count = len(operation.sources) > 1 + len(votes)
    number, *rest = operation.operands(*[Type.I32] * (1 + has_count), *votes)

    def wait() -> None:
        if is_aligned and not has_count:
            _wait_for_all(builder, number)
        else:
            builder.effect(Op.COUNTED_BARRIER, number, rest[0] if has_count else EVERYONE, detail=BLOCK)

    if kind == "red":
        return [_tally(operation, number, rest[-1], wait)]
    wait()
    return []


def _wait_for_all(builder: Builder, number: Value) -> None:
    """Barrier 0 is `__syncthreads`. The number is often a parameter, and then inlining settles the branch."""
    with builder.when(builder.op(Op.EQ, number, 0)):
        builder.effect(Op.BARRIER, detail=BLOCK)
    with builder.when(builder.op(Op.NE, number, 0)):
        builder.effect(Op.COUNTED_BARRIER, number, EVERYONE, detail=BLOCK)


def _tally(operation: Operation, number: Value, vote: Value, wait: Callable[[], None]) -> Value:
    builder, kind = operation.builder, operation.require("popc", "and", "or")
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


def _memory_barrier(operation: Operation) -> Sequence[Value]:
    """The low word counts the arrivals of all phases, and the high word holds how many make one phase."""
    builder, kind = operation.builder, operation.require("init", "inval", "arrive", "test_wait", "try_wait")
    operation.take("cta")
    if not 1 <= len(operation.sources) <= 3:
        raise operation.refusal()
    word, *operands = operation.operands(*[Type.I64] * len(operation.sources))
    word = address(operation, word)
    if kind in ("init", "inval"):
        builder.store(word, builder.op(Op.SHL, operands[0], 32) if operands else Constant(Type.I64, 0))
        return []
    default = "release" if kind == "arrive" else "acquire"
    access = atomic_access(ORDERS[operation.take(default, "relaxed") or default], Scope.WORKGROUP)
    if kind == "arrive":
        operation.take("noComplete")
        count = operands[0] if operands else Constant(Type.I64, 1)
        return [builder.emit(Op.UPDATE, Type.I64, word, count, detail=replace(access, combine=Op.ADD))]
    if not operands:
        raise operation.refusal()
    awaited = builder.resize(operands[0], Type.BOOL) if operation.take("parity") else _parity(builder, operands[0])
    return [builder.op(Op.XOR, _parity(builder, builder.load(Type.I64, word, access)), awaited)]


def _parity(builder: Builder, state: Value) -> Value:
    """Of the phase that is under way."""
    return builder.resize(builder.op(Op.UDIV, *reinterpret(builder, [state], [Type.I32] * 2)), Type.BOOL)


INSTRUCTIONS: dict[str, Handler] = {"bar": _barrier, "barrier": _barrier, "mbarrier": _memory_barrier}
