"""The shadow of a large buffer stays small, and forgets nothing."""

from support import kernel_of

from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Problem, Region, Rules, Stop
from warpsafe.engine.regions import MOST_OPEN_TILES
from warpsafe.launch import Request, bind
from warpsafe.search.forms import forms_of

GROUPS, LANES = 1000, 256
NEIGHBOURS = """
kernel void neighbours(global int *data, int victim) {
    int i = get_global_id(0);
    data[i] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (data[i ^ 1] != data[i ^ 2]) return;
    if (i == get_global_size(0) - 1) data[victim] = 2;
}
"""


def test_a_race_with_a_packed_tile_names_its_writer_and_both_readers():
    kernel, victim = kernel_of(NEIGHBOURS), 300 * LANES + 21
    launch = bind(kernel, Request((GROUPS,), (LANES,), {"data": f"int[{GROUPS * LANES}]", "victim": victim}))
    machine = Machine(forms_of(kernel, launch).program(), launch, 32, Rules(GROUPS), Policy({}))
    assert machine.run(10**10).stop == Stop.FINISHED

    races = [(each.problem, each.offset, each.other_lane) for each in machine.incidents()]
    assert sorted(races) == [(Problem.RACE, 4 * victim, lane) for lane in sorted((victim, victim ^ 1, victim ^ 2))]
    assert max(Region(*row).most_open_tiles for row in machine._tables.regions.table.tolist()) == MOST_OPEN_TILES
