"""Values as formulas over mathematical integers, with what is known of their range.

An integer is held as its signed value. An operation that would overflow even for modest inputs, as a hash does, wraps
exactly. Any other is taken not to overflow: that is the standing assumption that no index wraps.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import z3

from warpsafe.classes import dataclass
from warpsafe.ir import Type

Formula = Any  # a z3 expression; or a Python number or bool, where it is constant
Sources = frozenset[str]  # the names of ids, trip numbers and placeholders
NO_SOURCES: Sources = frozenset()
PUNCTUATION = str.maketrans("()|", "   ")
DISTANCE = ".on"  # ends the name of what a second lane adds to an id or a trip
MASKING = "AND."  # starts the names of the functions that stand for `x & y`


class Interval(NamedTuple):
    low: int
    high: int

    @staticmethod
    def of(numbers: Iterable[int]) -> "Interval":
        ordered = sorted(numbers)
        return Interval(ordered[0], ordered[-1])

    @staticmethod
    def whole(bits: int) -> "Interval":
        return Interval(-(1 << bits - 1), (1 << bits - 1) - 1)

    def holds(self, other: "Interval") -> bool:
        return self.low <= other.low and other.high <= self.high

    def within(self, limits: "Interval") -> "Interval":
        return Interval.of(min(max(end, limits.low), limits.high) for end in self)


MODEST = Interval(1, 64)  # of an argument, a number in a buffer, or a count of groups or trips


class BitField(NamedTuple):
    """Some of an integer's bits."""

    start: int
    width: int
    value: "Term"  # from zero up
    signed: "Term | None" = None  # the same bits as an integer of that width, if they came from one


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    formula: Formula
    span: Interval = Interval(0, 1)
    modest: Interval = Interval(0, 1)
    sources: Sources = NO_SOURCES  # with the launch, these decide its value
    zeros: int = 0  # low bits that are zero
    narrow: "Term | None" = None  # a simpler term with the same low 32 bits
    fields: tuple[BitField, ...] = ()  # that it was packed from; its other bits are zero

    @property
    def is_constant(self) -> bool:
        return isinstance(self.formula, int)

    def is_same(self, other: "Term") -> bool:
        if self.is_constant or other.is_constant:
            return self.is_constant == other.is_constant and self.formula == other.formula
        return self is other or bool(self.formula.eq(other.formula))


def number(value: int) -> Term:
    span = Interval(value, value)
    return Term(value, span, span, zeros=(value & -value).bit_length() - 1 if value else 64)


def sources_of(*terms: Term) -> Sources:
    return NO_SOURCES.union(*(term.sources for term in terms))


def all_of(*formulas: Formula) -> Formula:
    if any(each is False for each in formulas):
        return False
    rest = [each for each in formulas if each is not True]
    return _joined(z3.Z3_mk_and, rest) if len(rest) > 1 else rest[0] if rest else True


def any_of(*formulas: Formula) -> Formula:
    if any(each is True for each in formulas):
        return True
    rest = [each for each in formulas if each is not False]
    return _joined(z3.Z3_mk_or, rest) if len(rest) > 1 else rest[0] if rest else False


def _joined(make: Callable[..., Any], parts: Sequence[Formula]) -> Formula:
    """`z3.And` and `z3.Or` spend most of their time on checking their operands' types."""
    context, operands = parts[0].ctx, (z3.Ast * len(parts))(*(each.ast for each in parts))
    return z3.BoolRef(make(context.ref(), len(parts), operands), context)


def negated(formula: Formula) -> Formula:
    return not formula if isinstance(formula, bool) else z3.Not(formula)


def implies(condition: Formula, formula: Formula) -> Formula:
    return any_of(negated(condition), formula)


def chosen(condition: Term, if_true: Term, if_false: Term) -> Term:
    if condition.is_constant or if_true.is_same(if_false):
        return if_false if condition.formula is False else if_true
    return Term(
        _either(condition.formula, if_true.formula, if_false.formula),
        Interval.of((*if_true.span, *if_false.span)),
        Interval.of((*if_true.modest, *if_false.modest)),
        sources_of(condition, if_true, if_false),
        min(if_true.zeros, if_false.zeros),
    )


def _either(condition: Formula, *sides: Formula) -> Formula:
    """As `z3.If`, without its checks."""
    context = condition.ctx
    is_truth = isinstance(sides[0], bool | z3.BoolRef)
    constant = z3.BoolVal if is_truth else z3.IntVal
    first, second = (constant(each, context) if isinstance(each, int) else each for each in sides)
    made = z3.Z3_mk_ite(context.ref(), condition.ast, first.ast, second.ast)
    return (z3.BoolRef if is_truth else z3.ArithRef)(made, context)


def substituted(formula: Formula, pairs: Sequence[tuple[Formula, Formula]]) -> Formula:
    """`z3.substitute` spends most of its time on checking types."""
    if isinstance(formula, int) or not pairs:
        return formula
    old, new = ((z3.Ast * len(pairs))(*(each.ast for each in side)) for side in zip(*pairs, strict=True))
    wrapper = z3.BoolRef if isinstance(formula, z3.BoolRef) else z3.ArithRef
    return wrapper(z3.Z3_substitute(formula.ctx.ref(), formula.ast, len(pairs), old, new), formula.ctx)


def symbols_in(formula: Formula) -> set[str]:
    return set() if isinstance(formula, int) else set(formula.sexpr().translate(PUNCTUATION).split())


class Symbols:
    """Makes the unknowns of one kernel's formulas, and gathers what is known of them."""

    def __init__(self) -> None:
        self.context = z3.Context()  # of its own, so that earlier kernels cannot change how z3 searches
        self.named: dict[str, Formula] = {}
        self.facts: Formula = True  # of the code that has been followed so far
        self.counted = 0  # z3's steps so far
        self._count = 0
        self.shifts: list[Formula] = []  # each is `1 << count`, for a count that the arguments alone decide
        self.masks: dict[z3.FuncDeclRef, Formula] = {}  # each function that stands for `x & mask`, with its mask
        self._switches: dict[str, Formula] = {}  # of the facts about each unknown

    def know(self, fact: Formula) -> None:
        self.facts = all_of(self.facts, fact)

    def about(self, unknown: Formula, fact: Formula) -> Formula:
        """The fact, marked so that `sliced` drops it from a formula which has no other use for the unknown."""
        name = unknown.decl().name()
        if name not in self._switches:
            self._switches[name] = z3.Bool(f"ignores.{name}", self.context)
        return any_of(self._switches[name], fact)

    def whole(self, formula: Formula) -> Formula:
        """With all of its facts."""
        return substituted(formula, [(each, self.lifted(False)) for each in self._switches.values()])

    def sliced(self, formula: Formula) -> Formula:
        """Without the facts that it has no use for, such as that some other loop ends. So it can only allow more."""
        if isinstance(formula, bool):
            return formula
        present, wanted = symbols_in(formula), set[str]()
        switches = {name: each for name, each in self._switches.items() if f"ignores.{name}" in present}
        while switches:
            settings = [(each, self.lifted(name not in wanted)) for name, each in switches.items()]
            rest = z3.simplify(substituted(formula, settings))
            if (used := symbols_in(rest).intersection(switches)) <= wanted:
                return rest
            wanted |= used
        return formula

    def lifted(self, formula: Formula) -> Formula:
        if isinstance(formula, bool):
            return z3.BoolVal(formula, self.context)
        return z3.IntVal(formula, self.context) if isinstance(formula, int) else formula

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}!{self._count}"

    def source(self, name: str, span: Interval, modest: Interval, *, is_bool: bool = False) -> Term:
        """An unknown that tells lanes or trips apart."""
        self.named[name] = (z3.Bool if is_bool else z3.Int)(name, self.context)
        return Term(self.named[name], span, modest, frozenset([name]))

    def function(self, name: str, args: Sequence[Formula], *, is_bool: bool = False) -> Formula:
        operands = [self.lifted(arg) for arg in args]
        sort = (z3.BoolSort if is_bool else z3.IntSort)(self.context)
        return z3.Function(name, *(operand.sort() for operand in operands), sort)(*operands)

    def unknown(self, name: str, type: Type, args: Sequence[Term], span: Interval | None = None) -> Term:
        """Any value of the type, but the same one whenever `args` are the same."""
        formula = self.function(name, [arg.formula for arg in args], is_bool=type is Type.BOOL)
        if type is Type.BOOL:
            return Term(formula, sources=sources_of(*args))
        span = span or Interval.whole(type.bits)
        if not type.is_float:
            is_in_range = all_of(formula >= span.low, formula <= span.high)
            self.know(self.about(formula, is_in_range) if args else is_in_range)
        return Term(formula, span, MODEST.within(span), sources_of(*args))

    def arbitrary(self, type: Type, sources: Sources, span: Interval | None = None) -> Term:
        """A new unknown that may change with each of `sources`."""
        args = [Term(self.named[name], sources=frozenset([name])) for name in sorted(sources)]
        return self.unknown(self.fresh("any"), type, args, span)

    def at(self, term: Term, source: str, value: Term) -> Term:
        """The term with `value` in place of a source."""
        if source not in term.sources:
            return term
        formula = substituted(term.formula, [(self.named[source], self.lifted(value.formula))])
        return replace(term, formula=formula, sources=term.sources - {source} | value.sources, narrow=None, fields=())
