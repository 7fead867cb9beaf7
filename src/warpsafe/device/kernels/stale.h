// The others read a word, workgroup 0 then changes it and says so with an atomic, and they read it again and again.
// RESULT counts those that never saw the change. The address hangs on `zero`, so that no compiler can hoist the load.
#if defined(READ_VOLATILE)
#define LOOK() VOLATILE(word + (tries & zero))
#else
#define LOOK() PLAIN(word + (tries & zero))
#endif
const uint ready = SCRATCH, written = SCRATCH + 1u, word = SCRATCH + 8u;
uint seen;
if (LANE == 0u && GROUP == 0u) {
    WAIT(seen, READ(ready) / (GROUPS - 1u));
    if (seen == 0u) SWAP(UNDECIDED, 1u);
    uint nothing = SWAP(word, 1u);
    FENCE();
    SWAP(written, nothing + 1u);
} else if (LANE == 0u) {
    ADD(ready, (LOOK() & zero) + 1u);
    WAIT(seen, READ(written));
    if (seen == 0u) SWAP(UNDECIDED, 1u);
    tries = READ(TRIES) + (seen & zero);
#if defined(READ_FENCED)
    FENCE();
#endif
    WAIT(seen, LOOK());
    if (seen == 0u) ADD(RESULT, 1u);
}
