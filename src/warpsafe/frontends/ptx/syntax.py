"""Splits a PTX module into its variables and functions. A function's body is split only when a kernel needs it."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.ptx.machine import DESCRIPTORS
from warpsafe.frontends.cuda.ptx.operation import TYPES
from warpsafe.frontends.cuda.ptx.statements import NAME
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.ir import Position, Type

STRING = r'"(?:[^"\\\n]|\\.)*+"'
COMMENT_OR_STRING = re.compile(rf"({STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
ASM_MARK = re.compile(r"// (begin|end) inline asm")
LINKAGE = r"(?:\.(?:visible|extern|weak|common)\s*+)*+"
# The directives that end with their line, and not with a semicolon.
LINE = r"\.(?:version|target|address_size|file|loc)\b[^\n]*+"
FUNCTION = re.compile(
    rf"{LINKAGE}\.(?P<kind>entry|func)\b\s*+(?:\.attribute\s*\((?:[^()]|\([^()]*+\))*+\)\s*+)?"
    rf"(?:\((?P<results>[^()]*+)\)\s*+)?(?P<name>{NAME})\s*+(?:\((?P<parameters>[^()]*+)\))?"
    rf"(?P<directives>(?:\.pragma[^;]*+;|[^{{;])*+)(?P<end>[{{;])"
)
SECTION = re.compile(r"\.section\b[^{}]*+\{[^}]*+\}")
IN_MODULE = re.compile(rf"{LINE}|[^;]*+;")
IN_BODY = re.compile(rf"[{{}}]|{NAME}\s*+:(?!:)|{LINE}|[^\s;][^;]*+")
VARIABLE = re.compile(
    rf"(?P<linkage>{LINKAGE})\.(?P<space>global|const|shared|local|param|reg|tex)\b"
    rf"(?P<qualifiers>(?:\s*+\.(?:align\s++\w++|attribute\s*\((?:[^()]|\([^()]*+\))*+\)|[\w:]++))*+)(?P<rest>[\s\S]*+)"
)
DECLARATOR = re.compile(
    rf"\s*+(?P<name>{NAME})(?P<sides>(?:\s*+\[\s*+[0-9]{{0,18}}\s*+\])*+)\s*+"
    rf"(?:=\s*+(?P<initializer>\{{(?:[^{{}}]|\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*+\}})*+\}}|[^,{{}}]++))?\s*+(?:,|\Z)"
)
FILE = re.compile(rf"\.file\s++([0-9]{{1,9}})((?:\s++{STRING})++)")
TARGET = re.compile(r"\.target\b.*?\b(?:sm|compute)_([0-9]{2,3})")
ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
# Names and types are lost in PTX, so the hook of a compiler that knows them adds them, as `name SYMBOL x *float16`.
# `dialect SYMBOL triton` says what a kernel was written in, and `cooperative SYMBOL` how it is launched.
# `scratch SYMBOL` says that only the compiler uses a shared variable.
DTYPE = r"(?:u?int|float)(?:16|32|64)|u?int8"
PRAGMA = re.compile(
    rf'\.pragma\s+"warpsafe (name|dialect|scratch|cooperative) (\S+)(?: (\S+))?(?: (\*?(?:{DTYPE})?))?"'
)
SPACE = re.compile(r"\s*+")
MOVED_NAME = re.compile(rf"\bmov\.\w++\s++{NAME}\s*+,\s*+({NAME})\s*+;")


@dataclass(frozen=True, eq=False)
class Declaration:
    symbol: str
    space: str
    type: str  # such as `b8` or `texref`
    count: int | None  # of elements; None for `name[]` with no initializer
    is_array: bool
    is_extern: bool
    is_pointer: bool  # it has the attribute `.ptr`
    initializer: str
    line: int
    align: int = 0  # where it is stated

    @property
    def register(self) -> Type:
        """What holds one element."""
        if self.type not in TYPES:
            raise UnsupportedError(f"the PTX type `.{self.type}`")
        return TYPES[self.type].register

    @property
    def size(self) -> int:
        return self.register.size * (self.count or 0)

    @property
    def items(self) -> list[str]:
        return _items(self.initializer)


class Statement(NamedTuple):
    text: str
    line: int
    is_handwritten: bool  # a compiler has marked it as inline assembly


@dataclass(frozen=True, eq=False)
class Routine:
    """A kernel or a function that has a body."""

    symbol: str
    is_entry: bool
    parameters: str
    results: str
    directives: str  # such as `.maxntid 128`
    line: int
    start: int  # of its body in the module's text, with the braces
    end: int


class Module:
    """`name` is what positions call the text."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.architecture = 0  # as in `sm_80`
        self.files: dict[str, str] = {}  # by their numbers
        self.variables: dict[str, Declaration] = {}
        self.routines: dict[str, Routine] = {}
        self.names: dict[str, str] = {}  # these five are from pragmas, by symbol
        self.types: dict[str, str] = {}
        self.dialects: dict[str, str] = {}
        self.scratch: set[str] = set()
        self.cooperative: set[str] = set()
        self.has_descriptors = DESCRIPTORS in text
        self._asm_marks = [mark.start() for mark in ASM_MARK.finditer(text)]
        self._text = COMMENT_OR_STRING.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
        self._line_ends = [end.start() for end in re.finditer("\n", self._text)]
        self._bodies: dict[Routine, list[Statement]] = {}
        if not self._text.lstrip().startswith(".version"):
            raise InputError(f"{name} is no PTX: it does not start with `.version`")
        at = 0
        while (at := _skip_space(self._text, at)) < len(self._text):
            at = self._read(at)
        if not self.architecture:
            raise InputError(f"{name} has no `.target`, such as `.target sm_80`")

    def position(self, line: int) -> Position:
        return Position(self.name, line)

    def body(self, routine: Routine) -> list[Statement]:
        if routine not in self._bodies:
            self._bodies[routine] = [
                Statement(piece[0].strip(), self._line(piece.start()), bisect(self._asm_marks, piece.start()) % 2 == 1)
                for piece in IN_BODY.finditer(self._text, routine.start, routine.end)
            ]
        return self._bodies[routine]

    @cached_property
    def taken_addresses(self) -> list[Routine]:
        """The functions that a pointer may lead to."""
        names = set(MOVED_NAME.findall(self._text))
        for variable in self.variables.values():
            names.update(re.findall(NAME, variable.initializer))
        return [each for symbol, each in self.routines.items() if symbol in names and not each.is_entry]

    def declarations(self, text: str, line: int) -> Iterator[Declaration]:
        """Of one statement, such as `.shared .align 4 .b8 tile[512]`."""
        if not (parts := VARIABLE.fullmatch(text.strip())):
            raise self.malformed(line, text)
        words = re.findall(r"\.([\w:]+)", re.sub(r"\(.*\)", "", parts["qualifiers"]))
        type = next((word for word in words if word in TYPES), words[-1] if words else "")
        width = next((int(word[1]) for word in words if word in ("v2", "v4")), 1)
        stated = re.search(r"\.align\s+([0-9]{1,9})", parts["qualifiers"])
        align = int(stated[1]) if stated else 0
        at = 0
        rest = parts["rest"]
        while at < len(rest) or not at:
            if not (one := DECLARATOR.match(rest, at)):
                raise self.malformed(line, text)
            sides = re.findall(r"\[\s*([0-9]*)", one["sides"])
            initializer = one["initializer"] or ""
            at = one.end()
            count = width * prod(map(int, sides)) if all(sides) else len(_items(initializer)) or None
            is_extern = "extern" in parts["linkage"]
            is_array = bool(sides) or width > 1
            yield Declaration(
                one["name"],
                parts["space"],
                type,
                count,
                is_array,
                is_extern,
                "ptr" in words,
                initializer.strip(),
                line,
                align,
            )

    def signature(self, text: str, line: int) -> list[Declaration]:
        return [each for part in text.split(",") if part.strip() for each in self.declarations(part, line)]

    def malformed(self, line: int, text: str) -> InputError:
        return InputError(f"{self.position(line)}: cannot read `{' '.join(text[:200].split())[:60]}` as PTX")

    def _line(self, at: int) -> int:
        return bisect(self._line_ends, at) + 1

    def _read(self, at: int) -> int:
        """Reads what starts there, and gives its end."""
        text = self._text
        line = self._line(at)
        if section := SECTION.match(text, at):
            return section.end()
        if function := FUNCTION.match(text, at):
            if function["end"] == ";":
                return function.end()
            name = function["name"]
            start = function.end() - 1
            lists = (function["parameters"] or "", function["results"] or "", function["directives"])
            end = self._closing(start, name)
            self.routines[name] = Routine(name, function["kind"] == "entry", *lists, line, start, end)
            return end
        if not (found := IN_MODULE.match(text, at)):
            raise self.malformed(line, text[at:])
        self._directive(found[0].rstrip(";"), line)
        return found.end()

    def _directive(self, text: str, line: int) -> None:
        if target := TARGET.match(text):
            self.architecture = int(target[1])
        elif file := FILE.match(text):
            self.files[file[1]] = "/".join(_unescaped(part[1:-1]) for part in re.findall(STRING, file[2]))
        elif pragma := PRAGMA.match(text):
            kind, symbol, name, type = pragma.groups()
            if kind == "name":
                self.names[symbol], self.types[symbol] = name or symbol, type or ""
            elif kind == "dialect":
                self.dialects[symbol] = name or ""
            elif kind == "scratch":
                self.scratch.add(symbol)
            else:
                self.cooperative.add(symbol)
        elif text.split() == [".address_size", "32"]:
            raise InputError(f"{self.position(line)}: PTX with addresses of 32 bits is not modelled")
        elif text.startswith(".alias"):
            alias, _, original = (word.strip() for word in text.removeprefix(".alias").partition(","))
            if original in self.routines:
                self.routines[alias] = self.routines[original]
        elif text.strip() and not text.startswith((".version", ".address_size", ".pragma", ".loc ", ".loc\t")):
            for each in self.declarations(text, line):
                if not (each.is_extern and each.symbol in self.variables):
                    self.variables[each.symbol] = each

    def _closing(self, start: int, name: str) -> int:
        depth = 0
        for brace in re.compile("[{}]").finditer(self._text, start):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return brace.end()
        raise InputError(f"{self.position(self._line(start))}: the body of `{name}` has no end")


def _skip_space(text: str, at: int) -> int:
    space = SPACE.match(text, at)
    return space.end() if space else at


def _items(initializer: str) -> list[str]:
    return [item for part in initializer.split(",") if (item := part.strip("{} \t\r\n"))]


def _unescaped(text: str) -> str:
    """Compilers write the bytes of an accented letter in octal."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 8)]) if len(escape[1]) == 3 else escape[1]

    return ESCAPE.sub(byte, text.encode(errors="replace")).decode(errors="replace")
