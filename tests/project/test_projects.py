import codecs
import io
import re
from pathlib import Path

import numpy as np
import pytest

MANUAL = (Path(__file__).parents[2] / "docs/guides/projects.md").read_text()
COMMENTED_SUM, ALLOWED_STORE = re.findall(r"```c\n(.*?)```", MANUAL, re.DOTALL)
CONFIG = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
SUM = re.sub(r"//.*\n", "", COMMENTED_SUM)
MARK = "kernel void mark(global int *found) {\nif (get_local_id(0) < 8) *found = 1;\n}\n"
RACE = "kernel void race(global int *last) {\n*last = get_local_id(0);\n}\n"
ONE = ("--target", "intel")


def launches(checked):
    return [(each["kernel"], each["launch"]["groups"], each["guessed"]) for each in checked.results]


def test_the_manuals_comment_gives_a_launch_and_an_expectation(check):
    assert launches(good := check({"sum.cl": COMMENTED_SUM}, *ONE)) == [("add_up", [2], False)]
    assert good.status == 0
    bad = check({"sum.cl": COMMENTED_SUM.replace("< n", "< n - 1")}, *ONE)
    assert [finding["kind"] for finding in bad.results[0]["findings"]] == ["wrong-result"]


def test_options_override_a_comment_and_isolated_ignores_it(check):
    assert launches(check({"sum.cl": COMMENTED_SUM}, *ONE, "--groups", "3")) == [("add_up", [3], False)]
    assert check({}, *ONE, "--isolated").column("guessed") == [(True,)]


def test_a_comment_is_for_the_kernel_below_and_a_repeated_setting_starts_another_launch(check):
    comments = "// warpsafe: groups=3 group-size=8\n// warpsafe: --groups 5 --group-size 8\n"
    checked = check({"two.cl": MARK + comments + SUM}, *ONE)
    assert launches(checked) == [("add_up", [3], False), ("add_up", [5], False), ("mark", [1], True)]


def test_the_manuals_configuration(check):
    np.save(values := io.BytesIO(), np.arange(128, dtype=np.int32))
    files = {
        "warpsafe.toml": CONFIG,
        "values.npy": values.getvalue(),
        "include/empty.h": "",
        "sum.cl": '#include "empty.h"\n' + SUM.replace("< n)", "< n - WRONG)").replace("WRONG", "(UNROLL > 0)"),
        "mark.cl": MARK,
        "third_party/broken.cl": "kernel nonsense",
    }
    files["sum.cl"] = "#ifndef UNROLL\n#define UNROLL 0\n#endif\n" + files["sum.cl"]
    checked = check(files)
    assert (checked.status, checked.err) == (1, "")
    assert checked.column("kernel", "defines", "target")[::2] == [
        ("mark", [], "amd-rdna"),
        ("add_up", [], "amd-rdna"),
        ("add_up", ["UNROLL=4", "FAST"], "amd-rdna"),
    ]
    assert [verdict == "fail" for (verdict,) in checked.column("verdict")] == [False] * 4 + [True] * 2
    assert [each["allowed_because"] for each in checked.results[0]["allowed"]] == ["every lane stores 1"]


def test_the_manuals_allowance(check):
    source = f"// warpsafe: groups=1 group-size=8\nkernel void k(global int *found) {{\n{ALLOWED_STORE}}}"
    assert check({"k.cl": source}, *ONE, "--strict").status == 0
    assert check({}, *ONE, "--strict", "--isolated", "--groups", "1", "--group-size", "8").status == 1


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("// warpsafe: allow data-race: any lane will do\n", "", 0),
        ("", " // warpsafe: allow data-race: any lane will do", 0),
        ("", " // warpsafe: allow hang: another kind", 1),
        ("int other; // warpsafe: allow data-race: another line\n", "", 1),
    ],
)
def test_an_allowance_covers_one_line_and_one_kind(check, before, after, status):
    source = RACE.replace("*last =", f"{before}*last =").replace("(0);", f"(0);{after}")
    assert check({"race.cl": source}, *ONE).status == status


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("allow data-race", "say why"),
        ("allow data-rase: typo", "did you mean `data-race`"),
        ("groups = 4", "is not NAME=VALUE"),
        ("groups=many", "takes whole numbers"),
        ("expect='last[0]", "quotation is not closed"),
        ("lost=3", "has no argument `lost`"),
    ],
)
def test_a_bad_comment_is_named_with_its_line(check, comment, message):
    checked = check({"race.cl": f"\n// warpsafe: {comment}\n{RACE}"})
    assert checked.status == 2
    assert "race.cl:2" in checked.err
    assert message in checked.err


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "format = 1"),
        ("format = 1\ndefine = []", "define"),
        ("format = 1\n[launch]\nfile = 'race.cl'", "double brackets"),
        ("format = 1\n[[launch]]\nfile = 'gone.cl'", "does not exist"),
        ("format = 1\n[[launch]]\nfile = '*.cl'\npermutations = ['A']", "a list of such lists"),
        ("format = 1\n[[allow]]\nfile = '*.cl'\nfinding = 'hang'", "reason"),
        ("format =\N{NO-BREAK SPACE}1", "no-break space"),
    ],
)
def test_a_bad_configuration_is_named(check, config, message):
    checked = check({"race.cl": RACE, "warpsafe.toml": config})
    assert checked.status == 2
    assert "warpsafe.toml" in checked.err
    assert message in checked.err


def test_neither_a_broken_file_nor_a_refused_kernel_stops_the_others(check):
    refused = "void absent(void);\nkernel void needy() { absent(); }\n"
    checked = check({"a.cl": "kernel nonsense", "b.cl": refused + RACE, "c.cl": SUM}, *ONE)
    assert (checked.status, checked.column("kernel", "verdict")) == (2, [("race", "fail"), ("add_up", "pass")])
    assert "a.cl" in checked.err
    assert re.search(r"b\.cl:2:.*absent.*`needy`", checked.err)


SOURCES = {
    "race.cl": RACE,
    "race.cu": "__global__ void race(int *last) {\n*last = threadIdx.x;\n}\n",
    "race.comp": """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer B { uint last; };
void main() { last = gl_LocalInvocationID.x; }
""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_files_as_windows_saves_them_give_the_same_results(check, name):
    files = {
        f"déjà vu/{name}": SOURCES[name] + "// warpsafe: groups=1 group-size=8\n// resume\n",
        "warpsafe.toml": f"format = 1 # resume\ntargets = 'nvidia-volta'\n[[launch]]\nfile = 'déjà vu/{name}'\n",
    }
    clean = check(files)
    saved = {
        path: codecs.BOM_UTF8 + text.replace("\n", "\r\n").replace("resume", "résumé").encode()
        for path, text in files.items()
    }
    assert clean.column("verdict", "guessed") == [("fail", False), ("fail", True)]
    assert check(saved) == clean


@pytest.mark.parametrize("name", SOURCES)
def test_a_no_break_space_is_a_space_or_is_named(check, name):
    pasted = SOURCES[name].replace("last = ", "last\xa0= ") + "// warpsafe:\xa0groups=1\xa0group-size=8\n"
    checked = check({name: pasted}, *ONE)
    assert checked.column("verdict", "guessed") == [("fail", False)] or "no-break space" in checked.err
