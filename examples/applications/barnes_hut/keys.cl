// Gives each body (x, y, z, mass) the path to its smallest cell. The root is a cube about the origin.
#include "octree.h"

kernel void find_radius(global const float4 *bodies, uint count, global float *radius) {
    WS_GROUP(group);
    float farthest = FLT_MIN;
    for (uint body = get_global_id(0); body < count; body += get_global_size(0)) {
        float4 distances = fabs(bodies[body]);
        farthest = fmax(fmax(farthest, distances.x), fmax(distances.y, distances.z));
    }
    farthest = ws_group_reduce_float(group, WS_MAX, farthest);
    if (group.lane == 0) ws_atomic_max_float(radius, farthest);
}

kernel void find_keys(global const float4 *bodies, uint count, global const float *radius, global ulong *keys) {
    uint body = get_global_id(0);
    if (body >= count) return;
    float4 place = (bodies[body] / *radius + 1) * (1 << (LEVELS - 1));
    uint4 cell = min(convert_uint4_sat(place), (1u << LEVELS) - 1);
    ulong key = 0;
    for (uint bit = 0; bit < LEVELS; bit++)
        key = key << 3 | (cell.x >> bit & 1) | (cell.y >> bit & 1) << 1 | (cell.z >> bit & 1) << 2;
    keys[body] = key;
}
