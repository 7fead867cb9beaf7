// A stable radix sort in which no workgroup waits for another, as in common/sort.h, where it is explained.
// The state is in ws_memory. The keys, the values and their spare arrays are in ws_results.

import package::{
    WS_ADD, WS_MAX, WS_NONE, WS_PATIENCE, WSI_FLOAT, WSI_INT, WSI_SIGN, WSI_UINT, ws_group, ws_group_broadcast, ws_load,
    ws_memory, ws_results, ws_store, wsi_group_scan, wsi_lookback,
};

const WS_SORT_GROUP_SIZE = 128u;
const WS_SORT_ITEMS = 16u;
const WS_SORT_KEY_BITS = 32u;
const WS_SORT_DIGIT_BITS = 8u;
const_assert WS_SORT_DIGIT_BITS <= 8u && WS_SORT_KEY_BITS <= 32u && WS_SORT_KEY_BITS % (2u * WS_SORT_DIGIT_BITS) == 0u;

const WSI_SORT_TILE = WS_SORT_GROUP_SIZE * WS_SORT_ITEMS;
const WSI_DIGITS = 1u << WS_SORT_DIGIT_BITS;
const WSI_POSITIONS = WS_SORT_KEY_BITS / WS_SORT_DIGIT_BITS;
const WSI_OWN_DIGITS = (WSI_DIGITS + WS_SORT_GROUP_SIZE - 1u) / WS_SORT_GROUP_SIZE;
const WSI_MOST_COUNTING_GROUPS = 2048u;
const WS_SORT_STEPS = 1u + WSI_POSITIONS;

// ---- Shared memory: a word for each digit, then the bands' counters, whose place the sorted tile takes

const WSI_BAND = 16u;
const WSI_BANDS = (WS_SORT_GROUP_SIZE + WSI_BAND - 1u) / WSI_BAND;
const WSI_COUNTERS = WSI_BANDS * WSI_DIGITS;
const WSI_TOTALS = WSI_POSITIONS * WSI_DIGITS;

var<workgroup> wsi_sort_memory: array<atomic<u32>, max(WSI_TOTALS, WSI_DIGITS + max(WSI_COUNTERS, WSI_SORT_TILE))>;

fn wsi_shared(at: u32) -> u32 { return atomicLoad(&wsi_sort_memory[at]); }
fn wsi_set_shared(at: u32, value: u32) { atomicStore(&wsi_sort_memory[at], value); }
fn wsi_add_shared(at: u32, value: u32) { atomicAdd(&wsi_sort_memory[at], value); }
fn wsi_counter(band: u32, digit: u32) -> u32 { return (band + 1u) * WSI_DIGITS + digit; }

fn wsi_clear_shared(group: ws_group, first: u32, count: u32) {
    for (var at = group.lane; at < count; at += WS_SORT_GROUP_SIZE) { wsi_set_shared(first + at, 0u); }
    workgroupBarrier();
}

struct wsi_sort {
    key_type: u32,
    position: u32,
    count: u32,
    tiles: u32,
    state: u32,
    keys: u32,
    moved_keys: u32,
}

fn wsi_sort_key(key_type: u32, bits: u32) -> u32 {
    if key_type == WSI_UINT { return bits; }
    return select(bits ^ WSI_SIGN, ~bits, key_type == WSI_FLOAT && bits >= WSI_SIGN);
}

fn wsi_sort_bits(key_type: u32, key: u32) -> u32 {
    if key_type == WSI_UINT { return key; }
    return select(key ^ WSI_SIGN, ~key, key_type == WSI_FLOAT && key < WSI_SIGN);
}

fn wsi_digit(key: u32, position: u32) -> u32 { return (key >> (position * WS_SORT_DIGIT_BITS)) & (WSI_DIGITS - 1u); }

// ---- A lane's share of a tile

alias wsi_items = array<u32, WS_SORT_ITEMS>;

fn wsi_read_items(group: ws_group, count: u32, key_type: u32, words: u32, tile: u32) -> wsi_items {
    let in_band = group.lane % WSI_BAND;
    let stride = min(WSI_BAND, WS_SORT_GROUP_SIZE - (group.lane - in_band));
    let first = tile * WSI_SORT_TILE + (group.lane - in_band) * WS_SORT_ITEMS + in_band;
    var items: wsi_items;
    for (var i = 0u; i < WS_SORT_ITEMS; i++) {
        items[i] = WS_NONE;
        if first + i * stride < count { items[i] = wsi_sort_key(key_type, ws_results[words + first + i * stride]); }
    }
    return items;
}

// ---- Step 0

fn wsi_count_digits(group: ws_group, sort: wsi_sort) {
    wsi_clear_shared(group, 0u, WSI_TOTALS);
    for (var tile = group.index; tile < sort.tiles; tile += WSI_MOST_COUNTING_GROUPS) {
        var keys = wsi_read_items(group, sort.count, sort.key_type, sort.keys, tile);
        for (var i = 0u; i < WS_SORT_ITEMS; i++) {
            for (var position = 0u; position < WSI_POSITIONS; position++) {
                wsi_add_shared(position * WSI_DIGITS + wsi_digit(keys[i], position), 1u);
            }
        }
    }
    workgroupBarrier();
    for (var at = group.lane; at < WSI_TOTALS; at += WS_SORT_GROUP_SIZE) {
        atomicAdd(&ws_memory[sort.state + at], wsi_shared(at));
    }
}

// ---- Ranking

fn wsi_take_place(group: ws_group, digit: u32) -> u32 {
    let at = wsi_counter(group.lane / WSI_BAND, digit);
    let own_bit = 1u << (group.lane % WSI_BAND);
    let one_place = 1u << WSI_BAND;
    wsi_add_shared(at, one_place + own_bit);
    workgroupBarrier();
    let counter = wsi_shared(at);
    workgroupBarrier();
    wsi_add_shared(at, 0u - own_bit);
    return (counter >> WSI_BAND) - countOneBits(counter & (one_place - own_bit));
}

fn wsi_sort_tile(group: ws_group, sort: wsi_sort, keys: ptr<function, wsi_items>) -> wsi_items {
    var places: wsi_items;
    for (var i = 0u; i < WS_SORT_ITEMS; i++) {
        places[i] = wsi_take_place(group, wsi_digit((*keys)[i], sort.position));
    }
    workgroupBarrier();
    for (var i = 0u; i < WS_SORT_ITEMS; i++) { wsi_set_shared(WSI_DIGITS + places[i], (*keys)[i]); }
    return places;
}

// ---- Looking back

fn wsi_digit_post(sort: wsi_sort, tile: u32, digit: u32) -> u32 {
    return sort.state + WSI_TOTALS + (sort.position * sort.tiles + tile) * WSI_DIGITS + digit;
}

fn wsi_look_back_for(sort: wsi_sort, digit: u32, start: wsi_lookback) -> wsi_lookback {
    var back = start;
    var polls = 0u;
    while back.missing != 0u && polls <= WS_PATIENCE {
        let post = ws_load(wsi_digit_post(sort, back.missing - 1u, digit));
        polls = select(0u, polls + 1u, post == 0u);
        if post != 0u {
            back.key += select(post - 1u, post - WSI_SIGN, post >= WSI_SIGN);
            back.missing = select(back.missing - 1u, 0u, post >= WSI_SIGN);
        }
    }
    return back;
}

fn wsi_count_late_tile(group: ws_group, sort: wsi_sort, tile: u32) {
    wsi_clear_shared(group, 0u, WSI_DIGITS);
    for (var at = tile * WSI_SORT_TILE + group.lane; at < (tile + 1u) * WSI_SORT_TILE; at += WS_SORT_GROUP_SIZE) {
        wsi_add_shared(wsi_digit(wsi_sort_key(sort.key_type, ws_results[sort.keys + at]), sort.position), 1u);
    }
    workgroupBarrier();
}

fn wsi_count_before(group: ws_group, sort: wsi_sort, digit: u32, own_count: u32) -> u32 {
    var back = wsi_lookback(select(0u, group.index, digit < WSI_DIGITS), 0u);
    var must_post = digit < WSI_DIGITS;
    loop {
        back = wsi_look_back_for(sort, digit, back);
        if must_post && back.missing == 0u {
            ws_store(wsi_digit_post(sort, group.index, digit), WSI_SIGN + back.key + own_count);
        }
        must_post = back.missing != 0u;
        let missing = ws_group_broadcast(group, 0u, wsi_group_scan(group, WS_MAX, back.missing).total);
        if missing == 0u { break; }

        wsi_count_late_tile(group, sort, missing - 1u);
        if back.missing == missing {
            back = wsi_lookback(missing - 1u, back.key + wsi_shared(digit));
            atomicMax(&ws_memory[wsi_digit_post(sort, back.missing, digit)], wsi_shared(digit) + 1u);
        }
    }
    return back.key;
}

// ---- The later steps

struct wsi_own_digits {
    counts: array<u32, WSI_OWN_DIGITS>,
    offsets: array<u32, WSI_OWN_DIGITS>,
}

fn wsi_scan_totals(group: ws_group, sort: wsi_sort, own: ptr<function, wsi_own_digits>) {
    let first = group.lane * WSI_OWN_DIGITS;
    var total = 0u;
    for (var i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++) {
        (*own).offsets[i] = total;
        total += ws_load(sort.state + sort.position * WSI_DIGITS + first + i);
    }
    let before = wsi_group_scan(group, WS_ADD, total).before;
    for (var i = 0u; i < WSI_OWN_DIGITS; i++) { (*own).offsets[i] += before; }
}

fn wsi_post_counts(
    group: ws_group, sort: wsi_sort, own: ptr<function, wsi_own_digits>, keys: ptr<function, wsi_items>,
) {
    wsi_clear_shared(group, WSI_DIGITS, WSI_COUNTERS);
    for (var i = 0u; i < WS_SORT_ITEMS; i++) {
        wsi_add_shared(wsi_counter(group.lane / WSI_BAND, wsi_digit((*keys)[i], sort.position)), 1u);
    }
    workgroupBarrier();
    let first = group.lane * WSI_OWN_DIGITS;
    for (var i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++) {
        for (var band = 0u; band < WSI_BANDS; band++) { (*own).counts[i] += wsi_shared(wsi_counter(band, first + i)); }
        ws_store(wsi_digit_post(sort, group.index, first + i), (*own).counts[i] + 1u);
    }
}

fn wsi_scan_counters(group: ws_group, own: ptr<function, wsi_own_digits>) {
    let first = group.lane * WSI_OWN_DIGITS;
    var total = 0u;
    for (var i = 0u; i < WSI_OWN_DIGITS; i++) { total += (*own).counts[i]; }
    var place = wsi_group_scan(group, WS_ADD, total).before;
    for (var i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++) {
        (*own).offsets[i] -= place;
        for (var band = 0u; band < WSI_BANDS; band++) {
            let count = wsi_shared(wsi_counter(band, first + i));
            wsi_set_shared(wsi_counter(band, first + i), place << WSI_BAND);
            place += count;
        }
    }
    workgroupBarrier();
}

fn wsi_share_offsets(group: ws_group, sort: wsi_sort, own: ptr<function, wsi_own_digits>) {
    let first = group.lane * WSI_OWN_DIGITS;
    for (var i = 0u; i < WSI_OWN_DIGITS; i++) {
        let before = wsi_count_before(group, sort, first + i, (*own).counts[i]);
        (*own).offsets[i] += before;
    }
    for (var i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++) {
        wsi_set_shared(first + i, (*own).offsets[i]);
    }
    workgroupBarrier();
}

// For each of this lane's items, its place in the sorted tile; and for each of its places, the place in the array.
struct wsi_moves {
    places: wsi_items,
    targets: wsi_items,
}

fn wsi_move_keys(group: ws_group, sort: wsi_sort) -> wsi_moves {
    var keys = wsi_read_items(group, sort.count, sort.key_type, sort.keys, group.index);
    var own: wsi_own_digits;
    wsi_scan_totals(group, sort, &own);
    wsi_post_counts(group, sort, &own, &keys);
    wsi_scan_counters(group, &own);
    var moves: wsi_moves;
    moves.places = wsi_sort_tile(group, sort, &keys);
    wsi_share_offsets(group, sort, &own);
    for (var i = 0u; i < WS_SORT_ITEMS; i++) {
        let place = i * WS_SORT_GROUP_SIZE + group.lane;
        let key = wsi_shared(WSI_DIGITS + place);
        let to = place + wsi_shared(wsi_digit(key, sort.position));
        if to < sort.count { ws_results[sort.moved_keys + to] = wsi_sort_bits(sort.key_type, key); }
        moves.targets[i] = to;
    }
    return moves;
}

fn wsi_move_values(group: ws_group, count: u32, words: vec2u, moves: ptr<function, wsi_moves>) {
    var values = wsi_read_items(group, count, WSI_UINT, words.x, group.index);
    workgroupBarrier();
    for (var i = 0u; i < WS_SORT_ITEMS; i++) { wsi_set_shared(WSI_DIGITS + (*moves).places[i], values[i]); }
    workgroupBarrier();
    for (var i = 0u; i < WS_SORT_ITEMS; i++) {
        let to = (*moves).targets[i];
        if to < count { ws_results[words.y + to] = wsi_shared(WSI_DIGITS + i * WS_SORT_GROUP_SIZE + group.lane); }
    }
}

// `keys` and `values` are each an array and its spare.
fn wsi_device_sort(
    group: ws_group, key_type: u32, step: u32, state: u32, count: u32, keys: vec2u, has_values: bool, values: vec2u,
) {
    let tiles = (count + WSI_SORT_TILE - 1u) / WSI_SORT_TILE;
    let moves_back = step != 0u && step % 2u == 0u;
    let ends = select(keys, keys.yx, moves_back);
    let sort = wsi_sort(key_type, step - 1u, count, tiles, state, ends.x, ends.y);

    let has_work = group.index < tiles && (step != 0u || group.index < WSI_MOST_COUNTING_GROUPS);
    let own_step = ws_group_broadcast(group, 0u, select(WS_NONE, step, has_work));
    if own_step == 0u {
        wsi_count_digits(group, sort);
    } else if own_step < WS_SORT_STEPS {
        var moves = wsi_move_keys(group, sort);
        if has_values { wsi_move_values(group, count, select(values, values.yx, moves_back), &moves); }
    }
}

fn ws_device_sort_uint(group: ws_group, step: u32, state: u32, count: u32, keys: u32, spare_keys: u32) {
    wsi_device_sort(group, WSI_UINT, step, state, count, vec2u(keys, spare_keys), false, vec2u());
}
fn ws_device_sort_pairs_uint(
    group: ws_group, step: u32, state: u32, count: u32, keys: u32, spare_keys: u32, values: u32, spare_values: u32,
) {
    wsi_device_sort(group, WSI_UINT, step, state, count, vec2u(keys, spare_keys), true, vec2u(values, spare_values));
}

fn ws_device_sort_int(group: ws_group, step: u32, state: u32, count: u32, keys: u32, spare_keys: u32) {
    wsi_device_sort(group, WSI_INT, step, state, count, vec2u(keys, spare_keys), false, vec2u());
}
fn ws_device_sort_pairs_int(
    group: ws_group, step: u32, state: u32, count: u32, keys: u32, spare_keys: u32, values: u32, spare_values: u32,
) {
    wsi_device_sort(group, WSI_INT, step, state, count, vec2u(keys, spare_keys), true, vec2u(values, spare_values));
}

fn ws_device_sort_float(group: ws_group, step: u32, state: u32, count: u32, keys: u32, spare_keys: u32) {
    wsi_device_sort(group, WSI_FLOAT, step, state, count, vec2u(keys, spare_keys), false, vec2u());
}
fn ws_device_sort_pairs_float(
    group: ws_group, step: u32, state: u32, count: u32, keys: u32, spare_keys: u32, values: u32, spare_values: u32,
) {
    wsi_device_sort(group, WSI_FLOAT, step, state, count, vec2u(keys, spare_keys), true, vec2u(values, spare_values));
}
