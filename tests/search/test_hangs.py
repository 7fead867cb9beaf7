import pytest
from support import findings

import warpsafe

PRELUDE = """
#define LOAD(p) atomic_load_explicit((global atomic_int *)(p), memory_order_acquire, memory_scope_device)
#define STORE(p, v) atomic_store_explicit((global atomic_int *)(p), v, memory_order_release, memory_scope_device)
#define FENCE() atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)
kernel void k(global int *w, global int *data) {
    int me = get_global_id(0), lane = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);
"""
BUFFERS = {"w": "int[64]", "data": "int[512]"}

TICKET = "int t = atomic_inc(w); while (LOAD(w + 1) != t) {} data[0]++; STORE(w + 1, t + 1);"
LEADER_TICKET = f"if (lane == 0) {{ {TICKET} }}"
LOOK_BACK = """if (lane == 0) { int id = %s; if (id) while (!LOAD(w + id)) {}
    data[id + 1] = data[id] + 1; STORE(w + id + 1, 1); }"""
GRID_BARRIER = """data[me] = 1; barrier(CLK_GLOBAL_MEM_FENCE);
    if (lane == 0) { FENCE(); atomic_inc(w); while (LOAD(w) < groups %s) {} }
    barrier(CLK_GLOBAL_MEM_FENCE); data[256 + me] = data[(me + 32) %% get_global_size(0)];"""
FLAG_BARRIER = """if (lane == 0) { STORE(w + group, 1); for (int g = 0; g < groups; g++) while (!LOAD(w + g)) {} }
    barrier(CLK_GLOBAL_MEM_FENCE);"""
SPIN_THROUGH_BARRIERS = """local int done;
    do { barrier(CLK_LOCAL_MEM_FENCE); if (lane == 0) done = LOAD(w); barrier(CLK_LOCAL_MEM_FENCE); } while (!done);"""


def check(body, target, groups=4, group_size=32, **options):
    return findings(f"{PRELUDE}{body}\n}}", target, groups=groups, group_size=group_size, args=BUFFERS, **options)


@pytest.mark.parametrize(
    ("body", "target", "expected"),
    [
        (TICKET, "amd-gcn", "hang/divergent-spin"),
        (TICKET, "nvidia-volta", "pass"),
        (LEADER_TICKET, "amd-gcn", "pass"),
        (LEADER_TICKET, "apple", "hang/starvation"),
        (LOOK_BACK % "group", "nvidia-pascal", "pass"),
        (LOOK_BACK % "group", "amd-rdna", "hang/starvation"),
        (LOOK_BACK % "atomic_inc(w)", "amd-rdna", "pass"),
        (LOOK_BACK % "atomic_inc(w)", "mali", "hang/starvation"),
        (GRID_BARRIER % "", "nvidia-volta", "pass"),
        (GRID_BARRIER % "", "nvidia-pascal", "hang/starvation"),
        (GRID_BARRIER % "+ 1", "nvidia-volta", "hang/never-released"),
        (FLAG_BARRIER, "nvidia-volta", "pass"),
        (FLAG_BARRIER, "nvidia-pascal", "hang/starvation"),
        (SPIN_THROUGH_BARRIERS, "intel", "hang/never-released"),
        ("if (lane == 31) STORE(w + group, 1); else while (!LOAD(w + group)) {}", "intel", "hang/divergent-spin"),
        ("if (lane == 31) STORE(w + group, 1); else while (!LOAD(w + group)) {}", "cpu", "hang/starvation"),
        ("if (lane == 31) STORE(w + group, 1); while (!LOAD(w + group)) {}", "intel", "pass"),
        ("for (uchar i = 0; i < 300; i++) data[me] = i;", "mali", "hang/endless-loop"),
        ("for (uint i = 5; i >= 0; i -= lane & 0) data[me] += 1;", "cpu", "hang/endless-loop"),
        ("uint x = me; for (int i = 0; i < 20000; i++) x = x * 5 + 1; data[me] = x;", "amd-gcn", "proved"),
    ],
)
def test_who_hangs(body, target, expected):
    assert check(body, target) == expected


@pytest.mark.parametrize(
    "count",
    [
        "tries++;",
        "data[me]++;",
        "atomic_inc(data);",
        "tries = min(2 * tries + 1, 64); for (int i = 0; i < tries; i++);",
    ],
)
def test_counting_the_tries_hides_no_hang(count):
    body = f"int tries = 0; while (atomic_xchg(w, 1)) {{ {count} }} atomic_xchg(w, 0); data[256 + me] = tries;"
    assert check(body, "nvidia-pascal") == "hang/divergent-spin"


def test_a_sure_hang_is_not_run_under_every_schedule_unless_asked():
    def schedules(**options):
        launch = {"groups": 4, "group_size": 32, "args": BUFFERS, "targets": "amd-gcn"}
        return warpsafe.check(f"{PRELUDE}{TICKET}\n}}", **launch, **options).results[0].schedules

    assert (schedules(), schedules(schedules=20)) == (3, 20)


def test_an_allowed_hang_hides_no_fault_that_takes_another_schedule():
    body = f"""{LOOK_BACK % "group"}
        // warpsafe: allow never-released: the host sets it
        if (me == 0) while (!LOAD(w + 63)) {{}}"""
    assert check(body, "amd-rdna") == "hang/starvation"


def test_a_loop_that_counts_in_memory_ends():
    body = "if (me == 0) while (data[0] < 100000) data[0]++;"
    assert check(body, "amd-gcn", expect="data[0] == 100000") == "proved"


def test_a_state_that_never_repeats_is_inconclusive():
    body = "for (ulong i = 1; i != 0; i++) data[me] = i;"
    assert check(body, "amd-gcn", budget=1_000_000) == "inconclusive"


def test_a_retry_limit_turns_a_hang_into_a_warning():
    body = "for (int i = 0; i < 100; i++) if (!atomic_xchg(w, 1)) { atomic_inc(data); atomic_xchg(w, 0); break; }"
    assert check(body, "amd-gcn") == "~hang/divergent-spin"
    assert check(body, "nvidia-volta") == "pass"


def test_a_probe_sequence_is_no_spin():
    body = "for (int i = 0; i < 512; i++) if (!atomic_cmpxchg(data + (me * 7 + i) % 512, 0, me + 1)) break;"
    assert check(body, "spec", expect="sum(data > 0) == 128") == "pass"


def test_a_hang_that_needs_several_groups_says_so():
    source = f"{PRELUDE}{GRID_BARRIER % ''}\n}}"
    (finding,) = warpsafe.check(source, groups=8, group_size=32, args=BUFFERS, targets="amd-gcn").findings
    assert set(finding.premises) == {"not-resident", "several-groups"}
    assert finding.work_items == 3  # one more than the fewest resident groups
    assert findings(source, groups=8, group_size=32, args=BUFFERS, resident=8) == "pass"


def test_jump_threading_reaches_loops_inside_loops():
    body = """for (bool more = true; more;) { bool done = false;
        while (!done) { if (!atomic_cmpxchg(w, 0, 1)) { atomic_inc(data); atomic_xchg(w, 0); done = true; } }
        if (atomic_inc(w + 1) > 40) more = false; }"""
    assert check(body, "amd-gcn", groups=1) == "~hang/divergent-spin"


@pytest.mark.parametrize(("last", "causes"), [("", ["divergent-spin"]), ("__syncwarp(__activemask());", [])])
def test_jump_threading_copies_no_masked_operation(tmp_path, last, causes):
    path = tmp_path / "lock.cu"
    path.write_text(f"""__global__ void k(int *lock) {{
        bool done = false;
        while (!done) {{
            if (atomicCAS(lock, 0, 1) == 0) {{ atomicExch(lock, 0); done = true; }}
            {last}
        }}
    }}""")
    report = warpsafe.check(path, groups=1, group_size=2, targets="nvidia-pascal")
    assert [finding.cause for finding in report.findings] == causes
