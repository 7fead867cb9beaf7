"""The IR's vocabulary: operations, memory spaces, scopes and orders.

The build reads these enums for the core, so this file imports only the standard library.
"""

from enum import IntEnum, IntFlag, auto


class Op(IntEnum):
    """Every operation is on scalars, and total: nothing traps. Operands have the result's type unless stated."""

    MOVE = auto()  # copies bits, also between types of one width
    SELECT = auto()  # (bool, if true, if false)
    OFFSET = auto()  # (address, signed index of any width, constant stride) -> address + index * stride

    # Integers wrap. Division by zero gives zero; a shift's count, of any integer type, is taken modulo the width.
    ADD = auto()
    SUB = auto()
    MUL = auto()
    UMULHI = auto()
    SMULHI = auto()
    UDIV = auto()
    SDIV = auto()
    UREM = auto()
    SREM = auto()
    INC_WRAP = auto()  # (x, limit) -> 0 if x >= limit, else x + 1
    DEC_WRAP = auto()  # (x, limit) -> limit if x is 0 or above it, else x - 1
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    LSHR = auto()
    ASHR = auto()
    UMIN = auto()
    UMAX = auto()
    SMIN = auto()
    SMAX = auto()
    POPCOUNT = auto()
    CLZ = auto()  # the width, for zero
    CTZ = auto()  # the width, for zero
    REVERSE = auto()

    # Comparisons give a bool. FNE is true of a NaN; the other float comparisons are false of one.
    EQ = auto()
    NE = auto()
    ULT = auto()
    ULE = auto()
    SLT = auto()
    SLE = auto()
    FEQ = auto()
    FNE = auto()
    FLT = auto()
    FLE = auto()

    # Conversions to the result's type. To a float they round to nearest even; to an integer they truncate and
    # saturate, and a NaN gives zero.
    ZEXT = auto()  # also truncates
    SEXT = auto()
    U2F = auto()
    S2F = auto()
    F2U = auto()
    F2S = auto()
    F2F = auto()

    # Floats. From FMA on, each is the C library's function of that name.
    FADD = auto()
    FSUB = auto()
    FMUL = auto()
    FDIV = auto()
    FMA = auto()
    FMOD = auto()
    REMAINDER = auto()
    FMIN = auto()
    FMAX = auto()
    POW = auto()
    ATAN2 = auto()
    HYPOT = auto()
    LDEXP = auto()  # (float, I32)
    SQRT = auto()
    CBRT = auto()
    FLOOR = auto()
    CEIL = auto()
    TRUNC = auto()
    RINT = auto()
    ROUND = auto()
    EXP = auto()
    EXP2 = auto()
    EXPM1 = auto()
    LOG = auto()
    LOG2 = auto()
    LOG10 = auto()
    LOG1P = auto()
    LOGB = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    SINH = auto()
    COSH = auto()
    TANH = auto()
    ASINH = auto()
    ACOSH = auto()
    ATANH = auto()
    ERF = auto()
    ERFC = auto()
    TGAMMA = auto()
    LGAMMA = auto()

    # Where a lane is, as an I32. The first four take a constant axis, 0 to 2.
    LOCAL_ID = auto()
    GROUP_ID = auto()
    GROUP_SIZE = auto()
    GROUP_COUNT = auto()
    DIMENSIONS = auto()
    LOCAL_INDEX = auto()
    LANE_ID = auto()
    SUBGROUP_ID = auto()
    SUBGROUP_SIZE = auto()  # the full width, also in a group's last, partial subgroup
    SUBGROUP_COUNT = auto()

    # Memory; the detail is an Access. Atomic loads and stores are LOAD and STORE with `atomic` set.
    LOAD = auto()  # (address)
    STORE = auto()  # (address, value)
    UPDATE = auto()  # (address, operand) -> the old value; stores `combine(old, operand)`
    CAS = auto()  # (address, expected, desired) -> the old value; compares bits

    # Synchronization; the detail is a Sync.
    FENCE = auto()
    BARRIER = auto()
    SUBGROUP_BARRIER = auto()  # joins the active lanes

    # Subgroup operations, over the active lanes.
    BALLOT = auto()  # (bool, constant 0 to 3) -> that I32 word of the mask
    SHUFFLE = auto()  # (value, I32 lane); from an inactive or absent lane the result is undefined, and using it a fault
    FIRST = auto()  # (value) of the lowest active lane
    REDUCE = auto()  # (value); the detail is a Reduction, as for the next two
    INCLUSIVE_SCAN = auto()
    EXCLUSIVE_SCAN = auto()  # (value, identity)

    # Meetings, whose first operand is an I32 mask. The live lanes that it names wait for each other, also at different
    # places in the kernel, and the operation is over those lanes.
    MEET = auto()  # (mask); the detail is a Sync
    MEET_BALLOT = auto()  # (mask, bool) -> I32
    MEET_MATCH = auto()  # (mask, value) -> the I32 mask of the lanes whose value has the same bits
    MEET_SHUFFLE = auto()  # (mask, value, I32 lane); from a lane that is not there, as SHUFFLE
    MEET_REDUCE = auto()  # (mask, value); the detail is a Reduction
    ACTIVE_MASK = auto()  # () -> I32: the lanes that happen to run together; it waits for nobody

    # One of a group's 16 numbered barriers, which opens when subgroups of that many lanes in all have come.
    COUNTED_BARRIER = auto()  # (I32 number, I32 count); the detail is a Sync
    COUNTED_ARRIVAL = auto()  # the same, without waiting

    # Asynchronous copies, whose loads and stores have `is_copy` set. Each lane has its own.
    COMMIT_COPIES = auto()  # (I64 tag): gives it to those that have none yet
    AWAIT_COPIES = auto()  # (I64 lowest, I64 highest): completes those with such a tag

    ASSERT = auto()  # (bool); false is a wrong result
    REQUIRE_DEFINED = auto()  # (I32), made by a pass: zero, or the number of the shuffle that left a value undefined

    # Of fragment shaders. A pass rewrites them into the operations above, so the core never meets one.
    IS_HELPER = auto()  # () -> bool
    DEMOTE = auto()  # makes the lane a helper
    DISCARD = auto()  # ends the lane, from however deep a call
    ENTER_INTERLOCK = auto()
    LEAVE_INTERLOCK = auto()

    CALL = auto()  # the detail is a Call
    JUMP = auto()
    BRANCH = auto()  # (bool); the targets are (if true, if false)
    RETURN = auto()  # (values...)


def span(first: Op, last: Op) -> frozenset[Op]:
    return frozenset(Op(code) for code in range(first, last + 1))


PURE = span(Op.MOVE, Op.SUBGROUP_COUNT)
COMPARISONS = span(Op.EQ, Op.FLE)
ACCESSES = span(Op.LOAD, Op.CAS)
WRITES = span(Op.STORE, Op.CAS)
BARRIERS = span(Op.BARRIER, Op.SUBGROUP_BARRIER)
COLLECTIVES = span(Op.SUBGROUP_BARRIER, Op.EXCLUSIVE_SCAN)  # they depend on which lanes are active
MEETINGS = span(Op.MEET, Op.MEET_REDUCE)
SUBGROUP_DEPENDENT = span(Op.LANE_ID, Op.SUBGROUP_COUNT) | span(Op.SUBGROUP_BARRIER, Op.COUNTED_ARRIVAL)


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
