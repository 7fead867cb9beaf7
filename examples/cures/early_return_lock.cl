// Every path unlocks.
// warpsafe: groups=4 group_size=1 target=amd-rdna capacity=2
kernel void push(global atomic_int *lock, global int *stack, global int *size, int capacity) {
    while (atomic_exchange(lock, 1) != 0) {}
    if (*size < capacity) stack[(*size)++] = get_group_id(0);
    atomic_store(lock, 0);
}
