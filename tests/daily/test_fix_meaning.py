"""A patch computes what the kernel meant, has no edit to spare, and brings no hang."""

from pathlib import Path

import pytest
from support import kernel_of

from warpsafe.fix.meaning import Meaning
from warpsafe.fix.pruning import without_change
from warpsafe.launch import Request, bind

FRAME = """kernel void k(global int *out, global const int *in, global int *lock, float x, int n) {
    local int s[64];
    int t = get_local_id(0), k = 3;
    %s
}"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
LOCKED = "while (atomic_cmpxchg(lock, 0, 1)) {} %s atomic_xchg(lock, 0);"
SERVED = (
    "for (volatile bool todo = true; todo;) if (!atomic_cmpxchg(lock, 0, 1)) { %s atomic_xchg(lock, 0); todo = 0; }"
)
EARLY = f"s[t] = 7; {BARRIER} if (t >= n) return; s[t] = in[t]; {BARRIER} out[t] = s[63 - t];"
SCAN = f"s[t] = in[t]; {BARRIER} %s {BARRIER} out[t] = s[t];"
# Each is a body, a patched one, and whether that means the same. Every launch has zeros, and n = 64.
PATCHES = {
    "a temporary": (SCAN % "s[t] += s[t ^ 32];", SCAN % f"int v = s[t] + s[t ^ 32]; {BARRIER} s[t] = v;", True),
    "a narrow one": (SCAN % "s[t] += s[t ^ 32];", SCAN % f"short v = s[t] + s[t ^ 32]; {BARRIER} s[t] = v;", False),
    "an atomic": (LOCKED % "*out += in[t];", "atomic_add(out, in[t]);", True),
    "an atomic that truncates": (LOCKED % "*out += x;", "atomic_add(out, x);", False),
    "one that truncates in another mode": (
        LOCKED % "*out += n == 7 ? -0.5f : 1;",
        "atomic_add(out, n == 7 ? -0.5f : 1);",
        False,
    ),
    "work whose order shows": (LOCKED % "*out = *out * 3 + t;", SERVED % "*out = *out * 3 + t;", True),
    "a guard": (EARLY, f"s[t] = 7; {BARRIER} if (t < n) s[t] = in[t]; {BARRIER} if (t < n) out[t] = s[63 - t];", True),
    "a later return": (EARLY, f"s[t] = in[t]; {BARRIER} if (t >= n) return; out[t] = s[63 - t];", False),
    "a barrier that other data skips": (
        "if (in[t] < 4) { s[t] = t; out[t] = s[t]; }",
        f"if (in[t] < 4) {{ s[t] = t; {BARRIER} out[t] = s[t]; }}",
        False,
    ),
    "a wait for ever": ("out[t] = 1;", "while (atomic_or(lock, 0) < in[t]) {} out[t] = 1;", False),
}
LAUNCH = "// warpsafe: groups=1 group-size=64 target=nvidia-pascal"
# Each is why the obvious patch is not offered, and the source.
TRAPS = {
    "hidden.cl": (
        "no patch was found",
        f"""kernel void k(global int *a) {{
    local int s[64];
    int t = get_local_id(0), k = 3;
    for (int pass = 0; pass < 1; pass++) {{
        if (t < 32) {{
            int k = 5;
            s[t] = k;
            {BARRIER}
            a[t] = s[31 - t];
        }}
        a[t + 64] = k;
    }}
}}""",
    ),
    "inverted.cl": (
        "broken-lock",
        """kernel void k(global int *a) {
    local int lock;
    if (!get_local_id(0)) lock = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (atomic_cmpxchg(&lock, 0, 1)) { a[1] = a[1] * 3 + get_local_id(0); atomic_xchg(&lock, 0); }
}""",
    ),
}


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_is_compared_on_other_data_too(name):
    before, after, is_same = PATCHES[name]
    kernel = kernel_of(FRAME % before)
    launch = bind(kernel, Request((1,), (64,), {"n": 64, "lock": "int[1]", "out": "int[64]", "in": "int[64]"}))
    assert (Meaning(kernel, launch, {32}).races_left_by(kernel_of(FRAME % after)) is not None) == is_same


@pytest.mark.parametrize("name", TRAPS)
def test_no_patch_is_offered_whose_results_differ(command, name):
    reason, source = TRAPS[name]
    Path(name).write_text(f"{LAUNCH} target=intel a=int[128]\n{source}")
    output = command("fix", name, "--write")
    assert (output.status, output.out, reason in output.err) == (1, "", True)


def test_a_fence_that_cures_nothing_is_left_out(command):
    Path("k.wgsl").write_text("""// warpsafe: groups=2 target=intel
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> flag: atomic<u32>;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
    if id.x == 0 { data[0] = 1; atomicStore(&flag, 1); } else if atomicLoad(&flag) == 1 { data[1] = data[0]; }
}""")
    assert command("fix", "k.wgsl")[:2] == (1, "")


def test_each_added_line_is_needed(command):
    steps = "\n    ".join(["s[t] = in[t];", "out[t] = s[63 - t];", "s[t] += s[t ^ 1];", "out[t] += s[t ^ 2];"])
    Path("k.cl").write_text(f"{LAUNCH}\n{FRAME % steps}")
    assert command("fix", "k.cl", "--write").status == 0
    lines = Path("k.cl").read_text().splitlines()
    barriers = [index for index, line in enumerate(lines) if "barrier" in line]
    assert len(barriers) == 3
    for index in barriers:
        Path("k.cl").write_text("\n".join(lines[:index] + lines[index + 1 :]))
        assert command("check", "k.cl").status == 1


def test_an_earlier_edit_is_taken_out_unless_a_later_one_touches_it():
    assert without_change("new\na\nfence\nb\nlast\n", "a\nfence\nb\n", "a\nb\n") == "new\na\nb\nlast\n"
    assert without_change("a\nwider fence\nb\n", "a\nfence\nb\n", "a\nb\n") is None


def test_a_template_that_nothing_launches_does_not_stop_the_repair_of_its_neighbour(command):
    Path("k.cu").write_text(f"""template <class T> __global__ void unused(T *a) {{ *a = 1; }}
{LAUNCH}
__global__ void k(int *a) {{
    __shared__ int s[64];
    s[threadIdx.x] = 1;
    a[threadIdx.x] = s[63 - threadIdx.x];
}}""")
    output = command("fix", "k.cu")
    assert (output.status, "+    __syncthreads();" in output.out, "`unused` is not" in output.err) == (2, True, True)


ZEROED = f"s[t] = 0;\n{BARRIER}\n"
GIVE, TAKE = "{\ns[t % 32] = in[t] + 1;\n}", "{\nout[t] = s[t % 32];\n}"
SWAP = "if (t % 2 == pass % 2 && t < 63 && s[t] > s[t + 1]) { int v = s[t]; s[t] = s[t + 1]; s[t + 1] = v; }"
# Each is a body, and what holds of it once repaired, with `in` counting down from 64 and n = 50.
REPAIRED = {
    "a producer first": (f"{ZEROED}if (t < 32) {GIVE} else {TAKE}", "out[32:] == in_[:32] + 1"),
    "a consumer first, of what is unwritten": (f"if (t < 32) {TAKE} else {GIVE}", "out[:32] == in_[32:] + 1"),
    "work before a return": (
        f"if (t >= n) {{\nout[t] = -1;\nreturn;\n}}\ns[t] = in[t];\n{BARRIER}\nout[t] = s[n - 1 - t];",
        "out.tolist() == [*range(15, 65), *[-1] * 14]",
    ),
    "a return and a branch": (
        f"if (t >= n) return;\ns[t] = in[t];\nif (t < 8) {{\n{BARRIER}\nout[t] = s[t + 8];\n}}",
        "out[:8] == in_[8:16]",
    ),
    "a load that the lanes which return must do too": (
        f"if (t >= n) return;\ns[t] = in[t];\n{BARRIER}\nout[t] = s[63 - t];",
        "out[:50] == in_[:13:-1]",
    ),
    "a race that zeros hide": (
        f"s[t] = in[t];\nfor (int pass = 0; pass < 64; pass++) {{\n{SWAP}\n}}\nout[t] = s[t];",
        "out.tolist() == sorted(in_)",
    ),
}


@pytest.mark.parametrize("name", REPAIRED)
def test_a_repair_gives_the_result_that_was_meant(command, name):
    body, condition = REPAIRED[name]
    Path("k.cl").write_text(f"{LAUNCH} n=50 out=int[64] in=int[64] lock=int[1] x=0\n{FRAME % body}")
    assert command("fix", "k.cl", "--write").status == 0
    countdown = "in=int[64]:" + ",".join(map(str, range(64, 0, -1)))
    assert command("check", "k.cl", "--arg", countdown, "--expect", condition).status == 0
