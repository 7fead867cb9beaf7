"""Shapes, tiles and the backlog change nothing but the speed: random kernels run alike with them and without."""

from collections import Counter
from random import Random

import pytest
from engine.random_programs import GROUP_SIZES, GROUPS, Writer

from warpsafe.engine import machine, regions
from warpsafe.engine.records import Problem, Rules, Stop
from warpsafe.launch import Launch
from warpsafe.search.schedules import FAIR, REVERSED, STEP_BY_STEP, random_schedule


def outcomes(seed):
    """A function that runs the seed's kernel, and gives all that can be seen of the run."""
    random = Random(seed)
    program = Writer(random).program()
    launch = Launch((GROUPS, 1, 1), random.choice(GROUP_SIZES), 3, {})
    width, odds = (
        random.choice((16, 32, 64)),
        random.choice((FAIR, FAIR, REVERSED, STEP_BY_STEP, random_schedule(seed))).odds,
    )
    rules = Rules(GROUPS, independent=random.random() < 0.3, strided=random.random() < 0.1)

    def run():
        core = machine.Machine(program, launch, width, rules, machine.Policy(odds, seed))
        ending = core.run(10**7)
        memory = [contents.tobytes() for contents in core._tables.regions.contents.values()]
        return ending, core.incidents(), core.reached_sites(), list(core.overruns().values()), memory

    return run


@pytest.mark.parametrize("batch", range(4))
def test_a_run_is_the_same_lane_by_lane(batch, monkeypatch):
    seen = Counter()
    monkeypatch.setattr(regions, "MOST_OPEN_TILES", 1 + batch)
    for seed in range(200 * batch, 200 * (batch + 1)):
        run = outcomes(seed)
        with monkeypatch.context() as patch:
            patch.setattr(machine, "NARROWEST_SHAPED", 1 << 20)
            by_lanes = run()
        assert run() == by_lanes, f"seed {seed}"
        ending, incidents, *_ = by_lanes
        seen.update({Problem(each.problem).name for each in incidents} | {Stop(ending.stop).name})
    assert 40 < seen["RACE"] < 180
    assert min(seen[name] for name in ("OUTSIDE", "POLL", "CYCLE", "BREACH")) > 5
