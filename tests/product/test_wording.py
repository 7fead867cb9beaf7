"""Findings whose cause or message could send the reader the wrong way."""

import pytest

import warpsafe


def test_no_fence_is_offered_for_a_counter_that_another_group_clears():
    source = """#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) coherent buffer B { uint count; uint slots[]; };
        void main() {
            if (gl_GlobalInvocationID.x == 0) count = 0;
            memoryBarrierBuffer(); barrier();
            slots[gl_GlobalInvocationID.x] = atomicAdd(count, 1);
        }"""
    report = warpsafe.check(source, groups=4)
    assert {finding.cause for result in report.results for finding in result.findings} == {"unsynchronized"}


def test_a_read_beyond_an_images_edge_names_no_false_index():
    source = """kernel void k(read_only image2d_t image, global float4 *out) {
        out[get_global_id(0)] = read_imagef(image, (int2)(get_global_id(0) + 1, 0));
    }"""
    (finding,) = warpsafe.check(source, groups=1, group_size=4).findings
    assert finding.message == "lane 3 reads `image` at coordinates outside it"
    assert "[-1]" not in finding.locations[0].role


def test_a_kernel_is_chosen_by_name():
    with pytest.raises(warpsafe.InputError, match="kernel is a name"):
        warpsafe.check("kernel void k() {}", kernel=0)
