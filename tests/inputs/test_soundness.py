"""On random kernels, the engine finds no race or broken barrier in a launch that the solver's claim covers.

WARPSAFE_EXAMPLES sets how many kernels are tried.
"""

import os
from itertools import product
from random import Random

from support import kernel_of

from warpsafe.inputs.solver.limits import unfollowed
from warpsafe.inputs.solver.outline import KernelOutline
from warpsafe.inputs.solver.prover import Candidates, ClaimProver
from warpsafe.inputs.solver.queries import SolverBudget
from warpsafe.judge import Kind
from warpsafe.launch import Request, bind
from warpsafe.launch.assumptions import Assumption, Facts
from warpsafe.search import Options, search
from warpsafe.targets import find_target

EXAMPLES = int(os.environ.get("WARPSAFE_EXAMPLES", "60"))
LANES = 8
CANDIDATES = [Assumption(each) for each in ("n >= 0", "n >= 8", "n % 8 == 0", "distinct(keys)", "n == 8 * groups.x")]
TIERS = Candidates([CANDIDATES, [*CANDIDATES, Assumption("power_of_two(n)")]])
KERNEL = """#pragma OPENCL EXTENSION cl_khr_subgroups : enable
kernel void k(global int *out, global const int *keys, int n) {{
    local int tile[512], other[512], count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint me = get_local_id(0), group = get_group_id(0), id = get_global_id(0);
    int x = me, i = 0, j = 1;
    union {{ ulong both; uint word[2]; struct {{ ushort low; char high, top; int last; }} part; }} u;
    u.word[0] = me * 0x10001; u.word[1] = me;
    {}
}}"""
OWN = {"tile": "me", "other": "me", "out": "id"}
INDICES = (
    *("@ + 1", "2 * @", "2 * @ + 1", "@ ^ 1", "@ / 2", "@ + i", "@ + 8 * i", "@ + j", "@ ^ j", "2 * j * @", "7 - me"),
    *(
        "(@ - 1u) % 8",
        "(@ - 1u) % 7",
        "(uchar)(@ * 64)",
        "(uchar)(@ - 3)",
        "(@ * 2654435761u) >> 29",
        "(@ << 30) >> 30",
    ),
    *("((int)@ - 4) / 2 + 2", "((int)@ - 4) % 5 + 4", "@ + n + 4", "group * n + me + 64", "keys[id]", "x & 7", "0"),
    *("get_sub_group_local_id()", "get_sub_group_id()", "min(@, 6u)", "@ & ~j", "(me + i) % 8"),
    *("u.part.low", "u.part.high + 128", "u.word[1] & 63", "u.both >> 32 & 7", "(u.both >> 8) % 512"),
    *("@ & (n - 1)", "(@ ^ n) & 255", "2 * @ - (@ & (n - 1))", "n ? @ / n * n + @ % n : @", "n ? @ / n + @ % n : @"),
    *("@ % (1u << n) + 8 * (@ / (1u << n))", "(@ + (1 << n)) & 255"),
    *("@ * n + i + 32", "i * n + @ + 32", "(group * n + i) * n + me + 64", "n > 0 ? @ % n * 3 + @ / n : @"),
    *("n > 0 ? @ % (n * n) / n + @ % n * n : @", "n ? ((int)@ - 5) / n + ((int)@ - 5) % n * 4 + 40 : @"),
    *("atomic_inc(&count)", "atomic_add(&out[1023], 2)", "tile[me] & 7"),
)
CONDITIONS = (
    *("me == 0", "me < j", "me - 1u < 3", "me % 2", "id < n", "n > 3", "n == 5", "group == 1", "i == 1", "me >= i"),
    *("keys[group] > 2", "keys[id] > 2", "tile[0] > 0", "x > 3", "me % (2 * j) == 0", "get_sub_group_id() == 0"),
    *("get_sub_group_local_id() == 0", "(char)(me * 32) < 0"),
)
LOOPS = (
    *("i = 0; i < n; i++", "i = 0; i < 2; i++", "i = me; i < n; i += 8", "i = n; i > 0; i--", "i = 0; i < me; i++"),
    *("j = 1; j < 8; j *= 2", "j = 4; j > 0; j /= 2", "j = 1; j < n; j *= 2", "i = 0; i < keys[group]; i += 2"),
)
REPACKINGS = (
    "u.part.low = me / 2;",
    "u.part.high = -me;",
    "u.both <<= 16;",
    "u.part.last = i + me;",
    "u.word[0] |= 256;",
    "if (me == 0) count = 0;",
    "atomic_dec(&count);",
)
BARRIERS = (
    *["barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"] * 4,
    *("barrier(CLK_LOCAL_MEM_FENCE);", "barrier(CLK_GLOBAL_MEM_FENCE);"),
)


def element(random):
    array = random.choice(["tile", "tile", "other", "out"])
    index = random.choice(INDICES) if random.random() < 0.45 else "@"
    pointer = f"({random.choice(CONDITIONS)} ? tile : other)" if array == "other" and random.random() < 0.3 else array
    return f"{pointer}[{index.replace('@', OWN[array])}]"


def unrolled(random):
    array, stride = random.choice(["tile", "out"]), random.choice([1, 4, 5, 7])
    return " ".join(f"{array}[{stride} * {OWN[array]} + {each}] = id;" for each in random.sample(range(6), 4))


def statement(random, depth, counters):
    kind = random.choices(["write", "read", "barrier", "if", "loop", "leave", "other"], [4, 3, 4, 2, 2, 1, 1])[0]
    if kind == "barrier":
        return random.choice(BARRIERS)
    if kind == "if" and depth:
        otherwise = f" else {{ {block(random, depth - 1, counters)} }}" if random.random() < 0.3 else ""
        return f"if ({random.choice(CONDITIONS)}) {{ {block(random, depth - 1, counters)} }}{otherwise}"
    if kind == "loop" and depth and len(counters) < 2:
        head = random.choice([each for each in LOOPS if each[0] not in counters])
        return f"for ({head}) {{ {block(random, depth - 1, counters + head[0])} }}"
    if kind == "leave":
        return f"if ({random.choice(CONDITIONS)}) {random.choice(['break', 'continue']) if counters else 'return'};"
    if kind == "other":
        return random.choice(
            [
                f"atomic_inc(&{element(random)});",
                f"((local char *)tile)[{random.choice('145')} * me] = x;",
                random.choice(REPACKINGS),
                random.choice(REPACKINGS),
                unrolled(random),
                unrolled(random),
            ]
        )
    return f"x += {element(random)};" if kind == "read" else f"{element(random)} = x + id + 1;"


def block(random, depth, counters=""):
    return "\n".join(statement(random, depth, counters) for _ in range(random.randint(1, 2 + depth)))


def launches(kernel, random):
    for groups, n in [(1, 8), (2, 16), (3, 24), *product((1, 3), (-1, 0, 2, 4, 5, 11))]:
        keys = random.choice([random.sample(range(24), 24), random.choices(range(5), k=24)])
        yield bind(kernel, Request((groups,), (LANES,), {"out": "int[1024]", "keys": keys, "n": n}))


def kinds_found(kernel, launch, random):
    options = Options(schedules=2, explain=False, subgroup_size=random.choice([1, 2, 4, 8]))
    (outcome,) = search(kernel, launch, [find_target("spec").traits(kernel.language)], options).outcomes
    return {fault.kind for fault in outcome.faults}


def test_no_launch_that_a_claim_covers_refutes_it():
    claims = refusals = 0
    for seed in range(EXAMPLES):
        random = Random(seed)
        source = KERNEL.format(block(random, 2))
        outline = KernelOutline(kernel := kernel_of(source))
        answer = ClaimProver(outline, (LANES, 1, 1), SolverBudget(2_000_000)).prove([], TIERS)
        free_of = set() if unfollowed(outline) else answer.free_of
        claims, refusals = claims + (Kind.DATA_RACE in free_of), refusals + (Kind.DATA_RACE not in free_of)
        for launch in launches(kernel, random) if free_of else ():
            if all(each.holds_in(Facts(kernel, launch)) for each in answer.assumes):
                kinds = kinds_found(kernel, launch, random)
                assert Kind.OUT_OF_BOUNDS in kinds or not kinds & free_of, f"{seed}: {answer.assumes}\n{source}"
    assert min(claims, refusals) >= EXAMPLES // 8
