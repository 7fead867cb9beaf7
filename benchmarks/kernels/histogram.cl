// Counts samples in a histogram for each group, then merges those. A group has one lane for each bucket.
#define BUCKETS 256

kernel void histogram(global const uint *samples, global uint *buckets, uint count) {
    local uint own[BUCKETS];
    uint lane = get_local_id(0);
    own[lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_add(&own[samples[i] / 5 % BUCKETS], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&buckets[lane], own[lane]);
}
