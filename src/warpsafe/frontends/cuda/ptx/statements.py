"""What inline PTX and whole modules share: registers, labels, guards and operands."""

import re
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Sequence

from warpsafe.frontends.cuda import ptx
from warpsafe.frontends.cuda.ptx import textures
from warpsafe.frontends.cuda.ptx.machine import DESCRIPTORS, PtxMachine
from warpsafe.frontends.cuda.ptx.operation import TYPES, PtxType, fit, refusal
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Block, Builder, Constant, Op, Register, Type, Value

NAME = r"[A-Za-z_$%][\w$]*+"
DECLARATION = re.compile(r"\.reg\s*\.(\w+)\s+([\s\S]*)")
DECLARED = re.compile(rf"({NAME})(?:\s*<\s*(\d{{1,6}})\s*>)?")
INSTRUCTION = re.compile(rf"(?:@\s*(!?\s*{NAME})\s+)?([a-z](?:[\w.]|::)*+)([\s\S]*)")
OPERAND = re.compile(r"\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
ADDRESS = re.compile(r"\[\s*([^\]+\s]++)\s*+((?:\+[^\]+]++)*+)\]")
INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,128}|[1-9][0-9]{0,38}|0[0-7]{0,48})U?")
FLOAT_BITS = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")
DECIMAL = re.compile(r"-?(\d++\.\d*|\.\d+|\d++(?=[eE]))([eE][-+]?\d+)?")
WITHOUT_DESTINATION = re.compile(
    r"(st|stmatrix|cp|red|fence|membar|nanosleep|prefetchu?|applypriority|pmevent|trap|brkpt|mbarrier\.(init|inval))\b"
    r"|sust\b|wmma\.store|bar(rier)?\.(?!.*\bred\b)"
    r"|mbarrier\.(expect|complete)_tx|setmaxnreg|griddepcontrol|tensormap|wgmma\.(?!mma_async)"
)
TYPED_IN_MEMORY = ("wmma.", "wgmma.", "cp.")  # their numbers are integers, whatever type they name

Scopes = ChainMap[str, Register]


class Statements(ABC):
    """Lowers statements one by one. A subclass says what labels, and names other than registers, stand for."""

    STARTS_UNSET = False  # a register that nothing has set is undefined; or else it is zero

    def __init__(self, builder: Builder, machine: PtxMachine, scopes: Scopes) -> None:
        self.builder = builder
        self.machine = machine
        self.scopes = scopes

    @abstractmethod
    def label(self, name: str) -> Block: ...

    @abstractmethod
    def named(self, name: str, *, is_address: bool) -> Value | None:
        """`is_address` tells that the name stands in brackets."""

    def statement(self, text: str) -> None:
        if text == "{":
            self.scopes.maps.insert(0, {})
        elif text == "}":
            self.scopes.maps[:] = self.scopes.maps[1:] or [{}]
        elif text.endswith(":"):
            self.place(text[:-1].strip())
        elif declaration := DECLARATION.fullmatch(text):
            self.declare(declaration[1], declaration[2])
        elif instruction := INSTRUCTION.fullmatch(text):
            guard = self.value(instruction[1].replace(" ", ""), TYPES["pred"]) if instruction[1] else None
            # An image and its coordinates stand in one pair of brackets.
            is_of_image = instruction[2].partition(".")[0] in textures.INSTRUCTIONS
            listed = re.sub(r"[][]", "", instruction[3]) if is_of_image else instruction[3]
            operands = [word.strip() for word in OPERAND.findall(listed)]
            self.instruction(guard and fit(self.builder, guard, Type.BOOL), instruction[2], operands)
        elif text == DESCRIPTORS:
            self.machine.has_descriptors = True
        elif not text.startswith(".pragma"):
            raise UnsupportedError(f"the PTX statement `{text.split()[0][:40]}`")

    def declare(self, type: str, names: str) -> None:
        if type not in TYPES:
            raise UnsupportedError(f"the PTX type `.{type}`")
        for name, count in DECLARED.findall(names):
            suffixes = range(int(count)) if count else [""]
            for suffix in suffixes:
                self.scopes[f"{name}{suffix}"] = Register(TYPES[type].register, f"{name}{suffix}", self.STARTS_UNSET)

    def place(self, label: str) -> None:
        self.builder.jump(self.label(label))
        self.builder.block = self.label(label)

    def instruction(self, guard: Value | None, opcode: str, operands: Sequence[str]) -> None:
        name = opcode.partition(".")[0]
        if name == "bra" and len(operands) == 1:
            self.go(guard, self.label(operands[0]))
        elif name not in ptx.INSTRUCTIONS:
            raise refusal(opcode)
        elif guard and (name not in ptx.PURE or ".cc" in opcode):
            with self.builder.when(guard):
                self._execute(None, opcode, operands)
        else:
            self._execute(guard, opcode, operands)

    def go(self, guard: Value | None, target: Block) -> None:
        after = self.builder.new_block()
        if guard:
            self.builder.branch(guard, target, after)
        else:
            self.builder.jump(target)
        self.builder.block = after

    def _execute(self, guard: Value | None, opcode: str, operands: Sequence[str]) -> None:
        builder = self.builder
        types = [TYPES[word] for word in opcode.split(".") if word in TYPES] or [TYPES["b32"]]
        first = 0 if WITHOUT_DESTINATION.match(opcode) else 1
        targets = [word for operand in operands[:first] for word in parts(operand)]
        sourced = operands if opcode.startswith("wgmma.") else operands[first:]  # it adds to its destination
        words = [word for operand in sourced for word in parts(operand)]
        if opcode.startswith(TYPED_IN_MEMORY):
            types.append(TYPES["b32"])
        selected = 2 if opcode.startswith("slct.") else 0  # these have the first type
        sources = [self.value(word, types[0 if index < selected else -1]) for index, word in enumerate(words)]
        results = ptx.execute(builder, self.machine, opcode, sources)
        if opcode.startswith("mov.") and len(targets) in (2, 4) and results[0].type.size >= len(targets):
            results = reinterpret(builder, results, [Type.integer(results[0].type.bits // len(targets))] * len(targets))
        if len(targets) > len(results):
            raise UnsupportedError(f"the PTX instruction `{opcode}` with these operands")
        # A result may be a register that an earlier target overwrites.
        results = [builder.emit(Op.MOVE, x.type, x) if x in sources and len(targets) > 1 else x for x in results]
        for name, result in zip(targets, results, strict=False):
            if name != "_":
                target = self.value(name, types[0])
                if not isinstance(target, Register):
                    raise UnsupportedError(f"an assignment by `{opcode}` to what is no register")
                result = fit(builder, result, target.type, signed=types[0].signed and result.type is not Type.BOOL)
                self.assign(target, builder.select(guard, result, target) if guard else result)

    def assign(self, register: Register, value: Value) -> None:
        self.machine.fragments.pop(register, None)
        self.builder.assign(register, fit(self.builder, value, register.type))

    def value(self, text: str, type: PtxType, *, is_address: bool = False) -> Value:
        builder = self.builder
        if register := self.scopes.get(text):
            return register
        if text.startswith("!"):
            return builder.op(Op.EQ, fit(builder, self.value(text.lstrip("! "), type), Type.BOOL), 0)
        if address := ADDRESS.fullmatch(text):
            result = fit(builder, self.value(address[1], TYPES["b64"], is_address=True), Type.I64)
            for term in address[2].split("+")[1:]:
                offset = self.value(term.strip(), TYPES["b64"])
                result = builder.offset(result, offset.signed if isinstance(offset, Constant) else offset)
            return result
        found = literal(text, type) or self.named(text, is_address=is_address)
        return found or self.machine.special_register(builder, text)


def parts(operand: str) -> list[str]:
    """Of a vector `{a, b}`, a list `(a, b)`, a pair `a|b` or a place in a tensor `[map, {x, y}]`."""
    if operand.startswith("[") and "," in operand:
        tensor_map, _, corner = operand.strip("[]").partition(",")
        return [f"[{tensor_map}]", *parts(corner.strip())]
    return [part.strip() for part in re.split("[,|]", operand.strip("{}()")) if part.strip()]


def literal(text: str, type: PtxType) -> Constant | None:
    if bits := FLOAT_BITS.fullmatch(text):
        return Constant(Type.F32, int(bits[1], 16)) if bits[1] else Constant(Type.F64, int(bits[2], 16))
    if DECIMAL.fullmatch(text):
        return Constant.of(Type.floating(max(type.element.bits, 16)), float(text))
    if integer := INTEGER.fullmatch(text):
        is_octal = integer[2].isdigit() and integer[2].startswith("0")
        number = int(integer[1] + integer[2], 8 if is_octal else 0)
        return Constant.of(type.element if type.element.is_float else Type.I64, number)
    return None
