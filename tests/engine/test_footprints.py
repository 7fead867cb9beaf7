from support import kernel_of

from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Rules
from warpsafe.launch import Request, bind
from warpsafe.search.forms import forms_of

SOURCE = """kernel void k(global int *a, global short *b, global int *total) {
    int i = get_global_id(0);
    a[2 * i] = b[i + 1];
    atomic_add(total, a[2 * i]);
    atomic_xchg(total + 1, i);
}"""


def test_a_footprint_has_the_writes_and_the_reads_of_what_the_launch_found():
    kernel = kernel_of(SOURCE)
    launch = bind(kernel, Request((1,), (2,), {"a": "int[8]", "b": "short[8]", "total": "int[2]"}))
    machine = Machine(forms_of(kernel, launch).program(), launch, 2, Rules(1), Policy({}))
    footprints = machine.follow_footprints()
    machine.run(10_000)
    assert {(x.variable.name, x.access.position.line, x.writes, *x.starts, *x.ends) for x in footprints} == {
        ("a", 3, True, 0, 8, 4, 12),
        ("b", 3, False, 2, 6),
        ("total", 4, False, 0, 4),
        ("total", 4, True, 0, 4),
        ("total", 5, True, 4, 8),
    }


ROWS = """kernel void k(global int *a, global short *b, global char *c) {
    int x = get_global_id(0), y = get_global_id(1);
    int sum = a[40 * y + x] + b[3 * x + 100 * y] + b[y] + c[x + 5];
    if (y > 0) a[40 * y + x + 2] = sum;
    c[x + 5] = a[40 * y + x + 1];
}"""


def test_rows_of_lanes_leave_the_footprints_of_their_lanes(monkeypatch):
    kernel = kernel_of(ROWS)
    launch = bind(kernel, Request((2, 2), (8, 4), {"a": "int[400]", "b": "short[800]", "c": "char[32]"}))

    def spans():
        machine = Machine(forms_of(kernel, launch).program(), launch, 32, Rules(1), Policy({}))
        footprints = machine.follow_footprints()
        machine.run(1_000_000)
        return [(x.variable.name, x.access.position, x.writes, *x.starts, *x.ends) for x in footprints]

    by_rows = spans()
    monkeypatch.setattr("warpsafe.engine.machine.NARROWEST_SHAPED", 64)
    assert by_rows == spans()
    assert len(by_rows) == 7
