"""Whether a patch leaves what a kernel computes as it was, on the launch's data and on variations of that."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from warpsafe.fix.reference import Data, Form, Key, Order, Result, Subject, key_of
from warpsafe.fix.variations import locks_of, variations
from warpsafe.ir import Kernel
from warpsafe.launch import Launch
from warpsafe.launch.coverage import outputs
from warpsafe.search.campaign import BUDGET, BUDGET_PER_WORK_ITEM
from warpsafe.search.profile import profile_of

LOCKSTEP = (Order(in_lockstep=True, one_at_a_time=True), Order(in_lockstep=True, one_at_a_time=False))
IN_TURNS = (Order(False, True, lanes_alone=True), Order(False, True), Order(False, False))
GARBAGE = (0x4B, 0xCB, 0xFF)  # as floats, large of either sign, and no number
LEEWAY, LEAST_BUDGET = 20, 20_000_000  # a run may take this many times the steps of the first, and this many more


class Meaning:
    """Of one kernel before a patch. `widths` are the subgroup sizes that it was checked with."""

    def __init__(self, kernel: Kernel, launch: Launch, widths: set[int]) -> None:
        self._before, self._launch = Subject(kernel, launch), launch
        sees_subgroups = profile_of(kernel, launch).sees_subgroups
        self._widths = sorted({min(widths), max(widths)} if sees_subgroups else {max(widths)})
        self._turns = IN_TURNS[1:] if sees_subgroups or kernel.is_fragment_shader else IN_TURNS
        self._budget = BUDGET + BUDGET_PER_WORK_ITEM * launch.work_items
        given = {key_of(variable): launch.bytes_of(variable) for variable in kernel.arguments}
        self._data: list[Data] = [given]
        self._first = self._any_run(given)
        if first := self._first:
            self._budget = LEEWAY * first.steps + LEAST_BUDGET
            guarded = {usage.variable for usage in self._before.program(Form()).usages if usage.has_atomics}
            self._data += variations(kernel, given, locks_of(guarded, given, first.outputs), self._is_valid)

    def races_left_by(self, patched: Kernel, *, in_turns: bool = False) -> int | None:
        """On all the data together, which a check's own data may not show. None if it does not mean the same."""
        if not all(key_of(variable) in self._data[0] for variable in patched.arguments):
            return None
        after, races = Subject(patched, self._launch), 0
        if not self._first:  # it hangs in any order, so a patch that ends has no result to agree with
            ends = any(after.run(self._data[0], self._widths[-1], x, Form(), self._budget) for x in self._turns)
            return None if ends else 0
        for data, width in product(self._data, self._widths):
            if (found := self._compare(after, data, width, () if in_turns else LOCKSTEP)) is None:
                return None
            races += found
        return races

    def untried_lines(self) -> set[int]:
        """Those that write a result, and that no data leads to."""
        reached = {position for data in self._data if (result := self._any_run(data)) for position in result.reached}
        return {position.line for position in outputs(self._before.kernel) - reached}

    def _compare(self, after: Subject, data: Data, width: int, preferred: Sequence[Order]) -> int | None:
        for order in preferred:
            if meant := self._meant(data, width, order):
                return self._compare_in(order, meant, after, data, width)
        # The order in which lanes get a lock is free, so it is enough that one order gives both the same results.
        ended = [(order, meant) for order in self._turns if (meant := self._meant(data, width, order))]
        counts = (self._compare_in(*each, after, data, width) for each in ended)
        return next((races for races in counts if races is not None), None) if ended else 0

    def _compare_in(self, order: Order, meant: Result, after: Subject, data: Data, width: int) -> int | None:
        result = real = after.run(data, width, order, Form(), self._budget)
        if not result or result.stalls:
            # Only a stall that was there before is excused: a later edit may mend it.
            old = self._before.run(data, width, order, Form(), self._budget)
            if old and (not result or result.stalls > old.stalls):
                return None
            result = after.run(data, width, order, Form(has_barriers=False), self._budget)
        if not result or result.misuses - meant.misuses or not _is_same(data, meant, result):
            return None
        return real.races if real else 0

    def _meant(self, data: Data, width: int, order: Order) -> Result | None:
        """A branch's sides run as they are written, unless the first then reads what only the second writes."""
        form = Form(has_barriers=not order.in_lockstep, copies_at_once=True)
        result = self._before.run(data, width, order, form, self._budget)
        if not (result and result.reads_unwritten):
            return result
        other = self._before.run(data, width, order, form._replace(else_first=True), self._budget)
        if other and not other.reads_unwritten:
            return other
        others = [each for byte in GARBAGE if (each := self._before.run(data, width, order, form, self._budget, byte))]
        return result._replace(undefined={key: _differing(key, result, others) for key in result.outputs})

    def _any_run(self, data: Data) -> Result | None:
        return next(filter(None, (self._meant(data, self._widths[-1], x) for x in (*LOCKSTEP, *self._turns))), None)

    def _is_valid(self, data: Data) -> bool:
        """A kernel need not mean anything for data that sends it out of bounds, or breaks its assertions."""
        result = self._any_run(data)
        return bool(result and self._first and result.misuses <= self._first.misuses)


def _differing(key: Key, result: Result, others: Sequence[Result]) -> NDArray[np.bool_]:
    """By whole words, since garbage may leave one byte of a number as it was."""
    output = result.outputs[key]
    words = np.zeros(-(-len(output) // 4), np.bool_)
    for other in others:
        words[np.flatnonzero(other.outputs[key] != output) // 4] = True
    return words.repeat(4)[: len(output)]


def _is_same(data: Data, meant: Result, result: Result) -> bool:
    """A shader loses the arguments that it no longer uses, and they stay as they were."""
    after = {**data, **result.outputs}
    return all(((left == after[key]) | meant.undefined.get(key, False)).all() for key, left in meant.outputs.items())
