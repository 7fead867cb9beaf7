// The increment is one atomic.
// Options: --groups 8 --group-size 1 --arg 'keys=int[8]:0,1,2,3,0,1,2,3'
kernel void histogram(global const int *keys, global int *bins) {
    atomic_add(&bins[keys[get_global_id(0)]], 1);
}
