// Counts the trips of a loop, since some drivers end a long one early.
uint trips = 0u;
while (READ(SCRATCH) == 0u && trips < tries) trips++;
SWAP(RESULT, trips);
