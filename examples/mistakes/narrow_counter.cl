// The counter wraps at 256, and so never reaches 300.
// warpsafe: groups=1 group_size=1 n=300
kernel void last_index(global int *out, int n) {
    uchar i = 0;
    while (i < n) i++;  // <- endless-loop
    *out = i;
}
