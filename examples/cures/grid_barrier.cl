// Nobody waits: the last group to arrive does the second phase.
// warpsafe: groups=8 group_size=1 values=int[8]:iota expect="mean[0] == 3"
kernel void average(global const int *values, global atomic_int *sum, global atomic_int *arrived, global int *mean) {
    int groups = get_num_groups(0);
    atomic_fetch_add(sum, values[get_group_id(0)]);
    if (atomic_fetch_add(arrived, 1) == groups - 1) *mean = atomic_load(sum) / groups;
}
