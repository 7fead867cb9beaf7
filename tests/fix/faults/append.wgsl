// warpsafe: groups=2 items=uint[128] target=amd-rdna
// once repaired: sorted(items)[-1] == 126 and sum(items) == 4032
struct State { count: u32, }
@group(0) @binding(0) var<storage, read_write> state: State;
@group(0) @binding(1) var<storage, read_write> items: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) g: vec3u) {
    if (g.x % 2u == 0u) {
        let slot = state.count;
        state.count = slot + 1u;
        items[slot] = g.x;
    }
}
