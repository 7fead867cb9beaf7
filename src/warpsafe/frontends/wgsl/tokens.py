"""Splits WGSL into tokens, and tells the `<` of a template list from a comparison, as the specification does."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from warpsafe.frontends.wgsl.problems import WgslError
from warpsafe.ir import Position

MAX_TOKENS = 1_000_000
MAX_NUMBER_LENGTH = 400
LINE_BREAK = re.compile("\r\n|[\n\v\f\r\x85\u2028\u2029]")
LEXEME = re.compile(
    r"""(?P<blank>[ \t\n\xa0\u200e\u200f]+|//.*)
    |(?P<comment>/\*)
    |(?P<NUMBER>0[xX][0-9a-fA-F.]+[pP][+-]?\d+\w*|0[xX][\w.]*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\w*)
    |(?P<NAME>[^\W\d][\w\u0300-\u036f]*)
    |(?P<symbol>::|->|&&|\|\||\+\+|--|<<=?|[-+*/%&|^<=!]=|[-+*/%&|^<>=!~@(){}\[\];:,.])
    |(?P<stray>.)""",
    re.VERBOSE,
)
COMMENT_MARK = re.compile(r"/\*|\*/")
GREATER = re.compile(r">>?=?")
KEYWORDS = (
    "_ alias as break case const_assert continue continuing default diagnostic discard else enable fn for if import "
    "loop requires return struct switch while"
)
# A token that is not here is a name, a number, or punctuation, whose kind is its text.
KINDS = {
    **{keyword: keyword for keyword in KEYWORDS.split()},
    **dict.fromkeys(("var", "let", "const", "override"), "KEYWORD"),
    **dict.fromkeys(("true", "false"), "NUMBER"),
    **dict.fromkeys(("||", "&&", "|", "^", "==", "!=", "<", ">", "<=", ">=", "<<", ">>", "+", "/", "%"), "BINARY"),
    **dict.fromkeys(("!", "~"), "PREFIX"),
    **dict.fromkeys(("-", "*", "&"), "EITHER"),
    **{f"{operator}=": "COMPOUND" for operator in (*"+-*/%&|^", "<<", ">>")},
    **dict.fromkeys(("++", "--"), "COUNTER"),
}


class SourceToken(NamedTuple):
    kind: str
    text: str
    position: Position


class Templates:
    """Each `<` after a name that may yet turn out to open a template list."""

    def __init__(self) -> None:
        self._pending: list[tuple[int, int]] = []  # its index among the words, and the depth of brackets there
        self._depth = 0

    def close(self) -> int | None:
        """At a `>`: the index of the `<` that it closes."""
        return self._pending.pop()[0] if self._pending and self._pending[-1][1] == self._depth else None

    def see(self, text: str, before: list[SourceToken]) -> None:
        if text == "<" and before and before[-1].kind in ("NAME", "KEYWORD"):
            self._pending.append((len(before), self._depth))
        elif text in ("(", "["):
            self._depth += 1
        elif text in (")", "]", "&&", "||"):
            while self._pending and self._pending[-1][1] >= self._depth:
                self._pending.pop()
            if text in (")", "]"):
                self._depth -= 1
        elif text in (";", "{", ":", "=") or KINDS.get(text) == "COMPOUND":
            self._pending = []
            self._depth = 0


def tokenize(file: str, text: str) -> list[SourceToken]:
    words: list[SourceToken] = []
    templates = Templates()
    taken_until = 0
    text = LINE_BREAK.sub("\n", text)
    for match, position in _lexemes(file, text):
        kind = match.lastgroup or ""
        spelling = match[0]
        if match.start() < taken_until:
            continue
        if spelling == ">" and (start := templates.close()) is not None:
            words[start] = words[start]._replace(kind="TEMPLATE_START")
            words.append(SourceToken("TEMPLATE_END", spelling, position))
            continue
        if greater := GREATER.match(text, match.start()):
            spelling = greater[0]
            taken_until = greater.end()
        if kind == "NUMBER" and len(spelling) > MAX_NUMBER_LENGTH:
            raise WgslError(f"a number has more than {MAX_NUMBER_LENGTH} digits", position)
        templates.see(spelling, words)
        _append(words, SourceToken(KINDS.get(spelling, spelling if kind == "symbol" else kind), spelling, position))
        if len(words) > MAX_TOKENS:
            raise WgslError(f"the shader has more than {MAX_TOKENS:,} tokens, which is the limit", position)
    return _with_conditions_first(words) if any(word.kind == "WHEN" for word in words) else words


def _append(words: list[SourceToken], word: SourceToken) -> None:
    """WESL's `a::b` is one name, and `@if` one word."""
    before = [each.kind for each in words[-2:]]
    if word.kind == "NAME" and before == ["NAME", "::"]:
        words[-2:] = [words[-2]._replace(text=f"{words[-2].text}::{word.text}")]
    elif word.text in ("if", "elif", "else") and before[-1:] == ["@"]:
        words[-1] = SourceToken("WHEN", f"@{word.text}", words[-1].position)
    elif word.kind == "(" and before[-1:] == ["WHEN"] and words[-1].text != "@else":
        words.append(word._replace(kind="CONDITION_START"))
    else:
        words.append(word)


def _with_conditions_first(words: list[SourceToken]) -> list[SourceToken]:
    """A condition may stand anywhere among attributes."""
    ordered: list[SourceToken] = []
    first = at = 0  # where the last run of attributes begins
    while at < len(words):
        kind = words[at].kind
        end = _end_of_item(words, at)
        place = first if kind == "WHEN" else len(ordered)
        ordered[place:place] = words[at:end]
        if kind != "@":
            first = place + end - at
        at = end
    return ordered


def _end_of_item(words: list[SourceToken], at: int) -> int:
    """Of the attribute or condition that starts there, with its arguments; or else of that one word."""
    word = words[at]
    end = at + 2 if word.kind == "@" else at + 1
    may_have_arguments = word.kind in ("@", "WHEN") and word.text != "@else"
    if not (may_have_arguments and end < len(words) and words[end].kind in ("(", "CONDITION_START")):
        return end
    depth = 1
    end += 1
    while depth and end < len(words):
        depth += {"(": 1, ")": -1}.get(words[end].kind, 0)
        end += 1
    return end


def _lexemes(file: str, text: str) -> Iterator[tuple[re.Match[str], Position]]:
    offset, line, line_start = 0, 1, 0
    while match := LEXEME.match(text, offset):
        start, offset = match.span()
        position = Position(file, line, start - line_start + 1)
        if match.lastgroup == "stray":
            raise WgslError(_stray(match[0]), position)
        if match.lastgroup == "comment":
            offset = _comment_end(text, start, position)
        elif match.lastgroup != "blank":
            yield match, position
        if breaks := text.count("\n", start, offset):
            line = line + breaks
            line_start = text.rindex("\n", start, offset) + 1


def _comment_end(text: str, start: int, position: Position) -> int:
    depth = 0
    for mark in COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise WgslError("this comment has no end", position)


def _stray(character: str) -> str:
    if character in "#$":
        return f"WGSL has no `{character}`; check the shader as your preprocessor or template engine writes it"
    return f"WGSL has no {unicodedata.name(character, 'such character').lower()} (U+{ord(character):04X})"
