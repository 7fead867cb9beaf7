"""`stale-spin`: which loads a cache may answer, and which loops wait on them."""

import pytest
from audit.marks import assert_as_marked, errors

FAULT = "; <- stale-spin"
LOAD = "buffer_load_dword v2, v1, s[4:7], 0 offen"


def spin(load, also="", chip=None):
    header = f'.amdgcn_target "amdgcn-amd-amdhsa--{chip}"' if chip else ""
    return f"""{header}
      top:
        {also}
        {load}
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz top
        s_endpgm
    """


@pytest.mark.parametrize(
    ("chip", "bits", "also", "is_stale"),
    [
        ("gfx900", "", "", True),
        ("gfx900", "slc", "", True),
        ("gfx900", "glc", "", False),
        ("gfx900", "", "buffer_wbinvl1_vol", False),
        ("gfx900", "", "s_dcache_inv", True),
        ("gfx900", "", "s_waitcnt vmcnt(0)\n s_sleep 1\n s_barrier", True),
        ("gfx942", "sc0", "", True),
        ("gfx942", "sc1", "", False),
        ("gfx942", "", "buffer_inv sc0", True),
        ("gfx942", "", "buffer_inv sc0 sc1", False),
        ("gfx1010", "glc", "", True),
        ("gfx1010", "dlc", "", True),
        ("gfx1010", "glc dlc", "", False),
        ("gfx1010", "slc", "", False),
        ("gfx1010", "", "buffer_gl0_inv", True),
        ("gfx1010", "", "buffer_gl1_inv", True),
        ("gfx1010", "glc", "buffer_gl1_inv", False),
        ("gfx1010", "", "buffer_gl1_inv\n buffer_gl0_inv", False),
        ("gfx1100", "dlc", "", True),
        ("gfx1100", "glc", "", False),
        ("gfx1200", "scope:SCOPE_SE", "", True),
        ("gfx1200", "scope:SCOPE_SYS", "", False),
        ("gfx1200", "", "global_inv scope:SCOPE_SE", True),
        ("gfx1200", "", "global_inv scope:SCOPE_DEV", False),
        (None, "glc", "", False),
        (None, "glc", "s_clause 0x1", True),
        (None, "glc", "s_clause 0x1\n s_delay_alu instid0(VALU_DEP_1)", False),
    ],
)
def test_cache_bits_and_invalidates(chip, bits, also, is_stale):
    assert bool(errors(spin(f"global_load_dword v2, v[0:1], off {bits}", also, chip))) == is_stale


@pytest.mark.parametrize(
    "load",
    [
        f"tbuffer_load_format_x v2, v1, s[4:7], 0 offen format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_UINT] {FAULT}",
        f"buffer_load_dword v2, v2, s[4:7], 0 offset:8 {FAULT}",
        f"buffer_load_dwordx2 v[1:2], off, s[4:7], s3 {FAULT}",
        f"flat_load_ubyte v2, v[0:1] {FAULT}",
        f"global_load_dword v2, v[1:2], s[4:5] {FAULT}",
        f"image_load v2, v[0:1], s[8:15] dmask:0x1 unorm {FAULT}",
        f"s_load_dword s2, s[0:1], 0x0 {FAULT}\n v_mov_b32 v2, s2",
        f"buffer_wbinvl1\n s_buffer_load_dword s2, s[4:7], 0x0 {FAULT}\n v_mov_b32 v2, s2",
        "s_dcache_inv\n s_load_dword s2, s[0:1], 0x0\n v_mov_b32 v2, s2",
        "s_load_dword s2, s[0:1], 0x0 glc\n v_mov_b32 v2, s2",
        "ds_read_b32 v2, v1",
        "v_mov_b32 v2, 0\n buffer_atomic_or v2, v1, s[4:7], 0 offen glc",
        "buffer_load_dword v2, v2, s[4:7], 0 offen",
    ],
)
def test_each_kind_of_memory(load):
    assert_as_marked(spin(load))


@pytest.mark.parametrize(
    ("also", "is_stale"),
    [
        ("v_add_i32 v1, vcc, 4, v1", False),
        ("v_add_i32 v1, vcc, 4, v0", True),
        ("s_add_u32 s4, s4, 4", False),
        ("s_load_dwordx4 s[4:7], s[0:1], 0x8", True),
        ("v_add_i32 v9, vcc, 1, v9", True),
        ("buffer_store_dword v9, v1, s[4:7], 0 offen", False),
        ("buffer_store_dword v9, v1, s[4:7], 0 offen offset:256", True),
        ("buffer_atomic_add v9, v1, s[4:7], 0 offen", False),
        ("buffer_atomic_add v9, v8, s[4:7], 0 offen", True),
        ("buffer_load_dword v9, v1, s[4:7], 0 offen glc", False),
        ("buffer_load_dword v9, v8, s[4:7], 0 offen glc", True),
        ("buffer_load_dword v9, v8, s[4:7], 0 offen", True),
        ("s_branch over\n buffer_wbinvl1\n over:", True),
        ("s_add_u32 s9, s9, 1\n s_bitcmp1_b32 s9, 4\n s_cbranch_scc0 over\n buffer_wbinvl1\n over:", False),
        ("s_add_u32 s9, s9, 1\n s_cmp_gt_u32 s9, 99\n s_cbranch_scc0 on\n s_endpgm\n on:", False),
        ("s_memtime s[10:11]\n s_cmp_gt_u32 s10, s9\n s_cbranch_scc0 on\n s_endpgm\n on:", False),
        ("s_mov_b32 s9, 8\n nap:\n s_sub_u32 s9, s9, 1\n s_cmp_lg_u32 s9, 0\n s_cbranch_scc1 nap", True),
    ],
)
def test_what_else_the_loop_does(also, is_stale):
    assert_as_marked(spin(f"{LOAD} {FAULT * is_stale}", also))


LOOPS = {
    "tests the value on the next trip": f"""
        {LOAD}
      top:
        v_cmp_ne_i32 vcc, 0, v2
        s_cbranch_vccnz out
        {LOAD} {FAULT}
        s_branch top
      out:""",
    "invalidates only once the value has come": f"""
      top:
        {LOAD} {FAULT}
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz top
        buffer_wbinvl1
        s_sub_u32 s9, s9, 1
        s_cmp_lg_u32 s9, 0
        s_cbranch_scc1 top""",
    "compares with an argument that it loads again": f"""
      top:
        s_buffer_load_dword s2, s[8:11], 0x04
        {LOAD} {FAULT}
        v_readfirstlane_b32 s3, v2
        s_cmp_lt_u32 s3, s2
        s_cbranch_scc1 top""",
    "waits on a fresh word, for a cached value": f"""
      top:
        buffer_load_dword v3, v0, s[4:7], 0 offen glc
        {LOAD}
        v_cmp_ne_u32 vcc, v3, v2
        s_cbranch_vccnz top""",
    "needs both a fresh word and a cached one": f"""
      top:
        buffer_load_dword v3, v0, s[4:7], 0 offen glc
        {LOAD} {FAULT}
        v_cmp_eq_u32 s[0:1], 0, v3
        v_cmp_eq_u32 vcc, 0, v2
        s_or_b64 vcc, vcc, s[0:1]
        s_cbranch_vccnz top""",
    "waits on two words": f"""
      top:
        buffer_load_dword v3, v0, s[4:7], 0 offen {FAULT}
        {LOAD} {FAULT}
        v_cmpx_ne_u32 vcc, v3, v2
        s_cbranch_execnz top""",
    "keeps a done flag, in registers that nothing sets": f"""
      top:
        v_cmp_ne_i32 vcc, 0, v7
        s_and_saveexec_b64 s[10:11], vcc
        s_andn2_b64 s[12:13], s[12:13], exec
        s_cbranch_scc0 out
        s_and_b64 exec, s[10:11], s[12:13]
        {LOAD} {FAULT}
        v_cmp_eq_i32 vcc, 0, v2
        s_and_saveexec_b64 s[10:11], vcc
        v_mov_b32 v3, 1
        s_cbranch_execz next
        buffer_atomic_swap v3, v1, s[4:7], 0 offen glc
        v_cmp_eq_i32 vcc, 0, v3
        v_cndmask_b32 v7, v7, 1, vcc
      next:
        s_mov_b64 exec, s[10:11]
        s_branch top
      out:""",
    "reloads what its swap expects": f"""
      top:
        {LOAD}
        v_mov_b32 v5, v2
        v_add_f32 v4, 1.0, v2
        buffer_atomic_cmpswap v[4:5], v1, s[4:7], 0 offen glc
        v_cmpx_ne_u32 vcc, v4, v2
        s_cbranch_execnz top""",
    "has no way out, whatever it reads": f"""
      top:
        {LOAD}
        s_branch top""",
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop_shapes(name):
    assert_as_marked(LOOPS[name])
