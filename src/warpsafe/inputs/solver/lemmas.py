"""True statements about products, which let linear reasoning tell two addresses apart.

For `y * pitch + x` to repeat in two lanes, `pitch * (y1 - y2)` must be small. z3 seldom sees that it is zero or at
least `pitch`, so that is said for each unknown that can be factored out of the addresses' difference.
"""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from math import gcd, prod
from operator import mul

import z3

from warpsafe.inputs.solver.terms import Formula, all_of

MOST_LEMMAS = 12
MOST_MONOMIALS = 40

Monomial = tuple[int, list[Formula]]  # a coefficient, and the unknowns that it multiplies


def factoring_lemmas(difference: Formula) -> Formula:
    if isinstance(difference, int):
        return True
    expanded = z3.simplify(difference, som=True)
    monomials = list(map(_monomial, expanded.children() if z3.is_add(expanded) else [expanded]))
    return len(monomials) > MOST_MONOMIALS or all_of(*islice(_lemmas(monomials), MOST_LEMMAS))


def _lemmas(monomials: list[Monomial]) -> Iterator[Formula]:
    products = [factors for _, factors in monomials if len(factors) > 1]
    unknowns = {each.get_id(): each for factors in products for each in factors}
    counts = Counter(number for factors in products for number in dict.fromkeys(each.get_id() for each in factors))
    inner = []
    for number, _ in counts.most_common():
        factor, rest = unknowns[number], list(_divided(monomials, unknowns[number]))
        other = z3.Sum([reduce(mul, factors, z3.IntVal(coefficient, factor.ctx)) for coefficient, factors in rest])
        unit = gcd(*(coefficient for coefficient, _ in rest))
        product, step = factor * other, unit * factor
        yield z3.And(
            z3.Implies(other == 0, product == 0),
            z3.Implies(z3.And(factor >= 0, other > 0), product >= step),
            z3.Implies(z3.And(factor >= 0, other < 0), product <= -step),
        )
        inner.append(rest)
    for rest in inner:
        yield from _lemmas(rest)


def _divided(monomials: list[Monomial], factor: Formula) -> Iterator[Monomial]:
    for coefficient, factors in monomials:
        if (index := next((index for index, each in enumerate(factors) if each.eq(factor)), None)) is not None:
            yield coefficient, factors[:index] + factors[index + 1 :]


def _monomial(formula: Formula) -> Monomial:
    if z3.is_int_value(formula):
        return formula.as_long(), []
    if not z3.is_mul(formula):
        return 1, [formula]
    parts = list(map(_monomial, formula.children()))
    return prod(coefficient for coefficient, _ in parts), [each for _, factors in parts for each in factors]
