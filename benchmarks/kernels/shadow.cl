// Each lane writes one element of a type T, and with -D READS it reads the element first.
kernel void fill(global T *out, global const int *in) {
    size_t i = get_global_id(0);
#ifdef READS
    out[i] += in[i];
#else
    out[i] = in[i];
#endif
}
