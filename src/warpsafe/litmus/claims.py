"""A test's closing clause."""

import operator
from collections.abc import Callable

from lark import Token

from warpsafe.ir import Variable
from warpsafe.litmus.syntax import LitmusError, ParseTree
from warpsafe.litmus.threads import Threads, number, register_of

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
AN_ADDRESS = 1 << 40  # the value of a thread's pointer parameter, which no `int` has


class ClosingClause:
    def __init__(self, tree: ParseTree, threads: Threads) -> None:
        self.tree = tree
        tokens: list[Token] = list(tree.scan_values(lambda each: each.type in ("NUMBER", "NAME", "REGISTER")))
        self._terms = {token: _term(token, threads) for token in tokens}
        self.constants = {number(token).bits for token in tokens if token.type == "NUMBER"}

    def holds(self, value_of: Callable[[Variable], int], node: ParseTree | None = None) -> bool:
        node = node or self.tree
        if node.data == "relation":
            left, comparison, right = node.children
            terms = (self._terms[left], self._terms[right])
            return bool(COMPARISONS[comparison](*(each if isinstance(each, int) else value_of(each) for each in terms)))
        parts = (self.holds(value_of, child) for child in node.children)
        if node.data == "denial":
            return not next(parts)
        return all(parts) if node.data == "both" else any(parts)


def _term(token: Token, threads: Threads) -> Variable | int:
    if token.type == "NUMBER":
        return number(token).signed
    if token.type == "NAME" and token in threads.locations:
        return threads.locations[token]
    if token.type == "REGISTER":
        thread, name = register_of(token)
        if thread < len(threads.homes):
            return threads.outputs.get((thread, name), AN_ADDRESS if name in threads.locations else 0)
    raise LitmusError(token, f"the test has no `{token}`")
