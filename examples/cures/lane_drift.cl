// The barrier says so.
// warpsafe: groups=1 group_size=32 target=nvidia-volta
kernel void head_count(global int *count, global int *seen) {
    atomic_inc(count);
    barrier(CLK_GLOBAL_MEM_FENCE);
    seen[get_local_id(0)] = atomic_or(count, 0);
}
