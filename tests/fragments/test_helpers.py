"""Helper lanes: beyond the odd edges of a frame, and after `demote`."""

import pytest
from fragments.frames import DEMOTE, IMAGES, causes, check, shade, shader
from glsl.shaders import extensions

BUFFER = "layout(binding = 0) buffer B { uint total; uint cells[]; };"
LOCKS = {
    "compare-and-swap": "imageAtomicCompSwap(locks, pixel, 0u, 1u) == 0u",
    "exchange": "imageAtomicExchange(locks, pixel, 1u) != 1u",
    "inverted exchange": "imageAtomicExchange(locks, pixel, 1u) == 1u",
    "or": "(imageAtomicOr(locks, pixel, 4u) & 4u) == 0u",
}


def test_their_stores_and_atomics_do_nothing():
    source = shader("atomicAdd(total, 1u); cells[4 * pixel.y + pixel.x] = 1u;", BUFFER)
    after = shade(source, (3, 1), args={"cells": "uint[8]"})
    assert (after["total"], after["cells"].tolist()) == (3, [1, 1, 1, 0, 0, 0, 0, 0])


def test_their_loads_neither_race_nor_stray():
    source = shader("cells[3 * pixel.y + pixel.x] += 1u;", BUFFER)
    report = check(source, (3, 3), 1, args={"cells": "uint[9]"}, expect="all(cells == 1)")
    assert [result.verdict for result in report.results] == ["proved"]
    assert causes(check(source, (4, 4), 1, args={"cells": "uint[9]"})) == {
        ("error", "unsynchronized"),
        ("error", "past-the-end"),
    }


def test_their_loads_still_feed_derivatives():
    source = shader("cells[3] = uint(dFdx(float(cells[pixel.x])));", BUFFER)
    assert shade(source, (1, 1), args={"cells": [2, 9, 0, 0]})["cells"][3] == 7


def test_they_take_part_in_subgroup_operations():
    prelude = extensions("KHR_shader_subgroup_arithmetic") + BUFFER
    source = shader("uint helpers = subgroupAdd(uint(gl_HelperInvocation)); atomicMax(total, helpers);", prelude)
    assert shade(source, (3, 1))["total"] == 5


def test_a_demoted_lane_becomes_one():
    body = (
        "cells[pixel.x] = 1u; if (pixel.x == 1) demote; cells[pixel.x] = 2u + uint(dFdx(float(helperInvocationEXT())));"
    )
    assert shade(shader(body, DEMOTE + BUFFER), (2, 1))["cells"].tolist() == [3, 1]


@pytest.mark.parametrize("taken", LOCKS.values(), ids=LOCKS)
def test_they_can_spin_on_a_lock_for_ever(taken):
    loop = f"while (!({taken})) {{}}"
    (finding,) = check(shader(loop), (3, 2), 1).findings
    assert (finding.severity, finding.cause, finding.premises) == ("error", "endless-loop", ("helper-lane",))
    assert not check(shader(loop), (4, 2), 1).findings
    assert not check(shader(f"if (!gl_HelperInvocation) {loop}"), (3, 2), 1).findings


def test_a_demoted_lane_can_too():
    source = shader(f"if (pixel.x == 0) demote; while (!({LOCKS['exchange']})) {{}}", DEMOTE + IMAGES)
    assert [finding.premises for finding in check(source, (2, 2), 1).findings] == [("helper-lane",)]


@pytest.mark.parametrize(
    ("guard", "found"), [("", {("error", "endless-loop")}), ("if (gl_HelperInvocation) return;", set())]
)
def test_a_compare_and_swap_loop_must_keep_them_out(guard, found):
    body = f"""{guard}
        uint seen = imageLoad(hits, pixel).x, old;
        do {{ old = seen; seen = imageAtomicCompSwap(hits, pixel, old, 3u * old + 1u); }} while (seen != old);"""
    assert causes(check(shader(body), (3, 3), expect="all(hits == 13)")) == found


def test_an_endless_loop_of_their_own_is_not_blamed_on_them():
    (finding,) = check(shader("while (pixel.x == 0) {}"), (3, 3)).findings
    assert (finding.cause, finding.premises) == ("endless-loop", ())


def test_a_holder_that_only_they_keep_waiting_wants_no_second_lock():
    source = shader(f"while (!({LOCKS['exchange']})) {{}} imageAtomicExchange(locks, pixel, 0u);")
    found = causes(check(source, (1, 1), 2, targets="mali", subgroup_size=4, schedules=1))
    assert found == {("error", "divergent-spin")}
