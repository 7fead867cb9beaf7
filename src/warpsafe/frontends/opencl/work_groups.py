"""The collectives of a whole workgroup: votes, broadcasts, reductions and scans."""

import re
from collections.abc import Sequence

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl.agreement import Agreement, meet
from warpsafe.frontends.opencl.atomics import combiner
from warpsafe.frontends.opencl.subgroups import identity, truth
from warpsafe.frontends.opencl.work_items import group_lanes, linear
from warpsafe.ir import Address, Breach, Builder, Constant, Op, Register, Rule, Space, Type, Value, Variable

ARITHMETIC = re.compile(r"work_group_(reduce|scan_inclusive|scan_exclusive)_(add|min|max)")
VOTES = {"work_group_all": Op.AND, "work_group_any": Op.OR}
NO_SOURCE = Breach(Rule.GROUP_FUNCTION, "broadcasts from a lane that its workgroup does not have")
SLOTS = 4096  # one for each lane of the largest group that can be launched


class WorkGroups:
    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._scratch: dict[int, Variable] = {}  # by the size of a slot

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        builder, name = call.builder, call.name
        if match := ARITHMETIC.fullmatch(name):
            (x,) = call.scalars
            return [self._scan(builder, x, combiner(match[2], x.type, signed=call.signed), match[1])]
        if name in VOTES:
            return [self._scan(builder, truth(builder, call.args[0][0]), VOTES[name], "reduce")]
        if name == "work_group_broadcast":
            self._agreement.require(call, call.scalars[1:])
            return [self._broadcast(builder, *call.scalars)]
        return None

    def _slot(self, builder: Builder, type: Type, index: Value | int) -> Value:
        if type.size not in self._scratch:
            self._scratch[type.size] = Variable("collective", Space.SHARED, SLOTS * type.size, checked=False)
        return builder.offset(Address(self._scratch[type.size]), index, type.size)

    def _scan(self, builder: Builder, x: Value, combine: Op, kind: str) -> Value:
        lane = builder.query(Op.LOCAL_INDEX)
        lanes = group_lanes(builder)
        builder.store(self._slot(builder, x.type, lane), x)
        meet(builder)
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
        for axis, coordinate in enumerate(local_id):
            size = builder.query(Op.GROUP_SIZE, axis) if len(local_id) > 1 else group_lanes(builder)
            builder.effect(Op.REQUIRE_BELOW, coordinate, builder.resize(size, coordinate.type), detail=NO_SOURCE)
        builder.store(self._slot(builder, x.type, builder.query(Op.LOCAL_INDEX)), x)
        return self._share(builder, x.type, builder.op(Op.UMIN, source, SLOTS - 1))

    def _share(self, builder: Builder, type: Type, index: Value) -> Value:
        meet(builder)
        result = builder.load(type, self._slot(builder, type, index))
        meet(builder)
        return result
