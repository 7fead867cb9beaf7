// warpsafe: groups=2 group-size=8 in=float[16]:1 total=float[1] target=amd-rdna
// once repaired: total[0] == 16
__kernel void k(__global const float *in, __global float *total) {
    *total += in[get_global_id(0)];
}
