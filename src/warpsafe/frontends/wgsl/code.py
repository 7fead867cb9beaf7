"""The function that is being written: its instructions, blocks and accesses to memory."""

from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.enums import Decoration, MemoryOperand, Storage
from warpsafe.frontends.spirv.opcodes import GLSL_STD_450
from warpsafe.frontends.wgsl.assembler import SpirvAssembler
from warpsafe.frontends.wgsl.problems import require
from warpsafe.frontends.wgsl.types import Atomic, Handle, PointerType, Type
from warpsafe.frontends.wgsl.values import Computed, Constant, MemoryPlace, PointerValue, Value, concrete, convert
from warpsafe.ir import Position

EXTENDED = {name: number for number, name in GLSL_STD_450.items()}
SHARED_SPACES = ("storage", "workgroup")
DEVICE, WORKGROUP, SUBGROUP = 1, 2, 3  # SPIR-V's scopes
RELAXED = 0

Operand = Value | MemoryPlace | int


class FunctionCode:
    def __init__(self, assembler: SpirvAssembler, position: Position, *, is_fragment_shader: bool = False) -> None:
        self.assembler = assembler
        self.position = position
        self.is_fragment_shader = is_fragment_shader
        self.instructions: list[Instruction] = []
        self.is_reachable = True
        self._reached: set[int] = set()
        self._written_position: Position | None = None

    def id(self, operand: Operand) -> int:
        match operand:
            case int():
                return operand
            case Constant():
                value = concrete(operand)
                assert isinstance(value, Constant)
                return self.assembler.constant(value)
            case PointerValue():
                return operand.place.id
        return operand.id

    def emit(self, name: str, type: Type, *operands: Operand) -> Computed:
        if name in EXTENDED:
            name, operands = "ExtInst", (self.assembler.extended, EXTENDED[name], *operands)
        result = Computed(type.concrete, next(self.assembler.ids))
        self._append(name, self.assembler.type(result.type), result.id, operands)
        return result

    def effect(self, name: str, *operands: Operand) -> None:
        self._append(name, 0, 0, operands)

    def call(self, function: int, result: Type | None, *arguments: Operand) -> Computed | None:
        id = next(self.assembler.ids)
        self._append("FunctionCall", self.assembler.type(result), id, (function, *arguments))
        return Computed(result, id) if result else None

    def commit(self, id: int, name: str, result: Type | None, position: Position) -> None:
        """Hands the finished function to the assembler."""
        self.assembler.name(id, name)
        self.assembler.instructions.append(self.assembler.line(position))
        self.assembler.instructions += [Instruction("Function", self.assembler.type(result), id, (), 0)]
        self.assembler.instructions += self.instructions
        self.assembler.annotate("FunctionEnd")

    def new_label(self) -> int:
        return next(self.assembler.ids)

    def start(self, label: int | None = None) -> None:
        """Starts the block `label`, or the function's first."""
        self.is_reachable = label is None or label in self._reached
        self._append("Label", 0, label or self.new_label(), ())

    def end(self, name: str, *operands: Operand, targets: tuple[int, ...] = ()) -> None:
        if self.is_reachable:
            self._reached.update(targets)
        self.effect(name, *operands)

    def jump(self, target: int, *, then: int) -> None:
        """Ends this block, and starts writing the block `then`."""
        self.end("Branch", target, targets=(target,))
        self.start(then)

    def branch(self, condition: Value, if_true: int, if_false: int, *, then: int) -> None:
        self.end("BranchConditional", condition, if_true, if_false, targets=(if_true, if_false))
        self.start(then)

    def local(self, name: str, type: Type, initial: Value | None, *, is_table: bool = False) -> MemoryPlace:
        """A variable of the function. A table is never written, so all lanes share it."""
        first = self.assembler.zero(type) if initial is None else initial
        variable = self.emit("Variable", PointerType("function", type, True), Storage.FUNCTION, first)
        self.assembler.name(variable.id, name)
        if is_table:
            self.assembler.annotate("Decorate", variable.id, Decoration.NON_WRITABLE)
        return MemoryPlace(type, variable.id, "function", not is_table)

    def part(self, whole: MemoryPlace, index: Operand, type: Type) -> MemoryPlace:
        pointer = self.emit("AccessChain", PointerType(whole.space, type, True), whole, index)
        return MemoryPlace(type, pointer.id, whole.space, whole.is_writable)

    def require_below(self, value: Value, bound: Value, clause: str, *, is_harmless: bool) -> None:
        """`clause` says what a lane does that has a greater value."""
        self.effect("RequireBelow", value, bound, is_harmless, *binary.literal(clause))

    def load(self, operand: Value | MemoryPlace) -> Value:
        if not isinstance(operand, MemoryPlace):
            return operand
        if not isinstance(operand.type, Handle):
            _require_values(operand)
        return self.emit("Load", operand.type, operand, MemoryOperand.NON_PRIVATE)

    def store(self, place: MemoryPlace, value: Value) -> None:
        require(place.is_writable, "this is read-only, so it cannot be assigned")
        if isinstance(place.type, Atomic):  # naga takes an assignment for `atomicStore`
            orders = map(self.assembler.word, (WORKGROUP if place.space == "workgroup" else DEVICE, RELAXED))
            self.effect("AtomicStore", place, *orders, convert(value, place.type.content))
            return
        _require_values(place)
        if place.vector and place.space in SHARED_SPACES:
            # The specification lets a write to one component access the whole vector, and on Metal it does.
            self.store(place.vector, self.load(place.vector))
        self.effect("Store", place, convert(value, place.type), MemoryOperand.NON_PRIVATE)

    def _append(self, name: str, type: int, result: int, operands: tuple[Operand, ...]) -> None:
        words = tuple(map(self.id, operands))
        if self._written_position != self.position:
            self._written_position = self.position
            self.instructions.append(self.assembler.line(self.position))
        self.instructions.append(Instruction(name, type, result, words, 0))


def _require_values(place: MemoryPlace) -> None:
    cure = "; use `atomicLoad`" if isinstance(place.type, Atomic) else " as a whole"
    require(place.type.count, f"`{place.type}` cannot be read or written{cure}")
