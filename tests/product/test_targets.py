import json
import re
from pathlib import Path

import pytest

from warpsafe import InputError
from warpsafe.ir import Language
from warpsafe.targets import Feature, Lanes, Progress, Staleness, all_targets, default_targets, find_target

MANUAL = (Path(__file__).parents[2] / "docs/reference/targets.md").read_text()
BOARD, DRIVERS = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)

CARDS = {
    "nvidia-pascal": "GeForceGTX1080Ti; NVIDIA GeForce GTX 750 Ti; GT 1030; TITAN Xp; Quadro P4000; Tesla M4; sm_61",
    "nvidia-volta": "NVIDIA_VOLTA; rtx4090; NVIDIA A100-SXM4-80GB; GTX 1650; Titan V; Tesla T4; RTX A6000; sm_90; H200",
    "amd-terascale": "HD 8510; Radeon HD 8550; HD 8570D; HD 8610G; HD 8670D; R5 230; R5 235X; R5 310; FirePro V5700; "
    "hd5650; ATI Mobility Radeon HD 5650; AMD Radeon HD 6990; HD 7670M; Radeon HD 5800 Series; RV770",
    "amd-gcn": "AMD Instinct MI300X; MI250X; MI100; gfx90a; gfx942; HD 8550M; HD 8570; HD 8330; R5 M230; W7100; "
    "hd7970; AMD Radeon(TM) HD 7750; Radeon RX 580 Series; RX Vega 56; R9 Fury X; gfx906; gfx803",
    "amd-rdna": "Radeon Pro 5500M; Radeon AI PRO R9700; "
    "RX 5500 XT; AMD Radeon RX 7900 XTX; rdna3; gfx1100; Radeon 780M; Radeon Pro W6800",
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


@pytest.mark.parametrize(
    ("architecture", "cards"),
    {
        "350": "GTX 780 Ti; Tesla K40m",
        "500": "GTX 750 Ti; GTX 960M; Quadro K620",
        "520": "GTX 980; GTX 970M; GeForce GTX TITAN X; Tesla M60",
        "600": "Tesla P100; sm_60",
        "610": "GTX 1080; TITAN Xp; Tesla P40; MX150",
        "700": "V100; Titan V; Volta",
        "750": "Tesla T4; RTX 2080 Ti; Quadro RTX 5000; GTX 1660",
        "800": "A100; A30",
        "860": "RTX 3090; RTX A6000; A10; RTX 2050",
        "890": "RTX 4090; L40S; RTX 5000 Ada Generation",
        "900a": "H100; GH200; sm_90",
        "1000a": "B200",
        "1200a": "RTX 5090; RTX PRO 6000 Blackwell",
    }.items(),
)
def test_a_card_sets_its_architecture(architecture, cards):
    found = {card: find_target(card).traits(Language.CUDA).compilers[0].versions for card in cards.split("; ")}
    assert found == dict.fromkeys(found, (architecture,))


def test_a_card_sets_the_facts_that_its_family_only_bounds():
    shared = [find_target(card).traits(Language.CUDA).max_shared_bytes >> 10 for card in ("T4", "RTX 3090", "H100")]
    assert shared == [64, 99, 227]
    assert find_target("MI300X").traits(Language.OPENCL).staleness is Staleness.PLAIN
    assert find_target("Adreno 530").traits(Language.GLSL).subgroup_sizes == (32, 64, 128)
    assert find_target("Adreno 740").traits(Language.GLSL).subgroup_sizes == (64, 128)


def test_ten_families_are_checked_by_default():
    assert len(default_targets()) == 10
    assert {target.name for target in all_targets() if target not in default_targets()} >= {"mesa-cpu", "spec"}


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
        ("[glsl]", "[pascal]", "unknown key 'pascal'"),
        ("[traits]", "[traits", "line 5"),
    ],
)
def test_a_faulty_file_is_refused_by_its_fault(tmp_path, old, new, message):
    path = tmp_path / "board.toml"
    path.write_text(BOARD.replace(old, new))
    with pytest.raises(InputError, match=f"board.toml: .*{re.escape(message)}"):
        find_target(path)


def test_a_file_may_name_its_compilers_and_features(tmp_path):
    (path := tmp_path / "board.toml").write_text(BOARD + DRIVERS)
    traits = find_target(path).traits(Language.OPENCL)
    assert traits.compilers[0].versions == ("1.2", "3.0")
    assert traits.features == {Feature.GLOBAL_F32_ADD, Feature.SHARED_F32_ADD}
    assert find_target(path).traits(Language.GLSL).features == {Feature.GLOBAL_F32_ADD}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"3.0"', '"2.1"', "opencl.compilers.versions is"),
        ('"3.0"', "3.0", "versions in quotes"),
        ("cl_khr_fp16", "-include", "names with spaces between them"),
        ("[[opencl.compilers]]", "[opencl.compilers]", "starts with [[opencl.compilers]]"),
        ("[[opencl.compilers]]", "[[wgsl.compilers]]", "unknown key 'compilers'"),
    ],
)
def test_a_faulty_compiler_is_refused_by_its_fault(tmp_path, old, new, message):
    (path := tmp_path / "board.toml").write_text(BOARD + DRIVERS.replace(old, new))
    with pytest.raises(InputError, match=re.escape(message)):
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
