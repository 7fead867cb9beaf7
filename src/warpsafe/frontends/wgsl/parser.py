"""Tokens -> syntax tree, by Lark's LALR parser over grammar.lark."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, Tree, UnexpectedToken
from lark.lexer import Lexer

from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.problems import WgslError
from warpsafe.frontends.wgsl.tokens import SourceToken, tokenize
from warpsafe.ir import Position

MAX_NESTING = 128
PRECEDENCE = ("||", "&&", "|", "^", "&", "== != < > <= >=", "<< >>", "+ -", "* / %")
RANKS = {operator: rank for rank, operators in enumerate(PRECEDENCE) for operator in operators.split()}
MEANINGFUL = {"NAME", "NUMBER", "KEYWORD", "BINARY", "PREFIX", "EITHER", "COMPOUND", "COUNTER", "WHEN", "default"}
DESCRIPTIONS = {"NAME": "a name", "KEYWORD": "`var`", "TEMPLATE_END": "`>`", "CONDITION_START": "`(`"}
CLOSERS = (";", ")", "]", "TEMPLATE_END", "{", ":", ",", "}", "(", "=")


class Parsed(NamedTuple):
    """What a rule gives. A silent one, such as punctuation, is left out of the tree."""

    value: Any
    position: Position | None
    depth: int = 0
    is_silent: bool = False


class TreeMaker(Transformer[Token, Parsed]):
    def __default__(self, data: str, children: list[Any], meta: object) -> Any:
        if data.startswith("_"):  # Lark's own rule for a repetition, which it splices into its parent
            return Tree(data, children)
        every = [_word(child.value) if isinstance(child, Token) else child for child in children]
        position = next((part.position for part in every if part.position), None)
        parts = [part for part in every if not part.is_silent]
        values = [part.value for part in parts]
        depth = max((part.depth for part in parts), default=0)
        if data == "nothing":
            return Parsed(None, position, is_silent=True)
        if data == "many":
            return Parsed(values, position, depth)
        if data == "optional":
            return Parsed(values[0] if values else None, position, depth)
        if data == "chain":
            return _chain(parts)
        if data == "jump":
            values = [every[0].value]
        elif data == "attribute":
            values = [every[1].value, every[2].value]
        elif data == "if":
            values, depth = [values], depth - 1  # its branches have been counted
        return _nested(getattr(syntax, data.title().replace("_", ""))(position, *values), depth)


class TokenFeed(Lexer):
    """Hands our words to Lark."""

    def __init__(self, configuration: Any) -> None:
        self.terminals = {terminal.pattern.value: terminal.name for terminal in configuration.terminals}

    def lex(self, words: Sequence[SourceToken]) -> Iterator[Token]:  # type: ignore[override]
        for word in words:
            token = Token(self.terminals.get(word.kind, word.kind), word.text)
            token.value = word
            yield token


def parse(file: str, text: str) -> list[syntax.Node]:
    words = tokenize(file, text)
    try:
        module: Any = _parser().parse(words)
    except UnexpectedToken as error:
        raise _unexpected(error, words) from None
    return list(module.value)


@cache
def _parser() -> Lark:
    options = {"parser": "lalr", "lexer": TokenFeed, "transformer": TreeMaker(), "keep_all_tokens": True}
    return Lark.open("grammar.lark", rel_to=__file__, **options)


def _word(word: SourceToken) -> Parsed:
    return Parsed(word.text, word.position, is_silent=word.kind not in MEANINGFUL)


def _nested(node: syntax.Node, inner_depth: int) -> Parsed:
    if inner_depth >= MAX_NESTING:
        raise WgslError(f"statements and expressions nest more than {MAX_NESTING} deep", node.position)
    return Parsed(node, node.position, inner_depth + 1)


def _chain(parts: Sequence[Parsed]) -> Parsed:
    """Of operands with operators between them, which it splits at the loosest."""
    if len(parts) == 1:
        return parts[0]
    loosest = min(RANKS[operator.value] for operator in parts[1::2])
    cuts = [index for index in range(1, len(parts), 2) if RANKS[parts[index].value] == loosest]
    operands = [_chain(parts[start + 1 : stop]) for start, stop in pairwise([-1, *cuts, len(parts)])]
    first, *others = (operand.value for operand in operands)
    rest = [
        syntax.Unary(parts[cut].position or first.position, parts[cut].value, operand)
        for cut, operand in zip(cuts, others, strict=True)
    ]
    return _nested(syntax.Chain(first.position, first, rest), max(operand.depth for operand in operands))


def _unexpected(error: UnexpectedToken, words: Sequence[SourceToken]) -> WgslError:
    if error.token.type == "$END":
        return WgslError("the file ends inside a declaration", words[-1].position)
    word = error.token.value
    spellings = {terminal.name: terminal.pattern.value for terminal in _parser().terminals}
    kinds = {spellings.get(name, name) for name in error.interactive_parser.accepts()}  # type: ignore[no-untyped-call]
    if "fn" in kinds and "struct" in kinds:
        wanted = "a declaration"
    elif "return" in kinds:
        wanted = "a statement"
    elif "NUMBER" in kinds:
        wanted = "an expression"
    else:
        kind = next((kind for kind in ("NAME", *CLOSERS, "fn") if kind in kinds), min(kinds))
        wanted = DESCRIPTIONS.get(kind, f"`{kind}`")
    return WgslError(f"expected {wanted} before `{word.text}`", word.position)
