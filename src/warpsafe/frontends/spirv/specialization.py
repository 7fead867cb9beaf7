"""The values of specialization constants, and the workgroup size, which they may set."""

from collections import defaultdict

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.enums import BuiltIn, Decoration, ExecutionMode
from warpsafe.frontends.spirv.module import Module
from warpsafe.frontends.spirv.shapes import Scalar
from warpsafe.ir import Constant, Dim3, Type

SPEC_CONSTANTS = ("SpecConstant", "SpecConstantTrue", "SpecConstantFalse")
USUAL_SIZES = {1: (128,), 2: (16, 16), 3: (8, 4, 4)}  # by how many sides are left open
BY_ID = "constant_id{}"  # among a source's values: the bits that a host gives that constant, as a number
TRUTHS = {"true": 1, "false": 0, "1": 1, "0": 0}


def default_bits(instruction: Instruction) -> int:
    """What a scalar constant holds until it is specialized."""
    if instruction.name.endswith(("True", "False")):
        return int(instruction.name.endswith("True"))
    return sum(word << 32 * index for index, word in enumerate(instruction.operands[:2]))


class Specialization:
    """A host sets constants by their `constant_id`, so all that share one get the same value."""

    def __init__(self, module: Module, entry: int, source: Source) -> None:
        self.source = source
        self.size_ids = _size_ids(module, entry)  # the constants that give the workgroup size, if any do
        constants = {each.result: each for each in module.declarations if each.name in (*SPEC_CONSTANTS, "Constant")}
        numbers = {id: module.decoration(id, Decoration.SPEC_ID) for id in constants}
        self._numbers = {id: number for id, number in numbers.items() if number is not None}
        self._axes = {self._numbers[id]: axis for axis, id in enumerate(self.size_ids) if id in self._numbers}
        self._named: defaultdict[int, dict[str, Instruction]] = defaultdict(dict)
        for id, number in self._numbers.items():
            if module.names[id] or number not in self._axes:
                self._named[number][module.names[id] or f"constant{number}"] = constants[id]
        self.names = frozenset(name for named in self._named.values() for name in named)
        # `layout(local_size_x_id = 0) in;` alone says nothing of the size, so the launch may choose it.
        self.is_size_open = (
            source.group_size is None
            and bool(self._axes)
            and self._axes.keys().isdisjoint(self._named)
            and not any(BY_ID.format(number) in source.values for number in self._axes)
            and all(id in constants and default_bits(constants[id]) == 1 for id in self.size_ids)
        )

    def usual_size(self) -> Dim3:
        """For a shader that cannot be read with its size left open."""
        axes = sorted(self._axes.values())
        sides = dict(zip(axes, USUAL_SIZES[len(axes)], strict=True))
        return sides.get(0, 1), sides.get(1, 1), sides.get(2, 1)

    def open_axis(self, id: int) -> int | None:
        """The axis of the workgroup size that this constant is, if the launch decides it."""
        return self._axes.get(self._numbers.get(id, -1)) if self.is_size_open else None

    def value(self, instruction: Instruction, scalar: Scalar) -> Constant:
        number = self._numbers.get(instruction.result, -1)
        if bits := self.source.values.get(BY_ID.format(number)):
            if not bits.isdecimal():
                raise InputError(f"{self.source.name}: the constant with id {number} is given {bits!r}, not its bits")
            if scalar.type is Type.BOOL:
                return Constant(Type.BOOL, min(int(bits), 1))
            return Constant(scalar.type, int(bits) & scalar.type.mask)
        named = self._named.get(number, {})
        for name in named:
            if name in self.source.values:
                return self._parse(name, scalar)
        if number in self._axes and self.source.group_size:
            return Constant.of(scalar.type, self.source.group_size[self._axes[number]])
        return Constant(scalar.type, default_bits(next(iter(named.values()), instruction)) & scalar.type.mask)

    def _parse(self, name: str, scalar: Scalar) -> Constant:
        text = self.source.values[name]
        type = scalar.type
        try:
            if type is Type.BOOL:
                return Constant(type, TRUTHS[text.lower()])
            if type.is_float:
                return Constant.of(type, float(text))
            constant = Constant.of(type, int(text, 0))
            if int(text, 0) == (constant.signed if scalar.signed else constant.bits):
                return constant
        except (KeyError, ValueError):
            pass
        kind = "bool" if type is Type.BOOL else scalar.dtype
        raise InputError(f"{self.source.name}: `{name}` is a specialization constant of type {kind}; {text!r} is none")


def _size_ids(module: Module, entry: int) -> tuple[int, ...]:
    for instruction in module.declarations:
        is_size = module.decoration(instruction.result, Decoration.BUILT_IN) == BuiltIn.WORKGROUP_SIZE
        if is_size and instruction.name.endswith("ConstantComposite"):
            return instruction.operands[:3]
    return module.modes[entry].get(ExecutionMode.LOCAL_SIZE_ID, ())[:3]
