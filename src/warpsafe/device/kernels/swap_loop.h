// Each lane adds its number, from 1, to RESULT. A swap fails only if another succeeded, so a try for each lane is enough.
#if defined(ADDRESS_BY_LANE)
#define TOTAL (RESULT + LANE * zero)
#else
#define TOTAL RESULT
#endif
uint old, now = 0u;
do {
    old = now;
    now = CAS(TOTAL, old, old + GROUP * GROUP_SIZE + LANE + 1u);
} while (min(now ^ old, --tries) != 0u);
