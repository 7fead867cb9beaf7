"""What a whole workgroup does together: collectives and asynchronous copies."""

import re
from collections.abc import Sequence

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.types import Scalar, Vector
from warpsafe.frontends.opencl.atomics import combiner
from warpsafe.frontends.opencl.subgroups import identity, truth
from warpsafe.frontends.opencl.work_items import group_lanes, linear
from warpsafe.ir import Address, Builder, Constant, Op, Register, Scope, Space, Sync, Type, Value, Variable

ARITHMETIC = re.compile(r"work_group_(reduce|scan_inclusive|scan_exclusive)_(add|min|max)")
VOTES = {"work_group_all": Op.AND, "work_group_any": Op.OR}
SLOTS = 4096  # one for each lane of the largest group that can be launched


class WorkGroups:
    def __init__(self) -> None:
        self._scratch: dict[int, Variable] = {}  # by the size of a slot

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        builder, name = call.builder, call.name
        if match := ARITHMETIC.fullmatch(name):
            (x,) = call.scalars
            return [self._scan(builder, x, combiner(match[2], x.type, signed=call.signed), match[1])]
        if name in VOTES:
            return [self._scan(builder, truth(builder, call.args[0][0]), VOTES[name], "reduce")]
        if name == "work_group_broadcast":
            return [self._broadcast(builder, *call.scalars)]
        if name in ("async_work_group_copy", "async_work_group_strided_copy"):
            _copy(call)
            return call.args[-1]
        if name == "wait_group_events":
            # Any lane may now read what was copied, and overwrite where it came from.
            builder.effect(Op.BARRIER, detail=Sync(Space.GLOBAL | Space.SHARED, Scope.WORKGROUP))
            return []
        return [] if name == "prefetch" else None

    def _slot(self, builder: Builder, type: Type, index: Value | int) -> Value:
        if type.size not in self._scratch:
            self._scratch[type.size] = Variable("collective", Space.SHARED, SLOTS * type.size, checked=False)
        return builder.offset(Address(self._scratch[type.size]), index, type.size)

    def _scan(self, builder: Builder, x: Value, combine: Op, kind: str) -> Value:
        lane, lanes = builder.query(Op.LOCAL_INDEX), group_lanes(builder)
        builder.store(self._slot(builder, x.type, lane), x)
        _meet(builder)
        with builder.when(builder.op(Op.EQ, lane, 0)):
            total = Register(x.type)
            builder.assign(total, x)
            if kind == "scan_exclusive":
                builder.store(self._slot(builder, x.type, 0), identity(combine, x.type))
            with builder.count(Constant(Type.I32, 1), lanes) as index:
                slot = self._slot(builder, x.type, index)
                with_this = builder.op(combine, total, builder.load(x.type, slot))
                builder.store(slot, total if kind == "scan_exclusive" else with_this)
                builder.assign(total, with_this)
        return self._share(builder, x.type, builder.op(Op.SUB, lanes, 1) if kind == "reduce" else lane)

    def _broadcast(self, builder: Builder, x: Value, *local_id: Value) -> Value:
        coordinates = [builder.resize(coordinate, Type.I32) for coordinate in local_id]
        source = linear(builder, coordinates, [builder.query(Op.GROUP_SIZE, axis) for axis in (0, 1)])
        builder.effect(Op.ASSERT, builder.op(Op.ULT, source, group_lanes(builder)))
        builder.store(self._slot(builder, x.type, builder.query(Op.LOCAL_INDEX)), x)
        return self._share(builder, x.type, builder.op(Op.UMIN, source, SLOTS - 1))

    def _share(self, builder: Builder, type: Type, index: Value) -> Value:
        _meet(builder)
        result = builder.load(type, self._slot(builder, type, index))
        _meet(builder)
        return result


def _meet(builder: Builder) -> None:
    """Every lane must come here, but the specification promises no ordering of memory."""
    builder.effect(Op.BARRIER, detail=Sync(Space.NOWHERE, Scope.WORKGROUP))


def _copy(call: BuiltinCall) -> None:
    builder, (target, source, count, *stride, _) = call.builder, call.scalars
    type, width = call.pointee
    size = Vector(Scalar(type), width).size
    is_gather = call.signature.startswith("PU3AS3")
    _meet(builder)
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
