// Critical sections that update four words. The locks are packed, and each is picked at random.
#include <cuda/atomic>
#include <cuda/semaphore>

#include "timing.h"

enum class Lock { Semaphore, Blocking, NeverWaiting };

__host__ __device__ inline void apply(uint4 &record, uint value) {
    record = {record.x + 1, record.y + value, record.z ^ value, record.w > value ? record.w : value};
}

// binary_semaphore::acquire, with a deadline passed to the polling function that it waits in.
__device__ void acquire(cuda::binary_semaphore<cuda::thread_scope_device> &semaphore) {
    cuda::atomic_ref<int, cuda::thread_scope_device> available(reinterpret_cast<int &>(semaphore));
    auto is_free = [&] { return available.load(cuda::memory_order_relaxed) != 0; };
    while (!semaphore.try_acquire()) {
        int polls = 0;
        while (polls < 16 && !is_free()) polls++;
        while (polls == 16 && !is_free())
            if (!cuda::std::__cccl_thread_poll_with_backoff(is_free, cuda::std::chrono::seconds(20))) __trap();
    }
}

template <Lock lock>
__global__ __launch_bounds__(BLOCK_SIZE, 8) void update(uint *locks, uint4 *records, uint mask, uint rounds, uint *pool) {
    for (uint round = 0; round < rounds; round++) {
        uint value = operation(round), pick = scrambled(value) & mask;
        if constexpr (lock == Lock::Semaphore) {
            auto &semaphore = reinterpret_cast<cuda::binary_semaphore<cuda::thread_scope_device> &>(locks[pick]);
            acquire(semaphore);
            apply(records[pick], value);
            semaphore.release();
        } else if constexpr (lock == Lock::Blocking) {
            WS_LOCKED(locks[pick]) apply(records[pick], value);
        } else {
            ws_request request = {value};
            WS_SUBMIT(locks + 2 * pick, pool, rounds * THREADS, request) apply(records[pick], request.words[0]);
        }
    }
}

template <Lock lock> double millions_a_second(uint count, uint rounds) {
    Buffer<uint> locks(2 * count), pool(WS_POOL_WORDS(rounds * THREADS));
    Buffer<uint4> records(count);
    auto prepare = [&] {
        locks.write(std::vector<uint>(locks.count, lock == Lock::Semaphore));
        require(cudaMemsetAsync(pool.data, 0, 2 * sizeof(uint)));
        records.clear();
    };
    auto work = [&] { update<lock><<<BLOCKS, BLOCK_SIZE>>>(locks.data, records.data, count - 1, rounds, pool.data); };
    double time = microseconds(prepare, work);

    std::vector<uint4> wanted(count), found = records.read();
    for (uint value = 0; value < rounds * THREADS; value++) apply(wanted[scrambled(value) % count], value);
    require(memcmp(wanted.data(), found.data(), count * sizeof(uint4)) == 0, "a critical section lost an update");
    return rounds * THREADS / time;
}

int main() {
    for (auto [count, rounds] : {std::pair{1u, 1u}, {1u, 4u}, {1u << 10, 4u}, {1u << 20, 16u}}) {
        double peer = millions_a_second<Lock::Semaphore>(count, rounds);
        std::string locks = setting("lock", count, rounds);
        print_row("`WS_SUBMIT`" + locks, "`binary_semaphore`", "M/s", millions_a_second<Lock::NeverWaiting>(count, rounds), peer);
        print_row("`WS_LOCKED`" + locks, "`binary_semaphore`", "M/s", millions_a_second<Lock::Blocking>(count, rounds), peer);
    }
}
