"""Takes a wave down every path of a region at once, and joins its states where the paths meet."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from warpsafe.audit.flow import BasicBlock, Loop, runs_of
from warpsafe.audit.instructions import EXEC, InstructionKind, is_vector
from warpsafe.audit.logic import FALSE, Formula
from warpsafe.audit.wave import Wave, WaveEvent, WaveState
from warpsafe.classes import dataclass

Arrivals = defaultdict[BasicBlock, list[WaveState]]
MAKES_MASKS = (InstructionKind.LOGIC, InstructionKind.COMPARE, InstructionKind.MOVE)


@dataclass(frozen=True)
class Trip:
    """Once round a loop."""

    end: WaveState  # back at the header; its path says when the wave gets there
    events: list[WaveEvent]


class Walker:
    def __init__(self, wave: Wave) -> None:
        self.wave = wave
        self._values = wave.values
        self._logic = wave.logic
        self.entries: dict[Loop, WaveState] = {}  # how each loop that was passed was entered

    def walk(self, region: Sequence[BasicBlock | Loop]) -> None:
        self._walk(region, defaultdict(list, {next(runs_of(region)): [WaveState()]}))

    def trip(self, loop: Loop, start: WaveState) -> Trip:
        self.wave.events = []
        arrivals: Arrivals = defaultdict(list, {loop.header: [start.along(start.path)]})
        self._walk(loop.body, arrivals)
        return Trip(self._join(arrivals[loop.header]), self.wave.events)

    def _walk(self, region: Sequence[BasicBlock | Loop], arrivals: Arrivals) -> None:
        for part in region:
            if isinstance(part, Loop):
                self._pass(part, arrivals)
            elif part in arrivals:
                self._run(part, self._join(arrivals.pop(part)), arrivals)

    def _run(self, run: BasicBlock, state: WaveState, arrivals: Arrivals) -> None:
        for instruction in run.code:
            self.wave.step(state, instruction)
        taken: Formula = self.wave.is_taken(state, run.branch) if run.branch else FALSE
        for way, when in ((run.taken, taken), (run.following, self._logic.negate(taken))):
            if way and (path := self._logic.both(state.path, when)) != FALSE:
                arrivals[way].append(state.along(path))

    def _pass(self, loop: Loop, arrivals: Arrivals) -> None:
        """Stands for all of a loop's trips by its last: the loop's numbers are unknown, and the wave leaves.

        Masks stay as they came in, as they would if every lane left on the same trip.
        """
        inside: Arrivals = defaultdict(list, {run: arrivals.pop(run) for run in runs_of(loop.body) if run in arrivals})
        if loop.header in inside:
            self.entries[loop] = self._join(inside[loop.header])
        code = loop.code
        numbers = [r for each in code for r in each.written if each.kind not in MAKES_MASKS or is_vector(r)]
        everything = [register for each in code for register in each.written]
        # Where a mask itself counts the trips, the first trip cannot be the last.
        for forgotten in (numbers, everything):
            leaving = self._last_trip(loop, inside, [r for r in dict.fromkeys(forgotten) if r != EXEC])
            for run, states in leaving.items():
                arrivals[run] += states
            if leaving or len(loop.body) < len(loop.members):  # trying twice at each depth would be exponential
                break

    def _last_trip(self, loop: Loop, entering: Arrivals, forgotten: Sequence[str]) -> Arrivals:
        arrivals: Arrivals = defaultdict(list, {run: [self._join(states)] for run, states in entering.items()})
        for (state,) in arrivals.values():
            for register in forgotten:
                self.wave.forget(state, register)
        self._walk(loop.body, arrivals)
        leaves = self._logic.negate(self._logic.any_of(state.path for state in arrivals.pop(loop.header, [])))
        written = dict.fromkeys(register for each in loop.code for register in each.written)
        for state in (state for states in arrivals.values() for state in states):
            state.path = self._logic.given(state.path, leaves) or state.path
            for register in written:
                alternatives = self.wave.read(state, register).items()
                state.registers[register] = self._values.gather(
                    (t, self._logic.given(f, leaves)) for t, f in alternatives
                )
        return arrivals

    def _join(self, states: Sequence[WaveState]) -> WaveState:
        return reduce(self._merge, states[1:], states[0].along(states[0].path)) if states else WaveState(FALSE)

    def _merge(self, joined: WaveState, other: WaveState) -> WaveState:
        path = self._logic.either(joined.path, other.path)
        is_other = self._logic.given(other.path, path)
        for register in {**joined.registers, **other.registers}:
            if joined.registers.get(register) is not other.registers.get(register):
                theirs = self.wave.read(other, register)
                ours = self.wave.read(joined, register)
                joined.registers[register] = self._values.choose(is_other, theirs, ours)
        joined.path = path
        return joined
