// warpsafe: groups=2 group_size=2 tickets=int[2] count=int[1] expect="count[0] == 4"
#include <cuda/atomic>

__global__ void count_up(int *tickets, int *count) {
    cuda::atomic_ref<int, cuda::thread_scope_device> next(tickets[0]), serving(tickets[1]);
    int mine = next.fetch_add(1, cuda::memory_order_relaxed);
    while (serving.load(cuda::memory_order_acquire) != mine) {}
    *count += 1;
    serving.store(mine + 1, cuda::memory_order_release);
}
