"""Scoped happens-before done the slow, plain way: a full vector clock for each lane, and every access kept."""

from collections import defaultdict
from typing import NamedTuple

from warpsafe.ir import Op, Order, Scope, Space

SPACES = (Space.GLOBAL, Space.SHARED)
SCOPES = (Scope.SUBGROUP, Scope.WORKGROUP, Scope.DEVICE)


class Step(NamedTuple):
    op: Op
    lanes: frozenset  # that run it
    word: tuple = ()  # a space and an index
    atomic: bool = False
    scope: Scope = Scope.DEVICE
    order: Order = Order.RELAXED
    spaces: Space = Space.NOWHERE


def join(*clocks):
    joined = {}
    for clock in clocks:
        for lane, time in clock.items():
            joined[lane] = max(time, joined.get(lane, 0))
    return joined


class Oracle:
    """Replays a straight-line program, given the order of its accesses."""

    def __init__(self, steps, group_size, width):
        self.steps, self.sizes = steps, {Scope.SUBGROUP: width, Scope.WORKGROUP: group_size, Scope.DEVICE: 1 << 30}
        self.next = defaultdict(int)
        self.known, self.pending, self.released, self.published = (defaultdict(dict) for _ in range(4))
        self.history = defaultdict(list)
        self.races = set()  # a word, and two pairs of a step's number and a lane
        self.ordered_pairs = 0  # of conflicting accesses by different workgroups

    def access(self, number, lane):
        self._run_to(number, lane)
        step = self.steps[number]
        space = step.word[0]
        word = (*step.word, self._instance(lane, Scope.WORKGROUP) if space is Space.SHARED else None)
        if step.atomic and step.op is not Op.STORE:
            self._observe(step, lane, word)
        for other_number, other in self.history[word]:
            self._judge(word, number, lane, other_number, other)
        self.history[word].append((number, lane))
        if step.op is Op.STORE:
            for channel in [channel for channel in self.published if channel[0] == word]:
                del self.published[channel]
        if step.atomic and step.op is not Op.LOAD:
            self._publish(step, lane, word)
        self.next[lane] = number + 1

    def _judge(self, word, number, lane, other_number, other):
        step, earlier = self.steps[number], self.steps[other_number]
        scope = min(step.scope, earlier.scope)
        both_atomic = step.atomic and earlier.atomic and self._instance(lane, scope) == self._instance(other, scope)
        if other == lane or both_atomic or step.op is earlier.op is Op.LOAD:
            return
        if self.known[lane, word[0]].get(other, 0) <= other_number:
            self.races.add((word, (number, lane), (other_number, other)))
        else:
            self.ordered_pairs += self._instance(lane, Scope.WORKGROUP) != self._instance(other, Scope.WORKGROUP)

    def _observe(self, step, lane, word):
        for space in SPACES:
            for scope in SCOPES[: step.scope]:
                clock = self.published[word, space, scope, self._instance(lane, scope)]
                self.pending[lane, space, scope] = join(self.pending[lane, space, scope], clock)
                if step.order & Order.ACQUIRE and space in step.spaces | word[0]:
                    self.known[lane, space] = join(self.known[lane, space], clock)

    def _publish(self, step, lane, word):
        for space in SPACES:
            releases = step.order & Order.RELEASE and space in step.spaces | word[0]
            own = self._now(lane, space) if releases else {}
            for scope in SCOPES[: step.scope]:
                channel = (word, space, scope, self._instance(lane, scope))
                self.published[channel] = join(self.published[channel], self.released[lane, space, scope], own)

    def _run_to(self, number, lane):
        while self.next[lane] < number:
            here = self.next[lane]
            step = self.steps[here]
            if lane in step.lanes and step.op is Op.FENCE:
                self._fence(step, lane)
            elif lane in step.lanes:
                assert step.op in (Op.BARRIER, Op.SUBGROUP_BARRIER), "the core left out an access"
                self._barrier(step, here, lane)
            self.next[lane] = here + 1

    def _fence(self, step, lane):
        for space in SPACES:
            scopes = SCOPES[: step.scope] if space in step.spaces else ()
            if step.order & Order.ACQUIRE:
                self.known[lane, space] = join(self.known[lane, space], *(self.pending[lane, space, s] for s in scopes))
            for scope in scopes if step.order & Order.RELEASE else ():
                self.released[lane, space, scope] = self._now(lane, space)

    def _barrier(self, step, number, lane):
        party = [other for other in step.lanes if self._instance(other, step.scope) == self._instance(lane, step.scope)]
        for other in party:
            self._run_to(number, other)
        for space in SPACES:
            if space in step.spaces:
                clock = join(*(self._now(other, space) for other in party))
            else:
                clock = join(*(self.released[other, space, step.scope] for other in party))
            self.known.update({(other, space): join(self.known[other, space], clock) for other in party})
            for clocks in (self.released, self.pending):
                for scope in SCOPES[step.scope :]:
                    shared = join(*(clocks[other, space, scope] for other in party))
                    clocks.update({(other, space, scope): shared for other in party})
        self.next.update(dict.fromkeys(party, number + 1))

    def _now(self, lane, space):
        return join(self.known[lane, space], {lane: self.next[lane] + 1})

    def _instance(self, lane, scope):
        return lane // self.sizes[scope]
