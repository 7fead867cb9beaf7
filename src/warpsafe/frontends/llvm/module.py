"""Splits a module's text into types, globals, functions and metadata, and parses each when it is asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from warpsafe.classes import dataclass
from warpsafe.frontends.llvm.debug import DebugInfo
from warpsafe.frontends.llvm.syntax import NAME, LineParser, Operand, plain_name
from warpsafe.frontends.llvm.types import LlvmType, Scalar, scalar_types
from warpsafe.ir import Position, Type

NAMED = re.compile(rf"^([%@!]{NAME}) = (.*)$", re.MULTILINE)
DEFINITION = re.compile(rf"^define ([^@\n]*(@{NAME}).*) \{{\n((?:.*\n)*?)\}}$", re.MULTILINE)
ATTRIBUTES = re.compile(r"^attributes (#\d+) = (.*)$", re.MULTILINE)
LABEL = re.compile(rf"({NAME}):")
SUCCESSOR = re.compile(rf"label (%{NAME})")
ALIGNMENT = re.compile(r", align (\d+)(?:, !dbg !\d+)?$")
ANNOTATION = re.compile(rf"\{{ ptr (@{NAME}), ptr (@{NAME}), ptr @{NAME}, i32 \d+, ptr (@{NAME}) \}}")
MENTION = re.compile(rf"(@{NAME})(\(?)")
OWN_TABLES = ("@llvm.", "@_ZT")
DECLARATION = re.compile(rf"#dbg_declare\(ptr[^%,]*(%{NAME}), (!\d+),")


def attachment(line: str, kind: str) -> str | None:
    """The metadata, such as `!12`, that is attached to a line as `!kind`."""
    found = re.search(rf" !{kind} (!\d+)", line)
    return found[1] if found else None


@dataclass(frozen=True)
class Global:
    type: LlvmType
    address_space: int
    initializer: Operand | None  # None where it is only declared
    debug: str | None
    is_constant: bool
    is_external: bool  # the host can set it
    align: int


@dataclass(eq=False)
class Definition:
    symbol: str
    header: str
    body: str

    @cached_property
    def lines(self) -> list[str]:
        # A switch is the one instruction that takes several lines; its cases are indented further.
        return [line for line in re.sub(r"\n(?:    (?=i\d)|  (?=\]))", " ", self.body).split("\n") if line]

    @cached_property
    def blocks(self) -> dict[str, list[str]]:
        """The instructions of each label, the entry's first."""
        blocks: dict[str, list[str]] = {}
        lines: list[str] = []
        for line in self.lines:
            if label := LABEL.match(line):
                lines = blocks[f"%{label[1]}"] = []
            elif not line.startswith("    #dbg_"):
                lines.append(line)
        return blocks

    @cached_property
    def declarations(self) -> dict[str, str]:
        """The metadata of the source's variable that each address holds."""
        return dict(DECLARATION.findall(self.body))

    @cached_property
    def reachable(self) -> list[str]:
        """Labels in reverse postorder, in which every value is defined before it is used."""
        order: list[str] = []
        seen = set()
        pending = [(next(iter(self.blocks)), False)]
        while pending:
            label, finished = pending.pop()
            if finished:
                order.append(label)
            elif label not in seen:
                seen.add(label)
                pending.append((label, True))
                pending += [(successor, False) for successor in SUCCESSOR.findall(self.blocks[label][-1])]
        return order[::-1]


class Module:
    """`locate` turns the compiler's positions into the user's. `handles` lays out opaque types; others are an I64."""

    def __init__(self, text: str, locate: Callable[[Position], Position], handles: Mapping[str, LlvmType]) -> None:
        self._named: dict[str, str] = dict(NAMED.findall(text))
        self._attributes: dict[str, str] = dict(ATTRIBUTES.findall(text))
        self._types = dict(handles)
        self.debug = DebugInfo(self._named, locate)
        self.initials: dict[str, bytes] = {}  # of the variables met so far, which its kernels share
        self.initial_bytes = 0  # in those together
        self.shares_pointers = False  # a running program may hand a kernel the address of any function
        self.definitions = {
            symbol: Definition(symbol, header, body) for header, symbol, body in DEFINITION.findall(text)
        }

    @cached_property
    def pointed_to(self) -> list[str]:
        """The functions whose addresses the source takes, which leaves out tables of virtual ones."""
        variables = (text for name, text in self._named.items() if name[0] == "@" and not name.startswith(OWN_TABLES))
        texts = (*variables, *(each.body for each in self.definitions.values()))
        named = (symbol for text in texts for symbol, call in MENTION.findall(text) if not call)
        return [symbol for symbol in dict.fromkeys(named) if symbol in self.definitions]

    def parser(self, text: str) -> LineParser:
        return LineParser(text, self._named_type)

    def _named_type(self, name: str) -> LlvmType:
        if name not in self._types:
            if name not in self._named:
                return Scalar(Type.I64)
            self._types[name] = self.parser(self._named[name].removeprefix("type ")).type(plain_name(name))
        return self._types[name]

    def parameters(self, definition: Definition) -> list[Operand]:
        parser = self.parser(definition.header.partition(f"{definition.symbol}(")[2])
        return [parser.operand() for _ in parser.items(")") if not parser.accept("...")]

    def debug_types(self, definition: Definition) -> list[str]:
        """The source types of its parameters."""
        function = self.debug.node(attachment(definition.header, "dbg"))
        return self.debug.items(self.debug.node(function["type"])["types"])[1:]  # the first is the result's

    def attributes(self, definition: Definition) -> str:
        return " ".join(self._attributes[group] for group in re.findall(r" (#\d+)(?= |$)", definition.header))

    def annotation(self, definition: Definition, name: str) -> list[int]:
        """The numbers that follow `name` in the function's `annotate` attribute."""
        for symbol, text, numbers in ANNOTATION.findall(self._named.get("@llvm.global.annotations", "")):
            if symbol == definition.symbol and f'c"{name}\\00"' in self._named[text]:
                return list(map(int, re.findall(r"i\d+ (\d+)", self._named[numbers])))
        return []

    def parameter_scalars(self, definition: Definition) -> list[Type]:
        return [type for parameter in self.parameters(definition) for type in scalar_types(parameter.type)]

    def result(self, definition: Definition) -> LlvmType:
        parser = self.parser(definition.header.partition(f"{definition.symbol}(")[0])
        parser.flags()
        return parser.type()

    def is_function(self, symbol: str) -> bool:
        return symbol not in self._named

    def variable(self, symbol: str) -> Global | None:
        """None if the symbol is a function's or an alias."""
        if self.is_function(symbol):
            return None
        parser = self.parser(self._named[symbol])
        address_space = 0
        words = set()
        while parser.peek() not in ("global", "constant"):
            if parser.peek() in ("alias", "ifunc"):
                return None
            if parser.peek() == "addrspace":
                address_space = parser.address_space()
            else:
                words.add(parser.attribute())
        is_constant = parser.take() == "constant"
        type = parser.type()
        initializer = None if words & {"external", "extern_weak"} else parser.value(type)
        debug = attachment(self._named[symbol], "dbg")
        align = ALIGNMENT.search(self._named[symbol])
        is_external = "externally_initialized" in words
        return Global(type, address_space, initializer, debug, is_constant, is_external, int(align[1]) if align else 0)
