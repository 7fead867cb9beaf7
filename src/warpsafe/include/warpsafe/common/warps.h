// What CUDA's warps add. A team is lanes of a warp that arrive together for one address: the first acts for all, which
// divides the contention by up to 32. A row is a whole warp, whose lanes are neighbours in the block.

#define WSI_MAX_TEAM 32u
#define WSI_TRIES 8u // to find a lock free, before a request is queued
#define WSI_WHOLE_WARP 0xFFFFFFFFu
#define WSI_TEAM_OF(word) wsi_team_of(&(word))
#define WSI_ANY(team, condition) (__any_sync((team).present, condition) != 0)

#define WSI_SUBGROUP_ID (wsi_this_group(nullptr).lane / 32)
#define WSI_SUBGROUP_COUNT(group) (((group).size + 31) / 32)
WSI_FUNCTION uint ws_subgroup_lane() {
    uint lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// ---- Teams

struct wsi_team {
    uint members, self; // masks of lanes
    uint present;       // the lanes of all the teams that arrived together
};

WSI_FUNCTION wsi_team wsi_alone() {
    uint self = 1u << ws_subgroup_lane();
    return {self, self, __activemask()};
}

WSI_FUNCTION wsi_team wsi_team_of(const void *address) {
    wsi_team team = wsi_alone();
#if __CUDA_ARCH__ >= 700
    // Matching many addresses is slow, and gains little unless the first or the last lane has company.
    uint own = (uint)(ws_u64)address, first = __ffs(team.present) - 1, last = 31 - __clz(team.present);
    uint of_first = __shfl_sync(team.present, own, first), of_last = __shfl_sync(team.present, own, last);
    bool is_company = (own == of_first && team.self != 1u << first) || (own == of_last && team.self != 1u << last);
    if (16 * __popc(__ballot_sync(team.present, is_company)) >= __popc(team.present))
        team.members = __match_any_sync(team.present, (ws_u64)address);
#endif
    return team;
}

WSI_FUNCTION uint wsi_team_size(wsi_team team) { return __popc(team.members); }
WSI_FUNCTION uint wsi_rank(wsi_team team) { return __popc(team.members & (team.self - 1)); }
WSI_FUNCTION bool wsi_leads(wsi_team team) { return wsi_rank(team) == 0; }

// The value of the first lane in `members`. Each distinct mask costs the warp a pass, so lone lanes stay out.
WSI_FUNCTION uint wsi_from_first(wsi_team team, uint members, uint value) {
    return team.members == team.self ? value : __shfl_sync(team.members, value, __ffs(members) - 1);
}
WSI_FUNCTION void wsi_sync_team(wsi_team team) {
    if (team.members != team.self) __syncwarp(team.members);
}

// ---- Turns: the next statement runs in each member, one after another.

struct wsi_turn {
    bool is_whole;
    uint index, count;
    uint rest; // the members whose turn is not over
};

WSI_FUNCTION wsi_turn wsi_first_turn(wsi_team team, bool is_whole) {
    return {is_whole, 0, is_whole ? 32 : wsi_team_size(team), team.members};
}
WSI_FUNCTION uint wsi_from_turn(wsi_team team, wsi_turn turn, uint value) {
    return turn.is_whole ? __shfl_sync(WSI_WHOLE_WARP, value, turn.index) : wsi_from_first(team, turn.rest, value);
}
WSI_FUNCTION void wsi_sync_turn(wsi_team team, wsi_turn turn) {
    if (turn.is_whole) __syncwarp();
    else wsi_sync_team(team);
}

// A whole warp gets its own copy of the loop, with constant masks: checking any other takes longer than a short turn.
#define WSI_TURNS(team, unrolling, after_each) \
    WSI_UNROLL for (int wsi_whole = 0; wsi_whole < 2; wsi_whole++) \
        WSI_ONCE_IF(wsi_whole == ((team).members == WSI_WHOLE_WARP)) \
            unrolling for (wsi_turn wsi_t = wsi_first_turn(team, wsi_whole); wsi_t.index < wsi_t.count; \
                           after_each, wsi_t.index++, wsi_t.rest &= wsi_t.rest - 1) \
                WSI_ONCE_IF(wsi_t.index == wsi_rank(team))

#define WSI_SECTION_TURNS(team) WSI_TURNS(team, _Pragma("unroll 4"), wsi_sync_turn(team, wsi_t))
#define WSI_PASSING_TURNS(team, value) WSI_TURNS(team, , value = wsi_from_turn(team, wsi_t, value))

// ---- Backing off

// A sleep ends on a multiple of the next power of two, so warps that slept alike would all wake at once. A run of
// shorter sleeps gives each warp a moment of its own. Returns the next pause.
WSI_FUNCTION uint wsi_back_off(uint pause) {
#if __CUDA_ARCH__ >= 700
    uint moment = pause | wsi_hash(wsi_this_group(nullptr).index * 32 + WSI_SUBGROUP_ID);
    for (uint bit = pause; bit >= WSI_SHORTEST_SLEEP; bit /= 2)
        if (moment & bit) __nanosleep(bit / 2);
    return min(2 * pause, WS_LONGEST_PAUSE);
#else
    return pause;
#endif
}

// ---- Rows

#define WSI_ROW_LANE ws_subgroup_lane()
#define WSI_ROW_WIDTH min(32u, wsi_this_group(nullptr).size - 32 * WSI_SUBGROUP_ID)

WSI_FUNCTION wsi_sums wsi_row_scan(uint op, uint key) {
    uint lane = WSI_ROW_LANE, width = WSI_ROW_WIDTH, row = WSI_WHOLE_WARP >> (32 - width);
    WSI_UNROLL for (uint distance = 1; distance < 32; distance *= 2) {
        uint earlier = __shfl_up_sync(row, key, distance);
        if (lane >= distance) key = wsi_combine(op, earlier, key);
    }
    uint before = __shfl_up_sync(row, key, 1);
    return {lane ? before : wsi_identity(op), __shfl_sync(row, key, width - 1)};
}

WSI_FUNCTION uint wsi_row_reduce(uint op, uint key) {
#if __CUDA_ARCH__ >= 800
    uint row = WSI_WHOLE_WARP >> (32 - WSI_ROW_WIDTH);
    if (WSI_KIND(op) == WS_MIN) return __reduce_min_sync(row, key);
    if (WSI_KIND(op) == WS_MAX) return __reduce_max_sync(row, key);
    if (op < WSI_FLOAT) return __reduce_add_sync(row, key);
#endif
    return wsi_row_scan(op, key).total;
}
