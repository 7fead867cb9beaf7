// Sums each group's slice by a tree in local memory.
#define LANES 256

kernel void reduce(global const int *input, global int *totals) {
    local int tree[LANES];
    uint lane = get_local_id(0);
    tree[lane] = input[get_global_id(0)];
    for (uint width = LANES / 2; width != 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width) tree[lane] += tree[width + lane];
    }
    if (lane == 0) totals[get_group_id(0)] = tree[0];
}
