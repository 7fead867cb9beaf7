"""A launch can be compared and written down, and leaves the memory of the next."""

import pickle
from dataclasses import replace

import numpy as np
from support import kernel_of

from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Rules, Stop
from warpsafe.launch import Binding, Launch, Request, arrays, bind
from warpsafe.search import search
from warpsafe.search.forms import forms_of
from warpsafe.targets import find_target

LINK = """
struct Pair { int a; float b; };
__global__ void k(int **rows, int *data, int *other, Pair *pairs, int *unsized, int step) {
    if (step == 0) rows[threadIdx.x] = data + 2 * threadIdx.x;
    else rows[threadIdx.x][1] += step;
}"""
COPY = "kernel void k(global int *to, global const int *of) { to[get_global_id(0)] = of[get_global_id(0)] + 1; }"
DEVICE = 0x7F0012340000  # as a driver would give it


def linked(kernel, **more):
    pairs = np.zeros(2, [("a", "i4"), ("b", "f4", (1,))])
    args = {"rows": "[int[2],&data,null,&other]", "data": "int[8]:iota", "other": "&data[4]", "pairs": pairs, "step": 0}
    return bind(kernel, Request((1,), (4,), args | more))


def left_by(kernel, launch):
    machine = Machine(forms_of(kernel, launch).program(), launch, 32, Rules(1), Policy({}))
    assert machine.run(10**8).stop == Stop.FINISHED
    assert not machine.incidents()
    return machine.memory()


def faults(kernel, launch):
    (outcome,) = search(kernel, launch, [find_target("H100").traits(kernel.language)]).outcomes
    return [(fault.cause, *(mark.place for mark in fault.marks)) for fault in outcome.faults]


def test_launches_of_two_compilations_are_equal():
    first, second = (linked(kernel_of(LINK, "cuda")) for _ in range(2))
    assert (first, hash(first)) == (second, hash(second))
    kernel = kernel_of(LINK, "cuda")
    others = [linked(kernel, step=1), linked(kernel, other="&data[5]"), replace(first, global_offset=(1, 0, 0))]
    assert first not in others


def test_a_launch_survives_pickle():
    kernel = kernel_of(LINK, "cuda")
    launch = linked(kernel)
    assert b"warpsafe.ir" not in pickle.dumps(launch)
    copy = pickle.loads(pickle.dumps(launch))
    assert copy == launch
    assert replace(copy, memory=left_by(kernel, copy)) == replace(launch, memory=left_by(kernel, launch)) != launch


def test_the_addresses_that_one_launch_stores_serve_the_next():
    kernel = kernel_of(LINK, "cuda")
    first = linked(kernel, rows="ulong[4]")
    step = next(variable for variable in kernel.arguments if variable.name == "step")
    second = replace(first, memory=left_by(kernel, first)).holding({step: np.int32([10]).view(np.uint8)})
    assert arrays(kernel, second, left_by(kernel, second))["data"].tolist() == [0, 11, 2, 13, 4, 15, 6, 17]
    assert first == linked(kernel, rows="ulong[4]")


def test_a_binding_with_a_size_has_its_own_bounds():
    kernel = kernel_of(COPY)

    def found(to, of, offset=0):
        bindings = {"to": Binding(DEVICE, *to), "of": Binding(DEVICE, *of)}
        return faults(
            kernel, Launch((1, 1, 1), (8, 1, 1), 1, {DEVICE: np.zeros(96, np.uint8)}, bindings, (offset, 0, 0))
        )

    assert found((0, 32), (32, 32)) == found((64, None), (0, 32)) == found((0, None), (0, None), 16) == []
    assert found((0, 28), (32, 32)) == [("past-the-end", "to[7]")]
    assert found((0, 36), (36, 32), 1) == [("past-the-end", "of[8]")]
    assert found((32, 32), (64, None), -1)[0] == ("before-the-start", "to[-1]")


def test_allocations_that_touch_are_told_apart_and_named_by_their_pointers():
    kernel = kernel_of(
        "__global__ void k(int **rows, int n) { rows[blockIdx.x][int(threadIdx.x) * n] = blockIdx.x; }", "cuda"
    )

    def found(*starts, n=1):
        memory = {DEVICE + at: np.zeros(32, np.uint8) for at in (0, 32, 512)}
        memory[DEVICE + 1024] = np.uint64([DEVICE + at for at in starts]).view(np.uint8)
        args = {"rows": Binding(DEVICE + 1024), "n": n}
        return faults(kernel, bind(kernel, Request((len(starts),), (8,), args, memory=memory)))

    assert found(0, 32, 512) == []
    assert found(0, 516) == [("past-the-end", "rows[1][7]")]
    assert found(512, n=-1) == [("before-the-start", "rows[0][-1]")]
    assert [cause for cause, *_ in found(32, 0, 32)] == ["unsynchronized"]
    assert [cause for cause, *_ in found(2**40)] == ["wild-pointer"]


def test_a_long_chain_of_allocations_is_followed_to_its_end():
    source = """struct Node { Node *next; int *last; };
        __global__ void k(Node *node) { while (node->next) node = node->next; *node->last = threadIdx.x; }"""
    kernel, length = kernel_of(source, "cuda"), 300
    nodes = [[DEVICE + 256 * index, 0] for index in range(1, length)] + [[0, DEVICE + 256 * length], [0]]
    memory = {DEVICE + 256 * index: np.uint64(words).view(np.uint8) for index, words in enumerate(nodes)}
    launch = bind(kernel, Request((1,), (2,), {"node": Binding(DEVICE)}, memory=memory))
    assert [cause for cause, *_ in faults(kernel, launch)] == ["unsynchronized"]


def test_the_global_offset_moves_the_ids_of_one_compiled_kernel():
    kernel = kernel_of("""kernel void k(global ulong *out, int axis) {
        out[0] = get_global_id(1), out[1] = get_global_offset(axis), out[2] = get_global_id(axis + 1);
        out[3] = get_global_linear_id() + get_group_id(1) + get_global_offset(axis + 3);
    }""")
    for offset in ((0, 0, 0), (5, 2**33, 0)):
        launch = bind(kernel, Request((1, 1), (1, 1), {"out": "ulong[4]", "axis": 0}, global_offset=offset))
        assert arrays(kernel, launch, left_by(kernel, launch))["out"].tolist() == [offset[1], offset[0], offset[1], 0]


def test_arguments_with_one_name_are_two_allocations():
    source = """__device__ void put(int x) { extern __shared__ int data[]; data[threadIdx.x] = x; }
        __global__ void k(int *data) { put(data[0]); }"""
    kernel = kernel_of(source, "cuda")
    assert faults(kernel, bind(kernel, Request((2,), (8,)))) == []
