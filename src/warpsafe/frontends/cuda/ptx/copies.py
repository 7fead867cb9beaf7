"""`cp.async`, the copy from global to shared memory behind `memcpy_async` and pipelines.

A copy may write at any time before its wait. So it writes twice: ones in every bit when it is asked for, and the data
at the wait. An access on either side that nothing orders then races with it, and an early read gets no data.
"""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.memory import CACHE_HINT, address, atomic_access
from warpsafe.frontends.cuda.ptx.operation import Handler, Operation
from warpsafe.ir import Access, Builder, Constant, CopyStage, Op, Order, Register, Scope, Type, Value

CAPACITY = 64  # words under way in one lane; beyond it the oldest arrives, as it may on a GPU
TARGET, DATA, GROUP, ENTRY_SIZE = 0, 8, 12, 16
ZERO = Constant(Type.I32, 0)
ALL_GROUPS = Constant.of(Type.I32, -1)


class Queue:
    """A lane's ring of words that have yet to arrive."""

    def __init__(self, operation: Operation) -> None:
        machine = operation.machine
        self._entries = machine.private("copies", CAPACITY * ENTRY_SIZE)
        self._first, self._end, self._groups = (
            machine.private(f"{name} of copies", 4) for name in ("first", "end", "groups")
        )
        machine.epilogues["copies"] = lambda builder: self.wait(builder, ALL_GROUPS)

    def start(self, builder: Builder, target: Value, word: Value) -> None:
        first, end = builder.load(Type.I32, self._first), builder.load(Type.I32, self._end)
        with builder.when(builder.op(Op.EQ, builder.op(Op.SUB, end, first), CAPACITY)):
            self._arrive(builder, first)
        entry = self._entry(builder, end)
        for offset, value in ((TARGET, target), (DATA, word), (GROUP, builder.load(Type.I32, self._groups))):
            builder.store(builder.offset(entry, offset), value)
        builder.store(self._end, builder.op(Op.ADD, end, 1))
        builder.store(target, word, Access(copy_stage=CopyStage.START))

    def commit(self, builder: Builder) -> None:
        builder.store(self._groups, builder.op(Op.ADD, builder.load(Type.I32, self._groups), 1))

    def wait(self, builder: Builder, newest_left: Value) -> None:
        """For all but that many of the committed groups."""
        limit = builder.op(Op.SUB, builder.load(Type.I32, self._groups), newest_left)
        with builder.count(builder.load(Type.I32, self._first), builder.load(Type.I32, self._end)) as index:
            group = builder.load(Type.I32, builder.offset(self._entry(builder, index), GROUP))
            with builder.when(builder.op(Op.SLT, group, limit)):
                self._arrive(builder, index)

    def _arrive(self, builder: Builder, index: Value) -> None:
        entry = self._entry(builder, index)
        target = builder.load(Type.I64, builder.offset(entry, TARGET))
        builder.store(target, builder.load(Type.I32, builder.offset(entry, DATA)), Access(copy_stage=CopyStage.END))
        builder.store(self._first, builder.op(Op.ADD, index, 1))

    def _entry(self, builder: Builder, index: Value) -> Value:
        return builder.offset(self._entries, builder.op(Op.AND, index, CAPACITY - 1), ENTRY_SIZE)


def _asynchronous(operation: Operation) -> Sequence[Value]:
    operation.require("async")
    builder, queue = operation.builder, Queue(operation)
    match operation.require("ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier"):
        case "commit_group":
            queue.commit(builder)
        case "wait_group":
            queue.wait(builder, *operation.operands(Type.I32))
        case "wait_all":
            queue.commit(builder)
            queue.wait(builder, ZERO)
        case "mbarrier":
            operation.require("arrive")
            queue.wait(builder, ALL_GROUPS)
            arrivals = Constant(Type.I64, int(bool(operation.take("noinc"))))
            access = replace(atomic_access(Order.RELEASE, Scope.WORKGROUP), combine=Op.ADD)
            builder.emit(
                Op.UPDATE, Type.I64, address(operation, *operation.operands(Type.I64)), arrivals, detail=access
            )
        case _:
            _copy(operation, queue)
    return []


def _copy(operation: Operation, queue: Queue) -> None:
    """A fourth operand is how many bytes are read, or a predicate for none. The rest are zeros."""
    operation.modifiers = [word for word in operation.modifiers if not CACHE_HINT.fullmatch(word)]
    operation.require("global")
    builder, rest = operation.builder, operation.sources[3:4]
    target, source, size, *given = operation.operands(Type.I64, Type.I64, Type.I32, *[Type.I32] * len(rest))
    target, readable = address(operation, target), given[0] if given else size
    if rest and rest[0].type is Type.BOOL:
        readable = builder.select(rest[0], ZERO, size)
    word = Register(Type.I32)
    with builder.count(ZERO, size, 4) as at:
        builder.assign(word, ZERO)
        is_whole = builder.op(Op.ULE, builder.op(Op.ADD, at, 4), readable)
        with builder.when(is_whole):
            builder.assign(word, builder.load(Type.I32, builder.offset(source, at)))
        with builder.count(at, builder.select(is_whole, at, readable)) as index:
            byte = builder.resize(builder.load(Type.I8, builder.offset(source, index)), Type.I32)
            builder.assign(word, builder.op(Op.OR, word, builder.op(Op.SHL, byte, builder.op(Op.MUL, index, 8))))
        queue.start(builder, builder.offset(target, at), word)


INSTRUCTIONS: dict[str, Handler] = {"cp": _asynchronous}
