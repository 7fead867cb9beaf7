// Reductions and exclusive scans over a subgroup. They are apart from lib.wgsl because they need the `subgroups`
// feature. A browser also needs `enable subgroups;` at the top of the shader.

import package::{
    WS_ADD, WS_MIN, WS_NONE, WSI_FLOAT, WSI_INT, WSI_UINT, ws_bits, ws_float, wsi_bits_of, wsi_identity, wsi_key,
    wsi_kind,
};

fn ws_subgroup_lane() -> u32 { return subgroupExclusiveAdd(1u); } // a subgroup that is not full may have gaps

fn wsi_subgroup_reduce(op: u32, key: u32) -> u32 {
    if op == WSI_FLOAT + WS_ADD { return ws_bits(subgroupAdd(ws_float(key))); }
    if wsi_kind(op) == WS_ADD { return subgroupAdd(key); }
    if wsi_kind(op) == WS_MIN { return subgroupMin(key); }
    return subgroupMax(key);
}

// The lanes agree on `end`, which a browser cannot tell. wgpu does not know this rule, says so, and goes on.
@diagnostic(off, subgroup_uniformity)
fn wsi_subgroup_scan(op: u32, key: u32) -> u32 {
    if op == WSI_FLOAT + WS_ADD { return ws_bits(subgroupExclusiveAdd(ws_float(key))); }
    if wsi_kind(op) == WS_ADD { return subgroupExclusiveAdd(key); }
    // The first lane with the best key gives it to those after it. Then the lanes before that one do the same.
    let lane = subgroupExclusiveAdd(1u);
    var before = wsi_identity(op);
    var end = WS_NONE;
    while end != 0u {
        let offered = select(wsi_identity(op), key, lane < end);
        let best = select(subgroupMax(offered), subgroupMin(offered), wsi_kind(op) == WS_MIN);
        let first = subgroupMin(select(WS_NONE, lane, key == best));
        if first < lane && lane <= end { before = best; }
        end = first;
    }
    return before;
}

fn wsi_subgroup_reduce_bits(op: u32, bits: u32) -> u32 {
    return wsi_bits_of(op, wsi_subgroup_reduce(op, wsi_key(op, bits)));
}
fn wsi_subgroup_scan_bits(op: u32, bits: u32) -> u32 {
    return wsi_bits_of(op, wsi_subgroup_scan(op, wsi_key(op, bits)));
}

fn ws_subgroup_reduce_uint(op: u32, value: u32) -> u32 { return wsi_subgroup_reduce_bits(WSI_UINT + op, value); }
fn ws_subgroup_reduce_int(op: u32, value: i32) -> i32 {
    return i32(wsi_subgroup_reduce_bits(WSI_INT + op, u32(value)));
}
fn ws_subgroup_reduce_float(op: u32, value: f32) -> f32 {
    return ws_float(wsi_subgroup_reduce_bits(WSI_FLOAT + op, ws_bits(value)));
}
fn ws_subgroup_scan_uint(op: u32, value: u32) -> u32 { return wsi_subgroup_scan_bits(WSI_UINT + op, value); }
fn ws_subgroup_scan_int(op: u32, value: i32) -> i32 { return i32(wsi_subgroup_scan_bits(WSI_INT + op, u32(value))); }
fn ws_subgroup_scan_float(op: u32, value: f32) -> f32 {
    return ws_float(wsi_subgroup_scan_bits(WSI_FLOAT + op, ws_bits(value)));
}
