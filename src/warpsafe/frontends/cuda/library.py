"""What NVIDIA's libraries promise of a function, where that differs from what its code does."""

import re
from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.memory import ORDERED
from warpsafe.frontends.cuda.ptx.operation import fit
from warpsafe.frontends.llvm.builtin import BuiltinCall, Invoke
from warpsafe.frontends.opencl.work_items import group_lanes
from warpsafe.ir import Breach, Op, Order, Rule, Scope, Sync, Type, Value

WEAK_SWAP = re.compile(r"(atomic_)?compare_exchange_weak(_explicit)?(<.*>)?")
TILING = re.compile(r"tiled_partition<(\d+)U, [\w:]*thread_block ?>")
BARRIER_TEST = "awbarrier_test_wait"  # in cuda_awbarrier_helpers.h


def call_library(call: BuiltinCall, invoke: Invoke) -> Sequence[Value]:
    builder = call.builder
    arguments = [value for arg in call.args for value in arg]
    if WEAK_SWAP.fullmatch(call.name) and builder.position.line and list(map(len, call.args[:3])) == [1, 1, 1]:
        # It may fail for no reason, as in C++, though libcu++ makes it a strong one today.
        atomic, expected_at, desired, *orders = arguments
        expected = builder.load(Type.I8 if desired.type is Type.BOOL else desired.type, expected_at)
        fails = builder.may_fail()
        stored = builder.select(fails, fit(builder, expected, desired.type), desired)
        (swapped,) = invoke([atomic, expected_at, stored, *orders])
        return [builder.op(Op.AND, swapped, builder.op(Op.XOR, fails, 1))]
    if (tiling := TILING.fullmatch(call.name)) and builder.position.line:
        lanes = group_lanes(builder)
        clause = f"splits a block of {{}} into tiles of {tiling[1]}, which leaves a rest"
        is_even = builder.op(Op.EQ, builder.op(Op.UREM, lanes, int(tiling[1])), 0)
        builder.require_of(is_even, lanes, Breach(Rule.SUBGROUP_OPERAND, clause))
    results = invoke(arguments)
    if call.name == BARRIER_TEST:  # it acquires, though before Ampere it is only a volatile read
        with builder.when(results[0]):
            builder.effect(Op.FENCE, detail=Sync(ORDERED, Scope.WORKGROUP, Order.ACQUIRE))
    return results
