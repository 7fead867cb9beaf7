// Each workgroup stays until all have come, or until one tires of waiting. RESULT is the most that were there at once.
const uint inside = SCRATCH, is_over = SCRATCH + 1u;
if (LANE == 0u) {
    uint count = ADD(inside, 1u) + 1u, seen;
    MAX(RESULT, count);
    if (count < GROUPS) WAIT(seen, READ(is_over));
    SWAP(is_over, 1u);
    ADD(inside, ~0u);
}
BARRIER();
