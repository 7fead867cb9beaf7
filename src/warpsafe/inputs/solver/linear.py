"""Relaxes a formula to linear arithmetic, which z3 decides many times faster.

Each product of unknowns, and each division by one, becomes a function of which only a few true statements are known,
as in incremental linearization (Cimatti and others, 2018). The result allows all that the formula does, so if it has no
solution, neither has the formula. A solution of it may be spurious.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import z3

from warpsafe.inputs.solver.lemmas import PRODUCT
from warpsafe.inputs.solver.terms import DISTANCE, Formula, Symbols, all_of, any_of, implies, substituted, symbols_in

TIMES = "times"
MOST_SIZES = 12  # products of the launch's own numbers, against which rows and quotients are compared

Nodes = frozenset[int]  # by their ids


class Linearizer:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._roots: list[Formula] = []  # an id lasts only as long as its formula
        self._expansions: dict[int, tuple[Formula, Formula]] = {}
        self._below: dict[int, Nodes] = {}
        self._relaxed: set[int] = set()
        self._nodes: dict[int, Formula] = {}
        self._images: dict[int, Formula] = {}
        self._is_uniform: dict[int, bool] = {}
        self._relaxation = cache(self._relax)

    def relaxed(self, formula: Formula) -> Formula:
        if isinstance(formula, bool):
            return formula
        expanded = self._expanded(formula)
        if not (nodes := self._nonlinear(expanded)):
            return formula
        images, facts = self._relaxation(nodes)
        self._roots.append(relaxed := all_of(substituted(expanded, images), facts))
        self._relaxed.add(relaxed.get_id())
        return relaxed

    def _relax(self, numbers: Nodes) -> tuple[list[tuple[Formula, Formula]], Formula]:
        """What stands for each of the nodes, and what is known of those."""
        nodes = [self._nodes[each] for each in sorted(numbers)]
        bare = (_without_coefficient(self._image(each)) for each in nodes if z3.is_mul(each))
        products = list({each.get_id(): each for each in bare}.values())
        sizes = [each for each in products if self._is_a_size(each)][:MOST_SIZES]
        divisions = (each for each in nodes if z3.is_idiv(each) or z3.is_mod(each))
        facts = all_of(*map(_signs, products), *(self._of_division(each, sizes) for each in divisions))
        return [(each, self._of_row(each, sizes) if z3.is_bool(each) else self._image(each)) for each in nodes], facts

    def is_linear(self, formula: Formula) -> bool:
        if isinstance(formula, bool) or formula.get_id() in self._relaxed:
            return True
        return not self._nonlinear(self._expanded(formula))

    def opaque(self, formula: Formula) -> Formula:
        """As it stands in a relaxed formula."""
        return formula if isinstance(formula, bool) else self._replaced(self._expanded(formula))

    def _expanded(self, formula: Formula) -> Formula:
        if formula.get_id() not in self._expansions:
            self._expansions[formula.get_id()] = formula, z3.simplify(formula, som=True, sort_sums=True)
        return self._expansions[formula.get_id()][1]

    def _nonlinear(self, formula: Formula) -> Nodes:
        """By z3's C interface, since its Python objects would take ten times as long."""
        context, below = self.symbols.context.ref(), self._below
        pending = [(formula.ast, formula.get_id(), None)]
        while pending:
            node, number, children = pending.pop()
            if number in below:
                continue
            if children is None:
                count = z3.Z3_get_app_num_args(context, node)
                operands = [z3.Z3_get_app_arg(context, node, index) for index in range(count)]
                numbered = [(each, z3.Z3_get_ast_id(context, each), None) for each in operands]
                pending += [(node, number, numbered), *numbered]  # type: ignore[list-item]
                continue
            found = frozenset().union(*(below[each] for _, each, _ in children))
            if (
                len(children) > 1
                and (expression := self._if_nonlinear(node, [each[0] for each in children])) is not None
            ):
                self._nodes[number] = expression
                found |= {number}
            below[number] = found
        return below[formula.get_id()]

    def _if_nonlinear(self, node: z3.Ast, operands: Sequence[z3.Ast]) -> Formula | None:
        context = self.symbols.context
        kind = z3.Z3_get_decl_kind(context.ref(), z3.Z3_get_app_decl(context.ref(), node))
        if kind in (z3.Z3_OP_MUL, z3.Z3_OP_IDIV, z3.Z3_OP_MOD):
            varies = [not z3.Z3_is_numeral_ast(context.ref(), each) for each in operands]
            is_nonlinear = sum(varies) > 1 if kind == z3.Z3_OP_MUL else varies[1]
            return z3.ArithRef(node, context) if is_nonlinear else None
        is_marker = kind == z3.Z3_OP_UNINTERPRETED and z3.ExprRef(node, context).decl().name() == PRODUCT
        return z3.BoolRef(node, context) if is_marker else None

    def _replaced(self, formula: Formula) -> Formula:
        nodes = (self._nodes[each] for each in self._nonlinear(formula))
        return substituted(formula, [(each, self._image(each)) for each in nodes])

    def _image(self, node: Formula) -> Formula:
        if node.get_id() not in self._images:
            operands = [self._replaced(each) for each in node.children()]
            if z3.is_mul(node):
                image = self._times(*operands)
            else:
                image = self.symbols.function("quotient" if z3.is_idiv(node) else "rest", operands)
            self._images[node.get_id()] = image
        return self._images[node.get_id()]

    def _times(self, *operands: Formula) -> Formula:
        """Its factors have one order, with the launch's own numbers first, so that equal products look alike."""
        coefficient, factors = _factored(*operands)
        self._roots += factors
        factors.sort(key=lambda each: (not self._is_a_size(each), each.get_id()))
        if not factors:
            return self.symbols.lifted(coefficient)
        product = self.symbols.function(TIMES, factors) if len(factors) > 1 else factors[0]
        return product if coefficient == 1 else coefficient * product

    def _is_a_size(self, number: Formula) -> bool:
        """Whether it is the same for every lane and trip."""
        if number.get_id() not in self._is_uniform:
            self._roots.append(number)
            names = (name.removesuffix(DISTANCE) for name in symbols_in(number))
            self._is_uniform[number.get_id()] = self.symbols.named.keys().isdisjoint(names)
        return self._is_uniform[number.get_id()]

    def _of_division(self, node: Formula, sizes: Sequence[Formula]) -> Formula:
        dividend, divisor = map(self._replaced, node.children())
        quotient, rest = (self.symbols.function(name, [dividend, divisor]) for name in ("quotient", "rest"))
        parts = divisor.children() if z3.is_add(divisor) else [divisor]
        whole = z3.Sum([self._times(each, quotient) for each in parts])
        facts = all_of(
            dividend == whole + rest,
            rest >= 0,
            rest < divisor,
            z3.If(quotient > 0, whole >= divisor, z3.If(quotient == 0, whole == 0, whole <= -divisor)),
            *(implies(dividend < size, quotient < count) for size, count in self._multiples(divisor, sizes)),
        )
        return implies(divisor > 0, facts)

    def _of_row(self, marker: Formula, sizes: Sequence[Formula]) -> Formula:
        """Rows that are fewer than `count` apart are a whole row short of `pitch * count`."""
        pitch, rows, product = map(self._replaced, marker.children())
        within = (
            all_of(implies(rows < count, product <= size - pitch), implies(rows > -count, product >= pitch - size))
            for size, count in self._multiples(pitch, sizes)
        )
        return all_of(implies(rows == 0, product == 0), implies(pitch >= 0, all_of(*within)))

    def _multiples(self, unit: Formula, sizes: Sequence[Formula]) -> Iterator[tuple[Formula, Formula]]:
        """Each size that is a multiple of the unit, and how many times."""
        coefficient, factors = _factored(unit)
        wanted = Counter(each.get_id() for each in factors)
        for size in sizes:
            named = {each.get_id(): each for each in size.children()}
            present = Counter(each.get_id() for each in size.children())
            if coefficient > 0 and wanted < present:
                yield coefficient * size, self._times(*(named[each] for each in (present - wanted).elements()))


def _factored(*numbers: Formula) -> tuple[int, list[Formula]]:
    """Their product, as a coefficient and unknowns."""
    coefficient, factors, pending = 1, [], list(numbers)
    while pending:
        if z3.is_int_value(number := pending.pop()):
            coefficient *= number.as_long()
        elif z3.is_mul(number) or number.decl().name() == TIMES:
            pending += number.children()
        else:
            factors.append(number)
    return coefficient, factors


def _without_coefficient(product: Formula) -> Formula:
    return product.arg(1) if z3.is_mul(product) else product


def _signs(product: Formula) -> Formula:
    factors = product.children()
    is_at_least_each = all_of(*(product >= each for each in factors))
    return all_of(
        implies(any_of(*(each == 0 for each in factors)), product == 0),
        implies(all_of(*(each >= 0 for each in factors)), product >= 0),
        implies(all_of(*(each > 0 for each in factors)), is_at_least_each),
    )
