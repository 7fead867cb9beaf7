"""Finds the local variables that GLSL or HLSL declares without a value.

SPIR-V does not say where a variable is declared, and Slang replaces an unset one by any value that it has on another
path. So a front end writes a note after each such declaration, which its reader turns into a loss of the value.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warpsafe.ir import Builder, Function, Kernel, Position, UncheckedRule

NOTE = "warpsafe_unset"
IGNORED = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"|\\(?=\r?\n)', re.DOTALL)
BOUNDARY = re.compile(r"[{};]|^[ \t]*#[ \t]*(\w*)[^\n]*", re.MULTILINE)
DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)(\([^)]*\))?")
STRUCT_MACRO = re.compile(r"#\s*define\s+(\w+)(?:\([^)]*\))?[ \t]+struct\b[^{\n]*$", re.MULTILINE)
TOKEN = re.compile(r"\w+(?:\s*##\s*\w+)*|::|\S")
WORD = re.compile(r"[A-Za-z_]\w*")
OPENERS = {"(": ")", "[": "]"}
HOLDS_MEMBERS = {
    *("struct", "class", "cbuffer", "tbuffer", "buffer", "uniform", "shared", "in", "out"),
    *("enum", "interface", "extension", "namespace"),
}
NO_VARIABLE = {"return", "else", "do", "if", "for", "while", "switch", "static", "groupshared", "typedef", "precision"}
NO_VARIABLE |= HOLDS_MEMBERS | {"using", "typealias", "break", "continue", "defer", "throw"}
RESOURCE = re.compile(r"(RW|RasterizerOrdered)?Texture\w+|\w*Buffer|Sampler\w*State|RayQuery")


class UnsetVariable(NamedTuple):
    name: str
    dimensions: int
    end: int  # in the text, of its statement
    is_nested: bool  # in a block inside its function's, as it must be to lie in a loop


class Scanner:
    """Reads one text without its macros expanded. A macro counts as code if a function mentions it."""

    def __init__(self, text: str) -> None:
        self._text = re.sub(r"\0\r?\n", lambda found: " " * len(found[0]), IGNORED.sub(_blank, text))
        self._macros: list[re.Match[str]] = []
        self._code: list[str] = []
        self._holds_members = HOLDS_MEMBERS | set(STRUCT_MACRO.findall(self._text))
        self._declarations = list(self._scan(0, len(self._text), []))

    @property
    def words(self) -> set[str]:
        """Those of its functions."""
        return set(WORD.findall(" ".join(self._code)))

    def declarations(self, others: Sequence["Scanner"] = ()) -> list[UnsetVariable]:
        found = list(self._declarations)
        used = self.words.union(*(each.words for each in others)) if self._macros else set()
        for line in reversed(self._macros):
            if not (head := DEFINITION.match(self._text, *line.span())):
                continue
            blocks = []
            if head[1] in used:
                blocks = [True, True]  # as if it were in a loop of a function
                used.update(WORD.findall(line[0]))
            found += self._scan(head.end(), line.end(), blocks, parameters=WORD.findall(head[2] or ""))
        return sorted(found, key=lambda each: each.end)

    def _scan(
        self, start: int, stop: int, blocks: list[bool], parameters: Sequence[str] = ()
    ) -> Iterator[UnsetVariable]:
        """`blocks` says of each open brace whether it holds code."""
        branches: list[list[bool]] = []
        for boundary in BOUNDARY.finditer(self._text, start, stop):
            statement = self._text[start : boundary.start()]
            is_code = blocks[-1:] == [True]
            if is_code:
                self._code.append(statement)
            start = boundary.end()
            match boundary[1] or boundary[0]:
                case ";" if is_code and statement.count("(") == statement.count(")"):
                    for name, dimensions in _unset_names(statement):
                        yield UnsetVariable(name, dimensions, boundary.start(), blocks[-2:] == [True, True])
                case "{":
                    blocks.append(self._holds_members.isdisjoint(_items(statement)))
                case "}":
                    del blocks[-1:]
                case "define":
                    self._macros.append(boundary)
                case "if" | "ifdef" | "ifndef":
                    branches.append(blocks.copy())
                case "else" | "elif" if branches:
                    blocks = branches[-1].copy()
                case "endif":
                    del branches[-1:]
        rest = self._text[start:stop].rstrip()
        if parameters and blocks[-1:] == [True]:  # as in `#define DECLARE(name) uint name`
            names = (each for each in _unset_names(rest) if each[0] in parameters)
            yield from (UnsetVariable(name, dimensions, start + len(rest), True) for name, dimensions in names)


def with_notes(text: str, declarations: Sequence[UnsetVariable], note: Callable[[UnsetVariable], str]) -> str:
    parts = []
    start = 0
    for each in declarations:
        parts += [text[start : each.end], note(each)]
        start = each.end
    return "".join([*parts, text[start:]])


def assume_they_are_set(kernels: Sequence[Kernel], position: Position) -> None:
    """For a source that could only be read without the notes."""
    for kernel in kernels:
        builder = Builder(Function(kernel.name), position)
        builder.assume(UncheckedRule.SET_VARIABLES)
        kernel.function.blocks[0].instructions[:0] = builder.block.instructions


def _blank(found: re.Match[str]) -> str:
    """A backslash that joins two lines becomes a NUL, which then takes the line's end with it."""
    return "\0" if found[0] == "\\" else " " * len(found[0])


def _items(statement: str) -> list[str]:
    """Its tokens, with all that is in brackets left out but the opening one."""
    items: list[str] = []
    closers: list[str] = []
    is_type = True  # only before the first `=` is a `<` a bracket
    for token in TOKEN.findall(statement):
        if not closers:
            items.append(token)
            is_type &= token != "="
        if token in OPENERS or (token == "<" and is_type and closers[-1:] in ([], [">"])):
            closers.append(OPENERS.get(token, ">"))
        elif closers[-1:] == [token]:
            closers.pop()
    return items


def _unset_names(statement: str) -> Iterator[tuple[str, int]]:
    """With their numbers of dimensions."""
    if "=" in statement and "," not in statement:
        return
    items = _items(statement)
    while items[:1] in (["case"], ["default"]) and ":" in items:
        del items[: items.index(":") + 1]
    first, *others = (part.split() for part in " ".join(each.replace(" ", "") for each in items).split(","))
    head = first[: first.index("=")] if "=" in first else first
    words = [number for number, each in enumerate(head) if WORD.match(each)]
    if len(words) < 2 or NO_VARIABLE.intersection(head) or any(map(RESOURCE.fullmatch, head[: words[-1]])):
        return
    type = head[: words[-1]]
    if type[-1] in (".", "::") or not all(WORD.match(each) or each in ("(", "[", "<", ".", "::") for each in type):
        return
    for name, *rest in filter(None, (first[len(type) :], *others)):
        if WORD.match(name) and all(each == "[" for each in rest):
            yield name, len(rest) + (type[-1] == "[")
