"""Asynchronous copies, and their events.

A copy is made when it is asked for, so an access that comes before the wait races with it. An event is one bit of the
lane's word of unfinished copies; beyond 64 at once, copies are made but not tracked.
"""

from collections.abc import Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.types import Scalar, Vector
from warpsafe.frontends.opencl.agreement import Agreement, meet
from warpsafe.frontends.opencl.work_items import group_lanes
from warpsafe.ir import (
    Address,
    Breach,
    Builder,
    Constant,
    Function,
    Op,
    Register,
    Scope,
    Space,
    Sync,
    Type,
    Value,
    Variable,
)

EVENT = Type.I64
NO_EVENT = Constant(EVENT, 0)
UNWAITED = Breach("ends the kernel without waiting for an asynchronous copy")


class AsyncCopies:
    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._unfinished = Address(Variable("copies", Space.PRIVATE, EVENT.size))
        self._is_used = False

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        if call.name in ("async_work_group_copy", "async_work_group_strided_copy"):
            self._is_used = True
            agrees = self._agreement.require(call, call.scalars)
            meet(call.builder)
            with call.builder.when(agrees):
                _copy(call)
            return [self._start(call.builder, call.scalars[-1])]
        if call.name == "wait_group_events":
            self._wait(call)
            return []
        return [] if call.name == "prefetch" else None

    def finish(self, entry: Function) -> None:
        """Makes each of the kernel's returns require that no copy is left."""
        for block in [block for block in entry.blocks if self._is_used and block.end.op is Op.RETURN]:
            builder = Builder(entry, block.instructions.pop().position)
            last, builder.block = builder.block, block
            builder.jump(last)
            builder.block = last
            builder.effect(Op.ASSERT, builder.op(Op.EQ, builder.load(EVENT, self._unfinished), 0), detail=UNWAITED)
            builder.leave()

    def _start(self, builder: Builder, shared_event: Value) -> Value:
        unfinished = builder.load(EVENT, self._unfinished)
        free = builder.op(Op.XOR, unfinished, -1)
        lowest_free = builder.op(Op.AND, free, maths.negate(builder, free))
        event = builder.select(builder.op(Op.EQ, shared_event, 0), lowest_free, shared_event)
        builder.store(self._unfinished, builder.op(Op.OR, unfinished, event))
        return event

    def _wait(self, call: BuiltinCall) -> None:
        builder, (count, events) = call.builder, call.scalars
        awaited = Register(EVENT)
        builder.assign(awaited, NO_EVENT)
        with builder.count(Constant(count.type, 0), builder.op(Op.SMAX, count, 0)) as index:
            event = builder.load(EVENT, builder.offset(events, index, EVENT.size))
            builder.assign(awaited, builder.op(Op.OR, awaited, event))
        self._agreement.require(call, [count, awaited])
        unfinished = builder.load(EVENT, self._unfinished)
        builder.store(self._unfinished, builder.op(Op.AND, unfinished, builder.op(Op.XOR, awaited, -1)))
        # Any lane may now read what was copied, and overwrite where it came from.
        builder.effect(Op.BARRIER, detail=Sync(Space.GLOBAL | Space.SHARED, Scope.WORKGROUP))


def _copy(call: BuiltinCall) -> None:
    builder, (target, source, count, *stride, _) = call.builder, call.scalars
    type, width = call.pointee
    size = Vector(Scalar(type), width).size
    is_gather = call.signature.startswith("PU3AS3")
    # A lane copies its neighbour's elements. With its own, a missing barrier or wait would not show as a race.
    lanes = group_lanes(builder)
    first = builder.op(Op.UREM, builder.op(Op.ADD, builder.query(Op.LOCAL_INDEX), 1), lanes)
    with builder.count(builder.resize(first, Type.I64), count, builder.resize(lanes, Type.I64)) as index:
        spread = builder.op(Op.MUL, index, stride[0]) if stride else index
        read = builder.offset(source, spread if is_gather else index, size)
        written = builder.offset(target, index if is_gather else spread, size)
        for component in range(width):
            value = builder.load(type, builder.offset(read, component, type.size))
            builder.store(builder.offset(written, component, type.size), value)
