"""What is said of a kernel's other inputs, and what an assumption may and may not remove."""

import json
import subprocess
import sys

import pytest

import warpsafe
from warpsafe.errors import InputError

BOTH = ("data-race", "barrier-divergence")
MACROS = "#define G get_global_id(0)\n#define L get_local_id(0)\n#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n"
ROWS = """(global int *a, int width, int pitch) {
    for (int x = 0; x < width; x++) a[G * pitch + x] += 1; }"""
AT_SEVENTEEN = "(global int *a, int n) { a[n * 3 == 51 ? G / 2 : G] += 1; }"
RIGHT = {
    "own element": ("(global int *a, int n) { if (G < n) a[G] += 1; }", []),
    "grid stride": ("(global int *a, int n) { for (int i = G; i < n; i += get_global_size(0)) a[i] += 1; }", []),
    "tree": (
        """(global const int *in, global int *out) {
        local int s[64]; s[L] = in[G];
        for (int k = 32; k; k /= 2) { SYNC; if (L < k) s[L] += s[L + k]; }
        if (!L) out[get_group_id(0)] = s[0]; }""",
        ["group_size.x == 64"],
    ),
    "an image": (
        """(global int *a, int width, int pitch) { int x = G, y = get_global_id(1);
        if (x < width) a[y * pitch + x] += 1; }""",
        ["pitch >= width"],
    ),
    "rows": (ROWS, ["pitch >= width"]),
    "tiles of 64 columns": (
        """(global int *c, int ldc) { for (int i = 0; i < 4; i++) if (L < 64)
            c[(get_group_id(1) * 4 + i) * ldc + get_group_id(0) * 64 + L] += 1; }""",
        ["ldc >= 64 * groups.x"],
    ),
    "rows by division": (
        """(global int *a, int rows, int width) { int id = G, b = id / rows, t = id % rows;
        for (int x = 0; x < width; x++) a[b * rows * width + t * width + x] += 1; }""",
        ["rows >= 1"],
    ),
    "a partner by one bit": (
        "(global int *a, int j) { int i = G, other = i ^ j; if (other > i) { a[i] += 1; a[other] += 1; } }",
        ["power_of_two(j)"],
    ),
    "pairs a power of two apart": (
        """(global int *a, uint stage) { uint id = G, far = 1 << stage, left = id % far + id / far * 2 * far;
        a[left] += 1; a[left + far] += 1; }""",
        [],
    ),
    "counts that are read after a barrier": (
        """(global const int *x, global int *out) { local int bins[64]; bins[L] = 0; SYNC;
        atomic_inc(&bins[x[G] & 63]); SYNC; out[G] = atomic_or(&bins[L], 0); }""",
        ["group_size.x == 64"],
    ),
    "one sum for each subgroup": (
        """(global int *out) { local int sums[32]; if (L % 32 == 0) sums[L / 32] = 1;
        SYNC; if (!L) out[get_group_id(0)] = sums[0]; }""",
        ["group_size.x == 128"],
    ),
    "an id in a bit-field": (
        """(global int *a) { union { ulong all; ushort part[4]; } u;
        u.all = 7; u.part[1] = L; u.part[2] = 9;
        a[get_group_id(0) * get_local_size(0) + (u.all >> 16 & 0xffff)] += 1; }""",
        [],
    ),
    "a scan of one tile": (
        """(global int *a, local int *s, uint n) { int step = 1; s[2 * L] = a[2 * L]; s[2 * L + 1] = a[2 * L + 1];
        for (int d = n >> 1; d > 0; d >>= 1, step *= 2) {
            SYNC; if (L < d) s[step * (2 * L + 2) - 1] += s[step * (2 * L + 1) - 1]; }
        if (!L) s[n - 1] = 0;
        for (int d = 1; d < n; d *= 2) { step >>= 1; SYNC;
            if (L < d) { int low = step * (2 * L + 1) - 1, t = s[low]; s[low] = s[low + step]; s[low + step] += t; } }
        SYNC; a[2 * L] = s[L]; }""",
        ["group_size.x == 128", "n == 2 * group_size.x"],
    ),
    "appending through a counter": (
        "(global const int *x, global int *count, global int *out) { if (x[G] > 3) out[atomic_inc(count)] = G; }",
        [],
    ),
    "a group's own counter": (
        """(global int *out) { local int count, slots[64]; if (!L) count = 0; SYNC;
        slots[atomic_inc(&count)] = G; SYNC; out[G] = slots[L] > 0; }""",
        ["group_size.x == 64"],
    ),
    "tiles that stride over a matrix": (
        """(global int *a, int rows, int n) {
        for (long y = 8 * get_group_id(0); y < rows; y += 2048) for (long x = L % 8; x < n; x += 8)
            if (y + L / 8 < rows) a[(y + L / 8) * n + x] += 1; }""",
        ["groups.x <= 256"],
    ),
    "two axes of a tensor swapped": (
        """(global int *a, uint rows, uint columns, uint depth) { uint id = G, rest = id % (columns * depth);
        if (id < rows * columns * depth)
            a[(rest / depth * rows + id / (columns * depth)) * depth + rest % depth] += 1; }""",
        [],
    ),
    "planes of rows": (
        """(global int *a, int width, int height, int plane) { if (G < width && get_group_id(1) < height)
        a[get_group_id(2) * (width * height + plane) + get_group_id(1) * width + G] += 1; }""",
        ["width >= 0", "height >= 0", "plane >= 0"],
    ),
    "groups that lie 32 rows apart": (
        """(global int *a, global int *first) { local int s; if (!L) s = *first; SYNC;
        for (int x = 1; x < 4; x++)
            a[(32 * get_group_id(0) + L) * 4 + x] = s + a[(32 * get_group_id(0) + L) * 4 + x - 1]; }""",
        ["group_size.x == 32"],
    ),
    "a transpose with eight rows": (
        """(global int *out, global const int *in, int w, int h) { local int tile[32][33]; int y = get_local_id(1);
        int left = 32 * get_group_id(0), top = 32 * get_group_id(1), x = L;
        for (int j = y; j < y + 32; j += 8) if (left + x < w && top + j < h) tile[j][x] = in[(top + j) * w + left + x];
        SYNC;
        for (int j = y; j < y + 32; j += 8)
            if (top + x < h && left + j < w) out[(left + j) * h + top + x] = tile[x][j]; }""",
        ["group_size.x == 32", "group_size.y == 8"],
    ),
    "scatter": ("(global const int *to, global int *out) { out[to[G]] = G; }", ["distinct(to)"]),
}
# Whether these are shown for every group size too depends on how lucky z3 is.
NONLINEAR = (
    "rows by division",
    "a partner by one bit",
    "pairs a power of two apart",
    "tiles that stride over a matrix",
    "two axes of a tensor swapped",
    "planes of rows",
)
FAULTY = {
    "histogram": "(global const int *to, global int *out) { out[to[G]] += 1; }",
    "a sign that it handles wrongly": """(global int *x, int n, int step) { int i = G;
        if (i < n && step) x[(step < 0 ? (1 - n) * step : 0) + i * step] = 2 * x[i * (step < 0 ? -step : step)]; }""",
    "a swap that zeros never make": """(global int *a) { local int s[65]; s[L] = a[G]; if (!L) s[64] = 0; SYNC;
        int x = s[L], y = s[L + 1]; if (x > y) { s[L] = y; s[L + 1] = x; } SYNC; a[G] = s[L]; }""",
    "at one value": "(global int *a, int n) { local int s[64]; s[L] = G; if (n * 3 != 51) SYNC; a[G] = s[63 - L]; }",
    "from one trip to the next": """(global int *a, int n) {
        local int s[64];
        for (int i = 0; i < n; i++) { s[L] = i; SYNC; a[G] += s[63 - L]; } }""",
    "every row adds to one column": "(global int *a) { a[G] += get_group_id(1); }",
    "an index that only one size folds": AT_SEVENTEEN,
    "an index that is cut to a byte": "(global int *a) { a[(uchar)G] += 1; }",
    "groups share eight sums": "(global int *a) { if (!L) a[get_group_id(0) % 8] += 1; }",
    "a shift by more than the first guess": "(global int *a) { a[G] = a[G + 1000]; }",
    "an axis left out of many strides": """(global int *a, int s0, int s1, int s2, int first) {
        a[first + G * s0 + get_global_id(1) * s1 + s2] += get_group_id(2); }""",
    "an index that is cut to 16 bits": "(global int *a) { a[G & 0xffff] += 1; }",
    "a mirror image in place": "(global int *a, int w) { if (G < w) a[G] = a[w - 1 - G]; }",
    "chunks that share their ends": """(global int *a, uint n, uint chunk) {
        uint start = G * chunk;
        if (start < n) for (uint i = start; i <= min(start + chunk, n - 1); i++) a[i] += 1; }""",
    "tickets that are given back": """(global int *count, global int *out) {
        out[atomic_inc(count)] = G; if (L % 2) atomic_dec(count); }""",
    "tickets from each group's counter": """(global int *out) { local int count; if (!L) count = 0; SYNC;
        out[atomic_inc(&count)] = G; }""",
    "groups store their ids to one word": "(global int *a) { if (L == 0) *a = get_group_id(0); }",
}


def result_of(text, **options):
    (result,) = warpsafe.check(f"{MACROS}kernel void k{text}", targets="nvidia-volta", **options).results
    return result


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_is_free_of_races_under_the_fewest_assumptions(name):
    text, assumes = RIGHT[name]
    result = result_of(text, **{"group_size": 64} if name in NONLINEAR else {})
    assert (result.verdict, result.findings, result.always_free_of) == ("pass", (), BOTH)
    assert list(result.assumes) == assumes


@pytest.mark.parametrize("name", FAULTY)
def test_a_race_that_no_host_can_promise_away_is_an_error(name):
    result = result_of(FAULTY[name])
    assert result.verdict == "fail"
    assert "data-race" in {each.kind for each in result.findings} - set(result.always_free_of)


@pytest.mark.parametrize(
    ("text", "assumes"),
    [
        (
            """(global const int *counts, global const int *starts, global int *a) {
            for (int k = 0; k < counts[G]; k++) a[starts[G] + k] = G; }""",
            {"gap(starts) >= max(counts)"},
        ),
        ("(global int *a) { a[0] += 1; }", {"groups.x == 1", "group_size.x == 1"}),
        ("(global int *a) { a[get_global_id(1) * 1024 + G] += 1; }", {"groups.x <= 64"}),
        (
            "(global const uint *in, global uint *out) { uint x = in[G]; while (x % 2 == 0) x /= 2; out[G] = x; }",
            {"min(in) >= 1"},
        ),
    ],
)
def test_a_fault_that_a_promise_removes_leaves_that_promise(text, assumes):
    result = result_of(text)
    assert (result.verdict, result.findings) == ("pass", ())
    assert set(result.assumes) & assumes


def test_strides_that_must_agree_are_fitted_together():
    result = result_of(
        """(global int *a, int s0, int s1, int s2) {
        a[G * s0 + get_global_id(1) * s1 + get_global_id(2) * s2] += 1; }""",
        group_size=(4, 2, 2),
    )
    assert (result.verdict, result.findings) == ("pass", ())
    assert {"s0", "s1", "s2"} & {word for each in result.assumes for word in each.split()}


def test_a_misfit_that_the_search_cannot_settle_is_inconclusive():
    result = result_of("""(global int *a, int x, int y, int z) {
        a[x * 1009 + y * 3 == z * 7 + 1000003 ? G : G / (2 + (x + y + z) % 3)] += 1; }""")
    assert result.verdict == "inconclusive" and "too many" in result.reason
    assert [(each.kind, each.premises) for each in result.findings] == [("data-race", ("guess",))]


@pytest.mark.parametrize(("groups", "verdict"), [("1", "pass"), ("2", "fail"), ("count", "fail")])
def test_a_file_that_launches_one_block_promises_that(groups, verdict):
    source = f"""__global__ void k(int *a) {{ a[threadIdx.x] += blockIdx.x; }}
    void start(int *a, int count) {{ k<<<{groups}, 64>>>(a); }}"""
    (result,) = warpsafe.check(source, targets="nvidia-volta").results
    assert (result.verdict, "groups.x == 1" in result.assumes) == (verdict, verdict == "pass")


@pytest.mark.parametrize(("barrier", "is_free"), [("__syncthreads();", True), ("", False)])
def test_volatile_data_is_ordered_by_barriers_alone(barrier, is_free):
    source = f"""__global__ void k(int *a) {{ volatile __shared__ int s[64];
        s[threadIdx.x] = 1; {barrier} a[threadIdx.x] = s[63 - threadIdx.x]; }}"""
    (result,) = warpsafe.check(source, targets="nvidia-volta").results
    assert ("data-race" in result.always_free_of) == is_free


def test_a_strided_loop_may_overhang_its_barrier():
    result = result_of("(global int *a, int n) { for (int i = G; i < n; i += get_global_size(0)) { SYNC; a[i] = 1; } }")
    assert [(each.kind, each.severity) for each in result.findings] == [("barrier-divergence", "error")]


def test_the_solver_works_in_a_program_that_has_loaded_mesa():
    program = """import moderngl, warpsafe
context = moderngl.create_standalone_context(backend="egl")
print(*warpsafe.check("kernel void k(global int *a) { a[get_global_id(0)] = 1; }").results[0].always_free_of)"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    if "egl" in run.stderr.lower():
        pytest.skip("needs Mesa's EGL")
    assert run.stdout.split() == list(BOTH)


def test_a_fixed_stride_caps_the_groups_that_the_claim_covers():
    result = result_of("(global int *a) { a[G] = 1; a[G + 65536] = 2; }", group_size=64)
    assert (result.always_free_of, result.assumes) == (BOTH, ("groups.x <= 1024",))


def test_the_users_assumption_removes_a_fault_and_is_stated():
    result = result_of(AT_SEVENTEEN, assume="n < 17")
    assert (result.verdict, result.assumes, result.always_free_of) == ("pass", ("n < 17",), BOTH)


def test_an_assumption_can_stand_in_a_comment_or_the_projects_file(tmp_path):
    source = f"{MACROS}kernel void k{AT_SEVENTEEN}"
    (tmp_path / "comment.cl").write_text(f"// warpsafe: assume='n < 17'\n{source}")
    (tmp_path / "stored.cl").write_text(source)
    (tmp_path / "warpsafe.toml").write_text('format = 1\n[[launch]]\nfile = "stored.cl"\nassume = "n < 17"\n')
    for name in ("comment.cl", "stored.cl"):
        report = warpsafe.check(tmp_path / name, targets="intel")
        (result,) = json.loads(report.to_json())["results"]
        assert (result["assumes"], result["always_free_of"]) == (["n < 17"], list(BOTH))


def test_the_claim_is_one_line_of_the_text():
    text = str(warpsafe.check(f"{MACROS}kernel void k{ROWS}", targets="intel"))
    assert "no races or broken barriers for any input, if pitch >= width" in text


def test_no_claim_is_made_of_what_the_solver_does_not_follow():
    result = result_of("""(global int *a) {
        local int s[64]; event_t copied = async_work_group_copy(s, a, 64, 0); wait_group_events(1, &copied); }""")
    assert result.always_free_of == () and "does not follow" in result.unclaimed


FAR_RACES = {
    "wgsl": """var<workgroup> count: atomic<u32>;
        @group(0) @binding(0) var<storage, read_write> slots: array<u32>;
        @compute @workgroup_size(8) fn main(@builtin(workgroup_id) group: vec3u) {
            let ticket = atomicAdd(&count, 1u);
            if (group.x >= 40u) { slots[ticket] = group.x; } }""",
    "cuda": """__global__ void __cluster_dims__(2, 1, 1) k(int *out) {
        __shared__ int s[64];
        s[threadIdx.x] = 1;
        if (blockIdx.x == 41) *(int *)__cluster_map_shared_rank(s, 0) = threadIdx.x;
        out[blockIdx.x * 64 + threadIdx.x] = s[threadIdx.x]; }""",
}


@pytest.mark.parametrize("language", FAR_RACES)
def test_no_claim_covers_a_race_between_groups_that_the_guess_lacks(language):
    (result,) = warpsafe.check(FAR_RACES[language], language=language, targets="H100").results
    assert (result.verdict != "unsupported", "data-race" in result.always_free_of) == (True, False)


def test_a_given_launch_is_told_of_an_assumption_that_it_breaks():
    result = result_of(ROWS, groups=1, group_size=1, args={"width": 4, "pitch": 2}, assume="pitch >= width")
    assert result.launch.notes == ("this launch breaks the assumption `pitch >= width`",)


def test_an_argument_that_was_left_out_and_stops_a_write_is_named():
    text = "(global int *a, global int *done, int n) { done[G] = 1;\nif (G < n) a[G] = 1; }"
    result = result_of(text, groups=1, group_size=4)
    assert result.verdict == "pass" and "`n` was left out" in result.launch.notes[-1]
    assert result_of(text, groups=1, group_size=4, args={"n": 4}).verdict == "proved"


@pytest.mark.parametrize(
    ("assume", "complaint"),
    [
        ("pitch +", "no expression"),
        ("pitch", "no comparison"),
        ("pich > 0", "did you mean `pitch`"),
        ("f(a)", "cannot have"),
        ("pitch < pitch", "no small launch"),
    ],
)
def test_a_bad_assumption_is_refused(assume, complaint):
    with pytest.raises(InputError, match=complaint):
        result_of(ROWS, assume=assume)


@pytest.mark.parametrize(
    "body",
    ["if (n + 5u < n) a[0] = G;", "if (n && n * n == 0) a[0] = G;", "if (G && (uint)G * n == 0 && n) a[0] = G;"],
)
def test_no_claim_passes_over_a_test_for_overflow(body):
    result = result_of(f"(global int *a, uint n) {{ a[G] = 1; {body} }}")
    assert "data-race" not in result.always_free_of or any("n" in each.split() for each in result.assumes)


@pytest.mark.parametrize("value", ["get_local_id(1)", "get_local_size(1)"])
def test_a_claim_names_each_axis_that_the_kernel_asks_about(value):
    result = result_of(f"(global int *a) {{ a[G] += {value}; }}")
    assert "data-race" not in result.always_free_of or "group_size.y == 1" in result.assumes


def test_a_large_constant_that_the_kernel_tests_for_is_tried():
    result = result_of("(global int *a, int n) { local int s[64]; s[L] = G; if (n != -77777) SYNC; a[G] = s[63 - L]; }")
    assert [each.kind for each in result.findings] == ["data-race"]


def test_an_integer_in_a_struct_of_floats_can_be_assumed():
    source = """typedef struct { float scale; int width; } Sizes;
    kernel void k(global float *a, Sizes p) {
        int at = get_global_id(1) * p.width + get_global_id(0);
        if (get_global_id(0) < 4096 && (get_global_id(0) < p.width - 1 || p.scale > 0)) a[at] += 1; }"""
    (result,) = warpsafe.check(source, language="opencl", targets=["nvidia-volta"]).results
    assert (result.verdict, result.findings) == ("pass", ())
    assert any("width" in each or "p.words[1]" in each for each in result.assumes)


def test_code_behind_a_value_in_a_written_buffer_is_reached():
    result = result_of("(global int *state, global int *out) { if (state[G] == 1234) out[G / 2] += 1; state[G] = 0; }")
    assert [each.kind for each in result.findings if each.severity == "error"] == ["data-race"]


def test_a_tiled_product_with_vector_loads_gets_sizes_that_suit_it():
    result = result_of(
        """(global const float *a, global float *c, int n, int k) { float sum[8] = {0};
        a += get_group_id(1) * 128 * k; c += get_group_id(1) * 128 * n + get_group_id(0) * 128;
        for (int i = 0; i < k; i += 8) for (int j = 0; j < 8; j++) sum[j] += (*(global float4 *)(a + L * k + i)).x;
        for (int j = 0; j < 128; j += 4) *(global float4 *)(c + L * n + j) += sum[j % 8]; }""",
        group_size=64,
    )
    assert (result.verdict, result.findings, result.assumes) == ("pass", (), ("n >= 128 * groups.x",))


def test_a_flag_is_not_raised_before_the_kernel_to_reach_code():
    result = result_of("""(global atomic_int *flag, global int *data) {
        if (G == 200) { data[0] = 1; atomic_store(flag, 77); }
        if (G == 0 && atomic_load(flag) == 77) data[0] += 1; }""")
    assert result.findings == ()


def test_no_claim_passes_over_a_product_that_wraps_on_a_small_launch():
    result = result_of("(global int *a, uint n) { uint i = G; a[((i << 16) * n) >> 16] = i; }", group_size=256)
    assert "data-race" not in result.always_free_of or any(each.startswith("groups.x <=") for each in result.assumes)


def test_a_fault_at_odd_sizes_is_not_put_down_to_a_floor():
    result = result_of("""(global int *a, uint n) { uint i = G, pairs = n / 2;
        if (i == 2 * pairs) a[i] = i; else if (i < pairs) a[i] = a[i + (n + 1) / 2] = i; }""")
    assert result.verdict == "pass" and [each.partition(" % ")[0] for each in result.assumes] == ["n"]
