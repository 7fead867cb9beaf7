"""The rules that an access through a pointer must keep, beyond staying inside its variable."""

from dataclasses import replace

from warpsafe.frontends.spirv import bits
from warpsafe.frontends.spirv.body import Body
from warpsafe.frontends.spirv.operands import DeclaredResource, Limit, Pointer
from warpsafe.frontends.spirv.problems import RefusedError, not_modelled
from warpsafe.frontends.spirv.shapes import Array, Cooperative
from warpsafe.ir import Address, Breach, Builder, Constant, Op, Rule, Type, Value


def differs(builder: Builder, value: Value) -> Value:
    """Whether another lane has come with another value. In the first active lane it is false."""
    if isinstance(value, Constant):
        return Constant(Type.BOOL, 0)
    value = builder.bitcast(value, Type.integer(value.type.bits))
    return builder.op(Op.NE, value, builder.op(Op.FIRST, value))


def require_uniform(builder: Builder, *values: Value, clause: str) -> None:
    differences = [differs(builder, value) for value in values]
    builder.forbid(bits.fold(builder, Op.OR, differences), Breach(Rule.SUBGROUP_OPERAND, clause))


def slots_in_use(builder: Builder, shape: Cooperative) -> Value:
    total = Constant(Type.I32, shape.rows * shape.columns)
    return builder.op(Op.UMAX, builder.op(Op.UDIV, total, builder.query(Op.SUBGROUP_SIZE)), 1)


def with_limit(array: Pointer, shape: Array, index: Value) -> Pointer:
    """Notes an index that could leave its array and yet stay inside the variable, where the engine sees no fault."""
    is_first = is_last = False
    if isinstance(address := array.address, Address):
        is_first = address.offset == 0
        is_last = address.offset + shape.size == address.variable.size
    length = None if is_last else shape.length
    if length is None and is_first:
        return array
    limit = Limit(index, length, array.name)
    if isinstance(index, Constant) and index.bits < limit.bound:
        return array
    return replace(array, limits=(*array.limits, limit))


def check_access(body: Body, pointer: Pointer, *, reads: bool = False, writes: bool = False) -> None:
    if pointer.declared:
        _check_qualifiers(body, pointer.declared, reads=reads, writes=writes)
    verb = "reads"
    if writes:
        verb = "updates" if reads else "writes"
    is_harmless = not writes and body.promises.forgives_inner_reads
    for limit in pointer.limits:
        array = f"an array of {limit.length:,}" if limit.length else "an array"
        clause = f"{verb} index {{}} of {array}" + (f" in `{limit.name}`" if limit.name else "")
        bound = Constant(limit.index.type, limit.bound)
        body.builder.effect(Op.REQUIRE_BELOW, limit.index, bound, detail=Breach(Rule.INNER_INDEX, clause, is_harmless))


def _check_qualifiers(body: Body, declared: DeclaredResource, *, reads: bool, writes: bool) -> None:
    if (reads and declared.is_write_only) or (writes and declared.is_read_only):
        qualifier, verb = ("readonly", "writes") if writes and declared.is_read_only else ("writeonly", "reads")
        raise RefusedError(f"this {verb} `{declared.name}`, which is `{qualifier}`")
    users = body.symbols.users[declared.variable]
    users[declared] = users.get(declared, False) or writes
    restricted = next((each for each in users if each.is_restricted), None)
    if restricted and len(users) > 1 and any(users.values()):
        other = next(each for each in users if each is not restricted)
        raise not_modelled(
            f"writes to a `restrict` binding with two names, as `{restricted.name}` and `{other.name}` are; "
            "the result is undefined if both reach one word"
        )
