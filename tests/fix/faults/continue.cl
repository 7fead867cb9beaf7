// warpsafe: groups=1 group-size=16 d=int[32]:iota o=int[32] target=amd-rdna
// once repaired: o[2] == 0 and o[18] == 16
kernel void k(global int *d, global int *o) {
    local int s[16];
    int t = get_local_id(0);
    for (int r = 0; r < 2; r++) {
        int v = d[r * 16 + t];
        if (t % 2) continue;
        s[t] = v;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[r * 16 + t] = s[t ^ 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
