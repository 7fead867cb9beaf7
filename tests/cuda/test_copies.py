"""An asynchronous copy is an agent of its own, from its start to the wait that covers it."""

import pytest
from support import findings

import warpsafe

CUDA = """#include <cuda_pipeline.h>
#define COPY(to, from) __pipeline_memcpy_async(&s[to], &in[from], 4);
#define COMMIT __pipeline_commit();
#define WAIT(n) __pipeline_wait_prior(n);
#define SYNC __syncthreads();
__global__ void k(int *in, int *out) {
    __shared__ int s[8192];
    int t = threadIdx.x;
    in += 8192 * blockIdx.x, out += 32 * blockIdx.x;
    %s
}"""
OPENCL = """#define COPY(to, from, event) async_work_group_copy(to, from, 32, event)
#define WAIT(event) wait_group_events(1, &event);
kernel void k(global int *in, global int *out) {
    local int a[32], b[32];
    int t = get_local_id(0);
    in += 8192 * get_group_id(0), out += 32 * get_group_id(0);
    %s
}"""
IN_FLIGHT, NO_BARRIER = "data-race/copy-in-flight", "data-race/missing-barrier"
LAUNCH = {"groups": 3, "group_size": 32, "args": {"in": "int[24576]:1", "out": "int[96]"}}
CASES = {
    "waited for": (CUDA, "COPY(t, t) COMMIT WAIT(0)\nout[t] = s[t];", "proved"),
    "read by its own lane": (CUDA, "COPY(t, t) COMMIT\nout[t] = s[t]; WAIT(0)", IN_FLIGHT),
    "written by its own lane": (CUDA, "COPY(t, t) COMMIT\ns[t] = 1; WAIT(0) out[t] = s[t];", IN_FLIGHT),
    "never committed": (CUDA, "COPY(t, t) WAIT(0)\nout[t] = s[t];", IN_FLIGHT),
    "only a barrier": (CUDA, "COPY(t, t) COMMIT SYNC\nout[t] = s[31 - t];", IN_FLIGHT),
    "the barrier first": (CUDA, "COPY(t, t) COMMIT SYNC WAIT(0)\nout[t] = s[31 - t];", IN_FLIGHT),
    "only a wait": (CUDA, "COPY(t, t) COMMIT WAIT(0)\nout[t] = s[31 - t];", NO_BARRIER),
    "its source written": (CUDA, "COPY(t, t) COMMIT\nin[t] = 2; WAIT(0) out[t] = s[t];", IN_FLIGHT),
    "its source read": (CUDA, "COPY(t, t) COMMIT\nout[t] = in[t]; WAIT(0) in[t] = 2;", "proved"),
    "two to one place": (CUDA, "COPY(t, t) COMMIT\nCOPY(t, 32 + t) COMMIT WAIT(0) out[t] = s[t];", IN_FLIGHT),
    "the older commit": (CUDA, "COPY(t, t) COMMIT COPY(32 + t, t) COMMIT WAIT(1)\nout[t] = s[t];", "proved"),
    "the newer commit": (CUDA, "COPY(t, t) COMMIT COPY(32 + t, t) COMMIT WAIT(1)\nout[t] = s[32 + t];", IN_FLIGHT),
    "an empty commit": (CUDA, "COPY(t, t) COMMIT COMMIT WAIT(1)\nout[t] = s[t];", "proved"),
    "the first of many": (CUDA, "for (int i = t; i < 8192; i += 32) COPY(i, i) COMMIT\nout[t] = s[t];", IN_FLIGHT),
    "its event": (OPENCL, "event_t e = COPY(a, in, 0); WAIT(e)\nout[t] = a[t];", "proved"),
    "another event": (
        OPENCL,
        "event_t e = COPY(a, in, 0), f = COPY(b, in, 0); WAIT(e)\nout[t] = b[t]; WAIT(f)",
        IN_FLIGHT,
    ),
    "a shared event": (OPENCL, "event_t e = COPY(b, in, COPY(a, in, 0)); WAIT(e)\nout[t] = a[t] + b[t];", "proved"),
    "a barrier for a wait": (OPENCL, "event_t e = COPY(a, in, 0); barrier(3);\nout[t] = a[t]; WAIT(e)", IN_FLIGHT),
    "a source that is reused": (
        OPENCL,
        "a[t] = t; barrier(1); event_t e = COPY(out, a, 0); barrier(3);\na[t] = 0; WAIT(e)",
        IN_FLIGHT,
    ),
    "no barrier before it": (OPENCL, "a[t] = t;\nevent_t e = COPY(out, a, 0); WAIT(e)", NO_BARRIER),
}


@pytest.mark.parametrize("name", CASES)
def test_a_copy_lasts_until_its_wait(name):
    frame, body, wanted = CASES[name]
    assert findings(frame % body, "nvidia-volta", **LAUNCH) == wanted


def test_the_exhaustive_search_does_not_claim_to_cover_copies():
    body = "COPY(t, t) COMMIT WAIT(0) out[atomicAdd(in + 100, 1)] = s[t];"
    report = warpsafe.check(CUDA % body, groups=1, group_size=2, targets="H100", exhaustive=True)
    assert (report.results[0].verdict, "asynchronous copies" in report.results[0].reason) == ("inconclusive", True)
