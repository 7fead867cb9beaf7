"""An index must stay inside its own array, also where that is one row or one member of something larger.

It is checked where the element is used, since `&row[length]` is legal. An address that is put in a pointer takes its
array along, for `passes.inner_arrays`. The engine checks a whole variable itself.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto

from warpsafe.frontends.llvm.syntax import Operand, Statement
from warpsafe.frontends.llvm.types import Array, LlvmType, Scalar, Struct, part
from warpsafe.ir import Breach, Builder, Constant, InnerArray, Op, Rule, Type, UncheckedRule, Value

SHORTEST = 2  # a shorter array stands for one of any length, at the end of its struct
INDEX = Scalar(Type.I32)


class ArrayRole(Enum):
    """What an array is of the object around it."""

    WHOLE = auto()
    ROW = auto()
    MEMBER = auto()


class Indices:
    """Of one function. `variable_type` gives the type of the variable that a name stands for, if it does."""

    def __init__(
        self,
        builder: Builder,
        origins: Mapping[str, Statement],
        evaluate: Callable[[Operand], Sequence[Value]],
        variable_type: Callable[[str], LlvmType | None],
    ) -> None:
        self._builder = builder
        self._origins = origins
        self._evaluate = evaluate
        self._variable_type = variable_type

    def check(self, address: Operand, size: int = 0) -> None:
        """The source is about to use what `address` points to; `size` bytes of it, if that is known."""
        if not self._builder.position.line:
            return
        for depth, (operand, array, place) in enumerate(self._indices(address)):
            if not _is_inner(array, place):
                continue
            (index,) = self._evaluate(self._unwidened(operand))
            breach = _breach(f"uses the index {{}} in {_describe(place)} of {array.count:,} elements", place)
            self._builder.effect(Op.REQUIRE_BELOW, index, Constant.of(index.type, array.count), detail=breach)
            # A cast or a copy may start inside and end outside. If it is aligned, that takes an uneven length.
            if not depth and size > array.element.size > 0 and array.size % size:
                fitting = Constant.of(index.type, max((array.size - size) // array.element.size + 1, 0))
                self._builder.effect(Op.REQUIRE_BELOW, index, fitting, detail=UncheckedRule.FLAT_ARRAYS.breach)

    def lend(self, address: Operand, pointer: Value) -> Value:
        """The source is about to keep `address`, whose value is `pointer`, or to pass it on."""
        is_pointer = isinstance(address.type, Scalar) and address.type.address_space is not None
        if not (is_pointer and self._builder.position.line):
            return pointer
        for index, array in self._inner_arrays(address):
            pointer = self._builder.lend(pointer, index, array)
        return pointer

    def is_followed(self, step: Statement) -> bool:
        """Whether a getelementptr's index is known to be in the same array as its base."""
        return _is_zero(step.operands[1]) or any(self._indices(Operand(step.operands[0].type, step)))

    def is_cast(self, address: Operand, size: int) -> bool:
        """Whether what lies there was declared as smaller than the `size` bytes that are to be moved."""
        (type, _) = self._pointee(address)
        step = self._step(address)
        if step and len(step.operands) == 2 and step.type.size == size:  # as in `((float4 *)numbers)[i]`
            return self.is_cast(step.operands[0], size)
        if isinstance(type, Array) and type.size == size:  # a whole array is copied, or cast
            return type.element.size < size
        while type and type.size > size and _has_parts(type):
            type, _ = _descend(type, None)
        return bool(type and (type.size < size or (isinstance(type, Array) and type.element.size < size)))

    def struct_at(self, address: Operand, size: int) -> Struct | None:
        type, _ = self._pointee(address)
        return type if isinstance(type, Struct) and type.size == size else None

    def member_at(self, address: Operand) -> tuple[Struct, int] | None:
        """Its struct and its offset."""
        match self._step(address):
            case Statement(type=Struct() as struct, operands=[_, _, Operand(value=Constant(bits=index))]):
                return struct, struct.offsets[index]
        return None

    def is_declared(self, address: Operand) -> bool:
        """Whether it lies in a named variable or a member, so that clang takes its alignment from there."""
        step = self._step(address)
        if not step:
            return self._pointee(address)[0] is not None
        return (isinstance(step.type, Struct) and len(step.operands) > 2) or self.is_declared(step.operands[0])

    def cast_structs(self, address: Operand) -> Iterator[tuple[Value, Struct]]:
        """The structs that it lies in, and whose own addresses are cast from a declared one."""
        while self._builder.position.line and (step := self._step(address)):
            address = step.operands[0]
            is_member = isinstance(step.type, Struct) and len(step.operands) > 2
            if is_member and self.is_declared(address) and self.is_cast(address, step.type.size):
                assert isinstance(step.type, Struct)
                yield self._evaluate(address)[0], step.type

    def _inner_arrays(self, address: Operand) -> Iterator[tuple[Value, InnerArray]]:
        chain = list(self._indices(address))
        (pointee, place) = self._pointee(address)
        step = self._step(address)
        is_constant = not (isinstance(address.value, str) and address.value.startswith("%"))
        # `&rows[0][0]` is how programs ask for all the rows as one array.
        is_flat = len(chain) > 1 and all(_is_zero(each[0]) for each in chain[:2]) and chain[0][2] is ArrayRole.ROW
        is_flat &= step is not None and step.result.startswith("%arrayidx")
        for depth, (operand, array, role) in enumerate(chain):
            is_nested = depth > 0 or pointee != array.element
            is_settled = isinstance(operand.value, Constant) and operand.value.bits < array.count
            if _is_inner(array, role) and not (is_nested and is_settled):
                inner = _inner_array(array, role, is_nested=is_nested, is_sure=is_nested or not is_flat)
                if role is ArrayRole.MEMBER and not is_nested:
                    inner = replace(inner, breach=replace(inner.breach, period=self._outermost_struct(address)))
                yield self._evaluate(self._unwidened(operand))[0], inner
        # In a constant, clang writes a first member or element as the whole.
        is_sure = step is not None
        while is_constant and pointee and _has_parts(pointee):
            if isinstance(pointee, Array) and _is_inner(pointee, place) and pointee.element.size > 1:
                yield Constant(Type.I64, 0), replace(_inner_array(pointee, place, is_sure=is_sure), is_guessed=True)
            pointee, place = _descend(pointee, None)
            is_sure = False

    def _outermost_struct(self, address: Operand) -> int:
        """Its size, or 0."""
        step = self._step(address)
        if not step:
            return 0
        return self._outermost_struct(step.operands[0]) or (step.type.size if isinstance(step.type, Struct) else 0)

    def _indices(self, address: Operand) -> Iterator[tuple[Operand, Array, ArrayRole]]:
        step = self._step(address)
        if not step:
            return
        base, first, *rest = step.operands
        if not _is_zero(first):
            # Arithmetic on a pointer, whose array is known only in `row + index`.
            outer = self._indices(base)
            index, array, place = next(outer, (first, None, ArrayRole.WHOLE))
            if array and array.element == step.type and _is_zero(index) and self._pointee(base)[0] == step.type:
                yield first, array, place
                yield from outer
            return
        type = step.type
        place = self._place(base, step.type)
        found = []
        for operand in rest:
            if isinstance(type, Array):
                found.append((operand, type, place))
            type, place = _descend(type, operand)
        yield from reversed(found)
        yield from self._indices(base)

    def _place(self, base: Operand, wanted: LlvmType) -> ArrayRole:
        """The address of a first member or element is often written as that of the whole."""
        type, place = self._pointee(base)
        if type and place is ArrayRole.WHOLE and type.size <= wanted.size:
            return place
        while type and type != wanted and _has_parts(type):
            type, place = _descend(type, None)
        return place if type == wanted else ArrayRole.ROW

    def _pointee(self, address: Operand) -> tuple[LlvmType | None, ArrayRole]:
        if step := self._step(address):
            type, place = step.type, ArrayRole.ROW
            for operand in step.operands[2:]:
                type, place = _descend(type, operand)
            return type, place
        name = self._uncast(address).value
        return self._variable_type(name) if isinstance(name, str) else None, ArrayRole.WHOLE

    def _origin(self, operand: Operand) -> Statement | None:
        return self._origins.get(operand.value) if isinstance(operand.value, str) else _expression(operand)

    def _uncast(self, operand: Operand) -> Operand:
        origin = self._origin(operand)
        return self._uncast(origin.operands[0]) if origin and origin.opcode == "addrspacecast" else operand

    def _step(self, address: Operand) -> Statement | None:
        origin = self._origin(self._uncast(address))
        return origin if origin and origin.opcode == "getelementptr" else None

    def _unwidened(self, index: Operand) -> Operand:
        origin = self._origin(index)
        is_widened = origin and origin.opcode in ("sext", "zext") and origin.operands[0].type == INDEX
        return origin.operands[0] if origin and is_widened else index


def _descend(type: LlvmType, index: Operand | None) -> tuple[LlvmType, ArrayRole]:
    if isinstance(type, Struct):
        return part(type, index.value.bits if index and isinstance(index.value, Constant) else 0)[1], ArrayRole.MEMBER
    return part(type, 0)[1], ArrayRole.ROW


def _has_parts(type: LlvmType) -> bool:
    """LLVM's type of a union has only one of its members."""
    if isinstance(type, Struct):
        return bool(type.fields) and not type.name.startswith("union.")
    return isinstance(type, Array)


def _is_inner(array: Array, place: ArrayRole) -> bool:
    return place is not ArrayRole.WHOLE and array.count >= SHORTEST


def _describe(place: ArrayRole) -> str:
    return "a row" if place is ArrayRole.ROW else "a struct's array"


def _breach(clause: str, place: ArrayRole) -> Breach:
    return Breach(Rule.INNER_INDEX, clause, is_in_row=place is ArrayRole.ROW)


def _inner_array(array: Array, place: ArrayRole, *, is_nested: bool = False, is_sure: bool) -> InnerArray:
    what, unit, length = ("index", "elements", array.count) if is_nested else ("byte", "bytes", array.size)
    clause = f"follows a pointer to {what} {{}} of {_describe(place)} of {length:,} {unit}"
    breach = _breach(clause, place) if is_sure else UncheckedRule.FLAT_ARRAYS.breach
    return InnerArray(array.count, array.element.size, breach, is_nested)


def _expression(operand: Operand) -> Statement | None:
    return operand.value if isinstance(operand.value, Statement) else None


def _is_zero(operand: Operand) -> bool:
    return isinstance(operand.value, Constant) and not operand.value.bits
