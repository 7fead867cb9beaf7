// warpsafe: groups=2 sum=uint[1] target=mali
// once repaired: sum[0] == 16
@group(0) @binding(0) var<storage, read_write> lock: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> sum: array<u32>;
@compute @workgroup_size(8)
fn main() {
    loop {
        let r = atomicCompareExchangeWeak(&lock, 0u, 1u);
        if r.exchanged { break; }
    }
    sum[0] = sum[0] + 1u;
    atomicStore(&lock, 0u);
}
