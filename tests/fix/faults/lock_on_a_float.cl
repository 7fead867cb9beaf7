// warpsafe: groups=2 group-size=4 lock=int[1] x=float[1]:1 target=mali
// once repaired: x[0] == 256
kernel void k(volatile global int *lock, global float *x) {
    while (atomic_cmpxchg(lock, 0, 1) != 0);
    x[0] *= 2.0f;
    atomic_xchg(lock, 0);
}
