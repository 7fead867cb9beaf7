// The counter wraps at 256, and so never reaches 300.
// Options: --groups 1 --group-size 1 --arg n=300
kernel void last_index(global int *out, int n) {
    uchar i = 0;
    while (i < n) i++;  // <- endless-loop
    *out = i;
}
