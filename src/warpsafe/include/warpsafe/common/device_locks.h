// The locks for which a lane waits on another workgroup, which must keep running.

#define WS_LOCKED(lock) WSI_SECTION(lock, WSI_TEAM_OF(lock), false, WSI_TAKE(lock), WSI_GIVE(lock))

// A lane that cannot have the second lock gives the first back. With the lower one first, some lane always gets both.
#define WSI_PAIR(lower, higher, are_one) \
    WSI_SECTION(lower, wsi_alone(), false, \
                WSI_TAKE(lower) && ((are_one) || WSI_TAKE(higher) || !WSI_GIVE(lower)), \
                ((are_one) || WSI_GIVE(higher)) && WSI_GIVE(lower))
#define WS_LOCKED_PAIR(locks, i, j) \
    WSI_PAIR((locks)[(i) < (j) ? (i) : (j)], (locks)[(i) < (j) ? (j) : (i)], (i) == (j))
