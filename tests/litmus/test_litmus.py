import json
import re
from random import Random

import pytest

from warpsafe import InputError
from warpsafe.cli import main
from warpsafe.litmus import ModelName, answer


def columns(title, places, *threads, closing):
    rows = [[thread[row] if row < len(thread) else "" for thread in threads] for row in range(max(map(len, threads)))]
    table = "".join(" | ".join(row) + ";\n" for row in [[f"P{n}@{at}" for n, at in enumerate(places)], *rows])
    return f"{title} test\n{{ data=0; flag=0; }}\n{table}{closing}\n"


def ptx(*threads, closing="exists (P1:r0 == 1 /\\ P1:r1 == 0)"):
    return columns("PTX", ["cta 0,gpu 0", "cta 1,gpu 0"], *threads, closing=closing)


def ptx_message(release, acquire):
    return ptx(["st.weak data, 1", f"st.{release} flag, 1"], [f"ld.{acquire} r0, flag", "ld.weak r1, data"])


def vulkan_message(available=".av.dv", semantics="semsc0", scope="dv"):
    writer = [f"st{available}.sc0 data, 1", f"st.atom.rel.{scope}.sc0.{semantics} flag, 1"]
    reader = [f"ld.atom.acq.{scope}.sc0.{semantics} r0, flag", "ld.vis.dv.sc0 r1, data"]
    return columns("Vulkan", ["sg 0,wg 0,qf 0", "sg 0,wg 1,qf 0"], writer, reader, closing="filter (P1:r0 == 1)")


def opencl_message(release="release", scope="device"):
    return f"""OPENCL message
{{ [data] = 0; [flag] = 0; }}
P0@wg 0, dev 0 (global int* data, global atomic_int* flag) {{
    *data = 1;
    atomic_store_explicit(flag, 1, memory_order_{release}, memory_scope_{scope});
}}
P1@wg 1, dev 0 (global int* data, global atomic_int* flag) {{
    int r0 = atomic_load_explicit(flag, memory_order_acquire, memory_scope_{scope});
    int r1 = -1;
    if (r0 == 1) {{ r1 = *data; }}
}}
exists (1:r0=1 /\\ 1:r1=0)
"""


def buffering(first, second):
    return ptx(first, second, closing="exists (P0:r0 == 1 /\\ P1:r0 == 1)")


SPIN = ["L:", "ld.relaxed.gpu r0, flag", "beq r0, 0, L"]
WAIT_FOR_EARLIER = "THREAD 0\n0: Mem[0] = 1;\n\nTHREAD 1\n0: if (Mem[0] == 0) goto 0;\n"
MUTEX = "".join(f"THREAD {n}\n0: if (Exch(Mem[0],1) == 1) goto 0;\n1: Mem[0] = 0;\n" for n in range(2))
CASES = [
    (
        ptx(["st data, 7", "ld r0, data"], ["ld r0, 7", "ld r1, r0"], closing="forall (P0:r0 == 7 /\\ P1:r1 == 7)"),
        {"condition": True},
    ),
    (ptx_message("release.gpu", "acquire.gpu"), {"condition": False}),
    (ptx_message("relaxed.gpu", "acquire.gpu"), {"condition": True}),
    (ptx_message("release.cta", "acquire.cta"), {"condition": True}),
    (
        buffering(
            ["ld.relaxed.gpu r0, data", "st.relaxed.gpu flag, 1"], ["ld.relaxed.gpu r0, flag", "st.weak data, 1"]
        ),
        {"condition": True},
    ),
    (
        buffering(["ld.relaxed.gpu r0, data", "st.weak flag, r0"], ["ld.relaxed.gpu r0, flag", "st.weak data, r0"]),
        {"condition": False},
    ),
    (ptx(["st.relaxed.gpu flag, 1"], SPIN, closing="forall (P1:r0 == 1)"), {"terminates": True, "condition": True}),
    (ptx(["st.relaxed.gpu flag, 1", "st.relaxed.gpu flag, 0"], SPIN, closing=""), {"terminates": False}),
    (vulkan_message(), {"race_free": True}),
    (vulkan_message(available=""), {"race_free": False}),
    (vulkan_message(semantics="semsc1"), {"race_free": False}),
    (vulkan_message(scope="wg"), {"race_free": False}),
    (opencl_message(), {"condition": False, "race_free": True}),
    (opencl_message(release="relaxed"), {"race_free": False}),
    (opencl_message(scope="work_group"), {"race_free": False}),
    (WAIT_FOR_EARLIER, {"unfair": False, "hsa": True, "obe": False, "lobe": True, "fair": True}),
    (MUTEX, {"unfair": False, "hsa": False, "obe": True, "hsa_obe": True, "hsa_strong": False}),
]


@pytest.mark.parametrize(("text", "expected"), CASES, ids=range(len(CASES)))
def test_answers(text, expected):
    answers = answer("test", text)
    assert ({question: answers.known[question] for question in expected}, answers.open) == (expected, {})


@pytest.mark.parametrize("model", [ModelName.CORE, ModelName.EXHAUSTIVE])
def test_each_model_answers_as_the_axioms_do_or_names_the_rule(model):
    charged = set()
    for text, _ in CASES:
        found, allowed = answer("test", text, model), answer("test", text)
        differing = {question for question, holds in allowed.known.items() if found.known[question] != holds}
        assert found.differences.keys() == differing
        charged.update(*found.differences.values())
    assert "race-is-the-fault" in charged and "unexplained" not in charged


@pytest.mark.parametrize(("second_id", "is_ordered"), [(0, True), (1, False), (2, False)])
def test_a_barrier_waits_for_every_id_and_orders_only_the_same(second_id, is_ordered):
    threads = ["st.weak data, 1", "bar.cta.sync 1, 0"], [f"bar.cta.sync 1, {second_id}", "ld.weak r0, data"]
    text = columns("PTX", ["cta 0,gpu 0"] * 2, *threads, closing="forall (P1:r0 == 1)")
    assert answer("ids", text).known == {"condition": is_ordered, "race_free": is_ordered, "terminates": True}


@pytest.mark.parametrize("model", ["core", "exhaustive"])
def test_the_command_takes_a_model(model, tmp_path, capsys):
    path = tmp_path / "barrier.litmus"
    threads = ["ld.sc0 r0, data", "cbar.acq_rel.wg.semsc0 0"], ["cbar.acq_rel.wg.semsc0 0", "st.sc0 data, 1"]
    path.write_text(columns("Vulkan", ["sg 0,wg 0,qf 0", "sg 1,wg 0,qf 0"], *threads, closing="filter (P0:r0 == 0)"))
    assert main(["litmus", str(path), "--model", model]) == 0
    assert "race_free yes (not so by the axioms: reads-need-no-carrying)" in capsys.readouterr().out


def test_the_command_reads_files_as_saved_and_goes_on_past_a_bad_one(tmp_path, capsys):
    good, bad = tmp_path / "é test.litmus", tmp_path / "bad.litmus"
    good.write_text(opencl_message(), encoding="utf-8-sig", newline="\r\n")
    bad.write_text(ptx(["sust.b.1d data, 1"], ["ld.weak r0, data"]))
    assert main(["litmus", str(bad), str(good), "--format", "json"]) == 2
    output = capsys.readouterr()
    (result,) = json.loads(output.out)["results"]
    assert (result["file"], result["answers"]) == (
        str(good),
        {"condition": False, "race_free": True, "terminates": True},
    )
    assert "bad.litmus:4:" in output.err and "is not modelled" in output.err


def test_a_test_that_counts_for_ever_is_left_open(tmp_path, capsys):
    path = tmp_path / "counter.litmus"
    path.write_text(ptx(["L:", "atom.relaxed.gpu.add r0, flag, 1", "goto L"], ["ld.relaxed.gpu r0, flag"], closing=""))
    assert main(["litmus", str(path)]) == 3
    assert "terminates undecided" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "starts with PTX"),
        (ptx_message("release.gpu", "acquire.gpu").replace("cta 1,gpu 0", "cta 0,gpu 1"), "test:3:"),
        (ptx(["goto nowhere"], ["ld.weak r0, data"]), "nowhere"),
        (opencl_message().replace("r0 == 1", "!" * 5000 + "r0"), "nests more than"),
        (opencl_message().replace("atomic_load_explicit", "printf"), "printf"),
    ],
    ids=range(5),
)
def test_refusals(text, complaint):
    with pytest.raises(InputError, match=complaint):
        answer("test", text)


@pytest.mark.parametrize("seed", range(3))
def test_a_mutated_test_is_answered_or_refused(seed):
    random, refused = Random(seed), 0
    for _ in range(150):
        words = re.findall(r"\w+|\s+|.", random.choice(CASES)[0])
        alike = [index for index, word in enumerate(words) if word[0].isalnum()]
        words[random.choice(alike[1:])] = random.choice([words[random.choice(alike)], "", "9999999999", "-1", "7"])
        try:
            answers = answer("test", "".join(words))
            assert answers.known or answers.open
        except InputError:
            refused += 1
    assert 0 < refused < 150
