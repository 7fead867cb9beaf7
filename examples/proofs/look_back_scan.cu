// warpsafe: groups=2 group_size=2 next=int[1] state=int[2] sums=int[4] data=int[4]:1 expect="data[3] == 4"
enum { EMPTY, OWN_SUM, RUNNING_SUM };

__global__ void scan(int *next, int *state, int *sums, int *data) {
    __shared__ int tile, before, values[2];
    if (threadIdx.x == 0) tile = atomicAdd(next, 1);  // so every earlier tile has started
    __syncthreads();
    values[threadIdx.x] = data[2 * tile + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        int own = values[0] + values[1], sum = 0;
        sums[2 * tile] = own;
        __threadfence();
        atomicExch(state + tile, OWN_SUM);
        for (int other = tile - 1; other >= 0; other--) {
            int seen;
            while ((seen = *(volatile int *)(state + other)) == EMPTY) {}
            __threadfence();
            sum += sums[2 * other + (seen == RUNNING_SUM)];
            if (seen == RUNNING_SUM) break;
        }
        sums[2 * tile + 1] = sum + own;
        __threadfence();
        atomicExch(state + tile, RUNNING_SUM);
        before = sum;
    }
    __syncthreads();
    data[2 * tile + threadIdx.x] = before + values[0] + threadIdx.x * values[1];
}
