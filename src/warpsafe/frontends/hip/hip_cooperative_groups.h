// Blocks, and tiles of up to a wave.
#pragma once
#pragma clang system_header

namespace cooperative_groups {
struct thread_group {
    unsigned rank, count;
    bool is_block;

    __device__ unsigned thread_rank() const { return rank; }
    __device__ unsigned size() const { return count; }
    __device__ unsigned num_threads() const { return count; }
    __device__ void sync() const { is_block ? __syncthreads() : __syncwarp(~0ull >> (64 - count) << (__lane_id() - rank)); }
};

struct thread_block {
    __device__ operator thread_group() const { return {thread_rank(), size(), true}; }
    __device__ static void sync() { __syncthreads(); }
    __device__ static dim3 group_index() { return blockIdx; }
    __device__ static dim3 thread_index() { return threadIdx; }
    __device__ static dim3 group_dim() { return blockDim; }
    __device__ static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    __device__ static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    __device__ static unsigned num_threads() { return size(); }
};

template <unsigned SIZE, class Parent = void> struct thread_block_tile {
    static_assert(SIZE <= warpSize && !(SIZE & (SIZE - 1)), "a tile's size is a power of two, up to warpSize");
    unsigned parent_rank, parent_size;

    template <class Other> __device__ operator thread_block_tile<SIZE, Other>() const { return {parent_rank, parent_size}; }
    __device__ operator thread_group() const { return {thread_rank(), SIZE, false}; }
    __device__ static constexpr unsigned size() { return SIZE; }
    __device__ static constexpr unsigned num_threads() { return SIZE; }
    __device__ static unsigned thread_rank() { return __lane_id() % SIZE; }
    __device__ unsigned meta_group_rank() const { return parent_rank / SIZE; }
    __device__ unsigned meta_group_size() const { return (parent_size + SIZE - 1) / SIZE; }
    __device__ static unsigned long long mask() { return ~0ull >> (64 - SIZE) << (__lane_id() & -SIZE); }
    __device__ static void sync() { __syncwarp(mask()); }
    __device__ static unsigned long long ballot(int holds) { return __ballot_sync(mask(), holds) >> (__lane_id() & -SIZE); }
    __device__ static int any(int holds) { return __any_sync(mask(), holds); }
    __device__ static int all(int holds) { return __all_sync(mask(), holds); }
    template <class T> __device__ static T shfl(T value, int rank) { return __shfl(value, rank, SIZE); }
    template <class T> __device__ static T shfl_up(T value, unsigned by) { return __shfl_up(value, by, SIZE); }
    template <class T> __device__ static T shfl_down(T value, unsigned by) { return __shfl_down(value, by, SIZE); }
    template <class T> __device__ static T shfl_xor(T value, unsigned bits) { return __shfl_xor(value, bits, SIZE); }
};

__device__ inline thread_block this_thread_block() { return {}; }
template <unsigned SIZE, class Parent> __device__ thread_block_tile<SIZE, Parent> tiled_partition(const Parent &parent) {
    return {parent.thread_rank(), parent.size()};
}
__device__ inline thread_group tiled_partition(const thread_group &parent, unsigned size) {
    return __warpsafe_wave_width(size), thread_group{parent.rank % size, size, false};
}
template <class Group> __device__ void sync(const Group &group) { group.sync(); }
}  // namespace cooperative_groups
