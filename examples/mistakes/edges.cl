// The first and last lanes reach outside the buffer.
// Options: --groups 1 --group-size 64 --arg n=64 --arg 'in=float[64]'
kernel void gradient(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    float left = in[i - 1];  // <- before-the-start
    float right = in[i + 1];  // <- past-the-end
    out[i] = right - left;
}
