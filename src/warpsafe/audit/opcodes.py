"""The opcodes of gfx6 to gfx12, by family. An arithmetic opcode is a stem, followed by types and qualifiers."""

import re


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


ENCODING_SUFFIX = re.compile(r"(?:_e32|_e64|_sdwa|_dpp8?)+$")
QUALIFIERS = _any_of(
    r"[biuf]\d+ (?:bf|fp|iu)\d+ ubyte\d co ci nc lo hi legacy clamp num dx9 zero iflag pk ll lh hl hh saddr rtz"
)
SCALAR_STEMS = _any_of(
    r"""abs absdiff add addc addk ashr bcnt[01] bfe bfm bitreplicate bitset[01] brev ceil cls clz ctz cvt ff[01]
    flbit floor fmaak fmac fmamk lshl lshl\d_add lshr max maximum min minimum mul mulk pack quadmask rndne sext sub
    subb trunc getpc get_pc"""
)
VECTOR_STEMS = _any_of(
    r"""add add3 addc add_lshl alignbit alignbyte and and_or ashr ashrrev bcnt bfe bfi bfm bfrev bitop3 ceil cls clz
    cos ctz cube(?:id|ma|sc|tc) cvt\w* div_fixup div_fmas div_scale dot\d(?:c|acc)? exp ffbh ffbl floor fma fmaak
    fmac fmamk (?:fma|mad)_mix(?:lo|hi)? fract frexp_exp frexp_mant interp\w* ldexp lerp log lshl lshl_add lshl_or
    lshlrev lshr lshrrev mac mad madak madmk max max3 maximum3? maximumminimum maxmin mbcnt med3 min min3 minimum3?
    minimummaximum minmax mov mqsad msad mul mullit not or or3 pack perm qsad rcp rndne rsq sad sat sin sqrt sub subb
    subbrev subrev tanh trig_preop trunc xad xnor xor xor3 accvgpr_(?:read|write|mov) (?:mfma|smfmac|wmma|swmmac)\w*"""
)
ARITHMETIC = re.compile(rf"(?:s_({SCALAR_STEMS})|v_(?:pk_|s_)?({VECTOR_STEMS}))(?:_{QUALIFIERS})*")
READS_ITS_OUTPUT = re.compile(
    r"f?mac|dot\d(?:ac)?c|addk|mulk|bitset.|smfmac.*|swmmac.*|interp.*|.*mix(?:lo|hi)|cvt_pkaccum.*"
)
HAS_CARRY_OUT = re.compile(
    r"v_(?:(?:add|sub)(?:c|b|rev|brev)?_(?:co_(?:ci_)?)?[iu]32|div_scale_.*|mad_(?:co_)?[iu]64_.*)"
)
SETS_SCC = re.compile(r"s_(?:abs|add|ashr|bcnt|bfe|lsh|max_|min_|quadmask|sub)(?!.*(?:_f\d|_nc_))")

MOVE = re.compile(r"[sv]_mov_b(?:32|64)|s_movk_i32|v_accvgpr_(?:read|write|mov)(?:_b32)?|s_wqm_b(?:32|64)")
LOGIC = re.compile(
    r"s_(not|n?and|n?or|xn?or|(?:and|or)(?:n[12]|_not[01]))(?:_(save|wr)exec)?_b(?:32|64)",
)
COMPARE = re.compile(
    r"(?:v_cmps?(x)?|s_cmpk?)_(n?(?:eq|lg|lt|le|gt|ge)|ne|f|t|tru|o|u|class)_([fiu]\d+)|s_(bitcmp[01])_(b32|b64)"
)
BRANCH = re.compile(r"s_branch|s_cbranch_(scc|vcc|exec)(0|1|z|nz)")
CALL = re.compile(r"s_(?:swappc_b64|swap_pc_i64|call_[bi]64)")
INDEXED = re.compile(r"[sv]_movrel\w+|v_swaprel_b32|s_set_gpr_idx_(?:on|idx|mode)")
CLOCK = re.compile(r"s_(?:memtime|memrealtime|getreg_b32|sendmsg_rtn_b\d+|get_barrier_state|get_waveid_in_workgroup)")
CROSS_LANE = re.compile(r"v_permlanex?\d+(?:_var)?_b32|v_writelane_b32|(?:lds|ds)_(?:param|direct)_load")
BARRIER = re.compile(r"s_barrier(?:_wait)?")
NO_EFFECT = re.compile(
    _any_of(
        r"""s_nop v_nop s_waitcnt\w* s_wait_\w+ s_delay_alu s_clause s_sleep(?:_var)? s_wakeup s_setprio s_sethalt
        s_sendmsg(?:halt)? s_setreg\w* s_round_mode s_denorm_mode s_(?:inc|dec)perflevel s_ttracedata\w* s_version
        s_icache_inv s_inst_prefetch s_set_inst_prefetch_distance s_(?:buffer_)?prefetch_\w+ s_barrier_signal(?:_var)?
        s_set_gpr_idx_off s_dcache_(?:wb|discard)\w* s_gl1_inv s_atc_probe\w* s_trap s_cbranch_cdbg\w+ v_clrexcp
        v_pipeflush buffer_wbl2 buffer_invl2 global_wb ds_nop ds_gws_\w+ exp export"""
    )
)

SIZES = _any_of(
    r"""dword(?:x\d+)? [su]?byte [su]?short [biuf]\d+ bf16 d16 hi format x xy xyz xyzw x2 num lds addtid mip pck sgn
    u?int flt"""
)
ATOMICS = _any_of("f?cmpswap swap add sub csub cond_sub sub_clamp [suf]?min [suf]?max and or xor inc dec pk_add")
MEMORY = re.compile(
    rf"(s|s_buffer|t?buffer|flat|global|scratch|image)_(load|store|atomic_{ATOMICS})(?:_{SIZES})*"
    r"|(image)_(sample|gather4h?|get_resinfo|get_lod|msaa_load|bvh)\w*"
)
LDS = re.compile(
    rf"ds_(?:(read|load|b?permute|swizzle|append|consume|ordered_count)|write|store|{ATOMICS}|rsub|mskor|wrap"
    rf"|cmpst|cmpstore|wrxchg|storexchg|condxchg32)(?:2|2st64|_2addr|_stride64|_rtn|_src2|_fi|_{SIZES})*"
)
