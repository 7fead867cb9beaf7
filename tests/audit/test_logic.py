"""The decision diagrams, against truth tables."""

import random

from warpsafe.audit.logic import FALSE, TRUE, Logic

VARIABLES = 4
ROWS = range(1 << VARIABLES)


def test_operations_agree_with_truth_tables():
    logic, chance = Logic(budget=10**7), random.Random(1)

    def formula(rows):
        total = FALSE
        for row in rows:
            term = TRUE
            for index in range(VARIABLES):
                term = (logic.both if row >> index & 1 else logic.without)(term, logic.variable(index))
            total = logic.either(total, term)
        return total

    for _ in range(200):
        left, right = ({row for row in ROWS if chance.random() < density} for density in (0.5, chance.random()))
        first, second, some = formula(left), formula(right), chance.randrange(1 << VARIABLES)
        near = {row: {other for other in ROWS if not (row ^ other) & ~some} for row in ROWS}
        assert logic.both(first, second) == formula(left & right)
        assert logic.differ(first, second) == formula(left ^ right)
        assert logic.exists(some, first) == formula(row for row in ROWS if near[row] & left)
        assert logic.always(some, first) == formula(row for row in ROWS if near[row] <= left)
        assert logic.can_flip(some, first, second) == any(near[row] & right - left for row in left & right)
        assert logic.both(logic.given(first, second), second) == formula(left & right)
