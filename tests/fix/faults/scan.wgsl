// warpsafe: groups=1 d=uint[64]:1 target=amd-rdna
// once repaired: d[63] == 64
@group(0) @binding(0) var<storage, read_write> d: array<u32>;
var<workgroup> s: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    s[t] = d[t];
    workgroupBarrier();
    for (var k = 1u; k < 64u; k *= 2u) {
        if (t >= k) {
            s[t] += s[t - k];
        }
        workgroupBarrier();
    }
    d[t] = s[t];
}
