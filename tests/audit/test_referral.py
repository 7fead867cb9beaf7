"""Which source loops `check` refers to `audit`."""

import pytest

import warpsafe

RETRY = "do old = atomic_or({0}, 0); while (atomic_cmpxchg({0}, old, old * q[id]) != old);".format


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (RETRY("p"), [2]),
        ("if (id < n) " + RETRY("p + get_group_id(0)"), [2]),
        ("if (q[id] == 7) " + RETRY("p + q[n]"), [2]),
        ("if (get_local_id(0) == 0) " + RETRY("p"), []),
        ("if (id != n) return; " + RETRY("p"), []),
        (RETRY("p + id * n"), []),
        (RETRY("p + q[id]"), []),
        ("n = atomic_inc(q); " + RETRY("p + n"), []),
        ("if (atomic_cmpxchg(p, 0, id) == 0) *q = id;", []),
        ("for (int i = 0; i < n; i++) q[id] += atomic_cmpxchg(p, i, id);", []),
    ],
)
def test_only_a_loop_of_many_lanes_on_one_address(body, lines):
    head = "kernel void k(global int *p, global int *q, int n) { int id = get_global_id(0), old;"
    launch = {"groups": 1, "group_size": 2, "args": {"p": "int[64]", "q": "int[64]"}, "schedules": 1}
    gcn, other = warpsafe.check(f"{head}\n{body} }}", targets=["amd-gcn", "amd-rdna"], **launch).results
    assert [int(note.split(":")[1]) for note in gcn.notes if "`warpsafe audit`" in note] == lines
    assert not other.notes
