"""A module's instructions, sorted into sections, with its names, decorations and source positions."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from functools import cached_property
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.frontends.spirv.binary import Instruction, string
from warpsafe.frontends.spirv.enums import Decoration, Storage
from warpsafe.frontends.spirv.problems import require
from warpsafe.frontends.spirv.promises import VULKAN, Promises
from warpsafe.ir import Position

FRAGMENT, COMPUTE = 4, 5
DEBUG_INFO = "NonSemantic.Shader.DebugInfo.100"
DEBUG_SOURCE, DEBUG_LINE = 35, 103
# How many of an instruction's first operands lead to the resource that its result stands for.
RESOURCE_OPERANDS = {
    **dict.fromkeys(("AccessChain", "InBoundsAccessChain", "Load", "CopyObject", "Image", "ImageTexelPointer"), 1),
    "SampledImage": 2,
}
IGNORED = {
    *("Nop", "Source", "SourceContinued", "SourceExtension", "ModuleProcessed", "NoLine", "Extension", "Capability"),
    *("MemoryModel", "DecorateString", "MemberDecorateString", "DecorationGroup"),
}


@dataclass(frozen=True)
class Origin:
    """What a front end that compiled the module knows of its source."""

    locate: Callable[[Position], Position] = lambda position: position  # from the module's lines to the user's
    declarations: Mapping[str, Position] = field(default_factory=dict)  # of blocks and variables, by name
    uniforms: frozenset[str] = frozenset()  # loose uniforms, which the module holds as private variables
    initialized_uniforms: frozenset[str] = frozenset()
    promises: Promises = VULKAN


class EntryPoint(NamedTuple):
    name: str
    model: int
    function: int

    @property
    def is_fragment_shader(self) -> bool:
        return self.model == FRAGMENT


Decorations = dict[int, tuple[int, ...]]


class Module:
    def __init__(self, file: str, instructions: Iterable[Instruction], origin: Origin) -> None:
        self.file = file
        self.origin = origin
        self.entry_points: list[EntryPoint] = []
        self.modes: defaultdict[int, dict[int, tuple[int, ...]]] = defaultdict(dict)  # by entry function
        self.instruction_sets: dict[int, str] = {}
        self.declarations: list[Instruction] = []  # types, constants and variables
        self.functions: dict[int, list[Instruction]] = {}
        self.names: defaultdict[int | tuple[int, int], str] = defaultdict(str)  # by id, or by struct and member
        self.decorations: defaultdict[int | tuple[int, int], Decorations] = defaultdict(dict)

        self._positions: dict[int, Position] = {}  # by instruction number
        self._line: Position | None = None
        self._raw_line = 0, 0  # the same, as the module has it
        self._first_lines: dict[int, float] = {}  # of any function so far, by file
        self._follows_line = self._has_spec_operations = False
        self._strings: dict[int, str] = {}
        self._words: dict[int, int] = {}  # constants, which debug instructions use for numbers
        self._section = self.declarations
        for instruction in instructions:
            self._sort(instruction)
        require(self._section is self.declarations, "it is cut short")

    def position(self, instruction: Instruction) -> Position:
        """Without line information, the line is the instruction's number."""
        return self._positions.get(instruction.number) or Position(self.file, instruction.number)

    def decoration(self, target: int | tuple[int, int], decoration: Decoration) -> int | None:
        operands = self.decorations[target].get(decoration)
        return None if operands is None else operands[0]

    @property
    def has_lines(self) -> bool:
        return bool(self._positions)

    def variable_name(self, variable: Instruction) -> str:
        """Its own, or its block's; or, in a stripped module, one made from its binding."""
        id = variable.result
        type = self._innermost(variable.type)
        is_block = not self.decorations[type].keys().isdisjoint((Decoration.BLOCK, Decoration.BUFFER_BLOCK))
        if name := self.names[id] or (self.names[type] if is_block else ""):
            return name
        if variable.operands[0] == Storage.PUSH_CONSTANT:
            return "push"
        set, binding = (self.decoration(id, which) for which in (Decoration.DESCRIPTOR_SET, Decoration.BINDING))
        if binding is None:
            return f"variable{id}"
        return f"set{set}_binding{binding}" if set else f"binding{binding}"

    def is_opaque(self, type: int) -> bool:
        return type in self._types and self._types[type].name in ("TypeImage", "TypeSampledImage")

    @cached_property
    def _types(self) -> dict[int, Instruction]:
        return {each.result: each for each in self.declarations if each.name.startswith("Type")}

    def _innermost(self, pointer: int) -> int:
        """The type that a pointer leads to, without its arrays."""
        type = self._types[pointer].operands[1]
        seen = set()
        while type not in seen and self._types[type].name in ("TypeArray", "TypeRuntimeArray"):
            seen.add(type)
            type = self._types[type].operands[0]
        return type

    def is_volatile(self, target: int | tuple[int, int]) -> bool:
        return not self.decorations[target].keys().isdisjoint((Decoration.COHERENT, Decoration.VOLATILE))

    @cached_property
    def nonuniform(self) -> set[int]:
        """The ids that are marked as differing between lanes, and the pointers and images that they are made from."""
        marked = {
            id for id, found in self.decorations.items() if isinstance(id, int) and Decoration.NON_UNIFORM in found
        }
        if not marked:
            return marked
        for code in self.functions.values():
            for instruction in reversed(code):
                if instruction.result in marked:
                    marked.update(instruction.operands[: RESOURCE_OPERANDS.get(instruction.name, 0)])
        return marked

    def _sort(self, instruction: Instruction) -> None:
        name, _, result, operands, number = instruction
        is_repeated = self._follows_line and name == "Line"
        self._follows_line = name == "Line"
        if name in IGNORED or (is_repeated and self._is_stray_line(*operands[:2])) or self._annotate(instruction):
            return
        self._has_spec_operations |= name == "SpecConstantOp"
        if name == "Function":
            if file := self._raw_line[0]:
                self._first_lines[file] = min(self._first_lines.get(file, math.inf), self._raw_line[1])
            require(self._section is self.declarations, "a function has no end")
            self._section = self.functions[result] = []
        if name == "FunctionEnd":
            self._section = self.declarations
            return
        if name == "Constant":
            self._words[result] = operands[0]
        self._section.append(instruction)
        if self._line:
            self._positions[number] = self._line
            # Some compilers give a function no line before that of its first statement.
            if self._section is not self.declarations and self._section[0].number not in self._positions:
                self._positions.update((earlier.number, self._line) for earlier in self._section)

    def _is_stray_line(self, file: int, line: int) -> bool:
        """At the first use of an array whose size is specialized, glslang adds the line of its declaration."""
        is_in_function = self._section is not self.declarations
        return self._has_spec_operations and is_in_function and line < self._first_lines.get(file, 0)

    def _annotate(self, instruction: Instruction) -> bool:
        """Takes in an instruction that only describes others. Returns whether it was one."""
        _, _, result, operands, _ = instruction
        match instruction.name:
            case "String":
                self._strings[result] = string(operands)
            case "Name":
                self.names[operands[0]] = string(operands[1:])
            case "MemberName":
                self.names[operands[0], operands[1]] = string(operands[2:])
            case "Decorate" | "DecorateId":
                self.decorations[operands[0]][operands[1]] = operands[2:]
            case "MemberDecorate":
                self.decorations[operands[0], operands[1]][operands[2]] = operands[3:]
            case "GroupDecorate":
                for target in operands[1:]:
                    self.decorations[target] |= self.decorations[operands[0]]
            case "GroupMemberDecorate":
                for member in zip(operands[1::2], operands[2::2], strict=True):
                    self.decorations[member] |= self.decorations[operands[0]]
            case "EntryPoint":
                self.entry_points.append(EntryPoint(string(operands[2:]), operands[0], operands[1]))
            case "ExecutionMode" | "ExecutionModeId":
                self.modes[operands[0]][operands[1]] = operands[2:]
            case "ExtInstImport":
                self.instruction_sets[result] = string(operands)
            case "Line":
                self._move_to(*operands[:3])
            case "ExtInst" | "ExtInstWithForwardRefsKHR":
                return self._annotate_extended(instruction)
            case _:
                return False
        return True

    def _annotate_extended(self, instruction: Instruction) -> bool:
        set_id, number, *operands = instruction.operands
        set_name = self.instruction_sets[set_id]
        if set_name == DEBUG_INFO and number == DEBUG_SOURCE:
            self._strings[instruction.result] = self._strings[operands[0]]
        elif set_name == DEBUG_INFO and number == DEBUG_LINE:
            self._move_to(operands[0], self._words[operands[1]], self._words[operands[3]])
        return set_name.startswith("NonSemantic.") or set_name == "OpenCL.DebugInfo.100"

    def _move_to(self, file: int = 0, line: int = 0, column: int = 0) -> None:
        if line:
            self._raw_line = file, line
            self._line = self.origin.locate(Position(self._strings[file] or self.file, line, column))
