import json
from dataclasses import replace

import pytest

import warpsafe
from warpsafe.errors import InputError
from warpsafe.frontends import Source, read_kernels
from warpsafe.inputs.checking import search_guessed
from warpsafe.judge import Premise, Verdict
from warpsafe.launch import Request, describe, expectation
from warpsafe.launch.coverage import landmarks, writes_nothing
from warpsafe.search import Options, Replay
from warpsafe.targets import default_targets, find_target

MACROS = """
#define G get_global_id
#define L get_local_id
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
"""
MATMUL = """(global const float *A, global const float *B, global float *C, int n) {
    local float a[SIDE][SIDE], b[SIDE][SIDE];
    float sum = 0;
    for (int t = 0; t < n / SIDE; t++) {
        a[L(1)][L(0)] = A[G(1) * n + t * SIDE + L(0)];
        b[L(1)][L(0)] = B[(t * SIDE + L(1)) * n + G(0)];
        SYNC;
        for (int i = 0; i < SIDE; i++) sum += a[L(1)][i] * b[i][L(0)];
        SECOND_BARRIER;
    }
    C[G(1) * n + G(0)] = sum;
}"""
TREE = """(global const float *in, global float *out) {
    local float s[LANES];
    s[L(0)] = in[G(0)];
    for (int k = LANES / 2; k; k /= 2) {
        SYNC;
        if (L(0) < k) s[L(0)] += s[L(0) + k];
    }
    if (L(0) == 0) out[get_group_id(0)] = s[0];
}"""
SCALE = """(global const float *in, global float *out, int n) {
    if (G(0) < n) out[G(0)] = 2 * in[G(0)];
}"""
LOCK = """(global const int *key, global int *locks) {
    while (atomic_cmpxchg(&locks[key[G(0)]], 0, 1)) {}
    atomic_xchg(&locks[key[G(0)]], 0);
}"""
SUITED = {
    "matmul": MATMUL.replace("SIDE", "8").replace("SECOND_BARRIER", "SYNC"),
    "tree": TREE.replace("LANES", "64"),
    "transpose in strips": """(global const float *in, global float *out, int w, int h) {
        local float tile[32][33];
        int x = get_group_id(0) * 32, y = get_group_id(1) * 32;
        for (int j = L(1); j < L(1) + 32; j += 8) tile[j][L(0)] = in[(y + j) * w + x + L(0)];
        SYNC;
        for (int j = L(1); j < L(1) + 32; j += 8) out[(x + j) * h + y + L(0)] = tile[L(0)][j];
    }""",
    "stencil with no bounds test": """(global const float *a, global float *b, int w, int h) {
        int x = G(0), y = G(1), i = y * w + x;
        if (x == 0 || y == 0 || x == w - 1 || y == h - 1) b[i] = a[i];
        else b[i] = a[i - w] + a[i + w];
    }""",
    "scatter of pairs": """(global const int *to, global int *out) {
        out[to[2 * G(0)]] = G(0);
        out[to[2 * G(0) + 1]] = G(0);
    }""",
    "sparse rows": """(global const int *starts, global float *values, int rows) {
        if (G(0) < rows) for (int j = starts[G(0)]; j < starts[G(0) + 1]; j++) values[j] *= 2;
    }""",
    "bitonic step": """(global int *a, int j, int k) {
        int i = G(0), other = i ^ j;
        if (other > i && a[i] != a[other] && ((i & k) == 0) == (a[i] > a[other])) {
            int t = a[i]; a[i] = a[other]; a[other] = t;
        }
    }""",
    "few channels": """(global int *out, int channels) {
        for (int c = 0; c < channels; c++) out[3 * G(0) + c] = G(0);
    }""",
    "data that indexes a small table": """(global const int *digits, global int *out) {
        local int bins[10];
        if (L(0) < 10) bins[L(0)] = 0;
        SYNC;
        atomic_inc(&bins[digits[G(0)]]);
    }""",
    "table whose empty slots are -1": """(global int *table, uint size) {
        for (uint slot = G(0) % size; atomic_cmpxchg(&table[slot], -1, G(0)) != -1;) slot = (slot + 1) % size;
    }""",
    "parameters in a struct": """(global float *a, struct { float scale; int n, mode; } p) {
        if (G(0) < p.n && p.mode == 3)
            a[G(0)] *= p.scale;
    }""",
    "a resolution in floats": """(global int *a, float2 size) {
        a[G(1) * (int)size.x + G(0)] += 1;
    }""",
    "an index computed in floats": """(global int *a, float2 size) {
        float x = G(0), y = G(1);
        a[(int)(y * size.x + x)] += 1;
    }""",
    "bins between two floats": """(global const float *x, global int *out, float low, float high) {
        int bins[8] = {0};
        out[G(0)] = bins[(int)((x[G(0)] - low) / (high - low) * 8)];
    }""",
    "rows of groups, whose lanes lie along x": """(global int *a, int n) {
        local int s[64];
        s[L(0)] = a[get_group_id(1) * n + L(0)];
        SYNC;
        a[get_group_id(1) * n + L(0)] = s[L(0) ^ 1];
    }""",
    "a group size that only a constant tells": """(global int *out) {
        local int s[6 * 192];
        for (int i = 0; i < 6; i++) s[L(0) + i * 192] = L(0);
        SYNC;
        out[G(0)] = s[L(0)] + s[1151];
    }""",
    "sizes that must agree": """(global int *a, int m, int n, int k) {
        if (m == 3 * n && n > 20 && k % 32 == 7)
            a[G(0)] = 1;
    }""",
    "an assertion about a size": """(global int *a, int n) {
        assert(n % 48 == 0 && n > 0);
        a[G(0)] = n;
    }""",
    "counts in a texture": """(read_only image2d_t counts, global int *out) {
        for (uint i = 0; i < read_imageui(counts, (int2)(G(0), 0)).x; i++)
            out[G(0)] += 1;
    }""",
    "a tile for each row": """(global int *a) {
        local int s[64];
        s[L(0)] = a[G(1) * 4096 + G(0)];
        SYNC;
        a[G(1) * 4096 + G(0)] = s[63 - L(0)];
    }""",
    "rows that are named": """(global int *a) {
        local int s[2][64];
        if (L(1) == 1) s[0][L(0)] = a[G(0)];
        if (L(1) == 2) s[1][L(0)] = a[G(0)];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (L(1) == 0) a[G(0)] = s[0][L(0)] + s[1][L(0)];
    }""",
    "an image larger than the launch": """(write_only image2d_t out, global int *done) {
        write_imagef(out, (int2)(G(0), 4 * G(1)), (float4)1);
        done[G(1) * get_global_size(0) + G(0)] = 1;
    }""",
    "a task for one lane": "(global int *a, int n) { a[0] = n; }",
    "no use of the group's id": """(global int *out) { out[L(0)] = L(0); }""",
}
FAULTY = {
    "barrier missing between trips": ("data-race", MATMUL.replace("SIDE", "16").replace("SECOND_BARRIER", "")),
    "lock for each key": ("hang", LOCK),
    "return before a barrier": (
        "barrier-divergence",
        """(global int *a, int n) {
            if (G(0) >= n) return;
            SYNC;
            a[G(0)] = 1;
        }""",
    ),
    "groups add to one total": (
        "data-race",
        "(global const int *a, global int *total) { if (L(0) == 0) *total += a[G(0)]; }",
    ),
    "a store on the line of its test": (
        "data-race",
        "(global const int *a, global int *most) { if (a[G(0)] > *most) *most = a[G(0)]; }",
    ),
    "behind a bounds test in floats": (
        "data-race",
        """(global int *a, float width) {
            if ((float)G(0) >= width) return;
            a[0] += 1;
        }""",
    ),
    "a chosen column": (
        "data-race",
        "(global int *a, int column) { if (G(0) == column) a[0] += G(1); }",
    ),
    "behind a mode": (
        "data-race",
        """(global int *a, int mode) {
            if (mode == 7)
                a[0] += G(0);
        }""",
    ),
    "behind data in place": (
        "data-race",
        """(global int *a) {
            if (a[G(0)] > a[G(0) + 1])
                a[G(0)] = a[G(0) + 1];
        }""",
    ),
    "past a shared array": (
        "out-of-bounds",
        "(global int *out) { local int s[128]; s[L(0)] = 1; SYNC; out[G(0)] = s[L(0) + 1]; }",
    ),
}
DOUBTFUL = {
    "addresses that the host stored": "(global const ulong *rows) { ((global int *)rows[0])[G(0)] = 1; }",
    "an image larger than any guess": """(write_only image2d_t out) {
        write_imagef(out, (int2)(G(0), 4096 * G(1)), (float4)1);
    }""",
}


def kernel_of(text):
    (kernel,) = read_kernels(Source("guess.cl", f"{MACROS}kernel void k{text}".encode()))
    return kernel


def check(kernel, request=None, options=None, expect=None, targets=None):
    traits = [target.traits(kernel.language) for target in targets or [find_target("amd-gcn")]]
    return search_guessed(kernel, request or Request(), traits, options or Options(), expect)


@pytest.mark.parametrize("name", SUITED)
def test_a_correct_kernel_runs_to_its_last_access_with_no_finding(name):
    results = check(kernel_of(SUITED[name]), targets=default_targets())
    assert {(outcome.verdict, outcome.faults) for outcome in results.outcomes} == {(Verdict.PASS, ())}
    lines = f"{MACROS}{SUITED[name]}".splitlines()
    assert max(position.line for position in results.reached) == max(
        number for number, line in enumerate(lines, 1) if "[" in line
    )


@pytest.mark.parametrize("name", FAULTY)
def test_a_real_fault_stays_an_error(name):
    kind, text = FAULTY[name]
    (outcome,) = check(kernel_of(text)).outcomes
    assert outcome.verdict is Verdict.FAIL
    assert kind in {fault.kind for fault in outcome.faults if fault.is_error}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_what_only_the_guess_caused_is_a_warning(name):
    (outcome,) = check(kernel_of(DOUBTFUL[name])).outcomes
    assert outcome.verdict is Verdict.PASS
    assert [(fault.is_error, Premise.GUESS in fault.premises) for fault in outcome.faults] == [(False, True)]


BY_WIDTH = """(global int *a, int width) {
    local int s[128];
    int blocks = (width + 127) / 128;
    s[L(0)] = a[G(0)];
    if (blocks > 20) { SYNC;
    } else if (blocks == 3) { BARRIER_FOR_THREE;
    } else if (blocks == 2) { SYNC;
    } else { SYNC; }
    a[G(0)] = s[127 - L(0)];
}"""


def test_barriers_that_exclude_each_other_are_all_reached():
    kernel = kernel_of(BY_WIDTH.replace("BARRIER_FOR_THREE", "SYNC"))
    results = check(kernel)
    assert landmarks(kernel).keys() <= results.reached
    assert results.outcomes[0].verdict is Verdict.PASS


def test_a_fault_in_a_further_launch_is_reported_with_that_launch_and_replays():
    kernel = kernel_of(BY_WIDTH.replace("BARRIER_FOR_THREE", "atomic_inc(a + 4096)"))
    results = check(kernel)
    (fault,) = results.outcomes[0].faults
    assert (fault.is_error, fault.kind) == (True, "data-race")
    assert 256 < int(describe(kernel, results.launch).args["width"]) <= 384
    again = check(kernel, options=Options(replay=Replay.parse(fault.replay)))
    assert fault.key in {each.key for each in again.outcomes[0].faults if each.is_error}


def test_a_texture_of_floats_is_filled_with_floats():
    kernel = kernel_of(
        "(read_only image2d_t in, global float *out) { out[G(0)] = read_imagef(in, (int2)(G(0), 0)).x; }"
    )
    assert describe(kernel, check(kernel).launch).args["in"].startswith("float[")


def test_a_barrier_that_takes_several_subgroups_is_reached():
    kernel = kernel_of("""(global int *out) {
        local int sums[32];
        if (L(0) % 32 == 0) sums[L(0) / 32] = 1;
        if (get_local_size(0) > 32)
            SYNC;
        if (L(0) == 0) out[get_group_id(0)] = sums[0];
    }""")
    assert landmarks(kernel).keys() <= check(kernel).reached


def test_an_atomic_behind_particular_data_is_reached():
    kernel = kernel_of("(global int *state, global int *count) { if (state[G(0)] == 77777) atomic_inc(count); }")
    assert landmarks(kernel).keys() <= check(kernel).reached


def test_the_launch_spans_subgroups_and_groups():
    launch = check(kernel_of(SCALE)).launch
    assert launch.group_size[0] > 64
    assert launch.groups[0] > 1


def test_a_group_is_large_only_if_the_kernel_needs_it():
    assert check(kernel_of(TREE.replace("LANES", "512"))).launch.group_size == (512, 1, 1)


def test_the_launch_fits_what_the_user_gave():
    kernel = kernel_of(SCALE)
    request = Request(None, (32,), {"n": "1000", "in": "float[1000]:iota"})
    results = check(kernel, request, expect=expectation(kernel, ["out[999] == 1998"]))
    assert results.outcomes[0].verdict is Verdict.PASS
    assert (results.launch.groups, results.launch.group_size) == ((32, 1, 1), (32, 1, 1))


def test_a_guessed_size_does_not_overrun_the_users_buffer():
    for text, args in [
        ("(global int *out) { out[G(0)] = 1; }", {"out": "int[100]"}),
        (TREE.replace("LANES", "64"), {"out": "float[1]"}),
    ]:
        assert check(kernel_of(text), Request(args=args)).outcomes[0].faults == ()


def test_the_users_own_data_is_not_excused():
    kernel = kernel_of("(global const int *to, global int *out) { out[to[G(0)]] = G(0); }")
    assert check(kernel, Request(args={"to": "int[64]:3"})).outcomes[0].verdict is Verdict.FAIL


def test_a_wrong_argument_is_still_refused():
    with pytest.raises(InputError, match="did you mean `out`"):
        check(kernel_of(SCALE), Request(args={"outt": "float[4]"}))


def test_a_replay_guesses_the_same_arguments():
    kernel = kernel_of(LOCK)
    first = check(kernel, targets=default_targets(), options=Options(seed=3))
    (fault,) = next(outcome.faults for outcome in first.outcomes if outcome.target == "amd-gcn")
    replay = Replay.parse(fault.replay)
    again = check(kernel, options=Options(replay=replay), targets=[find_target(replay.target)])
    assert [(other.key, other.is_error) for other in again.outcomes[0].faults] == [(fault.key, True)]
    sizes = {"groups": first.launch.groups, "group_size": first.launch.group_size}
    assert describe(kernel, replace(again.launch, **sizes)) == describe(kernel, first.launch)


def test_groups_of_one_lane_are_not_excused_by_running_only_one():
    source = (
        "#version 450\nlayout(binding = 0) buffer B { uint sum; };\nvoid main() { sum += gl_GlobalInvocationID.x; }"
    )
    (kernel,) = read_kernels(Source("guess.comp", source.encode()))
    assert check(kernel).outcomes[0].verdict is Verdict.FAIL


def test_floats_that_pick_a_cell_are_not_filled_with_integers():
    kernel = kernel_of("(global const float *x, global int *bins) { atomic_inc(bins + (int)(x[G(0)] * 8)); }")
    launch = check(kernel).launch
    data = launch.bytes_at(launch.bindings["x"])
    assert {int(8 * x) for x in memoryview(bytes(data)).cast("f")} == set(range(8))


def test_a_test_that_one_lane_makes_for_its_group_is_passed():
    kernel = kernel_of("""(global int *out, int used, int room) {
        local int is_full;
        if (L(0) == 0) is_full = used > room + 1000;
        SYNC;
        if (is_full) atomic_inc(out);
    }""")
    assert landmarks(kernel).keys() <= check(kernel).reached


def test_a_result_behind_particular_data_is_written():
    kernel = kernel_of("(global int *out, global const int *tags) { if (~tags[G(0)] >= 0) out[G(0)] = 1; }")
    assert not writes_nothing(kernel, check(kernel).reached)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("kernel void k(global int *a, long n) { a[get_global_id(0) * n] = 1; }", {"args": {"n": 1 << 24}}),
        (
            """#version 450
            #extension GL_KHR_shader_subgroup_basic : require
            layout(local_size_x = 64) in;
            layout(constant_id = 0) const uint WIDTH = 32;
            layout(binding = 0) buffer Out { uint result[]; };
            shared uint sums[64 / WIDTH];
            void main() {
                if (subgroupElect()) sums[gl_SubgroupID] = 1u;
                barrier();
                result[gl_GlobalInvocationID.x] = sums[0];
            }""",
            {},
        ),
    ],
    ids=["a size beyond growth", "a default subgroup size"],
)
def test_what_a_real_launch_would_avoid_is_a_warning(source, options):
    findings = warpsafe.check(source, targets="intel", **options).findings
    assert {(each.severity, each.premises) for each in findings} == {("warning", ("guess",))}


def test_a_word_that_a_larger_group_would_write_is_no_error():
    source = """kernel void k(global int *a) {
        local int s[100]; int rank = get_local_id(1) * get_local_size(0) + get_local_id(0);
        if (rank % 3 == 0 && rank < 300) s[rank / 3] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_group_id(0) * 4096 + rank] = s[99]; }"""
    assert warpsafe.check(source, targets="intel").ok


def test_atomics_in_shared_memory_call_for_no_second_group():
    source = """kernel void k(global int *a) {
        local int n; if (get_local_id(0) == 0) n = 0; barrier(CLK_LOCAL_MEM_FENCE);
        a[get_local_id(0)] = atomic_inc(&n); }"""
    (result,) = warpsafe.check(source, targets="intel").results
    assert (result.findings, result.launch.groups) == ((), (1,))


@pytest.mark.parametrize(
    ("wait", "hangs"),
    [
        ("if (blockIdx.x + threadIdx.x == 0) while (!atomicAdd_system(a, 0));", False),
        ("if (blockIdx.x + threadIdx.x == 0) while (!atomicAdd(a, 0));", True),
        ("while (atomicExch_system(a, 1));", True),
    ],
)
def test_a_wait_may_be_for_another_gpu(wait, hangs):
    (result,) = warpsafe.check(f"__global__ void k(int *a) {{ {wait} }}", targets="nvidia-volta").results
    assert [(each.kind, each.severity) for each in result.findings] == [("hang", "error")] * hangs
    assert ("min(a) >= 1" in result.assumes) != hangs


def test_a_grid_barrier_adds_no_axis():
    source = """#include <cooperative_groups.h>
    __global__ void k(int *a) { cooperative_groups::this_grid().sync(); a[blockIdx.x * blockDim.x + threadIdx.x]++; }"""
    (result,) = warpsafe.check(source, targets="nvidia-volta").results
    assert (result.verdict, result.findings, result.launch.groups) == ("pass", (), (4, 1, 1))


@pytest.mark.parametrize(
    ("body", "options", "verdict"),
    [
        ('printf("not for this GPU"); __trap();', {}, "unsupported"),
        ("__trap();", {"groups": 1, "group_size": 1}, "fail"),
        ("__trap();", {"expect": "a[0] == 0"}, "fail"),
        ("if (threadIdx.x == 1) __trap();", {}, "fail"),
        ("a[threadIdx.x] = 1; __trap();", {}, "fail"),
    ],
)
def test_a_kernel_that_is_compiled_out_is_no_error_until_it_is_launched(body, options, verdict):
    (result,) = warpsafe.check(f"__global__ void k(int *a) {{ {body} }}", targets="nvidia-volta", **options).results
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("bound", "assumes"),
    [
        ("5", None),
        ("5 + n * n + m * m", None),
        ("5 + (counts[get_global_id(0)] & 1)", None),
        ("n + 2", "n <= 2"),
        ("counts[get_global_id(0)]", "max(counts) <= 1"),
    ],
)
def test_an_overrun_is_an_error_unless_a_promise_bounds_its_index(bound, assumes):
    source = f"""kernel void k(global int *a, global const int *counts, int n, int m) {{
        int own[4] = {{0}}; for (int i = 0; i < {bound}; i++) own[i] = 1; a[get_global_id(0)] = own[0]; }}"""
    (result,) = warpsafe.check(source, targets="intel").results
    assert [(each.kind, each.severity) for each in result.findings] == [("out-of-bounds", "error")] * (not assumes)
    assert not assumes or assumes in result.assumes


@pytest.mark.parametrize(("args", "severity"), [({}, "warning"), ({"a": "int[128]"}, "error")])
def test_a_guessed_cuda_pointer_may_point_into_its_buffer(args, severity):
    source = "__global__ void k(const int *a, int *b) { b[threadIdx.x] = a[(int)threadIdx.x - 1]; }"
    findings = warpsafe.check(source, args=args, targets="nvidia-volta").findings
    assert [(each.cause, each.severity) for each in findings] == [("before-the-start", severity)]


@pytest.mark.parametrize(
    ("head", "index", "size"),
    [
        ("template <int N, int blockSize> __global__ void", "threadIdx.x", [8]),
        ("template <int N, int M> __global__ void __launch_bounds__(512)", "threadIdx.x", [512]),
        ("template <int N, int M> __global__ void __launch_bounds__(96)", "threadIdx.y * 32 + threadIdx.x", [32, 3]),
    ],
)
def test_a_cuda_kernel_suggests_its_block_size(head, index, size):
    report = warpsafe.check(f"{head} k(int *a) {{ a[{index}] = N; }}", kernel="k<3, 8>", targets="nvidia-volta")
    assert json.loads(report.to_json())["results"][0]["launch"]["group_size"] == size
