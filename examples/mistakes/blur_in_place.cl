// A barrier cannot stop the next workgroup from overwriting the neighbour.
// warpsafe: groups=2 group_size=64 cells=float[129]:iota
kernel void blur(global float *cells) {
    int i = get_global_id(0);
    float mean = (cells[i] + cells[i + 1]) / 2;
    barrier(CLK_GLOBAL_MEM_FENCE);
    cells[i] = mean;  // <- unsynchronized
}
