"""Each rule of CUDA and PTX whose breach is undefined is found, and its right twin is clean."""

import numpy as np
import pytest
from rule_tables import RuleTable
from support import findings

import warpsafe
from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir import Op
from warpsafe.passes import prepare
from warpsafe.passes.unset import mark_unset_variables

PREAMBLE = r"""
typedef unsigned long long word;
#define SHARED(p) "r"((unsigned)__cvta_generic_to_shared(p))
#define DEVICE static __device__
#define SYNC(id, count) asm volatile("bar.sync %0, %1;" :: "r"(id), "r"(count) : "memory")
#define ARRIVE(id, count) asm volatile("bar.arrive %0, %1;" :: "r"(id), "r"(count) : "memory")
#define COPY(to, from, how) asm volatile("cp.async.ca.shared.global [%0], [%1], " how ";" :: SHARED(to), "l"(from))
#define DRAIN asm volatile("cp.async.wait_all;")
DEVICE void init(word *b, int n) { asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: SHARED(b), "r"(n)); }
DEVICE void start(word *b, int n) { if (threadIdx.x == 0) init(b, n); __syncthreads(); }
DEVICE void invalidate(word *b) { asm volatile("mbarrier.inval.shared.b64 [%0];" :: SHARED(b)); }
DEVICE void end(word *b) { __syncthreads(); if (threadIdx.x == 0) invalidate(b); }
DEVICE word arrive(word *b) {
    word s; asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(s) : SHARED(b)); return s;
}
#define TEST(how, operand) for (int done = 0; !done;) asm volatile( \
    "{.reg .pred p; mbarrier.test_wait" how ".shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}" \
    : "=r"(done) : SHARED(b), operand)
DEVICE void wait(word *b, word token) { TEST("", "l"(token)); }
DEVICE void wait_parity(word *b, int parity) { TEST(".parity", "r"(parity)); }
DEVICE int *pick(int *given, bool own) { int mine[2] = {1, 2}; return own ? mine + 1 : given; }
DEVICE void lend(int **to, int *given, bool own) { int mine = 1; *to = own ? &mine : given; }
DEVICE void shift(int *__restrict__ to, const int *from, int n) { while (n--) *to++ = *from++; }
DEVICE void alternate(int *__restrict__ a, int *__restrict__ b) {
    for (int i = 0; i < 2; i++) { *a = *b; int *old = a; a = b; b = old; }
}
DEVICE int first_time(bool sets) { int x; if (sets) x = 1; return x; }
DEVICE int first_element(bool sets, int j) { int x[4]; if (sets) x[j] = 1; return x[j]; }
DEVICE const int &larger(const int &a, const int &b) { return a > b ? a : b; }
DEVICE const int &at_least(int least, const int &given) { return larger(least, given); }
DEVICE void keep(int **to, int *given) { *to = given; }
DEVICE void pass_on(int **to, int *given, bool own) { int mine = 1; keep(to, own ? &mine : given); }
template <class T> DEVICE int peek(int *__restrict__ a, const T *__restrict__ b) { a[1] = 256; return *b; }
DEVICE void put(int *to, int value) { *to = value; }
DEVICE int get(const int *from, int i) { return from[i]; }
DEVICE void put_twice(int *__restrict__ a, int *b) { put(a, 1); put(b, 2); }
DEVICE void count_twice(int *__restrict__ a, int *b) { atomicAdd(a, 1); atomicAdd(b, 2); }
struct Ending { __device__ ~Ending() {} };
struct Quartet { float a, b, c, d; };
struct Padded { float first, rest[7]; };
struct Guard { int *from, *to; __device__ ~Guard() { *to = *from; } };
struct Maybe { int value; __device__ Maybe(bool sets) { if (sets) value = 1; } };
struct Pair { int first[4], second[4]; __device__ int &at(int i) { return first[i]; } };
struct Packet { int kind, length, payload[1]; };
struct Fields { unsigned low : 8, high : 24; };
"""
FRAME = """__global__ void %s(int *in, int *out) {
    __shared__ __align__(16) int s[1024]; __shared__ word b[2]; int t = threadIdx.x;
    %s
}"""
BAD_BARRIER, CLASH = "barrier-divergence/bad-barrier", "barrier-divergence/barrier-clash"
PARTIAL, BAD_ACCESS = "barrier-divergence/partial-barrier", "out-of-bounds/bad-access"
MISALIGNED, INNER = "out-of-bounds/misaligned", "out-of-bounds/inner-index"
BAD_OPERAND, ABSENT = "subgroup-misuse/bad-operand", "subgroup-misuse/mask-names-absent-lane"
IN_FLIGHT, UNDEFINED = "data-race/copy-in-flight", "uninitialized-read/undefined-value"
NEVER_WRITTEN, OVERLAP = "uninitialized-read/never-written", "out-of-bounds/restrict-overlap"
TRACK = 'asm volatile("cp.async.mbarrier.arrive%s.shared.b64 [%%0];" :: SHARED(b));'

RULES = {
    "a barrier's number": (BAD_BARRIER, "SYNC(15 + BROKEN, 128); // here"),
    "a barrier's count": (BAD_BARRIER, "SYNC(1, BROKEN ? 100 : 128); // here"),
    "an arrival's count": (BAD_BARRIER, "ARRIVE(1, BROKEN ? 0 : 128); // here"),
    "an aligned barrier in two branches": (
        PARTIAL,
        """if (!BROKEN) { if (t & 1) asm volatile("barrier.sync 1, 128;"); else asm volatile("barrier.sync 1, 128;"); }
        else if (t & 1) SYNC(1, 128); else SYNC(1, 128); // here""",
    ),
    "an aligned barrier that half a warp goes round": (
        "barrier-divergence/skipped-barrier",
        """if (t < (BROKEN ? 48 : 64)) SYNC(1, 64); // here
        out[t] = 1;""",
    ),
    "two numbers in one warp": (PARTIAL, "SYNC(1 + (t >> (BROKEN ? 4 : 5) & 1), 64); // here"),
    "one number for two pairs": (CLASH, "SYNC(BROKEN ? 1 : 1 + t / 64, 64); // here"),
    "one number for two pairs in turn": (
        CLASH,
        """if (t < 64) SYNC(1, 64);
        if (!BROKEN) __syncthreads();
        if (t >= 64) SYNC(1, 64); // here""",
    ),
    "two counts": (CLASH, "if (t < 64) ARRIVE(1, BROKEN ? 96 : 128); else SYNC(1, 128); // here"),
    "a producer that runs ahead": (
        CLASH,
        """for (int i = 0; i < 3; i++) {
            if (t < 64) { ARRIVE(1, 128); if (!BROKEN) SYNC(2, 128); } // here
            else { SYNC(1, 128); if (!BROKEN) ARRIVE(2, 128); }
        }""",
    ),
    "the number of __syncthreads": (
        CLASH,
        """if (t < 64) SYNC(BROKEN ? 0 : 1, 64); // here
        __syncthreads();""",
    ),
    "a vote that meets a plain barrier": (
        CLASH,
        """if (t < 64 || !BROKEN) asm volatile("bar.red.popc.u32 %0, 1, 128, 1;" : "=r"(out[t]));
        else SYNC(1, 128); // here""",
    ),
    "an mbarrier before its init": (BAD_BARRIER, "start(b + BROKEN, 128); wait(b, arrive(b)); // here"),
    "an mbarrier after its end": (
        BAD_BARRIER,
        """start(b, 128); end(b); __syncthreads(); if (!BROKEN) start(b, 128);
        wait(b, arrive(b)); // here""",
    ),
    "an mbarrier that is overwritten": (
        BAD_BARRIER,
        """start(b, 128); if (t == 0) b[!BROKEN] = 128; __syncthreads();
        wait(b, arrive(b)); // here""",
    ),
    "an mbarrier's second init": (BAD_BARRIER, "start(b, 1); if (!BROKEN) end(b); start(b, 2); // here"),
    "an mbarrier's count": (BAD_BARRIER, "start(b, BROKEN ? 0 : 1); start(b + 1, (1 << 20) - 1); // here"),
    "an mbarrier in global memory": (
        BAD_ACCESS,
        'if (t == 0) asm volatile("mbarrier.init.b64 [%0], 1;" :: "l"(BROKEN ? (word *)out : b)); // here',
    ),
    "a phase that nobody saw end": (BAD_BARRIER, "start(b, BROKEN ? 64 : 128); arrive(b); // here"),
    "an arrival that must not complete": (
        BAD_BARRIER,
        """start(b, 3); word state;
        if (t == 0) asm volatile( // here
            "mbarrier.arrive.noComplete.shared.b64 %0, [%1], %2;" : "=l"(state) : SHARED(b), "r"(2 + BROKEN));""",
    ),
    "more arrivals than are pending": (
        BAD_BARRIER,
        """start(b, 3);
        if (!t) asm volatile("mbarrier.arrive.shared.b64 _, [%0], %1;" :: SHARED(b), "r"(3 + BROKEN)); // here""",
    ),
    "an old token": (
        BAD_BARRIER,
        """start(b, 128); word first = arrive(b); wait(b, first); word second = arrive(b); wait(b, second);
        wait(b, BROKEN ? first : second); // here""",
    ),
    "a parity": (
        BAD_BARRIER,
        "start(b, 128); for (int i = 0; i < 3; i++) { arrive(b); wait_parity(b, BROKEN ? i : i & 1); } // here",
    ),
    "lanes that leave an mbarrier": (
        "hang/never-released",
        """start(b, blockDim.x); wait(b, arrive(b));
        if (t >= 64) { if (!BROKEN) asm volatile("mbarrier.arrive_drop.shared.b64 _, [%0];" :: SHARED(b)); return; }
        for (int i = 0; i < 2; i++) wait(b, arrive(b)); // here""",
    ),
    "a copy read before its mbarrier opens": (
        IN_FLIGHT,
        f"""start(b, 128); COPY(s + t, in + t, "4"); {TRACK % ""} word token = arrive(b);
        if (!BROKEN) wait(b, token);
        out[t] = s[t]; // here""",
    ),
    "a copy whose lane leaves before the wait": (
        IN_FLIGHT,
        f"""start(b, 32); if (t < 32) {{ COPY(s + t, in + t, "4"); {TRACK % ".noinc"} }}
        if (BROKEN) __syncthreads(); else if (t < 32) return; else wait_parity(b, 0);
        out[t] = s[t % 32]; // here""",
    ),
    "a copy's size": (
        BAD_ACCESS,
        'if (BROKEN) COPY(s, in, "12"); else if (t == 0) COPY(s, in, "16"); DRAIN; // here',
    ),
    "a copy's source size": (
        BAD_ACCESS,
        'if (BROKEN) COPY(s + t, in, "4, 5"); else COPY(s + t, in, "4, 3"); DRAIN; // here',
    ),
    "a copy's alignment": (MISALIGNED, 'COPY(s + 2 * t, in + 2 * t + BROKEN, "8"); DRAIN; // here'),
    "a copy from shared memory": (BAD_ACCESS, 'COPY(s + t, (BROKEN ? s + 128 : in) + t, "4"); DRAIN; // here'),
    "a shuffle's width": (BAD_OPERAND, "out[t] = __shfl_xor_sync(~0u, t, 1, BROKEN ? 12 : 8); // here"),
    "a shuffle wider than a warp": (BAD_OPERAND, "out[t] = __shfl_sync(~0u, 1.0, 0, 32 << BROKEN); // here"),
    "two kinds of shuffle": (
        ABSENT,
        """if (t & 1) out[t] = __shfl_down_sync(~0u, t, 1); // here
        else out[t] = BROKEN ? __shfl_up_sync(~0u, t, 1) : __shfl_down_sync(~0u, -t, 1);""",
    ),
    "two kinds of vote": (
        ABSENT,
        """if (t & 1) out[t] = __any_sync(~0u, t); // here
        else out[t] = BROKEN ? __ballot_sync(~0u, t) : __any_sync(~0u, 0);""",
    ),
    "two masks": (ABSENT, "__syncwarp(t & 16 ? (BROKEN ? ~0u : 0xffff0000) : 0xffff); // here\n__syncthreads();"),
    "ldu's address": (
        BAD_OPERAND,
        'asm volatile("ldu.global.u32 %0, [%1];" : "=r"(out[t]) : "l"(in + t / (BROKEN ? 16 : 32))); // here',
    ),
    "a vector's alignment": (MISALIGNED, "((int4 *)out)[t] = ((int4 *)(in + (BROKEN ? 2 : 4)))[t]; // here"),
    "a vector's member": (MISALIGNED, "out[t] = ((int2 *)(in + 2 - BROKEN))[t].x; // here"),
    "a vector in private memory": (
        MISALIGNED,
        "alignas(8) int a[4] = {t, t, t, t}; ((int2 *)out)[t] = *(int2 *)(a + 2 - BROKEN); // here",
    ),
    "a vector between two arrays": (
        MISALIGNED,
        "int a[2] = {t, t}; *(int2 *)&s[2 * t + BROKEN] = *(int2 *)&a[0]; memcpy(a, &s[2 * t], 8); // here",
    ),
    "a vector in a row": (MISALIGNED, "reinterpret_cast<int4 *>(&s[BROKEN])[t] = {}; // here"),
    "a vector through the read-only cache": (
        MISALIGNED,
        "((int2 *)out)[t] = __ldg((int2 *)(in + 2 - BROKEN)); // here",
    ),
    "an atomic's alignment": (MISALIGNED, "atomicAdd((word *)(out + 2 - BROKEN), 1); // here"),
    "atomics of two sizes": (
        "data-race/mixed-sizes",
        """if (t == 0) atomicAdd((word *)out, 1);
        if (t == 1) out[2] = BROKEN ? __nv_atomic_load_n(out, __NV_ATOMIC_RELAXED) : 0 * atomicAdd(out, 1); // here""",
    ),
    "an atomic in private memory": (BAD_ACCESS, "int own = 0; atomicAdd(BROKEN ? &own : out, 1); // here"),
    "a load's state space": (BAD_ACCESS, "s[t] = 1; out[t] = __ldcg((BROKEN ? s : in) + t); // here"),
    "a load's order": (
        BAD_ACCESS,
        "out[t] = __nv_atomic_load_n(in, BROKEN ? __NV_ATOMIC_RELEASE : __NV_ATOMIC_ACQUIRE); // here",
    ),
    "a write to a constant": (
        "out-of-bounds/wild-pointer",
        "static const int table[2] = {1, 2}; (BROKEN ? (int *)table : out)[t % 2 * 0 + t * !BROKEN] = 1; // here",
    ),
    "an index past a member": (
        INNER,
        "__shared__ Pair p; if (t < 4 + BROKEN) p.first[t] = 1; // here",
    ),
    "a reference past a member": (INNER, "out[t] = ((Pair *)in)->at(3 + BROKEN); // here"),
    "an atomic past a member": (INNER, "atomicAdd(&((Pair *)out)->first[t % (4 + BROKEN)], 1); // here"),
    "an index past a row": (
        f"~{INNER}",
        """int (*rows)[8] = (int (*)[8])in, *end = &rows[0][8];
        out[t] = *(rows[1] + (t % 8 + BROKEN)) + end[-1] + ((Packet *)in)->payload[t]; // here""",
    ),
    "restrict pointers that overlap": (
        OVERLAP,
        """int *own = out + 8 * t; shift(own + 4, own, 4); shift(own, own + 4, 4); alternate(own, own + 1);
        shift(own, own + 4 - BROKEN, 4); // here""",
    ),
    "a restrict byte inside a word": (
        OVERLAP,
        "int *p = out + 4 * t; p[3] = peek(p, (char *)p + 3 + 2 * BROKEN); // here",
    ),
    "a restrict word inside a larger one": (
        OVERLAP,
        "int *p = out + 4 * t; p[0] = p[2] = peek(p, (word *)p + !BROKEN); // here",
    ),
    "a variable of an earlier trip": (
        NEVER_WRITTEN,
        """for (int i = 0; i < 2; i++) {
            int x;
            if (!i || !BROKEN * in[0]) x = 1;
            out[t] = x; // here
        }""",
    ),
    "a variable of an earlier call": (
        NEVER_WRITTEN,
        "for (int i = 0; i < 2; i++) out[t] = first_time(i < 2 - BROKEN); // here",
    ),
    "an array of an earlier call": (
        NEVER_WRITTEN,
        "for (int i = 0; i < 2; i++) out[t] = first_element(i < 2 - BROKEN, t & 3); // here",
    ),
    "a long array that a later trip fills in part": (
        NEVER_WRITTEN,
        """for (int i = 0; i < 2; i++) {
            char a[33];
            for (int j = 0; j < 33 - i * BROKEN; j++) a[j] = j;
            out[t] = a[t % 33]; // here
        }""",
    ),
    "a temporary of an earlier trip": (
        NEVER_WRITTEN,
        "for (int i = 0; i < 2; i++) out[t] = Maybe(i < 2 - BROKEN).value; // here",
    ),
    "a reference that a call hands back": (UNDEFINED, "out[t] = at_least(2 * BROKEN, in[0]); // here"),
    "an address that a call stores": (UNDEFINED, "int *p; pass_on(&p, in, BROKEN); out[t] = *p; // here"),
    "an address that outlives its block": (
        UNDEFINED,
        """int *p, y = 1; { int x = 3; p = BROKEN ? &x : &y; }
        out[t] = *p; // here""",
    ),
    "an array that a break leaves": (
        UNDEFINED,
        """int *p = in; for (;;) { int a[2] = {1, 2}; if (BROKEN) p = a; if (p[t & 1]) break; }
        out[t] = p[t & 1]; // here""",
    ),
    "a variable that a destructor reads": (
        UNDEFINED,
        """int *p; pass_on(&p, in, BROKEN);
        { int x = *p; Guard guard{&x, out + t}; } // here""",
    ),
    "a returned address": (UNDEFINED, "out[t] = *pick(in, BROKEN); // here"),
    "an address that outlives its variable": (UNDEFINED, "int *p; lend(&p, in, BROKEN); out[t] = *p; // here"),
    "a write after its block": (
        UNDEFINED,
        """int *p, y; { int x; p = BROKEN ? &x : &y; }
        *p = out[t] = 1; // here""",
    ),
    "a write after its function": (UNDEFINED, "int *p; lend(&p, out + t, BROKEN * in[0]); *p = 1; // here"),
    "a pointer of an earlier trip": (
        UNDEFINED,
        """int y = 0, *last = &y;
        for (int i = 0; i < 2; i++) { int x = i; out[t] = *last; last = BROKEN ? &x : &y; } // here""",
    ),
    "a pointer of an earlier trip of an endless loop": (
        UNDEFINED,
        """int y = 0, *last = &y;
        for (;;) { int x = 1; if (*last || y++) break; last = BROKEN ? &x : &y; } // here""",
    ),
    "an old pointer in an array": (
        UNDEFINED,
        """int y = 0, *kept[2] = {&y, &y};
        for (int i = 0; i < 2; i++) { int x = i; out[t] = *kept[0]; kept[i] = BROKEN ? &x : &y; } // here""",
    ),
    "a reference to a temporary": (
        UNDEFINED,
        """const int &named = 2, &most = BROKEN ? larger(t + 2, in[0]) : larger(named, in[0]);
        out[t] = most + larger(t + 2, in[0]) + (t && larger(3, t)); // here""",
    ),
    "temporaries in a loop": (
        UNDEFINED,
        """const int *p = in;
        for (int i = 0; i < 3; i++) {
            out[t] = i ? larger(i + 1, *p) : larger(2, 3); // here
            if (BROKEN) p = &larger(9, i);
        }""",
    ),
    "a block that ends beside a destructor": (
        UNDEFINED,
        """int *p = in; Ending outer; { Ending inner[2]; int x = 1; if (BROKEN) p = &x; if (t == 200) return; }
        out[t] = *p; // here""",
    ),
    "restrict in a callee": (OVERLAP, "put_twice(out + 2 * t, out + 2 * t + !BROKEN); // here"),
    "restrict with atomics": (OVERLAP, "count_twice(out + 2 * t, out + 2 * t + !BROKEN); // here"),
    "restrict on a variable": (OVERLAP, "int x, y; put_twice(&x, BROKEN ? &x : &y); out[t] = x; // here"),
    "a local restrict pointer": (
        OVERLAP,
        """{ int *__restrict__ p = out + 2 * t; *p = 1; out[2 * t + !BROKEN] = 2; } // here
        out[2 * t] = 3;""",
    ),
    "a pointer past a member": (INNER, "out[t] = get(((Pair *)in)->first, t % (4 + BROKEN)); // here"),
    "a pointer before a shared member": (
        INNER,
        """__shared__ Pair p; if (t < 4) p.first[t] = p.second[t] = 1; __syncthreads();
        out[t] = get(p.second, t % 4 - BROKEN); // here""",
    ),
    "a pointer that walks off a private member": (
        INNER,
        "Pair own = {}; for (int *p = own.first; p < own.first + 4 + BROKEN; p++) *p = 1; // here",
    ),
    "one of two pointers past its row": (
        f"~{INNER}",
        """int (*rows)[8] = (int (*)[8])in, *p = t & 1 ? rows[1] : in;
        out[t] = p[t & 1 ? 7 + BROKEN : 100]; // here""",
    ),
    "a pointer into an element past a member": (
        INNER,
        """struct Pairs { Pair pairs[2]; Pair last; } *all = (Pairs *)in;
        out[t] = get(all->pairs[t % (2 + BROKEN)].second, 0); // here""",
    ),
    "a vector in a member": (
        MISALIGNED,
        "((float4 *)out)[t] = *(float4 *)&((Padded *)in)->rest[3 - BROKEN]; ((Quartet *)s)[t] = {}; // here",
    ),
    "a part of a cast vector": (MISALIGNED, "((int4 *)&s[4 * t + BROKEN])->y = 1; // here"),
    "a vector whose first part is unused": (
        MISALIGNED,
        "int4 v = *(int4 *)(in + 4 * t + BROKEN); out[t] = v.y; // here",
    ),
    "a bit-field that was not set": (
        NEVER_WRITTEN,
        """Fields *f = (Fields *)s + t; f->low = 1;
        out[t] = BROKEN ? f->high : f->low; // here""",
    ),
    "a division by zero": (UNDEFINED, "int q = 8 / t; out[t] = t || BROKEN ? q : 0; // here"),
    "a division that overflows": (UNDEFINED, "out[t] = (INT_MIN + !BROKEN + t) / -in[0]; // here"),
    "a long shift": (UNDEFINED, "out[t] = 1u << t % (32 + BROKEN); // here"),
    "a false assumption": ("wrong-result/assertion", "__builtin_assume(t < 128 - BROKEN); // here"),
    "a wait that asserts its pause is short": (
        "hang/never-released",
        """if (t == 0 && !BROKEN) atomicExch(out, 1);
        if (t == 32) for (long start = clock64(); !atomicOr(out, 0);) { // here
            long pause = clock64() - start;
            if (pause >= 1000000) __nanosleep(1000000); else if (!(pause < 1l << 32)) __trap();
        }""",
    ),
    "a wait that backs off": (
        "hang/never-released",
        """if (t == 0 && !BROKEN) atomicExch(out, 1);
        if (t == 32) while (!atomicOr(out, 0)) { long start = clock64(); while (clock64() - start < 5000); } // here""",
    ),
}
LAUNCH = {"language": "cuda", "groups": 1, "group_size": 128, "args": {"in": "int[1024]:1", "out": "int[1024]"}}
TABLE = RuleTable(PREAMBLE, FRAME, RULES, targets="nvidia-volta", **LAUNCH)


@pytest.mark.parametrize("name", RULES)
def test_a_breach_is_found_at_its_line_and_its_twin_is_clean(name):
    TABLE.verify(name)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("__shared__ int *p; int own = t; if (t == 0) p = &own; __syncthreads(); out[t] = *p;", "private, in shared"),
        ("if (t == 0) *(int **)out = s;", "shared, in global"),
    ],
)
def test_an_address_that_other_lanes_could_take_for_their_own_is_refused(body, words):
    with pytest.raises(InputError, match=f":3: .* {words} memory is not modelled"):
        warpsafe.check(FRAME.replace("word", "long") % ("k", body), targets="nvidia-volta", **LAUNCH)


@pytest.mark.parametrize(
    "body",
    [
        "int x; if (in[i]) x = 1; else x = 2; out[i] = x;",
        "int a[4] = {}; out[i] = a[t];",
        "int a[8]; for (int j = 0; j < 8; j++) a[j] = j < t ? in[j] : 0; out[i] = a[t];",
        "int a[4][4]; for (int j = 0; j < 4; j++) for (int k = 0; k < 4; k++) a[j][k] = k; out[i] = a[t][t];",
        "int a[8]; for (int j = 0; j < 4; j++) a[j] = j; for (int j = 0; j < 4; j++) out[j] = a[j];",
    ],
)
def test_a_variable_that_is_surely_set_in_each_trip_is_not_marked(body):
    text = FRAME.replace("word", "long") % ("k", f"for (int i = 0; i < in[0]; i++) {{ {body} }}")
    (kernel,) = read_kernels(Source("k.cu", text.encode()))
    function = prepare(kernel).copy()
    assert not mark_unset_variables(function)
    assert Op.UNDEFINED_IF not in {each.op for each in function.instructions()}


def test_a_launch_may_not_overlap_a_restrict_parameter_that_is_written():
    text, values = "__global__ void k(int *__restrict__ to, int *from) { *to = *from; }", np.zeros(2, np.int32)
    launch = {"language": "cuda", "groups": 1, "group_size": 1}
    assert findings(text, "nvidia-volta", args={"to": values, "from": values}, **launch) == "unsupported"
    assert findings(text, "nvidia-volta", args={"to": values[:1], "from": values[1:]}, **launch) == "proved"


def test_a_barrier_of_the_c_interface_orders_memory_before_ampere():
    text = """#include <cuda_awbarrier_primitives.h>
    __global__ void k(int *out) {
        __shared__ __mbarrier_t b; __shared__ int s[2]; int t = threadIdx.x;
        if (t == 0) __mbarrier_init(&b, 2);
        __syncthreads(); s[t] = 1;
        for (auto token = __mbarrier_arrive(&b); !__mbarrier_test_wait(&b, token););
        out[t] = s[1 - t];
    }"""
    assert findings(text, "V100", groups=1, group_size=2) == "pass"


def test_the_races_of_warps_that_meet_the_wrong_partner_fold_into_the_clash():
    body = 's[t] = t;\nasm volatile("bar.sync 1, 64;");\nout[t] = s[t ^ 32];'
    assert findings(FRAME.replace("word", "long") % ("k", body), "nvidia-volta", **LAUNCH) == CLASH


def test_a_surface_is_addressed_in_whole_texels():
    text = "__global__ void k(cudaSurfaceObject_t image, int x) { surf1Dwrite(1, image, x); }"
    launch = {"language": "cuda", "groups": 1, "group_size": 1}
    image = {"image": "int[16]", "image.size": "4,1"}
    assert [findings(text, "nvidia-volta", args=image | {"x": x}, **launch) for x in (2, 4)] == [MISALIGNED, "proved"]


def test_a_guessed_width_is_no_error():
    text = "__global__ void k(int *out, int n) { atomicOr(out, __shfl_sync(~0u, 1, 0, %s)); }"
    assert findings(text % "n + 2", "nvidia-volta", language="cuda") == "pass"
    assert findings(text % "n * 3", "nvidia-volta", language="cuda") == BAD_OPERAND  # no power of two


LIBRARY_PREAMBLE = """#include <cooperative_groups.h>
#include <cuda/pipeline>
#include <cuda/semaphore>
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#define BLOCK cooperative_groups::this_thread_block()"""
LIBRARY_RULES = {
    "a barrier that counts too many": (
        "hang/never-released",
        """__shared__ Barrier bar; if (t == 0) init(&bar, 8 + BROKEN); __syncthreads();
        if (t < 4) bar.arrive_and_drop(); else bar.arrive_and_wait(); // here""",
    ),
    "a semaphore that nobody releases": (
        "hang/never-released",
        """auto *turn = (cuda::binary_semaphore<cuda::thread_scope_device> *)in;
        turn->acquire(); if (!BROKEN) turn->release(); // here""",
    ),
    "a pipeline's stage before its wait": (
        IN_FLIGHT,
        """__shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
        auto pipe = cuda::make_pipeline(BLOCK, &state);
        for (int i = 0; i < 2; i++) {
            pipe.producer_acquire(); cuda::memcpy_async(s + t, in + t, 4, pipe); pipe.producer_commit();
            if (BROKEN) out[t] = s[t]; // here
            pipe.consumer_wait(); out[t] = s[7 - t]; pipe.consumer_release();
        }""",
    ),
    "a weak compare-exchange that is tried once": (
        "~wrong-result/assertion",
        """cuda::atomic_ref<int> own(out[t]); int old = 0;
        if (BROKEN) own.compare_exchange_weak(old, 1); else while (!own.compare_exchange_weak(old, 1));
        assert(own == 1); // here""",
    ),
    "tiles that leave a rest": (BAD_OPERAND, "cooperative_groups::tiled_partition<8 << BROKEN>(BLOCK); // here"),
    "a library's atomic in private memory": (
        BAD_ACCESS,
        "cuda::atomic<int> own(1); own += t; int plain = own; atomicOr(BROKEN ? &plain : out, 1); // here",
    ),
}
LIBRARY_TABLE = RuleTable(
    LIBRARY_PREAMBLE,
    FRAME.replace("word", "long"),
    LIBRARY_RULES,
    targets="nvidia-volta",
    schedules=4,
    **LAUNCH | {"group_size": 8},
)


@pytest.mark.parametrize("name", LIBRARY_RULES)
def test_a_wait_in_libcudacxx_hides_no_fault_and_makes_none(name):
    LIBRARY_TABLE.verify(name)


def relied_on(body, preamble="", **options):
    text = f"{preamble}\n__global__ void k(int *in, int *out) {{\nint t = threadIdx.x; {body} }}"
    (result,) = warpsafe.check(text, targets="nvidia-volta", **LAUNCH | {"group_size": 2} | options).results
    assert not result.findings and result.verdict == ("pass" if result.leniencies else "proved")
    return result.leniencies


@pytest.mark.parametrize(
    ("body", "doubtful", "sure", "assumption"),
    [
        ("int *__restrict__ to = out + t; *to = *(%s);", "out + 1000", "in", "no-far-overlap"),
        ("struct S { int *%s p; } s = {out}; s.p[t] = 1;", "__restrict__", "", "no-far-overlap"),
        ("__shared__ int a[2][4]; int *p = &a[0][0]; p[t * %s] = 1;", "4", "3", "flat-arrays"),
        ("int a[2][4] = {}, *p = &a[0][0]; out[t] = p[t * %s];", "4", "3", "flat-arrays"),
        ("struct S { int a[2], b; }; int *p = ((S *)in)->a; out[t] = p[t * %s];", "3", "1", "flat-arrays"),
        ("int a[2][4] = {}, *p[2] = {a[1], in}; out[t] = *p[%s];", "t", "0", "stored-pointers-stay-inside"),
        ("__shared__ %s int a[8]; ((int4 *)a)[t] = {};", "", "__align__(16)", "aligned-casts"),
        ("%s int x; on: x = 1; memcpy(out + t, &x, 4);", "if (t) goto on;", "", "lifetimes-are-kept"),
    ],
)
def test_what_cannot_be_checked_is_named_and_is_no_proof(body, doubtful, sure, assumption):
    assert relied_on(body % doubtful) == (f"{assumption} (line 3)",)
    assert relied_on(body % sure) is None


def test_a_barrier_number_that_only_a_flag_frees_is_no_proof():
    body = """if (t < 32) { ARRIVE(1, 64); while (!atomicOr(out, 0)) {} __threadfence(); SYNC(1, 64); }
        else { SYNC(1, 64); __threadfence(); if (t == 32) atomicExch(out, 1); SYNC(1, 64); }"""
    text = PREAMBLE + FRAME % ("k", body)
    (result,) = warpsafe.check(text, targets="nvidia-pascal", exhaustive=True, **LAUNCH | {"group_size": 64}).results
    assert result.verdict == "pass" and result.leniencies[0].startswith("flags-order-barriers (line ")


def test_the_exhaustive_search_names_an_assumption_that_only_some_order_needs():
    body = "__shared__ int a[2][4]; int *p = &a[0][0]; if (atomicAdd(out, 1) != t) p[t * %d] = 1;"
    assert relied_on(body % 4, exhaustive=True) == ("flat-arrays (line 3)",)
    assert relied_on(body % 3, exhaustive=True) is None
