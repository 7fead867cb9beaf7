// Everything on the 16-bit TYPE. NAMED adds its suffix to a function's name.
#include "warpsafe/cuda_half.h"

KERNEL {
    WS_GROUP(group);
    uint pick = picks[ID];
    TYPE *word = AS(TYPE, words) + pick, value = AS(TYPE, values)[ID], *old = AS(TYPE, olds) + ID;
    if (pick % 3u == WS_ADD) *old = NAMED(ws_atomic_add)(word, value);
    if (pick % 3u == WS_MIN) *old = NAMED(ws_atomic_min)(word, value);
    if (pick % 3u == WS_MAX) *old = NAMED(ws_atomic_max)(word, value);

    TYPE *items = AS(TYPE, array) + skip, *own = AS(TYPE, results) + 4 * ID;
    own[0] = NAMED(ws_subgroup_reduce)(OP, items[ID]);
    own[1] = NAMED(ws_subgroup_scan)(OP, items[ID]);
    own[2] = NAMED(ws_group_reduce)(group, OP, items[ID]);
    own[3] = NAMED(ws_group_scan)(group, OP, items[ID]);
    NAMED(ws_device_scan)(group, OP, scan_state, items, count, AS(TYPE, sums));
    NAMED(ws_device_reduce)(group, OP, reduce_state, items, count, AS(TYPE, sums) + count);
}
