"""The data that only the core sees. The build reads it as it reads `records`, and Python never loads it."""

from dataclasses import dataclass
from enum import IntEnum, auto


@dataclass(slots=True)
class GroupHead:
    """The head of a resident workgroup's frame."""

    number: int
    live: int  # lanes that have not returned
    waiting: int  # lanes at the barrier
    barrier_site: int  # these four are of the first lane to reach the barrier
    barrier_position: int
    barrier_trip: int
    barrier_lane: int
    meeting: int  # lanes at meetings and counted barriers
    tick: int  # advances at barriers and releases; see `core.shadow`
    acquired: int  # when it last made a device-scope acquire
    has_clocks: int
    had_fresh_read: int
    was_suspended: int
    suspended_at: int  # a step, while it is suspended
    marks: int  # the host address of its block in `core.marks`
    has_marks: int  # it has met an undefined value
    rank: int  # in its cluster
    has_met_cluster: int  # some lane has passed the cluster's barrier
    visits: int  # the last in the list of those to its shared memory; see `core.clusters`
    batches: int  # likewise, of the copies that its barriers in memory await; see `core.copies`


@dataclass(slots=True)
class SubgroupHead:
    runnable: int  # lanes that neither wait nor have returned
    trips: int  # round any loop, for its time slice
    asleep: int  # rounds still to sit out
    wrote: int  # since it last went round a spin loop


@dataclass(slots=True)
class Count:
    """A counted barrier."""

    arrived: int
    global_clock: int  # what the lanes that came know, of each space in turn
    shared_clock: int
    image_clock: int
    wanted: int
    came: int  # a set of subgroups
    known: int  # the set of barriers whose last opening some lane that came is after
    # The rest outlast its opening; see `core.numbered`.
    unaware: int  # the subgroups that are not yet after that
    position: int  # these two are of the lowest subgroup that came
    lane: int
    may_have_clashed: int  # two meetings may have clashed


@dataclass(slots=True)
class LaneTouch:
    """One lane's access, as every check sees it."""

    site: int
    lane: int  # in the selected subgroup
    region: int
    offset: int
    where: int  # its host address
    word: int  # a name for the place, the same in every run
    order: int
    writes: int
    old: int  # the newest value
    seen: int  # what the lane finds, which may be older
    stored: int  # the old value, if it does not write


@dataclass(slots=True)
class RowShape:
    """A value for each of some lanes of a subgroup: the base, a step for each column, and a jump for each line."""

    base: int
    step: int
    jump: int
    first: int
    stop: int  # the lane after the last; 0 if there is no shape
    is_written_out: int  # of a register's: its row has these values too


@dataclass(slots=True)
class Rectangle:
    """The active lanes, where they can have a shape: they are neighbours, in one line or in whole lines."""

    first: int
    stop: int  # the lane after the last; 0 if they form no rectangle
    left: int  # the first lane's column and line
    top: int
    right: int  # the last lane's
    bottom: int


@dataclass(slots=True)
class LaneRun:
    """Some of the active lanes, which name one region."""

    start: int
    stop: int
    lane_stride: int  # between their copies of a private variable


@dataclass(slots=True)
class Listed:
    """An access to shared memory that the shadow has not yet recorded."""

    op: int
    site: int
    region: int
    subgroup: int
    tick: int
    count: int  # of lanes
    start: int  # the bytes that it may use
    end: int
    first: int  # the rest is the shape of its offsets; -1 if they have none
    base: int
    step: int
    jump: int


@dataclass(slots=True)
class BarrierOrder:
    """What shows that an epoch comes before the running lanes' access. Each field is shifted as in an epoch."""

    lane_field: int
    group_start: int
    group_span: int
    barrier: int  # the group's last; 0 if the memory is not coherent


class Flag(IntEnum):
    """The meanings of an epoch's lowest bit."""

    # In the write plane: there is no write yet. Only `shortcuts` sets it, so memory with atomics never has it.
    LONE_READ = 1
    HAS_SECOND = 1  # in the latest of a set of accesses: the set has a second witness


class View(IntEnum):
    """A lane's clocks for one space. PENDING and RELEASED, plus a scope, give that scope's."""

    KNOWN = 0
    NEXT_CHAIN = 1  # no clock: the chain that its next release will try to extend
    PENDING = 1  # what its atomic reads saw, for an acquire fence to take
    RELEASED = 4  # what its last release fence saved, for its atomic writes to publish


class TrieNode(IntEnum):
    """A trie node's fields, after its four children."""

    VALUE = 4
    TIP = 5  # of a root: the chain of the release that made it
    NODE_SIZE = 6


class Key(IntEnum):
    """What an entry of a clock is about. A chain's holds a place in the chain, and the others a tick."""

    CHAIN_KEY = 1
    GROUP_KEY = 2
    SUBGROUP_KEY = 3
    LANE_KEY = 4


@dataclass(slots=True)
class Release:
    """An entry in the log of one lane's releases, with its place in its chain."""

    tick: int
    chain: int
    place: int
    previous: int
    skip: int
    depth: int


@dataclass(slots=True)
class Version:
    """A write that changed a word of global memory."""

    time: int
    overwritten: int
    previous: int


@dataclass(slots=True)
class CacheLine:
    """What one group last saw of a word."""

    value: int
    as_of: int  # it has seen every write up to this time
    filled: int  # when; a later acquire empties it
    served_stale: int  # to a read that must catch up next time


@dataclass(slots=True)
class CopyTransfer:
    """One access of a copy that is in flight. With no site, it ties the earlier ones to the key in `tag`; or in a
    group's list, it is a batch, whose last transfer is in `offset`.
    """

    site: int
    region: int
    offset: int
    tag: int
    is_committed: int
    previous: int  # of the same lane and queue
    lane: int  # of the launch
    frame: int  # whose shared memory it accesses


@dataclass(slots=True)
class Visit:
    """A lane's last access to the shared memory of another group."""

    site: int
    region: int
    offset: int
    lane: int  # of the launch
    tick: int
    previous: int  # to the same group


@dataclass(slots=True)
class ProxyFence:
    """With all that came before it."""

    tick: int
    group_barrier: int
    subgroup_barrier: int
    known: int  # a clock
    previous: int  # of the same lane and space


@dataclass(slots=True)
class ValueMark:
    """What is undefined in one lane's register."""

    bits: int
    origin: int


class OriginField(IntEnum):
    """The fields of a mark's origin, from the lowest: offset, region, lane of the group, and 1 + position."""

    OFFSET_BITS = 21
    REGION_BITS = 10
    LANE_SHIFT = 31
    LANE_BITS = 12
    POSITION_SHIFT = 43


class Halt(IntEnum):
    """Why the active lanes stopped running together."""

    REGROUP = 0  # they split, or caught up with others
    BLOCKED = auto()  # at a barrier, or finished
    GAVE_WAY = auto()
