"""Instructions, blocks, functions and kernels: what a front end hands on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.ir.ops import Half, Leniency, Op, Order, Queue, Scope, Space
from warpsafe.ir.values import Address, Position, Register, Value, Variable

Dim3 = tuple[int, int, int]

EVERY_SPACE = Space.GLOBAL | Space.SHARED | Space.IMAGE  # that lanes can share and write
CLOCK = "the clock"  # the name of the private variable in which a front end counts time
CLUSTER_BARRIER = "the cluster's barrier"  # of the shared variable that stands for the hardware's
CLUSTER_SIZE = "cluster.size"  # of `Kernel.cluster`


class Language(StrEnum):
    OPENCL = "opencl"
    GLSL = "glsl"
    CUDA = "cuda"
    HIP = "hip"
    HLSL = "hlsl"
    WGSL = "wgsl"
    METAL = "metal"


class Interlock(StrEnum):
    ORDERED = "ordered"  # a pixel's fragments enter in the order of their primitives
    UNORDERED = "unordered"


@dataclass(frozen=True)
class Base:
    """A `restrict` pointer. While its block runs, a word that it reaches and that is written, no other may reach."""

    block: str
    name: str


@dataclass(frozen=True)
class Access:
    atomic: bool = False
    volatile: bool = False  # `volatile`, or GLSL's `coherent`
    # An atomic's scope. For other accesses, how far synchronization can carry them: LANE in a GLSL buffer or image
    # that is not `coherent`.
    scope: Scope = Scope.DEVICE
    order: Order = Order.RELAXED
    failure_order: Order = Order.RELAXED  # of a CAS that fails
    spaces: Space = Space.NOWHERE  # what `order` orders, besides the space that the atomic lies in
    storage: Space = Space.NOWHERE  # its storage class in the memory model, where that is not its variable's space
    nonprivate: bool = False  # Vulkan's: though its scope is LANE, a fence can make it available or visible
    combine: Op = Op.MOVE  # of an UPDATE; MOVE is an exchange
    align: int = 0  # in bytes, where it is not the value's size; the first part of a vector has the vector's
    within: Space = Space.NOWHERE  # where it must lie, if the language has a rule that its types do not enforce
    through: frozenset[Base] = frozenset()  # where these may be breached: those that its address surely comes from,
    beside: frozenset[Base] = frozenset()  # and those that it surely does not
    spans_rows: bool = False  # part of a tile, whose pointer into one row of an array stands for the rows after it too
    holds_address: bool = False  # a store that the source makes of a pointer
    is_read_only: bool = False  # a load through a cache that no write updates, as `__ldg` is
    needs_own_fence: bool = False  # a load that sees its own lane's store only after a fence, as of an OpenCL image
    half: Half = Half.WHOLE
    is_system_wide: bool = False  # the host or another GPU may use it too, though neither is modelled
    incidental: bool = False  # moves part of a vector or aggregate; such a load is dropped if its value is unused
    forgets: Undefined | None = None  # a store of no value to its whole variable, whose lifetime starts or ends
    is_copy: bool = False  # part of an asynchronous copy, so it lasts until an AWAIT_COPIES
    is_collective: bool = False  # of a whole group's copy, which the group waits for together, as at a barrier
    queue: Queue = Queue.COPIES  # of a copy
    in_async_proxy: bool = False  # it sees an ordinary write only through a PROXY_FENCE
    is_cluster_wide: bool = False  # its scope is DEVICE, but holds only the groups of its cluster
    is_barrier: bool = False  # of a word that is laid out as `BarrierWord` says
    is_of_cluster: bool = False  # part of the cluster's barrier, whose acquire shows that all its groups have started
    # These four are set by `passes.memory_rules`.
    leniencies: Leniency = Leniency.NONE  # those that apply to it
    carried: Scope = Scope.LANE  # how far Vulkan's MakeAvailable and MakeVisible carry it
    reads_back: bool = False  # a load of what its lane has stored, with no synchronization between
    meets_read_cache: bool = False  # its variable is both written, and read through a cache that no write updates
    unchecked: bool = False  # set by a pass: a helper lane's load, which is never at fault
    is_unused: bool = False  # set by a pass: a load whose value takes no effect, which has bounds but cannot race


@dataclass(frozen=True)
class Sync:
    """What a fence or barrier orders, and how far. A barrier with no spaces only makes lanes wait."""

    spaces: Space
    scope: Scope
    order: Order = Order.ACQ_REL
    is_implied: bool = False  # a built-in function's own, which the programmer cannot widen
    is_aligned: bool = False  # of a counted barrier: a subgroup's lanes must all come by the same instruction
    is_vote: bool = False  # of a counted barrier: it cannot meet one that is none
    ends_products: bool = False  # of a counted barrier: it orders the accesses of `Queue.PRODUCTS` before it
    is_cluster_wide: bool = False  # of a fence; see `Access`
    leniencies: Leniency = Leniency.NONE  # set by `passes.memory_rules`: those that apply to a barrier


@dataclass(frozen=True)
class Reduction:
    combine: Op
    cluster: int = 0  # lanes in each cluster of a REDUCE; 0 is the whole subgroup


class Rule(StrEnum):
    """A rule of the language that a front end has the engine check. Each has the name of its finding's cause."""

    GROUP_FUNCTION = "group-misuse"  # the arguments of a workgroup function, and waiting for its copies
    BARRIER_OPERAND = "bad-barrier"  # the number or count of a numbered barrier, the state of a barrier in memory
    WHOLE_SUBGROUP_BARRIER = "partial-barrier"  # every lane of a subgroup must come to it
    WHOLE_SUBGROUP = "partial-subgroup"  # every lane of a subgroup or quad must make the call
    SUBGROUP_OPERAND = "bad-operand"  # an id that must be uniform, a width, a cluster's size
    INNER_INDEX = "inner-index"  # into an array that is part of a larger variable
    RESTRICT = "restrict-overlap"  # what a `restrict` pointer reaches, no other may, if it is written
    ACCESS = "bad-access"  # the memory, order or size that an access may have
    ALIGNMENT = "misaligned"  # of a vector of which only a part is accessed
    ASSUMPTION = "assumption"  # no finding, but no proof either; the clause is an Assumption


class UncheckedRule(StrEnum):
    """What a run takes on trust, where a rule cannot be checked exactly. Users see these values."""

    NO_FAR_OVERLAP = "no-far-overlap"
    FLAT_ARRAYS = "flat-arrays"
    STORED_POINTERS = "stored-pointers-stay-inside"
    ALIGNED_CASTS = "aligned-casts"
    LIFETIMES = "lifetimes-are-kept"
    SET_VARIABLES = "variables-are-set"
    QUAD_DERIVATIVES = "quad-derivatives"
    DOMAINS = "arguments-in-domain"
    UNCARRIED_READS = "reads-need-no-carrying"
    ORDERED_REUSE = "flags-order-barriers"
    WRAPPING = "signed-integers-wrap"
    PRODUCT_REGISTERS = "wgmma-registers-are-left-alone"
    CLUSTER_SCOPE = "mbarriers-order-the-cluster"

    @property
    def breach(self) -> Breach:
        return Breach(Rule.ASSUMPTION, self)


@dataclass(frozen=True)
class Breach:
    rule: Rule
    clause: str  # what the lane did; `{}` stands for the number that was too large
    is_harmless: bool = False  # the language says what then happens, as of a WGSL read out of bounds
    is_in_row: bool = False  # of an inner index: what lies beyond is more of the same array, as C lays it out
    period: int = 0  # of a pointer into a struct's array: a step by so many bytes leads to that of the next struct


@dataclass(frozen=True)
class InnerArray:
    """A row or a struct's array, into which a pointer points."""

    count: int
    stride: int
    breach: Breach
    is_nested: bool = False  # it points into a part of one element, so its arithmetic leaves the index alone
    # It may point to a whole that starts there: only a step by `stride` shows that it does not.
    is_guessed: bool = False


@dataclass(frozen=True)
class Undefined:
    clause: str  # what the lane did to get the value, such as "divides by zero"


UNSET = Undefined("reads a variable that has no value yet")


class Overflow(Enum):
    """Of an ADD, SUB or MUL. It wraps all the same; see `passes.overflows`."""

    UNDEFINED = auto()  # the source computes with signed numbers, and promises that the result fits


@dataclass(frozen=True)
class Call:
    function: Function
    results: tuple[Register, ...]


@dataclass(eq=False, slots=True)
class Instruction:
    op: Op
    result: Register | None
    args: tuple[Value, ...]
    position: Position
    detail: Access | Sync | Reduction | Base | InnerArray | Breach | Undefined | Overflow | Call | Queue | None = None
    targets: tuple[Block, ...] = ()

    @property
    def registers(self) -> list[Register]:
        return [arg for arg in self.args if isinstance(arg, Register)]

    @property
    def forgotten(self) -> Variable | None:
        """The variable whose lifetime starts or ends here."""
        if isinstance(self.detail, Access) and self.detail.forgets and isinstance(address := self.args[0], Address):
            return address.variable
        return None

    @property
    def access(self) -> Access:
        assert isinstance(self.detail, Access)
        return self.detail

    @property
    def sync(self) -> Sync:
        assert isinstance(self.detail, Sync)
        return self.detail


@dataclass(eq=False, slots=True)
class Block:
    """Straight-line code that ends with a JUMP, BRANCH or RETURN."""

    instructions: list[Instruction] = field(default_factory=list)
    loop: Position | None = None  # of a loop's header: where the loop starts in the source
    merge: Block | None = None  # of a SPIR-V loop's header: its merge block
    within: Block | None = None  # what inlining makes of `merge`: the header of the innermost such loop around it

    @property
    def end(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> tuple[Block, ...]:
        return self.end.targets


@dataclass(frozen=True, eq=False)
class Aliasing:
    """What the analyses must know of a launch's bindings; see `launch.aliasing`."""

    homes: Mapping[Variable, Variable]  # of the names for one allocation, the one that stands for all
    held: Mapping[Variable, Sequence[Variable]]  # by home: what the addresses in it lead to, when the launch starts


NO_ALIASING = Aliasing({}, {})


@dataclass(eq=False)
class Function:
    name: str
    parameters: list[Register] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)  # the first is the entry
    locals: list[Variable] = field(default_factory=list)  # private variables that each call has for itself
    aliasing: Aliasing = NO_ALIASING  # of a copy that is to run some launches

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def copy(self) -> Function:
        """New blocks and instructions over the same registers and variables."""
        twins = {block: Block(loop=block.loop) for block in self.blocks}
        for block, twin in twins.items():
            twin.merge = block.merge and twins.get(block.merge)
            twin.within = block.within and twins.get(block.within)
            twin.instructions = [
                Instruction(
                    old.op, old.result, old.args, old.position, old.detail, tuple(map(twins.__getitem__, old.targets))
                )
                for old in block.instructions
            ]
        return Function(self.name, self.parameters, list(twins.values()), self.locals, self.aliasing)


class WrittenLaunch(NamedTuple):
    """A launch in the source. What is not a constant there is None."""

    groups: tuple[int | None, int | None, int | None]
    group_size: tuple[int | None, int | None, int | None]
    shared_bytes: int | None


@dataclass(eq=False)
class Kernel:
    """An entry point. Its function has no parameters: every argument, a scalar too, is a variable."""

    name: str
    language: Language
    position: Position
    function: Function
    arguments: list[Variable]
    group_size: Dim3 | None = None  # where the source fixes it
    parameters: Sequence[Variable] = ()  # in order, where a host passes arguments by their places
    likely_lanes: int | None = None  # in a group, where the source only suggests it
    most_lanes: int | None = None  # in a group, where the source bounds them
    written_launches: tuple[WrittenLaunch, ...] = ()  # the different ones in its file's host code
    is_guessed_instance: bool = False  # of a template that nothing launches
    instances_left_out: int = 0  # of its template, which has many; only the first that is read counts them
    notes: tuple[str, ...] = ()  # on how its source was read, for the report
    defines: tuple[str, ...] = ()  # the macros that were set for this one of the source's own permutations
    maximal_reconvergence: bool = False
    subgroup_size: int | None = None  # where the source fixes it
    subgroup_bounds: tuple[int, int] = (1, 128)  # the least and the most that the language and the source allow
    has_full_subgroups: bool = False  # they are promised to be full, and to hold consecutive lanes
    fills_rows: bool = False  # they are promised to be full, if their size divides the group's width
    has_square_quads: bool = False  # each four lanes of a subgroup are 2x2 in the group's x and y
    robust_writes: Space = Space.NOWHERE  # where the language drops a write out of bounds, which is then a warning
    robust_reads: Space = Space.NOWHERE  # where the language makes a read out of bounds harmless, and so a warning
    is_cooperative: bool = False  # it has a grid-wide barrier, so its launch promises that all groups run at once
    cooperative_matrix: Position | None = None  # the first use of one, which not every device has
    prints: bool = False  # in PTX, whose source may not be at hand to show that
    cluster: Variable | None = None  # three uint32: the groups in a cluster. An argument, unless the source fixes it
    tensor_maps: Sequence[str] = ()  # the names of those among its arguments; see `ir.tensor_maps`
    has_speculative_loads: bool = False  # an optimizer wrote it, and may load what only some lanes need
    dialect: str = ""  # what its author wrote, where another compiler has turned that into its language
    specialized: frozenset[str] = frozenset()  # names of specialization constants, which the front end has applied
    # A fragment shader is written as if each fragment were a workgroup of one lane, whose ids are x, y and layer.
    is_fragment_shader: bool = False
    interlock: Interlock | None = None

    def __post_init__(self) -> None:
        seen: Counter[str] = Counter()
        for variable in self.arguments:
            variable.namesakes = seen[variable.name]
            seen[variable.name] += 1
