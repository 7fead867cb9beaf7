"""Turns a kernel's parameters and variables into a launch's arguments, with the types that their uses suggest."""

import re
from collections.abc import Mapping

from warpsafe.frontends.ptx.pointers import Usage
from warpsafe.frontends.ptx.syntax import Declaration
from warpsafe.ir import Address, Function, Member, Op, Space, Type, Value, Variable
from warpsafe.ir.tensor_maps import MAP_BYTES

UNKNOWN = "uint8"
MAP_ALIGNMENT = 64


class KernelArguments:
    def __init__(self, usage: Usage, *, has_tensor_maps: bool) -> None:
        self.variables: list[Variable] = []
        self.parameters: list[Variable] = []
        self.tensor_maps: list[str] = []
        self._usage = usage
        self._has_tensor_maps = has_tensor_maps
        self._buffers: dict[Value, Address] = {}  # by the words of parameters that hold their addresses

    def add_parameter(self, variable: Variable, declaration: Declaration, hint: str) -> None:
        """`hint` is what is known of its type in the source, as `parameter_types` gives it."""
        stated = hint.removeprefix("*")
        if not declaration.is_array and Address(variable) in self._usage.words:
            self.parameters.append(self._buffer(variable.name, Address(variable), stated))
            return
        self.parameters.append(variable)
        self.variables.append(variable)
        if self._takes_as_tensor_map(variable, declaration):
            return
        fields = self._usage.fields(variable)
        if not declaration.is_array:
            dtype = stated or fields.get(0, "")
            is_whole = dtype and _size(dtype) == variable.size
            variable.members = (Member(variable.name, dtype if is_whole else _dtype(declaration), 0, variable.size),)
            return
        for offset, dtype in fields.items():
            name = f"{variable.name}.at{offset}"
            word = Address(variable, offset)
            if word in self._usage.words:
                self._buffer(name, word).pointer = word
            else:
                variable.members += (Member(name, dtype, offset, _size(dtype)),)
        variable.members = variable.members or (Member(variable.name, UNKNOWN, 0, variable.size, 1),)

    def add_variables(self, declared: Mapping[Variable, Declaration]) -> None:
        for variable, declaration in declared.items():
            dtype = self._usage.elements.get(variable, UNKNOWN)
            if (variable.size or 0) % _size(dtype) or declaration.register.size not in (1, _size(dtype)):
                dtype = _dtype(declaration)
            stride = _size(dtype) if declaration.is_array else 0
            variable.members = (Member(variable.name, dtype, 0, variable.size, stride),)
            if variable.is_argument:
                self.variables.append(variable)
                self._takes_as_tensor_map(variable, declaration)

    def _takes_as_tensor_map(self, variable: Variable, declaration: Declaration) -> bool:
        if not (self._has_tensor_maps and variable.size == MAP_BYTES and declaration.align >= MAP_ALIGNMENT):
            return False
        variable.members = (Member(variable.name, "uint64", 0, MAP_BYTES, Type.I64.size),)
        self.tensor_maps.append(variable.name)
        return True

    def supply_pointers(self, function: Function) -> None:
        for load in function.instructions():
            if load.op is Op.LOAD and load.result and (buffer := self._buffers.get(load.args[0])):
                if load.result.type.bits == Type.I64.bits:
                    load.op = Op.MOVE
                    load.args = (buffer,)
                    load.detail = None
                elif not buffer.variable.pointer:  # the lower half, as in a test of its alignment
                    load.op = Op.ZEXT
                    load.args = (buffer,)
                    load.detail = None

    def _buffer(self, name: str, word: Address, stated: str = "") -> Variable:
        dtype = stated or self._usage.words[word] or UNKNOWN
        member = Member(name, dtype, stride=_size(dtype))
        buffer = Variable(name, Space.GLOBAL, None, (member,), is_argument=True, position=word.variable.position)
        self.variables.append(buffer)
        self._buffers[word] = Address(buffer)
        return buffer


def _size(dtype: str) -> int:
    return int(re.sub("[a-z]", "", dtype)) // 8


def _dtype(declaration: Declaration) -> str:
    type = declaration.register
    if type.is_float:
        return f"float{8 * type.size}"
    return "uint8" if type.size == 1 else f"int{8 * type.size}"
