"""Splits C++ text into declarations and statements, by its brackets and semicolons alone.

Macros are not expanded, so this can be wrong. It only chooses what to leave out, and the compiler judges the rest.
"""

import re
from collections.abc import Iterator
from dataclasses import field
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from warpsafe.classes import dataclass

LEXEME = re.compile(
    r"""(?P<directive>^[ \t]*\#(?:\\\r?\n|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|//[^\n]*|[^\n])*)
    |(?P<comment>//(?:\\\r?\n|[^\n])*|/\*.*?(?:\*/|\Z))
    |(?:u8|[uUL])?R"(?P<delimiter>[^ ()\\]{0,16})\(.*?\)(?P=delimiter)"
    |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.']*|[\w$]+|::|->|[=!<>]=|[^\s\\]""",
    re.MULTILINE | re.DOTALL | re.VERBOSE | re.ASCII,
)
CONDITIONAL = re.compile(r"\s*#\s*(if\s+0\b|if|el|endif|)")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
ATTRIBUTE = re.compile(r"__attribute__|__declspec|alignas|decltype|__(align|launch_bounds|cluster_dims|maxnreg)__")
CONTROL = {"if", "for", "while", "switch", "do", "try"}
NO_DECLARATION = {*CONTROL, "return", "delete", "throw", "goto", "static_assert", "friend"}
CLASS_KEYS = {"struct", "class", "union"}
MOST_DEPTH = 100


class Token(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class ItemForm(Enum):
    NAMESPACE = auto()
    CLASS = auto()
    FUNCTION = auto()  # defined, or only declared
    DECLARATION = auto()  # any other outside a function
    STATEMENT = auto()


@dataclass(eq=False)
class Item:
    form: ItemForm
    parent: "Item | None"
    tokens: list[Token] = field(default_factory=list)  # all but those of its children
    words: list[str] = field(default_factory=list)  # those outside brackets, with the opening brackets
    children: list["Item"] = field(default_factory=list)

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end

    @property
    def function(self) -> "Item | None":
        """The one that it is, or that it stands in."""
        return self if self.form is ItemForm.FUNCTION else self.parent and self.parent.function

    @property
    def head(self) -> list[str]:
        """Its words without attributes, and without what stands in angle brackets."""
        head = []
        angles = 0
        for previous, word in pairwise(["", *self.words]):
            if word == "<" and previous.isidentifier() and previous != "operator" and "=" not in head:
                angles += 1
            elif angles:
                angles -= 1 if word == ">" else 0
            elif not (ATTRIBUTE.fullmatch(word) or (word == "(" and ATTRIBUTE.fullmatch(previous))):
                head.append(word)
        return head

    @property
    def names(self) -> list[str]:
        """Those that it seems to declare."""
        head = self.head
        if not head or head[0] in NO_DECLARATION or head[:2] == ["using", "namespace"]:
            return []
        if self.form is ItemForm.FUNCTION:
            if "operator" in head:
                at = head.index("operator")
                return ["".join(head[at : at + 2] + [word for word in head[at + 2 : at + 3] if word != "("])]
            return [word for word, after in pairwise(head) if after == "(" and word.isidentifier()][:1]
        names: list[str] = []
        for before, word, after in zip(head, head[1:], head[2:], strict=False):
            if not names and before in ("=", "(", ".", "->"):
                break
            follows_type = before.isidentifier() or before in "*&{"
            if word.isidentifier() and after in "=;({[,:" and (before in ",{" if names else follows_type):
                names.append(word)
        return names

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Outline:
    """It has no items if the brackets of `text` do not match."""

    def __init__(self, text: str, *, prefers_else: bool = False) -> None:
        self.directives: list[Token] = []
        self._tokens = self._code(text, prefers_else=prefers_else)
        self._partners = _partners(self._tokens)
        self.items = self._items(0, len(self._tokens), None) if self._partners is not None else []

    def walk(self) -> Iterator[Item]:
        return (each for item in self.items for each in item.walk())

    def item_at(self, offset: int) -> Item | None:
        """The innermost."""
        if any(directive.start <= offset < directive.end for directive in self.directives):
            return None
        found, items = None, self.items
        # A missing semicolon is reported just after the token before it.
        while inner := next((each for each in reversed(items) if each.start <= offset <= each.end), None):
            found, items = inner, inner.children
        return found

    def _code(self, text: str, *, prefers_else: bool) -> list[Token]:
        """Of every branch of an #if, unless one opens or closes a bracket, as the others then do too."""
        tokens: list[Token] = []
        depth = 0
        entered: list[tuple[int, int]] = []  # the depth and the number of tokens at each open #if
        skipped_from = 0  # how many were open where the skipping began
        for found in LEXEME.finditer(text):
            if found["directive"]:
                self.directives.append(Token(found[0], found.start()))
                word = CONDITIONAL.findall(found[0])[0]
                if word.startswith("if"):
                    entered.append((depth, len(tokens)))
                    if not skipped_from and word != "if":  # it is `#if 0`
                        skipped_from = len(entered)
                elif word and entered:
                    if prefers_else and word == "el" and depth != entered[-1][0]:
                        depth = entered[-1][0]
                        tokens = tokens[: entered[-1][1]]
                    if skipped_from in (0, len(entered)):
                        is_unbalanced = word == "el" and depth != entered[-1][0]
                        skipped_from = len(entered) if is_unbalanced else 0
                    if word == "endif":
                        entered.pop()
            elif not (found["comment"] or skipped_from):
                depth += (found[0] in CLOSERS) - (found[0] in CLOSERS.values())
                tokens.append(Token(found[0], found.start()))
        return tokens

    def _items(self, at: int, end: int, parent: Item | None) -> list[Item]:
        items = []
        while (at := self._after_labels(at, end)) < end:
            item = Item(ItemForm.STATEMENT if parent and parent.function else ItemForm.DECLARATION, parent)
            at = self._fill(item, at, end)
            items.append(item)
        return items

    def _after_labels(self, at: int, end: int) -> int:
        while at + 1 < end and (self._text(at) == "case" or self._text(at + 1) == ":"):
            at = next((each for each in range(at, end) if self._text(each) == ":"), end) + 1
        return at

    def _fill(self, item: Item, at: int, end: int) -> int:
        """Gives the index of the token after it."""
        assert self._partners is not None
        while at < end:
            word = self._text(at)
            last = self._partners.get(at, at)
            is_body = word == "{" and _opens_body(item)
            item.words.append(word)
            if is_body:
                item.children += self._items(at + 1, last, item)
            item.tokens += [self._tokens[at], self._tokens[last]] if is_body else self._tokens[at : last + 1]
            at = last + 1
            if word == ";" and item.form is ItemForm.DECLARATION and _declares_function(item.head):
                item.form = ItemForm.FUNCTION
            if word == ";" or (is_body and item.form is not ItemForm.CLASS):
                is_open_loop = item.words[0] == "do" and "while" not in item.words
                if at == end or not (is_open_loop or self._text(at) in ("else", "catch")):
                    break
        return at

    def _text(self, at: int) -> str:
        return self._tokens[at].text


def _opens_body(item: Item) -> bool:
    """Whether a brace after its words so far holds items, as an initializer's does not. Settles its form."""
    words, head = item.words, item.head
    if item.form is ItemForm.STATEMENT:
        if words and words[0] in CONTROL:
            return words[-1] in ("(", "else", "do", "try")
        return not words or (words[1:] == ["("] and words[0].isidentifier())  # a macro may stand for a loop
    if "namespace" in head or (words[:1] == ["extern"] and len(words) == 2):
        item.form = ItemForm.NAMESPACE
    elif _declares_function(head):
        if ":" in head[head.index("(") :] and words[-1] not in "({":  # it initializes a member
            return False
        item.form = ItemForm.FUNCTION
    elif CLASS_KEYS.intersection(head) and not {"enum", "=", "{"}.intersection(head):
        item.form = ItemForm.CLASS
    else:
        return item.form is ItemForm.FUNCTION
    return True


def _declares_function(head: list[str]) -> bool:
    before = head[: head.index("(")] if "(" in head else []
    return bool(before) and ("operator" in before or not {"=", "typedef", "using", "{"}.intersection(before))


def _partners(tokens: list[Token]) -> dict[int, int] | None:
    """The index of each opening bracket's closing one."""
    partners: dict[int, int] = {}
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.text in CLOSERS:
            opened.append(at)
        elif token.text in CLOSERS.values():
            if not opened or len(opened) > MOST_DEPTH or CLOSERS[tokens[opened[-1]].text] != token.text:
                return None
            partners[opened.pop()] = at
    return None if opened else partners
