// What CUDA's warps add. A team is the lanes of a warp that arrive together for one address: the first acts for all,
// which divides the contention by up to 32. A row is a whole warp, whose lanes are neighbours in the block.

#define WSI_MAX_TEAM 32u
#define WSI_TEAM_OF(word) wsi_team_of(&(word))
#define WSI_ANY(team, condition) (__any_sync((team).present, condition) != 0)

struct wsi_team {
    uint members, self; // masks of lanes
    uint present;       // the lanes of all the teams that arrived together
};

WSI_FUNCTION uint ws_subgroup_lane() { return wsi_this_group(nullptr).lane % 32; }

WSI_FUNCTION wsi_team wsi_alone() {
    uint self = 1u << ws_subgroup_lane();
    return {self, self, __activemask()};
}

WSI_FUNCTION wsi_team wsi_team_of(const void *address) {
    wsi_team team = wsi_alone();
#if __CUDA_ARCH__ >= 700
    team.members = __match_any_sync(team.present, (ws_u64)address);
#endif
    return team;
}

WSI_FUNCTION uint wsi_team_size(wsi_team team) { return __popc(team.members); }
WSI_FUNCTION uint wsi_rank(wsi_team team) { return __popc(team.members & (team.self - 1)); }

// The value of the first lane in `members`. Each distinct mask costs the warp a pass, so lone lanes stay out.
WSI_FUNCTION uint wsi_from_first(wsi_team team, uint members, uint value) {
    return team.members == team.self ? value : __shfl_sync(team.members, value, __ffs(members) - 1);
}
WSI_FUNCTION void wsi_sync_team(wsi_team team) {
    if (team.members != team.self) __syncwarp(team.members);
}

#define WSI_SUBGROUP_ID (wsi_this_group(nullptr).lane / 32)
#define WSI_SUBGROUP_COUNT ((wsi_this_group(nullptr).size + 31) / 32)
#define WSI_ROW_LANE ws_subgroup_lane()
#define WSI_ROW_WIDTH min(32u, wsi_this_group(nullptr).size - 32 * WSI_SUBGROUP_ID)

WSI_FUNCTION wsi_sums wsi_row_scan(uint op, uint key) {
    uint lane = WSI_ROW_LANE, width = WSI_ROW_WIDTH, row = ~0u >> (32 - width);
    WSI_UNROLL for (uint distance = 1; distance < 32; distance *= 2) {
        uint earlier = __shfl_up_sync(row, key, distance);
        if (lane >= distance) key = wsi_combine(op, earlier, key);
    }
    uint before = __shfl_up_sync(row, key, 1);
    return {lane ? before : wsi_identity(op), __shfl_sync(row, key, width - 1)};
}

WSI_FUNCTION uint wsi_row_reduce(uint op, uint key) {
#if __CUDA_ARCH__ >= 800
    uint row = ~0u >> (32 - WSI_ROW_WIDTH);
    if (WSI_KIND(op) == WS_MIN) return __reduce_min_sync(row, key);
    if (WSI_KIND(op) == WS_MAX) return __reduce_max_sync(row, key);
    if (op < WSI_FLOAT) return __reduce_add_sync(row, key);
#endif
    return wsi_row_scan(op, key).total;
}
