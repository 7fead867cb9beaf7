// A stable radix sort in which no group waits for another: Onesweep (Adinets and Merrill), with the scan's fallback.
//
// Step 0 counts the keys that have each digit, in every position. Each later step moves the keys by one position.
// A group sorts its tile in shared memory, posts how many keys it has of each digit, and looks back over the posts of
// the earlier tiles to learn where they go. Where a tile has posted nothing for too long, the group counts that tile
// itself. But for the posts, no group reads what another wrote in the same step. So the sort needs no fence.
#ifdef WS_SORT_GROUP_SIZE

#if !defined(WS_SORT_ITEMS) && defined(WS_CUDA_H)
#define WS_SORT_ITEMS 36
#elif !defined(WS_SORT_ITEMS)
#define WS_SORT_ITEMS 16
#endif
#ifndef WS_SORT_KEY_BITS
#define WS_SORT_KEY_BITS 32
#endif
#ifndef WS_SORT_DIGIT_BITS
#define WS_SORT_DIGIT_BITS 8
#endif
#if WS_SORT_DIGIT_BITS > 8 || WS_SORT_KEY_BITS > 32 || WS_SORT_KEY_BITS % (2 * WS_SORT_DIGIT_BITS) != 0
#error "In a sort, a digit has at most 8 bits. A key has at most 32, which must make an even number of digits."
#endif
#if WS_SORT_GROUP_SIZE < 1 || WS_SORT_ITEMS < 1 || WS_SORT_GROUP_SIZE * WS_SORT_ITEMS > 65535
#error "In a sort, a tile, which is WS_SORT_GROUP_SIZE times WS_SORT_ITEMS, has from 1 to 65,535 keys."
#endif

#define WSI_SORT_LANES WSI_CAST(uint, WS_SORT_GROUP_SIZE)
#define WSI_SORT_ITEMS WSI_CAST(uint, WS_SORT_ITEMS)
#define WSI_SORT_TILE (WSI_SORT_LANES * WSI_SORT_ITEMS)
#define WSI_DIGIT_BITS WSI_CAST(uint, WS_SORT_DIGIT_BITS)
#define WSI_DIGITS (1u << WSI_DIGIT_BITS)
#define WSI_POSITIONS (WSI_CAST(uint, WS_SORT_KEY_BITS) / WSI_DIGIT_BITS)
// A lane looks after this many consecutive digits. NVIDIA's GLSL allows no cast in the size of a struct's array.
#define WSI_DIGITS_A_LANE (((1 << WS_SORT_DIGIT_BITS) + WS_SORT_GROUP_SIZE - 1) / WS_SORT_GROUP_SIZE)
#define WSI_OWN_DIGITS WSI_CAST(uint, WSI_DIGITS_A_LANE)
#define WSI_MOST_COUNTING_GROUPS 2048u // more would only contend for the totals

#define WS_SORT_STEPS (1u + WSI_POSITIONS)
#define WS_SORT_TILES(count) (((count) + WSI_SORT_TILE - 1u) / WSI_SORT_TILE)
#define WS_SORT_WORDS(count) (WSI_POSITIONS * WSI_DIGITS * (1u + WS_SORT_TILES(count)))

// ---- Shared memory: a word for each digit, then each band's counters, then the sorted tile.
// A band is neighbouring lanes that rank a stretch of the tile together.

#ifdef WS_CUDA_H
#define WSI_BAND 32u
#define WSI_SORTED_START (WSI_DIGITS + WSI_COUNTERS)
#else
#define WSI_BAND 16u
#define WSI_SORTED_START WSI_DIGITS // over the counters, since some devices have only 16 KiB
#endif
#define WSI_BANDS ((WSI_SORT_LANES + WSI_BAND - 1u) / WSI_BAND)
#define WSI_COUNTERS (WSI_BANDS * WSI_DIGITS)
#define WSI_TOTALS (WSI_POSITIONS * WSI_DIGITS) // of the whole array, which is all that step 0 keeps there
#define WSI_LARGER(a, b) ((a) > (b) ? (a) : (b))
#define WSI_SORT_SHARED_WORDS \
    WSI_LARGER(WSI_TOTALS, WSI_LARGER(WSI_DIGITS + WSI_COUNTERS, WSI_SORTED_START + WSI_SORT_TILE))

#ifdef WSI_SHARED_AT_FILE_SCOPE
WSI_SHARED uint wsi_sort_memory[WSI_SORT_SHARED_WORDS];
#define WS_SORT_MEMORY(name) uint name = 0u
#define WSI_SORT_MEMORY uint
#define WSI_SORT_AT(memory, index) wsi_sort_memory[index]
#else
#define WS_SORT_MEMORY(name) WSI_SHARED uint name[WSI_SORT_SHARED_WORDS]
#define WSI_SORT_MEMORY WSI_SHARED_POINTER
#define WSI_SORT_AT(memory, index) (memory)[index]
#endif
#define WSI_OF_DIGIT(sort, digit) WSI_SORT_AT((sort).memory, digit)
#define WSI_COUNTER(sort, band, digit) WSI_SORT_AT((sort).memory, ((band) + 1u) * WSI_DIGITS + (digit))
#define WSI_SORTED(sort, place) WSI_SORT_AT((sort).memory, WSI_SORTED_START + (place))

WSI_STRUCT(wsi_sort) {
    WSI_SORT_MEMORY memory;
    uint type; // of the keys
    uint position, count;
    bool has_values;
    ws_ptr state;
    ws_ptr keys;
    ws_ptr values;
    ws_ptr moved_keys;
    ws_ptr moved_values;
};

// Inside a group, a key's bits are changed so that they compare as unsigned. For floats that is IEEE 754's totalOrder.
WSI_FUNCTION uint wsi_sort_key(uint type, uint bits) {
    return type == WSI_UINT ? bits : type == WSI_FLOAT && bits >= WSI_SIGN ? ~bits : bits ^ WSI_SIGN;
}
WSI_FUNCTION uint wsi_sort_bits(uint type, uint key) {
    return type == WSI_UINT ? key : type == WSI_FLOAT && key < WSI_SIGN ? ~key : key ^ WSI_SIGN;
}

WSI_FUNCTION uint wsi_digit(uint key, uint position) { return key >> position * WSI_DIGIT_BITS & (WSI_DIGITS - 1u); }
// The same, in words that a compiler does not recognise. Or it would keep each key's digit, and run out of registers.
WSI_FUNCTION uint wsi_digit_anew(uint key, uint position) {
    return key << (32u - (position + 1u) * WSI_DIGIT_BITS) >> (32u - WSI_DIGIT_BITS);
}

WSI_FUNCTION void wsi_clear_shared(ws_group group, wsi_sort sort, uint first, uint count) {
    WSI_UNROLL for (uint start = 0u; start < count; start += WSI_SORT_LANES)
        if (start + group.lane < count) WSI_SORT_AT(sort.memory, first + start + group.lane) = 0u;
    wsi_sync_scratch();
}

// ---- A lane's share of a tile

WSI_STRUCT(wsi_items) { uint at[WS_SORT_ITEMS]; };

WSI_FUNCTION uint wsi_band_width(ws_group group) {
    if (WSI_SORT_LANES % WSI_BAND == 0u) return WSI_BAND;
    return min(WSI_BAND, WSI_SORT_LANES - group.lane / WSI_BAND * WSI_BAND);
}

WSI_FUNCTION bool wsi_is_whole_tile(wsi_sort sort, uint tile) { return (tile + 1u) * WSI_SORT_TILE <= sort.count; }

// The last tile is filled up with the greatest key, so the filling stays at its end.
WSI_FUNCTION wsi_items wsi_read_items(ws_group group, wsi_sort sort, uint type, ws_ptr array, uint tile) {
    uint in_band = group.lane % WSI_BAND, stride = wsi_band_width(group);
    uint first = tile * WSI_SORT_TILE + (group.lane - in_band) * WSI_SORT_ITEMS + in_band;
    wsi_items items;
    if (wsi_is_whole_tile(sort, tile)) {
        WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++)
            items.at[i] = wsi_sort_key(type, WS_AT(array + first + i * stride));
    } else {
        WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++) {
            items.at[i] = WS_NONE;
            if (first + i * stride < sort.count) items.at[i] = wsi_sort_key(type, WS_AT(array + first + i * stride));
        }
    }
    return items;
}

// ---- Step 0. The state starts with the totals, and the filling adds only to the last digit's, which nothing needs.

WSI_FUNCTION void wsi_count_digits(ws_group group, wsi_sort sort) {
    wsi_clear_shared(group, sort, 0u, WSI_TOTALS);
    for (uint tile = group.index; tile < WS_SORT_TILES(sort.count); tile += WSI_MOST_COUNTING_GROUPS) {
        wsi_items keys = wsi_read_items(group, sort, sort.type, sort.keys, tile);
        WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++)
            WSI_UNROLL for (uint position = 0u; position < WSI_POSITIONS; position++)
                WSI_ADD(WSI_SORT_AT(sort.memory, position * WSI_DIGITS + wsi_digit(keys.at[i], position)), 1u);
    }
    wsi_sync_scratch();
    for (uint at = group.lane; at < WSI_TOTALS; at += WSI_SORT_LANES)
        WSI_ADD(WS_AT(sort.state + at), WSI_SORT_AT(sort.memory, at));
}

// ---- Ranking. A counter is the place of its band's next key with its digit. Each lane takes one place at a time.

#ifdef WS_CUDA_H
#define WSI_PLACE_SHIFT 0u

// A vote on each bit is quicker than __match_any_sync. It is in PTX, since nvcc would take twice the instructions.
WSI_FUNCTION uint wsi_lanes_with_digit(uint band, uint digit) {
    uint peers = band;
    WSI_UNROLL for (uint bit = 1u; bit < WSI_DIGITS; bit *= 2u) {
        uint alike;
        asm volatile("{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0; vote.sync.ballot.b32 %0, is_set, %2;"
                     "  @!is_set not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit & bit), "r"(band));
        peers &= alike;
    }
    return peers;
}

WSI_FUNCTION uint wsi_take_place(ws_group group, wsi_sort sort, uint digit) {
    uint in_band = group.lane % WSI_BAND, band = WSI_WHOLE_WARP >> (WSI_BAND - wsi_band_width(group));
    uint peers = wsi_lanes_with_digit(band, digit);
    uint place = WSI_COUNTER(sort, group.lane / WSI_BAND, digit) + __popc(peers & ((1u << in_band) - 1u));
    __syncwarp(band);
    if (peers >> in_band == 1u) WSI_COUNTER(sort, group.lane / WSI_BAND, digit) = place + 1u;
    __syncwarp(band);
    return place;
}

WSI_FUNCTION wsi_items wsi_sort_tile(ws_group group, wsi_sort sort, wsi_items keys) {
    wsi_items places;
    WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++) {
        places.at[i] = wsi_take_place(group, sort, wsi_digit(keys.at[i], sort.position));
        WSI_SORTED(sort, places.at[i]) = keys.at[i];
    }
    return places;
}
#else
#define WSI_PLACE_SHIFT WSI_BAND

// Below the place, a counter has a bit for each lane that brings its digit now.
WSI_FUNCTION uint wsi_take_place(ws_group group, wsi_sort sort, uint digit) {
    uint band = group.lane / WSI_BAND, own_bit = 1u << group.lane % WSI_BAND, one_place = 1u << WSI_PLACE_SHIFT;
    WSI_ADD(WSI_COUNTER(sort, band, digit), one_place + own_bit);
    wsi_sync_scratch();
    uint counter = WSI_COUNTER(sort, band, digit);
    wsi_sync_scratch();
    WSI_ADD(WSI_COUNTER(sort, band, digit), 0u - own_bit);
    return (counter >> WSI_PLACE_SHIFT) - WSI_POPCOUNT(counter & (one_place - own_bit));
}

WSI_FUNCTION wsi_items wsi_sort_tile(ws_group group, wsi_sort sort, wsi_items keys) {
    wsi_items places;
    for (uint i = 0u; i < WSI_SORT_ITEMS; i++)
        places.at[i] = wsi_take_place(group, sort, wsi_digit(keys.at[i], sort.position));
    wsi_sync_scratch();
    for (uint i = 0u; i < WSI_SORT_ITEMS; i++) WSI_SORTED(sort, places.at[i]) = keys.at[i];
    return places;
}
#endif

// ---- Looking back. A post is 0, or the tile's own count plus 1, or the top bit and the count of all tiles up to it.

WSI_FUNCTION ws_ptr wsi_digit_post(wsi_sort sort, uint tile, uint digit) {
    return sort.state + (WSI_POSITIONS + sort.position * WS_SORT_TILES(sort.count) + tile) * WSI_DIGITS + digit;
}

// It stops at the first tile, or at one that tried its patience.
WSI_FUNCTION wsi_lookback wsi_look_back_for(wsi_sort sort, uint digit, wsi_lookback back) {
    uint polls = 0u;
    while (back.missing != 0u && polls <= WS_PATIENCE) {
        uint post = WSI_LOAD_GLOBAL(wsi_digit_post(sort, back.missing - 1u, digit));
        polls = post == 0u ? polls + 1u : 0u;
        if (post != 0u) {
            back.key += post >= WSI_SIGN ? post - WSI_SIGN : post - 1u;
            back.missing = post >= WSI_SIGN ? 0u : back.missing - 1u;
        }
    }
    return back;
}

WSI_FUNCTION void wsi_count_late_tile(ws_group group, wsi_sort sort, uint tile) {
    wsi_clear_shared(group, sort, 0u, WSI_DIGITS);
    for (uint at = tile * WSI_SORT_TILE + group.lane; at < (tile + 1u) * WSI_SORT_TILE; at += WSI_SORT_LANES)
        WSI_ADD(WSI_OF_DIGIT(sort, wsi_digit(wsi_sort_key(sort.type, WS_AT(sort.keys + at)), sort.position)), 1u);
    wsi_sync_scratch();
}

// How many keys of the earlier tiles have the digit. The whole group calls it.
WSI_FUNCTION uint wsi_count_before(ws_group group, wsi_sort sort, uint digit, uint own_count) {
    uint tile = group.index;
    wsi_lookback back;
    back.missing = digit < WSI_DIGITS ? tile : 0u;
    back.key = 0u;
    bool must_post = digit < WSI_DIGITS;
    while (true) {
        back = wsi_look_back_for(sort, digit, back);
        if (must_post && back.missing == 0u)
            ws_store(wsi_digit_post(sort, tile, digit), WSI_SIGN + back.key + own_count);
        must_post = back.missing != 0u;
        uint missing = wsi_group_reduce(group, WS_MAX, back.missing);
        if (missing == 0u) break;

        wsi_count_late_tile(group, sort, missing - 1u);
        if (back.missing == missing) {
            back.missing--;
            back.key += WSI_OF_DIGIT(sort, digit);
            WSI_MAX(WS_AT(wsi_digit_post(sort, back.missing, digit)), WSI_OF_DIGIT(sort, digit) + 1u);
        }
    }
    return back.key;
}

// ---- The later steps

WSI_STRUCT(wsi_own_digits) {
    uint counts[WSI_DIGITS_A_LANE];  // in the tile
    uint offsets[WSI_DIGITS_A_LANE]; // from a key's place in the sorted tile to its place in the array
};

// Each offset starts as the number of keys in the array with a lower digit.
WSI_FUNCTION wsi_own_digits wsi_scan_totals(ws_group group, wsi_sort sort) {
    uint first = group.lane * WSI_OWN_DIGITS, total = 0u;
    wsi_own_digits own;
    WSI_UNROLL for (uint i = 0u; i < WSI_OWN_DIGITS; i++) {
        own.counts[i] = 0u;
        own.offsets[i] = total;
        if (first + i < WSI_DIGITS) total += WS_AT(sort.state + sort.position * WSI_DIGITS + first + i);
    }
    uint before = wsi_group_scan(group, WS_ADD, total).before;
    WSI_UNROLL for (uint i = 0u; i < WSI_OWN_DIGITS; i++) own.offsets[i] += before;
    return own;
}

// The counts are posted before the tile is sorted, so the later tiles seldom find them missing.
WSI_FUNCTION wsi_own_digits wsi_post_counts(ws_group group, wsi_sort sort, wsi_own_digits own, wsi_items keys) {
    wsi_clear_shared(group, sort, WSI_DIGITS, WSI_COUNTERS);
    WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++)
        WSI_ADD(WSI_COUNTER(sort, group.lane / WSI_BAND, wsi_digit_anew(keys.at[i], sort.position)), 1u);
    wsi_sync_scratch();
    uint first = group.lane * WSI_OWN_DIGITS;
    WSI_UNROLL for (uint i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++) {
        WSI_UNROLL for (uint band = 0u; band < WSI_BANDS; band++) own.counts[i] += WSI_COUNTER(sort, band, first + i);
        ws_store(wsi_digit_post(sort, group.index, first + i), own.counts[i] + 1u);
    }
    return own;
}

// Turns each counter into the place of its first key.
WSI_FUNCTION wsi_own_digits wsi_scan_counters(ws_group group, wsi_sort sort, wsi_own_digits own) {
    uint first = group.lane * WSI_OWN_DIGITS, total = 0u;
    WSI_UNROLL for (uint i = 0u; i < WSI_OWN_DIGITS; i++) total += own.counts[i];
    uint place = wsi_group_scan(group, WS_ADD, total).before;
    WSI_UNROLL for (uint i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++) {
        own.offsets[i] -= place;
        WSI_UNROLL for (uint band = 0u; band < WSI_BANDS; band++) {
            uint count = WSI_COUNTER(sort, band, first + i);
            WSI_COUNTER(sort, band, first + i) = place << WSI_PLACE_SHIFT;
            place += count;
        }
    }
    wsi_sync_scratch();
    return own;
}

// Leaves each digit's offset in shared memory.
WSI_FUNCTION void wsi_share_offsets(ws_group group, wsi_sort sort, wsi_own_digits own) {
    uint first = group.lane * WSI_OWN_DIGITS;
    for (uint i = 0u; i < WSI_OWN_DIGITS; i++)
        own.offsets[i] += wsi_count_before(group, sort, first + i, own.counts[i]);
    WSI_UNROLL for (uint i = 0u; i < WSI_OWN_DIGITS && first + i < WSI_DIGITS; i++)
        WSI_OF_DIGIT(sort, first + i) = own.offsets[i];
    wsi_sync_scratch();
}

// Neighbouring lanes write neighbours in the sorted tile, which mostly stay neighbours in the array.
WSI_FUNCTION wsi_items wsi_write_keys(ws_group group, wsi_sort sort, bool is_whole) {
    wsi_items targets;
    WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++) {
        uint place = i * WSI_SORT_LANES + group.lane, key = WSI_SORTED(sort, place);
        targets.at[i] = place + WSI_OF_DIGIT(sort, wsi_digit(key, sort.position));
        if (is_whole || targets.at[i] < sort.count)
            WS_AT(sort.moved_keys + targets.at[i]) = wsi_sort_bits(sort.type, key);
    }
    return targets;
}

WSI_FUNCTION void wsi_move_values(ws_group group, wsi_sort sort, wsi_items places, wsi_items targets) {
    wsi_items values = wsi_read_items(group, sort, WSI_UINT, sort.values, group.index);
    wsi_sync_scratch();
    WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++) WSI_SORTED(sort, places.at[i]) = values.at[i];
    wsi_sync_scratch();
    WSI_UNROLL for (uint i = 0u; i < WSI_SORT_ITEMS; i++) {
        uint value = WSI_SORTED(sort, i * WSI_SORT_LANES + group.lane);
        if (targets.at[i] < sort.count) WS_AT(sort.moved_values + targets.at[i]) = value;
    }
}

WSI_FUNCTION void wsi_move_tile(ws_group group, wsi_sort sort) {
    wsi_items keys = wsi_read_items(group, sort, sort.type, sort.keys, group.index);
    wsi_own_digits own = wsi_scan_totals(group, sort);
    own = wsi_post_counts(group, sort, own, keys);
    own = wsi_scan_counters(group, sort, own);
    wsi_items places = wsi_sort_tile(group, sort, keys);
    wsi_share_offsets(group, sort, own);

    wsi_items targets;
    if (wsi_is_whole_tile(sort, group.index)) targets = wsi_write_keys(group, sort, true);
    else targets = wsi_write_keys(group, sort, false);
    if (sort.has_values) wsi_move_values(group, sort, places, targets);
}

WSI_FUNCTION void wsi_device_sort(ws_group group, WSI_SORT_MEMORY memory, uint type, uint step, ws_ptr state,
                                  uint count, ws_ptr keys, ws_ptr spare_keys, bool has_values, ws_ptr values,
                                  ws_ptr spare_values) {
#ifdef WS_CUDA_H
    // The launch must be at least WS_SORT_TILES(count) blocks, each a row of WS_SORT_GROUP_SIZE threads.
    bool is_row = blockDim.x == WSI_SORT_LANES && blockDim.y == 1u && blockDim.z == 1u;
    if (!is_row || group.count < WS_SORT_TILES(count)) __trap();
    __builtin_assume(group.lane < WSI_SORT_LANES);
#endif
    bool moves_back = step != 0u && step % 2u == 0u;
    wsi_sort sort;
    sort.memory = memory;
    sort.type = type;
    sort.position = step - 1u;
    sort.count = count;
    sort.has_values = has_values;
    sort.state = state;
    sort.keys = moves_back ? spare_keys : keys;
    sort.values = moves_back ? spare_values : values;
    sort.moved_keys = moves_back ? keys : spare_keys;
    sort.moved_values = moves_back ? values : spare_values;

    if (group.index >= WS_SORT_TILES(count)) return;
    if (step == 0u && group.index < WSI_MOST_COUNTING_GROUPS) wsi_count_digits(group, sort);
    if (step != 0u && step < WS_SORT_STEPS) wsi_move_tile(group, sort);
}

#define WSI_SORT_FUNCTIONS(type, tag, sort_keys, sort_pairs) \
    WSI_FUNCTION void sort_keys(ws_group group, WSI_SORT_MEMORY memory, uint step, ws_ptr state, uint count, \
                                WSI_POINTER(type) keys, WSI_POINTER(type) spare_keys) { \
        wsi_device_sort(group, memory, tag, step, state, count, WSI_WORDS(keys), WSI_WORDS(spare_keys), false, \
                        state, state); \
    } \
    WSI_FUNCTION void sort_pairs(ws_group group, WSI_SORT_MEMORY memory, uint step, ws_ptr state, uint count, \
                                 WSI_POINTER(type) keys, WSI_POINTER(type) spare_keys, ws_ptr values, \
                                 ws_ptr spare_values) { \
        wsi_device_sort(group, memory, tag, step, state, count, WSI_WORDS(keys), WSI_WORDS(spare_keys), true, \
                        values, spare_values); \
    }

WSI_SORT_FUNCTIONS(uint, WSI_UINT, ws_device_sort_uint, ws_device_sort_pairs_uint)
WSI_SORT_FUNCTIONS(int, WSI_INT, ws_device_sort_int, ws_device_sort_pairs_int)
WSI_SORT_FUNCTIONS(float, WSI_FLOAT, ws_device_sort_float, ws_device_sort_pairs_float)

#endif
