// warpsafe: groups=1 group-size=16 d=int[16]:1 target=amd-rdna
// once repaired: d[0] == 16
kernel void k(global int *d) {
    local int s[16];
    int t = get_local_id(0);
    s[t] = d[t];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 8; k > 0; k /= 2) {
        if (t >= k) break;
        s[t] += s[t + k];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) d[0] = s[0];
}
