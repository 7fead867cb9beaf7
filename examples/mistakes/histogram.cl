// Lanes with the same key lose each other's increments.
// Options: --groups 8 --group-size 1 --arg 'keys=int[8]:0,1,2,3,0,1,2,3'
kernel void histogram(global const int *keys, global int *bins) {
    bins[keys[get_global_id(0)]] += 1;  // <- unsynchronized
}
