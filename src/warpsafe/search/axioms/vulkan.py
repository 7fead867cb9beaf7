"""The Vulkan memory model, from the specification's appendix, for one queue family and variables with one name each.

So it cannot show a race between queues, with the host, or through two references to one location.
"""

from functools import cached_property, reduce
from operator import or_

import numpy as np

from warpsafe.ir import Order, Scope
from warpsafe.search.axioms.algebra import Events, Relation, closure, is_acyclic, optional, pairs, seq
from warpsafe.search.axioms.relations import Act, Does, MemoryModel


class Vulkan(MemoryModel):
    name = "Vulkan"

    @staticmethod
    def must_order(first: Act, second: Act, distance: int) -> bool:
        are_atomic_writes = first.does == Does.WRITE and first.atomic and second.atomic
        return bool(are_atomic_writes) and distance <= min(first.scope, second.scope)

    @cached_property
    def mutually_ordered(self) -> Relation:
        return self.loc & self.in_scope & pairs(self.atomic, self.atomic) & ~self.itself

    @cached_property
    def in_semantics(self) -> Relation:
        """From an access to the events whose semantics name its storage class."""
        return np.asarray(self.storage[:, None] & self.spaces > 0)

    @cached_property
    def synchronizes_with(self) -> Relation:
        fences, heard = ~self.accesses, self.rf & self.mutually_ordered
        release_write = seq(self.releases & self.writes, self.itself)
        release_fence = seq(self.releases & fences, self.fence_reach & self.in_semantics.T)
        acquire_read = seq(self.itself, self.acquires & self.reads)
        acquire_fence = seq(self.fence_reach & self.in_semantics, self.acquires & fences)
        release, acquire = release_write | release_fence, acquire_read | acquire_fence
        by_atomics = seq(release, optional(closure(seq(heard, self.rmw))), heard, acquire)
        around, met = optional(self.po), self.same_barrier & self.in_scope
        by_barrier = seq(self.releases & fences, around, met, around, self.acquires & fences)
        return self.in_scope & (by_atomics | by_barrier)

    @cached_property
    def happens_before(self) -> Relation:
        """It is transitive only within each set of storage classes."""
        found = self.po
        named = {int(spaces) for spaces in self.spaces[(self.synchronizes_with | self.past_barrier).any(axis=1)]}
        every = reduce(or_, named, 0)
        for classes in range(1, every + 1):
            if any(classes & spaces == classes for spaces in named):
                orders = self.spaces & classes == classes
                covered = orders | (self.storage & classes > 0)
                ways = pairs(covered, orders & self.releases) | pairs(orders & self.acquires, covered)
                by_leniency = seq(orders, self.past_barrier, self.po, covered)
                found = found | closure(seq(orders, self.synchronizes_with, orders) | self.po & ways | by_leniency)
        return found

    @cached_property
    def location_order(self) -> Relation:
        hb, shared = self.happens_before, self.accesses & self.nonprivate
        found = hb & (self.same_lane | pairs(self.reads & shared, shared))
        own = self.accesses & (self.scope > Scope.LANE)  # these carry their own availability or visibility
        offers, takes = self.has(Order.AVAILABLE), self.has(Order.VISIBLE)
        includes = self.in_semantics & offers | seq(takes, self.in_semantics.T) | self.loc & (own | own[:, None])
        beside = optional(self.po) & includes
        available, visible = self.itself, self.itself
        for scope in (Scope.SUBGROUP, Scope.WORKGROUP, Scope.DEVICE):
            reaches: Events = self.scope >= scope
            within = hb & (self.distance <= scope)
            made_available = seq(available, reaches & (offers | own & self.writes))
            made_visible = seq(reaches & (takes | own & self.reads), visible)
            domain = seq(self.writes & shared, beside, made_available, within)
            found |= domain & (self.writes & shared) | seq(domain, made_visible, beside, self.reads & shared)
            available = available | seq(made_available, within & includes)
            visible = visible | seq(within & includes, made_visible)
        return found & self.loc

    def is_consistent(self, *, is_whole: bool) -> bool:
        order, modification = self.location_order, self.chosen & self.mutually_ordered
        from_start = seq(self.rf.T, self.initial, self.loc, self.writes & ~self.initial)
        fr = seq((self.rf & order).T, order, self.writes) | seq(self.rf.T, modification) | from_start
        from_writes = seq(self.writes, order)
        return (
            is_acyclic(order | self.rf | fr | modification)
            and not (seq(self.rf, ~self.atomic) & seq(from_writes, closure(from_writes))).any()
            and not (self.rmw & seq(fr & ~self.same_lane, modification & ~self.same_lane)).any()
        )

    def ordered(self) -> Relation:
        return self.location_order

    def atomic_pairs(self) -> Relation:
        return self.mutually_ordered

    def overwritten(self) -> Relation:
        return seq(self.writes, self.chosen | self.location_order, self.writes)
