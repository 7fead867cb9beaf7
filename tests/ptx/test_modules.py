"""Whole PTX modules: written by hand, by clang, and inside what nvcc has built."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import findings, kernel_of, run

import warpsafe
from warpsafe.frontends import read_kernels
from warpsafe.frontends.ptx.binaries import fatbins
from warpsafe.frontends.ptx.names import parameter_types, source_name
from warpsafe.frontends.source import Source

BUILT = Path(__file__).with_name("built")
VOLTA = "nvidia-volta"


def module(body, before="", after="", parameters=".param .u64 data, .param .u32 n"):
    """The body starts on line 5, with `t` the thread, `p` the buffer, and `own` the thread's word in it."""
    head = f".version 8.0\n.target sm_80\n.address_size 64\n{before} .visible .entry k({parameters})"
    registers = ".reg .b32 t, m, r<9>; .reg .b64 p, own, d<9>; .reg .pred q<4>;"
    start = "mov.u32 t, %tid.x; ld.param.u64 p, [data]; ld.param.u32 m, [n]; mad.wide.u32 own, t, 4, p;"
    return f"{head} {{ {registers} {start}\n{body}\n}} {after}"


def values(body, threads=4, **parts):
    return run(module(body, **parts), "ptx", group_size=threads, target=VOLTA, data=np.arange(8, dtype=np.int32))[
        "data"
    ]


def found(body, threads=64, n=0, **parts):
    return findings(module(body, **parts), VOLTA, groups=1, group_size=threads, args={"data": "int[64]", "n": n})


PROGRAM = """
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct Span { float *data; short length; char step; double scales[2]; };
__attribute__((constant)) int weights[4] = {1, 2, 3};
__device__ int calls;
__device__ __attribute__((noinline)) Span doubled(Span span) { span.length *= 2; return span; }
__device__ int next(int x) { return x + 1; }
__device__ int square(int x) { return x * x; }
__device__ int (*steps[2])(int) = {next, square};
namespace demo {
template <class T, int N> __global__ void mix(Span span, T *out, unsigned long long pick) {
    __attribute__((shared)) T tile[N];
    int t = __nvvm_read_ptx_sreg_tid_x(), own[4];
    for (int i = 0; i < 4; ++i) own[i] = weights[i] * t;
    tile[t] = span.data[t] * span.scales[pick];
    if (SYNC) __syncthreads();
    T *either = t % 2 ? &tile[N - 1 - t] : &span.data[0];
    out[t] = *either + own[t % 4] + doubled(span).length + steps[pick](span.step);
    __nvvm_atom_add_gen_i(&calls, 1);
}
template __global__ void mix<float, 8>(Span, float *, unsigned long long);
}
"""


def by_clang(folder, *flags):
    (folder / "mix é.cu").write_text(PROGRAM)
    clang = [sys.executable, "-m", "ziglang", "clang", "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80"]
    command = [*clang, "-nocudainc", "-nocudalib", "-w", "-S", *flags, folder / "mix é.cu", "-o", folder / "mix.ptx"]
    subprocess.run(command, check=True)
    return folder / "mix.ptx"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_module_from_clang_computes_what_its_source_says(tmp_path, level):
    kernel = kernel_of(text := by_clang(tmp_path, level, "-DSYNC=1").read_text(), "ptx")
    assert kernel.name == "demo::mix<float, 8>"
    fields = [("data", "u8"), ("length", "i2"), ("step", "i1"), ("scales", "f8", 2)]
    span = np.array((0, 5, 3, (0, 10)), np.dtype(fields, align=True))[()]
    given = {"param_0.at0": np.arange(8, dtype=np.float32), "param_1": "float[8]", "param_2": 1}
    left = run(text, "ptx", group_size=8, target=VOLTA, param_0=span, **given)
    assert left["param_1"].tolist() == [t % 2 * 10 * (7 - t) + [1, 2, 3, 0][t % 4] * t + 10 + 9 for t in range(8)]
    assert left["calls"] == 8


def test_a_finding_has_the_sources_lines_and_names(tmp_path):
    path = by_clang(tmp_path, "-O2", "-gline-directives-only", "-DSYNC=0")
    args = {"param_0.at0": "float[8]", "param_1": "float[8]", "param_2": 1}
    report = warpsafe.check(path, groups=1, group_size=8, args=args, targets=VOLTA)
    (race,) = (each for each in report.findings if each.kind == "data-race")
    assert {(Path(each.file).name, each.line) for each in race.locations} == {("mix é.cu", 16), ("mix é.cu", 19)}
    assert "`tile[" in race.message


def test_without_lines_a_finding_points_into_the_ptx():
    report = warpsafe.check(module("\nst.global.u32 [own+4], t;"), groups=1, group_size=4, args={"data": "int[4]"})
    assert [each.locations[0].line for each in report.findings if each.cause == "past-the-end"] == [6]


def test_inlined_code_has_its_callers_and_a_header_has_the_users_line():
    body = """.loc 1 7 3
    .loc 1 2 9, function_name $L0, inlined_at 1 7 3
    .loc 2 400 1, function_name $L1, inlined_at 1 2 9
    st.global.u32 [own], t;"""
    files = '.file 1 "/src/a.cu"\n.file 2 "/usr/local/cuda/bin/../targets/x86_64-linux/include/sm_30_intrinsics.hpp"'
    (store,) = (x for x in kernel_of(module(body, after=files), "ptx").function.instructions() if x.op.name == "STORE")
    assert (str(store.position), str(store.position.caller)) == ("/src/a.cu:2", "/src/a.cu:7")


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        ("setp.lt.u32 q0, t, 2; @q0 ret; @!q0 st.u32 [own], 9;", "", [0, 1, 9, 9]),
        ("{ L: add.u32 r0, t, 1; } { bra L; mov.u32 r0, 0; L: } st.u32 [own], r0;", "", [1, 2, 3, 4]),
        ("all: .branchtargets a, b, a, b; brx.idx t, all; a: st.u32 [own], 7; b: ret;", "", [7, 1, 7, 3]),
        (
            "call f, (t); st.u32 [own], 9;",
            ".func f(.reg .b32 x) { .reg .pred q; setp.eq.u32 q, x, 1; @q exit; }",
            [9, 1, 9, 9],
        ),
        (
            "call (r0), f, (t, 5); st.u32 [own], r0;",
            ".func (.reg .b32 y) f(.reg .b32 a, .reg .b32 b) { mul.lo.u32 y, a, b; }",
            [0, 5, 10, 15],
        ),
        ("ld.const.u32 r0, [c+4]; st.u32 [own], r0;", ".const .u32 b = 1, c[] = {0x10, 010};", [8] * 4),
        (
            "mov.u32 r0, c; mad.lo.u32 r0, t, 4, r0; ld.const.u32 r1, [r0]; st.u32 [own], r1;",
            ".const .s32 c[4] = {-1, 5};",
            [-1, 5, 0, 0],
        ),
        (
            ".local .b32 a[4]; mov.u32 r0, a; mad.lo.u32 r0, t, 4, r0; st.local.u32 [r0], 6; ld.local.u32 r1, [r0];"
            "st.u32 [own], r1;",
            "",
            [6] * 4,
        ),
        # A shared address of 32 bits, which may be either of two, also once it has gone through memory.
        (
            "st.shared.u32 [a], 4; st.shared.u32 [b], 5; mov.u32 r0, a; mov.u32 r1, b; setp.eq.u32 q0, t, 0;"
            "selp.u32 r2, r0, r1, q0; st.u32 [own], r2; ld.u32 r3, [own]; ld.shared.u32 r4, [r3]; st.u32 [own], r4;",
            ".shared .u32 a, b;",
            [4],
        ),
    ],
)
def test_control_flow_and_variables(body, before, expected):
    assert values(body, len(expected), before=before)[: len(expected)].tolist() == expected


def test_a_bom_and_crlf_change_nothing():
    text = "\ufeff" + module("st.u32 [own], 3; // é\n/* ; */").replace("\n", "\r\n")
    assert run(text, "ptx", group_size=2, target=VOLTA, data=np.zeros(2, np.int32))["data"].tolist() == [3, 3]


def test_arguments_get_the_types_of_their_uses():
    body = """ld.param.u64 d0, [s+8]; ld.param.u64 d1, [skip]; cvta.to.global.u64 d2, d0; add.u64 d3, d1, d2;
    ld.param.b32 r0, [s]; ld.global.b32 r1, [d3]; add.f32 r2, r0, r1; setp.lt.u32 q0, t, m; @q0 st.u16 [own], t;"""
    parameters = ".param .u64 data, .param .u32 n, .param .align 8 .b8 s[16], .param .u64 skip"
    kernel = kernel_of(module(body, parameters=parameters), "ptx")
    assert {x.name: (x.dtype, x.size) for each in kernel.arguments for x in each.members} == {
        **{"data": ("int16", None), "n": ("uint32", 4), "skip": ("int64", 8)},
        **{"s.at0": ("float32", 4), "s.at8": ("float32", None)},
    }


def test_a_launch_is_guessed():
    guarded = "mov.u32 r0, %ctaid.x; mov.u32 r1, %ntid.x; mad.lo.s32 r2, r0, r1, t; setp.ge.s32 q0, r2, m; @q0 ret;"
    write = "mul.wide.s32 d0, {}, 4; add.s64 d1, p, d0; st.global.u32 [d1], r2;"
    assert findings(module(guarded + write.format("r2")), VOLTA) in ("pass", "proved")
    assert "data-race" in findings(module(guarded + write.format("t")), VOLTA)


VOLATILE_SUM = "ld.volatile.u32 r0, [own+4]; st.volatile.u32 [own], r0;"
SHUFFLED = "and.b32 r0, t, 15; mad.wide.u32 d0, r0, 4, p; ld.u32 r1, [d0]; shfl.sync.bfly.b32 r2, r1, {}, 31, -1;"


@pytest.mark.parametrize(
    ("body", "threads", "expected"),
    [
        ("ld.u32 r0, [p]; st.u32 [own], t;", 64, ""),
        ("ld.u32 r0, [own+4]; st.u32 [own], t;", 64, "out-of-bounds/past-the-end"),
        ("ld.u32 r0, [p]; setp.le.u32 q0, t, m; @q0 st.u32 [own], r0;", 64, ""),
        ("ld.u32 r0, [p]; setp.le.u32 q0, t, 1; @q0 st.u32 [own], r0;", 64, "data-race"),
        ("ld.u32 r0, [p]; setp.eq.u32 q0, t, 0; selp.u32 r1, r0, 0, q0; st.u32 [own], r1;", 64, ""),
        ("ld.u32 r0, [p]; setp.eq.u32 q0, t, 0; selp.u32 r1, 0, r0, q0; st.u32 [own], r1;", 64, "data-race"),
        ("ld.u32 r0, [p]; setp.eq.u32 q0, t, 0; @q0 st.u32 [p], r0; @!q0 st.u32 [own], r0;", 64, "data-race"),
        (
            "ld.u32 r0, [p]; setp.eq.u32 q0, t, 0; setp.ge.s32 q1, r0, 0; and.pred q2, q1, q0; @q2 st.u32 [p], 1;",
            64,
            "",
        ),
        # The second warp computes what nobody stores; in the first, lane 16 hands its value to lane 0, or to 24.
        (SHUFFLED.format(16) + "bar.warp.sync -1; setp.lt.u32 q0, t, 16; @q0 st.u32 [d0], r2;", 64, ""),
        (SHUFFLED.format(16) + "setp.lt.u32 q0, t, 16; @q0 st.u32 [d0], r2;", 64, "data-race"),
        (SHUFFLED.format(8) + "setp.lt.u32 q0, t, 16; @q0 st.u32 [d0], r2;", 64, ""),
        ("setp.eq.u32 q0, t, 0; @!q0 mov.u32 r0, 1; st.u32 [own], r0;", 32, "uninitialized-read/never-written"),
        ("mad.wide.u32 d0, t, 8, p; st.v2.u32 [d0], {t, r0};", 32, "~uninitialized-read/never-written"),  # padding
        (VOLATILE_SUM, 32, "data-race"),
        (f"// begin inline asm\n{VOLATILE_SUM}\n// end inline asm", 32, ""),
        ("setp.eq.u32 q0, t, 9; @q0 trap; st.u32 [own], t;", 32, "wrong-result/assertion"),
        ("setp.lt.u32 q0, t, 32; @q0 bar.sync 0; st.u32 [own], t;", 64, "barrier-divergence"),
    ],
)
def test_findings(body, threads, expected):
    result = found(body, threads)
    assert expected in result if expected else result in ("pass", "proved")


@pytest.mark.parametrize(
    ("body", "before", "message"),
    [
        (
            "tex.1d.v4.s32.s32 {r0, r1, r2, r3}, [p, {t}];",
            "",
            ":5: the PTX instruction `tex.1d.v4.s32.s32`, unless `warpsafe run` makes the texture, is not",
        ),
        (
            ".loc 1 30 1\nmov.u32 r0, %smid;",
            '.file 1 "a.cu"\n',
            r"a.cu:30: the PTX register `%smid` is not modelled \(<source>:7\)",
        ),
        ("call malloc;", "", ":5: allocation on the device is not modelled"),
        ("call _Z5otheri;", "", ":5: a call of `other`, which has no body here, is not"),
        ("call f;", ".func f() { call f; }", ":4: recursion is not modelled, and `f` calls itself"),
        (
            "ld.global.u64 d0, [b];",
            ".global .u32 a; .global .u64 b = generic(a);",
            r"`b`, a variable that starts with `generic\(a\)`",
        ),
        ("ld.global.u32 r0, [a];", ".extern .global .u32 a;", "`a`, a variable that this module does not define"),
        ("bra nowhere;", "", ":5: there is no label `nowhere`"),
        ("add.u32 r0, r1, typo;", "", ":5: `typo` is not declared"),
        ("add.u32 r0, r1;", "", ":5: the PTX instruction `add.u32` with these operands"),
        ("{", "", ":4: the body of `k` has no end"),
        ("", "nonsense;", ":4: cannot read `nonsense` as PTX"),
        (".reg .b32 many<999999>;", "", ":5: a kernel of over 300,000 statements"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(body, before, message):
    with pytest.raises(warpsafe.InputError, match=message):
        warpsafe.check(module(body, before))


@pytest.mark.parametrize(("file", "may_tear"), [("/src/a.cu", True), ("/usr/local/cuda/include/cub/a.cuh", False)])
def test_a_vector_may_tear_except_in_nvidias_libraries(file, may_tear):
    body = """.loc 1 1 1
    mov.u32 r0, %ctaid.x; setp.eq.u32 q0, r0, 0; @q0 st.relaxed.gpu.v2.u32 [p], {1, 1};
    ld.relaxed.gpu.v2.u32 {r1, r2}, [p]; setp.ne.u32 q1, r1, r2; @q1 trap;"""
    text = module(body, after=f'.file 1 "{file}"')
    result = findings(text, VOLTA, groups=2, group_size=1, args={"data": "int[2]"}, exhaustive=True)
    assert ("assertion" in result) == may_tear


@pytest.mark.parametrize(("file", "may_tear"), [("/src/a.cu", True), ("/usr/local/cuda/include/cub/a.cuh", False)])
def test_so_may_one_of_16_bytes(file, may_tear):
    body = """.loc 1 1 1
    mov.u32 r0, %ctaid.x; setp.eq.u32 q0, r0, 0; @q0 st.relaxed.gpu.v2.u64 [p], {1, 1};
    ld.relaxed.gpu.v2.u64 {d1, d2}, [p]; setp.ne.u64 q1, d1, d2; @q1 trap;"""
    text = module(body, after=f'.file 1 "{file}"')
    assert ("assertion" in findings(text, VOLTA, groups=4, group_size=1, args={"data": "long[2]"})) == may_tear
    explored = findings(text, VOLTA, groups=2, group_size=1, args={"data": "long[2]"}, exhaustive=True)
    assert explored == ("wrong-result/assertion" if may_tear else "inconclusive")


def test_a_kernel_that_only_prints_is_not_taken_for_one_that_is_compiled_out():
    def verdict(body):
        return warpsafe.check(module(body), language="ptx", groups=1, group_size=1, targets=[VOLTA]).results[0].verdict

    assert (verdict("call vprintf, (p, p);"), verdict("")) == ("proved", "inconclusive")


def test_a_damaged_module_is_read_or_refused(tmp_path):
    words, random = re.split(r"(\W)", by_clang(tmp_path, "-O2", "-DSYNC=1").read_text()), np.random.default_rng(1)
    places, refused = [at for at, word in enumerate(words) if word.strip()], 0
    for at, other in random.choice(places, (150, 2)):
        try:
            read_kernels(Source("k.ptx", "".join([*words[:at], words[other] * (other % 2), *words[at + 1 :]]).encode()))
        except warpsafe.InputError:
            refused += 1
    assert 50 < refused < 150


@pytest.mark.parametrize(
    ("symbol", "name", "types"),
    [
        ("plain", "plain", []),
        ("_Z4copyPfPKfS_j", "copy", ["*float32", "*float32", "*", "uint32"]),
        ("_ZN2ns3sumIdLi256ELb1EEEvPT_4Spanx", "ns::sum<double, 256, true>", ["*", "", "int64"]),
        ("_ZN12_GLOBAL__N_14fillEPPi", "fill", ["*uint64"]),
        ("_Z4scanIN3cub3SumEEvT_", "scan<...>", []),
        ("_ZZN2ns1kIfLi128EEEvPT_E4tile_0", "tile", []),
    ],
)
def test_names_and_types_from_symbols(symbol, name, types):
    assert (source_name(symbol), parameter_types(symbol)) == (name, types)


def test_each_target_runs_the_newest_ptx_that_it_can():
    targets = ["nvidia-pascal", "A100", "H100"]
    report = warpsafe.check(
        BUILT / "zstd.fatbin", groups=1, group_size=64, args={"param_0": "int[65]"}, targets=targets
    )
    assert [(each.verdict, each.compiled_as) for each in report.results] == [
        ("unsupported", "PTX for sm_61"),
        ("fail", "PTX for sm_75"),
        ("proved", "PTX for sm_90"),
    ]


def test_a_fatbin_is_found_inside_a_program():
    program = b"\x7fELF" + bytes(60) + (BUILT / "lz4.fatbin").read_bytes() + bytes(9)
    report = warpsafe.check(program, groups=1, group_size=64, args={"param_0": "int[65]"}, targets=VOLTA)
    assert [(each.kind, each.locations[0].line) for each in report.findings] == [("data-race", 9)]


@pytest.mark.parametrize("name", ["zstd", "lz4"])
def test_a_cut_or_damaged_fatbin_is_refused(name):
    whole = (BUILT / f"{name}.fatbin").read_bytes()
    payload = next(fatbins(name, whole))[0].payload
    for content in (whole[:-9], whole.replace(payload, b"\xff" * len(payload))):
        with pytest.raises(warpsafe.InputError, match="damaged"):
            warpsafe.check(content)


def test_machine_code_alone_is_refused_with_the_cure():
    with pytest.raises(warpsafe.InputError, match=r"holds machine code, but no PTX; .*code=compute_80"):
        warpsafe.check(BUILT / "machine.fatbin")
