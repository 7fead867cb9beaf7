// Workgroups need not start in the order of their ids.
// warpsafe: groups=4 group_size=1
kernel void line_up(global int *next, global int *order) {
    int ticket = atomic_inc(next);
    assert(ticket == get_group_id(0));  // <- assertion
    order[get_group_id(0)] = get_group_id(0);
}
