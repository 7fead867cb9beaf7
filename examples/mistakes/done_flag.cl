// The usual advice: unlock inside the loop. But an optimizer moves the unlock back out of it.
// warpsafe: groups=1 group_size=8 product=int[1]:1 expect="product[0] == 256"
kernel void double_it(global int *lock, global int *product) {
    bool done = false;
    while (!done) {  // <- divergent-spin
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            *product *= 2;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            done = true;
        }
    }
}
