// Workgroups pair up as they start, and each pair of lanes runs one litmus test on two words of its own. RESULT counts
// the outcomes that no interleaving gives. Writes are atomic exchanges.
#if defined(READ_ATOMIC)
#define LOOK(word) READ(word)
#else
#define LOOK(word) VOLATILE(word)
#endif
#if defined(READ_FENCED)
#define BETWEEN() FENCE()
#else
#define BETWEEN()
#endif
uint shape = READ(VARIANT);
if (LANE == 0u) {
    uint seen;
    CELL = ADD(SCRATCH, 1u);
    if (CELL % 2u == 0u) WAIT(seen, READ(SCRATCH) - CELL - 1u);
}
BARRIER();
// Odd factors scatter the words, so that the two of a test meet different queues on their way to memory.
uint tests = GROUPS / 2u * GROUP_SIZE, test = CELL / 2u * GROUP_SIZE + LANE, side = CELL % 2u;
uint x = SCRATCH + 1u + test * 40503u % tests, y = SCRATCH + 1u + tests + test * 4099u % tests;
uint mine = side == 0u ? x : y, theirs = x + y - mine, tally = SCRATCH + 1u + 2u * tests + test;
bool is_weak = true;
if (shape == 0u && side == 0u) { // message passing
    SWAP(x, 1u);
    BETWEEN();
    SWAP(y, 1u);
} else if (shape == 0u) {
    uint flag = LOOK(y);
    BETWEEN();
    is_weak = flag > LOOK(x);
} else if (shape == 1u) { // store buffering
    SWAP(mine, 1u);
    BETWEEN();
    is_weak = LOOK(theirs) == 0u;
} else { // load buffering
    uint seen = LOOK(theirs);
    BETWEEN();
    SWAP(mine, 1u);
    is_weak = seen != 0u;
}
if (is_weak && ADD(tally, 1u) == 1u) ADD(RESULT, 1u);
