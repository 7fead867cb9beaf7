"""The paths that moves take through a group's code.

Which way a group goes depends only on its frame and on the values that it reads. So the moves from one frame form a
tree, which is built once and serves every state that has the frame. Only the effects on memory are redone each time.
"""

from dataclasses import field, replace
from functools import partial

from warpsafe.classes import dataclass
from warpsafe.engine.records import Event, Incident, SyncKind
from warpsafe.engine.stepper import Frame, FrameImage, Stride, Synchronization, bits
from warpsafe.search.exhaustive.contention import is_signal
from warpsafe.search.exhaustive.space.delays import Delays
from warpsafe.search.exhaustive.space.history import ReadSource
from warpsafe.search.exhaustive.space.knowledge import Effect
from warpsafe.search.exhaustive.space.views import PreparedAccess, Views
from warpsafe.search.world import Word

STEPS_PER_STEP = 2_000  # of a move
STEPS_PER_ACCESS = 2_000
STEPS_PER_NODE = 30_000  # of a tree
# The frame of a group that has finished. It belongs to no group, so it also stands before a group's first step.
FINISHED = Frame(-1, FrameImage(b"", b"", b"", b"", (), has_settled=True), [], (), 0, 0)


@dataclass(eq=False, slots=True)
class MoveStep:
    """Some lanes of a unit find these values and make their accesses. Then the group passes its fences and barriers."""

    frame: Frame  # before it
    lanes: tuple[int, ...] = ()
    values: tuple[int, ...] = ()
    accesses: tuple[tuple[PreparedAccess, ReadSource], ...] = ()
    syncs: tuple[Synchronization, ...] = ()
    effects: tuple[Effect, ...] = ()  # of the syncs


@dataclass(eq=False, slots=True)
class Move:
    """A node of the tree: a move, or the first steps of one."""

    frame: Frame  # at its end
    last: MoveStep
    previous: "Move | None" = None
    stepped: int = 0  # lanes
    incidents: tuple[Incident, ...] = ()
    # A cycle counts only if its reads could go on for ever. These say under which cache this move's could.
    is_fresh: bool = True  # each found the newest value
    clings: bool = True  # each that need never catch up found the oldest, and the others the newest
    polls_from: Frame | None = None  # where it began, as long as no later access could tell that it ran
    cost: int = STEPS_PER_STEP  # of the budget
    following: dict[object, "Move"] = field(init=False, default_factory=dict)  # by what was chosen or found next

    @property
    def steps(self) -> list[MoveStep]:
        steps, move = [self.last], self.previous
        while move:
            steps.append(move.last)
            move = move.previous
        return steps[::-1]

    @property
    def events(self) -> list[Event]:
        return [access.event for step in self.steps for access, _ in step.accesses]

    def with_incidents(self, incidents: tuple[Incident, ...]) -> "Move":
        if incidents not in self.following:
            self.following[incidents] = self._variant((*self.incidents, *incidents), can_last=True)
        return self.following[incidents]

    def passing(self) -> "Move":
        """The same move, as one that cannot be repeated for ever."""
        if None not in self.following:
            self.following[None] = self._variant(self.incidents, can_last=False)
        return self.following[None]

    def _variant(self, incidents: tuple[Incident, ...], *, can_last: bool) -> "Move":
        is_fresh, clings = self.is_fresh and can_last, self.clings and can_last
        return Move(
            self.frame, self.last, self.previous, self.stepped, incidents, is_fresh, clings, self.polls_from, self.cost
        )


class MoveTree:
    """Makes the nodes."""

    def __init__(self, views: Views, delays: Delays | None) -> None:
        self.views, self.delays, self.world, self.stepper = views, delays, views.world, views.world.stepper
        self._cost_per_access = STEPS_PER_ACCESS + 10 * views.knowledge.holder(self.world.lane_count)

    def root(self, frame: Frame, may_poll: bool) -> Move:
        return Move(frame, MoveStep(frame), polls_from=frame if may_poll else None)

    def start(self, group: int) -> Move:
        stride = self.stepper.start(group)
        move = self._node(self.root(FINISHED, may_poll=False), stride, (), (), ())
        move.stepped = self.world.lanes_of(group)
        return move

    def access(self, move: Move, lanes: tuple[int, ...], words: list[Word | None], sources: list[ReadSource]) -> Move:
        """Each lane accesses its word. One that has none is at no access that the search keeps."""
        values = tuple([source.value for source in sources])
        stride = self.stepper.step(move.frame, lanes, values)
        kept = [(word, source) for word, source in zip(words, sources, strict=True) if word]
        accesses = [
            (self.views.prepare(word, replace(event, stale=source.age) if source.age else event), source)
            for (word, source), event in zip(kept, stride.events, strict=True)
        ]
        return self._node(move, stride, lanes, values, tuple(accesses))

    def go_past(self, move: Move, lane: int, guess: int) -> Move:
        """The lane leaves its access to an agent."""
        return self._node(move, self.stepper.step(move.frame, (lane,), (guess,)), (lane,), (guess,), ())

    def run_on(self, move: Move) -> Move:
        """The busy lanes run for a while."""
        following = self._node(move, self.stepper.step(move.frame, (), ()), (), (), ())
        following.stepped = move.frame.busy
        return following

    def _node(
        self,
        move: Move,
        stride: Stride,
        lanes: tuple[int, ...],
        values: tuple[int, ...],
        accesses: tuple[tuple[PreparedAccess, ReadSource], ...],
    ) -> Move:
        self.stepper.steps += STEPS_PER_NODE
        effects = [effect for sync in stride.syncs for effect in self._effects(stride.frame.group, sync)]
        leaves_trace = any(self._leaves_trace(access) for access, _ in accesses)
        return Move(
            stride.frame,
            MoveStep(move.frame, lanes, values, accesses, stride.syncs, tuple(effects)),
            move,
            move.stepped | bits(lanes),
            move.incidents + stride.incidents,
            move.is_fresh,
            move.clings,
            None if leaves_trace else move.polls_from,
            move.cost + STEPS_PER_STEP + self._cost_per_access * len(accesses),
        )

    def _effects(self, group: int, sync: Synchronization) -> list[Effect]:
        effects = self.views.effects(group, sync)
        if not self.delays or sync.kind == SyncKind.FENCE:
            return effects
        lanes = bits(sync.lanes) if sync.kind == SyncKind.MEET else self.world.lanes_of(group)
        return [*effects, partial(self.delays.meet, lanes)]

    def _leaves_trace(self, access: PreparedAccess) -> bool:
        """Whether it matters later, even if the newest values stay as they were."""
        event = access.event
        may_yet_race = not is_signal(access.site) and not self.views.watch.watched.isdisjoint(access.word.cells)
        return may_yet_race or bool(event.stale and event.wrote and event.seen != event.stored)
