"""How much of a kernel a launch ran."""

from collections.abc import Mapping, Set

from warpsafe.ir import Position
from warpsafe.launch.coverage import Landmark
from warpsafe.report.callers import with_callers
from warpsafe.report.model import Coverage


def measure(landmarks: Mapping[Position, Landmark], reached: Set[Position]) -> Coverage:
    lines = {position[:2] for position in landmarks}
    ran = {position[:2] for position in landmarks if position in reached}
    missed = {
        tuple(with_callers(Position(*position[:2], 0, position.caller), landmark.value)): None
        for position, landmark in landmarks.items()
        if position not in reached and landmark in (Landmark.ATOMIC, Landmark.BARRIER)
    }
    in_order = sorted(missed, key=lambda chain: [(at.file, at.line) for at in reversed(chain)])
    return Coverage(len(lines), len(ran), tuple(at for chain in in_order for at in chain))
