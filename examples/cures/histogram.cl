// The increment is one atomic.
// warpsafe: groups=8 group_size=1 keys=int[8]:0,1,2,3,0,1,2,3
kernel void histogram(global const int *keys, global int *bins) {
    atomic_add(&bins[keys[get_global_id(0)]], 1);
}
