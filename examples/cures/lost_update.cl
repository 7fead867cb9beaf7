// It is retried until it lands.
// warpsafe: groups=1 group_size=8 expect="total[0] == 8"
kernel void count(global int *total) {
    int seen;
    do {
        seen = atomic_or(total, 0);
    } while (atomic_cmpxchg(total, seen, seen + 1) != seen);
}
