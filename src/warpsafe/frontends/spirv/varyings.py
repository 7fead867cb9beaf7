"""A fragment shader's inputs and outputs.

Each is a private variable, and an argument with an element for every fragment: row after row, then layer after layer.
The shader starts by reading its inputs, which repeat if there are too few, and ends by writing its outputs.
"""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.spirv import memory
from warpsafe.frontends.spirv.body import Body, Computed
from warpsafe.frontends.spirv.operands import Pointer
from warpsafe.frontends.spirv.shapes import Struct
from warpsafe.ir import Address, Builder, Member, Op, SizeOf, Space, Type, Value, Variable


class Varyings:
    def __init__(self) -> None:
        self._inputs: list[tuple[Pointer, Variable]] = []
        self._builtins: list[tuple[Pointer, Computed]] = []
        self._outputs: list[tuple[Pointer, Variable]] = []

    def add_builtin(self, own: Pointer, compute: Computed) -> None:
        """One that is worked out once, at the start."""
        self._builtins.append((own, compute))

    def add(self, own: Pointer, name: str, *, is_output: bool) -> list[Variable]:
        """Returns the arguments behind the private variable `own`: a block or struct has one for each member."""
        shape = own.shape
        if isinstance(shape, Struct) and isinstance(own.address, Address):
            arguments = []
            for index, (field, offset) in enumerate(zip(shape.fields, shape.offsets, strict=True)):
                address = Address(own.address.variable, own.address.offset + offset)
                part = replace(own, shape=field.shape, address=address)
                arguments += self.add(part, f"{name}.{field.name or index}".lstrip("."), is_output=is_output)
            return arguments
        member = Member(name, shape.first.dtype, stride=shape.size)
        argument = Variable(name, Space.GLOBAL if is_output else Space.CONSTANT, None, (member,), is_argument=True)
        argument.checked = False  # no two fragments share an element
        (self._outputs if is_output else self._inputs).append((own, argument))
        return [argument]

    def read_inputs(self, body: Body) -> None:
        builder = body.builder
        for own, argument in self._inputs:
            count = builder.resize(builder.op(Op.UDIV, SizeOf(argument), own.shape.size), Type.I32)
            address = builder.offset(Address(argument), builder.op(Op.UREM, _index(builder), count), own.shape.size)
            _take_input(body, own, memory.read(body, Pointer(own.shape, argument.space, address), incidental=True))
        for own, compute in self._builtins:
            _take_input(body, own, compute(builder).scalars)

    def write_outputs(self, body: Body) -> None:
        for own, argument in self._outputs:
            address = body.builder.offset(Address(argument), _index(body.builder), own.shape.size)
            memory.write(body, Pointer(own.shape, argument.space, address), memory.read(body, own))


def _take_input(body: Body, own: Pointer, scalars: Sequence[Value]) -> None:
    memory.write(body, own, scalars)
    if body.promises.shares_inputs_in_quads:
        for scalar in scalars:
            body.builder.effect(Op.INPUT, scalar)


def _index(builder: Builder) -> Value:
    """A helper lane beyond the frame's edge counts as the fragment beside it."""
    index: Value = builder.query(Op.GROUP_ID, 2)
    for axis in (1, 0):
        size = builder.query(Op.GROUP_COUNT, axis)
        inside = builder.op(Op.UMIN, builder.query(Op.GROUP_ID, axis), builder.op(Op.SUB, size, 1))
        index = builder.op(Op.ADD, builder.op(Op.MUL, index, size), inside)
    return index
