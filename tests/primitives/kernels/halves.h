// Everything on 16-bit floats, in the type that `is_bfloat16` chooses.
#include "warpsafe/cuda_half.h"

#define EVERYTHING(type, suffix) { \
    type *word = AS(type, words) + pick, value = AS(type, values)[ID], *own = AS(type, results) + 4 * ID; \
    if (word_op == WS_ADD) AS(type, olds)[ID] = ws_atomic_add_##suffix(word, value); \
    if (word_op == WS_MIN) AS(type, olds)[ID] = ws_atomic_min_##suffix(word, value); \
    if (word_op == WS_MAX) AS(type, olds)[ID] = ws_atomic_max_##suffix(word, value); \
    const type *items = AS(type, array) + skip; \
    own[0] = ws_subgroup_reduce_##suffix(op, items[ID]); \
    own[1] = ws_subgroup_scan_##suffix(op, items[ID]); \
    own[2] = ws_group_reduce_##suffix(group, op, items[ID]); \
    own[3] = ws_group_scan_##suffix(group, op, items[ID]); \
    ws_device_scan_##suffix(group, op, scan_state, items, count, AS(type, sums)); \
    ws_device_reduce_##suffix(group, op, reduce_state, items, count, AS(type, sums) + count); \
}

KERNEL {
    WS_GROUP(group);
    uint pick = picks[ID], word_op = pick % 3u;
    if (is_bfloat16) EVERYTHING(__nv_bfloat16, bfloat16) else EVERYTHING(__half, half)
}
