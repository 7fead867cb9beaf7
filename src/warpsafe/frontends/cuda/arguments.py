"""Turns a kernel's parameters, and the variables that the host could set, into arguments that a launch fills."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from warpsafe.frontends.llvm import copies
from warpsafe.frontends.llvm.debug import DebugInfo, Field
from warpsafe.frontends.llvm.shapes import first_dtype, innermost_stride
from warpsafe.frontends.llvm.syntax import Operand
from warpsafe.frontends.llvm.types import scalars
from warpsafe.frontends.opencl import images
from warpsafe.ir import Access, Address, Builder, Instruction, Member, Op, Space, Type, Value, Variable
from warpsafe.ir.ops import WRITES
from warpsafe.ir.tensor_maps import MAP_BYTES

HANDLES = {"cudaTextureObject_t", "cudaSurfaceObject_t", "CUtexObject", "CUsurfObject"}
TENSOR_MAP = "CUtensorMap_st"
ALIGNED = 16  # of a whole parameter or variable


class KernelArguments:
    """`start` writes at the top of the kernel."""

    def __init__(self, debug: DebugInfo, start: Builder) -> None:
        self.variables: list[Variable] = []
        self.parameters: list[Variable] = []
        self.tensor_maps: list[str] = []
        self._debug = debug
        self._start = start
        self._pointers: dict[Variable, list[Field]] = {}  # in `__device__` variables

    def parameter(self, parameter: Operand, name: str, type: str) -> Sequence[Value]:
        """What the kernel's body receives."""
        start = self._start
        if self._is_address(type):
            buffer = self._buffer(name, type)
            buffer.variable.is_restricted = parameter.is_restricted
            self.parameters.append(buffer.variable)
            return [buffer]
        variable = Variable(name, Space.CONSTANT, (parameter.pointee or parameter.type).size, position=start.position)
        self.parameters.append(variable)
        variable = self.expose(variable, type)
        if parameter.pointee:
            return [Address(variable)]

        def load(offset: int, type: Type) -> Value:
            value = start.load(
                Type.I8 if type is Type.BOOL else type, Address(variable, offset), Access(incidental=True)
            )
            return start.op(Op.NE, value, 0) if type is Type.BOOL else value

        return [load(*scalar) for scalar in scalars(parameter.type)]

    def expose(self, variable: Variable, type: str) -> Variable:
        """Lets the launch set a variable member by member, and gives what the kernel should read it from.

        Each pointer in a constant becomes a buffer. Addresses are not known before the launch, so each lane then
        puts them into a copy of its own.
        """
        debug = self._debug
        fields = list(self._leaves(Field(variable.name, 0, type)))
        if self._is_taken(variable.name) or any(self._is_taken(field.name) for field in fields):
            return variable
        pointers = [field for field in fields if variable.space is Space.CONSTANT and self._is_address(field.type)]
        variable.members = tuple(self._member(field) for field in fields if field not in pointers)
        if variable.space is Space.GLOBAL and (addresses := [each for each in fields if self._is_address(each.type)]):
            self._pointers[variable] = addresses
        if variable.members:
            variable.is_argument = True
            self.variables.append(variable)
        if not pointers:
            if not variable.members:
                variable.initial = bytes(variable.size or 0)
            return variable
        own = Variable(variable.name, Space.PRIVATE, variable.size, variable.members)
        for field in fields:
            target, source = Address(own, field.offset), Address(variable, field.offset)
            if field in pointers:
                buffer = self._buffer(field.name, field.type)
                buffer.variable.pointer = source
                self._start.store(target, buffer)
            else:
                align = copies.alignment_at(ALIGNED, field.offset)
                copies.copy(self._start, target, source, debug.shape(field.type), align, Access())
        return own

    def supply_pointers(self, instructions: Iterable[Instruction]) -> None:
        """A null `__device__` pointer that the kernel reads and cannot write was set before the launch: to a buffer."""
        loads: defaultdict[Address, list[Instruction]] = defaultdict(list)
        written, escaped = set(), set()
        for instruction in instructions:
            for index, arg in enumerate(instruction.args):
                if not isinstance(arg, Address) or arg.variable not in self._pointers:
                    continue
                if instruction.op is Op.LOAD and instruction.result and instruction.result.type is Type.I64:
                    loads[arg].append(instruction)
                elif instruction.op in WRITES and index == 0:
                    written.add(Address(arg.variable, arg.offset & -Type.I64.size))
                elif instruction.op is not Op.LOAD:
                    escaped.add(arg.variable)
        for variable, fields in self._pointers.items():
            followed = [] if variable in escaped else fields
            for name, offset, type in followed:
                place = Address(variable, offset)
                initial = (variable.initial or b"")[offset : offset + Type.I64.size]
                if place not in loads or place in written or any(initial):
                    continue
                variable.members = tuple(member for member in variable.members if member.name != name)
                buffer = self._buffer(name, type)
                buffer.variable.pointer = place
                for load in loads[place]:
                    load.op = Op.MOVE
                    load.args = (buffer,)
                    load.detail = None
            if not variable.members:
                variable.is_argument = False
                self.variables.remove(variable)

    def image(self, name: str) -> Address:
        texels = images.argument(name)
        assert texels.extent
        texels.position = self._start.position
        self.variables += [texels, texels.extent]
        return Address(texels)

    def _is_address(self, type: str) -> bool:
        return bool(self._debug.pointee(type) or HANDLES.intersection(self._debug.aliases(type)))

    def _is_tensor_map(self, type: str | None) -> bool:
        return self._debug.name(self._debug.underlying(type)) == TENSOR_MAP

    def _is_taken(self, name: str) -> bool:
        return any(name == member.name for variable in self.variables for member in variable.members)

    def _leaves(self, whole: Field) -> Iterator[Field]:
        fields = None if self._is_tensor_map(whole.type) else self._debug.fields(whole.type)
        if fields is None:
            yield whole
        for name, offset, type in fields or ():
            yield from self._leaves(Field(f"{whole.name}.{name}" if name else whole.name, whole.offset + offset, type))

    def _member(self, field: Field) -> Member:
        if self._is_tensor_map(field.type):
            self.tensor_maps.append(field.name)
            return Member(field.name, "uint64", field.offset, MAP_BYTES, Type.I64.size)
        shape = self._debug.shape(field.type)
        return Member(field.name, first_dtype(shape), field.offset, shape.size, innermost_stride(shape))

    def _buffer(self, name: str, pointer_type: str) -> Address:
        element = self._debug.pointee(pointer_type)
        if not element:
            return self.image(name)
        if self._is_tensor_map(self._debug.node(self._debug.underlying(pointer_type)).get("baseType")):
            self.tensor_maps.append(name)
        member = Member(
            name, first_dtype(element), stride=element.size or 1, is_typed=self._debug.points_to_one_type(pointer_type)
        )
        self.variables.append(Variable(name, Space.GLOBAL, None, (member,), True, position=self._start.position))
        return Address(self.variables[-1])
