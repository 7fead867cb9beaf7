// warpsafe: groups=2 group-size=16 in=int[20]:1 out=int[2] n=20 target=amd-rdna
// once repaired: sum(out) == 20
__kernel void k(__global const int *in, __global int *out, int n) {
    __local int s[16];
    int t = get_local_id(0), i = get_global_id(0);
    if (i >= n)
        return;
    s[t] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 8; k > 0; k /= 2) {
        if (t < k) s[t] += s[t + k];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) out[get_group_id(0)] = s[0];
}
