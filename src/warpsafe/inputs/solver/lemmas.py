"""True statements about the difference of two addresses, which let linear reasoning tell them apart.

For `y * pitch + x` to repeat in two lanes, `pitch * (y1 - y2)` must be small. z3 seldom sees that it is zero or at
least `pitch`, so that is said for each unknown that can be factored out of the addresses' difference.

A tiled index, such as `8192 * trip + 32 * group + lane`, is a number in a mixed radix. z3 would search long for the
cuts which show that its digits must all agree. So it is told to split by the sign of each leading part.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import combinations, islice
from math import gcd, prod
from operator import mul

import z3

from warpsafe.inputs.solver.terms import MASKING, Formula, all_of, any_of

PRODUCT = "is_product"  # marks a pitch, some rows and their product, for `linear`
MOST_LEMMAS = 12
MOST_MONOMIALS = 40
MOST_DIGITS = 6
MOST_CHOICES = 4

Monomial = tuple[int, list[Formula]]  # a coefficient, and the unknowns that it multiplies


def factoring_lemmas(difference: Formula, is_shared: Callable[[Formula], bool]) -> Formula:
    """`is_shared` says whether both lanes have the same value of an unknown, so that it may be a pitch."""
    if isinstance(difference, int):
        return True
    monomials = _expanded(difference)
    if len(monomials) > MOST_MONOMIALS:
        return True
    return all_of(
        _digit_splits(monomials),
        *islice(_rest_splits(monomials), MOST_DIGITS),
        *islice(_lemmas(monomials, is_shared), MOST_LEMMAS),
    )


def _monomials(number: Formula) -> list[Monomial]:
    expanded = z3.simplify(number, som=True)
    return list(map(_monomial, expanded.children() if z3.is_add(expanded) else [expanded]))


def _expanded(number: Formula) -> list[Monomial]:
    """With the low digits taken out of each choice whose sides share them, as those of `max(t, t + 16 * k)` do.

    A choice within a choice stays as it is, since an unrolled loop nests thirty.
    """
    monomials = _monomials(number)
    choices = {each.get_id(): each for _, factors in monomials for each in factors if z3.is_app_of(each, z3.Z3_OP_ITE)}
    if len(choices) > MOST_CHOICES:
        return monomials
    opened = [(each, plain) for each in choices.values() if (plain := _opened(each)) is not None]
    return _monomials(z3.substitute(z3.simplify(number, som=True), *opened)) if opened else monomials


def _opened(choice: Formula) -> Formula | None:
    condition, first, second = choice.children()
    gap = _monomials(first - second)
    if (unit := gcd(*(coefficient for coefficient, _ in gap))) <= 1:
        return None
    return second + unit * z3.If(condition, _total([(each // unit, factors) for each, factors in gap], choice), 0)


def _total(monomials: list[Monomial], like: Formula) -> Formula:
    return z3.Sum([reduce(mul, factors, z3.IntVal(coefficient, like.ctx)) for coefficient, factors in monomials])


def _linear_terms(monomials: list[Monomial]) -> list[tuple[int, Formula]]:
    return [(coefficient, factors[0]) for coefficient, factors in monomials if len(factors) == 1]


def _by_sign(number: Formula) -> Formula:
    return any_of(number < 0, number == 0, number > 0)


def _rest_splits(monomials: list[Monomial]) -> Iterator[Formula]:
    """Where two remainders or masked numbers are subtracted, the digits that they leave out decide."""
    for (coefficient, one), (opposite, other) in combinations(_linear_terms(monomials), 2):
        if coefficient != -opposite or not one.decl().eq(other.decl()):
            continue
        if z3.is_mod(one) and one.arg(1).eq(other.arg(1)):
            yield _by_sign(one.arg(0) / one.arg(1) - other.arg(0) / one.arg(1))
        elif one.decl().name().startswith(MASKING) and one.num_args() == 1:
            yield _by_sign((one.arg(0) - one) - (other.arg(0) - other))


def _digit_splits(monomials: list[Monomial]) -> Formula:
    terms = _linear_terms(monomials)
    constant = sum(coefficient for coefficient, factors in monomials if not factors)
    splits = []
    for unit in sorted({abs(coefficient) for coefficient, _ in terms})[1:][-MOST_DIGITS:]:
        digits = (coefficient // unit * unknown for coefficient, unknown in terms if coefficient % unit == 0)
        splits.append(_by_sign(z3.Sum(*digits) + round(constant / unit)))
    return all_of(*splits)


def _lemmas(monomials: list[Monomial], is_shared: Callable[[Formula], bool]) -> Iterator[Formula]:
    """The likeliest pitch is followed into its rows first. Then come its columns, and the other pitches."""
    products = [factors for _, factors in monomials if len(factors) > 1]
    unknowns = {each.get_id(): each for factors in products for each in factors}
    counts = Counter(number for factors in products for number in dict.fromkeys(each.get_id() for each in factors))
    pitches = [unknowns[number] for number, _ in counts.most_common() if is_shared(unknowns[number])]
    if not pitches:
        return
    first, *others = pitches
    rows = list(_divided(monomials, first))
    columns = [(coefficient, factors) for coefficient, factors in monomials if not any(map(first.eq, factors))]
    yield _whole_rows(first, rows)
    yield from _lemmas(rows, is_shared)
    yield from _lemmas(columns, is_shared)
    for pitch in others:
        if any(pitch.eq(each) for _, factors in rows for each in factors):  # or it came with the columns
            yield _whole_rows(pitch, list(_divided(monomials, pitch)))


def _whole_rows(pitch: Formula, rest: list[Monomial]) -> Formula:
    unit = gcd(*(coefficient for coefficient, _ in rest))
    rows = _total([(coefficient // unit, factors) for coefficient, factors in rest], pitch)
    product = pitch * rows
    return all_of(
        _marker(pitch.ctx)(pitch, rows, product),
        z3.Implies(z3.And(pitch >= 0, rows > 0), product >= pitch),
        z3.Implies(z3.And(pitch >= 0, rows < 0), product <= -pitch),
        _digit_splits(rest),
    )


def _marker(context: z3.Context) -> z3.FuncDeclRef:
    return z3.Function(PRODUCT, *[z3.IntSort(context)] * 3, z3.BoolSort(context))


def without_markers(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return formula
    return z3.substitute_funs(formula, (_marker(formula.ctx), z3.BoolVal(True, formula.ctx)))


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
