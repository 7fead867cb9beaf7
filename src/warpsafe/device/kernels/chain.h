// Each workgroup waits for the one before it: by the order in which they started, or with VARIANT by their ids.
// RESULT counts those that gave up; after the first, nobody begins to wait.
if (LANE == 0u) {
    uint place = READ(VARIANT) != 0u ? GROUP : ADD(SCRATCH, 1u), seen = 1u;
    if (place > 0u && READ(RESULT) == 0u) WAIT(seen, READ(SCRATCH + place) | READ(RESULT));
    if (seen == 0u) ADD(RESULT, 1u);
    SWAP(SCRATCH + place + 1u, 1u);
}
BARRIER();
