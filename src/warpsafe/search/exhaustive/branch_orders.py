"""In lockstep, a compiler decides for each branch which side runs first. This finds the branches where that matters.

It matters where a branch parts a subgroup, and both sides make contended accesses. `proof` then explores each mixture
of orders at those branches, or reports that there were too many.
"""

from collections.abc import Iterator

from warpsafe.engine.liveness import successors
from warpsafe.engine.records import Code, Status
from warpsafe.engine.stepper import bits
from warpsafe.ir import Op, Position
from warpsafe.search.exhaustive.graph import StateGraph


def contested_branches(graph: StateGraph) -> list[Position]:
    """Those that part a subgroup whose two sides both make contended accesses. An inlined one can be there twice."""
    world = graph.world
    if world.independent or world.width == 1 or world.group_size == 1:
        return []
    code = [Code(*row) for row in world.program.code.tolist()]
    contended = bits({world.stepper.position_of[site] for site in graph.contention.raced_sites()})
    ahead, partings = _ahead(code), set(_partings(graph))
    found = []
    for position, branch in enumerate(code):
        if branch.op != Op.BRANCH:
            continue
        first, second = sorted((branch.target, branch.otherwise))
        leaves_loop = any(each.op == Op.JUMP and each.target <= position for each in code[position:second])
        if leaves_loop or ahead[first] >> second & 1 or not ahead[second] & ~ahead[first] & contended:
            continue
        if any(waiting == second and ahead[first] >> running & 1 for running, waiting in partings):
            found.append(world.program.positions[position])
    return found


def _partings(graph: StateGraph) -> Iterator[tuple[int, int]]:
    """Where some lanes of a subgroup are about to make a contended access, and where others wait meanwhile."""
    world = graph.world
    for frame in {frame for state in graph.states for frame in state.frames if frame}:
        for unit in frame.units:
            start = unit.lanes[0] % world.group_size // world.width * world.width
            running = world.stepper.position_of[unit.site]
            for position in frame.positions[start : start + world.width]:
                if running < position < Status.RESTING:
                    yield running, position


def _ahead(code: list[Code]) -> list[int]:
    """For each position, those that can be reached from it without going round a loop."""
    sets = [0] * (len(code) + 1)
    for position in reversed(range(len(code))):
        sets[position] = 1 << position
        for other in successors(code, position):
            sets[position] |= sets[other] if other > position else 0
    return sets
