"""Whether a patch leaves what a kernel computes as it was, on the launch's data and on variations of that."""

from collections.abc import Sequence, Set
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from warpsafe.fix.reference import ArgumentKey, Idealization, LaunchData, ReferenceRunner, RunOrder, RunResult, key_of
from warpsafe.fix.variations import locks_of, variations
from warpsafe.ir import Kernel
from warpsafe.launch import Launch
from warpsafe.launch.coverage import outputs
from warpsafe.search.campaign import BUDGET, BUDGET_PER_WORK_ITEM
from warpsafe.search.profile import profile_of

LOCKSTEP = (RunOrder(in_lockstep=True, one_at_a_time=True), RunOrder(in_lockstep=True, one_at_a_time=False))
IN_TURNS = (RunOrder(False, True, lanes_alone=True), RunOrder(False, True), RunOrder(False, False))
GARBAGE = (0x4B, 0xCB, 0xFF)  # as floats, large of either sign, and no number
# A run may take this many times the steps of the first, and this many more.
LEEWAY = 20
LEAST_BUDGET = 20_000_000


class Meaning:
    """Of one kernel before a patch. `widths` are the subgroup sizes that it was checked with."""

    def __init__(self, kernel: Kernel, launch: Launch, widths: set[int]) -> None:
        self._before, self._launch = ReferenceRunner(kernel, launch), launch
        sees_subgroups = profile_of(kernel, launch).sees_subgroups
        self._widths = sorted({min(widths), max(widths)} if sees_subgroups else {max(widths)})
        self._turns = IN_TURNS[1:] if sees_subgroups or kernel.is_fragment_shader else IN_TURNS
        self._budget = BUDGET + BUDGET_PER_WORK_ITEM * launch.work_items
        self._known: dict[tuple[int, int, RunOrder], RunResult | None] = {}
        given = {key_of(variable): launch.bytes_of(variable) for variable in kernel.arguments}
        self._data: list[LaunchData] = [given]
        first = self._any_run(given)
        self._misuses = first.misuses if first else frozenset()
        if first:
            self._budget = LEEWAY * first.steps + LEAST_BUDGET
        guarded = {usage.variable for usage in self._before.program(Idealization()).usages if usage.has_atomics}
        locks = locks_of(guarded, given, first.outputs if first else given)
        self._data += variations(kernel, given, locks, self._is_valid)

    @cached_property
    def is_unknown(self) -> bool:
        """Whether the kernel hangs in any order, and on any data."""
        return not any(map(self._any_run, self._data))

    def races_left_by(
        self, patched: Kernel, *, in_turns: bool = False, width: int | None = None, locks: Set[str] = frozenset()
    ) -> int | None:
        """On all the data together, which a check's own data may not show. None if it does not mean the same.

        With a `width`, the kernel is taken to be written for subgroups of that size alone. The `locks` are no results.
        """
        if not all(key_of(variable) in self._data[0] for variable in patched.arguments):
            return None
        after, races = ReferenceRunner(patched, self._launch, ignored=locks), 0
        if self.is_unknown:  # a patch that ends has no result to agree with
            given, widest = self._data[0], self._widths[-1]
            return None if any(after.run(given, widest, x, Idealization(), self._budget) for x in self._turns) else 0
        if width:
            meant = self._meant(self._data[0], width, LOCKSTEP[0])
            if not meant or meant.misuses or meant.reads_unwritten:
                return None
        for data, size in product(self._data, [width] if width else self._widths):
            if (found := self._compare(after, data, size, () if in_turns else LOCKSTEP)) is None:
                return None
            races += found
        return races

    def untried_lines(self) -> set[int]:
        """Those that write a result, and that no data leads to."""
        reached = {position for data in self._data if (result := self._any_run(data)) for position in result.reached}
        return {position.line for position in outputs(self._before.kernel) - reached}

    def _compare(
        self, after: ReferenceRunner, data: LaunchData, width: int, preferred: Sequence[RunOrder]
    ) -> int | None:
        for order in preferred:
            if meant := self._meant(data, width, order):
                return self._compare_in(order, meant, after, data, width)
        # The order in which lanes get a lock is free, so it is enough that one order gives both the same results.
        ended = [(order, meant) for order in self._turns if (meant := self._meant(data, width, order))]
        counts = (self._compare_in(*each, after, data, width) for each in ended)
        return next((races for races in counts if races is not None), None) if ended else 0

    def _compare_in(
        self, order: RunOrder, meant: RunResult, after: ReferenceRunner, data: LaunchData, width: int
    ) -> int | None:
        result = real = after.run(data, width, order, Idealization(), self._budget)
        if not result or result.stalls:
            # Only a stall that was there before is excused: a later edit may mend it.
            old = self._before.run(data, width, order, Idealization(), self._budget)
            if old and (not result or result.stalls > old.stalls):
                return None
            result = after.run(data, width, order, Idealization(has_barriers=False), self._budget)
        if not result or result.misuses - meant.misuses or not _is_same(data, meant, result, after.ignored):
            return None
        if result.reads_unwritten and not meant.reads_unwritten:
            return None
        return real.races if real else 0

    def _meant(self, data: LaunchData, width: int, order: RunOrder) -> RunResult | None:
        if not any(data is each for each in self._data):  # a variation that may yet be dropped
            return self._run_as_meant(data, width, order)
        if (key := (id(data), width, order)) not in self._known:
            self._known[key] = self._run_as_meant(data, width, order)
        return self._known[key]

    def _run_as_meant(self, data: LaunchData, width: int, order: RunOrder) -> RunResult | None:
        """A branch's sides run as they are written, unless the first then reads what only the second writes."""
        form = Idealization(has_barriers=not order.in_lockstep, copies_at_once=True)
        result = self._before.run(data, width, order, form, self._budget)
        if not (result and result.reads_unwritten):
            return result
        other = self._before.run(data, width, order, form._replace(else_first=True), self._budget)
        if other and not other.reads_unwritten:
            return other
        others = [each for byte in GARBAGE if (each := self._before.run(data, width, order, form, self._budget, byte))]
        return result._replace(undefined={key: _differing(key, result, others) for key in result.outputs})

    def _any_run(self, data: LaunchData) -> RunResult | None:
        return next(filter(None, (self._meant(data, self._widths[-1], x) for x in (*LOCKSTEP, *self._turns))), None)

    def _is_valid(self, data: LaunchData) -> bool:
        """A kernel need not mean anything for data that sends it out of bounds, or breaks its assertions."""
        result = self._any_run(data)
        return bool(result and result.misuses <= self._misuses)


def _differing(key: ArgumentKey, result: RunResult, others: Sequence[RunResult]) -> NDArray[np.bool_]:
    """By whole words, since garbage may leave one byte of a number as it was."""
    output = result.outputs[key]
    words = np.zeros(-(-len(output) // 4), np.bool_)
    for other in others:
        words[np.flatnonzero(other.outputs[key] != output) // 4] = True
    return words.repeat(4)[: len(output)]


def _is_same(data: LaunchData, meant: RunResult, result: RunResult, ignored: Set[str]) -> bool:
    """A shader loses the arguments that it no longer uses, and they stay as they were."""
    after = {**data, **result.outputs}
    compared = (key for key in meant.outputs if ignored.isdisjoint(key[1:]) or key[2:])
    return all(((meant.outputs[key] == after[key]) | meant.undefined.get(key, False)).all() for key in compared)
