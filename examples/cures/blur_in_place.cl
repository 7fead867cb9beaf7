// The result goes to a second buffer, for the next launch to read.
// warpsafe: groups=2 group_size=64 cells=float[129]:iota
kernel void blur(global const float *cells, global float *blurred) {
    int i = get_global_id(0);
    float mean = (cells[i] + cells[i + 1]) / 2;
    blurred[i] = mean;
}
