"""A use of each primitive: its kernel in kernels/, its data at any size, and what must hold afterwards.

A case builds the contents of memory for a launch, and a function that judges the arrays after a run.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

import numpy as np
from numpy.testing import assert_array_equal
from primitives.sorting import Sort

ADD, MIN, MAX, EXCHANGE, SWAP_IF_EQUAL = range(5)
NONE = 0xFFFFFFFF
RESERVED_HIGH = 0xFFF4C0DE
AWKWARD_FLOATS = [np.nan, -0.0, 0.0, -np.inf, -2.5, 7.0, -np.nan, 1e-30, np.inf]


class Needs(Enum):
    NOTHING = "nothing"
    FAIR_SUBGROUPS = "the subgroups of a running workgroup take turns"
    PROGRESS = "a workgroup that has started keeps running"


@dataclass(frozen=True)
class Case:
    kernel: str
    build: Callable
    needs: Needs = Needs.NOTHING
    defines: dict = field(default_factory=dict)
    needs_teams: bool = False  # to differ from another case


def zeros(count):
    return np.zeros(count, np.uint32)


def picks_of(lanes, choices, seed=0):
    """Every other lane picks the first choice. So does a whole first warp, or else the first three lanes."""
    picks = np.random.default_rng(seed).integers(0, choices, lanes, np.uint32)
    picks[::2] = picks[: 32 if lanes > 32 else 3] = 0
    return picks


def assert_tickets(keys, tickets):
    """The lanes of one key drew 0, 1, 2 and so on."""
    for key in np.unique(keys):
        assert_array_equal(np.sort(tickets[keys == key]), np.arange(np.sum(keys == key)))


def submit(groups, size, share=1.0, choices=5):
    lanes = groups * size
    rounds, picks = 2 if lanes > 3 and choices > 1 else 1, picks_of(lanes, choices)
    capacity = int(rounds * lanes * share)
    contents = {"rounds": rounds, "capacity": capacity, "picks": picks, "locks": zeros(10), "counts": zeros(5)}

    def judge(after):
        length, dropped = after["pool"][:2]
        assert not after["locks"].any()
        assert after["counts"].sum() + dropped == rounds * lanes
        assert length == capacity if dropped else length <= capacity
        assert set(after["history"]) <= {0, 1, 2, 12}
        applied = (after["history"] != 0).astype(int) + (after["history"] == 12)
        assert_array_equal(after["counts"], np.bincount(picks, applied, 5))
        assert share < 1 or not dropped

    pool = np.concatenate([zeros(2), np.full(3 * capacity, 0xBAD, np.uint32)])  # only its counters need clearing
    return {**contents, "history": zeros(lanes), "pool": pool}, judge


def deferring(picks, list_count, capacity):
    """Each request is its number and that number's complement."""

    def judge(after):
        nodes, found = after["pool"][2:].reshape(-1, 3), set()
        for pick, link in enumerate(after["lists"]):
            while link:
                link, number, complement = nodes[link - 1]
                assert (picks[number], complement) == (pick, ~number) and number not in found
                found.add(number)
        assert list(after["pool"][:2]) == [len(found), len(picks) - capacity] and len(found) == capacity

    pool = np.concatenate([zeros(2), np.full(3 * capacity, 0xBAD, np.uint32)])
    return {"capacity": capacity, "lists": zeros(list_count), "pool": pool}, judge


def defer(groups, size):
    """One request finds the pool full."""
    picks = picks_of(groups * size, 5)
    contents, judge = deferring(picks, 5, len(picks) - 1)
    return {**contents, "picks": picks}, judge


def pixel_defer(frame, layers):
    count = frame[0] * frame[1]
    contents, judge = deferring(np.tile(np.arange(count), layers), count, count * layers)
    return {**contents, "width": frame[0], "pixels": count}, judge


def resolve(groups, size):
    """The lists are as `defer` must leave them, and some are empty."""
    lanes = groups * size
    picks, lists, nodes = picks_of(2 * lanes, lanes), zeros(lanes), zeros((2 * lanes, 3))
    for slot, pick in enumerate(picks):
        nodes[slot], lists[pick] = (lists[pick], slot, slot + 7), slot + 1

    def judge(after):
        assert_array_equal(after["sums"], np.bincount(picks, nodes[:, 2] * (nodes[:, 1] != 1), lanes))
        assert not after["lists"].any()

    return {"lists": lists, "pool": np.append(zeros(2), nodes), "sums": zeros(lanes)}, judge


def locked(groups, size):
    picks = picks_of(groups * size, 5)

    def judge(after):
        assert_tickets(picks, after["tickets"])
        assert_array_equal(after["counts"], np.bincount(picks, minlength=5))
        assert not after["locks"].any()

    return {"picks": picks, "locks": zeros(5), "counts": zeros(5), "tickets": zeros(groups * size)}, judge


def locked_in_group(groups, size):
    picks = picks_of(groups * size, 2)
    keys = np.arange(groups * size) // size * 2 + picks
    return {"picks": picks, "tickets": zeros(groups * size)}, lambda after: assert_tickets(keys, after["tickets"])


def try_locked(groups, size):
    contents, _ = locked(groups, size)

    def judge(after):
        entered = after["entries"] == 1
        assert_array_equal(entered, after["tickets"] != NONE)
        assert_tickets(contents["picks"][entered], after["tickets"][entered])
        assert_array_equal(after["counts"] > 0, np.bincount(contents["picks"], minlength=5) > 0)
        assert not after["locks"].any()

    return {**contents, "entries": zeros(groups * size)}, judge


def locked_pair(groups, size):
    lanes = groups * size
    payers, payees = picks_of(lanes, 5), picks_of(lanes, 5, seed=1)
    payers[1], payees[0] = 1, 1  # the two orders that deadlock a naive pair of locks

    def judge(after):
        amounts = np.arange(1, lanes + 1)
        assert_array_equal(after["accounts"], np.bincount(payees, amounts, 5) - np.bincount(payers, amounts, 5))
        assert not after["locks"].any()

    return {"payers": payers, "payees": payees, "locks": zeros(5), "accounts": np.zeros(5, np.int32)}, judge


def assert_chain(first, steps, last):
    """Each step is (old, new). Every value but the last was replaced once, and no step saw one that nobody wrote."""
    changes = [(old, new) for old, new in steps if old != new]
    written = Counter([first, *(new for _, new in changes)])
    assert written == Counter([last, *(old for old, _ in changes)])
    assert all(old in written for old, _ in steps)


def assert_chains(contents, after, step, key=int):
    for pick, first in enumerate(contents["words"]):
        lanes = np.flatnonzero(contents["picks"] == pick)
        steps = [(key(after["olds"][lane]), key(step(pick, lane, after["olds"][lane]))) for lane in lanes]
        assert_chain(key(first), steps, key(after["words"][pick]))


def update(groups, size):
    contents = {"picks": picks_of(groups * size, 3), "words": zeros(3) + 5, "olds": zeros(groups * size)}

    def step(pick, lane, old):
        return (int(old) * 2654435761 + int(lane) + 1) & NONE

    return contents, lambda after: assert_chains(contents, after, step)


def extreme(op, a, b):
    """IEEE 754's minimumNumber and maximumNumber."""
    numbers = [each for each in (a, b) if not np.isnan(each)] or [a]
    return (min if op == MIN else max)(numbers, key=lambda each: (each, not np.signbit(each)))


def float_atomics(groups, size, first_op=ADD, dtype=np.float32):
    """Each operation has a word that starts as a number, and one that starts as a NaN."""
    lanes = groups * size
    ops = np.array([first_op, ADD, MIN, MAX, ADD, MIN, MAX], np.uint32)
    words = np.array([1 if first_op == ADD else np.nan, 0, 0, -0.0, np.nan, np.nan, -np.nan], dtype)
    random, picks = np.random.default_rng(2), picks_of(lanes, len(ops))
    values = random.integers(-99, 99, lanes).astype(dtype)
    awkward = (ops[picks] != ADD) & (random.random(lanes) < 0.3) & ((picks != 0) | (np.arange(lanes) < 9))
    values[awkward] = random.choice(AWKWARD_FLOATS, awkward.sum())
    values[picks == 2], values[picks == 3] = (random.choice([0.0, -0.0, np.nan], np.sum(picks == k)) for k in (2, 3))
    values[:3] = [-2, 3, 5][:lanes]
    contents = {"picks": picks, "ops": ops, "words": words, "values": values, "olds": np.zeros(lanes, dtype)}

    def step(pick, lane, old):
        return old + values[lane] if ops[pick] == ADD else extreme(ops[pick], old, values[lane])

    return contents, lambda after: assert_chains(contents, after, step, key=repr)


def atomics_64(groups, size, first_op=EXCHANGE):
    lanes = groups * size
    ops = np.array([first_op, ADD, MIN, MAX, EXCHANGE, SWAP_IF_EQUAL], np.uint32)
    random, picks = np.random.default_rng(3), picks_of(lanes, len(ops))
    # High words that are often equal, and low words whose sums carry.
    values = random.integers(0, 4, lanes, np.uint64) << np.uint64(62) | random.integers(0, 1 << 32, lanes, np.uint64)
    words = np.full(len(ops), 0x4000_0000_FFFF_FFF0, np.uint64)
    contents = {"picks": picks, "ops": ops, "words": words, "values": values}
    contents |= {"olds": np.zeros(lanes, np.uint64), "guesses": np.zeros(lanes, np.uint64), "refusals": zeros(lanes)}

    def judge(after):
        def step(pick, lane, old):
            old, value, guess = int(old), int(values[lane]), int(after["guesses"][lane])
            swapped = value if old == guess else old
            return ((old + value) % (1 << 64), min(old, value), max(old, value), value, swapped)[ops[pick]]

        assert_chains(contents, after, step)
        assert not after["refusals"].any()

    return contents, judge


def exclusive_scan(op, values):
    """With one more element, which is the reduction."""
    if op == ADD:
        return np.cumsum(np.append(values.dtype.type(0), values), dtype=values.dtype)
    is_float = values.dtype.kind == "f"
    least, most = (-np.inf, np.inf) if is_float else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    identity = values.dtype.type(most if op == MIN else least)
    return (np.fmin if op == MIN else np.fmax).accumulate(np.append(identity, values))


def whole_floats(count):
    """Their sums are exact in any order, and their bits make large integers of both signs."""
    return np.random.default_rng(4).choice(np.array([-3, -2, -1, 1, 2, 3], np.float32), count)


def assert_collectives(values, results):
    """Of one group or subgroup, with its lanes in order."""
    for op in (ADD, MIN, MAX):
        for index, dtype in enumerate((np.uint32, np.int32, np.float32)):
            sums = exclusive_scan(op, values.view(dtype))
            assert_array_equal(results[:, op, 2 * index].view(dtype), sums[-1])
            assert_array_equal(results[:, op, 2 * index + 1].view(dtype), sums[:-1])


def group(groups, size):
    values = whole_floats(groups * size)

    def judge(after):
        for own, results in zip(values.reshape(groups, size), after["results"].reshape(groups, size, 3, 7)):  # noqa: B905
            assert_collectives(own, results)
            assert (results[:, :, 6].view(np.float32) == own[np.arange(1, 4) % size]).all()

    return {"values": values, "results": zeros(21 * groups * size)}, judge


def twice(groups, size):
    wanted = np.tile(np.arange(size) * (np.arange(size) - 1) // 2 * size, groups)
    return {"results": zeros(groups * size)}, lambda after: assert_array_equal(after["results"], wanted)


def subgroup(groups, size):
    contents, _ = group(groups, size)

    def judge(after):
        leaders, ranks = after["places"].reshape(-1, 2).T
        assert_tickets(leaders, ranks)
        order = np.lexsort((ranks, leaders))
        members = np.split(order, np.flatnonzero(np.diff(leaders[order])) + 1)
        for lanes in members[:4] + members[4:][-4:]:
            assert_collectives(contents["values"][lanes], after["results"].reshape(-1, 3, 7)[lanes])
        assert_array_equal([lanes.min() for lanes in members], np.unique(leaders))

    return {**contents, "places": zeros(2 * groups * size)}, judge


def whole_array(groups, size, is_scan, dtype=np.int32, op=ADD, tiles_per_group=1.4, skip=0):
    """Several tiles and a ragged one. A scan's tile has SCAN_ITEMS for each lane, and a reduction's 16."""
    tile = size * (SCAN_ITEMS if is_scan else 16)
    count = int(groups * tile * (tiles_per_group if groups * size > 2 else 1)) - 1
    values = whole_floats(skip + count).view(dtype)
    if op != ADD:
        values = (np.random.default_rng(5).normal(0, 1, skip + count) * np.arange(1, skip + count + 1)).astype(dtype)
        values[1::7] = np.nan if dtype is np.float32 else 0
    sums = exclusive_scan(op, values[skip:])
    wanted, state = (sums[:-1], 2 * -(-count // tile)) if is_scan else (sums[-1:], 1 + 2 * groups)
    contents = {"op": op, "skip": skip, "count": count, "values": values, "state": zeros(state)}

    def judge(after):
        assert_array_equal(after["results"], wanted)
        # A reduction leaves its counter at zero. Only in WGSL, which uses twice the words, it does not.
        assert is_scan or after["state"][0] in (0, groups * after["state"][groups + 1 :].any())

    return {**contents, "results": np.zeros_like(wanted)}, judge


def append(groups, size, share=1.0):
    count = 2 * groups * size
    capacity = int(count // 2 * share)

    def judge(after):
        assert_array_equal(after["counters"], [capacity, count // 2 - capacity])
        assert len(set(after["kept"]) & set(range(1, count, 2))) == capacity

    contents = {"count": count, "capacity": capacity, "next": zeros(1), "counters": zeros(2), "kept": zeros(capacity)}
    return contents, judge


def work_queue(groups, size, share=1.0):
    lanes = groups * size
    count = 2 * lanes - 2
    capacity = int((count + lanes) * share)

    def judge(after):
        visits, dropped = after["visits"], after["queue"][1]
        assert np.count_nonzero(after["depths"]) == np.count_nonzero(visits) + dropped
        assert_array_equal(visits[visits != 0], [int(node + 1).bit_length() for node in np.flatnonzero(visits)])
        assert dropped if share < 0.5 else visits.all()

    contents = {"count": count, "capacity": capacity, "depths": zeros(count), "visits": zeros(count)}
    return {**contents, "queue": zeros(3 + capacity)}, judge


def group_for_each(groups, size):
    count = groups + 1

    def judge(after):
        assert_array_equal(after["visits"], np.repeat(np.arange(1, count + 1), size))

    return {"count": count, "next": zeros(1), "visits": zeros(count * size)}, judge


def last_group(groups, size):
    def judge(after):
        assert_array_equal(after["copies"], np.arange(1, groups * size + 1))
        assert_array_equal(after["counts"], groups)
        assert not after["counter"].any()

    return {"counter": zeros(1), **{name: zeros(groups * size) for name in ("parts", "copies", "counts")}}, judge


def device_barrier(groups, size):
    count = groups * size
    rounds = 3 if count > 4 else 2

    def judge(after):
        last = after["arrays"].reshape(2, count)[rounds % 2]
        assert_array_equal(last, np.roll(np.arange(count), -rounds * (count // 2 + 1)) + rounds)

    arrays = np.append(np.arange(count, dtype=np.uint32), zeros(count))
    return {"count": count, "rounds": rounds, "state": zeros(3), "arrays": arrays}, judge


def pixels(frame, layers):
    """A fragment shader's launch is a frame and its layers."""
    count = frame[0] * frame[1]
    depths = sorted([0, 0, *(1 + layer * 5 % 7 for layer in range(layers))], reverse=True)

    def judge(after):
        assert_array_equal(after["records"].reshape(count, 3), np.tile([*depths[:2], layers], (count, 1)))
        assert not after["locks"].any()
        assert after["pool"][1] == 0

    contents = {"width": frame[0], "capacity": count * layers, "locks": zeros(2 * count), "records": zeros(3 * count)}
    return {**contents, "pool": zeros(2 + 2 * count * layers)}, judge


SCAN_ITEMS = 4
TYPES = {"uint": np.uint32, "int": np.int32, "float": np.float32}


def over_array(name, type, **options):
    build = partial(whole_array, is_scan=name == "scan", dtype=TYPES[type], **options)
    defines = {"FUNCTION": f"ws_device_{name}_{type}", "TYPE": type, "WS_SCAN_ITEMS": SCAN_ITEMS}
    return Case("whole_array", build, defines=defines)


def sort_step(sort, step):
    return Case("sort", partial(sort.one_step, step), defines=sort.defines)


def whole_sort(sort):
    return Case("sort", sort.every_step, defines=sort.defines)


SMALL_SORT = Sort("float", items=2, digit_bits=5, key_bits=10)  # in a group of 20, a lane has two digits or none
REQUESTS = {"WS_REQUEST_WORDS": 2}
DOUBLES = {"WS_DOUBLES": 1}
CASES = {
    "submit": Case("submit", submit, defines=REQUESTS),
    "submit-full": Case("submit", partial(submit, share=0.4), defines=REQUESTS),
    "submit-warps": Case("submit", partial(submit, choices=1), defines=REQUESTS, needs_teams=True),
    "defer": Case("defer", defer, defines=REQUESTS),
    "resolve": Case("resolve", resolve, defines=REQUESTS),
    "locked": Case("locked", locked, Needs.PROGRESS),
    "lock-table": Case("lock_table", locked, Needs.PROGRESS),
    "locked-in-group": Case("locked_in_group", locked_in_group, Needs.FAIR_SUBGROUPS),
    "locked-pair": Case("locked_pair", locked_pair, Needs.PROGRESS),
    "try-locked": Case("try_locked", try_locked),
    "update": Case("update", update),
    "float-add": Case("float_atomics", float_atomics),
    "float-max": Case("float_atomics", partial(float_atomics, first_op=MAX)),
    "exchange-64": Case("atomics_64", atomics_64, Needs.PROGRESS),
    "cas-64": Case("atomics_64", partial(atomics_64, first_op=SWAP_IF_EQUAL), Needs.PROGRESS),
    "double": Case("double_atomics", partial(float_atomics, first_op=MIN, dtype=np.float64), Needs.PROGRESS, DOUBLES),
    "subgroup": Case("subgroup", subgroup),
    "group": Case("group", group),
    "twice": Case("twice", twice),
    "reduce": over_array("reduce", "int"),
    "reduce-float": over_array("reduce", "float", op=MAX, skip=1),
    "scan": over_array("scan", "int"),
    "scan-float": over_array("scan", "float", skip=1),
    "sort-count": sort_step(SMALL_SORT, 0),
    "sort": sort_step(SMALL_SORT, 2),
    "append": Case("append", append),
    "append-full": Case("append", partial(append, share=0.5)),
    "work-queue": Case("work_queue", work_queue),
    "work-queue-full": Case("work_queue", partial(work_queue, share=0.3)),
    "group-for-each": Case("group_for_each", group_for_each),
    "last-group": Case("last_group", last_group),
    "device-barrier": Case("device_barrier", device_barrier, Needs.PROGRESS),
}
PIXEL_CASES = {
    "pixel-locked": Case("pixel", pixels, Needs.PROGRESS, {"SECTION": "WS_PIXEL_LOCKED(WS_AT(locks + pixel))"}),
    "pixel-submit": Case(
        "pixel", pixels, defines={"SECTION": "WS_PIXEL_SUBMIT(locks + 2u * pixel, pool, capacity, request)"}
    ),
    "pixel-defer": Case("pixel_defer", pixel_defer, defines=REQUESTS),
}
EVERY_CASE = CASES | PIXEL_CASES
