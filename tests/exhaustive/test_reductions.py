"""On random programs, the reduced search agrees with the unreduced one, and the axioms allow all that it finds."""

from random import Random

import pytest

from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.launch import Request, bind
from warpsafe.search.axioms.executions import Executions
from warpsafe.search.axioms.opencl import OpenCL
from warpsafe.search.exhaustive import space
from warpsafe.search.exhaustive.graph import Judge, Model, StateGraph
from warpsafe.search.exhaustive.progress import Hangs
from warpsafe.search.exhaustive.space.views import Lag
from warpsafe.search.forms import Forms
from warpsafe.search.world import World

PRELUDE = """
#define AT(i) (global atomic_int *)w + (i)
#define FENCE(order, scope) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_##order, memory_scope_##scope)
#define GET(i, order) atomic_load_explicit(AT(i), memory_order_##order)
#define PUT(i, v, order) atomic_store_explicit(AT(i), v, memory_order_##order)
"""
PROGRAMS, CROWDS = 40, 24
BUDGET = 10**10


def atomic(random):
    word, value = random.randrange(2), random.choice(["1", "2", "0", "r + 1"])
    return random.choice(
        [
            f"r = GET({word}, {random.choice(['relaxed', 'acquire'])});",
            f"r = 3 * r + GET({word}, relaxed);",
            f"PUT({word}, {value}, {random.choice(['relaxed', 'release'])});",
            f"r = atomic_xchg(w + {word}, {value});",
            f"r = atomic_cmpxchg(w + {word}, 0, {value});",
            f"atomic_add(w + {word}, 1);",
            f"FENCE({random.choice(['acq_rel', 'seq_cst'])}, device);",
        ]
    )


def statement(random):
    word, scope = random.randrange(2), random.choice(["device", "device", "device", "work_group"])
    release, acquire = (f"FENCE({order}, {scope});" * (random.random() < 0.9) for order in ("release", "acquire"))
    plain = random.choice(["data[0] += 1;", "r += data[0];", "data[1] = 7;"])
    return random.choice(
        [
            atomic(random),
            atomic(random),
            f"while (GET({word}, relaxed) == {random.choice([0, 0, 1])}) {{}}",
            f"{plain} {release} PUT({word}, 1, relaxed);",
            f"if (GET({word}, relaxed)) {{ {acquire} {plain} }}",
            f"while (atomic_xchg(w + 2, 1)) {{}} {acquire} {plain} {release} atomic_xchg(w + 2, 0);",
            f"if (!atomic_cmpxchg(w + 2, 0, 1)) {{ {acquire} {plain} {release} atomic_xchg(w + 2, 0); }}",
        ]
    )


def kernel(index, random, part):
    if random.random() < 0.3:  # lanes that cannot be told apart
        body = "".join(part(random) for _ in range(2)) + "atomic_add(out, r);"
    else:
        roles = ["".join(part(random) for _ in range(random.randint(1, 2))) for _ in range(3)]
        sides = [f"if (me == {lane}) {{ {role} }}" for lane, role in enumerate(roles)]
        sides.insert(random.randrange(3), "barrier(CLK_GLOBAL_MEM_FENCE);" * (random.random() < 0.2))
        body = f"int me = get_global_id(0); {' '.join(sides)} out[me] = r;"
    return f"kernel void k{index}(global int *w, global int *data, global int *out) {{ int r = 0; {body} }}\n"


def crowd(index, random):
    """All lanes run the same code. Only some subgroup operations, and an index, tell them apart."""
    swap = f"atomic_cmpxchg(w, {random.randrange(2)}, {random.choice(['1', '2', 'r + 1'])})"
    first = random.choice([f"r = atomic_cmpxchg(w, 0, {random.choice('12')});", "r = atomic_inc(w);"])
    second = random.choice([f"r += {swap};", "r += GET(0, relaxed);", f"while (sub_group_all({swap} == 2)) {{}}", ""])
    symmetric = ["any(r == 1)", "all(r)", "reduce_add(r)", "reduce_max(r)"]
    shared = random.choice([*symmetric, "broadcast(r, 0)", "scan_inclusive_add(r)"])
    last = random.choice(["atomic_add(out, r * r);", "atomic_add(out, r * r);", "out[get_global_id(0)] = r;"])
    body = f"int r; {first} {second} r += 4 * sub_group_{shared}; {last}"
    return f"kernel void k{index}(global int *w, global int *out) {{ {body} }}\n"


def programs(seed, part):
    random = Random(seed)
    texts = [kernel(index, random, part) for index in range(PROGRAMS)]
    for text, each in zip(texts, read_kernels(Source("random.cl", (PRELUDE + "".join(texts)).encode())), strict=True):
        groups, size = random.choice([(3, 1), (1, 3), (2, 2)] if "me" in text.split() else [(3, 1), (1, 3)])
        launch = bind(each, Request((groups,), (size,), {"w": "int[3]", "data": "int[2]", "out": "int[4]"}))
        model = Model(random.choice([1, 2, 4]), groups, independent=random.random() < 0.5, lag=random.choice(list(Lag)))
        yield text, Forms(each).program(), launch, model


def contents(memories):
    return {b"".join(data.tobytes() for data in memory.values()) for memory in memories}


def judgement(graph):
    assert graph.failure or graph.is_complete
    return "fails" if graph.failure else (contents(graph.outcomes()), Hangs(graph).ending_models())


@pytest.mark.parametrize("seed", range(2))
def test_reductions_lose_nothing(seed):
    verdicts, saved = [], 0
    for text, program, launch, model in programs(seed, statement):
        reduced, full = (
            StateGraph(program, launch, model, Judge(bool), reduces=each).explore(BUDGET) for each in (True, False)
        )
        verdicts.append(judgement(reduced))
        assert verdicts[-1] == judgement(full), (text, launch.groups, model)
        saved += len(full.states) - len(reduced.states)
    assert PROGRAMS / 20 < verdicts.count("fails") < PROGRAMS * 7 / 8
    assert saved > 0


def test_lanes_that_are_alike_or_only_read_need_not_go_in_every_order():
    random = Random(0)
    texts = [crowd(index, random) for index in range(CROWDS)]
    saved = 0
    for text, each in zip(texts, read_kernels(Source("random.cl", (PRELUDE + "".join(texts)).encode())), strict=True):
        groups, size, independent = random.choice([(1, 3, False), (1, 3, False), (1, 3, True), (2, 2, False)])
        launch = bind(each, Request((groups,), (size,), {"w": "int[3]", "out": "int[4]"}))
        model = Model(4, groups, independent, lag=Lag.OTHER_LANES)
        program = Forms(each).program()
        reduced, full = (
            StateGraph(program, launch, model, Judge(bool), reduces=each).explore(BUDGET) for each in (True, False)
        )
        assert judgement(reduced) == judgement(full), (text, launch.groups, model)
        saved += len(full.states) > 2 * len(reduced.states)
    assert saved > CROWDS / 4


def test_the_build_compiles_the_state_space():
    assert space.IS_COMPILED


def test_the_axioms_allow_every_outcome_of_the_views():
    small = [each for each in programs(2, atomic) if each[2].work_items == 3 and "me ==" in each[0]]
    assert len(small) > 12
    for text, program, launch, model in small:
        graph = StateGraph(program, launch, model, Judge(bool)).explore(BUDGET)
        executions = Executions(World(program, launch, model.width, True, ()), OpenCL, [])
        endings = [cells for run, judged in executions.all(10**5) for cells in executions.endings(run, judged)]
        assert contents(graph.outcomes()) <= contents(map(executions.world.memory, endings)), text
