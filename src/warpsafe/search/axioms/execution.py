"""One execution, as far as it has got."""

from warpsafe.engine.records import Incident
from warpsafe.engine.stepper import Frame
from warpsafe.search.axioms.relations import Act, Does
from warpsafe.search.world import Word


class Execution:
    """Its lists and dicts are replaced, never changed, so a shallow copy is a branch."""

    def __init__(self) -> None:
        self.frames: dict[int, Frame] = {}
        self.acts: list[Act] = []
        self.values: list[int] = []  # of each act
        self.later: list[int] = []  # for each act, those that were chosen to follow it
        self.sources: dict[int, int] = {}  # by read
        self.guesses: tuple[int, ...] = ()  # the reads whose writes have yet to come
        self.incidents: tuple[Incident, ...] = ()
        self.meetings: dict[tuple[int, int], int] = {}  # by group and barrier: how often it has opened
        self.visits: dict[tuple[int, ...], int] = {}  # by lane and state: the act with which it last went on from there
        self.laps: dict[int, int] = {}  # of the lanes that spin: the act with which the lap began
        self.outputs: dict[Word, int] = {}  # stores that no model need know of
        self.is_checked = True  # no choice was made since it was last found consistent

    @property
    def has_finished(self) -> bool:
        return not any(frame.live for frame in self.frames.values())

    def add(self, act: Act, value: int = 0) -> int:
        self.acts, self.values, self.later = [*self.acts, act], [*self.values, value], [*self.later, 0]
        return len(self.acts) - 1

    def writes_to(self, place: int) -> list[int]:
        return [index for index, act in enumerate(self.acts) if act.does == Does.WRITE and act.place == place]

    def put_before(self, first: int, second: int) -> None:
        after = self.later[second] | 1 << second
        self.later = [
            row | after if index == first or row >> first & 1 else row for index, row in enumerate(self.later)
        ]
