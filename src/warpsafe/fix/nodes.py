"""A node of tree-sitter's syntax tree, with its place in the user's own text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import tree_sitter

from warpsafe.fix.translation import CppText

NAMES = ("identifier", "field_identifier")
# The field of each kind of expression that leads to the variable which it is a part of.
HOLDERS = {
    "subscript_expression": "argument",
    "field_expression": "argument",
    "pointer_expression": "argument",
    "cast_expression": "value",
    "binary_expression": "left",
}


class SyntaxNode:
    __slots__ = ("_raw", "_source", "_translation", "end", "kind", "start")

    def __init__(self, raw: tree_sitter.Node, source: str, translation: CppText) -> None:
        self._raw = raw
        self._source = source
        self._translation = translation
        self.kind = raw.type
        self.start = translation.start_in_source(raw.start_byte)
        self.end = translation.end_in_source(raw.end_byte)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyntaxNode) and self._raw == other._raw

    def __hash__(self) -> int:
        return hash(self._raw)

    @property
    def code(self) -> str:
        """Without comments."""
        return self._source[self.start : self.end]

    @property
    def has_error(self) -> bool:
        return self._raw.has_error

    @property
    def parent(self) -> SyntaxNode | None:
        return self._wrapped(parent) if (parent := self._raw.parent) else None

    @property
    def children(self) -> list[SyntaxNode]:
        return [self._wrapped(each) for each in self._raw.named_children]

    def field(self, name: str) -> SyntaxNode | None:
        return next(iter(self.fields(name)), None)

    def fields(self, name: str) -> list[SyntaxNode]:
        return [self._wrapped(each) for each in self._raw.children_by_field_name(name)]

    def ancestors(self) -> Iterator[SyntaxNode]:
        each = self.parent
        while each:
            yield each
            each = each.parent

    def find(self, *kinds: str) -> Iterator[SyntaxNode]:
        """Among itself and all that it holds, in the order of the text."""
        pending = [self._raw]
        while pending:
            raw = pending.pop()
            if raw.type in kinds:
                yield self._wrapped(raw)
            pending += reversed(raw.named_children)

    @property
    def names(self) -> set[str]:
        return {each.code for each in self.find(*NAMES)}

    @property
    def bare(self) -> SyntaxNode:
        """Without the brackets around it."""
        node = self
        while node.kind in ("parenthesized_expression", "condition_clause") and len(node.children) == 1:
            node = node.children[0]
        return node

    @property
    def operator(self) -> str:
        return operator.kind if (operator := self.field("operator")) else ""

    @property
    def operands(self) -> list[SyntaxNode]:
        """Of a binary expression or an assignment, its two sides; of a call, its arguments."""
        if self.kind == "call_expression":
            return arguments.children if (arguments := self.field("arguments")) else []
        return [*self.fields("left"), *self.fields("right")]

    @property
    def callee(self) -> str:
        """The name of the function that it calls, with no namespace or object; empty if it is no call."""
        function = self.field("function") if self.kind == "call_expression" else None
        names = re.findall(r"\w+", function.code.partition("<")[0]) if function else []
        return names[-1] if names else ""

    @property
    def path(self) -> list[str]:
        """The variable that it is a part of, then the members that lead to it: `["a", "b"]` for `a[i].b`."""
        node: SyntaxNode | None = self.bare
        members: list[str] = []
        while node and node.kind in HOLDERS:
            members[:0] = [each.code for each in node.fields("field")]
            holder = node.field(HOLDERS[node.kind])
            node = holder and holder.bare
        if node and node.callee.endswith("_cast") and node.operands:
            return [*node.operands[0].path, *members]
        return [node.code, *members] if node and node.kind == "identifier" else []

    def is_like(self, other: SyntaxNode) -> bool:
        return self.bare.code.split() == other.bare.code.split()

    def rewritten(self, rule: Callable[[SyntaxNode], str | None]) -> str:
        """Its code, with each outermost node for which the rule has a text replaced by that."""
        new = rule(self)
        return self.with_children_rewritten(rule) if new is None else new

    def with_children_rewritten(self, rule: Callable[[SyntaxNode], str | None]) -> str:
        parts, done = [], self.start
        for child in self.children:
            parts += [self._source[done : child.start], child.rewritten(rule)]
            done = child.end
        return "".join([*parts, self._source[done : self.end]])

    def _wrapped(self, raw: tree_sitter.Node) -> SyntaxNode:
        return SyntaxNode(raw, self._source, self._translation)
