"""The statements of a source in any of the five languages, as spans of its text.

This only says where an edit could go. It does not expand macros, and may misread; the compiler has the last word.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import field
from typing import Literal

from warpsafe.classes import dataclass
from warpsafe.errors import InputError

NOT_CODE = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|^[ \t]*#(?:\\\r?\n|[^\n])*', re.DOTALL | re.M)
TOKEN = re.compile(r"\w+|\S")
NO_FUNCTION = re.compile(r"\b(buffer|uniform|cbuffer|namespace)\b|^\s*(typedef|struct|class)\b|^[^(]*$")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
MOST_NESTING = 100

Kind = Literal["block", "if", "loop", "switch", "simple"]


@dataclass(eq=False)
class Statement:
    kind: Kind
    start: int
    end: int = 0
    parent: Statement | None = None
    children: list[Statement] = field(default_factory=list)  # of an `if`, its branches; of a loop, its body
    head: tuple[int, int] = (0, 0)  # the condition, or a `for`'s three clauses
    keyword: str = ""

    def ancestors(self) -> Iterator[Statement]:
        each = self.parent
        while each:
            yield each
            each = each.parent

    def walk(self) -> Iterator[Statement]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def contents(self) -> list[Statement]:
        """Of a body, with or without braces."""
        return self.children if self.kind == "block" else [self]

    @property
    def function(self) -> Statement:
        return [self, *self.ancestors()][-1]

    def depth(self, kind: Kind) -> int:
        return sum(each.kind == kind for each in self.ancestors())


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)  # at the same offsets
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self.functions = list(_Parser(self.code).functions())

    def statements(self) -> Iterator[Statement]:
        return (each for function in self.functions for each in function.walk())

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def of(self, statement: Statement) -> str:
        return self.code[statement.start : statement.end]

    def head(self, statement: Statement) -> str:
        return self.code[slice(*statement.head)].strip()

    def own(self, statement: Statement) -> str:
        """Its code, without that of the statements in it."""
        return self.of(statement) if statement.kind == "simple" else self.head(statement)

    def at(self, line: int) -> list[Statement]:
        """Those with code of their own on the line."""
        spans = ((each, (each.start, each.end) if each.kind == "simple" else each.head) for each in self.statements())
        return [each for each, (start, end) in spans if end and self.line(start) <= line <= self.line(end - 1)]

    def indent(self, offset: int) -> str:
        line = self.text[self._line_starts[self.line(offset) - 1] : offset + 1]
        return line[: len(line) - len(line.lstrip(" \t"))]


class _Parser:
    def __init__(self, code: str) -> None:
        self._code, self._tokens, self._at = code, list(TOKEN.finditer(code)), 0

    def functions(self) -> Iterator[Statement]:
        header = 0
        while self._word:
            if self._word == "{" and not NO_FUNCTION.search(self._code[header : self._offset]):
                yield self._statement(None, 0)
                header = self._offset
            else:
                header = self._offset + 1 if self._word in ";{}" else header
                if self._word == "(":
                    self._skip()
                else:
                    self._next()

    @property
    def _word(self) -> str:
        return self._tokens[self._at][0] if self._at < len(self._tokens) else ""

    @property
    def _offset(self) -> int:
        return self._tokens[self._at].start() if self._word else len(self._code)

    def _next(self) -> None:
        self._at = min(self._at + 1, len(self._tokens))

    def _skip(self) -> None:
        """One token, or all that a bracket holds."""
        depth = 0
        while self._word:
            depth += (self._word in CLOSERS) - (self._word in CLOSERS.values())
            self._next()
            if depth <= 0:
                return

    def _statement(self, parent: Statement | None, depth: int) -> Statement:
        if depth > MOST_NESTING:
            raise InputError(f"statements are nested more than {MOST_NESTING} deep, the limit for `fix`")
        this = Statement("simple", self._offset, parent=parent)
        while self._word == "[":  # an attribute, as [unroll]
            self._skip()
        this.keyword = self._word
        if this.keyword == "{":
            this.kind = "block"
            self._next()
            while self._word not in ("}", ""):
                this.children.append(self._statement(this, depth + 1))
            self._next()
        elif this.keyword in ("if", "switch", "for", "while", "do", "loop"):
            self._control(this, depth + 1)
        else:
            is_label = this.keyword in ("case", "default", "continuing")
            while self._word not in (";", "}", "") and not (is_label and self._word in ":{"):
                self._skip()
            if self._word in (";", ":") or self._offset == this.start:
                self._next()
        this.end = self._tokens[self._at - 1].end()
        return this

    def _control(self, this: Statement, depth: int) -> None:
        this.kind = "if" if this.keyword == "if" else "switch" if this.keyword == "switch" else "loop"
        self._next()
        if this.keyword not in ("do", "loop"):
            this.head = self._head()
        this.children.append(self._statement(this, depth))
        if this.keyword == "if" and self._word == "else":
            self._next()
            this.children.append(self._statement(this, depth))
        elif this.keyword == "do":
            self._next()
            this.head = self._head()
            self._next()

    def _head(self) -> tuple[int, int]:
        if self._word == "constexpr":
            self._next()
        start, is_bracketed = self._offset, self._word == "("
        self._skip()
        if is_bracketed and self._word not in tuple("<>=!&|/%"):
            return start + 1, self._tokens[self._at - 1].start()
        while self._word not in ("{", ""):  # WGSL needs no brackets
            self._skip()
        return start, self._offset
