"""The data that crosses into and out of the core.

The build turns each dataclass into a C struct of 64-bit integers, so this file imports nothing that needs the core.
"""

from enum import IntEnum, IntFlag, auto

from warpsafe.classes import dataclass


class AddressField(IntEnum):
    """In the kernel's own variables and in shared memory, an address is a region's number, then an offset around a
    midpoint. A launch's allocations have addresses of their own; `core.windows` finds the region of either.
    """

    REGION_SHIFT = 48
    MIDPOINT_SHIFT = 47


@dataclass(slots=True)
class Code:
    """One instruction. An operand from 0 up is a register; `~n` is constant n."""

    op: int
    result: int = 0
    a: int = 0
    b: int = 0
    c: int = 0
    bits: int = 0
    operand_bits: int = 0
    target: int = 0
    otherwise: int = 0
    effort: int = 0  # extra steps for each lane; see `engine.effort`
    may_mark: int = 0  # it can give an undefined value of its own, or uses memory that can hold one
    only_picks: int = 0  # a branch whose condition may be undefined; see `passes.picks`
    detail: int = -1  # its Site; of a jump back, its LoopTable entry


@dataclass(frozen=True, slots=True)
class Site:
    """What an access, barrier, fence, reduction or assertion does; `ir.program` explains most fields."""

    op: int
    size: int = 0
    align: int = 0
    atomic: int = 0
    is_volatile: int = 0
    scope: int = 0
    order: int = 0
    failure_order: int = 0
    spaces: int = 0
    combine: int = 0
    cluster: int = 0
    is_copy: int = 0
    is_collective: int = 0
    queue: int = 0
    in_async_proxy: int = 0
    is_cluster_wide: int = 0
    is_of_cluster: int = 0
    confirmed: int = 0
    leniencies: int = 0  # those that apply here
    nonprivate: int = 0
    reads_back: int = 0
    half: int = 0
    is_read_only: int = 0
    needs_own_fence: int = 0
    meets_read_cache: int = 0
    unchecked: int = 0
    is_unused: int = 0
    used: int = 0  # something reads its result
    decides: int = 0  # its result is in the slice of a loop around it
    is_aligned: int = 0
    is_vote: int = 0
    ends_products: int = 0
    rank: int = 0  # of a barrier or meeting; see `passes.bypasses`
    regions_start: int = 0  # of an access: the part of `Setup.site_regions` with the regions that it may touch
    regions_end: int = 0


@dataclass(slots=True)
class LoopTable:
    depth: int
    spins: int  # it may be waiting for another lane
    converges: int  # it holds a subgroup operation, so independent lanes too go round together
    slice_start: int
    slice_end: int
    waits_nearby: int = 0  # only at barriers in memory, which no group that has yet to start can open


@dataclass(slots=True)
class Region:
    """A variable's memory."""

    space: int = 0
    size: int = 0
    data: int = 0  # a host address; for shared and private memory, an offset in the group's or the lane's part
    shadow: int = 0  # likewise
    tiles: int = 0  # the host address of their entries, if it has any; see `core.tiles`, also for the next four
    block_owners: int = 0  # likewise: each block's tile
    open_tiles: int = 0
    most_open_tiles: int = 0  # before they are packed
    reopened_tiles: int = 0  # since they last were
    writable: int = 0
    checked: int = 0
    starts_written: int = 0  # of shared and private memory
    granule_shift: int = 0  # the shadow has one cell for 2 ** this many bytes
    cells: int = 0
    has_atomics: int = 0
    has_mixed_sizes: int = 0  # among its atomics, of which some only load or store
    has_copies: int = 0
    may_be_polled: int = 0  # some access to it `decides`
    coherent: int = 0  # every access to it is, and every atomic has a scope that holds all its users
    footprint: int = 0  # a host address, where one is wanted; see `core.footprints`
    reach: int = 0  # set by the core: the end of the furthest access beyond `size`


@dataclass(slots=True)
class RegionWindow:
    """The part of a region that an access may reach."""

    region: int = 0
    origin: int = 0  # the address of the region's first byte
    start: int = 0  # an offset in the region
    end: int = 0
    lowest: int = 0  # of the addresses that are taken to mean this window, though they may miss it
    highest: int = 0


class Plane(IntEnum):
    """The arrays of a region's shadow. A set of accesses takes three: its latest, its most distant, and a list."""

    WRITE = 0
    READS = 1
    ATOMIC_WRITES = 4
    ATOMIC_READS = 7  # with the volatile and confirmed reads, which may also meet atomic writes
    CHANGE = 10  # the last write that changed the value
    PLANE_COUNT = 11


class Tile(IntEnum):
    """See `core.tiles`."""

    CELLS = 16


class FootprintSize(IntEnum):
    """See `core.footprints`."""

    HEADER_BYTES = 16
    MOST_NARROW_SITES = 256


@dataclass(slots=True)
class Setup:
    """One run's sizes, and the host addresses of its tables."""

    code: int
    sites: int
    site_count: int
    site_regions: int
    site_windows: int  # an empty one; then for each run of `site_regions` as many, by address
    loops: int
    slices: int
    regions: int
    region_count: int
    constants: int
    constant_count: int
    register_count: int
    trip_counters: int  # the last of the registers
    geometry: int  # the group size, then the group counts
    cluster_size: int  # the host address of its three sides
    has_cluster_scope: int  # see `Clocks.level`
    dimensions: int
    width: int  # the lanes that a subgroup holds
    subgroup_size: int  # as the kernel is told it
    local_indices: int  # of each lane of a group
    has_spins: int
    shared_bytes: int
    shared_shadow_bytes: int
    private_bytes: int
    initial: int  # what shared memory and then a lane's private memory start with; 0 if both are zeros
    follows_values: int  # some instruction `may_mark`
    unset_variables: int  # the first instructions, each of which marks one
    synchronizes: int  # anything but a whole group's barrier can order accesses
    narrowest_scope: int
    written_spaces: int
    has_stale_reads: int
    groups_in_lockstep: int  # each whole group runs one instruction at a time, as no GPU does
    has_shapes: int  # see `core.shapes`; they change nothing but the speed


@dataclass(frozen=True, slots=True)
class Rules:
    """What the hardware is allowed to do. Replay tokens hold these fields in this order."""

    resident: int  # workgroups that run at once
    independent: int = 0
    serial: int = 0
    starves_groups: int = 0
    starves_subgroups: int = 0
    starts_in_any_order: int = 0
    stale_plain: int = 0
    stale_volatile: int = 0
    first_read_is_fresh: int = 0  # of those in a group that could be stale, as when a flag overtakes its data
    fails_spuriously: int = 0  # a weak compare-and-swap
    strided: int = 0  # see `arrangement`
    half_full: int = 0


class Choice(IntEnum):
    """Every question that the core can ask. The answer 0 is always the calm one."""

    REVERSE_ROUND = 0
    SKIP_TURN = auto()
    PAUSE_AFTER_CHANGE = auto()  # an atomic or volatile write; the answer less one is the rounds to sit out
    PAUSE_AFTER_POLL = auto()
    PAUSE_AFTER_PLAIN = auto()
    SPLIT_ATOMIC = auto()
    REVERSE_LANES = auto()
    DRIFT = auto()
    ADMIT_EARLY = auto()
    # The rest are standing: a hang can rest on their answers, so they outlast a schedule's hostile spell.
    READ_STALE = auto()
    MONOPOLIZE = auto()
    ADMIT_LAST = auto()
    SUSPEND_GROUP = auto()  # after its first atomic change to global memory, until the others end or loop
    CHOICE_COUNT = auto()


class Drift(IntEnum):
    """Which of a subgroup's independent lanes run next."""

    TOGETHER = 0
    FIRST_ALONE = auto()
    LAST_ALONE = auto()
    FURTHEST_FIRST = auto()
    DRIFT_COUNT = auto()


class Stop(IntEnum):
    """Why a run came back to Python."""

    PAUSED = 0
    FINISHED = auto()
    CYCLE = auto()
    OUT_OF_ROOM = auto()


class Status(IntEnum):
    """Flags above a lane's position. They raise it, so the lowest number is the lane to run."""

    RESTING = 1 << 26  # for the rest of this turn
    AT_MEETING = 1 << 27
    AT_COUNTED_BARRIER = 1 << 28
    AT_BARRIER = 1 << 29
    DONE = 1 << 30


class UndefinedUse(IntEnum):
    """The `detail` of an incident in which an undefined value is used."""

    DECIDES = 0  # a branch or an address
    STORES = 1
    STORES_SOME = 2  # other bits of the value are defined


class Spread(IntFlag):
    """Who ran a site. Each flag but the first says that several did."""

    RAN = 1
    LANES = 2
    SUBGROUPS = 4  # of one group
    GROUPS = 8
    TRIPS = 16  # of one lane


class Problem(IntEnum):
    RACE = 0
    INCOHERENT = auto()  # ordered, but through memory that is not coherent
    VOLATILE_RACE = auto()
    SAME_VALUE_RACE = auto()
    UNINITIALIZED = auto()  # no fault: a read of shared memory that nobody wrote
    OUTSIDE = auto()
    WILD = auto()
    MISALIGNED = auto()
    BARRIER_SKIPPED = auto()
    BARRIER_TRIP = auto()
    BARRIER_COUNT = auto()
    BARRIER_CLASH = auto()
    BARRIER_APART = auto()
    NOT_IN_MASK = auto()
    MEETING_SKIPPED = auto()
    MEETING_APART = auto()
    UNDEFINED_USE = auto()
    ASSERTION = auto()
    BREACH = auto()
    UNCARRIED_READ = auto()  # an assumption: a private read comes before another lane's write
    UNPROVEN_REUSE = auto()  # likewise: only a flag can have ordered two meetings at one barrier number
    UNFENCED = auto()  # a write, and a later access through the async proxy, with no proxy fence between
    PEER_LEFT = auto()  # an access to the shared memory of a group that may have ended
    PEER_UNSTARTED = auto()
    POLL = auto()  # no fault: a read in a cycle, with the write that it sees as the other party


@dataclass(frozen=True, slots=True)
class Incident:
    """The first occurrence of a problem. Lanes are numbered through the whole launch.

    Of UNDEFINED_USE, both sites are positions, and all but the first two numbers are of the value's origin. With no
    region, an offset is 1 + the position that marked an unset variable.
    """

    problem: int
    site: int
    lane: int
    other_site: int  # for a barrier, the other lane's position
    other_lane: int
    region: int
    offset: int
    detail: int  # of a poll: what it loaded, or whether it swapped; of a breach: the number


@dataclass(frozen=True, slots=True)
class Event:
    """One access to a traced word, or any shared access of a single step."""

    site: int
    lane: int
    region: int
    offset: int
    seen: int
    stored: int
    wrote: int
    stale: int


class SyncKind(IntEnum):
    """What a lane can do besides an access that bears on the order of accesses."""

    FENCE = 0
    MEET = auto()  # the lanes of one barrier share a number
    ARRIVE = auto()  # at the counted barrier with that number
    DEPART = auto()


@dataclass(frozen=True, slots=True)
class SyncEvent:
    """One lane's part in a fence or barrier, recorded when the core is run in single steps."""

    kind: int
    site: int
    lane: int
    number: int
