"""The schedules: each is a policy for the core's choices. Replay tokens name them, so a name keeps its meaning.

Each directed schedule aims at one kind of fault, such as a lock's holder that is starved. The random ones follow swarm
testing (Groce et al., 2012). Together they are a sample: a fault that needs one exact interleaving can be missed.
"""

from collections.abc import Iterator
from dataclasses import field
from enum import Flag, auto
from functools import lru_cache
from itertools import count
from random import Random

from warpsafe.classes import dataclass
from warpsafe.engine.machine import Odds
from warpsafe.engine.records import Choice, Drift

# Odds in 256, and the answer: any, a pause that only ends the turn, or the longest pause.
ALWAYS = (256, 0)
ONE_TURN = (256, 1)
LONG = (256, 8)
CROWDED: Odds = {Choice.ADMIT_EARLY: ALWAYS}
STALE: Odds = {Choice.READ_STALE: ALWAYS}
HOGGING: Odds = {Choice.MONOPOLIZE: ALWAYS}
STEPWISE = dict.fromkeys((Choice.PAUSE_AFTER_CHANGE, Choice.PAUSE_AFTER_POLL, Choice.PAUSE_AFTER_PLAIN), ONE_TURN)


class Need(Flag):
    """What a kernel, launch and target must have between them for a schedule to show anything new."""

    NOTHING = 0
    ATOMICS = auto()
    INDEPENDENT_LANES = auto()
    STALE_READS = auto()
    SCARCE_ROOM = auto()
    ANY_START_ORDER = auto()
    NO_PROGRESS = auto()


@dataclass(frozen=True, eq=False)
class Schedule:
    name: str
    odds: Odds = field(default_factory=dict)
    needs: Need = Need.NOTHING
    else_first: bool = False
    least_resident: bool = False
    crowds_pixels: bool = False  # of a fragment shader: see `raster`
    first_read_is_fresh: bool = False
    seed: int = 0


FAIR = Schedule("fair", crowds_pixels=True)
REVERSED = Schedule(
    "reversed", CROWDED | dict.fromkeys((Choice.REVERSE_ROUND, Choice.REVERSE_LANES), ALWAYS), else_first=True
)
STEP_BY_STEP = Schedule("step-by-step", CROWDED | STEPWISE)
STARVE_HOLDER = Schedule("starve-holder", CROWDED | {Choice.PAUSE_AFTER_CHANGE: LONG}, Need.ATOMICS)
SPLIT_ATOMIC = Schedule(
    "split-atomic", CROWDED | {Choice.SPLIT_ATOMIC: ONE_TURN, Choice.PAUSE_AFTER_CHANGE: ONE_TURN}, Need.ATOMICS
)
LANE_AHEAD = Schedule(
    "lane-ahead", {Choice.DRIFT: (256, Drift.FIRST_ALONE)}, Need.INDEPENDENT_LANES, crowds_pixels=True
)
LAST_LANE_AHEAD = Schedule(
    "last-lane-ahead", {Choice.DRIFT: (256, Drift.LAST_ALONE)}, Need.INDEPENDENT_LANES, crowds_pixels=True
)
DIRECTED = (
    FAIR,
    REVERSED,
    STARVE_HOLDER,
    SPLIT_ATOMIC,
    LANE_AHEAD,
    Schedule("always-stale", STARVE_HOLDER.odds | STALE, Need.STALE_READS),
    Schedule("least-resident", {}, Need.SCARCE_ROOM, least_resident=True),
    Schedule("last-starts-first", {Choice.ADMIT_LAST: ALWAYS}, Need.ANY_START_ORDER, least_resident=True),
    Schedule("spinner-hogs", STARVE_HOLDER.odds | HOGGING, Need.NO_PROGRESS),
    Schedule("last-spinner-hogs", REVERSED.odds | HOGGING, Need.NO_PROGRESS),
    Schedule("overtaker-hogs", CROWDED | HOGGING | {Choice.SUSPEND_GROUP: ALWAYS}, Need.NO_PROGRESS | Need.ATOMICS),
    STEP_BY_STEP,
    LAST_LANE_AHEAD,
    Schedule("stale-in-turn", STALE, Need.STALE_READS),
    Schedule("stale-reversed", REVERSED.odds | STALE, Need.STALE_READS),
    Schedule("flag-overtakes", STALE, Need.STALE_READS, first_read_is_fresh=True),
    Schedule("flag-overtakes-reversed", REVERSED.odds | STALE, Need.STALE_READS, first_read_is_fresh=True),
)
EXHAUSTIVE = Schedule("exhaustive")  # stands for that search in a replay token
RANDOM = "random"
RANDOM_CHOICES = 12  # the first so many kinds; one more would change what each seed means
SEEDS_APART = 1_000_003


def schedules(available: Need, seed: int) -> Iterator[Schedule]:
    """The directed ones that can matter, then random ones without end."""
    yield from (schedule for schedule in DIRECTED if schedule.needs in available)
    yield from (random_schedule((seed * SEEDS_APART + index) % (1 << 63)) for index in count(1))


@lru_cache(maxsize=256)
def random_schedule(seed: int) -> Schedule:
    """Each kind of choice gets its own odds, often none: a few kinds at a time reach further than all at once."""
    draw = Random(seed).random  # the one method whose sequence Python keeps the same
    levels = (0, 0, 16, 64, 128, 224)
    odds = {Choice(kind): (levels[int(draw() * len(levels))], 0) for kind in range(RANDOM_CHOICES)}
    odds = {kind: each for kind, each in odds.items() if each[0]} | (CROWDED if draw() < 0.75 else {})
    return Schedule(
        RANDOM, odds, else_first=draw() < 0.3, least_resident=draw() < 0.25, crowds_pixels=draw() < 0.5, seed=seed
    )


def find_schedule(name: str, seed: int) -> Schedule | None:
    named = (each for each in (*DIRECTED, EXHAUSTIVE) if each.name == name)
    return random_schedule(seed) if name == RANDOM else next(named, None)
