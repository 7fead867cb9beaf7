"""The PTX ISA's memory consistency model (7.5), for the generic proxy; after Lustig et al., ASPLOS 2019.

The paper is A Formal Analysis of the NVIDIA PTX Memory Consistency Model. There is one device, so the system's scope is
the device's. Textures, surfaces and asynchronous copies use other proxies, and are not covered.
"""

from functools import cached_property

from warpsafe.ir import Order
from warpsafe.search.axioms.algebra import Relation, closure, is_acyclic, is_irreflexive, optional, pairs, seq
from warpsafe.search.axioms.relations import Act, Does, MemoryModel


class PTX(MemoryModel):
    name = "PTX"
    allows_thin_air = False

    @staticmethod
    def must_order(first: Act, second: Act, distance: int) -> bool:
        if first.does == Does.FENCE:
            are_strong = first.order & second.order & int(Order.SEQUENTIAL)
        else:
            are_strong = first.atomic and second.atomic
        return bool(are_strong) and 0 < distance <= min(first.scope, second.scope)

    @cached_property
    def morally_strong(self) -> Relation:
        strong = self.atomic | self.fences
        overlap = self.loc | ~pairs(self.accesses, self.accesses)
        return (self.same_lane | pairs(strong, strong) & self.in_scope) & overlap & ~self.itself

    @cached_property
    def observation(self) -> Relation:
        return self.morally_strong & self.rf | self.rmw

    @cached_property
    def fence_order(self) -> Relation:
        return seq(self.fences, self.chosen & self.morally_strong)

    @cached_property
    def heard(self) -> Relation:
        """From a release to the reads that observe what it published."""
        by_write = seq(self.writes & self.releases, optional(self.po & self.loc))
        by_fence = seq(self.fences & (self.releases | self.sequential), self.fence_reach)
        return seq(by_write | by_fence, self.writes & self.atomic, closure(self.observation), self.reads & self.atomic)

    @cached_property
    def base_causality(self) -> Relation:
        by_read = seq(optional(self.po & self.loc), self.reads & self.acquires)
        through = seq(self.heard, by_read | seq(self.fence_reach, self.fences & self.acquires))
        return closure(self.po | self.morally_strong & through | self.fence_order | self.same_barrier)

    @cached_property
    def causality(self) -> Relation:
        return seq(optional(self.observation), self.base_causality & self.loc)

    @cached_property
    def coherence(self) -> Relation:
        return closure(seq(self.writes, self.chosen | self.causality, self.writes))

    def is_consistent(self, *, is_whole: bool) -> bool:
        fr = seq(self.rf.T, self.coherence)
        return (
            is_irreflexive(self.coherence)
            and not ((self.rf | fr) & self.causality.T).any()
            and not (self.fence_order & self.base_causality.T).any()
            and not (self.rmw & seq(self.morally_strong & fr, self.morally_strong & self.coherence)).any()
            and is_acyclic(self.rf | self.feeds & self.po)
        )

    def ordered(self) -> Relation:
        return self.causality

    def atomic_pairs(self) -> Relation:
        return self.morally_strong

    def handed_over(self) -> Relation:
        reached = seq(self.heard, self.fence_reach) & (self.scope[:, None] >= self.distance)
        return seq(self.base_causality, reached)

    def overwritten(self) -> Relation:
        return self.coherence
