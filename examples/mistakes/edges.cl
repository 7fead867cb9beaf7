// The first and last lanes reach outside the buffer.
// warpsafe: groups=1 group_size=64 n=64 in=float[64]
kernel void gradient(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    float left = in[i - 1];  // <- before-the-start
    float right = in[i + 1];  // <- past-the-end
    out[i] = right - left;
}
