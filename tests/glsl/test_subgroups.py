"""Subgroup operations, against their definitions over lists, with idle lanes and a last subgroup partly full."""

from functools import reduce
from math import prod
from operator import and_, or_, xor

import pytest
from glsl.shaders import evaluate, extensions

KINDS = ("basic", "vote", "arithmetic", "ballot", "shuffle", "shuffle_relative", "clustered", "quad", "rotate")
PRELUDE = extensions(
    *(f"KHR_shader_subgroup_{kind}" for kind in KINDS),
    *("ARB_shader_ballot", "ARB_shader_group_vote", "ARB_gpu_shader_int64"),
)
INACTIVE = -99


def value(lane):
    return lane * 7 % 11 - 4


def wrapped(number):
    return (number + (1 << 31)) % (1 << 32) - (1 << 31)


# Of a lane's place in its subgroup, and the values of the active lanes by their places.
OVER_ACTIVE_LANES = {
    "subgroupElect()": lambda me, xs: me == min(xs),
    "subgroupAll(x > -4)": lambda me, xs: min(xs.values()) > -4,
    "subgroupAny(x == 6)": lambda me, xs: 6 in xs.values(),
    "subgroupAllEqual(ivec2(1, x))": lambda me, xs: len(set(xs.values())) == 1,
    "subgroupAdd(x)": lambda me, xs: sum(xs.values()),
    "subgroupAdd(vec2(x)).y": lambda me, xs: sum(xs.values()),
    "subgroupMul(x | 1)": lambda me, xs: wrapped(prod(x | 1 for x in xs.values())),
    "subgroupMin(x)": lambda me, xs: min(xs.values()),
    "subgroupMax(uint(x))": lambda me, xs: wrapped(max(x % (1 << 32) for x in xs.values())),
    "subgroupAnd(x | 8)": lambda me, xs: reduce(and_, xs.values()) | 8,
    "subgroupOr(x & 6)": lambda me, xs: reduce(or_, xs.values()) & 6,
    "subgroupXor(x > 0)": lambda me, xs: reduce(xor, (x > 0 for x in xs.values())),
    "subgroupInclusiveAdd(x)": lambda me, xs: sum(x for k, x in xs.items() if k <= me),
    "subgroupExclusiveAdd(x)": lambda me, xs: sum(x for k, x in xs.items() if k < me),
    "subgroupExclusiveMin(x)": lambda me, xs: min((x for k, x in xs.items() if k < me), default=(1 << 31) - 1),
    "subgroupClusteredAdd(x, 4)": lambda me, xs: sum(x for k, x in xs.items() if k // 4 == me // 4),
    "subgroupBroadcastFirst(x)": lambda me, xs: xs[min(xs)],
    "subgroupBallotBitCount(positive)": lambda me, xs: sum(x > 0 for x in xs.values()),
    "subgroupBallotInclusiveBitCount(positive)": lambda me, xs: sum(x > 0 and k <= me for k, x in xs.items()),
    "subgroupBallotExclusiveBitCount(positive)": lambda me, xs: sum(x > 0 and k < me for k, x in xs.items()),
    "subgroupBallotFindLSB(subgroupBallot(true))": lambda me, xs: min(xs),
    "subgroupBallotFindMSB(subgroupBallot(true))": lambda me, xs: max(xs),
    "subgroupBallotBitExtract(positive, 2)": lambda me, xs: xs.get(2, 0) > 0,
    "subgroupInverseBallot(positive)": lambda me, xs: xs[me] > 0,
    "subgroupBallotBitCount(positive & gl_SubgroupGtMask)": lambda me, xs: sum(x > 0 and k > me for k, x in xs.items()),
    "subgroupBallotFindMSB(gl_SubgroupLeMask) + subgroupBallotFindLSB(gl_SubgroupEqMask)": lambda me, xs: 2 * me,
}
OF_OLDER_EXTENSIONS = {
    "ballotARB(x > 0) >> 30": lambda me, xs: wrapped(sum(1 << k for k, x in xs.items() if x > 0) >> 30),
    "(ballotARB(true) & gl_SubGroupLtMaskARB) == 0ul": lambda me, xs: me == min(xs),
    "readFirstInvocationARB(x)": lambda me, xs: xs[min(xs)],
    "readInvocationARB(x, readFirstInvocationARB(gl_SubGroupInvocationARB))": lambda me, xs: xs[min(xs)],
    "anyInvocationARB(x == 6)": lambda me, xs: 6 in xs.values(),
}
# The place that a lane reads, in a full subgroup of 8.
SOURCES = {
    "subgroupBroadcast(i, 3)": lambda me: 3,
    "subgroupShuffle(i, 7 - lane)": lambda me: 7 - me,
    "subgroupShuffleXor(i, 5)": lambda me: me ^ 5,
    "subgroupQuadBroadcast(i, 2)": lambda me: me // 4 * 4 + 2,
    "subgroupQuadSwapHorizontal(i)": lambda me: me ^ 1,
    "subgroupQuadSwapVertical(i)": lambda me: me ^ 2,
    "subgroupQuadSwapDiagonal(i)": lambda me: me ^ 3,
    "subgroupRotate(i, 3)": lambda me: (me + 3) % 8,
    "subgroupClusteredRotate(i, 3, 4)": lambda me: me // 4 * 4 + (me + 3) % 4,
    "mix(i, subgroupShuffleUp(i, 2), lane >= 2)": lambda me: me - 2 if me >= 2 else me,
    "mix(i, subgroupShuffleDown(i, 2), lane < 6)": lambda me: me + 2 if me < 6 else me,
}


def table(expressions, setup, lanes, width):
    """Each expression's value in each lane: a workgroup evaluates one."""
    cases = "".join(f"case {index}: return int({text});" for index, text in enumerate(expressions))
    body = f"i %= {lanes}; {setup} switch (gl_WorkGroupID.x) {{ {cases} }}"
    results = evaluate(body, PRELUDE, lanes=lanes, groups=len(expressions), target="spec", subgroup_size=width)
    return {text: results[index * lanes : (index + 1) * lanes] for index, text in enumerate(expressions)}


@pytest.mark.parametrize("width", [4, 32, 64, 128])
def test_operations_join_the_active_lanes(width):
    operations, lanes = OVER_ACTIVE_LANES | (OF_OLDER_EXTENSIONS if width <= 64 else {}), width + width // 2
    setup = f"if (i % 5 == 0) return {INACTIVE}; int x = i * 7 % 11 - 4; uvec4 positive = subgroupBallot(x > 0);"

    def expected(operation, lane):
        peers = {k % width: value(k) for k in range(lanes) if k % 5 and k // width == lane // width}
        return int(operation(lane % width, peers)) if lane % 5 else INACTIVE

    wanted = {text: [expected(operation, lane) for lane in range(lanes)] for text, operation in operations.items()}
    assert table(operations, setup, lanes, width) == wanted


def test_shuffles_read_the_right_lane():
    wanted = {text: [lane // 8 * 8 + source(lane % 8) for lane in range(16)] for text, source in SOURCES.items()}
    assert table(SOURCES, "uint lane = gl_SubgroupInvocationID;", 16, 8) == wanted


def test_a_lane_knows_its_subgroup():
    body = "return int(1000 * gl_NumSubgroups + 100 * gl_SubgroupSize + 10 * gl_SubgroupID + gl_SubgroupInvocationID);"
    assert evaluate(body, PRELUDE, lanes=6, target="spec", subgroup_size=4) == [2400, 2401, 2402, 2403, 2410, 2411]
