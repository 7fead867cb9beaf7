"""A source's functions, statements and declarations, as tree-sitter parses them.

The tree only says where an edit could go. Macros are not expanded, and both sides of an `#if` are read as if each were
compiled, so it may misread a file. The compiler has the last word.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import field
from functools import cached_property
from typing import Literal, NamedTuple

import tree_sitter
import tree_sitter_cuda

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.fix.nodes import NAMES, SyntaxNode
from warpsafe.fix.translation import CppText
from warpsafe.frontends.languages.syntax import Syntax

GRAMMAR = tree_sitter.Language(tree_sitter_cuda.language())
STRING = r'"(?:\\.|[^"\\\n])*"'
NOT_CODE = re.compile(rf"({STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|^[ \t\ufeff]*#(?:\\\r?\n|[^\n])*", re.DOTALL | re.M)
MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|[^\n])*)", re.M)
CALL = re.compile(r"\b(\w+)\s*(?:<[^;(){}]*>\s*)?\(")
MOST_NESTING = 100

StatementKind = Literal["block", "if", "loop", "switch", "simple"]
KINDS: dict[str, StatementKind] = {
    "compound_statement": "block",
    "if_statement": "if",
    "for_statement": "loop",
    "for_range_loop": "loop",
    "while_statement": "loop",
    "do_statement": "loop",
    "switch_statement": "switch",
    "function_definition": "switch",  # in a function, it is a macro that takes a block
}
DECLARATIONS = ("declaration", "parameter_declaration", "field_declaration")
SCOPES = ("compound_statement", "for_statement", "function_definition")


@dataclass(eq=False)
class Statement:
    kind: StatementKind
    node: SyntaxNode
    start: int  # with its attributes
    parent: Statement | None
    children: list[Statement] = field(default_factory=list)  # of an `if`, its branches; of a loop, its body

    @property
    def end(self) -> int:
        return self.node.end

    @property
    def code(self) -> str:
        return self.node.code

    @property
    def keyword(self) -> str:
        return word[0] if (word := re.match(r"\w+", self.code)) else ""

    @property
    def condition(self) -> SyntaxNode | None:
        return condition.bare if (condition := self.node.field("condition")) else None

    @property
    def expression(self) -> SyntaxNode | None:
        """If it is nothing but one."""
        is_one = self.node.kind == "expression_statement" and self.node.children
        return self.node.children[0].bare if is_one else None

    @property
    def own_nodes(self) -> list[SyntaxNode]:
        """Its code, without the statements in it."""
        if self.kind == "simple":
            return [self.node]
        return [each for name in ("initializer", "condition", "update") for each in self.node.fields(name)]

    @property
    def own_code(self) -> str:
        return " ".join(each.code for each in self.own_nodes)

    @property
    def contents(self) -> list[Statement]:
        """Of a body, with or without braces."""
        return self.children if self.kind == "block" else [self]

    @property
    def body(self) -> list[Statement]:
        """What a loop repeats, or an `if` does when its condition holds."""
        return self.children[0].contents if self.children else []

    @property
    def earlier(self) -> list[Statement]:
        """The statements before it in its block."""
        return [each for each in self._block if each.start < self.start]

    @property
    def later(self) -> list[Statement]:
        return [each for each in self._block if each.start > self.start]

    @property
    def function(self) -> Statement:
        return [self, *self.ancestors()][-1]

    def ancestors(self, kind: StatementKind | None = None) -> list[Statement]:
        """Innermost first."""
        found, each = [], self.parent
        while each:
            found += [each] if kind in (None, each.kind) else []
            each = each.parent
        return found

    def walk(self) -> Iterator[Statement]:
        yield self
        for child in self.children:
            yield from child.walk()

    def holds(self, other: Statement) -> bool:
        return self.start <= other.start and other.end <= self.end

    @property
    def _block(self) -> list[Statement]:
        return self.parent.children if self.parent and self.parent.kind == "block" else []


class DeclaredName(NamedTuple):
    """One name of a declaration."""

    name: SyntaxNode
    declaration: SyntaxNode
    declarator: SyntaxNode  # with its stars and its lengths
    value: SyntaxNode | None

    @property
    def type(self) -> str:
        """With no qualifiers; of an array or a pointer, that of its elements."""
        return node.code if (node := self.declaration.field("type")) else ""

    @property
    def lengths(self) -> list[SyntaxNode]:
        return [size for each in self.declarator.find("array_declarator") for size in each.fields("size")]

    @property
    def qualifiers(self) -> str:
        """With the type."""
        first = self.declaration.fields("declarator")[0]
        return self.declaration.code[: first.start - self.declaration.start].strip()


def declared_by(declaration: SyntaxNode) -> Iterator[DeclaredName]:
    for each in declaration.fields("declarator") if declaration.kind in DECLARATIONS else ():
        is_initialized = each.kind == "init_declarator"
        declarator = (each.field("declarator") if is_initialized else None) or each
        if name := next(declarator.find(*NAMES), None):
            yield DeclaredName(name, declaration, declarator, each.field("value") if is_initialized else None)


class SyntaxTree:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text, self.syntax = text, syntax
        # Comments and directives are blanked, so that offsets stay as they are.
        self.code = NOT_CODE.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        translation = CppText(self.code, syntax.as_cpp)
        parsed = tree_sitter.Parser(GRAMMAR).parse(translation.content)
        self.root = SyntaxNode(parsed.root_node, self.code, translation)
        self.functions = [_statement(each, None, 0) for each in self.root.find("compound_statement") if _is_body(each)]
        self.new_names: set[str] = set()  # that `fresh_name` has given
        self._wrappers: dict[re.Pattern[str], set[str]] = {}

    def statements(self) -> Iterator[Statement]:
        return (each for function in self.functions for each in function.walk())

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def at(self, line: int) -> list[Statement]:
        """Those with code of their own on the line."""
        return self._by_line.get(line, [])

    def indent(self, offset: int) -> str:
        line = self.text[self._line_starts[self.line(offset) - 1] : offset + 1]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def declaration(self, name: str, offset: int) -> DeclaredName | None:
        """The one that the name means at that offset."""
        candidates = (each for each in reversed(self.declarations.get(name, [])) if each.name.start <= offset)
        return next((each for each in candidates if offset <= _scope_end(each, len(self.text))), None)

    def does(self, code: str, pattern: re.Pattern[str]) -> bool:
        """Whether the code has such a call, or uses a function or a macro of this file that does."""
        if pattern not in self._wrappers:
            found = self._wrappers[pattern] = set[str]()
            while more := {name for name, body in self._definitions if self.does(body, pattern)} - found:
                found |= more
        used = {*CALL.findall(code), *(word for word in re.findall(r"\w+", code) if word in self._macros)}
        return bool(pattern.search(code) or used & self._wrappers[pattern])

    def expanded(self, code: str) -> str:
        """If it is the name of a macro or a constant, what that stands for."""
        constants = (each for each in self.declarations.get(code, []) if "const" in each.qualifiers)
        values = (each.value.code for each in constants if each.value)
        return self._macros.get(code, "").partition("//")[0] or next(values, code)

    def literal_of(self, name: str) -> re.Match[str] | None:
        """The number, as group 1, that a macro, a constant or an enumerator is defined as."""
        as_macro = rf"#\s*define\s+{name}\s+\(?(\d+)[uU]?\)?\s*(?:$|/[/*])"
        as_constant = rf"\b(?:const\w*|enum)\b[^;()]*?\b{name}\s*=\s*(\d+)[uU]?\s*[;,}}]"
        return re.search(as_macro, self.text, re.M) or re.search(as_constant, self.code)

    def fresh_name(self, wanted: str) -> str:
        self.new_names.add(name := unused_name(wanted, self.words))
        return name

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", re.sub(r"//[^\n]*", "", self.text)))

    @cached_property
    def declarations(self) -> dict[str, list[DeclaredName]]:
        by_name = defaultdict(list)
        for declaration in self.root.find(*DECLARATIONS):
            for each in declared_by(declaration):
                by_name[each.name.code].append(each)
        return dict(by_name)

    @cached_property
    def _macros(self) -> dict[str, str]:
        return dict(MACRO.findall(self.text))

    @cached_property
    def _definitions(self) -> list[tuple[str, str]]:
        functions = ((name_of(each), each.code) for each in self.functions)
        return [*((name, code) for name, code in functions if name), *MACRO.findall(self.text)]

    @cached_property
    def _by_line(self) -> dict[int, list[Statement]]:
        by_line = defaultdict(list)
        for statement in self.statements():
            if nodes := statement.own_nodes:
                for line in range(self.line(nodes[0].start), self.line(nodes[-1].end - 1) + 1):
                    by_line[line].append(statement)
        return dict(by_line)


def name_of(function: Statement) -> str:
    definition = function.node.parent
    declarator = definition and definition.field("declarator")
    name = declarator and next(declarator.find(*NAMES), None)
    return name.code if name else ""


def unused_name(wanted: str, taken: set[str]) -> str:
    numbered = (f"{wanted}{number}" for number in range(2, len(taken) + 3))
    return wanted if wanted not in taken else next(name for name in numbered if name not in taken)


def _is_body(block: SyntaxNode) -> bool:
    parent = block.parent
    if parent and parent.kind == "lambda_expression":
        return True
    return not any(each.kind == "compound_statement" for each in block.ancestors())


def _scope_end(declared: DeclaredName, end_of_file: int) -> int:
    return next((each.end for each in declared.declaration.ancestors() if each.kind in SCOPES), end_of_file)


def _statement(node: SyntaxNode, parent: Statement | None, depth: int) -> Statement:
    if depth > MOST_NESTING:
        raise InputError(f"statements are nested more than {MOST_NESTING} deep, the limit for `fix`")
    start = node.start
    if node.kind == "attributed_statement":
        node = node.children[-1]
    statement = Statement(KINDS.get(node.kind, "simple"), node, start, parent)
    statement.children = [_statement(each, statement, depth + 1) for each in _inner_statements(node)]
    return statement


def _inner_statements(node: SyntaxNode) -> list[SyntaxNode]:
    if node.kind == "compound_statement":
        return [each for child in node.children for each in _without_label(child)]
    otherwise = [each for clause in node.fields("alternative") for each in clause.children]
    return [*node.fields("consequence"), *otherwise, *node.fields("body")] if node.kind in KINDS else []


def _without_label(node: SyntaxNode) -> list[SyntaxNode]:
    if node.kind not in ("case_statement", "labeled_statement"):
        return [node]
    return [each for each in node.children if each not in (node.field("value"), node.field("label"))]
