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
