"""The IR's vocabulary: operations, memory spaces, scopes and orders.

The build reads these enums and sets for the core, so this file imports only the standard library.
"""

from enum import Enum, IntEnum, IntFlag, auto
from typing import Self


class Effect(Enum):
    COMPUTES = auto()  # its result follows from its operands
    LOCATES = auto()  # from the lane's place in the launch
    LOCATES_IN_SUBGROUP = auto()
    READS = auto()
    WRITES = auto()  # and may read
    ORDERS = auto()
    EXCHANGES = auto()  # values between lanes
    REDUCES = auto()
    COPIES = auto()
    CHECKS = auto()
    MARKS = auto()
    CHOOSES = auto()  # the device decides its result
    SHADES = auto()
    STEERS = auto()


class Joins(Enum):
    """Which other lanes take part in an operation."""

    NOBODY = auto()
    PRESENT = auto()  # those that happen to run together
    ACTIVE = auto()  # those of the subgroup that lockstep would bring here
    NAMED = auto()  # by a mask
    COUNTED = auto()  # whole subgroups, until there are enough
    GROUP = auto()


class Op(IntEnum):
    """The table of operations: each row has a form, an effect, and the lanes that it joins.

    Every operation is on scalars, and total: nothing traps. A form gives the result's type, then each operand's. Each
    of T (any type), N (integer) and F (float) is one type throughout a form; n and f are any integer and float; b, w
    and a are bool, I32 and I64; k is a constant; - is no result. With ? the widths agree, and * is any list.
    """

    form: str
    effect: Effect
    joins: Joins

    def __new__(cls, form: str, effect: Effect = Effect.COMPUTES, joins: Joins = Joins.NOBODY) -> Self:
        op = int.__new__(cls, len(cls.__members__) + 1)
        op._value_, op.form, op.effect, op.joins = int(op), form, effect, joins
        return op

    MOVE = "??"  # copies bits, also between types of one width
    FREEZE = "TT"  # the same bits, which now count as defined
    SELECT = "TbTT"  # (bool, if true, if false)
    OFFSET = "aank"  # (address, signed index of any width, constant stride) -> address + index * stride

    # Integers wrap. Division by zero gives zero; a shift's count, of any integer type, is taken modulo the width.
    ADD = "NNN"
    SUB = "NNN"
    MUL = "NNN"
    UMULHI = "NNN"
    SMULHI = "NNN"
    UDIV = "NNN"
    SDIV = "NNN"
    UREM = "NNN"
    SREM = "NNN"
    INC_WRAP = "NNN"  # (x, limit) -> 0 if x >= limit, else x + 1
    DEC_WRAP = "NNN"  # (x, limit) -> limit if x is 0 or above it, else x - 1
    AND = "NNN"
    OR = "NNN"
    XOR = "NNN"
    SHL = "NNn"
    LSHR = "NNn"
    ASHR = "NNn"
    UMIN = "NNN"
    UMAX = "NNN"
    SMIN = "NNN"
    SMAX = "NNN"
    POPCOUNT = "NN"
    CLZ = "NN"  # the width, for zero
    CTZ = "NN"  # the width, for zero
    REVERSE = "NN"
    STEP_BARRIER = "aaa"  # (a barrier in memory, a change to it) -> its next state; see BarrierWord

    # Comparisons give a bool. FNE is true of a NaN; the other float comparisons are false of one.
    EQ = "bNN"
    NE = "bNN"
    ULT = "bNN"
    ULE = "bNN"
    SLT = "bNN"
    SLE = "bNN"
    FEQ = "bFF"
    FNE = "bFF"
    FLT = "bFF"
    FLE = "bFF"

    # Conversions to the result's type. To a float they round to nearest even; to an integer they truncate and
    # saturate, and a NaN gives zero.
    ZEXT = "nn"  # also truncates
    SEXT = "nn"
    U2F = "fn"
    S2F = "fn"
    F2U = "nf"
    F2S = "nf"
    F2F = "ff"

    # Floats. From FMA on, each is the C library's function of that name.
    FADD = "FFF"
    FSUB = "FFF"
    FMUL = "FFF"
    FDIV = "FFF"
    FMA = "FFFF"
    FMOD = "FFF"
    REMAINDER = "FFF"
    FMIN = "FFF"
    FMAX = "FFF"
    POW = "FFF"
    ATAN2 = "FFF"
    HYPOT = "FFF"
    LDEXP = "FFw"  # (float, I32)
    SQRT = "FF"
    CBRT = "FF"
    FLOOR = "FF"
    CEIL = "FF"
    TRUNC = "FF"
    RINT = "FF"
    ROUND = "FF"
    EXP = "FF"
    EXP2 = "FF"
    EXPM1 = "FF"
    LOG = "FF"
    LOG2 = "FF"
    LOG10 = "FF"
    LOG1P = "FF"
    LOGB = "FF"
    SIN = "FF"
    COS = "FF"
    TAN = "FF"
    ASIN = "FF"
    ACOS = "FF"
    ATAN = "FF"
    SINH = "FF"
    COSH = "FF"
    TANH = "FF"
    ASINH = "FF"
    ACOSH = "FF"
    ATANH = "FF"
    ERF = "FF"
    ERFC = "FF"
    TGAMMA = "FF"
    LGAMMA = "FF"

    # Where a lane is, as an I32. The first four take a constant axis, 0 to 2.
    LOCAL_ID = "wk", Effect.LOCATES
    GROUP_ID = "wk", Effect.LOCATES
    GROUP_SIZE = "wk", Effect.LOCATES
    GROUP_COUNT = "wk", Effect.LOCATES
    GLOBAL_OFFSET = "ak", Effect.LOCATES  # OpenCL's; `passes.prepare` puts the launch's in its place
    DIMENSIONS = "w", Effect.LOCATES
    LOCAL_INDEX = "w", Effect.LOCATES
    LANE_ID = "w", Effect.LOCATES_IN_SUBGROUP
    SUBGROUP_ID = "w", Effect.LOCATES_IN_SUBGROUP
    SUBGROUP_SIZE = "w", Effect.LOCATES_IN_SUBGROUP  # the full width, also in a group's last, partial subgroup
    SUBGROUP_COUNT = "w", Effect.LOCATES_IN_SUBGROUP

    # Memory; the detail is an Access. Atomic loads and stores are LOAD and STORE with `atomic` set.
    LOAD = "Ta", Effect.READS  # (address)
    STORE = "-aT", Effect.WRITES  # (address, value)
    UPDATE = "TaT", Effect.WRITES  # (address, operand) -> the old value; stores `combine(old, operand)`
    CAS = "TaTT", Effect.WRITES  # (address, expected, desired) -> the old value; compares bits

    # Synchronization; the detail is a Sync.
    FENCE = "-", Effect.ORDERS
    BARRIER = "-", Effect.ORDERS, Joins.GROUP
    SUBGROUP_BARRIER = "-", Effect.ORDERS, Joins.ACTIVE  # joins the active lanes

    # Subgroup operations, over the active lanes.
    BALLOT = "wbk", Effect.EXCHANGES, Joins.ACTIVE  # (bool, constant 0 to 3) -> that I32 word of the mask
    # (value, I32 lane); from an inactive or absent lane the result is undefined, and using it a fault
    SHUFFLE = "TTw", Effect.EXCHANGES, Joins.ACTIVE
    FIRST = "TT", Effect.EXCHANGES, Joins.ACTIVE  # (value) of the lowest active lane
    REDUCE = "TT", Effect.REDUCES, Joins.ACTIVE  # (value); the detail is a Reduction, as for the next two
    INCLUSIVE_SCAN = "TT", Effect.REDUCES, Joins.ACTIVE
    EXCLUSIVE_SCAN = "TTT", Effect.REDUCES, Joins.ACTIVE  # (value, identity)

    # Meetings, whose first operand is an I32 mask. The live lanes that it names wait for each other, also at different
    # places in the kernel, and the operation is over those lanes.
    MEET = "-w", Effect.ORDERS, Joins.NAMED  # (mask); the detail is a Sync
    MEET_BALLOT = "wwb", Effect.EXCHANGES, Joins.NAMED  # (mask, bool) -> I32
    # (mask, value) -> the I32 mask of the lanes whose value has the same bits
    MEET_MATCH = "wwT", Effect.EXCHANGES, Joins.NAMED
    # (mask, value, I32 lane); from a lane that is not there, as SHUFFLE
    MEET_SHUFFLE = "TwTw", Effect.EXCHANGES, Joins.NAMED
    MEET_REDUCE = "TwT", Effect.REDUCES, Joins.NAMED  # (mask, value); the detail is a Reduction
    # () -> I32: the lanes that happen to run together; it waits for nobody
    ACTIVE_MASK = "w", Effect.EXCHANGES, Joins.PRESENT

    # One of a group's numbered barriers, which opens when subgroups of that many lanes in all have come.
    COUNTED_BARRIER = "-ww", Effect.ORDERS, Joins.COUNTED  # (I32 number, I32 count); the detail is a Sync
    COUNTED_ARRIVAL = "-ww", Effect.ORDERS, Joins.COUNTED  # the same, without waiting

    # Asynchronous copies, whose accesses have `is_copy` set. Each lane has its own; the detail may name a Queue.
    COMMIT_COPIES = "-a", Effect.COPIES  # (I64 tag): gives it to those that have none yet
    AWAIT_COPIES = "-aa", Effect.COPIES  # (I64 lowest, I64 highest): completes those with such a tag
    TIE_COPIES = "-a", Effect.COPIES  # (I64 key): all so far also end when any lane of the group settles that key
    SETTLE_COPIES = "-a", Effect.COPIES  # (I64 key); it orders nothing, so an acquire must come with it
    PASS_COPIES = "-a", Effect.COPIES  # (I64 key): takes all from the queue; they end only when that key is settled
    PROXY_FENCE = "-k", Effect.COPIES  # (a set of spaces): the writes before it come before later async-proxy accesses

    ASSERT = "-b", Effect.CHECKS  # (bool); false is a wrong result
    REQUIRE_BELOW = "-NN", Effect.CHECKS  # (number, limit), unsigned; the detail is the Breach if it is not

    # What the source says of its pointers. `passes.prepare` turns it into checks.
    ENTER = "-", Effect.CHECKS  # a block that has `restrict` pointers; the detail is any Base of it, as for the next
    LEAVE = "-", Effect.CHECKS
    LEND = "aan", Effect.CHECKS  # (address, its index) -> the address, now held to the detail: a Base or an InnerArray

    # The results of asynchronous products, which are numbered from 1. `passes.prepare` turns these into checks too.
    PENDING = "TTw", Effect.CHECKS  # (value, number) -> the value, which is not there until that product is awaited
    AWAITED = "-w", Effect.CHECKS  # (number): and all before it

    UNDEFINED_IF = "TTb", Effect.MARKS  # (value, bool) -> the value, undefined if true; the detail is an Undefined
    MAY_FAIL = "bb", Effect.CHOOSES  # (its last result): whether a weak compare-and-swap fails for no reason

    # Of fragment shaders. A pass rewrites them into the operations above, so the core never meets one.
    IS_HELPER = "b", Effect.SHADES  # () -> bool
    SITS_OUT = "b", Effect.SHADES  # () -> bool: it is a helper, and this device keeps those out of subgroup operations
    # (value, I32 corner): what that lane of the quad holds. It takes all four lanes, unless the value is an INPUT.
    QUAD_READ = "TTw", Effect.SHADES
    INPUT = "-T", Effect.SHADES  # (value), at the start: the quad's lanes may read it even after they part
    DEMOTE = "-", Effect.SHADES  # makes the lane a helper
    DISCARD = "-", Effect.SHADES  # ends the lane, from however deep a call
    ENTER_INTERLOCK = "-", Effect.SHADES  # the detail is a Sync, as for the next
    LEAVE_INTERLOCK = "-", Effect.SHADES

    CALL = "*", Effect.STEERS  # the detail is a Call
    JUMP = "-", Effect.STEERS
    BRANCH = "-b", Effect.STEERS  # (bool); the targets are (if true, if false)
    RETURN = "*", Effect.STEERS  # (values...)


def _having(*wanted: Effect | Joins) -> frozenset[Op]:
    return frozenset(op for op in Op if op.effect in wanted or op.joins in wanted)


ARITHMETIC = _having(Effect.COMPUTES)
FLOAT_ARITHMETIC = frozenset(op for op in ARITHMETIC if op.form[0] == "F")
INTEGER_ARITHMETIC = frozenset(op for op in ARITHMETIC if op.form[0] == "N")
COMPARISONS = frozenset(op for op in ARITHMETIC if op.form[0] == "b")
PURE = _having(Effect.COMPUTES, Effect.MARKS, Effect.LOCATES, Effect.LOCATES_IN_SUBGROUP)
ACCESSES = _having(Effect.READS, Effect.WRITES)
WRITES = _having(Effect.WRITES)
CHECKS = _having(Effect.CHECKS)
CONTROL = _having(Effect.STEERS)
BARRIERS = frozenset((Op.BARRIER, Op.SUBGROUP_BARRIER))
COLLECTIVES = _having(Joins.ACTIVE)
MEETINGS = _having(Joins.NAMED)
COUNTED = _having(Joins.COUNTED)
COPYING = _having(Effect.COPIES)
CONVERGENT = frozenset(Op) - _having(Joins.NOBODY)
SUBGROUP_DEPENDENT = _having(Effect.LOCATES_IN_SUBGROUP) | CONVERGENT - _having(Joins.GROUP)


class BarrierWord(IntEnum):
    """The fields of PTX's `mbarrier`. It starts with two counts, the pending and the expected arrivals, and the bytes
    that it awaits fill the room after them. A change starts with two wide counts: who arrives, and who drops out.
    """

    NARROW_COUNT = 12  # bits
    WIDE_COUNT = 20
    IS_SEEN_AT = 43  # a wait has seen the last phase end; of a change: it is a wait
    PHASE_AT = 44  # of a change: the parity that the wait awaited
    MORE_BYTES_AT = 45  # of a change only; signed
    IS_WIDE_AT = 47  # its counts leave no room for bytes
    SEAL_AT = 48  # a pattern that tells a barrier from other data


class Queue(IntEnum):
    """The asynchronous accesses that one kind of wait covers."""

    COPIES = 0
    BULK_READS = 1
    BULK_WRITES = 2
    SIGNALLED = 3  # a barrier in memory counts their bytes
    PRODUCTS = 4  # the reads of a matrix product, which four subgroups make and wait for together
    QUEUE_COUNT = 5


class Hopper(IntEnum):
    """Numbers on which the front ends and the core agree."""

    # An address in the shared memory of another group of the cluster has 1 + that group's rank in these bits.
    PEER_AT = 24
    PEER_MASK = 31
    WARPGROUP_LANES = 128
    FIRST_WARPGROUP_BARRIER = 16  # the numbered barriers from here on are where warpgroups await their products


class Space(IntFlag):
    """Where a variable lives. Barriers and fences name a set of the first three, or Vulkan's fourth storage class."""

    NOWHERE = 0
    GLOBAL = 1
    SHARED = 2
    IMAGE = 4
    PRIVATE = 8
    CONSTANT = 16
    OUTPUT = 32


class Scope(IntEnum):
    LANE = 0
    SUBGROUP = 1
    WORKGROUP = 2
    DEVICE = 3


class Order(IntFlag):
    """Races depend on the first two flags alone. The others matter to the weak memory models."""

    RELAXED = 0
    ACQUIRE = 1
    RELEASE = 2
    ACQ_REL = 3
    SEQUENTIAL = 4
    SEQ_CST = 7
    AVAILABLE = 8  # Vulkan's: a release also makes the earlier writes available,
    VISIBLE = 16  # and an acquire makes such writes visible


class Half(IntEnum):
    """Of an atomic access of 16 bytes, which is two with no pause between them."""

    WHOLE = 0
    FIRST = 1
    SECOND = 2


class Leniency(IntFlag):
    """The memory rules that not every language has. `passes.memory_rules` says where each holds."""

    NONE = 0
    # A release fence before a barrier needs no acquire fence after it, as in `memoryBarrierBuffer(); barrier();`.
    FENCE_BEFORE_BARRIER = auto()
    # A release fence before a barrier pairs with an acquire fence after it, whatever the barrier itself orders.
    FENCES_AROUND_BARRIER = auto()
    # A fence on one side of a barrier also serves the other lanes' atomics on the far side.
    FENCE_ACROSS_BARRIER = auto()
    # A volatile load that is polled, or that only steers, meets atomic writes as a relaxed atomic does.
    VOLATILE_FLAG = auto()
    # A volatile load of data needs no acquire fence after the atomic that saw the writer's release. Nor does the
    # store of a total over one of the parts that were so loaded.
    VOLATILE_HAND_OVER = auto()
    # A plain load may meet atomic writes, if its value takes effect only when a compare-and-swap confirms it.
    CONFIRMED_READ = auto()
    # A read-modify-write whose result is used stands for the atomic writes of its word before it.
    LAST_UPDATE = auto()
    # A release also serves its lane's later atomic stores to the same word.
    STORE_AFTER_RELEASE = auto()
    # One MakeAvailable that can follow a non-private store, or one MakeVisible before a load, serves it on every path.
    ANY_PUBLISHER = auto()
