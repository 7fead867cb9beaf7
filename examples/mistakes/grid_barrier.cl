// A barrier for the whole launch. Groups that wait at it never make room for those that have not started.
// warpsafe: groups=8 group_size=1 values=int[8]:iota expect="mean[0] == 3"
kernel void average(global const int *values, global atomic_int *sum, global atomic_int *arrived, global int *mean) {
    int groups = get_num_groups(0);
    atomic_fetch_add(sum, values[get_group_id(0)]);
    atomic_fetch_add(arrived, 1);
    while (atomic_load(arrived) < groups) {}  // <- starvation
    if (get_group_id(0) == 0) *mean = atomic_load(sum) / groups;
}
