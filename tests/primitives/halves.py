"""The cases of cuda_half.h. They share one kernel, since NVIDIA's headers for these types take long to compile."""

from functools import partial

import numpy as np
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal
from primitives.cases import ADD, MAX, MIN, SCAN_ITEMS, Case, assert_chains, exclusive_scan, extreme, picks_of, zeros

WARP = 32


def halves(groups, size, dtype, op, skip):
    """The number of lanes is even. The array's sums are exact as floats, but soon too large to be so in 16 bits."""
    lanes, random = groups * size, np.random.default_rng(6)
    count = 17 * lanes + 1
    array = random.choice([-1, 1, 3, 5] if lanes < 1000 else [-1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1], count + 1).astype(
        dtype
    )
    values = random.choice([-7, -0.0, 0.0, 0.3, 2.5, 9], lanes).astype(dtype)
    contents = {"skip": skip, "count": count, "array": array}
    contents |= {
        "picks": picks_of(lanes, 6),
        "values": values,
        "words": np.array([1, np.nan, np.nan, 0, 0, -0.0], dtype),
    }
    contents |= {name: np.zeros(length, dtype) for name, length in (("olds", lanes), ("results", 4 * lanes))}
    contents |= {"sums": np.zeros(count + 1, dtype), "reduce_state": zeros(1 + groups)}
    contents["scan_state"] = zeros(2 * (count // (SCAN_ITEMS * size) + 1))

    def step(pick, lane, old):
        return old + values[lane] if pick % 3 == ADD else extreme(pick % 3, float(old), float(values[lane]))

    def scanned(start, end):
        return exclusive_scan(op, array[skip:][start:end].astype(np.float32)).astype(dtype).astype(np.float32)

    def judge(after):
        assert_chains(contents, after, step, key=lambda value: repr(float(value)))
        assert_array_equal(after["sums"].astype(np.float32), scanned(0, count))
        results = after["results"].astype(np.float32).reshape(lanes, 4)
        last_group = lanes - size
        for start, end, column in ((last_group, min(last_group + WARP, lanes), 0), (last_group, lanes, 2)):
            assert_array_equal(results[start:end, column], scanned(start, end)[-1])
            assert_array_equal(results[start:end, column + 1], scanned(start, end)[:-1])

    return contents, judge


def case_of(suffix, op, skip):
    type, dtype = {"half": ("__half", np.float16), "bfloat16": ("__nv_bfloat16", bfloat16)}[suffix]
    defines = {"TYPE": type, "NAMED(name)": f"name##_{suffix}", "OP": f"{op}u", "WS_SCAN_ITEMS": SCAN_ITEMS}
    return Case("halves", partial(halves, dtype=dtype, op=op, skip=skip), defines=defines)


HALF_CASES = {
    "half-add": case_of("half", ADD, skip=1),
    "half-min": case_of("half", MIN, skip=0),
    "bfloat16-add": case_of("bfloat16", ADD, skip=0),
    "bfloat16-max": case_of("bfloat16", MAX, skip=1),
}
