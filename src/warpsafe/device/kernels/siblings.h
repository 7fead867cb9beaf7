// The first and the last lane of a workgroup each raise a flag, and wait for the other's. RESULT counts who gave up.
if (LANE == 0u || LANE == GROUP_SIZE - 1u) {
    uint side = min(LANE, 1u), seen;
    SWAP(SCRATCH + side, 1u);
    WAIT(seen, READ(SCRATCH + 1u - side));
    if (seen == 0u) ADD(RESULT, 1u);
}
