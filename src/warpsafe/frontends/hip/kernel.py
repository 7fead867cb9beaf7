"""Reads a HIP kernel. What a wave does together is over its active lanes, which no mask chooses."""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.cuda.builtins import Builtins
from warpsafe.frontends.cuda.kernel import KernelReader
from warpsafe.frontends.cuda.ptx.barriers import WITHIN_A_BLOCK
from warpsafe.frontends.cuda.ptx.memory import ORDERED
from warpsafe.frontends.llvm import BuiltinCall, Definition, Module, UnsupportedError
from warpsafe.frontends.opencl.atomics import ORDERS
from warpsafe.frontends.opencl.work_items import subgroup_lanes
from warpsafe.ir import Breach, Builder, Constant, Kernel, Language, Op, Position, Rule, Scope, Space, Sync, Type, Value

PREFIX = "__warpsafe_wave_"
SCOPES = {1: Scope.SUBGROUP, 2: Scope.WORKGROUP, 3: Scope.DEVICE}
BAD_WIDTH = Breach(Rule.SUBGROUP_OPERAND, "shuffles with a width of {}, which is no power of two up to `warpSize`")
NOT_IN_MASK = Breach(Rule.SUBGROUP_OPERAND, "gives a mask that leaves out its own lane, {}")
ABSENT = Breach(Rule.WHOLE_SUBGROUP, "gives a mask that names lane {}, which does not make the call")


class HipBuiltins(Builtins):
    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        builder = call.builder
        if call.assembly and builder.position.line and call.assembly.text.strip():
            raise UnsupportedError("AMD's assembly")
        if not call.name.startswith(PREFIX):
            return super().lower(call)
        match call.name.removeprefix(PREFIX), call.scalars:
            case "lane", []:
                return [builder.query(Op.LANE_ID)]
            case "ballot", [holds]:
                return [_ballot(builder, builder.op(Op.NE, holds, 0))]
            case "read", [value, lane]:
                return [builder.op(Op.SHUFFLE, value, lane)]
            case "first", [value]:
                return [builder.op(Op.FIRST, value)]
            case "width", [width]:
                below = builder.op(Op.SUB, width, 1)
                is_power = builder.op(Op.EQ, builder.op(Op.AND, width, below), 0)
                fits = builder.op(Op.ULT, below, builder.query(Op.SUBGROUP_SIZE))
                builder.require_of(builder.op(Op.AND, is_power, fits), width, BAD_WIDTH)
            case "mask", [mask]:
                _check_mask(builder, mask)
            case "barrier", []:
                builder.effect(Op.SUBGROUP_BARRIER, detail=Sync(WITHIN_A_BLOCK, Scope.SUBGROUP))
            case "bare_barrier", []:
                builder.effect(Op.SUBGROUP_BARRIER, detail=Sync(Space.NOWHERE, Scope.SUBGROUP))
            case "bare_block_barrier", []:
                builder.effect(Op.BARRIER, detail=Sync(Space.NOWHERE, Scope.WORKGROUP))
            case "fence", [order_number, scope_number]:
                for order in each_case(builder, order_number, ORDERS):
                    for scope in each_case(builder, scope_number, SCOPES):
                        if order:
                            builder.effect(Op.FENCE, detail=Sync(ORDERED, scope, order))
        return []


class HipKernelReader(KernelReader):
    BUILTINS = HipBuiltins

    def __init__(self, module: Module, name: str, position: Position, lanes: int) -> None:
        super().__init__(module, name, position)
        self._lanes = lanes

    def read(self, definition: Definition) -> Kernel:
        return replace(super().read(definition), language=Language.HIP, subgroup_size=self._lanes)


def _ballot(builder: Builder, holds: Value) -> Value:
    low, high = (builder.emit(Op.BALLOT, Type.I32, holds, Constant(Type.I32, word)) for word in range(2))
    return builder.op(Op.OR, builder.resize(low, Type.I64), builder.op(Op.SHL, builder.resize(high, Type.I64), 32))


def _check_mask(builder: Builder, mask: Value) -> None:
    """Its bits for lanes that the wave does not have are ignored."""
    lane = builder.query(Op.LANE_ID)
    builder.require_of(builder.resize(builder.op(Op.LSHR, mask, lane), Type.BOOL), lane, NOT_IN_MASK)
    idle = builder.op(Op.XOR, _ballot(builder, Constant(Type.BOOL, 1)), -1)
    absent = builder.resize(builder.op(Op.CTZ, builder.op(Op.AND, mask, idle)), Type.I32)
    builder.require_of(builder.op(Op.ULE, subgroup_lanes(builder), absent), absent, ABSENT)
