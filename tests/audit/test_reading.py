"""The forms that a listing comes in, and what is refused."""

import random
import re
from contextlib import suppress

import pytest
from audit.marks import assert_as_marked, errors, marked
from audit.test_retirement import ENDINGS, loop
from audit.test_staleness import LOOPS

from warpsafe.audit import auditor
from warpsafe.audit.auditor import audit
from warpsafe.errors import InputError

SPIN = """\
  v_mov_b32     v3, s6
label_0001:
  buffer_load_dword  v4, v3, s[8:11], 0 offen ; <- stale-spin
  s_waitcnt     vmcnt(0)
  v_cmp_ne_u32  vcc, 7, v4
  s_cbranch_vccnz  label_0001
  s_endpgm
"""
DISASSEMBLY = """\
0000000000000100 <wait>:
\tv_mov_b32_e32 v3, 0                // 000000000100: 7E060280
\tglobal_load_dword v4, v3, s[0:1]   // 000000000104: DC508000 04000003 ; <- stale-spin
\ts_waitcnt vmcnt(0)                 // 00000000010C: BF8C0F70
\tv_cmp_ne_u32_e32 vcc, 7, v4        // 000000000110: 7D9A0887
\ts_cbranch_vccnz 65531              // 000000000114: BF87FFFB <wait+0x4>
\ts_endpgm                           // 000000000118: BF810000
"""


def inside(text):
    return SPIN.replace("  s_waitcnt     vmcnt(0)", text)


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("_", "_\u200b"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.upper(),
        lambda text: re.sub(r"(?m)^ *", "> ", text),
        lambda text: "".join(f"{number:3}.  {line}\n" for number, line in enumerate(text.splitlines(), 98)),
        lambda text: text.replace(", ", ","),
        lambda text: text.replace("v_mov_b32     v3, s6", "Voilà what the driver makes of my_kernel:"),
        lambda text: text.replace("s_endpgm", "..."),
    ],
)
def test_a_paste_gives_the_same_answer(paste):
    assert errors(paste(SPIN)) == marked(SPIN)


@pytest.mark.parametrize(
    "text",
    [
        DISASSEMBLY,
        DISASSEMBLY.replace("65531", "-5"),
        DISASSEMBLY.replace("65531", "label_0041"),
        re.sub(r"// \w+:", ";", DISASSEMBLY),
    ],
    ids=["unsigned", "signed", "label left out", "encodings alone"],
)
def test_branches_by_offset(text):
    assert_as_marked(text)


def test_an_offset_with_nothing_to_count_is_refused():
    with pytest.raises(InputError, match=r"test\.s:6: .*--symbolize-operands"):
        errors(re.sub("//.*", "", DISASSEMBLY))


def test_a_long_jump_closes_a_loop():
    jump = """s_cbranch_vccz out
        s_getpc_b64 s[0:1]
      .Lpost_getpc0:
        s_add_u32 s0, s0, (label_0001-.Lpost_getpc0)&4294967295
        s_addc_u32 s1, s1, (label_0001-.Lpost_getpc0)>>32
        s_setpc_b64 s[0:1]
      out:"""
    assert_as_marked(SPIN.replace("s_cbranch_vccnz  label_0001", jump))


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("shader main\n asic(SI)\n", "end\nshader other\n", ["main", "other"]),
        ("one:\n", "two:\n", ["one", "two"]),
        ("BB0:\n", "BB0:\n", ["excerpt at line 2", "excerpt at line 10"]),
    ],
)
def test_each_function_has_a_result_and_labels_of_its_own(first, second, names):
    results = audit("test.s", first + SPIN + second + SPIN.replace("offen", "offen glc"))
    assert [(result.kernel, result.verdict) for result in results] == list(zip(names, ["fail", "pass"], strict=True))


def test_a_fault_in_dead_code_is_a_warning_unless_the_excerpt_jumps_away():
    (dead,) = audit("test.s", f"s_branch over\n{SPIN}over:\ns_endpgm")
    assert (dead.verdict, [finding.severity for finding in dead.findings]) == ("pass", ["warning"])
    assert_as_marked(f"s_branch label_0100\n{SPIN}")


def test_a_loop_whose_start_was_cut_off_is_inconclusive():
    (result,) = audit("test.s", SPIN.replace("label_0001:", ""))
    assert result.verdict == "inconclusive"
    assert "line 6 branches to label_0001" in result.reason


def test_a_branch_past_the_end_of_an_excerpt_leaves_the_loop():
    assert_as_marked(SPIN.replace("s_cbranch_vccnz ", "s_cbranch_vccz label_0100\n s_branch"))


@pytest.mark.parametrize(
    "statement",
    [
        "v_frob_b32 v4, v4",
        "v_frob_b32 v3, v0",
        "s_frob_b64 exec, s[0:1]",
        "s_frob_saveexec_b64 s[0:1], vcc",
        "buffer_frob",
        "global_atomic_frob v9, v[0:1], off",
        "frobnicate v9, v8",
        "s_cbranch_frob label_0001",
        ".long 0xdeadbeef // 00000010: DEADBEEF",
    ],
)
def test_an_unknown_opcode_that_could_matter_is_refused_by_name(statement):
    with pytest.raises(InputError, match=re.escape(f"test.s:4: `{statement.split()[0]}`")):
        errors(inside(statement))


@pytest.mark.parametrize("text", [inside("v_frob_b32 v9, v4"), inside("s_frob_b32 s20, s8"), "buffer_frob\n" + SPIN])
def test_an_unknown_opcode_that_cannot_matter_is_passed(text):
    assert_as_marked(text)


@pytest.mark.parametrize("statement", ["s_swappc_b64 s[30:31], s[4:5]", "v_movreld_b32 v9, v8"])
def test_a_loop_that_may_depend_on_what_is_not_followed_is_inconclusive(statement):
    (result,) = audit("test.s", inside(statement))
    assert (result.verdict, result.findings) == ("inconclusive", ())
    assert result.reason.startswith("line 4 ")


def test_a_spent_budget_is_inconclusive(monkeypatch):
    monkeypatch.setattr(auditor, "BASE_STEPS", 1)
    monkeypatch.setattr(auditor, "STEPS_PER_INSTRUCTION", 0)
    assert [result.verdict for result in audit("test.s", SPIN)] == ["inconclusive"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no AMD"),
        ("kernel void k(global int *p) { *p = 1; }", "holds no AMD"),
        (inside("label_0001:"), "test.s:4: the label label_0001 is defined twice"),
        (inside("v_cndmask_b32 v1"), "test.s:4: cannot read the operands of `v_cndmask_b32`"),
        (inside("global_atomic_cmpswap v[4:1], v1, v[4:5], off glc"), "test.s:4: cannot read the operands"),
        (inside("s_branch"), "test.s:4: `s_branch` has no target"),
        (inside("v_mov_b32 v1, " + "[" * 2000), "test.s:4: an instruction is longer"),
        (
            "".join(f"l{n}: s_nop 0\n" for n in range(200))
            + "".join(f"s_cbranch_scc0 l{199 - n}\n" for n in range(200)),
            "nest more than",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_names_its_cause(text, complaint):
    with pytest.raises(InputError, match=complaint):
        errors(text)


def test_renaming_registers_changes_nothing():
    for text in [*map(loop, ENDINGS.values()), *LOOPS.values()]:
        shifted = re.sub(r"\b[sv](\d+|\[[\d:]+\])", lambda m: re.sub(r"\d+", lambda n: str(int(n[0]) + 40), m[0]), text)
        assert_as_marked(shifted)


def test_a_damaged_listing_gives_a_report_or_a_clear_error():
    chance = random.Random(1)
    texts = [*map(loop, ENDINGS.values()), *LOOPS.values(), DISASSEMBLY]
    words = sorted({word for text in texts for word in text.split()})
    reports = 0
    for _ in range(600):
        parts = re.split(r"(\s+)", chance.choice(texts))
        for _ in range(chance.randint(1, 4)):
            parts[chance.randrange(len(parts))] = chance.choice(["", "\n", chance.choice(words)])
        with suppress(InputError):
            reports += bool(audit("test.s", "".join(parts)))
    assert reports > 200
