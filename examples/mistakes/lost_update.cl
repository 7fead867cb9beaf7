// A compare-and-swap that fails is not tried again, so the lane's value is lost.
// warpsafe: groups=1 group_size=8 expect="total[0] == 8"
kernel void count(global int *total) {  // <- expectation
    int seen = atomic_or(total, 0);
    atomic_cmpxchg(total, seen, seen + 1);
}
