"""Loads, stores, atomics and address spaces. There is one device, so the system's scope is the device's."""

import re
from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.floats import to_bfloat, widen
from warpsafe.frontends.cuda.ptx.numbers import LOGIC, combiner
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation, fit
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Order, Register, Rule, Scope, Space, Type, Value
from warpsafe.ir.ops import Half

ORDERED = Space.GLOBAL | Space.SHARED
SCOPES = {"cta": Scope.WORKGROUP} | dict.fromkeys(("cluster", "gpu", "gl", "sys"), Scope.DEVICE)
ORDERS = {"relaxed": Order.RELAXED, "acquire": Order.ACQUIRE, "release": Order.RELEASE, "acq_rel": Order.ACQ_REL}
SPACES = {"global": Space.GLOBAL, "const": Space.CONSTANT}
SPACES |= dict.fromkeys(("shared", "shared::cta", "shared::cluster"), Space.SHARED)
OWN_SPACES = ("local", "param", "param::entry", "param::func")
SPECIAL_UPDATES = {"exch": Op.MOVE, "inc": Op.INC_WRAP, "dec": Op.DEC_WRAP}
CACHE_HINT = re.compile(r"L[12]::(evict_\w+|no_allocate|\d+B)")
IN_GLOBAL = Space.GLOBAL | Space.CONSTANT  # a `const` variable in global memory counts as a constant here
ALLOWED = {Space.GLOBAL: IN_GLOBAL, Space.SHARED: Space.SHARED}
# These test for private memory themselves, and the prelude spares them that.
LIBRARY_ATOMIC = "__cuda_atomic"
NOT_UNIFORM = Breach(Rule.SUBGROUP_OPERAND, "gives `ldu` another address than the rest of its warp does")
VOLATILE = Access(atomic=True, volatile=True)  # PTX makes it relaxed; `passes.volatiles` leaves that to flags


def address(operation: PtxOperation, value: Value) -> Value:
    """An address in the instruction's state space, as a generic one."""
    value = fit(operation.builder, value, Type.I64)
    if _has_window(operation, operation.take(*SPACES, *OWN_SPACES)):
        return operation.machine.from_shared(operation.builder, value)
    return value


def _has_window(operation: PtxOperation, space: str) -> bool:
    return SPACES.get(space) is Space.SHARED or (space in ("local", "const") and bool(operation.machine.narrow))


def drop_cache_hints(operation: PtxOperation) -> None:
    """A cache policy is the last operand."""
    operation.modifiers = [word for word in operation.modifiers if not CACHE_HINT.fullmatch(word)]
    if operation.take("L2::cache_hint"):
        operation.sources = operation.sources[:-1]


def named_space(operation: PtxOperation) -> Space:
    """Where the address must lie, if the instruction has a state space."""
    spaces = (ALLOWED.get(SPACES[word]) for word in operation.modifiers if word in SPACES)
    return next(spaces, None) or Space.NOWHERE


def _part(access: Access, index: int, size: int) -> Access:
    """A vector must be aligned as a whole."""
    return access if index else replace(access, align=size)


def atomic_access(order: Order, scope: Scope) -> Access:
    return Access(atomic=True, scope=scope, order=order, spaces=ORDERED if order else Space.NOWHERE)


def _atomic(operation: PtxOperation) -> Access:
    order = operation.take(*ORDERS) or "relaxed"
    scope = operation.take(*SCOPES) or "gpu"
    operation.machine.cluster.is_used |= scope == "cluster"
    access = atomic_access(ORDERS[order], SCOPES[scope])
    return replace(access, is_system_wide=scope == "sys", is_cluster_wide=scope == "cluster")


def _access(operation: PtxOperation) -> Access:
    """Of a load or store."""
    drop_cache_hints(operation)
    operation.take("weak", "mmio")
    if operation.take("nc") or operation.name == "ldu":
        operation.take("ca", "cg", "cs")
        return Access(is_read_only=True)
    if operation.take("volatile"):
        # By hand, it is how libraries write an atomic for Pascal.
        return atomic_access(Order.RELAXED, Scope.DEVICE) if operation.machine.is_handwritten else VOLATILE
    if ORDERS.keys() & operation.modifiers:
        return _atomic(operation)
    # Going round the L1 cache makes an access fresh, but no less of a race.
    return Access(volatile=operation.take("ca", "cg", "cs", "lu", "cv", "wb", "wt") in ("cg", "cv", "wt"))


def _width(operation: PtxOperation) -> int:
    return int(operation.take("v2", "v4", "v8")[1:] or 1)


def _whole_words(operation: PtxOperation, access: Access, size: int) -> list[tuple[Type, Access]]:
    """PTX lets the elements of a vector tear (8.2.4). CUB's scans rely on the hardware, which moves them at once.

    So in NVIDIA's libraries it is one word, or two that nothing comes between. Elsewhere this is empty.
    """
    is_library = operation.machine.is_in_library or not operation.builder.position.line
    if not (is_library and access.atomic and operation.type.register.size < size <= 2 * Type.I64.size):
        return []
    if size <= Type.I64.size:
        return [(Type.integer(8 * size), access)]
    return [(Type.I64, replace(access, half=Half.FIRST, align=size)), (Type.I64, replace(access, half=Half.SECOND))]


def _load(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    type = operation.type.register
    access = _access(operation)
    access = replace(access, within=IN_GLOBAL if access.is_read_only else named_space(operation))
    start = address(operation, *operation.operands(Type.I64))
    width = _width(operation)
    if operation.name == "ldu":
        builder.forbid(builder.op(Op.NE, start, builder.op(Op.FIRST, start)), NOT_UNIFORM)
    if words := _whole_words(operation, access, width * type.size):
        loaded = [builder.load(word, builder.offset(start, at, word.size), own) for at, (word, own) in enumerate(words)]
        return reinterpret(builder, loaded, [type] * width)
    return [
        builder.load(type, builder.offset(start, index, type.size), _part(access, index, width * type.size))
        for index in range(width)
    ]


def _store(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    type = operation.type.register
    access = _access(operation)
    start, *values = operation.operands(Type.I64, *[type] * _width(operation))
    access = replace(access, within=named_space(operation))
    start = address(operation, start)
    if words := _whole_words(operation, access, len(values) * type.size):
        for index, value in enumerate(reinterpret(builder, values, [word for word, _ in words])):
            builder.store(builder.offset(start, index, value.type.size), value, words[index][1])
        return []
    for index, value in enumerate(values):
        builder.store(builder.offset(start, index, type.size), value, _part(access, index, len(values) * type.size))
    return []


def update(operation: PtxOperation, access: Access | None = None) -> Sequence[Value]:
    builder = operation.builder
    type = operation.type
    access = access or _atomic(operation)
    operation.take("noftz")
    drop_cache_hints(operation)
    name = operation.require("cas", "add", "min", "max", *LOGIC, *SPECIAL_UPDATES)
    start, *operands = operation.operands(Type.I64, *[type.register] * (2 if name == "cas" else _width(operation)))
    if not builder.function.name.startswith(LIBRARY_ATOMIC):
        is_vector = name != "cas" and len(operands) > 1
        access = replace(access, within=IN_GLOBAL if is_vector else named_space(operation) or IN_GLOBAL | Space.SHARED)
    start = address(operation, start)
    if name == "cas":
        access = replace(access, failure_order=access.order & Order.ACQUIRE)
        return [builder.emit(Op.CAS, type.register, start, *operands, detail=access)]
    if type.is_bfloat and name != "add":
        raise operation.refusal()
    # The elements of a vector, and the halves of a packed pair, are atomic each by itself.
    access = replace(access, combine=SPECIAL_UPDATES.get(name) or combiner(operation, name))
    # The IR has no bfloat16. And GPUs that cannot add a lone half can add a pair, so that must not need the feature.
    is_swapped = type.is_bfloat or (type.count > 1 and name == "add")
    change = _add_by_swapping if is_swapped else _update_element
    old = [
        change(
            builder,
            builder.offset(start, index, x.type.size),
            x,
            _part(access, index, len(operands) * type.register.size),
        )
        for index, x in enumerate(x for operand in operands for x in operation.unpack(operand))
    ]
    results = [operation.pack(old[at : at + type.count]) for at in range(0, len(old), type.count)]
    return results if operation.name == "atom" else []


def _update_element(builder: Builder, element: Value, operand: Value, access: Access) -> Value:
    return builder.emit(Op.UPDATE, operand.type, element, operand, detail=access)


def _add_by_swapping(builder: Builder, element: Value, addend: Value, access: Access) -> Value:
    """For a half, or for a bfloat16, which is held as an integer."""
    old = Register(Type.I16)
    retry = builder.new_block()
    after = builder.new_block()
    builder.assign(
        old,
        builder.load(
            Type.I16,
            element,
            replace(atomic_access(Order.RELAXED, access.scope), is_cluster_wide=access.is_cluster_wide),
        ),
    )
    builder.jump(retry)
    builder.block = retry
    if addend.type.is_float:
        total = builder.bitcast(builder.op(Op.FADD, builder.bitcast(old, addend.type), addend), Type.I16)
    else:
        total = to_bfloat(builder, builder.op(Op.FADD, widen(builder, old), widen(builder, addend)))
    seen = builder.emit(Op.CAS, Type.I16, element, old, total, detail=replace(access, combine=Op.MOVE))
    succeeded = builder.op(Op.EQ, seen, old)
    builder.assign(old, seen)
    builder.branch(succeeded, after, retry)
    builder.block = after
    return builder.bitcast(old, addend.type)


def _convert_address(operation: PtxOperation) -> Sequence[Value]:
    (value,) = operation.operands(Type.I64)
    if not operation.take("to"):
        return [address(operation, value)]
    has_window = _has_window(operation, operation.require(*SPACES, *OWN_SPACES))
    return [operation.machine.to_shared(operation.builder, value) if has_window else value]


def _test_space(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    machine = operation.machine
    (value,) = operation.operands(Type.I64)
    space = operation.require(*SPACES, "local", "param")
    if space == "param":  # a kernel works on private copies of its parameters
        return [Constant(Type.BOOL, 0)]
    if space == "local":
        return [operation.negation(machine.lies_in(builder, value, ORDERED | Space.CONSTANT))]
    is_inside = machine.lies_in(builder, value, SPACES[space])
    if space in ("shared", "shared::cta"):
        return [builder.op(Op.AND, is_inside, builder.op(Op.EQ, machine.peer_of(builder, value), 0))]
    return [is_inside]


def ignore(operation: PtxOperation) -> Sequence[Value]:
    """For a hint, which has no effect whatever its modifiers."""
    operation.modifiers.clear()
    return []


def _make_policy(operation: PtxOperation) -> Sequence[Value]:
    return [*ignore(operation), Constant(Type.I64, 0)]


def _trap(operation: PtxOperation) -> Sequence[Value]:
    operation.builder.effect(Op.ASSERT, Constant(Type.BOOL, 0))
    return []


INSTRUCTIONS: dict[str, Handler] = {
    **{"ld": _load, "ldu": _load, "st": _store, "atom": update, "red": update},
    **{"cvta": _convert_address, "isspacep": _test_space, "trap": _trap, "brkpt": _trap, "createpolicy": _make_policy},
    **dict.fromkeys(("nanosleep", "prefetch", "prefetchu", "applypriority", "pmevent"), ignore),
    **dict.fromkeys(("setmaxnreg", "griddepcontrol"), ignore),  # registers have no limit, and launches do not overlap
}
