"""Threads change nothing but the speed: a launch ends alike on several and on one, or is refused to them."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from engine.random_programs import GROUP_SIZES, Writer
from support import kernel_of

from warpsafe.engine import machine, threads
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Rules, Spread, Stop
from warpsafe.engine.threads import InterferenceError, ThreadedMachine, can_use_threads
from warpsafe.ir import Space
from warpsafe.launch import Binding, Launch, Request, bind
from warpsafe.launch.memory import free_addresses
from warpsafe.search import Options, search
from warpsafe.search.forms import forms_of
from warpsafe.search.schedules import FAIR, REVERSED, STEP_BY_STEP
from warpsafe.targets import find_target

GROUPS = 4


@pytest.fixture
def every_launch_is_large(monkeypatch):
    monkeypatch.setattr(machine, "CHUNK_STEPS", 1)
    monkeypatch.setattr(threads, "FEWEST_SHARED_STEPS", 0)


def outcome(machine, budget=10**7):
    ending = machine.run(budget)
    reached = {site: spread & ~Spread.TRIPS for site, spread in machine.reached_sites().items()}
    memory = [contents.tobytes() for contents in machine.memory().values()]
    return ending._replace(cycle_writes=False), machine.incidents(), reached, machine.overruns(), memory


@pytest.mark.usefixtures("every_launch_is_large")
def test_random_programs_end_alike():
    seen = Counter()
    for seed in range(250):
        random = Random(seed)
        writer = Writer(random)
        program = writer.program()
        buffers = [each for each in (*writer.arrays, writer.results) if each.space is Space.GLOBAL]
        addresses = dict(zip(buffers, free_addresses(()), strict=False))
        memory = {
            address: np.zeros(each.size * (1 + (each is writer.results)), np.uint8)
            for each, address in addresses.items()
        }
        bindings = {each.key: Binding(address) for each, address in addresses.items()}
        launch = Launch((GROUPS, 1, 1), random.choice(GROUP_SIZES), 3, memory, bindings)
        rules = Rules(random.choice((1, 2)), independent=random.random() < 0.3)
        policy = Policy(random.choice((FAIR, REVERSED, STEP_BY_STEP)).odds, seed, hostile_steps=random.choice((0, 500)))
        parts = program, launch, random.choice((8, 32, 64)), rules, policy
        if not can_use_threads(program, launch, rules, policy):
            continue
        threaded = ThreadedMachine(*parts, random.choice((2, 3)))
        try:
            found = outcome(threaded)
        except InterferenceError:
            seen["interference"] += 1
            continue
        assert found == outcome(Machine(*parts)), f"seed {seed}"
        if threaded._helpers:
            seen["with incidents" if found[1] else "clean"] += 1
    assert min(seen[name] for name in ("interference", "with incidents", "clean")) > 10, seen


MEETING = """
kernel void meet(global int *own, global int *sums, global int *least, global uint *most, global int *bits,
                 global int *word, int way, int first, int second) {
    int i = get_global_id(0), group = get_group_id(0);
    own[i] = i;
    atomic_add(sums + i % 3, i);
    atomic_sub(sums, 2);
    atomic_min(least, 100 - i);
    atomic_max(most, 100 - i);
    atomic_xor(bits, i * i);
    if (get_local_id(0) != 0) return;
    if (group == first) word[0] = 1;
    if (group == second && way == 1) word[0] = 2;
    if (group == second && way == 2) own[i] = word[0];
    if (group == second && way == 3) own[i] = atomic_inc(word);
}
"""


def meeting(way=0, first=0, second=0):
    kernel = kernel_of(MEETING)
    buffers = {"own": "int[256]", "sums": "int[3]:7", "least": "int[1]:5", "most": "uint[1]:5", "bits": "int[1]:9"}
    arguments = buffers | {"word": "int[1]", "way": way, "first": first, "second": second}
    return kernel, bind(kernel, Request((8,), (32,), arguments))


def parts_of(kernel, launch):
    return forms_of(kernel, launch).program(), launch, 32, Rules(8), Policy({}, hostile_steps=0)


@pytest.mark.usefixtures("every_launch_is_large")
def test_counters_are_combined_and_the_budget_is_for_all_threads():
    parts = parts_of(*meeting())
    threaded = ThreadedMachine(*parts, 3)
    assert outcome(threaded) == outcome(Machine(*parts))
    assert len(threaded._helpers) == 2
    with pytest.raises(InterferenceError):
        ThreadedMachine(*parts, 3).run(threaded.steps - 100)
    assert Machine(*parts).run(threaded.steps - 100).stop == Stop.PAUSED


@pytest.mark.usefixtures("every_launch_is_large")
@pytest.mark.parametrize("way", [1, 2, 3])
def test_a_race_between_two_threads_is_left_to_one(way):
    for first, second in ((0, 7), (7, 0), (4, 7)):
        with pytest.raises(InterferenceError):
            ThreadedMachine(*parts_of(*meeting(way, first, second)), 3).run(10**7)


def test_a_search_reports_such_a_race(monkeypatch, every_launch_is_large):
    monkeypatch.setattr("warpsafe.search.scenario.Policy", lambda *words: Policy(*words, hostile_steps=0))
    kernel, launch = meeting(2, 7, 0)
    targets = [find_target("amd-gcn").traits(kernel.language)]
    one, several = (search(kernel, launch, targets, Options(schedules=1, threads=count)) for count in (1, 3))
    assert one.outcomes == several.outcomes
    assert one.outcomes[0].faults
