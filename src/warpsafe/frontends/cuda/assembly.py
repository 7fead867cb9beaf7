"""Reads inline PTX: declarations, labels, guards and operands. What each instruction does is in `ptx`."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Sequence

from warpsafe.frontends.cuda import ptx
from warpsafe.frontends.cuda.ptx.machine import Machine
from warpsafe.frontends.cuda.ptx.operation import TYPES, PtxType, fit, refusal
from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.frontends.llvm.syntax import Assembly
from warpsafe.ir import Block, Constant, Op, Register, Type, Value

NAME = r"[A-Za-z_$%][\w$]*"
COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
PIECE = re.compile(rf"[{{}}]|{NAME}\s*:(?!:)|[^\s;][^;]*")
DECLARATION = re.compile(r"\.reg\s*\.(\w+)\s+([\s\S]*)")
DECLARED = re.compile(rf"({NAME})(?:<(\d{{1,4}})>)?")
INSTRUCTION = re.compile(rf"(?:@\s*(!?\s*{NAME})\s+)?([a-z](?:[\w.]|::)*)([\s\S]*)")
OPERAND = re.compile(r"\{[^}]*\}|[^,\s][^,]*")
ADDRESS = re.compile(r"\[\s*([^\]+\s]+)\s*((?:\+[^\]+]+)*)\]")
INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]+|0[bB][01]+|[1-9]\d*|0[0-7]*)U?")
FLOAT_BITS = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")
DECIMAL = re.compile(r"-?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")
WITHOUT_DESTINATION = re.compile(
    r"(st|cp|red|fence|membar|nanosleep|prefetchu?|pmevent|trap|brkpt|mbarrier\.(init|inval))\b|bar(rier)?\.(?!.*\bred\b)"
)

Scopes = ChainMap[str, Register]


class Assembler:
    """Lowers one `asm` statement. `scopes` are its function's: a register may be declared in an earlier statement."""

    def __init__(self, call: BuiltinCall, machine: Machine, scopes: Scopes) -> None:
        self._call = call
        self._builder = call.builder
        self._machine = machine
        self._scopes = scopes
        self._operands: dict[str, Value] = {}
        self._labels: defaultdict[str, Block] = defaultdict(self._builder.new_block)
        self._placed: set[str] = set()

    def lower(self, assembly: Assembly) -> Sequence[Value]:
        outputs = self._bind(assembly.constraints)
        text = re.sub(r"\$\{(\d+)(?::\w)?\}", r"$\1", assembly.text.replace("${:uid}", "_"))
        for piece in PIECE.findall(COMMENT.sub(" ", text)):
            self._piece(piece.strip())
        if missing := sorted(self._labels.keys() - self._placed):
            raise UnsupportedError(f"a jump to `{missing[0]}`, outside its `asm` statement,")
        return outputs

    def _bind(self, constraints: Sequence[str]) -> list[Register]:
        if any("*" in constraint for constraint in constraints):
            raise UnsupportedError("an `asm` operand in memory")
        outputs = [Register(type) for type in self._call.result]
        for output in outputs:
            self._builder.assign(output, Constant(output.type, 0))
        for constraint, value in zip(constraints[len(outputs) :], self._call.scalars, strict=True):
            if constraint.isdigit():
                self._assign(outputs[int(constraint)], value)
        self._operands = {f"${number}": value for number, value in enumerate([*outputs, *self._call.scalars])}
        return outputs

    def _piece(self, text: str) -> None:
        if text == "{":
            self._scopes.maps.insert(0, {})
        elif text == "}":
            self._scopes.maps[:] = self._scopes.maps[1:] or [{}]
        elif text.endswith(":"):
            self._place(text[:-1].strip())
        elif declaration := DECLARATION.fullmatch(text):
            if declaration[1] not in TYPES:
                raise UnsupportedError(f"the PTX type `.{declaration[1]}`")
            for name, count in DECLARED.findall(declaration[2]):
                for suffix in range(int(count)) if count else [""]:
                    self._scopes[f"{name}{suffix}"] = Register(TYPES[declaration[1]].register)
        elif instruction := INSTRUCTION.fullmatch(text):
            guard = self._value(instruction[1].replace(" ", ""), TYPES["pred"]) if instruction[1] else None
            self._instruction(guard, instruction[2], [word.strip() for word in OPERAND.findall(instruction[3])])
        elif not text.startswith(".pragma"):
            raise UnsupportedError(f"the PTX statement `{text.split()[0]}`")

    def _place(self, label: str) -> None:
        if label in self._placed:
            raise UnsupportedError(f"a second label `{label}` in one `asm` statement")
        self._placed.add(label)
        self._builder.jump(self._labels[label])
        self._builder.block = self._labels[label]

    def _instruction(self, guard: Value | None, opcode: str, operands: Sequence[str]) -> None:
        builder, name = self._builder, opcode.partition(".")[0]
        guard = guard and fit(builder, guard, Type.BOOL)
        if name == "bra" and len(operands) == 1:
            after = builder.new_block()
            builder.branch(guard or Constant(Type.BOOL, 1), self._labels[operands[0]], after)
            builder.block = after
        elif name not in ptx.INSTRUCTIONS:
            raise refusal(opcode)
        elif guard and name not in ptx.PURE:
            with builder.when(guard):
                self._execute(None, opcode, operands)
        else:
            self._execute(guard, opcode, operands)

    def _execute(self, guard: Value | None, opcode: str, operands: Sequence[str]) -> None:
        builder = self._builder
        types = [TYPES[word] for word in opcode.split(".") if word in TYPES] or [TYPES["b32"]]
        first = 0 if WITHOUT_DESTINATION.match(opcode) else 1
        targets = [word for operand in operands[:first] for word in _parts(operand)]
        sources = [self._value(word, types[-1]) for operand in operands[first:] for word in _parts(operand)]
        results = ptx.execute(builder, self._machine, opcode, sources)
        if opcode.startswith("mov.") and len(targets) in (2, 4) and results[0].type.size >= len(targets):
            results = reinterpret(builder, results, [Type.integer(results[0].type.bits // len(targets))] * len(targets))
        if len(targets) > len(results):
            raise UnsupportedError(f"the PTX instruction `{opcode}` with these operands")
        # A result may be a register that an earlier target overwrites.
        results = [builder.emit(Op.MOVE, x.type, x) for x in results] if len(targets) > 1 else results
        for name, result in zip(targets, results, strict=False):
            if name != "_":
                target = self._value(name, types[0])
                if not isinstance(target, Register):
                    raise UnsupportedError(f"an assignment by `{opcode}` to what is no register")
                result = fit(builder, result, target.type, signed=types[0].signed and result.type is not Type.BOOL)
                builder.assign(target, builder.select(guard, result, target) if guard else result)

    def _assign(self, register: Register, value: Value) -> None:
        self._builder.assign(register, fit(self._builder, value, register.type))

    def _value(self, text: str, type: PtxType) -> Value:
        builder = self._builder
        if text.startswith("!"):
            return builder.op(Op.EQ, fit(builder, self._value(text[1:].strip(), type), Type.BOOL), 0)
        if address := ADDRESS.fullmatch(text):
            start, *offsets = (
                self._value(term.strip(), TYPES["b64"]) for term in [address[1], *address[2].split("+")[1:]]
            )
            result = fit(builder, start, Type.I64)
            for offset in offsets:
                result = builder.offset(result, offset)
            return result
        if found := self._operands.get(text) or self._scopes.get(text):
            # An immediate is as wide as its use needs.
            is_integer = isinstance(found, Constant) and not found.type.is_float
            return fit(builder, found, Type.I64, signed=found.type.bits > 1) if is_integer else found
        return _literal(text, type) or self._machine.special_register(builder, text)


def _parts(operand: str) -> list[str]:
    """Of a vector `{a, b}` or a pair `a|b`."""
    return [part.strip() for part in re.split("[,|]", operand.strip("{}"))]


def _literal(text: str, type: PtxType) -> Constant | None:
    if bits := FLOAT_BITS.fullmatch(text):
        return Constant(Type.F32, int(bits[1], 16)) if bits[1] else Constant(Type.F64, int(bits[2], 16))
    if DECIMAL.fullmatch(text):
        return Constant.of(Type.floating(max(type.element.bits, 16)), float(text))
    if integer := INTEGER.fullmatch(text):
        is_octal = integer[2].isdigit() and integer[2].startswith("0")
        number = int(integer[1] + integer[2], 8 if is_octal else 0)
        return Constant.of(type.element if type.element.is_float else Type.I64, number)
    return None
