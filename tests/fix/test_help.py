"""A lock's finding names the primitive that replaces it."""

import re

import pytest

import warpsafe
from warpsafe import include

LOCKED = """kernel void k(global int *lock, global %s *cell, global %s *out) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    %s
    atomic_xchg(lock, 0);
}"""
EXCHANGE = "out[get_global_id(0)] = *cell; *cell = get_global_id(0);"


@pytest.mark.parametrize(
    ("type", "section", "primitive"),
    [
        ("long", EXCHANGE, "ws_atomic_exchange_64"),
        ("uint2", EXCHANGE, "ws_atomic_exchange_64"),
        ("long", "*cell += get_global_id(0);", "ws_atomic_add_64"),
        ("int", EXCHANGE, "WS_LOCKED"),
    ],
)
def test_a_lock_around_a_64_bit_value_is_told_its_atomic(type, section, primitive):
    report = warpsafe.check(LOCKED % (type, type, section), groups=1, group_size=2, targets="nvidia-pascal")
    (hang,) = (each for each in report.findings if each.kind == "hang")
    assert re.findall(include.PUBLIC_NAME, hang.fix)[0] == primitive
