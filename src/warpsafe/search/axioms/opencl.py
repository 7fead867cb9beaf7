"""OpenCL 2.0's memory model, with the scoped SC axiom of Batty, Donaldson and Wickerson, POPL 2016.

The paper is Overhauling SC Atomics in C11 and OpenCL. Global and local memory each have a happens-before of their own.
There is one device, so nothing is said of shared virtual memory. Values from thin air are allowed, as in the paper.
"""

from functools import cached_property

from warpsafe.ir import EVERY_SPACE, Leniency, Scope, Space
from warpsafe.search.axioms.algebra import Events, Relation, closure, is_acyclic, optional, pairs, same, seq
from warpsafe.search.axioms.relations import Act, Does, MemoryModel


class OpenCL(MemoryModel):
    name = "OpenCL"

    @staticmethod
    def must_order(first: Act, second: Act, distance: int) -> bool:
        return first.does == Does.WRITE and not first.is_plain_word

    @cached_property
    def inclusive(self) -> Relation:
        scoped = (self.atomic | ~self.accesses) & (self.scope > Scope.LANE)
        return pairs(scoped, scoped) & self.in_scope & same(self.scope)

    @cached_property
    def modification(self) -> Relation:
        return seq(~self.is_plain_word, self.chosen)

    def happens_before(self, *, is_whole: bool) -> list[Relation]:
        """Global, and local."""
        continues = self.same_lane | self.updates
        if is_whole:
            sequence = self.modification & continues & ~seq(self.modification & ~continues, self.modification)
        else:  # a write that is yet to come may break the rest of a release sequence
            sequence = closure(seq(self.rf, self.rmw))
        regions = [self._in(Space.GLOBAL | Space.IMAGE), self._in(Space.SHARED)]
        both = regions[0] & regions[1]
        crosses = pairs(self.sequential, self.sequential) | pairs(both, both)
        synchronizations = [self._synchronizes(region, sequence) for region in regions]
        return [
            closure(
                seq(region, self.po | self.same_barrier | pairs(self.initial, ~self.initial), region)
                | own
                | crosses & other
            )
            for region, own, other in zip(regions, synchronizations, reversed(synchronizations), strict=True)
        ]

    def is_consistent(self, *, is_whole: bool) -> bool:
        mo, rf, fr = self.modification, self.rf, seq(self.rf.T, self.modification)
        orders = [each & ~self.itself for each in self.happens_before(is_whole=is_whole)]
        hb = orders[0] | orders[1]
        if ((seq(optional(rf.T), mo, optional(rf)) | rf) & hb.T).any():
            return False
        hidden = seq(hb & self.loc, self.writes, hb & self.loc)
        if (seq(rf, self.is_plain_word & self._in(EVERY_SPACE)) & (hidden | ~hb if is_whole else hidden)).any():
            return False
        if (self.rmw & seq(fr & ~self.same_lane, mo & ~self.same_lane)).any():
            return False
        before, after = optional(seq(self.fences, self.po)), optional(seq(self.po, self.fences))
        sc = seq(self.sequential, before, fr | mo | hb, after, self.sequential)
        return is_acyclic(sc & self.inclusive)

    def ordered(self) -> Relation:
        first, second = self.happens_before(is_whole=True)
        return first | second

    def atomic_pairs(self) -> Relation:
        return self.inclusive

    def overwritten(self) -> Relation:
        first, second = self.happens_before(is_whole=True)
        return seq(self.writes, self.loc & (self.chosen | first | second) & ~self.itself, self.writes)

    def _in(self, spaces: Space) -> Events:
        return (self.storage & int(spaces) > 0) | ~self.accesses & (self.spaces & int(spaces) > 0)

    def _synchronizes(self, region: Events, sequence: Relation) -> Relation:
        scoped = self.atomic & (self.scope > Scope.LANE)
        release = seq(region & self.releases, optional(seq(~self.accesses, self.fence_reach)), self.writes & scoped)
        acquire = seq(self.reads & scoped, optional(seq(self.fence_reach, ~self.accesses)), region & self.acquires)
        by_atomics = seq(release, optional(sequence), region, self.rf, acquire) & self.inclusive & ~self.same_lane
        around = self.across(Leniency.FENCES_AROUND_BARRIER) & self.in_scope
        by_fences = seq(self.fences & self.releases, around, self.fences & self.acquires)
        return by_atomics | seq(region, by_fences | seq(self.past_barrier, self.po), region)
