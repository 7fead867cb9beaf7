import json
from dataclasses import replace
from pathlib import Path

import pytest

from warpsafe.device.apis.base import Device
from warpsafe.device.comparison import Relation, compare_with_models
from warpsafe.device.experiments import ORDERED_READS, ORDERINGS, Measurements
from warpsafe.device.report import Probed
from warpsafe.device.target_file import target_text
from warpsafe.ir import Language
from warpsafe.report.terminal import Pen
from warpsafe.targets import Lanes, Progress, Staleness, Subgroups, find_target

BOARD = Device('A "board" é\\', "OpenCL", "1.0", Language.OPENCL, 256, 32768, "", None)
CALM = {test: dict.fromkeys(ORDERED_READS, 0) for test in ORDERINGS}
LIKE_GCN = Measurements(
    subgroup_sizes=(64,),
    loop_limit=None,
    lanes=256,
    stalled_lanes={"spin": 255, "break": 255, "flag": 0, "vote": None},
    subgroups_take_turns=True,
    resident={256: 160, 32: 640},
    started_groups_progress=True,
    earlier_groups_progress=True,
    stale_reads={"plain": True, "fenced": True, "volatile": True},
    ordering_tests=1000,
    weak_outcomes=CALM,
    swap_loop_is_right={"shared": True, "by lane": True},
)


def beyond(comparison):
    return [each.what for each in comparison.differences if each.relation is Relation.BEYOND]


def written(folder, seen):
    path = folder / "board.toml"
    path.write_text(target_text(BOARD, seen, compare_with_models(BOARD, seen)[0].model), encoding="utf-8")
    return find_target(path)


@pytest.mark.parametrize(
    ("api", "language"),
    [("OpenCL", Language.OPENCL), ("CUDA", Language.CUDA), ("OpenGL", Language.GLSL), ("Vulkan", Language.GLSL)],
)
def test_the_volta_model_rules_out_nothing_that_an_h100_did(api, language, tmp_path):
    """The records are from `warpsafe probe --format json`. Vulkan's is of an H200."""
    records = map(json.loads, Path(__file__).with_name("h100.jsonl").read_text().splitlines())
    (record,) = (each for each in records if each["api"] == api)
    seen = Measurements(**record.pop("measured"))
    device = replace(BOARD, language=language, **record)
    (nearest,) = compare_with_models(device, seen)
    assert nearest.model.name == "nvidia-volta" and not beyond(nearest)
    (tmp_path / "h100.toml").write_text(target_text(device, seen, nearest.model))
    model = replace(nearest.model.traits(language), resident=(264, 4224))
    assert replace(find_target(tmp_path / "h100.toml").traits(language), name=model.name) == model


def test_an_unknown_device_is_matched_by_what_it_did():
    (nearest,) = compare_with_models(BOARD, LIKE_GCN)
    assert nearest.model.name == "amd-gcn" and not nearest.excesses
    assert "the flag lock stalls" in [each.what for each in nearest.differences]


def test_a_device_that_belies_its_name_is_compared_with_both_models():
    nearest, named = compare_with_models(replace(BOARD, name="Radeon RX 7900"), LIKE_GCN)
    assert (nearest.model.name, named.model.name) == ("amd-gcn", "amd-rdna")
    assert beyond(named) == ["a volatile read stays stale"]


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"subgroup_sizes": (2, 64)}, "subgroups of 2, not of 64"),
        ({"resident": {32: 9000}}, "9,000 workgroups at once"),
        ({"stalled_lanes": LIKE_GCN.stalled_lanes | {"vote": 3}}, "the vote lock stalls"),
        ({"subgroups_take_turns": False}, "a wait for a sibling subgroup stalls"),
        ({"started_groups_progress": False}, "a wait for a workgroup that has started stalls"),
        ({"swap_loop_is_right": {"shared": False}}, "a compare-and-swap loop loses updates"),
    ],
)
def test_what_a_model_rules_out_is_reported(change, what):
    device, seen = replace(BOARD, name="HD 7970"), replace(LIKE_GCN, **change)
    comparisons = compare_with_models(device, seen)
    assert comparisons[-1].model.name == "amd-gcn" and len(beyond(comparisons[-1])) == 1
    assert f"beyond the model: {what}" in Probed(device, seen, comparisons).to_text(Pen())


def test_a_target_holds_what_was_measured_and_inherits_the_rest(tmp_path):
    target = written(tmp_path, LIKE_GCN)
    traits = target.traits(Language.OPENCL)
    assert target.title.startswith(BOARD.name) and traits.features == find_target("amd-gcn").traits("opencl").features
    assert (traits.subgroup_sizes, traits.lanes, traits.resident) == ((64,), (Lanes.LOCKSTEP,), (160, 640))
    assert traits.staleness is Staleness.VOLATILE and target.facts["staleness"].confirmed
    assert traits.progress is Progress.OBE and not target.facts["progress"].confirmed


def test_a_target_is_as_bad_as_the_device(tmp_path):
    seen = replace(LIKE_GCN, subgroup_sizes=(2,), subgroups_take_turns=False, started_groups_progress=False)
    traits = written(tmp_path, seen).traits(Language.OPENCL)
    assert (traits.subgroup_sizes, traits.subgroups, traits.progress) == ((2,), Subgroups.SERIAL, Progress.NONE)
