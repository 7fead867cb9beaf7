from pathlib import Path

import numpy as np
import pytest
from applications.trees import holds_each_body_once_in_its_cell, ideal_leaves, leaves_of

import warpsafe
from warpsafe.ir import Language
from warpsafe.targets import default_targets

pytest.importorskip("pyopencl")
from nbody import direct_sums, relative_error, simulate, two_clusters
from octree import BUILDS, USUAL_BUILD, Octree

FOLDER = Path(__file__).parents[2] / "examples/applications/barnes_hut"
FILES = {"locks": FOLDER / "build_with_locks.cl", "levels": FOLDER / "build_by_levels.cl"}
EVERY_TARGET = [*(each.name for each in default_targets(Language.OPENCL)), "spec"]
# Some are equal, some part only at the third level, and most want one child of the root.
KEYS = np.array([0o111, 0o211, 0o111, 0o21, 0o2, 0o312, 0o412, 0o111, 0o5, 0o31, 0o2, 0o621], np.uint64)


def findings(report):
    return {(result.target, each.kind, each.cause) for result in report.results for each in result.findings}


def is_right(after, capacity):
    leaves = leaves_of(after["children"], after["next"])
    if capacity == 8:
        return leaves == ideal_leaves(KEYS.tolist())
    return after["pool"][1] > 0 and holds_each_body_once_in_its_cell(leaves, KEYS)


def built(queue, way, bodies, capacity):
    tree = Octree(queue, len(bodies), capacity)
    tree.load(bodies)
    tree.build(way)
    return tree, leaves_of(tree.read("children"), tree.read("next")), tree.read("keys").view(np.uint64).tolist()


@pytest.mark.parametrize("capacity", [8, 3], ids=["room", "full pool"])
@pytest.mark.parametrize("way", FILES)
def test_every_schedule_builds_a_right_tree(way, capacity):
    args = {"keys": KEYS, "capacity": capacity}
    report = warpsafe.check(FILES[way], args=args, expect=lambda after: is_right(after, capacity), strict=True)
    assert report.ok and len(report.results) == 7, str(report)


@pytest.mark.parametrize("capacity", [8, 3], ids=["room", "full pool"])
def test_the_usual_build_passes_on_every_target(capacity):
    """Each pass starts from what the last schedule of the one before has left."""
    memory = {}

    def is_right_once_done(after):
        memory.update(
            {name: after[name].copy() for name in ("children", "depths", "next", "pool", "queues", "lengths")}
        )
        return after["lengths"][depth] != 0 or is_right(after, capacity)

    for depth in range(4):  # the keys have three levels
        args = {"keys": KEYS, "capacity": capacity, "depth": depth, **memory}
        targets = EVERY_TARGET if (depth, capacity) == (1, 8) else "spec"  # each target has a compilation of its own
        report = warpsafe.check(FOLDER / BUILDS[USUAL_BUILD], args=args, targets=targets, expect=is_right_once_done)
        assert not report.findings and {each.verdict for each in report.results} <= {"pass", "proved"}, str(report)
    assert is_right(memory, capacity)


@pytest.mark.parametrize("name", ["keys.cl", "forces.cl"])
def test_the_other_kernels_are_clean(name):
    report = warpsafe.check(FOLDER / name, targets=EVERY_TARGET, strict=True)
    assert {result.verdict for result in report.results} <= {"pass", "proved"}, str(report)
    assert report.ok and len({result.kernel for result in report.results}) == 2, str(report)


def test_a_volatile_read_of_the_lock_hangs_on_gcn_alone():
    report = warpsafe.check(FILES["locks"], defines=["VOLATILE_PEEK"])
    assert {each for each in findings(report) if each[1] == "hang"} == {("amd-gcn", "hang", "stale-read")}
    (hang,) = (each for each in report.findings if each.kind == "hang")
    assert "volatile" in FILES["locks"].read_text().splitlines()[hang.locations[0].line - 1]


@pytest.mark.parametrize("way", FILES)
def test_the_other_builds_need_running_groups_to_keep_running(way):
    assert ("mali", "hang", "starvation") in findings(warpsafe.check(FILES[way], targets="mali"))


@pytest.mark.parametrize("way", BUILDS)
def test_forces_match_direct_summation_within_the_angles_error(queue, way):
    bodies, _ = two_clusters(1500)
    bodies[100:400, :3] = bodies[0, :3]
    bodies[1, :3] = bodies[2, :3] + 1e-4
    tree, leaves, keys = built(queue, way, bodies, 1500)
    assert leaves == ideal_leaves(keys) and max(map(len, leaves.values())) == 301
    exact = direct_sums(bodies, len(bodies))
    assert np.allclose(tree.accelerations(0), exact, atol=1e-4)
    for angle in (0.3, 0.5):
        found = tree.accelerations(angle)
        assert 1e-5 < relative_error(found, exact) < angle**2 / 10
        assert (np.linalg.norm(found - exact, axis=1) < angle**2 * np.linalg.norm(exact, axis=1)).all()


@pytest.mark.parametrize("capacity", [1, 40])
@pytest.mark.parametrize("way", BUILDS)
def test_a_full_pool_loses_no_body(queue, way, capacity):
    bodies, _ = two_clusters(700)
    tree, leaves, keys = built(queue, way, bodies, capacity)
    nodes, refused = tree.read("pool")
    assert nodes + 1 == capacity and refused and holds_each_body_once_in_its_cell(leaves, keys)
    assert relative_error(tree.accelerations(0.5), direct_sums(bodies, 700)) < 0.025


@pytest.mark.parametrize("count", [1, 600])
@pytest.mark.parametrize("way", BUILDS)
def test_bodies_all_at_the_origin_feel_nothing(queue, way, count):
    tree, leaves, _ = built(queue, way, np.tile(np.float32([0, 0, 0, 1]), (count, 1)), 4)
    assert list(leaves.values()) == [list(range(count))] and not tree.accelerations(0.5).any()


def test_two_bodies_complete_a_circular_orbit(queue):
    bodies, velocities = np.float32([[1, 0, 0, 1], [-1, 0, 0, 1]]), np.float32([[0, 0.5, 0], [0, -0.5, 0]])
    after = simulate(Octree(queue, 2, 4), USUAL_BUILD, bodies, velocities, 63)  # half a period is 2 pi
    assert np.allclose(after, bodies[::-1], atol=0.02)


def test_the_command_draws_a_picture(queue, command, tmp_path):
    output = command("nbody", "--bodies", "300", "--steps", "2", "--picture", tmp_path / "a.png", queue=queue)
    assert (
        output.count("of direct summation") == 1
        and "passes: " in output
        and (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    )


def test_bad_input_is_refused(queue, command):
    with pytest.raises(SystemExit, match="2"):
        command("nbody", "--nodes", "0", queue=queue)
    with pytest.raises(ValueError, match="finite"):
        Octree(queue, 1, 1).load(np.float32([[np.nan, 0, 0, 1]]))
