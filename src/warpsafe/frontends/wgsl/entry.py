"""What surrounds an entry point: it gets its built-in values and inputs, and its private variables start."""

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.enums import BuiltIn, Decoration, ExecutionMode, FragmentBuiltIn
from warpsafe.frontends.spirv.module import COMPUTE, FRAGMENT
from warpsafe.frontends.wgsl import constructors, syntax
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.expressions import Evaluator
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.program import ModuleScope
from warpsafe.frontends.wgsl.statements import StatementWriter
from warpsafe.frontends.wgsl.types import BOOL, F32, U32, Struct, Type, Vector
from warpsafe.frontends.wgsl.values import Computed, Constant, MemoryPlace, Value

SUBGROUP_SIZES = (4, 8, 16, 32, 64, 128)
TRIPLE = Vector(U32, 3)
OF_BOTH_STAGES = {
    "subgroup_size": (BuiltIn.SUBGROUP_SIZE, U32),
    "subgroup_invocation_id": (BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID, U32),
}
OF_COMPUTE: dict[str, tuple[int, Type]] = {
    **OF_BOTH_STAGES,
    "local_invocation_id": (BuiltIn.LOCAL_INVOCATION_ID, TRIPLE),
    "local_invocation_index": (BuiltIn.LOCAL_INVOCATION_INDEX, U32),
    "global_invocation_id": (BuiltIn.GLOBAL_INVOCATION_ID, TRIPLE),
    "workgroup_id": (BuiltIn.WORKGROUP_ID, TRIPLE),
    "num_workgroups": (BuiltIn.NUM_WORKGROUPS, TRIPLE),
    "subgroup_id": (BuiltIn.SUBGROUP_ID, U32),
    "num_subgroups": (BuiltIn.NUM_SUBGROUPS, U32),
}
LINEAR = {"global_invocation_index": "global_invocation_id", "workgroup_index": "workgroup_id"}
OF_FRAGMENT: dict[str, tuple[int, Type]] = {
    **OF_BOTH_STAGES,
    "position": (FragmentBuiltIn.FRAG_COORD, Vector(F32, 4)),
    "front_facing": (FragmentBuiltIn.FRONT_FACING, BOOL),
    "primitive_index": (FragmentBuiltIn.PRIMITIVE_ID, U32),
    "sample_index": (FragmentBuiltIn.SAMPLE_ID, U32),
    "sample_mask": (FragmentBuiltIn.SAMPLE_MASK, U32),
}


def compile_entry(program: ModuleScope) -> None:
    node, assembler = program.entry, program.assembler
    id, initializer = next(assembler.ids), next(assembler.ids)
    with program.evaluator(node.position) as evaluator:
        code = evaluator.code
        parameters, result = program.types_of(node)
        if not code.is_fragment_shader:
            require(not result, "a compute shader returns nothing")
            assembler.annotate("ExecutionMode", id, ExecutionMode.LOCAL_SIZE, *_workgroup_size(evaluator, node))
        output = None
        if result:
            output = _varying(code, "output", "" if isinstance(result, Struct) else "output", result)
        code.start()
        code.call(initializer, None)
        inputs = list(map(StageInputs(evaluator, program).read, node.parameters, parameters))
        StatementWriter(evaluator, result, output).function(node, inputs)
        code.commit(id, node.name, None, node.position)
    assembler.annotate("EntryPoint", FRAGMENT if code.is_fragment_shader else COMPUTE, id, *binary.literal(node.name))
    program.compile_called_functions()
    _compile_initializer(program, initializer)


def fixed_subgroup_size(program: ModuleScope) -> int | None:
    node = program.entry
    if not (arguments := node.attribute("subgroup_size")):
        return None
    with program.evaluator(node.position) as evaluator:
        require(not evaluator.code.is_fragment_shader, "only a compute shader can have a `@subgroup_size`")
        size = evaluator.integer(arguments[0])
        require(size in SUBGROUP_SIZES, f"a subgroup size is a power of two from 4 to 128, not {size}")
        width = _workgroup_size(evaluator, node)[0]
        require(width % size == 0, f"the workgroup's width, {width}, is no multiple of the subgroup size, {size}")
    return size


def _compile_initializer(program: ModuleScope, id: int) -> None:
    """It comes last, when the private variables in use are known."""
    with program.evaluator(program.entry.position) as evaluator:
        code = evaluator.code
        code.start()
        for place, initial in program.private_variables:
            value = initial(code) if callable(initial) else initial
            zero = program.assembler.zero(place.type)
            code.effect("Store", place, value if isinstance(value, Constant | Computed) else zero)
        code.end("Return")
        code.commit(id, "the initializers", None, code.position)


class StageInputs:
    def __init__(self, evaluator: Evaluator, program: ModuleScope) -> None:
        self.code = evaluator.code
        self.fields = program.fields
        self._evaluator = evaluator
        self._entry = program.entry

    def read(self, field: syntax.Field, type: Type) -> Value:
        code = self.code
        code.position = field.position
        match field.attribute("builtin"):
            case [syntax.Name(name=name)]:
                return self._builtin(name, type)
        if isinstance(type, Struct):
            members = list(map(self.read, self.fields[type], (member.type for member in type.members)))
            return constructors.construct(code, type, members)
        require(code.is_fragment_shader and field.attribute("location"), f"`{field.name}` is no input of this stage")
        return code.load(_varying(code, "input", field.name, type))

    def _builtin(self, name: str, type: Type) -> Value:
        if name in LINEAR and not self.code.is_fragment_shader:
            require(type == U32, f"`{name}` is a `{U32}`")
            return self._linear(LINEAR[name])
        known = OF_FRAGMENT if self.code.is_fragment_shader else OF_COMPUTE
        if name not in known:
            raise WgslError(f"warpsafe knows no built-in value `{name}` of this stage")
        number, wanted = known[name]
        require(type == wanted, f"`{name}` is a `{wanted}`")
        place = _varying(self.code, "input", name, type)
        self.code.assembler.annotate("Decorate", place.id, Decoration.BUILT_IN, number)
        return self.code.load(place)

    def _linear(self, triple: str) -> Value:
        """Its place in the grid, row by row."""
        code, position = self.code, self.code.position
        sides = (1, 1, 1) if triple == "workgroup_id" else tuple(_workgroup_size(self._evaluator, self._entry))
        code.position = position
        grid = code.emit("IMul", TRIPLE, self._builtin("num_workgroups", TRIPLE), Constant(TRIPLE, sides))
        place = self._builtin(triple, TRIPLE)
        index = code.emit("CompositeExtract", U32, place, 2)
        for axis in (1, 0):
            rows = code.emit("IMul", U32, index, code.emit("CompositeExtract", U32, grid, axis))
            index = code.emit("IAdd", U32, rows, code.emit("CompositeExtract", U32, place, axis))
        return index


def _varying(code: FunctionCode, space: str, name: str, type: Type) -> MemoryPlace:
    require(type.count, f"`{type}` cannot be an {space}")
    return MemoryPlace(type, code.assembler.variable(name, space, type), space, True)


def _workgroup_size(evaluator: Evaluator, node: syntax.Function) -> list[int]:
    sides = [evaluator.integer(side) for side in node.attribute("workgroup_size") or ()]
    evaluator.code.position = node.position
    require(1 <= len(sides) <= 3, f"`{node.name}` needs a `@workgroup_size` of one to three numbers")
    require(all(0 < side < 1 << 32 for side in sides), f"the workgroup size is {'x'.join(map(str, sides))}")
    return [*sides, 1, 1][:3]
