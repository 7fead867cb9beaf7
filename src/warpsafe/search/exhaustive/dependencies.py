"""Which writes can overtake a read of their lane: those that do not depend on it. No value comes from thin air.

A write depends on a read if its address or value is computed from it, if a branch on it decides whether the write
runs, or if it comes after a loop that the read can end. A dependency through memory or through another lane is not
seen, so this errs towards overtaking.
"""

from functools import cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from warpsafe.engine.liveness import successors
from warpsafe.engine.records import Code
from warpsafe.engine.stepper import bits
from warpsafe.ir.ops import BARRIERS, CONVERGENT, COUNTED, WRITES, Op
from warpsafe.search.axioms.algebra import Relation
from warpsafe.search.world import World

# A set of registers has a bit for each, above these flags.
AT_READ = 1  # the lane has yet to go past it
CAN_HOLD, HELD = 2, 4  # a branch, fence or barrier would wait for the read; one has
FLAGS = 3
UPDATES = (Op.UPDATE, Op.CAS)


class ReadTrail(NamedTuple):
    """What depends on one read of a lane. A lane has no trail once all that it does depends on the read."""

    position: int
    rows: int  # the dependent registers
    rejoin: int = -1  # where the lane will leave the side of a dependent branch, if it is on one; `rows` hold there


class Dependencies:
    def __init__(self, world: World, *, holds_updates: bool = False) -> None:
        """With `holds_updates`, read-modify-writes keep their order across any fence, barrier or dependent branch."""
        self.world, self.holds_updates = world, holds_updates
        self._code = code = [Code(*row) for row in world.program.code.tolist()]
        self._prospects = world.stepper.prospects
        self._atomic_writes = bits(
            position for position, each in enumerate(code) if each.op in WRITES and world.sites[each.detail].atomic
        )
        self._updates = bits(position for position, each in enumerate(code) if each.op in UPDATES)
        self._unavoidable = self._post_dominators()
        self._sides, self.follow = cache(self._find_sides), cache(self._follow)
        self.is_promising, self.past = cache(self._is_promising), cache(self._past)

    def start(self, site: int) -> ReadTrail:
        """The lane has paused at the read."""
        position = self.world.stepper.position_of[site]
        can_hold = CAN_HOLD if self.holds_updates and self._code[position].op in UPDATES else 0
        return ReadTrail(position, AT_READ | can_hold)

    def _past(self, trail: ReadTrail | None) -> ReadTrail | None:
        """The lane gets through the instruction at which it has paused."""
        return trail and self._next(trail, trail.position + 1)

    def is_free(self, trail: ReadTrail | None) -> bool:
        """Whether the lane stands at a write that does not depend on the read."""
        if not trail or trail.rejoin >= 0 or self._code[trail.position].op not in WRITES:
            return False
        is_held = trail.rows & HELD and self._updates >> trail.position & 1
        return not (is_held or trail.rows & _operands(self._code[trail.position]))

    def table(self) -> Relation:
        """From the site of each read to those of the writes that depend on it on every path."""
        sites = self.world.sites
        found = np.zeros((len(sites),) * 2, np.bool_)
        for read in (index for index, site in enumerate(sites) if index and site.op in (Op.LOAD, *UPDATES)):
            found[read] = [site.op in WRITES for site in sites]
            for each in filter(self.is_free, self._futures(self.past(self.start(read)))):
                found[read, self._code[each.position].detail] = False
        return found

    def _follow(self, trail: ReadTrail | None, conditions: bytes, end: int) -> tuple[ReadTrail | None, bool]:
        """The lane runs to `end` by branches with these conditions. Also says if it lets other lanes go on."""
        lets_others, taken = False, 0
        while trail and (trail.position != end or taken < len(conditions)):
            lets_others |= self._lets_others(trail)
            following = successors(self._code, trail.position)
            if len(following) == 2 and taken == len(conditions):
                return ReadTrail(end, 0), True  # the rest of its way was too long to log
            way = 0 if len(following) < 2 else 1 - conditions[taken]
            taken += len(following) == 2
            trail = self._next(trail, following[way]) if following else None
        return trail, lets_others

    def _is_promising(self, trail: ReadTrail | None) -> bool:
        """Whether the lane can still get to an atomic write that does not depend on the read, or let another do so."""
        return any(
            (self._atomic_writes >> each.position & 1 and self.is_free(each)) or self._lets_others(each)
            for each in self._futures(trail)
        )

    def _futures(self, trail: ReadTrail | None) -> list[ReadTrail]:
        """For each position that the lane may come to whatever the read finds, what depends on it on every path."""
        found: dict[int, int] = {}
        pending = [trail]
        while pending:
            if not (each := pending.pop()):
                continue
            position, rows = each.rejoin if each.rejoin >= 0 else each.position, each.rows
            if position not in found or found[position] & ~rows:
                found[position] = rows & found.get(position, rows)
                pending += [
                    self._next(ReadTrail(position, found[position]), to) for to in successors(self._code, position)
                ]
        return [ReadTrail(position, rows) for position, rows in found.items()]

    def _next(self, trail: ReadTrail, following: int) -> ReadTrail | None:
        """Runs one instruction."""
        position, rows, rejoin = trail
        each = self._code[position]
        is_fed = rows & (AT_READ | _operands(each))
        if rejoin < 0 and each.op == Op.BRANCH and is_fed:
            if not (sides := self._sides(position)):
                return None
            rejoin, rows = sides[0], _held(rows | sides[1])
        elif rejoin < 0:
            rows = rows & ~AT_READ | _result(each) if is_fed else rows & ~_result(each)
            rows = _held(rows) if each.op == Op.FENCE or each.op in BARRIERS else rows
        live = self._prospects.registers[following if rejoin < 0 else rejoin] << FLAGS | CAN_HOLD | HELD
        return ReadTrail(following, rows & live, -1 if rejoin == following else rejoin)

    def _lets_others(self, trail: ReadTrail) -> bool:
        op, world = self._code[trail.position].op, self.world
        if op not in CONVERGENT or trail.rejoin >= 0:
            return False
        company = world.group_size if op == Op.BARRIER or op in COUNTED else min(world.group_size, world.width)
        rows = _held(trail.rows) if op in BARRIERS else trail.rows
        writes = self._atomic_writes & ~self._updates if rows & HELD else self._atomic_writes
        return company > 1 and bool(self._prospects.positions[trail.position] & writes)

    def _find_sides(self, branch: int) -> tuple[int, int] | None:
        """Where all ways from the branch meet again, and the registers written on them; unless it can end a loop."""
        later = self._unavoidable[branch] & ~(1 << branch)
        rejoin = next((each for each, own in enumerate(self._unavoidable) if own == later and own >> each & 1), None)
        between: set[int] = set()
        pending = list(successors(self._code, branch))
        while pending:
            if (position := pending.pop()) != rejoin and position not in between:
                between.add(position)
                pending += successors(self._code, position)
        if rejoin is None or branch in between:
            return None
        return rejoin, reduce(or_, (_result(self._code[each]) for each in between), 0)

    def _post_dominators(self) -> list[int]:
        """For each position, those that lie on every way from it to the kernel's end, itself included."""
        sets, has_changed = [-1] * len(self._code), True
        while has_changed:
            has_changed = False
            for position in reversed(range(len(sets))):
                common = 0 if self._code[position].op == Op.RETURN else -1
                for following in successors(self._code, position):
                    common &= sets[following]
                if sets[position] != common | 1 << position:
                    sets[position], has_changed = common | 1 << position, True
        return sets


def _operands(code: Code) -> int:
    return bits({row for row in (code.a, code.b, code.c) if row > 0}) << FLAGS


def _result(code: Code) -> int:
    return 1 << code.result << FLAGS if code.result else 0


def _held(rows: int) -> int:
    return rows | HELD if rows & CAN_HOLD else rows
