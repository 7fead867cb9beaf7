// Both neighbours are clamped.
// warpsafe: groups=1 group_size=64 n=64 in=float[64]
kernel void gradient(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    float left = in[max(i - 1, 0)];
    float right = i + 1 < n ? in[i + 1] : in[i];
    out[i] = right - left;
}
