"""What a fault merely causes is folded into it; what needs a cure of its own is not."""

import pytest

import warpsafe

PLAIN_WORD = """kernel void k(volatile global int *slot, global int *other) {
    for (volatile bool todo = true; todo;) {
        int seen = *slot;
        if (seen != -1 && atomic_cmpxchg(slot, seen, -1) == seen) {
            *slot = seen + 1; %s
            todo = false;
        }
    }
    %s
}"""
ASSUMED_SIZE = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer B { uint data[128]; };
shared uint sums[4], peaks[4];
void main() {
    uint me = gl_LocalInvocationIndex, sum = subgroupAdd(me), peak = subgroupMax(me);
    if (subgroupElect()) sums[gl_SubgroupID] = sum;
    if (subgroupElect()) peaks[gl_SubgroupID] = peak;
    barrier();
    data[me] = sums[gl_SubgroupID];
    data[me] += peaks[gl_SubgroupID];
    data[me] += sums[gl_SubgroupID / 2];
}"""


def lines_of(source, target="nvidia-volta", **options):
    report = warpsafe.check(source, targets=target, **{"groups": 2, "group_size": 2} | options)
    return [(each.kind, sorted({at.line for at in each.locations})) for each in report.findings]


def test_a_word_that_needs_atomics_is_one_finding():
    assert lines_of(PLAIN_WORD % ("", "")) == [("data-race", [3, 4, 5])]


def test_a_stale_poll_of_that_word_goes_with_it():
    (finding,) = warpsafe.check(PLAIN_WORD % ("", ""), targets="amd-gcn", groups=2, group_size=1).findings
    assert finding.cause == "broken-lock" and "`stale-read`" in " ".join(finding.notes) and "atomic_or" in finding.fix


def test_a_hang_that_also_polls_another_word_stays():
    source = PLAIN_WORD.replace("todo;)", "todo && !atomic_or(other, 0);)") % ("atomic_or(other, 0);", "")
    assert [kind for kind, _ in lines_of(source, "amd-gcn", group_size=1)] == ["hang", "data-race"]


def test_a_race_on_another_word_stays():
    assert [9 in lines for _, lines in lines_of(PLAIN_WORD % ("", "*other += 1;"))] == [False, True]


def test_a_failed_expectation_stays():
    assert [kind for kind, _ in lines_of(PLAIN_WORD % ("", ""), expect="slot[0] == 5")] == ["wrong-result", "data-race"]


def test_accepting_a_fault_does_not_accept_what_it_causes():
    source = PLAIN_WORD.replace("== seen) {", "== seen) {  // warpsafe: allow broken-lock: known") % ("", "")
    assert not warpsafe.check(source, targets="nvidia-volta", groups=2, group_size=2).ok


def test_each_array_that_assumes_a_subgroup_size_is_one_finding():
    found = lines_of(ASSUMED_SIZE, "intel", groups=1, group_size=None)
    assert found == [("out-of-bounds", [8, 11, 13]), ("out-of-bounds", [9, 12])]


@pytest.mark.parametrize(("index", "kinds"), [("x + 99", ["uninitialized-read"]), ("99", ["out-of-bounds"])])
def test_an_overrun_through_an_undefined_index_is_that_index(index, kinds):
    source = f"kernel void k(global int *a) {{ int x; a[{index}] = 1; }}"
    assert [kind for kind, _ in lines_of(source, groups=1, group_size=1, args={"a": "int[4]"})] == kinds


def test_a_race_outlasts_an_overrun_at_one_subgroup_size():
    source = """#version 450
    #extension GL_KHR_shader_subgroup_basic : require
    layout(local_size_x = 128) in;
    shared uint sums[128];
    void main() {
        uint me = gl_LocalInvocationIndex;
        sums[me] = me;
        barrier();
        for (uint gap = gl_SubgroupSize; gap > 0 && me < gl_SubgroupSize; gap /= 2) sums[me] += sums[me + gap];
    }"""
    assert {"data-race", "out-of-bounds"} <= {kind for kind, _ in lines_of(source, "spec", groups=1, group_size=None)}
