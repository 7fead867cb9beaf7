"""Each leniency holds on hardware, is withheld on `spec`, and keeps a kernel that needs it from a proof."""

import pytest
from support import findings, kernel_of

import warpsafe
from warpsafe.ir import Leniency
from warpsafe.launch import Request, bind
from warpsafe.passes.memory_rules import needed
from warpsafe.search.campaign import search
from warpsafe.search.options import Options
from warpsafe.search.proving import prove
from warpsafe.targets import find_target

ARGS = {"w": "int[4]", "data": "int[64]", "out": "int[64]"}
OPENCL = """kernel void k(global int *w, global int *data, global int *out) {{
    volatile global int *vw = w;
    int me = get_global_id(0), lane = get_local_id(0), group = get_group_id(0);
#define FENCE atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)
    {}\n}}"""
CUDA = """__global__ void k(int *w, int *data, int *out) {{
    volatile int *vw = w, *vdata = data;
    int lane = threadIdx.x, group = blockIdx.x, me = group * blockDim.x + lane;
    {}\n}}"""
VULKAN = """#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define BUFFERS gl_StorageSemanticsBuffer
#define AVAILABLE gl_SemanticsRelease | gl_SemanticsMakeAvailable
#define VISIBLE gl_SemanticsAcquire | gl_SemanticsMakeVisible
#define PUT(word, scope, order) atomicStore(word, 1u, gl_Scope##scope, BUFFERS, order)
#define GOT(word, scope, order) (atomicLoad(word, gl_Scope##scope, BUFFERS, order) != 0u)
#define MEET(order) controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, order)
layout(local_size_x = 2) in;
layout(binding = 0) buffer B {{ nonprivate uint d; uint f; uint g; uint o[4]; }};
shared uint s[2];
void main() {{
    uint me = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
    {}\n}}"""
LOCAL_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
NEEDS = {
    "fence-before-barrier": (
        "opencl",
        f"data[me] = me; mem_fence(CLK_GLOBAL_MEM_FENCE); {LOCAL_BARRIER} out[me] = data[me ^ 1];",
    ),
    "fence-across-barrier": (
        "cuda",
        """if (me == 1) { data[0] = 1; __threadfence(); } __syncthreads(); if (me == 0) atomicExch(w, 1);
        if (me == 2 && atomicOr(w, 0)) { __threadfence(); out[0] = data[0]; }""",
    ),
    "volatile-hand-over": (
        "cuda",
        """if (me == 0) { vdata[0] = 1; __threadfence(); atomicExch(w, 1); }
        if (me == 2 && atomicOr(w, 0)) out[0] = vdata[0];""",
    ),
    "confirmed-read": (
        "opencl",
        "if (!lane) { int old = w[0], seen; while ((seen = atomic_cmpxchg(w, old, old + 2)) != old) old = seen; }",
    ),
    "last-update": ("opencl", "if (atomic_inc(w) == 3) w[0] = 0;"),
}


def errors(text, language, target="nvidia-volta", **options):
    sizes = {} if language == "glsl" else {"group_size": 2, "args": ARGS}
    source = {"opencl": OPENCL, "cuda": CUDA, "glsl": VULKAN}[language].format(text)
    found = findings(source, target, language=language, **{"groups": 2} | sizes | options).split()
    return " ".join(each.partition("/")[2] for each in found if "/" in each and each[0] != "~")


def outcomes(text, language, searcher, *targets):
    kernel = kernel_of({"opencl": OPENCL, "cuda": CUDA}[language].format(text), language)
    traits = [find_target(name).traits(kernel.language) for name in targets]
    return searcher(kernel, bind(kernel, Request((2,), (2,), ARGS)), traits, Options()).outcomes


@pytest.mark.parametrize("name", NEEDS)
def test_a_leniency_that_is_needed_is_named_and_spec_withholds_it(name):
    language, text = NEEDS[name]
    hardware, spec = outcomes(text, language, prove, "nvidia-volta", "spec")
    assert (hardware.verdict, hardware.leniencies) == ("pass", {name})
    assert spec.verdict == "fail" and {fault.kind for fault in spec.faults} == {"data-race"}


def test_a_leniency_that_is_not_needed_leaves_the_proof():
    text = f"data[me] = me; mem_fence(CLK_GLOBAL_MEM_FENCE); {LOCAL_BARRIER} out[me] = data[me];"
    assert [each.verdict for each in outcomes(text, "opencl", search, "intel", "spec")] == ["proved", "proved"]


def test_of_two_leniencies_that_would_each_do_one_is_named():
    either = Leniency.FENCE_BEFORE_BARRIER | Leniency.FENCES_AROUND_BARRIER
    assert len(needed(either | Leniency.LAST_UPDATE, lambda withheld: either not in withheld)) == 1


def test_a_languages_own_rule_holds_on_spec():
    assert errors("if (atomicAdd(w, 1) == 3) w[0] = 0;", "cuda", "spec") == ""


PUBLISH = "if (me == 0) { vdata[0] = 1; __threadfence(); *vw = 1; }"
LAST_BLOCK = """if (lane) return; vdata[group] = 1; __threadfence(); if (atomicAdd(w, 1) != gridDim.x - 1) return;
    int total = 0; for (int part = 0; part < gridDim.x; part++) total += vdata[part];
    vdata[0] = total; w[0] = 0;"""
TILE = "__shared__ volatile int s[2]; s[lane] = 1; __syncthreads();"
RELEASE = 'asm volatile("st.release.gpu.b32 [%0], 1;" :: "l"(w) : "memory");'
RELAXED = 'asm volatile("st.relaxed.gpu.b32 [%0], 2;" :: "l"(w) : "memory");'
ACQUIRE = 'int seen; asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(w) : "memory");'
RECEIVE = f"if (me == 2) {{ {ACQUIRE} if (seen == 2) out[0] = data[0]; }}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("vdata[me] = me; out[me] = vdata[me ^ 1];", "missing-barrier"),
        ("if (me == 0) *vw = 5; if (me == 2) { int v; while (!(v = *vw)) {} out[0] = v + *vw; }", ""),
        ("__shared__ int stop; if (!lane) stop = *vw; __syncthreads(); if (stop) return; *vw = 1;", ""),
        (f"{PUBLISH} if (me == 2) {{ while (!*vw) {{}} assert(vdata[0] == 1); }}", ""),
        (f"{PUBLISH} if (me == 2) {{ while (!*vw) {{}} vdata[0] = 2; }}", "missing-fence"),
        (f"{PUBLISH} if (me == 2) {{ while (!*vw) {{}} vdata[0] += 2; }}", "missing-fence"),
        (LAST_BLOCK, ""),
        (f"{TILE} s[lane] += s[lane ^ 1]; __syncthreads(); if (s[0] > 2) out[me] = 1;", "missing-barrier"),
        (f"{TILE} if (s[lane ^ 1] >= s[lane]) s[lane] = s[lane ^ 1] + 1; out[me] = s[lane];", "missing-barrier"),
        (f"{PUBLISH} if (me == 2) {{ while (!*vw) {{}} out[0] = data[0]; }}", "missing-fence"),
        ("if (!lane) { while (atomicCAS(w, 0, 1)) {} __threadfence(); data[0]++; __threadfence(); *vw = 0; }", ""),
        ('asm volatile("st.volatile.b32 [%0], %1;" :: "l"(w), "r"(me) : "memory");', ""),
        ("out[me] = __ldg(data + me); data[me] = 1;", "read-only-cache"),
        ("data[32 + me] = __ldg(data + me);", ""),
        (f"if (me == 0) {{ data[0] = 1; {RELEASE} {RELAXED} }} {RECEIVE}", ""),
        (f"if (me == 0) {{ {RELEASE} data[0] = 1; {RELAXED} }} {RECEIVE}", "missing-fence"),
        ("__shared__ int n; n = group + 1; out[me] = n;", ""),
        ("__shared__ int n; n = 1; if (lane) n = 2; out[me] = n;", "missing-barrier"),
    ],
)
def test_cuda(text, expected):
    assert errors(text, "cuda") == expected


def test_the_exhaustive_search_has_the_same_rules():
    first = "if (me == 0) out[0] = __ldg(data);"
    for text, expected in [
        (f"if (me == 0) {{ data[0] = 1; {RELEASE} {RELAXED} }} {RECEIVE}", ""),
        (f"{first} if (atomicAdd(w, 1) == 3 && me == 0) data[0] = 1;", "read-only-cache"),
    ]:
        assert errors(text, "cuda", exhaustive=True, schedules=1) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("atomic_inc(w); if (me == 0) out[0] = *vw;", "unsynchronized"),
        ("if (me < *vw) atomic_max(w, 9); else atomic_inc(w);", ""),
        ("atomic_inc(w); int old = w[0]; if (atomic_cmpxchg(w + 1, old, 1) == old) out[me] = 1;", "unsynchronized"),
        ("int old = w[0]; if (atomic_cmpxchg(w, 0, old + 1) == 0) out[me] = 1;", "unsynchronized"),
        ("int old = w[0]; data[me] = atomic_cmpxchg(w, old, old + 1); out[me] = old;", "unsynchronized"),
        ("int old = w[me % 2]; if (atomic_cmpxchg(w + me % 2, old, old + 1) == old) out[me] = old;", ""),
    ],
)
def test_opencl(text, expected):
    assert errors(text, "opencl") == expected


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("", "data-race/missing-fence"),
        ("atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);", "proved"),
        ("work_group_barrier(CLK_IMAGE_MEM_FENCE);", "proved"),
    ],
)
def test_a_lane_needs_a_fence_to_read_its_own_write_to_an_image(between, expected):
    source = f"""kernel void k(read_write image2d_t image, global float *out) {{
        int2 at = (int2)(get_global_id(0), 0);
        write_imagef(image, at, (float4)(2)); {between} out[at.x] = read_imagef(image, at).x; }}"""
    assert findings(source, groups=1, group_size=4, args={"out": "float[4]"}) == expected


def message(release, acquire):
    return f"""if (me == 0u) {{ d = 1u; PUT(f, QueueFamily, {release}); }}
        if (me == 2u && GOT(f, QueueFamily, {acquire})) o[0] = d;"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (message("AVAILABLE", "VISIBLE"), ""),
        (message("AVAILABLE", "gl_SemanticsAcquire"), "missing-coherent"),
        (message("gl_SemanticsRelease", "VISIBLE"), "missing-coherent"),
        (
            """if (me == 0u) { d = 1u; PUT(g, Workgroup, AVAILABLE); }
            if (me == 1u) if (GOT(g, Workgroup, gl_SemanticsAcquire)) PUT(f, QueueFamily, AVAILABLE);
            if (me == 2u) if (GOT(f, QueueFamily, VISIBLE)) o[0] = d;""",
            "",
        ),
        ("s[lane] = me; MEET(gl_SemanticsRelease); o[me] = s[lane ^ 1u];", "missing-barrier"),
        ("s[lane] = me; MEET(gl_SemanticsAcquire); o[me] = s[lane ^ 1u];", "missing-barrier"),
        ("s[lane] = me; MEET(gl_SemanticsRelease); MEET(gl_SemanticsAcquire); o[me] = s[lane ^ 1u];", ""),
    ],
)
def test_the_vulkan_memory_model(text, expected):
    assert errors(text, "glsl") == errors(text, "glsl", "spec") == expected


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_release_that_carries_nothing_before_one_that_does_is_no_race(exhaustive):
    text = message("AVAILABLE", "VISIBLE").replace("d = 1u;", "d = 1u; PUT(g, QueueFamily, gl_SemanticsRelease);")
    (result,) = warpsafe.check(VULKAN.format(text), targets="spec", groups=2, exhaustive=exhaustive).results
    assert (result.verdict, result.findings) == ("pass", ())
    assert not exhaustive or result.leniencies == ("any-publisher",)


@pytest.mark.parametrize(("qualifier", "verdict"), [("", "pass"), ("coherent", "proved")])
def test_a_private_read_before_another_lanes_write_is_no_proof_in_plain_glsl(qualifier, verdict):
    text = f"""#version 450
    layout(local_size_x = 2) in; layout(binding = 0) {qualifier} buffer B {{ uint d[2]; }};
    void main() {{ uint me = gl_LocalInvocationIndex, x = d[me ^ 1u]; memoryBarrierBuffer(); barrier(); d[me] = x; }}"""
    assert findings(text, "spec", groups=1, exhaustive=True) == verdict


def test_a_store_of_what_a_shuffle_brought_from_the_load_is_a_warning():
    text = "int mine = data[me], other = __shfl_xor_sync(3, mine, 1); if (!lane) data[me + 1] = {};"
    assert errors(text.format("other + 1"), "cuda") == ""
    assert errors(text.format("mine + 1") + "out[me] = other;", "cuda") == "missing-barrier"


@pytest.mark.parametrize(
    ("desired", "kept", "found"),
    [("old + 2", "old", ""), ("old + 2", "first", "unsynchronized"), ("first + 2", "old", "unsynchronized")],
)
def test_a_read_that_a_swap_refused_is_not_confirmed(desired, kept, found):
    text = f"""int first = w[0], old = first, seen;
    while ((seen = atomic_cmpxchg(w, old, {desired})) != old) old = seen;
    out[me] = {kept};"""
    assert errors(text, "opencl").replace("broken-lock", "unsynchronized") == found


ADD = "atomic_fetch_add_explicit((global atomic_int *)w, 1, memory_order_relaxed, memory_scope_{});"
VULKAN_FENCE = "memoryBarrier(gl_ScopeDevice, gl_StorageSemantics{}, gl_SemanticsAcquireRelease);"
BUFFER_BARRIER = (
    "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);"
)
PRIVATE_READ = "reads-need-no-carrying (line 9)"
VULKAN_WORDS = """#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer Words {{ uint w; }};
layout(binding = 1) devicecoherent buffer Shared {{ uint seen[4]; }};
layout(binding = 2) buffer Private {{ uint own[4]; }};
#define ADD(scope) atomicAdd(w, 1u, gl_Scope##scope, 0, 0)
void main() {{ uint me = gl_GlobalInvocationID.x; seen[me] = me; {} }}"""


@pytest.mark.parametrize(
    ("language", "text", "groups", "relies_on"),
    [
        ("opencl", ADD.format("device") + ADD.format("device"), 1, None),
        ("opencl", ADD.format("device") + ADD.format("work_group"), 1, "scopes-need-not-match"),
        ("opencl", "FENCE; out[me] = atomic_inc(w); mem_fence(CLK_GLOBAL_MEM_FENCE);", 1, "scopes-need-not-match"),
        ("glsl", "ADD(Workgroup);", 1, None),
        ("glsl", "if (me < 2u) ADD(Workgroup);", 2, "atomics-need-no-carrying"),
        ("glsl", "own[me] = 1u;", 1, None),
        ("glsl", f"own[me] += 1u; {BUFFER_BARRIER}", 1, None),
        ("glsl", f"seen[me] = own[me ^ 1u]; {BUFFER_BARRIER} own[me] = 1u;", 1, PRIVATE_READ),
        ("glsl", f"seen[me] = own[me ^ 1u]; {BUFFER_BARRIER} own[me] += ADD(Device);", 1, PRIVATE_READ),
        ("glsl", f"uint x = seen[me]; {BUFFER_BARRIER} seen[me ^ 1u] = x;", 1, None),
        ("glsl", f"seen[me] = ADD(Device); {VULKAN_FENCE.format('Buffer')}", 1, None),
        ("glsl", f"seen[me] = ADD(Device); {VULKAN_FENCE.format('Shared')}", 1, "fence-serves-every-atomic"),
    ],
)
def test_a_kernel_that_could_break_an_unchecked_axiom_is_not_proved(language, text, groups, relies_on):
    kernel = kernel_of({"opencl": OPENCL, "glsl": VULKAN_WORDS}[language].format(text), language)
    launch = bind(kernel, Request((groups,), (2,), ARGS if language == "opencl" else {}))
    (outcome,) = prove(kernel, launch, [find_target("spec").traits(kernel.language)], Options()).outcomes
    assert (outcome.verdict, outcome.leniencies) == (("pass", {relies_on}) if relies_on else ("proved", set()))
