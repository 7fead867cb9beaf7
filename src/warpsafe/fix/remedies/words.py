"""Finds the loads, stores and updates of one word of memory, and spells each as an atomic."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from warpsafe.fix.calls import ATOMIC
from warpsafe.fix.edits import Splice, braced, instead_of, with_extension
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.site import FaultSite, has_effects, operand
from warpsafe.fix.tree import Statement
from warpsafe.ir import Space

PLACES = ("subscript_expression", "field_expression", "pointer_expression", "identifier")
LOADS = ("imageLoad", "atomicLoad", "Load")
STORES = ("imageStore", "atomicStore", "Store")
VECTOR = re.compile(r"[iu]?vec4")
EXTREME = re.compile(r"(max|min)")
COMMUTATIVE = ("+", "&", "|", "^", "max", "min")


class MemoryWord:
    """A place; or a texel of an image, or the word at an offset in a buffer of bytes."""

    def __init__(self, site: FaultSite, place: SyntaxNode, texel: SyntaxNode | None = None) -> None:
        self.site = site
        self.place = place.bare
        self.texel = texel
        self._atomics = site.syntax.atomics
        self.type = site.type_of(self.place)
        self._is_in_bytes = "ByteAddress" in self.type
        if self._is_in_bytes:
            self.type = "uint"
        elif texel:
            self.type = {"u": "uint", "i": "int"}.get(self.type.partition("image")[0], "float")

    @property
    def name(self) -> str:
        return (self.place.path or [""])[-1]

    @property
    def gives_values(self) -> bool:
        """Whether an atomic can stand in an expression."""
        return "{old}" not in self._atomics.update

    @property
    def is_float(self) -> bool:
        return self.type in self.site.syntax.bit_casts

    def is_loaded_by(self, node: SyntaxNode) -> bool:
        node = node.bare
        if self.texel and node.kind == "field_expression" and node.code[-2:] in (".r", ".x"):
            node = node.children[0]
        if node.callee in LOADS and node.operands:
            return self.is_like(_word_of_call(self.site, node))
        return not self.texel and node.kind in PLACES and node.is_like(self.place)

    def is_like(self, other: "MemoryWord") -> bool:
        same_texel = self.texel.is_like(other.texel) if self.texel and other.texel else self.texel is other.texel
        return self.place.is_like(other.place) and same_texel

    def can(self, operator: str) -> bool:
        if self.is_float:
            return self._atomics.adds_floats and operator in ("+", "-")
        return operator in self._atomics.operations or operator == "-"

    def update(self, operator: str, value: str, old: str = "") -> str:
        if operator not in self._atomics.operations:
            operator, value = "+", f"-{value}" if re.fullmatch(r"\w+", value) else f"-({value})"
        return self._call(self._atomics.update, operation=self._atomics.operations[operator], value=value, old=old)

    def load(self, old: str = "") -> str:
        return self._call(self._atomics.load.replace(", 0", f", {self._zero}"), old=old)

    def store(self, value: str, old: str = "") -> str:
        return self._call(self._atomics.store, value=value, old=old)

    def retried(self, seen: str, lines: list[str]) -> list[str]:
        """Repeats the lines, which compute from the word's bits in `seen` and then `swap`, until that succeeds.

        Empty if the language has no swap for this word.
        """
        found = self.site.tree.fresh_name("found")
        bits = self.site.syntax.bit_casts[self.type][0] if self.is_float else self.type
        can_cast = "{address}" in self._atomics.word
        if not (self._atomics.swap and bits) or (self.is_float and not can_cast):
            return []
        *loop, closing = braced(self.site.tree, "do", [f"{seen} = {found};", *lines])
        # Swapping zero for zero changes nothing, and reads the word.
        return [
            f"{bits} {seen}, {found};",
            self._swap_bits(self._zero, self._zero),
            *loop,
            f"{closing} while ({found} != {seen});",
        ]

    def from_bits(self, bits: str) -> str:
        return f"{self.site.syntax.bit_casts[self.type][2]}({bits})" if self.is_float else bits

    def swap(self, expected: str, value: str) -> str:
        """A statement of that loop."""
        bits = f"{self.site.syntax.bit_casts[self.type][1]}({value})" if self.is_float else value
        return self._swap_bits(expected, bits)

    def needs(self) -> tuple[Splice, ...]:
        """What else the file needs, for atomics on this word."""
        if self.is_float and self._atomics.float_extension:
            return with_extension(self.site.tree, self._atomics.float_extension)
        annotation = self.site.annotation(self.place) if self.needs_retyping else None
        return (Splice(*annotation.span(1), f"atomic<{annotation[1]}>"),) if annotation else ()

    @property
    def needs_retyping(self) -> bool:
        return self._atomics.has_own_types and not self.type.startswith("atomic")

    @property
    def _zero(self) -> str:
        """GLSL ES converts no `int` to `uint`."""
        return "0u" if self.type == "uint" else "0"

    @property
    def _qualifiers(self) -> str:
        return declared.qualifiers if (declared := self.site.declared(self.place)) else ""

    def _swap_bits(self, expected: str, value: str) -> str:
        found, cast = self.site.tree.fresh_name("found"), ""
        if self.is_float:
            bits = self.site.syntax.bit_casts[self.type][0]
            space = re.search(r"\b(__)?(global|local)\b", self._qualifiers)
            cast = f"(volatile {space[0]} {bits} *)" if space else f"({bits} *)"
        call = self._call(self._atomics.swap, cast, expected=expected, value=value, old=found)
        return f"{found} = {call};" if self.gives_values else f"{call};"

    def _call(self, form: str, cast: str = "", **parts: str) -> str:
        if self.texel and self._is_in_bytes:
            return f"{self.place.code}.{form.format(word=self.texel.code, **parts)}".replace(", )", ")")
        if self.texel:
            call = form.format(word=f"{self.place.code}, {self.texel.code}", **parts)
            return call.replace("atomic", "imageAtomic", 1)
        is_pointed_at = self.place.operator == "*"
        address = operand(self.place.children[0]) if is_pointed_at else f"&{self.place.code}"
        is_shared = "threadgroup" in self._qualifiers or (not self._qualifiers and self.site.space is Space.SHARED)
        spelling = self._atomics.volatile_word if "volatile" in self._qualifiers and not cast else self._atomics.word
        space = "threadgroup" if is_shared else "device"
        word = cast + spelling.format(place=self.place.code, address=address, type=self.type, space=space)
        return form.format(word=word, **parts).replace(", )", ")")


class WordStore(NamedTuple):
    word: MemoryWord
    operator: str  # that combines the old value with `value`; empty for a plain store
    value: SyntaxNode | None  # None stands for 1

    @property
    def value_code(self) -> str:
        return self.value.code if self.value else "1u" if self.word.type in ("uint", "u32") else "1"


def store_by(site: FaultSite, node: SyntaxNode | None) -> WordStore | None:
    """As it is written."""
    if node and node.kind == "update_expression" and node.children[0].path:
        return WordStore(MemoryWord(site, node.children[0]), node.operator[0], None)
    if node and node.kind == "assignment_expression" and node.operands[0].path:
        return WordStore(MemoryWord(site, node.operands[0]), node.operator.removesuffix("="), node.operands[1])
    if node and node.callee in STORES and node.operands[1:]:
        return WordStore(_word_of_call(site, node), "", _first_component(node.operands[-1]))
    return None


def update_by(site: FaultSite, statement: Statement) -> WordStore | None:
    """If the statement combines a word with a value that does not depend on it, in any of the usual spellings."""
    is_conditional = statement.kind == "if" and len(statement.children) == len(statement.body) == 1
    store = store_by(site, statement.body[0].expression if is_conditional else statement.expression)
    if store and is_conditional:
        store = _as_extreme(store, statement.condition)
    elif store and not store.operator:
        store = as_update(store)
    is_independent = store and not (store.value and store.word.name in store.value.names)
    return store if is_independent and store and not has_effects(store.word.place) else None


def as_update(store: WordStore, alias: str = "") -> WordStore | None:
    """`x = x + v` is `x += v`. A variable named `alias` holds the old value too."""
    value = store.value.bare if store.value else None
    if not value or len(value.operands) != 2:
        return None
    operator = extreme[1] if (extreme := EXTREME.search(value.callee)) else value.operator
    sides = [value.operands, *([value.operands[::-1]] if operator in COMMUTATIVE else [])]
    for old, other in sides if operator else ():
        if store.word.is_loaded_by(old) or old.code == alias:
            return WordStore(store.word, operator, _first_component(other))
    return None


def accesses(site: FaultSite, node: SyntaxNode, names: set[str]) -> Iterator[SyntaxNode]:
    """The outermost plain loads and stores of those variables: places, or the assignments to them."""
    if is_access(site, node, names):
        yield node
    else:
        for child in node.children:
            yield from accesses(site, child, names)


def is_access(site: FaultSite, node: SyntaxNode, names: set[str]) -> bool:
    if node.kind in ("assignment_expression", "update_expression"):
        return is_access(site, node.children[0].bare, names)
    parent = next((each for each in node.ancestors() if each.kind != "parenthesized_expression"), None)
    if not parent or node.kind not in PLACES or node.operator == "&" or names.isdisjoint(node.path):
        return False
    is_holder = parent.kind in PLACES and parent.children[0].bare == node
    is_atomic = parent.kind == "argument_list" and parent.children[0] == node and _is_atomic_call(parent.parent)
    is_declared = node in parent.fields("declarator") or parent.kind == "reference_declarator"
    if is_holder or is_atomic or is_declared:
        return False
    # The bare name of an array or a pointer accesses nothing.
    declared = site.declared(node) if node.kind == "identifier" else None
    return not declared or declared.declarator.kind not in ("array_declarator", "pointer_declarator")


def as_atomic(site: FaultSite, access: SyntaxNode, names: set[str]) -> Splice:
    """In a language whose atomics give values."""

    def rule(node: SyntaxNode) -> str | None:
        if not is_access(site, node, names):
            return None
        if not (store := store_by(site, node)):
            return MemoryWord(site, node).load()
        store = (None if store.operator else as_update(store)) or store
        value = store.value.rewritten(rule) if store.value else store.value_code
        if not store.operator:
            return store.word.store(value)
        return store.word.update(store.operator, value) if store.word.can(store.operator) else node.code

    return instead_of(access, access.rewritten(rule))


def _is_atomic_call(call: SyntaxNode | None) -> bool:
    return bool(call and ATOMIC.match(f"{call.callee}("))


def _word_of_call(site: FaultSite, call: SyntaxNode) -> MemoryWord:
    first, method = call.operands[0], call.field("function")
    if method and method.kind == "field_expression":
        return MemoryWord(site, method.children[0], first)
    if call.callee.startswith("image"):
        return MemoryWord(site, first, call.operands[1])
    return MemoryWord(site, first.children[0] if first.operator == "&" else first)


def _first_component(value: SyntaxNode) -> SyntaxNode:
    return value.operands[0] if VECTOR.fullmatch(value.callee) and value.operands else value


def _as_extreme(store: WordStore, test: SyntaxNode | None) -> WordStore | None:
    """`if (v > x) x = v;`"""
    if store.operator or not (store.value and test and test.operator in ("<", "<=", ">", ">=")):
        return None
    smaller, larger = test.operands if test.operator[0] == "<" else test.operands[::-1]
    if store.word.is_loaded_by(smaller) and larger.is_like(store.value):
        return store._replace(operator="max")
    if store.word.is_loaded_by(larger) and smaller.is_like(store.value):
        return store._replace(operator="min")
    return None
