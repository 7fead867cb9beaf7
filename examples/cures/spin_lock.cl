// The update needs no lock.
kernel void add_up(global int *total, int n) {
    atomic_add(total, n);
}
