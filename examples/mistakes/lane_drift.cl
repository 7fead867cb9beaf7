// Every lane adds, then reads the count, trusting that its subgroup moves as one.
// warpsafe: groups=1 group_size=32 target=nvidia-volta
kernel void head_count(global int *count, global int *seen) {  // <- lane-drift
    atomic_inc(count);
    seen[get_local_id(0)] = atomic_or(count, 0);
}
