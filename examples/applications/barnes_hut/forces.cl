// Each node's centre of mass, and each body's acceleration, with G = 1.
#include "octree.h"

static inline float4 moment(float4 mass) { return (float4)(mass.xyz * mass.w, mass.w); }

// One launch for each depth, the deepest first.
kernel void weigh(global const float4 *bodies, TREE_PARAMETERS, uint depth, global float4 *centres) {
    uint node = get_global_id(0);
    if (node > pool[WS_LENGTH] || depths[node] != depth) return;
    float4 sum = 0;
    for (uint slot = 8 * node; slot < 8 * node + 8; slot++) {
        uint child = children[slot];
        if (is_node(child)) sum += moment(centres[child]);
        for (; is_leaf(child); child = next[body_of(child)]) sum += moment(bodies[body_of(child)]);
    }
    centres[node] = (float4)(sum.xyz / fmax(sum.w, FLT_MIN), sum.w);
}

static inline float3 pull(float4 source, float3 place, float softening) {
    float3 offset = source.xyz - place;
    float inverse = rsqrt(dot(offset, offset) + softening * softening);
    return offset * (source.w * inverse * inverse * inverse);
}

// A node acts as one mass if its side is less than `angle` times its distance.
kernel void accelerate(global const float4 *bodies, uint count, TREE_PARAMETERS, global const float4 *centres,
                       global const float *radius, float angle, float softening, global float4 *accelerations) {
    uint body = get_global_id(0);
    if (body >= count) return;
    float3 place = bodies[body].xyz, sum = 0;
    uint unopened[7 * LEVELS + 1], height = 1;
    unopened[0] = ROOT;
    while (height != 0) {
        uint node = unopened[--height];
        float side = *radius / (1 << depths[node]); // of its children
        for (uint slot = 8 * node; slot < 8 * node + 8; slot++) {
            uint child = children[slot];
            if (is_node(child)) {
                float3 offset = centres[child].xyz - place;
                if (side * side < angle * angle * dot(offset, offset)) sum += pull(centres[child], place, softening);
                else unopened[height++] = child;
            }
            for (; is_leaf(child); child = next[body_of(child)]) sum += pull(bodies[body_of(child)], place, softening);
        }
    }
    accelerations[body] = (float4)(sum, 0);
}
