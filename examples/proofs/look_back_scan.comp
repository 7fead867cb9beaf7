// warpsafe: groups=2 data=uint[4]:1 expect="data[3] == 4"
#version 450
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 2) in;
layout(binding = 0) coherent buffer State { uint next; uint state[4]; uint sums[8]; };
layout(binding = 1) buffer Data { uint data[]; };
const uint EMPTY = 0u, OWN_SUM = 1u, RUNNING_SUM = 2u;
shared uint tile, before, values[2];

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane == 0u) tile = atomicAdd(next, 1u);  // so every earlier tile has started
    barrier();
    values[lane] = data[2u * tile + lane];
    barrier();
    if (lane == 0u) {
        uint own = values[0] + values[1], sum = 0u;
        sums[2u * tile] = own;
        memoryBarrierBuffer();
        atomicExchange(state[tile], OWN_SUM);
        for (int other = int(tile) - 1; other >= 0; other--) {
            uint seen;
            while ((seen = atomicLoad(state[other], gl_ScopeDevice, 0, 0)) == EMPTY) {}
            memoryBarrierBuffer();
            sum += sums[2 * other + int(seen == RUNNING_SUM)];
            if (seen == RUNNING_SUM) break;
        }
        sums[2u * tile + 1u] = sum + own;
        memoryBarrierBuffer();
        atomicExchange(state[tile], RUNNING_SUM);
        before = sum;
    }
    barrier();
    data[2u * tile + lane] = before + values[0] + lane * values[1];
}
