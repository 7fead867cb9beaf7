#include "rows.cuh"

#define PTX(text, ...) [&](unsigned i, unsigned j, unsigned k) {               \
    unsigned result;                                                           \
    asm(text : "=r"(result) : "r"(i), "r"(j), "r"(k));                         \
    return result;                                                             \
}(__VA_ARGS__)

KERNEL {
    const unsigned long long wide = (unsigned long long)a << 32 | b, other = (unsigned long long)c << 32 | a;
    const unsigned sparse = (a >> b % 32) << c % 32;
    PUT(__popc(a));
    PUT(__popcll(wide));
    PUT(__clz(sparse));
    PUT(__clzll(wide >> c % 64));
    PUT(__ffs(sparse));
    PUT(__ffsll((unsigned long long)sparse << c % 32));
    PUT(__brev(a));
    PUT(__brevll(wide));
    PUT(__fns(a, b % 32, (int)(c % 21) - 10));
    PUT(__byte_perm(a, b, c));
    PUT(__mulhi(a, b));
    PUT(__umulhi(a, b));
    PUT(__mul64hi(wide, other));
    PUT(__umul64hi(wide, other));
    PUT(__mul24(a, b));
    PUT(__umul24(a, b));
    PUT(__sad(a, b, c));
    PUT(__usad(a, b, c));
    PUT(__hadd((int)a, (int)b));
    PUT(__rhadd(a, b));
    PUT(__uhadd(a, b));
    PUT(__urhadd(a, b));
    PUT(__funnelshift_l(a, b, c));
    PUT(__funnelshift_lc(a, b, c % 40));
    PUT(__funnelshift_r(a, b, c));
    PUT(__funnelshift_rc(a, b, c % 40));
    PUT(__dp4a((int)a, (int)b, (int)c));
    PUT(__dp4a(a, b, c));
    PUT(__dp2a_lo((int)a, (int)b, (int)c));
    PUT(__dp2a_hi(a, b, c));
    PUT(min((int)a, (int)b));
    PUT(min((int)a, b));
    PUT(max((long long)wide, (long long)other));
    PUT(max(wide, other));
    PUT(abs((int)a));
    PUT(llabs((long long)wide));

    PUT(PTX("bfe.u32 %0, %1, %2, %3;", a, b % 40, c % 40));
    PUT(PTX("bfe.s32 %0, %1, %2, %3;", a, b % 40, c % 40));
    PUT(PTX("bfi.b32 %0, 0x12345678, %1, %2, %3;", a, b % 40, c % 40));
    PUT(PTX("bmsk.clamp.b32 %0, %2, %3;", a, b % 40, c % 40));
    PUT(PTX("bmsk.wrap.b32 %0, %2, %3;", a, b, c));
    PUT(PTX("bfind.u32 %0, %1;", sparse, 0, 0));
    PUT(PTX("bfind.s32 %0, %1;", ~sparse, 0, 0));
    PUT(PTX("bfind.shiftamt.u32 %0, %1;", sparse, 0, 0));
    PUT(PTX("prmt.b32 %0, %1, %2, %3;", a, b, c));
    PUT(PTX("lop3.b32 %0, %1, %2, %3, 0x6a;", a, b, c));
    PUT(PTX("shl.b32 %0, %1, %2;", a, b % 40, 0));
    PUT(PTX("shr.u32 %0, %1, %2;", a, b % 40, 0));
    PUT(PTX("shr.s32 %0, %1, %2;", a, b % 40, 0));
    PUT(PTX("mad.hi.s32 %0, %1, %2, %3;", a, b, c));
    PUT(PTX("mad24.lo.u32 %0, %1, %2, %3;", a, b, c));
    PUT(PTX("div.s32 %0, %1, %2;", a, b >> 20 | 1, 0));
    PUT(PTX("rem.s32 %0, %1, %2;", a, b >> 20 | 1, 0));
    PUT(PTX("{ .reg .b32 r<2>; not.b32 r0, %1; cnot.b32 r1, %2; sub.u32 %0, r0, r1; }", a, b % 2, 0));
    PUT(PTX("{ .reg .s32 r; neg.s32 r, %1; abs.s32 r, r; min.s32 %0, r, 010000000000; }", a, 0, 0));
    PUT(PTX("{ .reg .s64 w; .reg .b32 l; mul.wide.s32 w, %1, %2; mov.b64 {l, %0}, w; }", a, b, 0));
    PUT(PTX("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {h, l}; }", a, 0, 0));
    PUT(PTX("cvt.sat.s8.s32 %0, %1;", (int)a >> b % 32, 0, 0));
    PUT(PTX("cvt.sat.u16.s32 %0, %1;", (int)a >> b % 32, 0, 0));
    PUT(PTX("cvt.s32.s16 %0, %1;", a, 0, 0));
    PUT(PTX("set.lt.u32.s32 %0, %1, %2;", a, b, 0));
    PUT(PTX("{ .reg .pred p, q; setp.hi.u32 p, %1, %2; setp.ge.xor.s32 p|q, %2, %3, !p; selp.b32 %0, %1, -7, q; }", a, b, c));
    PUT(PTX("{ .reg .pred p; .reg .u32 n; mov.u32 n, %2; mov.u32 %0, 1;\n"
            "AGAIN: mul.lo.u32 %0, %0, 3; sub.u32 n, n, 1; // three to the nth\n"
            "setp.gt.s32 p, n, 0; @p bra AGAIN; }", 0, b % 9, 0));
}
