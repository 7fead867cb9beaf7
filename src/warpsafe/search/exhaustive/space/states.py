"""The states of a launch that have been found so far, and the edges between them.

A state is a frame for each workgroup and the memory that they share. States are compared exactly, never
by a hash alone, so none is missed.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from warpsafe.engine.stepper import Frame
from warpsafe.search.exhaustive.space.moves import Moves
from warpsafe.search.exhaustive.space.paths import FINISHED, Move
from warpsafe.search.exhaustive.space.shared_state import SharedState

Frames = tuple[Frame | None, ...]  # for each group; None if it has not started
Phases = tuple[bool | None, ...]  # for each group: whether it is running; None if it has not started
Edge = tuple[int, Move]  # the number of the state that it leads to, and how


class LaunchState(NamedTuple):
    frames: Frames
    memory: SharedState
    is_suspect: bool = False  # an error came on the way here, which counts once every delayed access has been made


class StateSpace:
    """State 0 is the start. The others are numbered as they are found, and expanded in that order."""

    def __init__(self, moves: Moves, resident: int, starts_in_order: bool) -> None:
        self.moves, self.resident, self.starts_in_order = moves, resident, starts_in_order
        self.states: list[LaunchState] = [LaunchState((None,) * moves.world.group_count, moves.views.first())]
        self.edges: list[list[Edge]] = []  # of each state that has been expanded
        self._parents: list[Edge] = []  # for each state after the first: where it was found from, and how
        self._numbers: dict[tuple[Frames, SharedState, bool], int] = {self.states[0]: 0}

    def expand_next(self, is_error: Callable[[Move], bool]) -> Move | None:
        """Finds the edges of the first state that lacks them. Returns instead a move that fails, if it has one."""
        number = len(self.edges)
        frames, before, was_suspect = self.states[number]
        edges = []
        move: Move
        memory: SharedState
        for group in self._able_groups(frames):
            frame = frames[group]
            for move, memory in self.moves.of(frame, before) if frame else self.moves.start(group, before):
                is_suspect = was_suspect or (bool(move.incidents) and is_error(move))
                if is_suspect and not memory.delayed:
                    return move
                if memory is before and move.frame is frame and is_suspect == was_suspect:
                    edges.append((number, move))
                else:
                    following = self._frames_after(frames, group, move, memory), memory, is_suspect
                    edges.append((self._number(following, number, move), move))
        self.edges.append(edges)
        return None

    def successors(self, frames: Frames, before: SharedState) -> Iterator[tuple[Frames, SharedState]]:
        """Of any state. Nothing is added or judged."""
        for group in self._able_groups(frames):
            frame = frames[group]
            for move, memory in self.moves.of(frame, before) if frame else self.moves.start(group, before):
                yield self._frames_after(frames, group, move, memory), memory

    def close(self) -> None:
        """Frees what only a further expansion would need."""
        self._numbers.clear()
        self.moves.close()

    def moves_to(self, number: int) -> list[Move]:
        """A shortest way from the start."""
        moves = []
        while number:
            number, move = self._parents[number - 1]
            moves.append(move)
        return moves[::-1]

    def _able_groups(self, frames: Frames) -> list[int]:
        """Those that are running, or can start."""
        phases = phases_of(frames)
        startable = may_start(phases, self.resident, self.starts_in_order)
        return [group for group, is_running in enumerate(phases) if is_running or group in startable]

    def _frames_after(self, frames: Frames, group: int, move: Move, memory: SharedState) -> Frames:
        changed = list(frames)
        changed[group] = move.frame if memory.live & self.moves.views.groups[group] else FINISHED
        return tuple(changed)

    def _number(self, parts: tuple[Frames, SharedState, bool], parent: int, move: Move) -> int:
        number = self._numbers.get(parts)
        if number is None:
            state = tuple.__new__(LaunchState, parts)
            number = self._numbers[state] = len(self.states)
            self.states.append(state)
            self._parents.append((parent, move))
        return number


def phases_of(frames: Frames) -> Phases:
    return tuple([None if frame is None else frame is not FINISHED for frame in frames])


def may_start(phases: Phases, resident: int, in_order: bool) -> list[int]:
    waiting, running = [], 0
    for group, is_running in enumerate(phases):
        if is_running is None:
            waiting.append(group)
        elif is_running:
            running += 1
    if running >= resident:
        return []
    return waiting[:1] if in_order else waiting
