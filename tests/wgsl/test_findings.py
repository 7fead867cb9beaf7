"""What WGSL's barriers, atomics, subgroups and textures promise, seen in the findings."""

import pytest
from support import findings

import warpsafe

DECLARATIONS = """enable subgroups;
@group(0) @binding(0) var<storage, read_write> data: array<u32, 256>;
@group(0) @binding(1) var<storage, read_write> results: array<u32, 256>;
@group(0) @binding(2) var<storage, read_write> flag: atomic<u32>;
@group(0) @binding(3) var t: texture_storage_2d<r32uint, read_write>;
var<workgroup> tile: array<u32, 128>;
var<workgroup> word: u32;
var<workgroup> quad: vec4u;
@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
"""
EXCHANGES = {
    "workgroupBarrier": "tile[i] = i; {}; results[i] = tile[127 - i];",
    "storageBarrier": "data[i] = i; {}; results[i] = data[127 - i];",
    "textureBarrier": "textureStore(t, vec2(i, 0), vec4(i)); {}; results[i] = textureLoad(t, vec2(127 - i, 0)).x;",
}


def found(body, groups=1, **options):
    return findings(DECLARATIONS + body + "}", language="wgsl", groups=groups, **options)


@pytest.mark.parametrize("needed", EXCHANGES)
@pytest.mark.parametrize("written", EXCHANGES)
def test_each_barrier_orders_only_its_own_memory(needed, written):
    assert found(EXCHANGES[needed].format(f"{written}()")) == (
        "proved" if written == needed else "data-race/wrong-space"
    )


def test_a_uniform_load_has_a_barrier_on_each_side():
    broadcast = "if i == 99 {{ word = 5; }} let n = {}; if i == 0 {{ word = 6; }} results[i] = n;"
    assert found(broadcast.format("workgroupUniformLoad(&word)"), expect="all(results[:128] == 5)") == "proved"
    assert found(broadcast.format("word")) == "data-race/missing-barrier"


def test_a_uniform_load_orders_no_storage_memory():
    assert found(EXCHANGES["storageBarrier"].format("_ = workgroupUniformLoad(&word)")) == "data-race/wrong-space"


@pytest.mark.parametrize("wait", ["workgroupBarrier()", "results[i] = workgroupUniformLoad(&word)"])
def test_a_barrier_that_some_lanes_skip(wait):
    assert found(f"if i < 100 {{ {wait}; }}").startswith("barrier-divergence/")


def test_nothing_orders_plain_data_between_workgroups():
    body = """
        if group.x == 0 && i == 0 { data[0] = 1; }
        storageBarrier();
        if group.x == 0 && i == 0 { atomicStore(&flag, 1); }
        if group.x == 1 && i == 0 { word = atomicLoad(&flag); }
        let is_ready = workgroupUniformLoad(&word) == 1;
        storageBarrier();
        if is_ready { results[i] = data[0]; }"""
    assert found(body, groups=2) == "data-race/narrow-scope"


def test_a_spin_lock_hangs_in_lockstep():
    body = "while !atomicCompareExchangeWeak(&flag, 0, 1).exchanged {} atomicStore(&flag, 0);"
    assert found(body) == "hang/divergent-spin"


def test_waiting_for_an_earlier_group_hangs_where_no_progress_is_promised():
    body = """if i == 0 {
        let turn = atomicAdd(&flag, 256) >> 8; while atomicLoad(&flag) % 256 != turn {} atomicAdd(&flag, 1); }"""
    assert [found(body, groups=4, target=each) for each in ("apple", "amd-gcn")] == ["hang/starvation", "pass"]


def test_components_of_one_vector_are_not_apart():
    assert found("if i < 4 { quad[i] = i + 1; }").startswith("data-race/")


def test_variables_start_as_zeros_each_time_that_they_are_declared():
    body = "for (var k = 0; k < 3; k++) { var fresh: u32; fresh++; results[i] += fresh + tile[i]; }"
    assert found(body, expect="all(results[:128] == 3)") == "proved"


def test_a_read_out_of_bounds_is_a_warning_and_a_write_an_error():
    assert found("results[i] = tile[i + 1];") == "~out-of-bounds/past-the-end"
    assert found("tile[i + 1] = i;") == "out-of-bounds/past-the-end"


def test_a_shuffle_from_an_inactive_lane():
    assert found("results[i] = subgroupShuffleXor(i, 1);") == "pass"
    assert found("if i % 2 == 0 { results[i] = subgroupShuffleXor(i, 1); }").startswith("subgroup-misuse/")


def test_a_result_that_counts_on_the_subgroup_size():
    body, options = "results[i] = subgroupAdd(1u);", {"expect": "results[0] == 32"}
    assert found(body, target="apple", **options) == "pass"
    assert found(body, target="amd-gcn", **options).startswith("wrong-result/")


def test_a_finding_names_its_lines_and_callers():
    source = DECLARATIONS + "publish(i);\nresults[i] = word; }\nfn publish(i: u32) { if i == 0 { word = 1; } }"
    (finding,) = warpsafe.check(source, language="wgsl", groups=1, targets="apple").results[0].findings
    assert sorted(each.line for each in finding.locations) == [11, 12, 13]
    assert "`word`" in finding.message and "workgroupBarrier()" in finding.fix


FRAGMENT = """
    struct Pixel { @builtin(position) at: vec4f, @location(0) shade: f32 }
    @group(0) @binding(0) var<storage, read_write> hits: array<%s>;
    @vertex fn place() -> @builtin(position) vec4f { return vec4f(); }
    @fragment fn main(pixel: Pixel) -> @location(0) vec4f {
        if pixel.at.x > 2 { discard; }
        %s;
        return vec4(pixel.shade);
    }"""


def test_the_layers_of_a_fragment_shader_meet_at_a_pixel():
    options = {"language": "wgsl", "groups": (4, 2), "layers": 3, "args": {"hits": "uint[8]"}}
    cell = "hits[u32(pixel.at.y) * 4 + u32(pixel.at.x)]"
    assert findings(FRAGMENT % ("u32", f"{cell}++"), **options).startswith("data-race/")
    counted = FRAGMENT % ("atomic<u32>", f"atomicAdd(&{cell}, 1)")
    assert findings(counted, expect="hits == [3, 3, 0, 0] * 2", **options) in ("pass", "proved")
