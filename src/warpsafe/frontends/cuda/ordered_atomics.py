"""nvcc's `__nv_atomic_*` functions, whose last two arguments are an order and a scope."""

import re
from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.cases import each_case
from warpsafe.frontends.cuda.ptx.memory import ORDERED, atomic_access
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl import atomics
from warpsafe.frontends.opencl.atomics import OF_LOADS, OF_STORES, combiner
from warpsafe.ir import Access, Op, Order, Register, Scope, Sync, Type, Value

NAME = re.compile(r"__nv_atomic_(?:fetch_)?(load|store|exchange|cas|add|sub|min|max|and|or|xor|thread_fence)(?:_n)?")
ORDERS = {1: Order.ACQUIRE, **atomics.ORDERS}  # both languages number them as C does; 1 is `consume`
SCOPES = {0: Scope.LANE, 1: Scope.WORKGROUP, 2: Scope.WORKGROUP, 3: Scope.DEVICE}  # a cluster is one block here


def lower(call: BuiltinCall) -> Sequence[Value] | None:
    match = NAME.fullmatch(call.name)
    if not match:
        return None
    builder = call.builder
    (*operands, order_number, scope_number) = call.scalars
    results = [Register(type) for type in call.result]
    for order in each_case(builder, order_number, ORDERS):
        for scope in each_case(builder, scope_number, SCOPES):
            access = replace(atomic_access(order, scope), within=atomics.SHAREABLE)
            values = _perform(call, match[1], access, *operands)
            for result, value in zip(results, values, strict=False):
                builder.assign(result, value)
    return results


def _perform(call: BuiltinCall, operation: str, access: Access, *operands: Value) -> Sequence[Value]:
    builder = call.builder
    match operation, operands:
        case "thread_fence", _:
            if access.order:
                builder.effect(Op.FENCE, detail=Sync(ORDERED, access.scope, access.order))
            return []
        case "load", [word]:
            atomics.check_order(builder, "load", access.order)
            return [builder.load(call.result[0], word, replace(access, order=access.order & OF_LOADS))]
        case "store", [word, value]:
            atomics.check_order(builder, "store", access.order)
            builder.store(word, value, replace(access, order=access.order & OF_STORES))
            return []
        case "cas", [word, expected, desired, failure_number]:
            old = Register(Type.integer(desired.type.bits))
            bits = [builder.bitcast(value, old.type) for value in (expected, desired)]
            for order in each_case(builder, failure_number, atomics.FAILURE_ORDERS):
                detail = replace(access, failure_order=order, spaces=ORDERED)
                builder.assign(old, builder.emit(Op.CAS, old.type, word, *bits, detail=detail))
            return [builder.bitcast(old, desired.type)]
    word, value = operands
    access = replace(access, combine=combiner(operation, value.type, signed=call.signed))
    return [builder.emit(Op.UPDATE, value.type, word, value, detail=access)]
