"""Parses one line of LLVM IR: a type, an operand or an instruction."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import field

from warpsafe.classes import dataclass
from warpsafe.frontends.llvm.types import VOID, Array, LlvmType, Scalar, Struct, Vector
from warpsafe.ir import Constant, Type

NAME = r'(?:"[^"]*"|[-\w.$]+)'
TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
NUMBER = re.compile(r"-?\d")

SCALARS = {
    **{f"i{type.bits}": Scalar(type) for type in Type if not type.is_float},
    "half": Scalar(Type.F16),
    "float": Scalar(Type.F32),
    "double": Scalar(Type.F64),
}
OTHER_TYPE = re.compile(r"i\d+$|bfloat|fp128|ptr|void|target|metadata|[%<\[{]")
BLANKS = {"undef", "poison", "zeroinitializer", "null"}
CASTS = {
    *("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
    *("ptrtoint", "inttoptr", "bitcast", "addrspacecast"),
}
BINARY = {
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "and", "or", "xor", "shl", "lshr", "ashr"),
    *("fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"),
}
TYPED_OPERANDS = {
    *("store", "fneg", "select", "freeze", "ret"),
    *("extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue"),
}
EXPRESSIONS = {"getelementptr", *CASTS, *BINARY}
VALUE_WORDS = {"true", "false", "splat", "blockaddress", "<", "[", "{", *BLANKS, *EXPRESSIONS}
DESCRIPTIONS = {"indirectbr": "a computed goto", "callbr": "inline assembly", "va_arg": "a variable argument list"}


class UnsupportedError(Exception):
    """Names something that is not modelled. Whoever catches it adds the position."""


@dataclass(frozen=True, slots=True)
class Operand:
    """The value is a name with its % or @, one of BLANKS, a scalar, a string, a list of parts, or an expression."""

    type: LlvmType
    value: str | Constant | bytes | list[Operand] | Statement
    pointee: LlvmType | None = None  # of a `byval` or `sret` parameter
    by_value: bool = False
    is_reference: bool = False
    is_restricted: bool = False


@dataclass(frozen=True)
class Assembly:
    text: str  # `$0` stands for an operand; the outputs are numbered first
    constraints: tuple[str, ...]  # such as `=r`, `l`, and `0` for an input that is tied to the first output


@dataclass(slots=True)
class Statement:
    """An instruction or a constant expression. A call's first operand is its callee, unless that is assembly."""

    opcode: str
    type: LlvmType = VOID  # the type that it spells out: what is loaded, allocated, indexed, returned or cast to
    operands: list[Operand] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # the last is a comparison's predicate
    aligns: list[int] = field(default_factory=list)  # every `align N`, in order
    result: str = ""
    indices: list[int] = field(default_factory=list)  # of an extractvalue or insertvalue
    assembly: Assembly | None = None


def unescape(text: str) -> bytes:
    def byte(match: re.Match[bytes]) -> bytes:
        return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])

    return re.sub(rb"\\(\\|[0-9A-F]{2})", byte, text.encode())


def plain_name(token: str) -> str:
    """A name or string without its sigil, quotes and escapes."""
    return unescape(token.lstrip("%@!").strip('"')).decode(errors="surrogateescape")


class LineParser:
    def __init__(self, text: str, named_type: Callable[[str], LlvmType]) -> None:
        self._tokens = ["", *reversed(TOKEN.findall(text))]
        self._named_type = named_type
        self._aligns: list[int] = []

    def peek(self) -> str:
        return self._tokens[-1]

    def take(self) -> str:
        return self._tokens.pop()

    def accept(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found:
            self._tokens.pop()
        return found

    def items(self, closer: str) -> Iterator[None]:
        """Stops before each item of a list whose opening bracket has been taken."""
        while not self.accept(closer):
            yield
            self.accept(",")

    def attribute(self) -> str:
        word = self.take()
        if word == "align":
            self._aligns.append(int(self.take()))
        self._skip_parentheses()
        return word

    def _skip_parentheses(self) -> None:
        if self.accept("("):
            while not self.accept(")"):
                self.take()
                self._skip_parentheses()

    def flags(self) -> list[str]:
        """The words before a type."""
        words = []
        while self.peek() not in SCALARS and not OTHER_TYPE.match(self.peek()):
            words.append(self.attribute())
        return words

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        _, number, _ = self.take(), self.take(), self.take()
        return int(number)

    def type(self, name: str = "") -> LlvmType:
        token = self.take()
        if token in SCALARS:
            return SCALARS[token]
        if token == "ptr":
            return Scalar(Type.I64, self.address_space())
        if token in ("void", "opaque"):
            return VOID
        if token[0] == "%":
            return self._named_type(token)
        if token == "target":
            handle = self._named_type(plain_name(self._tokens[-2]))
            self._skip_parentheses()
            return handle
        if token == "{" or (token == "<" and self.accept("{")):
            fields = [self.type() for _ in self.items("}")]
            return Struct.of(fields, name, packed=token == "<" and self.accept(">"))
        if token in ("[", "<"):
            count, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            return Vector(element, count) if token == "<" and isinstance(element, Scalar) else Array.of(element, count)
        raise UnsupportedError(f"a {token[1:]}-bit integer" if token[1:].isdigit() else f"the type `{token}`")

    def operand(self) -> Operand:
        """A type, any attributes, and a value."""
        type = self.type()
        pointee = None
        by_value = False
        words = []
        while not (self.peek()[0] in "%@" or self.peek() in VALUE_WORDS or _is_literal(self.peek())):
            if self.peek() in ("byval", "sret"):
                by_value = self.take() == "byval"
                _, pointee, _ = self.take(), self.type(), self.take()
            else:
                words.append(self.attribute())
        operand = self.value(type)
        is_reference = "dereferenceable" in words
        is_restricted = "noalias" in words and not pointee
        if pointee or is_reference or is_restricted:
            return Operand(type, operand.value, pointee, by_value, is_reference, is_restricted)
        return operand

    def value(self, type: LlvmType) -> Operand:
        token = self.take()
        if token[0] in "%@" or token in BLANKS:
            return Operand(type, token)
        if token in EXPRESSIONS:
            return Operand(type, self._expression(token))
        if token == "blockaddress":
            raise UnsupportedError(DESCRIPTIONS["indirectbr"])
        if isinstance(type, Scalar):
            return Operand(type, _number(type.type, token))
        if token.startswith('c"'):
            return Operand(type, unescape(token[2:-1]))
        if token == "splat":
            assert isinstance(type, Vector)
            _, element, _ = self.take(), self.operand(), self.take()
            return Operand(type, [element] * type.count)
        packed = token == "<" and self.accept("{")
        parts = [self.operand() for _ in self.items("}" if packed else {"<": ">", "[": "]", "{": "}"}[token])]
        if packed:
            self.take()
        return Operand(type, parts)

    def _expression(self, opcode: str) -> Statement:
        while not self.accept("("):
            if self.take() == "inrange":
                self._skip_parentheses()
        expression = Statement(opcode)
        self._parse_operands(expression)
        self.take()
        return expression

    def statement(self) -> Statement:
        result = ""
        if self.peek()[0] == "%":
            result, _ = self.take(), self.take()
        while self.peek() in ("tail", "musttail", "notail"):
            self.take()
        statement = Statement(self.take(), result=result, aligns=self._aligns)
        match statement.opcode:
            case "call":
                self._parse_call(statement)
            case "br" | "switch":
                self._parse_branch(statement)
            case "phi":
                self._parse_phi(statement)
            case "unreachable":
                pass
            case "ret" if self.accept("void"):
                pass
            case _:
                self._parse_operands(statement)
        return statement

    def _parse_operands(self, statement: Statement) -> None:
        opcode = statement.opcode
        if opcode not in EXPRESSIONS and opcode not in TYPED_OPERANDS and opcode not in ("alloca", "load"):
            raise UnsupportedError(DESCRIPTIONS.get(opcode, f"LLVM's `{opcode}` instruction"))
        statement.flags = self.flags()
        if "atomic" in statement.flags:
            raise UnsupportedError(f"LLVM's atomic `{opcode}` instruction")
        if opcode in ("alloca", "load", "getelementptr"):
            statement.type = self.type()
        else:
            statement.operands.append(self.operand())
        if self.accept("to"):
            statement.type = self.type()
        while self.accept(",") and self.peek()[0] != "!":
            if self.peek() in ("align", "addrspace"):
                self.attribute()
            elif opcode.endswith("value") and self.peek().isdigit():
                statement.indices.append(int(self.take()))
            elif opcode in BINARY and self.peek() not in SCALARS:
                statement.operands.append(self.value(statement.operands[0].type))
            else:
                statement.operands.append(self.operand())

    def _parse_call(self, statement: Statement) -> None:
        self.flags()
        statement.type = self.type()
        self._skip_parentheses()
        if self.accept("asm"):
            statement.assembly = self._assembly()
        else:
            statement.operands.append(self.value(Scalar(Type.I64, 0)))
        self.take()
        for _ in self.items(")"):
            if self.peek() == "metadata":
                break
            statement.operands.append(self.operand())

    def _assembly(self) -> Assembly:
        while self.peek()[0] != '"':
            self.take()
        text = plain_name(self.take())
        _ = self.take()
        constraints = plain_name(self.take())
        return Assembly(text, tuple(word for word in constraints.split(",") if word and word[0] != "~"))

    def _parse_branch(self, statement: Statement) -> None:
        while self.peek() and self.peek()[0] != "!":
            if self.peek() in (",", "[", "]"):
                self.take()
            elif self.accept("label"):
                statement.labels.append(self.take())
            else:
                statement.operands.append(self.operand())

    def _parse_phi(self, statement: Statement) -> None:
        self.flags()
        statement.type = self.type()
        while self.accept("["):
            value, _, label, _ = self.value(statement.type), self.take(), self.take(), self.take()
            statement.operands.append(value)
            statement.labels.append(label)
            self.accept(",")


def _is_literal(token: str) -> bool:
    return token.startswith('c"') or NUMBER.match(token) is not None


def _number(type: Type, token: str) -> Constant:
    if token in ("true", "false"):
        return Constant(type, token == "true")
    if not type.is_float:
        return Constant.of(type, int(token))
    if token.startswith("0xH"):
        return Constant(type, int(token[3:], 16))
    if not token.startswith("0x"):
        return Constant.of(type, float(token))
    # A float is written as the double of the same value. A NaN is narrowed by hand, to keep its payload.
    bits = int(token, 16)
    if type is Type.F64:
        return Constant(type, bits)
    if (bits >> 52) & 0x7FF == 0x7FF:
        return Constant(type, (bits >> 63) << 31 | (bits >> 29) & 0x7FFFFFFF)
    return Constant.of(type, struct.unpack("<d", bits.to_bytes(8, "little"))[0])
