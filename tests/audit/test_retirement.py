"""`lanes-never-retire`, in shapes that compilers other than today's clang produce."""

import pytest
from audit.marks import assert_as_marked, errors

from warpsafe.audit.auditor import audit

FAULT = "; <- lanes-never-retire"
# Each leaves the old value in v4, having expected v3.
SWAPS = [
    "buffer_atomic_cmpswap v[4:5], v1, s[8:11], 0 offen glc",
    "buffer_atomic_cmpswap_b32 v[4:5], off, s[8:11], 0 glc",
    "flat_atomic_cmpswap v4, v[8:9], v[4:5] glc",
    "global_atomic_cmpswap v4, v1, v[4:5], s[8:9] offset:16 sc0",
    "global_atomic_cmpswap_b32 v4, v[8:9], v[4:5], off th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
    "image_atomic_cmpswap v[4:5], v[8:9], s[8:15] dmask:0x3 unorm glc",
    "ds_cmpst_rtn_b32 v4, v1, v5, v4",
    "ds_cmpstore_rtn_b32 v4, v1, v4, v5",
]
ENDINGS = {
    "leaves when any lane wins": f"""
        v_cmp_eq_i32 vcc, v4, v3
        s_cbranch_vccz label_0010 {FAULT}""",
    "repeats while any lane loses": f"""
        v_cmp_lg_u32 vcc, v3, v4
        s_cbranch_vccnz label_0010 {FAULT}""",
    "branches out, and jumps back over dead code": f"""
        v_cmp_eq_u32 s[30:31], v4, v3
        s_and_b64 vcc, exec, s[30:31]
        s_cbranch_vccnz label_0030 {FAULT}
        s_branch label_0010
        s_andn2_b64 exec, exec, vcc
        s_branch label_0010""",
    "tests scc": f"""
        v_cmp_eq_u32 vcc, v4, v3
        s_andn2_b64 s[30:31], exec, vcc
        s_cbranch_scc1 label_0010 {FAULT}""",
    "compares the mask with exec": f"""
        v_cmp_eq_u32 vcc, v4, v3
        s_cmp_eq_u64 vcc, exec
        s_cbranch_scc0 label_0010 {FAULT}""",
    "reads the first lane": f"""
        v_sub_i32 v6, vcc, v4, v3
        v_readfirstlane_b32 s30, v6
        s_cmpk_lg_i32 s30, 0x0000
        s_cbranch_scc1 label_0010 {FAULT}""",
    "keeps a mask, but never applies it": f"""
        v_cmp_eq_u32 vcc, v4, v3
        s_andn2_b64 s[20:21], s[20:21], vcc
        s_cbranch_scc0 label_0030 {FAULT}
        s_branch label_0010""",
    "applies the wrong mask": f"""
        v_cmp_eq_u32 vcc, v4, v3
        s_andn2_b64 s[20:21], s[20:21], vcc
        s_cbranch_scc0 label_0030 {FAULT}
        s_and_b64 exec, exec, s[22:23]
        s_branch label_0010""",
    "narrows exec, and widens it again": f"""
        v_cmp_ne_u32 vcc, v4, v3
        s_and_saveexec_b64 s[30:31], vcc
        s_cbranch_execz label_0030 {FAULT}
        s_or_b64 exec, exec, s[30:31]
        s_branch label_0010""",
    "narrows exec only on the way out": f"""
        v_cmp_eq_u32 vcc, v4, v3
        s_andn2_b64 exec, exec, vcc
        s_cbranch_vccz label_0010 {FAULT}""",
    "narrows exec by a flag that the whole wave sets": f"""
        v_mov_b32 v6, 0
        v_cmp_eq_u32 vcc, v4, v3
        s_cbranch_vccz label_0020 {FAULT}
        v_mov_b32 v6, 1
      label_0020:
        v_cmpx_eq_u32 vcc, 0, v6
        s_cbranch_execnz label_0010""",
    "sets a flag in each lane, and tests it for the wave": f"""
        v_mov_b32 v6, 0
        v_cmp_eq_u32 vcc, v4, v3
        s_and_saveexec_b64 s[30:31], vcc
        s_cbranch_execz label_0020
        v_mov_b32 v6, 1
      label_0020:
        s_mov_b64 exec, s[30:31]
        v_cmp_eq_u32 vcc, 0, v6
        s_cbranch_vccnz label_0010 {FAULT}""",
    "goes through a select, in wave32": f"""
        v_cmp_eq_u32_e32 vcc_lo, v4, v3
        v_dual_cndmask_b32 v6, 0, v7 :: v_dual_mov_b32 v3, v4
        v_cmp_ne_u32_e64 s30, 0, v6
        s_and_not1_b32 vcc_lo, exec_lo, s30
        s_cbranch_vccnz label_0010 {FAULT}""",
    "retires by v_cmpx": """
        v_cmpx_ne_u32 vcc, v4, v3
        s_cbranch_execnz label_0010""",
    "retires by v_cmpx, in wave32": """
        v_cmpx_ne_u32_e32 v4, v3
        s_cbranch_execnz label_0010""",
    "retires, and branches on vcc": """
        v_cmp_ne_u32 vcc, v4, v3
        s_mov_b64 exec, vcc
        s_cbranch_vccnz label_0010""",
    "retires by saveexec": """
        v_cmp_eq_u32 vcc, v4, v3
        s_andn1_saveexec_b64 s[30:31], vcc
        s_cbranch_scc1 label_0010""",
    "retires by wrexec": """
        v_cmp_eq_u32_e64 s30, v4, v3
        s_and_not0_wrexec_b32 s31, s30
        s_cbranch_execnz label_0010""",
    "retires as AMD's compiler does": """
        v_cmp_eq_i32 vcc, v4, v3
        s_and_saveexec_b64 s[30:31], vcc
        s_andn2_b64 s[20:21], s[20:21], exec
        s_cbranch_scc0 label_0030
        s_and_b64 exec, s[30:31], s[20:21]
        s_branch label_0010""",
    "retires through a spilled mask": """
        v_cmp_eq_u32_e64 s30, v4, v3
        v_writelane_b32 v40, s30, 3
        s_mov_b32 s30, 0
        v_readlane_b32 s31, v40, 3
        s_andn2_b32 exec_lo, exec_lo, s31
        s_cbranch_execnz label_0010""",
    "counts its trips, and acts on each result": """
        v_cmp_eq_u32 vcc, v4, v3
        s_and_saveexec_b64 s[30:31], vcc
        s_cbranch_execz label_0020
        v_add_i32 v7, vcc, 1, v7
      label_0020:
        s_or_b64 exec, exec, s[30:31]
        v_add_i32 v6, vcc, 1, v6
        v_cmp_gt_i32 vcc, s2, v6
        s_cbranch_vccnz label_0010""",
    "overwrites the result before the test": """
        v_cmp_eq_u32 vcc, v4, v3
        s_add_i32 s30, s30, 1
        v_cmp_lt_u32 vcc, s30, v7
        s_cbranch_vccnz label_0010""",
}


def loop(ending, swap=SWAPS[0], before=""):
    return f"""
        {before}
        s_mov_b64 s[20:21], exec
        s_mov_b64 s[22:23], exec
      label_0010:
        v_mov_b32 v3, v4
        v_mul_f32 v4, v2, v3
        v_mov_b32 v5, v3
        {swap}
        s_waitcnt vmcnt(0) & lgkmcnt(0)
        {ending}
      label_0030:
        s_endpgm
    """


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_ending_with_each_kind_of_memory(ending):
    for swap in SWAPS:
        assert_as_marked(loop(ENDINGS[ending], swap))


@pytest.mark.parametrize(
    ("before", "is_one_lane"),
    [
        ("s_mov_b64 exec, 1", True),
        ("s_mov_b64 exec, 3", False),
        ("s_ff1_i32_b64 s0, exec\n s_lshl_b64 exec, 1, s0", True),
        ("v_cmpx_eq_u32 vcc, 0, v0", True),
        ("v_cmpx_gt_u32 vcc, 1, v0", True),
        ("v_cmpx_gt_u32 vcc, 2, v0", False),
        ("v_cmpx_ne_u32 vcc, 0, v0", False),
        ("v_and_b32 v9, 63, v0\n v_cmpx_eq_u32 vcc, s4, v9", True),
        ("v_and_b32 v9, 1, v0\n v_cmpx_eq_u32 vcc, 0, v9", False),
        ("ds_read_b32 v9, v0\n v_cmpx_eq_u32 vcc, 0, v9", False),
        ("v_cmp_eq_u32 vcc, 0, v0\n s_and_saveexec_b64 s[0:1], vcc\n s_mov_b64 exec, s[0:1]", False),
    ],
)
def test_one_lane_may_decide_for_the_wave(before, is_one_lane):
    assert bool(errors(loop(ENDINGS["leaves when any lane wins"], before=before))) != is_one_lane


def test_a_swap_in_an_inner_loop_may_decide_the_outer_one():
    assert_as_marked(f"""
      outer:
        s_mov_b32 s4, 0
      inner:
        flat_atomic_cmpswap v4, v[8:9], v[2:3] glc
        s_add_u32 s4, s4, 1
        s_cmp_lt_u32 s4, 4
        s_cbranch_scc1 inner
        v_cmp_eq_u32 vcc, v4, v3
        s_cbranch_vccz outer {FAULT}
    """)


def test_each_loop_of_a_function_gets_its_own_finding():
    first = loop(ENDINGS["tests scc"]).replace("s_endpgm", "")
    assert_as_marked(
        first
        + loop(ENDINGS["retires by v_cmpx"]).replace("label_", "label_1").replace("s_endpgm", "")
        + first.replace("label_", "label_2")
    )


def test_a_swap_that_the_first_trip_skips():
    skipped = f"s_cmp_eq_u32 s3, 0\n s_mov_b32 s3, 1\n s_cbranch_scc1 label_0010\n {SWAPS[0]}"
    assert_as_marked(loop(ENDINGS["tests scc"], skipped, before="s_mov_b32 s3, 0"))


def test_an_exec_that_never_narrows_has_its_own_cause():
    (result,) = audit("test.s", loop("v_cmp_eq_u32 vcc, v4, v3\n s_cbranch_execnz label_0010"))
    assert [finding.cause for finding in result.findings] == ["exec-never-narrows"]
