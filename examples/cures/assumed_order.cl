// A group's place in line is the ticket that it draws.
// warpsafe: groups=4 group_size=1
kernel void line_up(global int *next, global int *order) {
    int ticket = atomic_inc(next);
    assert(ticket < get_num_groups(0));
    order[ticket] = get_group_id(0);
}
