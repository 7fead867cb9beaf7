// Every lane that finds the key stores the same 1. It works, but it is a race.
// warpsafe: groups=2 group_size=64
kernel void contains(global const int *values, int key, global int *found) {
    if (values[get_global_id(0)] == key) *found = 1;  // <- same-value
}
