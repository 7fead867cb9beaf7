"""How a language spells what a finding mentions. An empty spelling means that it has no such thing."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from warpsafe.ir import Space

# Code is skipped, and a term counts only as a whole word of prose: not in an option, a path or a name.
TERM = re.compile(r"`[^`]*`|(?<!\S)(lane|subgroup|workgroup|group|work-item)(?=(?:s|'s)?[,;:.]?(?:\s|$))")

ONE_FOR_ALL = "let one lane of each workgroup take it for the others"
TOGETHER = "do the work inside a loop that the subgroup leaves together: `{}`"
BOUND_TRIPS = "bound its trips"
SAME_OPERAND = "give an operand that is in range, and the same in every lane"


class MemoryWording(NamedTuple):
    name: str
    barrier: str  # orders it within a workgroup
    fence: str  # orders it for every lane that can reach it
    add: str
    read: str  # an atomic read of {place}, which is at {address} in {variable}
    widening: str = ""  # the cure for a barrier or fence that leaves it out, if that is not to add `fence`


class Dialect(NamedTuple):
    """For findings, which are written in the terms of Khronos and then translated."""

    memories: Mapping[Space, MemoryWording]
    swap: str
    exchange: str
    float_bits: str
    volatile: str
    narrow: str  # what orders memory only within a workgroup
    subgroup_size: str
    subgroup_count: str
    subgroup_barrier: str
    keep_lock: str  # how to take a lock in lockstep
    coherent: str  # the qualifier without which a fence does not carry a buffer's data
    coherent_holder: str  # what takes that qualifier, if a buffer's variable does not
    barriers_need_coherent: bool  # even within a workgroup
    group_scope: str
    device_scope: str
    version_without_fence: str  # one that has nothing to order memory between workgroups
    copy_wait: str  # the call that waits for one asynchronous copy
    own_image_fence: str  # without which a lane need not see its own write to an image
    interlock: str
    interlock_limit: str  # a note, if the interlock does not order all memory
    skip_helpers: str
    maximal_reconvergence: str
    operand_cure: str  # for a subgroup operation's operand that the language does not allow
    unaligned_copy: str
    ballot: str  # gives the mask of the lanes that have a `condition`
    terms: Mapping[str, str]

    def memory(self, space: Space) -> MemoryWording:
        return self.memories.get(space, self.memories[Space.GLOBAL])

    def translate(self, text: str) -> str:
        return TERM.sub(lambda match: self.terms.get(match[1], match[0]), text) if self.terms else text
