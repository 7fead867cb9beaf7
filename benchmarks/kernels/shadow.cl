// Each lane writes one element of a type T. With -D READS it reads the element first, and with -D SHARES two others do later.
kernel void fill(global T *out, global const int *in) {
    size_t i = get_global_id(0);
#ifdef READS
    out[i] += in[i];
#else
    out[i] = in[i];
#endif
#ifdef SHARES
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (out[i ^ 1] != out[i ^ 2]) out[i] = 0;  // never, since all inputs are equal
#endif
}
