// warpsafe: groups=2 group_size=2 lock=int[1] count=int[1] expect="count[0] == 4"
__global__ void count_up(int *lock, int *count) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}
