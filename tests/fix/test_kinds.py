"""Each kind of edit, on a kernel whose right result `fix` is not told."""

import re
from pathlib import Path

import pytest

import warpsafe
from warpsafe.fix.repair import Repairer, patched
from warpsafe.job import Job
from warpsafe.project import Plan

FAULTS = sorted(Path(__file__).with_name("faults").iterdir())
LAUNCH = "// warpsafe: groups=1 group-size=64 target=intel"
UPDATES = """kernel void k(global int *a) {
local int s[64];
int t = get_local_id(0);
s[t] = t;
%s
a[t] = s[t];
}"""


@pytest.mark.parametrize("fault", FAULTS, ids=lambda path: path.name)
def test_the_repaired_kernel_has_no_finding_and_gives_the_result_that_was_meant(fault, tmp_path):
    (copy := tmp_path / fault.name).write_bytes(patched(str(fault), fault.read_bytes()))
    condition = re.search(r"once repaired: (.*)", fault.read_text())[1]
    report = warpsafe.check(copy, expect=condition, strict=True)
    assert copy.read_bytes() != fault.read_bytes()
    assert report.ok, copy.read_text() + report.to_text()


def test_four_times_the_races_take_no_more_checks(tmp_path):
    def checks(updates):
        body = "".join(f"s[t] += s[(t + {step}) % 64];\n" for step in range(1, updates + 1))
        source = UPDATES % body
        repairer = Repairer(Job(Plan()), str(tmp_path / "k.cl"), f"{LAUNCH}\n{source}".encode())
        repaired = repairer.repair()
        assert (len(repairer.original.fault_keys), repaired.fault_keys) == (2 * updates, set())
        assert repaired.text.count("barrier") == 2 * updates
        return repairer.budget.trials

    assert checks(28) <= checks(7) < 20


def test_idle_lanes_store_no_zero_where_they_were_meant_to_load(tmp_path):
    source = f"""{LAUNCH} n=50 in=int[64] out=int[64]
kernel void k(global const int *in, global int *out, int n) {{
    local int tile[64];
    int t = get_local_id(0), sum = 0;
    if (t < n) tile[t] = in[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 64; k++) sum += tile[k];
    out[t] = sum;
}}""".encode()
    assert patched(str(tmp_path / "k.cl"), source) == source
