// Both neighbours are clamped.
// Options: --groups 1 --group-size 64 --arg n=64 --arg 'in=float[64]'
kernel void gradient(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    float left = in[max(i - 1, 0)];
    float right = i + 1 < n ? in[i + 1] : in[i];
    out[i] = right - left;
}
