// Multiplies square matrices, whose side is a multiple of BLOCK, a block at a time.
#define BLOCK 16

kernel void matmul(global const float *left, global const float *right, global float *product, int side) {
    local float rows[BLOCK][BLOCK], columns[BLOCK][BLOCK];
    int x = get_global_id(0), y = get_global_id(1);
    int u = get_local_id(0), v = get_local_id(1);
    float dot = 0;
    for (int block = 0; block < side / BLOCK; block++) {
        rows[v][u] = left[y * side + block * BLOCK + u];
        columns[v][u] = right[(block * BLOCK + v) * side + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < BLOCK; i++) dot += rows[v][i] * columns[i][u];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    product[y * side + x] = dot;
}
