// Lanes work for a time that grows with their number, raise a flag, and look at the flag of the lane VARIANT away.
// Those of one subgroup finish together, so only a lane of another subgroup can be missed.
uint noise = LANE, distance = READ(VARIANT);
for (uint i = 0u; i < 16u * LANE; i++) noise = noise * 1664525u + 1013904223u;
uint flags = SCRATCH + GROUP * GROUP_SIZE;
uint nothing = SWAP(flags + LANE, noise | 1u);
if (ADD(flags + (LANE ^ distance), nothing) == 0u) ADD(RESULT, 1u);
