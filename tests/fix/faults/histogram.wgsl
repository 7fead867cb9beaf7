// warpsafe: groups=2 keys=uint[128]:iota out=uint[16] target=amd-rdna
// once repaired: all(out == 16)
@group(0) @binding(0) var<storage, read> keys: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
var<workgroup> bins: array<u32, 4>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) g: vec3u, @builtin(local_invocation_index) t: u32, @builtin(workgroup_id) w: vec3u) {
    if t < 4u { bins[t] = 0u; }
    workgroupBarrier();
    bins[keys[g.x] % 4u] += 1u;
    workgroupBarrier();
    if t < 8u { out[w.x * 8u + t] = bins[t % 4u]; }
}
