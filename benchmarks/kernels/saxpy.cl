// Scales one vector and adds it to another, in place.
kernel void saxpy(global const float *x, global float *y, float a, uint count) {
    uint i = get_global_id(0);
    if (i >= count) return;
    y[i] += a * x[i];
}
