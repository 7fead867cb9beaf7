"""Reads a module's types and constants."""

from warpsafe.frontends.spirv import instructions
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, ModuleSymbols
from warpsafe.frontends.spirv.composites import undefined
from warpsafe.frontends.spirv.enums import Decoration, Dim, Storage
from warpsafe.frontends.spirv.folding import Folder
from warpsafe.frontends.spirv.opcodes import NAMES
from warpsafe.frontends.spirv.operands import Data
from warpsafe.frontends.spirv.problems import DamagedError, OpenSizeError, RefusedError, not_modelled, require
from warpsafe.frontends.spirv.shapes import (
    Array,
    BufferReference,
    Cooperative,
    Field,
    ImageShape,
    Matrix,
    Reference,
    SamplerShape,
    Scalar,
    Shape,
    Struct,
    Vector,
    with_matrix_layout,
)
from warpsafe.frontends.spirv.specialization import SPEC_CONSTANTS, Specialization
from warpsafe.ir import Constant, Op, Type

LITERALS = (*SPEC_CONSTANTS, "Constant", "ConstantTrue", "ConstantFalse")
STORAGE_IMAGE = 2
SUBGROUP_SCOPE = 3


class Declarations:
    def __init__(self, symbols: ModuleSymbols, specialization: Specialization) -> None:
        self.symbols = symbols
        self.module = symbols.module
        self.specialization = specialization
        self.folder = Folder()
        self.body = Body(symbols, self.folder)
        # glslang puts `gl_WorkGroupSize.x` in a function even when other constants are made from it.
        composites = {each.result for each in self.module.declarations if each.name == "SpecConstantComposite"}
        functions = self.module.functions.values() if composites else ()
        self._misplaced = {
            each.result: each
            for code in functions
            for each in code
            if each.name == "CompositeExtract" and composites.intersection(each.operands[:1])
        }

    def declare(self, instruction: Instruction) -> None:
        if instruction.name == "TypeForwardPointer":
            self.symbols.shapes[instruction.operands[0]] = BufferReference(instruction.operands[0])
        elif instruction.name.startswith("Type"):
            self.symbols.shapes[instruction.result] = self._shape(instruction)
        elif instruction.name in LITERALS:
            self._literal(instruction)
        elif instruction.name == "Undef":  # it has no line, so each use makes its own
            shape = self.symbols.shape(instruction.type)
            self.symbols.computed[instruction.result] = lambda builder: Data(
                shape, [undefined(builder, type) for type in shape.types]
            )
        elif instruction.name == "SpecConstantOp":
            name = NAMES[instruction.operands[0]]
            operands = instruction.operands[1:]
            for id in operands:
                if id in self._misplaced:
                    self._expression(self._misplaced.pop(id))
            self._expression(instruction._replace(name=name, operands=operands))
        else:
            self._expression(instruction)

    def _literal(self, instruction: Instruction) -> None:
        id = instruction.result
        scalar = self._scalar(instruction.type)
        axis = self.specialization.open_axis(id)
        if axis is None:
            self.symbols.operands[id] = Data(scalar, [self.specialization.value(instruction, scalar)])
        else:
            self.symbols.computed[id] = lambda builder: Data(scalar, [builder.query(Op.GROUP_SIZE, axis)])

    def _expression(self, instruction: Instruction) -> None:
        if instruction.name == "UntypedVariableKHR":
            raise instructions.refusal(instruction)
        require(instruction.name in instructions.PURE, "it does not belong among the declarations")
        instructions.lower(self.body, instruction)
        data = self.body.data(instruction.result)
        constants = [constant for constant in map(self.folder.constant, data.scalars) if constant]
        if len(constants) == len(data.scalars):
            self.symbols.operands[instruction.result] = Data(data.shape, constants)
            del self.body.operands[instruction.result]
        else:
            self.symbols.deferred.append(instruction)

    def _shape(self, instruction: Instruction) -> Shape:
        id = instruction.result
        operands = instruction.operands
        shape = self.symbols.shape
        match instruction.name:
            case "TypeVoid" | "TypeFunction":
                return Struct([])
            case "TypeBool":
                return Scalar(Type.BOOL)
            case "TypeInt":
                require(operands[0] > 1, "an integer has one bit")
                return Scalar(Type.integer(operands[0]), signed=bool(operands[1]))
            case "TypeFloat":
                if len(operands) > 1:
                    raise not_modelled("bfloat16 or 8-bit floats")
                return Scalar(Type.floating(operands[0]))
            case "TypeVector":
                require(2 <= operands[1] <= 4, "a vector has 2 to 4 components")
                return Vector(self._scalar(operands[0]), operands[1])
            case "TypeMatrix":
                require(isinstance(shape(operands[0]), Vector) and 2 <= operands[1] <= 4, "a matrix has 2 to 4 columns")
                return Matrix(shape(operands[0]), operands[1])
            case "TypeArray" | "TypeRuntimeArray":
                length = self._length(operands[1]) if instruction.name == "TypeArray" else None
                return Array(shape(operands[0]), length, self.module.decoration(id, Decoration.ARRAY_STRIDE))
            case "TypeStruct":
                return Struct([self._field(id, index, shape(member)) for index, member in enumerate(operands)], id)
            case "TypePointer":
                if operands[0] == Storage.PHYSICAL_STORAGE_BUFFER:
                    return self._buffer_reference(id, shape(operands[1]))
                return Reference(shape(operands[1]))
            case "TypeCooperativeMatrixKHR":
                return self._cooperative(*operands)
            case "TypeImage":
                return self._image(instruction)
            case "TypeSampledImage":
                return shape(operands[0])
            case "TypeSampler":
                return SamplerShape()
        raise instructions.refusal(instruction)

    def _cooperative(self, scalar: int, scope: int, rows: int, columns: int, use: int) -> Cooperative:
        sides = self._length(rows), self._length(columns)
        if self.body.number(scope) != SUBGROUP_SCOPE:
            raise not_modelled("cooperative matrices of a whole workgroup")
        if any(side & side - 1 for side in sides):
            raise not_modelled("cooperative matrices whose sides are no powers of two")
        self.symbols.has_cooperative_matrices = True
        return Cooperative(self._scalar(scalar), *sides, is_left=self.body.number(use) == 0)

    def _buffer_reference(self, id: int, target: Shape) -> BufferReference:
        announced = self.symbols.shapes.get(id)
        reference = announced if isinstance(announced, BufferReference) else BufferReference(id)
        reference.target = target
        return reference

    def _scalar(self, id: int) -> Scalar:
        shape = self.symbols.shape(id)
        if not isinstance(shape, Scalar):
            raise DamagedError(f"%{id} is no scalar type")
        return shape

    def _length(self, id: int) -> int:
        length = self.body.scalar(id)
        if not isinstance(length, Constant):
            require(self.specialization.is_size_open, "an array's length is no constant")
            raise OpenSizeError
        if length.signed <= 0:
            raise RefusedError(f"this array has {length.signed} elements; set the constants that give its size")
        return length.bits

    def _field(self, struct: int, index: int, shape: Shape) -> Field:
        module = self.module
        member = (struct, index)
        if stride := module.decoration(member, Decoration.MATRIX_STRIDE):
            shape = with_matrix_layout(shape, stride, row_major=Decoration.ROW_MAJOR in module.decorations[member])
        offset = module.decoration(member, Decoration.OFFSET)
        return Field(shape, module.names[member], offset, module.is_volatile(member))

    def _image(self, instruction: Instruction) -> ImageShape:
        scalar, dim, _, arrayed, _, sampled, format = instruction.operands[:7]
        if dim > max(Dim):
            raise not_modelled("tile images")
        is_storage = sampled == STORAGE_IMAGE
        return ImageShape(self._scalar(scalar), Dim(dim), format, is_layered=bool(arrayed), is_storage=is_storage)
