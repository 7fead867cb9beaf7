"""The accesses of one bulk copy. The thread that starts it makes them all, through the async proxy."""

from dataclasses import replace

from warpsafe.frontends.cuda.ptx.memory import ALLOWED, update
from warpsafe.frontends.cuda.ptx.operation import TYPES, PtxOperation
from warpsafe.ir import Access, Constant, Op, Register, Space, Type, Value
from warpsafe.ir.ops import Queue

WORD = Type.I64
WHOLE = Constant(Type.I64, WORD.size)
BULK = Access(is_copy=True, in_async_proxy=True, spans_rows=True)
REDUCTIONS = ("add", "min", "max", "inc", "dec", "and", "or", "xor")


class Mover:
    """It moves a word at a time. At a tensor's edge, only the first `count` bytes of one are there."""

    def __init__(self, operation: PtxOperation, source: Space, target: Space) -> None:
        self._operation = operation
        self.builder = operation.builder
        self.reduction = operation.require(*REDUCTIONS) if operation.take("reduce") else ""
        self.is_signalled = target is Space.SHARED
        reads, writes = [Queue.SIGNALLED] * 2 if self.is_signalled else (Queue.BULK_READS, Queue.BULK_WRITES)
        self._reading = replace(BULK, queue=reads, within=ALLOWED[source])
        # A tile may be larger than what the kernel has put there.
        self._writing = replace(BULK, queue=writes, within=ALLOWED[target], incidental=True)
        self._updating = replace(BULK, queue=writes, atomic=True)

    def read(self, source: Value, count: Value = WHOLE, fill: Value | None = None) -> Value:
        builder = self.builder
        if count == WHOLE:
            return builder.load(WORD, source, self._reading)
        word = Register(WORD)
        is_whole = builder.op(Op.EQ, count, WHOLE)
        builder.assign(word, builder.op(Op.SHL, fill or Constant(WORD, 0), builder.op(Op.MUL, count, 8)))
        with builder.when(is_whole):
            builder.assign(word, builder.load(WORD, source, self._reading))
        with builder.count(builder.select(is_whole, count, Constant(WORD, 0)), count) as index:
            byte = builder.resize(builder.load(Type.I8, builder.offset(source, index), self._reading), WORD)
            builder.assign(word, builder.op(Op.OR, word, builder.op(Op.SHL, byte, builder.op(Op.MUL, index, 8))))
        return word

    def write(self, target: Value, word: Value, count: Value = WHOLE) -> None:
        builder = self.builder
        if count == WHOLE:
            builder.store(target, word, self._writing)
            return
        is_whole = builder.op(Op.EQ, count, WHOLE)
        with builder.when(is_whole):
            builder.store(target, word, self._writing)
        with builder.count(builder.select(is_whole, count, Constant(WORD, 0)), count) as index:
            builder.store(builder.offset(target, index), self._part(word, index, Type.I8), self._writing)

    def reduce(self, target: Value, word: Value, type: str, count: Value = WHOLE) -> None:
        """Each element is a relaxed atomic."""
        builder = self.builder
        element = Type.integer(TYPES[type].register.bits)
        with builder.count(Constant(WORD, 0), count, element.size) as index:
            sources = [builder.offset(target, index), self._part(word, index, element)]
            update(
                PtxOperation(builder, self._operation.machine, f"red.{self.reduction}.{type}", sources), self._updating
            )

    def _part(self, word: Value, index: Value, type: Type) -> Value:
        return self.builder.resize(self.builder.op(Op.LSHR, word, self.builder.op(Op.MUL, index, 8)), type)
