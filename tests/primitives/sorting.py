"""What a radix sort's arrays and state must be, before and after each of its steps."""

from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_array_equal

SIGN = 0x80000000
RUBBISH = 0xBAD
AWKWARD_KEYS = np.array([0, SIGN, SIGN - 1, 0xFFFFFFFF, 0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00000], np.uint32)


@dataclass(frozen=True)
class Sort:
    type: str = "uint"
    has_values: bool = True
    items: int = 16
    digit_bits: int = 8
    key_bits: int = 32

    @property
    def positions(self):
        return self.key_bits // self.digit_bits

    @property
    def defines(self):
        return {
            "SORT_KEYS": f"ws_device_sort_{self.type}",
            "SORT_PAIRS": f"ws_device_sort_pairs_{self.type}",
            "TYPE": self.type,
            "HAS_VALUES": int(self.has_values),
            "WS_SORT_ITEMS": self.items,
            "WS_SORT_DIGIT_BITS": self.digit_bits,
            "WS_SORT_KEY_BITS": self.key_bits,
        }

    def one_step(self, step, groups, size):
        """A case for that step alone. It starts from the totals that step 0 must leave."""
        contents = self._contents(step, groups, size)
        keys, state = contents["keys"], contents["state"]
        digits = [self._digits(keys, position) for position in range(self.positions)]
        totals = np.array([np.bincount(each, minlength=1 << self.digit_bits) for each in digits])
        totals[:, -1] += -len(keys) % (self.items * size)  # the last tile's filling
        if step == 0:
            return contents, lambda after: assert_array_equal(np.trim_zeros(after["state"], "b"), totals.ravel())

        state[: totals.size] = totals.ravel()
        source, target = ("", "spare_") if step % 2 else ("spare_", "")
        for name in ("keys", "values"):
            contents[source + name], contents[target + name] = contents[name], contents[f"spare_{name}"]
        order = np.argsort(digits[step - 1], kind="stable")
        return contents, lambda after: self._assert_moved(contents, source, after, target, order)

    def every_step(self, groups, size):
        """A case that is judged after the last step, by numpy's own order of the type."""
        contents = self._contents(0, groups, size)
        bits = contents["keys"]
        if self.type == "float":  # IEEE 754's totalOrder goes by the sign, and then by the other bits
            sign = np.where(bits >= SIGN, -1, 1)
            order = np.lexsort((sign * (bits & (SIGN - 1)), sign))
            numbers = bits.view(np.float32)[order]
            assert_array_equal(numbers[~np.isnan(numbers)], np.sort(numbers[~np.isnan(numbers)]))
        else:
            order = np.argsort(bits.view(f"{self.type}32"), kind="stable")
        return contents, lambda after: self._assert_moved(contents, "", after, "", order)

    def _contents(self, step, groups, size):
        """The last tile is ragged, and many keys are equal."""
        count, random = groups * size * self.items - 1, np.random.default_rng(7)
        choices = np.append(AWKWARD_KEYS, random.integers(0, 1 << 32, count // 2, np.uint32))
        return {
            "step": step,
            "count": count,
            "keys": random.choice(choices, count),
            "values": np.arange(count, dtype=np.uint32),
            "spare_keys": np.full(count, RUBBISH, np.uint32),
            "spare_values": np.full(count, RUBBISH, np.uint32),
            "state": np.zeros(self.positions * (1 + groups) << self.digit_bits, np.uint32),
        }

    def _digits(self, bits, position):
        flipped = {"uint": 0, "int": SIGN, "float": np.where(bits >= SIGN, 0xFFFFFFFF, SIGN)}[self.type]
        return (bits.astype(np.int64) ^ flipped) >> position * self.digit_bits & (1 << self.digit_bits) - 1

    def _assert_moved(self, contents, source, after, target, order):
        assert_array_equal(after[f"{target}keys"], contents[f"{source}keys"][order])
        if self.has_values:
            assert_array_equal(after[f"{target}values"], contents[f"{source}values"][order])


def run_every_step(driver, program):
    """The words after the last step. The first word of a sort's layout is the step."""
    first = program.layout.words
    for step in range(1 + program.defines["WS_SORT_KEY_BITS"] // program.defines["WS_SORT_DIGIT_BITS"]):
        program.layout.words = np.append(np.uint32(step), program.layout.words[1:])
        program.layout.words = driver(program)
    last, program.layout.words = program.layout.words, first
    return np.append(first[0], last[1:])
