// The counter is as wide as its bound.
// Options: --groups 1 --group-size 1 --arg n=300
kernel void last_index(global int *out, int n) {
    int i = 0;
    while (i < n) i++;
    *out = i;
}
