// The textbook spin lock. The lane that wins cannot leave the loop until its subgroup does.
kernel void add_up(global int *lock, global int *total, int n) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}  // <- divergent-spin
    atomic_add(total, n);
    atomic_xchg(lock, 0);
}
