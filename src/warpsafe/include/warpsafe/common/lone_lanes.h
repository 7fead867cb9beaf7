// Stands in for warps.h where lanes cannot find their peers: every team is one lane. So is every row, where a
// subgroup's lanes need not be neighbours.

#define WSI_MAX_TEAM 1u
#define WSI_TRIES 1u
#define WSI_TEAM_OF(word) wsi_alone()

WSI_STRUCT(wsi_team) { uint members, self; };

WSI_FUNCTION wsi_team wsi_alone() {
    wsi_team team;
    team.members = team.self = 1u;
    return team;
}
WSI_FUNCTION uint wsi_team_size(wsi_team team) { return 1u; }
WSI_FUNCTION uint wsi_rank(wsi_team team) { return 0u; }
WSI_FUNCTION bool wsi_leads(wsi_team team) { return true; }
WSI_FUNCTION uint wsi_from_first(wsi_team team, uint members, uint value) { return value; }
WSI_FUNCTION void wsi_sync_team(wsi_team team) {}
#define WSI_SECTION_TURNS(team) WSI_ONCE_IF(true)
#define WSI_PASSING_TURNS(team, value) WSI_ONCE_IF(true)
WSI_FUNCTION uint wsi_back_off(uint pause) { return pause; }

#ifndef WSI_ROWS_ARE_SUBGROUPS
#define WSI_ROW_LANE 0u
#define WSI_ROW_WIDTH 1u

WSI_FUNCTION uint wsi_row_reduce(uint op, uint key) { return key; }
WSI_FUNCTION wsi_sums wsi_row_scan(uint op, uint key) {
    wsi_sums sums;
    sums.before = wsi_identity(op);
    sums.total = key;
    return sums;
}
#endif
