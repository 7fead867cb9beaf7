// The cluster meets before the first access to another block, and after the last.
// warpsafe: groups=2 group_size=32 target=nvidia-volta
__device__ void sync_cluster() { __cluster_barrier_arrive(); __cluster_barrier_wait(); }

__global__ void __cluster_dims__(2) swap_and_add(const int *in, int *out) {
    __shared__ int tile[32];
    int *theirs = (int *)__cluster_map_shared_rank(tile, __clusterRelativeBlockRank() ^ 1);
    const int t = threadIdx.x, i = blockIdx.x * 32 + t;
    sync_cluster();  // all have started
    theirs[t] = in[i];
    sync_cluster();
    out[i] = tile[t] + theirs[31 - t];
    sync_cluster();  // nobody leaves early
}
