"""The functions that the headers leave without a body."""

from collections.abc import Mapping, Sequence

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.cuda import builtins
from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.llvm.builtin import Invoke
from warpsafe.frontends.metal.barriers import Attendance
from warpsafe.frontends.metal.translation import COHERENT_SPACE
from warpsafe.frontends.opencl.atomics import combiner
from warpsafe.frontends.opencl.subgroups import identity
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Order, Reduction, Rule, Scope, Space, Sync, Type, Value

PREFIX = "__warpsafe_"
OPERATIONS = ("exchange", "add", "sub", "mul", "min", "max", "and", "or", "xor")  # as the header numbers them
SCANS = (Op.REDUCE, Op.INCLUSIVE_SCAN, Op.EXCLUSIVE_SCAN)
FLAGS = {flags: Space(flags) for flags in range(8)}  # the header's are those of `Space`
FENCE_SCOPES = {1: Scope.SUBGROUP, 2: Scope.WORKGROUP, 3: Scope.DEVICE}
BARRIERS = ("threadgroup_barrier", "simdgroup_barrier")
MATRIX_LANES = 32
ATOMIC = Access(atomic=True, within=Space.GLOBAL | Space.SHARED)
NOT_UNIFORM = Breach(Rule.SUBGROUP_OPERAND, "and others of its subgroup differ in a shuffle's distance, mask or source")
NOT_WHOLE = Breach(Rule.WHOLE_SUBGROUP, "uses a `simdgroup_matrix` without the rest of its subgroup, of which {} came")


class Builtins(builtins.Builtins):
    """The maths library and textures are CUDA's."""

    spaces: Mapping[int, Space] = {0: Space.GLOBAL, COHERENT_SPACE: Space.GLOBAL}
    wraps_shifts = True
    uses_matrices = False
    uses_fences = False
    most_threads: int | None = None

    def __init__(self, start: Builder) -> None:
        super().__init__(start)
        self.attendance = Attendance()

    def call_library(self, call: BuiltinCall, invoke: Invoke) -> Sequence[Value]:
        results = super().call_library(call, invoke)
        if call.name in BARRIERS and call.builder.position.line:
            self.attendance.at_barrier(call.builder, is_of_simdgroup=call.name == "simdgroup_barrier")
        return results

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        if call.assembly:
            raise UnsupportedError("inline assembly")
        values = self._own(call.builder, call) if call.name.startswith(PREFIX) else None
        return super().lower(call) if values is None else values

    def _own(self, builder: Builder, call: BuiltinCall) -> Sequence[Value] | None:
        match call.name.removeprefix(PREFIX), call.scalars:
            case "lane" | "width" as name, []:
                return [builder.query(Op.LANE_ID if name == "lane" else Op.SUBGROUP_SIZE)]
            case "ballot", [holds, word]:
                return [builder.emit(Op.BALLOT, Type.I32, holds, word)]
            case "shuffle" | "first" as name, operands:
                return [builder.op(Op[name.upper()], *operands)]
            case "combine", [
                value,
                Constant() as scan,
                Constant() as operation,
                Constant() as signed,
                Constant() as run,
            ]:
                combine = combiner(OPERATIONS[operation.bits], value.type, signed=bool(signed.bits))
                op = SCANS[scan.bits]
                first = [identity(combine, value.type)] if op is Op.EXCLUSIVE_SCAN else []
                return [builder.emit(op, value.type, value, *first, detail=Reduction(combine, run.bits))]
            case "load", [word]:
                type = call.result[0]
                return [builder.resize(builder.load(Type.I8 if type is Type.BOOL else type, word, ATOMIC), type)]
            case "update", [word, value, Constant() as operation, Constant() as signed]:
                combine = combiner(OPERATIONS[operation.bits], value.type, signed=bool(signed.bits))
                access = Access(atomic=True, within=ATOMIC.within, combine=combine)
                held = _held(builder, value)
                return [builder.resize(builder.emit(Op.UPDATE, held.type, word, held, detail=access), value.type)]
            case "swap", [word, expected, desired]:
                return [builder.emit(Op.CAS, expected.type, word, expected, desired, detail=ATOMIC)]
            case "store", [word, value]:
                builder.store(word, _held(builder, value), ATOMIC)
            case "barrier", [flags, Constant() as is_of_simdgroup]:
                op = Op.SUBGROUP_BARRIER if is_of_simdgroup.bits else Op.BARRIER
                scope = Scope.SUBGROUP if is_of_simdgroup.bits else Scope.WORKGROUP
                for spaces in each_case(builder, flags, FLAGS):
                    builder.effect(op, detail=Sync(spaces, scope))
            case "fence", [flags, scope_number]:
                self.uses_fences = True
                for spaces in each_case(builder, flags, FLAGS):
                    for scope in each_case(builder, scope_number, FENCE_SCOPES):
                        if spaces:
                            builder.effect(Op.FENCE, detail=Sync(spaces, scope, Order.SEQ_CST))
            case "same", [operand]:
                builder.forbid(builder.op(Op.NE, operand, builder.op(Op.FIRST, operand)), NOT_UNIFORM)
            case "whole_simdgroup", []:
                self.uses_matrices = True
                present = builder.emit(Op.REDUCE, Type.I32, Constant(Type.I32, 1), detail=Reduction(Op.ADD))
                builder.require_of(builder.op(Op.EQ, present, MATRIX_LANES), present, NOT_WHOLE)
            case "most_threads", [count]:
                self.most_threads = count.bits if isinstance(count, Constant) else None
            case "assert", [holds]:
                builder.effect(Op.ASSERT, holds)
            case _:
                return None
        return []


def _held(builder: Builder, value: Value) -> Value:
    return builder.resize(value, Type.I8) if value.type is Type.BOOL else value
