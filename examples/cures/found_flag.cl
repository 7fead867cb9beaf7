// An atomic store is no race.
// warpsafe: groups=2 group_size=64
kernel void contains(global const int *values, int key, global int *found) {
    if (values[get_global_id(0)] == key) atomic_xchg(found, 1);
}
