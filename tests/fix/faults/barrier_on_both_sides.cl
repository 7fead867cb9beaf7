// warpsafe: groups=1 group-size=16 o=int[16] target=amd-rdna
// once repaired: o[0] == -15 and o[15] == 1
kernel void k(global int *o) {
    local int s[16];
    int t = get_local_id(0);
    if (t < 8) {
        s[t] = t + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[t] = s[15 - t];
    } else {
        s[t] = -t;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[t] = s[15 - t];
    }
}
