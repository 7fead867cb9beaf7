"""Each of CUDA's ways to synchronize orders what it should, and no more. `BROKEN` makes a kernel's one mistake."""

import pytest

import warpsafe

# Thread 0 of the first block hands `data` to thread 0 of the second.
HANDOVER = """
__global__ void k(int *data, int *flag) {{
    if (threadIdx.x) return;
    if (blockIdx.x == 0) {{ data[0] = 1; {send}; }}
    else {{ {receive}; data[1] = data[0]; }}
}}"""
RELEASE = 'asm volatile("st.release.{}.u32 [%0], 1;" :: "l"(flag) : "memory")'
AWAIT = 'for (int seen = 0; !seen;) asm volatile("ld.{}.u32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory")'
STORE = "__nv_atomic_store_n(flag, 1, __NV_ATOMIC_{}, __NV_THREAD_SCOPE_{})"
LOAD = "while (!__nv_atomic_load_n(flag, __NV_ATOMIC_{}))"
FENCED_SEND, FENCED_RECEIVE = "__threadfence(); atomicExch(flag, 1)", "while (!atomicOr(flag, 0)); __threadfence()"


def findings(text, groups=1, group_size=64, target="nvidia-volta", **options):
    report = warpsafe.check(text, language="cuda", groups=groups, group_size=group_size, targets=target, **options)
    assert report.exit_code in (0, 1), str(report)
    return {
        (finding.kind, location.line)
        for finding in report.findings
        if finding.severity == "error"
        for location in finding.locations
    }


@pytest.mark.parametrize(
    ("send", "receive", "races"),
    [
        (FENCED_SEND, FENCED_RECEIVE, False),
        ("__threadfence_block(); atomicExch(flag, 1)", FENCED_RECEIVE, True),
        ("__threadfence(); atomicExch_block(flag, 1)", FENCED_RECEIVE, True),
        (FENCED_SEND, "while (!atomicOr(flag, 0))", True),
        ("__threadfence_system(); *(volatile int *)flag = 1", "while (!*(volatile int *)flag); __threadfence()", False),
        (STORE.format("RELEASE", "DEVICE"), LOAD.format("ACQUIRE"), False),
        (STORE.format("RELEASE", "BLOCK"), LOAD.format("ACQUIRE"), True),
        (STORE.format("SEQ_CST", "SYSTEM"), LOAD.format("RELAXED"), True),
        (FENCED_SEND, LOAD.format("RELAXED") + "; __nv_atomic_thread_fence(__NV_ATOMIC_ACQUIRE)", False),
        (RELEASE.format("gpu"), AWAIT.format("acquire.sys"), False),
        (RELEASE.format("cta"), AWAIT.format("acquire.gpu"), True),
        (RELEASE.format("gpu"), AWAIT.format("relaxed.gpu"), True),
        (RELEASE.format("gpu"), AWAIT.format("volatile") + '; asm volatile("membar.gl;")', False),
    ],
)
def test_a_handover_between_blocks(send, receive, races):
    found = findings(HANDOVER.format(send=send, receive=receive), 2, 1, args={"data": "int[2]", "flag": "int[1]"})
    assert found == ({("data-race", 4), ("data-race", 5)} if races else set())


def test_volatile_data_races_as_plain_data_does():
    text = "__global__ void k(VOLATILE int *p) {\n*p = blockIdx.x; }"
    assert findings(text, 2, 1, defines=["VOLATILE=volatile"]) == {("data-race", 2)}
    assert findings(text, 2, 1, defines=["VOLATILE="]) == {("data-race", 2)}


MISTAKES = {
    "a warp's barrier names too few lanes": (
        "data-race",
        """__shared__ int s[64]; s[t] = t;
        __syncwarp(BROKEN ? 0xffffu << (t & 16) : ~0u);
        out[t] = s[t ^ 16]; // here""",
    ),
    "a shuffle is no fence": (
        "data-race",
        """__shared__ int s[64]; s[t] = t;
        if (BROKEN) __shfl_sync(~0u, t, 0); else __syncwarp();
        out[t] = s[t ^ 1]; // here""",
    ),
    "a shuffle reads a lane outside its mask": (
        "subgroup-misuse",
        """if (t < 16)
        out[t] = __shfl_sync(0xffff, t, BROKEN ? 20 : 10); // here""",
    ),
    "a block's vote is skipped": (
        "barrier-divergence",
        """if (!BROKEN || t < 32)
        out[t] = __syncthreads_count(t); // here
        out[t] += 1;""",
    ),
    "an arrival does not wait": (
        "data-race",
        """__shared__ int s[64]; s[t] = 0; __syncthreads(); s[t] = t;
        if (BROKEN && t < 32) asm volatile("bar.arrive 1, 64;"); else asm volatile("bar.sync 1, 64;");
        out[t] = s[t ^ 32]; // here""",
    ),
    "a copy is read before its wait": (
        "data-race",
        """__shared__ int s[64]; unsigned at = __cvta_generic_to_shared(s + t);
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" :: "r"(at), "l"(out + t));
        if (BROKEN) asm volatile("cp.async.wait_group 1;"); else asm volatile("cp.async.wait_group 0;");
        __syncthreads();
        out[t] = s[t ^ 32]; // here""",
    ),
    "an assertion fails": ("wrong-result", "assert(t < (BROKEN ? 63 : 64)); // here"),
    "a shared address strays": (
        "out-of-bounds",
        """__shared__ int s[64]; unsigned at = __cvta_generic_to_shared(s + t + BROKEN);
        asm volatile("st.shared.u32 [%0], 1;" :: "r"(at)); // here""",
    ),
}


def marked_line(text):
    return text[: text.index("// here")].count("\n") + 1


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found_at_its_line_and_its_cure_is_clean(name):
    kind, body = MISTAKES[name]
    text = f"__global__ void k(int *out, int BROKEN) {{ int t = threadIdx.x;\n{body}\n}}"
    assert (kind, marked_line(text)) in findings(text, args={"BROKEN": 1})
    assert findings(text, args={"BROKEN": 0}) == set()


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_surface_cannot_be_read_after_a_write_in_the_same_launch(exhaustive):
    text = """__global__ void k(cudaSurfaceObject_t image, int *out, int first, int shift) {
        int t = threadIdx.x, old = surf1Dread<int>(image, 4 * t);
        if (atomicAdd(out, 1) < 2) surf1Dwrite(old + 1, image, 4 * (t + shift));
        __syncthreads();
        out[1 + t] = surf1Dread<int>(image, 4 * (first + 1 - t));
    }"""

    def found(**args):
        args |= {"image": "int[16]", "image.size": "4,1", "out": "int[3]"}
        return findings(text, groups=1, group_size=2, args=args, exhaustive=exhaustive)

    assert found(first=2, shift=0) == set()
    assert found(first=0, shift=0) == {("data-race", 3), ("data-race", 5)}
    assert ("out-of-bounds", 3) in found(first=2, shift=4)


def test_a_grid_barrier_gets_room_for_every_block_and_needs_them_all():
    text = """#include <cooperative_groups.h>
        __global__ void k(int *p, int waiting) {
            p[blockIdx.x] = 1;
            if (blockIdx.x < waiting) cooperative_groups::this_grid().sync();
            assert(p[gridDim.x - 1 - blockIdx.x]);
        }"""
    assert findings(text, 8, 1, args={"waiting": 8}) == set()
    assert ("hang", 4) in findings(text, 8, 1, args={"waiting": 7})


def test_the_active_mask_may_miss_lanes_only_from_volta_on():
    text = "__global__ void k() { assert(__activemask() == ~0u); }"
    assert findings(text, target="nvidia-pascal") == set()
    assert findings(text) == {("wrong-result", 1)}


def test_warps_may_meet_at_a_barrier_from_different_places():
    text = """__global__ void k(int *out) {
        if (threadIdx.x == 0) *out = 1;
        if (threadIdx.x < 32) asm volatile("barrier.sync 0;"); else { asm volatile("barrier.sync 0;"); assert(*out); }
    }"""
    assert findings(text) == set()


def test_findings_in_nvidias_libraries_are_at_the_users_lines():
    text = """#include <cooperative_groups.h>
        #include <cuda/semaphore>
        namespace cg = cooperative_groups;
        __global__ void narrow(int *count) {
            cuda::atomic_ref<int, cuda::thread_scope_block>(*count)++;
        }
        __global__ void wide(int *count) {
            cuda::atomic_ref<int, cuda::thread_scope_device>(*count)++;
        }
        __global__ void one_tile(int *out) {
            __shared__ int s[128];
            auto tile = cg::tiled_partition<64>(cg::this_thread_block());
            s[threadIdx.x] = 1;
            tile.sync();
            int sum = s[threadIdx.x ^ 32];
            out[cg::this_grid().thread_rank()] = sum + s[threadIdx.x ^ 64];
        }
        __device__ cuda::binary_semaphore<cuda::thread_scope_device> turn(1);
        __global__ void guarded(int *count) {
            if (threadIdx.x == 0) { turn.acquire(); ++*count; turn.release(); }
        }"""
    found = findings(text, 2, 128)
    assert {line for kind, line in found if kind == "data-race"} == {5, 13, 16}
    assert {line for _, line in found} <= {5, 11, 13, 16}


def test_a_texture_that_is_sampled_gets_a_note_on_its_sampler():
    source = """__global__ void fetched(cudaTextureObject_t in, float *out) { *out = tex1Dfetch<float>(in, 0); }
    __global__ void sampled(cudaTextureObject_t in, float *out) { *out = tex2D<float>(in, 0.7f, 0); }"""
    fetched, sampled = warpsafe.check(source, targets="nvidia-volta", groups=1, group_size=1).results
    assert not fetched.notes
    assert sampled.notes[0].startswith("<source>:2: only the host knows how this texture is sampled")
