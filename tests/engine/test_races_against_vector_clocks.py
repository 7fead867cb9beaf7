"""On random programs, the core finds a race on exactly the words where full vector clocks do, and only true pairs."""

from random import Random

import pytest
from engine.vector_clocks import SCOPES, Oracle, Step

from warpsafe.engine.lowering import lower
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Problem, Rules, Stop
from warpsafe.ir import (
    Access,
    Address,
    Builder,
    Constant,
    Function,
    Language,
    Op,
    Order,
    Position,
    Register,
    Scope,
    Space,
    Sync,
    Type,
    Variable,
)
from warpsafe.launch import Launch
from warpsafe.search.schedules import FAIR, STEP_BY_STEP, random_schedule

GROUPS, GROUP_SIZE, WIDTH = 3, 4, 2
LANES = range(GROUPS * GROUP_SIZE)
DATA_WORDS, WORDS = 4, 6  # the rest are flags
BOTH = Space.GLOBAL | Space.SHARED


def random_steps(random):
    """Mostly, lanes hand the data on to each other; but any link may be missing, or too weak."""
    flaw = random.choice((0, 0.03, 0.15))
    uses_flags = random.random() < 0.8

    def usually(value, *others):
        return random.choice(others) if random.random() < flaw else value

    def sync(op, lanes, order, word=()):
        scope, spaces = usually(Scope.DEVICE, *SCOPES), usually(BOTH, Space.GLOBAL, Space.SHARED)
        return Step(op, frozenset(lanes), word, bool(word), scope, order, spaces)

    def accesses(lane, may_write):
        for _ in range(random.randint(0, 2)):
            word = (random.choice((Space.GLOBAL, Space.SHARED)), random.randrange(DATA_WORDS))
            op = random.choice((Op.LOAD, Op.LOAD, Op.STORE, Op.UPDATE)) if may_write else Op.LOAD
            if op is Op.UPDATE and word[1] < 2:  # some arrays have no atomics, and take the core's fast path
                op = Op.STORE
            yield Step(op, frozenset([lane]), word, op is Op.UPDATE, usually(Scope.DEVICE, *SCOPES))

    def hand_over(givers, takers):
        flag = (usually(Space.GLOBAL, Space.SHARED), random.randrange(DATA_WORDS, WORDS))
        write, read = usually(Op.UPDATE, Op.STORE), random.choice((Op.LOAD, Op.UPDATE))
        if random.random() < 0.5:
            yield sync(write, givers, usually(Order.RELEASE, Order.RELAXED), flag)
        else:
            yield sync(Op.FENCE, givers, usually(Order.RELEASE, Order.ACQUIRE))
            yield sync(write, givers, Order.RELAXED, flag)
        if random.random() < 0.5:
            yield sync(read, takers, usually(Order.ACQUIRE, Order.RELAXED), flag)
        else:
            yield sync(read, takers, Order.RELAXED, flag)
            yield sync(Op.FENCE, takers, usually(Order.ACQ_REL, Order.RELEASE))

    steps, owners = [], [0]
    while len(steps) < 40:
        for lane in owners:
            steps += accesses(lane, may_write=len(owners) == 1 or random.random() < flaw)
        reach = random.choice((2, 3, 7))
        heirs = sorted(
            {min(max(owners) + random.randrange(reach), LANES[-1]) for _ in range(random.choice((1, 1, 2, 4)))}
        )
        spaces = usually(BOTH, Space.GLOBAL, Space.SHARED, Space.NOWHERE)
        if len({lane // WIDTH for lane in owners + heirs}) == 1 and uses_flags and random.random() < 0.7:
            lanes = random.choice((LANES, owners + heirs, [*owners, *heirs, *random.sample(LANES, 3)]))
            steps.append(Step(Op.SUBGROUP_BARRIER, frozenset(lanes), scope=Scope.SUBGROUP, spaces=spaces))
        elif not uses_flags or (len({lane // GROUP_SIZE for lane in owners + heirs}) == 1 and random.random() < 0.7):
            steps.append(Step(Op.BARRIER, frozenset(LANES), scope=Scope.WORKGROUP, spaces=spaces))
        else:
            steps += hand_over(owners, heirs)
        owners = heirs
    # The core does not look at reads of an array that nobody writes.
    written = {(step.word[0], step.word[1] // 2) for step in steps if step.op in (Op.STORE, Op.UPDATE)}
    return [step for step in steps if step.op is not Op.LOAD or (step.word[0], step.word[1] // 2) in written]


def as_program(steps):
    """A step's number is its line, less one. Each pair of words is an array of its own."""
    arrays = {
        (space, pair): Variable(f"{space.name}{pair}", space, 8, initial=b"")
        for space in (Space.GLOBAL, Space.SHARED)
        for pair in range(WORDS // 2)
    }
    build = Builder(Function("random"), Position("random", 0))
    me, seen = build.global_id(0), Register(Type.I32)
    for number, step in enumerate(steps):
        build.position = Position("random", number + 1)
        if step.op is Op.BARRIER:
            build.effect(step.op, detail=Sync(step.spaces, step.scope))
            continue
        mask = Constant(Type.I32, sum(1 << lane for lane in step.lanes))
        with build.when(build.op(Op.NE, build.op(Op.AND, build.op(Op.LSHR, mask, me), 1), 0)):
            if not step.word:
                build.effect(step.op, detail=Sync(step.spaces, step.scope, step.order or Order.ACQ_REL))
                continue
            space, index = step.word
            address, value = Address(arrays[space, index // 2], index % 2 * 4), build.op(Op.ADD, me, 100 * number + 1)
            access = Access(True, False, step.scope, step.order, spaces=step.spaces) if step.atomic else Access()
            if step.op is Op.STORE:
                build.store(address, value, access)
                continue
            result = build.emit(step.op, Type.I32, *[address, value][: 1 + (step.op is Op.UPDATE)], detail=access)
            if index >= DATA_WORDS:
                build.assign(seen, result)
    build.leave()
    return lower(build.function, Language.OPENCL), {array: place for place, array in arrays.items()}


def compare(seed):
    """Returns how many words race, and how many pairs in different groups are ordered."""
    random = Random(seed)
    steps = random_steps(random)
    program, places = as_program(steps)
    launch = Launch((GROUPS, 1, 1), (GROUP_SIZE, 1, 1), 1, {})
    schedule = random.choice((FAIR, FAIR, FAIR, STEP_BY_STEP, random_schedule(seed)))
    rules = Rules(GROUPS, independent=random.random() < 0.3)

    # Tracing turns the fast path off, so the verdict comes from a second run with the same choices.
    traced, plain = (Machine(program, launch, WIDTH, rules, Policy(schedule.odds, seed)) for _ in range(2))
    regions = range(1, len(program.usages) + 1)
    traced.trace((group, region, offset) for group in range(GROUPS) for region in regions for offset in (0, 4))
    assert traced.run(10**9).stop == plain.run(10**9).stop == Stop.FINISHED

    def number(site):
        return program.sites[site].position.line - 1

    oracle = Oracle(steps, GROUP_SIZE, WIDTH)
    for event in traced.events():
        oracle.access(number(event.site), event.lane)
    for machine in (traced, plain):
        found = set()
        for race in machine.incidents():
            assert race.problem == Problem.RACE
            space, pair = places[program.variable(race.region)]
            word = (space, 2 * pair + race.offset // 4, race.lane // GROUP_SIZE if space is Space.SHARED else None)
            found.add((word, (number(race.site), race.lane), (number(race.other_site), race.other_lane)))
        assert found <= oracle.races, f"seed {seed}"
        assert data_words(found) == data_words(oracle.races), f"seed {seed}"
    return len(data_words(oracle.races)), oracle.ordered_pairs


def data_words(races):
    """A flag's read-modify-writes have seen each other, which the core counts as an order."""
    return {word for word, *_ in races if word[1] < DATA_WORDS}


@pytest.mark.parametrize("batch", range(4))
def test_the_core_agrees_with_vector_clocks(batch):
    racing_words, ordered_pairs = zip(*map(compare, range(150 * batch, 150 * (batch + 1))), strict=True)
    assert 20 < racing_words.count(0) < 130
    assert sum(ordered_pairs) > 100
