"""Asynchronous copies, and their events.

An event is a number that the lanes of a group count alike, and the tag of its copies. The events that nobody has waited
for are bits of one word, so a copy that is never waited for can hide behind another, 64 events later.
"""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.types import Scalar, Vector
from warpsafe.frontends.opencl.agreement import Agreement, meet
from warpsafe.frontends.opencl.work_items import group_lanes
from warpsafe.ir import (
    Access,
    Address,
    Breach,
    Builder,
    Constant,
    Function,
    Op,
    Register,
    Rule,
    Space,
    Type,
    Value,
    Variable,
)

COPY = Access(is_copy=True, is_collective=True)
EVENT = Type.I64
NO_EVENT = Constant(EVENT, 0)
NO_STRIDE = Breach(Rule.GROUP_FUNCTION, "gives `async_work_group_strided_copy` a stride of 0")
UNWAITED = Breach(Rule.GROUP_FUNCTION, "ends the kernel without waiting for an asynchronous copy")


class AsyncCopies:
    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._unfinished = Address(Variable("copies", Space.PRIVATE, EVENT.size, checked=False))
        self._latest = Address(Variable("events", Space.PRIVATE, EVENT.size, checked=False))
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
        if not self._is_used:
            return
        for block in [block for block in entry.blocks if block.end.op is Op.RETURN]:
            builder = Builder(entry, block.instructions.pop().position)
            last = builder.block
            builder.block = block
            builder.jump(last)
            builder.block = last
            builder.require(builder.op(Op.EQ, builder.load(EVENT, self._unfinished), 0), UNWAITED)
            builder.effect(Op.AWAIT_COPIES, NO_EVENT, Constant.of(EVENT, -1))
            builder.leave()

    def _start(self, builder: Builder, shared_event: Value) -> Value:
        number = builder.op(Op.ADD, builder.load(EVENT, self._latest), 1)
        builder.store(self._latest, number)
        event = builder.select(builder.op(Op.EQ, shared_event, 0), number, shared_event)
        builder.store(self._unfinished, builder.op(Op.OR, builder.load(EVENT, self._unfinished), _bit(builder, event)))
        builder.effect(Op.COMMIT_COPIES, event)
        return event

    def _wait(self, call: BuiltinCall) -> None:
        """Afterwards any lane may read what was copied, and overwrite where it came from. Nothing else is ordered."""
        builder = call.builder
        (count, events) = call.scalars
        awaited = Register(EVENT)
        builder.assign(awaited, NO_EVENT)
        meet(builder)  # so that no copy ends while a lane is still before the wait
        with builder.count(Constant(count.type, 0), builder.op(Op.SMAX, count, 0)) as index:
            event = builder.load(EVENT, builder.offset(events, index, EVENT.size))
            builder.assign(awaited, builder.op(Op.OR, awaited, _bit(builder, event)))
            builder.effect(Op.AWAIT_COPIES, event, event)
        self._agreement.require(call, [count, awaited])
        unfinished = builder.load(EVENT, self._unfinished)
        builder.store(self._unfinished, builder.op(Op.AND, unfinished, builder.op(Op.XOR, awaited, -1)))
        meet(builder)


def _bit(builder: Builder, event: Value) -> Value:
    return builder.select(builder.op(Op.EQ, event, 0), NO_EVENT, builder.op(Op.SHL, Constant(EVENT, 1), event))


def _copy(call: BuiltinCall) -> None:
    builder = call.builder
    (target, source, count, *stride, _) = call.scalars
    type, width = call.pointee
    size = Vector(Scalar(type), width).size
    if stride:
        builder.forbid(builder.op(Op.EQ, stride[0], 0), NO_STRIDE)
    is_gather = call.signature.startswith("PU3AS3")
    # A lane copies its neighbour's elements. With its own, a missing barrier or wait would not show as a race.
    lanes = group_lanes(builder)
    first = builder.op(Op.UREM, builder.op(Op.ADD, builder.query(Op.LOCAL_INDEX), 1), lanes)
    with builder.count(builder.resize(first, Type.I64), count, builder.resize(lanes, Type.I64)) as index:
        spread = builder.op(Op.MUL, index, stride[0]) if stride else index
        read = builder.offset(source, spread if is_gather else index, size)
        written = builder.offset(target, index if is_gather else spread, size)
        for component in range(width):
            access = COPY if component else replace(COPY, align=size)
            value = builder.load(type, builder.offset(read, component, type.size), access)
            builder.store(builder.offset(written, component, type.size), value, access)
