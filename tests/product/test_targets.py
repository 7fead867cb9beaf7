import json
import re
from pathlib import Path

import pytest

from warpsafe import InputError
from warpsafe.ir import Language
from warpsafe.targets import Feature, Lanes, Progress, Staleness, all_targets, default_targets, find_target

MANUAL = (Path(__file__).parents[2] / "docs/targets.md").read_text()
BOARD = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]

CARDS = {
    "nvidia-pascal": "GeForceGTX1080Ti; NVIDIA GeForce GTX 750 Ti; GT 1030; TITAN Xp; Quadro P4000; Tesla M4; sm_61",
    "nvidia-volta": "NVIDIA_VOLTA; rtx4090; NVIDIA A100-SXM4-80GB; GTX 1650; Titan V; Tesla T4; RTX A6000; sm_90; H200",
    "amd-terascale": "hd5650; ATI Mobility Radeon HD 5650; AMD Radeon HD 6990; HD 7670M; Radeon HD 5800 Series; RV770",
    "amd-gcn": "hd7970; AMD Radeon(TM) HD 7750; Radeon RX 580 Series; RX Vega 56; R9 Fury X; gfx906; gfx803",
    "amd-rdna": "RX 5500 XT; AMD Radeon RX 7900 XTX; rdna3; gfx1100; Radeon 780M; Radeon Pro W6800",
    "intel": "Intel(R) Arc(TM) A770 Graphics; a770; Intel HD Graphics 4000; hd 530; Intel UHD Graphics 620",
    "apple": "m1; Apple M2 Ultra; Apple A16; A12 Bionic",
    "mali": "malig78; ARM Mali-G78 MP14; G710; Mali T880",
    "adreno": "adreno740; Qualcomm Adreno (TM) 650",
    "cpu": "pocl; Intel(R) Xeon(R) CPU; AMD Ryzen 9 5950X",
}


@pytest.mark.parametrize("family", CARDS)
def test_cards_find_their_family(family):
    names = [*CARDS[family].split("; "), *find_target(family).cards]
    assert {name: find_target(name).name for name in names} == dict.fromkeys(names, family)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("amd-gnc", "did you mean amd-gcn"),
        ("Caymann", "did you mean Cayman"),
        ("nvidia", "nvidia-pascal or nvidia-volta"),
        ("A16", "could be nvidia-volta or apple"),
        ("Radeon GTX 1080", "unknown target"),
        ("", "unknown target"),
        ("missing.toml", "No such file"),
    ],
)
def test_other_names_are_refused_with_a_hint(name, message):
    with pytest.raises(InputError, match=message):
        find_target(name)


def test_only_spec_is_left_out_by_default():
    assert len(all_targets()) == 11
    assert [target.name for target in all_targets() if target not in default_targets()] == ["spec"]


def test_traits_differ_by_language():
    volta = find_target("nvidia-volta")
    assert volta.traits(Language.OPENCL).lanes == (Lanes.INDEPENDENT,)
    assert volta.traits(Language.GLSL).lanes == (Lanes.LOCKSTEP,)
    pairs = [(target, language) for target in all_targets() for language in Language]
    stale = [(target.name, each) for target, each in pairs if target.traits(each).staleness is Staleness.VOLATILE]
    assert stale == [("amd-gcn", Language.OPENCL)]


@pytest.mark.parametrize("language", Language)
def test_spec_admits_whatever_some_hardware_does(language):
    spec = find_target("spec").traits(language)
    assert (spec.progress, spec.features) == (Progress.NONE, frozenset(Feature))
    for traits in (target.traits(language) for target in default_targets(language)):
        assert set(traits.subgroup_sizes) <= set(spec.subgroup_sizes)
        assert set(traits.lanes) <= set(spec.lanes)
        assert spec.resident[0] <= traits.resident[0] <= traits.resident[1] <= spec.resident[1]
        assert traits.max_group_size <= spec.max_group_size
        assert traits.max_shared_bytes <= spec.max_shared_bytes


@pytest.mark.parametrize("target", default_targets(), ids=lambda target: target.name)
def test_the_manual_agrees_with_the_data(target):
    row = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{target.name}`"))
    _, _, sizes, _, progress, fewest = (cell.strip() for cell in row.strip("|").split("|"))
    traits = target.traits(Language.OPENCL)
    assert sizes == ", ".join(map(str, traits.subgroup_sizes))
    assert (progress, int(fewest)) == (traits.progress, traits.resident[0])


def test_a_file_saved_on_windows_loads(tmp_path):
    path = tmp_path / "my board.toml"
    path.write_text(BOARD, encoding="utf-8-sig", newline="\r\n")
    board = find_target(str(path))
    assert [board.traits(language).max_group_size for language in (Language.OPENCL, Language.GLSL)] == [512, 256]
    assert board.traits(Language.GLSL).features == {Feature.GLOBAL_F32_ADD}
    assert not board.facts["subgroups"].confirmed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "", "starts with `format = 1`"),
        ("format = 1", "format = 2", "has format 2"),
        ('"board"', '"a b"', "name is 'a b'"),
        ("[16]", "[24]", "traits.subgroup_sizes is [24]; expected a power of two"),
        ("[16]", "[]", "not empty"),
        ("[8, 8]", "[9, 8]", "[fewest, most]"),
        ("512", "true", "a whole number"),
        ('"obe"', '"kind"', "one of none, hsa, obe"),
        ("progress =", "progres =", "unknown key 'progres'"),
        ("progress =", "# progress =", "lacks progress"),
        (', source = "measured"', "", "traits.resident lacks source"),
        ('{ value = [8, 8], source = "measured" }', "[8, 8]", "must have the form"),
        ("[glsl]", "[metal]", "unknown key 'metal'"),
        ("[traits]", "[traits", "line 5"),
    ],
)
def test_a_faulty_file_is_refused_by_its_fault(tmp_path, old, new, message):
    path = tmp_path / "board.toml"
    path.write_text(BOARD.replace(old, new))
    with pytest.raises(InputError, match=f"board.toml: .*{re.escape(message)}"):
        find_target(path)


def test_the_command_lists_families_and_sources(cli):
    table = cli("targets").out
    assert all(target.name in table for target in all_targets())
    details = cli("targets", "HD", "7970").out
    assert details.startswith("amd-gcn:")
    assert "subgroups: fair (unconfirmed)" in details
    (volta,) = json.loads(cli("targets", "H100", "--format", "json").out)["targets"]
    assert volta["languages"]["glsl"]["lanes"]["value"] == ["lockstep"]
    assert "PTX" in volta["traits"]["lanes"]["source"]
