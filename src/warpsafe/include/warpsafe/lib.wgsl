// warpsafe's primitives for WGSL's compute shaders: those of the headers that need no fence, which WGSL lacks.
//
// The algorithms are those of common/, where they are explained. Names that start with wsi_ or WSI_ are internal.
// A pointer is the index of a word. A pipeline needs a binding only if its entry point uses it.

@group(0) @binding(100) var<storage, read_write> ws_memory: array<atomic<u32>>; // counters, state and atomic floats
@group(0) @binding(101) var<storage, read> ws_values: array<u32>; // what the functions over an array read
@group(0) @binding(102) var<storage, read_write> ws_results: array<u32>; // and what they write

const WS_MAX_GROUP_SIZE = 256u;
const WS_SCAN_ITEMS = 32u;
const WS_PATIENCE = 256u;

const WS_NONE = 0xFFFFFFFFu;
const WS_ADD = 0u;
const WS_MIN = 1u;
const WS_MAX = 2u;

// ---- Keys. Inside, an operation carries its type, and values travel as keys, which min and max compare as unsigned.

const WSI_UINT = 0u;
const WSI_INT = 4u;
const WSI_FLOAT = 8u;
const WSI_SIGN = 0x80000000u;
const WSI_INFINITY = 0x7F800000u;

fn ws_bits(value: f32) -> u32 { return bitcast<u32>(value); }
fn ws_float(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn wsi_kind(op: u32) -> u32 { return op & 3u; }
fn wsi_is_nan(bits: u32) -> bool { return (bits & ~WSI_SIGN) > WSI_INFINITY; }
fn wsi_identity(op: u32) -> u32 { return select(0u, WS_NONE, wsi_kind(op) == WS_MIN); }

fn wsi_key(op: u32, bits: u32) -> u32 {
    if wsi_kind(op) == WS_ADD || op < WSI_INT { return bits; }
    if op < WSI_FLOAT { return bits ^ WSI_SIGN; }
    if wsi_is_nan(bits) { return wsi_identity(op); }
    return select(bits ^ WSI_SIGN, ~bits, bits >= WSI_SIGN);
}

fn wsi_bits_of(op: u32, key: u32) -> u32 {
    if wsi_kind(op) == WS_ADD || op < WSI_INT { return key; }
    if op < WSI_FLOAT { return key ^ WSI_SIGN; }
    let bits = select(~key, key ^ WSI_SIGN, key >= WSI_SIGN);
    return select(bits, (bits & WSI_SIGN) | WSI_INFINITY, wsi_is_nan(bits));
}

fn wsi_combine(op: u32, a: u32, b: u32) -> u32 {
    if op == WSI_FLOAT + WS_ADD { return ws_bits(ws_float(a) + ws_float(b)); }
    if wsi_kind(op) == WS_ADD { return a + b; }
    return select(max(a, b), min(a, b), wsi_kind(op) == WS_MIN);
}

// ---- Atomics

fn ws_load(word: u32) -> u32 { return atomicLoad(&ws_memory[word]); }
fn ws_store(word: u32, value: u32) { atomicStore(&ws_memory[word], value); }

// One try to replace `*seen` by `next`. If it fails, `*seen` is what the word holds.
fn ws_atomic_update(word: u32, seen: ptr<function, u32>, next: u32) -> bool {
    let swap = atomicCompareExchangeWeak(&ws_memory[word], *seen, next);
    *seen = swap.old_value;
    return swap.exchanged;
}

fn ws_atomic_add_float(word: u32, value: f32) -> f32 {
    var seen = ws_load(word);
    while !ws_atomic_update(word, &seen, ws_bits(ws_float(seen) + value)) {}
    return ws_float(seen);
}

fn wsi_is_better(op: u32, offered: u32, held: u32) -> bool {
    return wsi_combine(op, wsi_key(op, held), wsi_key(op, offered)) != wsi_key(op, held);
}

fn wsi_atomic_extreme(op: u32, word: u32, value: f32) -> f32 {
    var seen = ws_load(word);
    while wsi_is_better(op, ws_bits(value), seen) {
        if ws_atomic_update(word, &seen, ws_bits(value)) { break; }
    }
    return ws_float(seen);
}

fn ws_atomic_min_float(word: u32, value: f32) -> f32 { return wsi_atomic_extreme(WSI_FLOAT + WS_MIN, word, value); }
fn ws_atomic_max_float(word: u32, value: f32) -> f32 { return wsi_atomic_extreme(WSI_FLOAT + WS_MAX, word, value); }

// ---- Lists, and sharing out work

const WS_LENGTH = 0u;
const WS_DROPPED = 1u;

fn ws_append(counters: u32, capacity: u32) -> u32 {
    let slot = atomicAdd(&ws_memory[counters + WS_LENGTH], 1u);
    if slot < capacity { return slot; }
    atomicMin(&ws_memory[counters + WS_LENGTH], capacity); // so that it cannot wrap, and ends as the true length
    atomicAdd(&ws_memory[counters + WS_DROPPED], 1u);
    return WS_NONE;
}

// Each call gives the next number, from 0.
fn ws_draw(counter: u32) -> u32 { return atomicAdd(&ws_memory[counter], 1u); }

// ---- Workgroups. Each function ends with a barrier, so the next may use the scratch memory at once.

struct ws_group {
    lane: u32, // of this invocation in the workgroup, with the three axes flattened
    size: u32,
    index: u32, // of the workgroup in the dispatch
    count: u32,
}

fn ws_group_of(lane: u32, size: u32, index: u32, count: u32) -> ws_group { return ws_group(lane, size, index, count); }

var<workgroup> wsi_scratch: array<u32, WS_MAX_GROUP_SIZE>;
var<workgroup> wsi_message: u32;

fn ws_group_barrier() {
    storageBarrier();
    workgroupBarrier();
}

// A compiler knows that the result is uniform, so a barrier may depend on it. It knows that of no field of a ws_group.
fn ws_group_broadcast(group: ws_group, lane: u32, value: u32) -> u32 {
    if group.lane == lane { wsi_message = value; }
    return workgroupUniformLoad(&wsi_message);
}

fn ws_group_draw(group: ws_group, counter: u32) -> u32 {
    var drawn = 0u;
    if group.lane == 0u { drawn = ws_draw(counter); }
    return ws_group_broadcast(group, 0u, drawn);
}

struct wsi_sums {
    before: u32, // the earlier lanes' keys combined
    total: u32,
}

const WSI_RUN = 17u; // lanes that one lane scans by itself; odd, so that the runs start in different banks

fn wsi_group_scan(group: ws_group, op: u32, key: u32) -> wsi_sums {
    wsi_scratch[group.lane] = key;
    workgroupBarrier();
    for (var at = group.lane * WSI_RUN + 1u; at < min((group.lane + 1u) * WSI_RUN, group.size); at++) {
        wsi_scratch[at] = wsi_combine(op, wsi_scratch[at - 1u], wsi_scratch[at]);
    }
    workgroupBarrier();
    var sums = wsi_sums(wsi_identity(op), wsi_identity(op));
    if group.lane % WSI_RUN != 0u { sums.before = wsi_scratch[group.lane - 1u]; }
    for (var run = 0u; run * WSI_RUN < group.size; run++) {
        if run == group.lane / WSI_RUN { sums.before = wsi_combine(op, sums.total, sums.before); }
        sums.total = wsi_combine(op, sums.total, wsi_scratch[min((run + 1u) * WSI_RUN, group.size) - 1u]);
    }
    workgroupBarrier();
    return sums;
}

fn wsi_reduce_bits(group: ws_group, op: u32, bits: u32) -> u32 {
    return wsi_bits_of(op, wsi_group_scan(group, op, wsi_key(op, bits)).total);
}
fn wsi_scan_bits(group: ws_group, op: u32, bits: u32) -> u32 {
    return wsi_bits_of(op, wsi_group_scan(group, op, wsi_key(op, bits)).before);
}

fn ws_group_reduce_uint(group: ws_group, op: u32, value: u32) -> u32 {
    return wsi_reduce_bits(group, WSI_UINT + op, value);
}
fn ws_group_reduce_int(group: ws_group, op: u32, value: i32) -> i32 {
    return i32(wsi_reduce_bits(group, WSI_INT + op, u32(value)));
}
fn ws_group_reduce_float(group: ws_group, op: u32, value: f32) -> f32 {
    return ws_float(wsi_reduce_bits(group, WSI_FLOAT + op, ws_bits(value)));
}
fn ws_group_scan_uint(group: ws_group, op: u32, value: u32) -> u32 {
    return wsi_scan_bits(group, WSI_UINT + op, value);
}
fn ws_group_scan_int(group: ws_group, op: u32, value: i32) -> i32 {
    return i32(wsi_scan_bits(group, WSI_INT + op, u32(value)));
}
fn ws_group_scan_float(group: ws_group, op: u32, value: f32) -> f32 {
    return ws_float(wsi_scan_bits(group, WSI_FLOAT + op, ws_bits(value)));
}

// ---- Posts. Each half of a key shares its word with the stage, so a post needs no fence, and a later stage wins.

const WSI_UNKNOWN = 0u;
const WSI_OWN_TOTAL = 1u;
const WSI_RUNNING_TOTAL = 2u;

struct wsi_post {
    stage: u32,
    key: u32,
}

fn wsi_write_post(state: u32, tile: u32, stage: u32, key: u32) {
    atomicMax(&ws_memory[state + 2u * tile], (stage << 16u) | (key & 0xFFFFu));
    atomicMax(&ws_memory[state + 2u * tile + 1u], (stage << 16u) | (key >> 16u));
}

fn wsi_read_post(state: u32, tile: u32) -> wsi_post {
    let low = ws_load(state + 2u * tile);
    let high = ws_load(state + 2u * tile + 1u);
    let stage = select(WSI_UNKNOWN, low >> 16u, (low >> 16u) == (high >> 16u));
    return wsi_post(stage, (high << 16u) | (low & 0xFFFFu));
}

fn wsi_fold_range(op: u32, values: u32, start: u32, end: u32, stride: u32) -> u32 {
    var key = wsi_identity(op);
    for (var at = start; at < end; at += stride) {
        key = wsi_combine(op, key, wsi_key(op, ws_values[values + at]));
    }
    return key;
}

// ---- Reduction. Each group posts its part, and the last to finish combines them. With no fence, it may come before a
// post does. Then it adds that part up itself.

fn wsi_part_size(group: ws_group, count: u32) -> u32 { return (count + group.count - 1u) / group.count; }

fn wsi_part(group: ws_group, op: u32, posts: u32, values: u32, count: u32, part: u32) -> u32 {
    let post = wsi_read_post(posts, part);
    if post.stage != WSI_UNKNOWN { return post.key; }
    let size = wsi_part_size(group, count);
    return wsi_fold_range(op, values, part * size, min((part + 1u) * size, count), 1u);
}

fn wsi_device_reduce(group: ws_group, op: u32, state: u32, values: u32, count: u32, result: u32) {
    let posts = state + 1u;
    let start = group.index * wsi_part_size(group, count);
    let end = min(start + wsi_part_size(group, count), count);
    let own = wsi_group_scan(group, op, wsi_fold_range(op, values, start + group.lane, end, group.size)).total;
    if group.lane == 0u { wsi_write_post(posts, group.index, WSI_OWN_TOTAL, own); }
    if ws_group_draw(group, state) != ws_group_broadcast(group, 0u, group.count - 1u) { return; }

    var key = wsi_identity(op);
    for (var part = group.lane; part < group.count; part += group.size) {
        key = wsi_combine(op, key, wsi_part(group, op, posts, values, count, part));
    }
    let total = wsi_group_scan(group, op, key).total;
    if group.lane == 0u { ws_results[result] = wsi_bits_of(op, total); }
}

fn ws_device_reduce_uint(group: ws_group, op: u32, state: u32, values: u32, count: u32, result: u32) {
    wsi_device_reduce(group, WSI_UINT + op, state, values, count, result);
}
fn ws_device_reduce_int(group: ws_group, op: u32, state: u32, values: u32, count: u32, result: u32) {
    wsi_device_reduce(group, WSI_INT + op, state, values, count, result);
}
fn ws_device_reduce_float(group: ws_group, op: u32, state: u32, values: u32, count: u32, result: u32) {
    wsi_device_reduce(group, WSI_FLOAT + op, state, values, count, result);
}

// ---- The exclusive scan, in one pass, with no group waiting for another

struct wsi_lookback {
    missing: u32, // tiles, from the first, that `key` does not cover yet
    key: u32,
}

// It stops at the first tile, or at one that tried its patience.
fn wsi_look_back(op: u32, state: u32, start: wsi_lookback) -> wsi_lookback {
    var back = start;
    var patience = WS_PATIENCE + 1u;
    while back.missing != 0u && patience != 0u {
        let post = wsi_read_post(state, back.missing - 1u);
        if post.stage == WSI_UNKNOWN {
            patience--;
        } else {
            back.key = wsi_combine(op, post.key, back.key);
            back.missing = select(back.missing - 1u, 0u, post.stage == WSI_RUNNING_TOTAL);
            patience = WS_PATIENCE + 1u;
        }
    }
    return back;
}

// Tile 0 only ever posts a running total, which ends every look back.
fn wsi_first_stage(tile: u32) -> u32 { return select(WSI_OWN_TOTAL, WSI_RUNNING_TOTAL, tile == 0u); }

fn wsi_total_before(group: ws_group, op: u32, state: u32, values: u32, tile: u32, own_total: u32) -> u32 {
    let tile_size = WS_SCAN_ITEMS * group.size;
    if group.lane == 0u { wsi_write_post(state, tile, wsi_first_stage(tile), own_total); }
    var back = wsi_lookback(tile, wsi_identity(op));
    loop {
        if group.lane == 0u {
            back = wsi_look_back(op, state, back);
            let running_total = wsi_combine(op, back.key, own_total);
            if back.missing == 0u { wsi_write_post(state, tile, WSI_RUNNING_TOTAL, running_total); }
        }
        let missing = ws_group_broadcast(group, 0u, back.missing);
        if missing == 0u { break; }

        let late = missing - 1u;
        let share = wsi_fold_range(op, values, late * tile_size + group.lane, missing * tile_size, group.size);
        let total = wsi_group_scan(group, op, share).total;
        // Floats round differently in another order, and two posts of one stage must agree.
        if group.lane == 0u && op != WSI_FLOAT + WS_ADD { wsi_write_post(state, late, wsi_first_stage(late), total); }
        back = wsi_lookback(late, wsi_combine(op, total, back.key));
    }
    return ws_group_broadcast(group, 0u, back.key);
}

fn wsi_scan_tile(group: ws_group, op: u32, state: u32, values: u32, count: u32, results: u32, tile: u32) {
    let first = (tile * group.size + group.lane) * WS_SCAN_ITEMS;
    var earlier: array<u32, WS_SCAN_ITEMS>; // for each of this lane's values, those before it combined
    var own_total = wsi_identity(op);
    for (var i = 0u; i < WS_SCAN_ITEMS; i++) {
        earlier[i] = own_total;
        if first + i < count { own_total = wsi_combine(op, own_total, wsi_key(op, ws_values[values + first + i])); }
    }
    let sums = wsi_group_scan(group, op, own_total);
    let before = wsi_combine(op, wsi_total_before(group, op, state, values, tile, sums.total), sums.before);
    for (var i = 0u; i < WS_SCAN_ITEMS; i++) {
        if first + i < count { ws_results[results + first + i] = wsi_bits_of(op, wsi_combine(op, before, earlier[i])); }
    }
}

fn wsi_device_scan(group: ws_group, op: u32, state: u32, values: u32, count: u32, results: u32) {
    let tile_size = WS_SCAN_ITEMS * group.size;
    let tiles = (count + tile_size - 1u) / tile_size;
    let own_tiles = ws_group_broadcast(group, 0u, (tiles + group.count - 1u - group.index) / group.count);
    for (var i = 0u; i < own_tiles; i++) {
        wsi_scan_tile(group, op, state, values, count, results, group.index + i * group.count);
    }
}

fn ws_device_scan_uint(group: ws_group, op: u32, state: u32, values: u32, count: u32, results: u32) {
    wsi_device_scan(group, WSI_UINT + op, state, values, count, results);
}
fn ws_device_scan_int(group: ws_group, op: u32, state: u32, values: u32, count: u32, results: u32) {
    wsi_device_scan(group, WSI_INT + op, state, values, count, results);
}
fn ws_device_scan_float(group: ws_group, op: u32, state: u32, values: u32, count: u32, results: u32) {
    wsi_device_scan(group, WSI_FLOAT + op, state, values, count, results);
}
