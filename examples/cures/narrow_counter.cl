// The counter is as wide as its bound.
// warpsafe: groups=1 group_size=1 n=300
kernel void last_index(global int *out, int n) {
    int i = 0;
    while (i < n) i++;
    *out = i;
}
