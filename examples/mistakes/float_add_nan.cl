// Once the sum is a NaN, comparing floats calls every swap a failure.
// warpsafe: groups=1 group_size=4 values=float[4]:1,nan,2,3
kernel void add_up(global uint *sum, global const float *values) {
    uint seen = atomic_or(sum, 0), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(sum, expected, as_uint(as_float(expected) + values[get_global_id(0)]));  // <- endless-loop
    } while (as_float(seen) != as_float(expected));
}
