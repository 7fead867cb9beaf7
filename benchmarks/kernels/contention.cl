// Every lane of the launch wants one of a few words.
#include "warpsafe/opencl.h"

kernel void locks(global uint *locks, global uint *counts, uint spread) {
    uint mine = get_global_id(0) % spread;
    WS_LOCKED(locks[mine]) counts[mine]++;
}

kernel void counter(global uint *counts, global uint *tickets) {
    uint seen = atomic_or(counts, 0u), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(counts, expected, expected + 1u);
    } while (seen != expected);
    tickets[seen] = get_global_id(0);
}
