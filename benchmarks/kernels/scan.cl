// The inclusive prefix sums of each group's slice, after Hillis and Steele.
#define LANES 256

kernel void scan(global const int *input, global int *output) {
    local int sums[LANES];
    uint lane = get_local_id(0);
    int mine = input[get_global_id(0)];
    for (uint reach = 1; reach < LANES; reach *= 2) {
        sums[lane] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane >= reach) mine += sums[lane - reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    output[get_global_id(0)] = mine;
}
