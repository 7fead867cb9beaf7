// A compare-and-swap on the data itself: some lane wins every round, and nobody waits for it.
// warpsafe: groups=1 group_size=8 product=int[1]:1 expect="product[0] == 256"
kernel void double_it(global int *product) {
    int seen = atomic_or(product, 0), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(product, expected, expected * 2);
    } while (seen != expected);
}
