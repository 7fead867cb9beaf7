"""What a search is asked, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import field

from warpsafe.classes import dataclass
from warpsafe.ir import Position
from warpsafe.judge import Outcome
from warpsafe.launch import Launch, Memory
from warpsafe.search.replay import Replay

Expectation = Callable[[Launch, Memory], str | None]  # gives a clause about what does not hold


@dataclass(frozen=True)
class Options:
    schedules: int | None = None  # for each subgroup size; by default, fewer for a larger launch
    seed: int = 0
    subgroup_size: int | None = None
    resident: int | None = None
    budget: int | None = None  # steps, of one run
    replay: Replay | None = None
    explain: bool = True  # find the causes of races, shrink and trace
    is_thorough: bool = False  # try every schedule even after a sure hang, which the user may accept
    counts_subgroups: bool = False  # `Results.spread` is of the target's subgroups, though others would run faster
    threads: int = 1  # for one run of a large launch; they change nothing but the speed
    wants_proof: bool = False  # a further run that only a proof needs is made, whatever it costs
    is_guessed: bool = False  # a guessed launch is searched many times over, so a costly one gets fewer schedules


@dataclass(frozen=True)
class Results:
    outcomes: tuple[Outcome, ...]  # one for each target
    launch: Launch  # with its open-ended buffers grown
    reached: frozenset[Position]  # the accesses, barriers and subgroup operations that ran
    spread: Mapping[Position, int] = field(default_factory=dict)  # who ran each of those; see `Spread`
    earliness: int = 0  # of each problem in the first run: how many lanes come after the first that met it
    work: int = 0  # the steps of all runs
