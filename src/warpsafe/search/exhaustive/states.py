"""The states of a launch that have been found so far, and the edges between them.

A state is a frame for each workgroup and a snapshot of the memory that they share. States are compared exactly, never
by a hash alone, so none is missed.
"""

from collections.abc import Callable
from typing import NamedTuple

from warpsafe.engine.stepper import Frame
from warpsafe.search.exhaustive.moves import Moves
from warpsafe.search.exhaustive.paths import FINISHED, Move
from warpsafe.search.exhaustive.snapshot import Snapshot

Frames = tuple[Frame | None, ...]  # for each group; None if it has not started
Edge = tuple[int, Move]  # the number of the state that it leads to, and how


class State(NamedTuple):
    frames: Frames
    memory: Snapshot
    is_suspect: bool = False  # an error came on the way here, which counts once every delayed access has been made


class StateSpace:
    """State 0 is the start. The others are numbered as they are found, and expanded in that order."""

    def __init__(self, moves: Moves, resident: int, starts_in_order: bool) -> None:
        self.moves, self.resident, self.starts_in_order = moves, resident, starts_in_order
        self.states: list[State] = [State((None,) * moves.world.group_count, moves.views.first())]
        self.edges: list[list[Edge]] = []  # of each state that has been expanded
        self._parents: list[Edge] = []  # for each state after the first: where it was found from, and how
        self._numbers: dict[tuple[Frames, Snapshot, bool], int] = {self.states[0]: 0}

    def expand_next(self, is_error: Callable[[Move], bool]) -> Move | None:
        """Finds the edges of the first state that lacks them. Returns instead a move that fails, if it has one."""
        number = len(self.edges)
        frames, before, was_suspect = self.states[number]
        startable = may_start(frames, self.resident, self.starts_in_order)
        edges = []
        for group, frame in enumerate(frames):
            if frame is FINISHED or not (frame or group in startable):
                continue
            changed, lanes = list(frames), self.moves.views.groups[group]
            move: Move
            memory: Snapshot
            for move, memory in self.moves.of(frame, before) if frame else self.moves.start(group, before):
                is_suspect = was_suspect or (bool(move.incidents) and is_error(move))
                if is_suspect and not memory.delayed:
                    return move
                changed[group] = move.frame if memory.live & lanes else FINISHED
                edges.append((self._number((tuple(changed), memory, is_suspect), number, move), move))
        self.edges.append(edges)
        return None

    def moves_to(self, number: int) -> list[Move]:
        """A shortest way from the start."""
        moves = []
        while number:
            number, move = self._parents[number - 1]
            moves.append(move)
        return moves[::-1]

    def _number(self, parts: tuple[Frames, Snapshot, bool], parent: int, move: Move) -> int:
        number = self._numbers.get(parts)
        if number is None:
            state = tuple.__new__(State, parts)
            number = self._numbers[state] = len(self.states)
            self.states.append(state)
            self._parents.append((parent, move))
        return number


def may_start(frames: Frames, resident: int, in_order: bool) -> list[int]:
    waiting, running = [], 0
    for group, frame in enumerate(frames):
        if frame is None:
            waiting.append(group)
        elif frame is not FINISHED:
            running += 1
    if running >= resident:
        return []
    return waiting[:1] if in_order else waiting
