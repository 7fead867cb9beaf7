"""A signed overflow is no finding, but it blocks a proof."""

from functools import partial

import pytest
from support import kernel_of

import warpsafe
from warpsafe.launch import Request, bind
from warpsafe.passes.ranges import possible_overflows
from warpsafe.search.forms import forms_of
from warpsafe.search.overflows import given_by

MOST = 2**31 - 1
KERNELS = """\
kernel void sum(global int *out, int n) { *out = n + 1; }
kernel void difference(global long *out, int n) { *out = LONG_MIN + 1 - n; }
kernel void product(global long *out, int n) { *out = n * 0x100000002l * -2; }
kernel void folded(global int *out, int n) { int most = INT_MAX; if (n > 1) *out = most + 1; else *out = 0; }
kernel void at_the_edge(global int *out, int n) { *out = (-1 - n) * 1 + n * -1 / 4 * -2 + (LONG_MAX - n + n < 0); }
kernel void no_sign(global int *out, int n) { *out = (uint)n * 31 + 1; }
"""
# Only an order that the fair schedule does not take has the overflow.
LATE = """kernel void k(global atomic_int *word, global int *out) {
    if (get_group_id(0)) atomic_store(word, INT_MAX); else out[0] = (atomic_load(word) + 1) & 1 | 1;
}"""
INDICES = """kernel void k(global float *a, global int *data, int n) {
    int row = get_global_id(0), total = 0;
    for (int tile = 0; tile < n / 16; tile++)
        for (int k = 15; k >= 0; k--)
            a[row * n + tile * 16 + k] = 0;
    for (int k = 0; k <= data[0]; k++) a[0] = 1;
    for (int k = 0; k < n; k++) total += k;
    data[1] = total;
}"""


def test_each_operation_is_named_with_its_line():
    def verdicts(n):
        results = warpsafe.check(KERNELS, groups=1, group_size=1, targets="spec", args={"n": n}).results
        return [(each.verdict, each.leniencies) for each in results]

    wrapping = [("pass", (f"signed-integers-wrap (line {line})",)) for line in range(1, 5)]
    assert verdicts(MOST) == wrapping + [("proved", None)] * 2
    assert verdicts(1) == [("proved", None)] * 6


def test_every_execution_is_looked_at():
    (result,) = warpsafe.check(LATE, groups=2, group_size=1, targets="nvidia-volta", exhaustive=True).results
    assert (result.verdict, result.leniencies) == ("pass", ("signed-integers-wrap (line 2)",))


def test_a_long_run_is_repeated_only_on_request(monkeypatch):
    monkeypatch.setattr("warpsafe.search.overflows.WORTH_REPEATING", 0)
    options = {"kernel": "sum", "groups": 1, "group_size": 1, "targets": "spec", "args": {"n": 1}}
    assert warpsafe.check(KERNELS, **options).results[0].leniencies == ("signed-integers-wrap (line 1)",)
    assert warpsafe.check(KERNELS, exhaustive=True, **options).results[0].verdict == "proved"


@pytest.mark.parametrize(("n", "lines"), [(1024, {6, 7}), (1 << 22, {5, 6, 7})])
def test_indices_of_a_large_launch_need_no_second_run(n, lines):
    kernel = kernel_of(INDICES)
    launch = bind(kernel, Request((16,), (64,), {"n": n}))
    forms = forms_of(kernel, launch)
    possible = possible_overflows(forms.function, partial(given_by, forms, launch))
    assert {each.position.line for each in possible} == lines
