// Settings, and the operations that reductions and scans combine with.
//
// The files in this folder are written in what CUDA, HIP, OpenCL C, GLSL, HLSL and Metal have in common. Names that
// start with wsi_ or WSI_ are internal. warps.h says what a team and a row are; where a language cannot offer them,
// lone_lanes.h makes each one lane.

#ifndef WS_MAX_GROUP_SIZE
#define WS_MAX_GROUP_SIZE 1024
#endif
// How many times a lane that could do without an answer polls for it in vain. It affects speed only.
#ifndef WS_PATIENCE
#define WS_PATIENCE 256u
#endif
// In nanoseconds, a power of two. Only CUDA can sleep, and it does from the fourth failure in a row.
#ifndef WS_LONGEST_PAUSE
#define WS_LONGEST_PAUSE 32768u
#endif
#define WSI_FIRST_PAUSE 16u
#define WSI_SHORTEST_SLEEP 128u
#ifndef WSI_UNROLL
#define WSI_UNROLL
#endif

#define WS_NONE 0xFFFFFFFFu
#define WSI_SIGN 0x80000000u
#define WSI_INFINITY 0x7F800000u

// An `if` that no `else` can attach to, and that a `break` only leaves.
#define WSI_ONCE_IF(condition) for (bool wsi_once = (condition); wsi_once; wsi_once = false)

// Data that the primitives hand from one workgroup to another, between a release and an acquire.
#ifndef WSI_COHERENT
#define WSI_COHERENT(pointer) WS_AT(pointer)
#endif
#if WS_DEVICE_FENCE
#define WSI_READ(pointer) WSI_COHERENT(pointer)
#define WSI_WRITE(pointer, value) WSI_COHERENT(pointer) = (value)
#else
#define WSI_READ ws_load
#define WSI_WRITE ws_store
#endif

#ifndef WSI_LOAD_GLOBAL
#define WSI_LOAD_GLOBAL ws_load
#endif

#define WS_ADD 0u
#define WS_MIN 1u
#define WS_MAX 2u
// Inside, an operation carries its type, and values travel as keys, which min and max compare as unsigned.
#define WSI_UINT 0u
#define WSI_INT 4u
#define WSI_FLOAT 8u
#define WSI_KIND(op) ((op) & 3u)

WSI_FUNCTION uint wsi_hash(uint key) {
    key *= 0x9E3779B1u;
    return key ^ (key >> 16);
}

WSI_FUNCTION bool wsi_is_nan(uint bits) { return (bits & ~WSI_SIGN) > WSI_INFINITY; }
WSI_FUNCTION uint wsi_identity(uint op) { return WSI_KIND(op) == WS_MIN ? WS_NONE : 0u; }

WSI_FUNCTION uint wsi_key(uint op, uint bits) {
    if (WSI_KIND(op) == WS_ADD || op < WSI_INT) return bits;
    if (op < WSI_FLOAT) return bits ^ WSI_SIGN;
    return wsi_is_nan(bits) ? wsi_identity(op) : bits >= WSI_SIGN ? ~bits : bits ^ WSI_SIGN;
}

WSI_FUNCTION uint wsi_bits_of(uint op, uint key) {
    if (WSI_KIND(op) == WS_ADD || op < WSI_INT) return key;
    if (op < WSI_FLOAT) return key ^ WSI_SIGN;
    uint bits = key >= WSI_SIGN ? key ^ WSI_SIGN : ~key;
    return wsi_is_nan(bits) ? (bits & WSI_SIGN) | WSI_INFINITY : bits;
}

WSI_FUNCTION uint wsi_combine(uint op, uint a, uint b) {
    if (op == WSI_FLOAT + WS_ADD) return ws_bits(ws_float(a) + ws_float(b));
    return WSI_KIND(op) == WS_ADD ? a + b : WSI_KIND(op) == WS_MIN ? min(a, b) : max(a, b);
}

WSI_STRUCT(wsi_sums) {
    uint before; // the earlier lanes' keys combined
    uint total;
};
