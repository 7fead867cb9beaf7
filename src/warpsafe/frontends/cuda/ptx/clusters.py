"""A cluster's barrier, and the addresses of its blocks' shared memory (PTX ISA 9.7.13.3 and 9.7.9.23).

The barrier is a barrier in memory, which the first block holds. Threads that return drop out of it. Odd and even phases
publish through two further words, so that a thread that wakes late does not acquire what others release in the next.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.machine import PEER_STEP, PtxMachine
from warpsafe.frontends.cuda.ptx.memory import ORDERED, atomic_access
from warpsafe.frontends.cuda.ptx.memory_barriers import DROPPING, ONE, ZERO, initial_state, phase_of
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.frontends.opencl.work_items import group_lanes
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Order, Rule, Scope, Space, Sync, Type, Value
from warpsafe.ir.barrier_word import PHASE_MASK
from warpsafe.ir.program import CLUSTER_BARRIER

MEETING = Sync(ORDERED, Scope.SUBGROUP, is_implied=True)
NO_SUCH_RANK = Breach(Rule.ACCESS, "names the block of rank {}, which its cluster does not have")
ARRIVES_TWICE = Breach(Rule.BARRIER_OPERAND, "arrives at the cluster's barrier again, without a wait between")
WAITS_ALONE = Breach(Rule.BARRIER_OPERAND, "waits at the cluster's barrier without having arrived")


def in_block(builder: Builder, machine: PtxMachine, address: Value, rank: Value) -> Value:
    """The same place in the shared memory of that block. It is generic if `address` is."""
    cluster = machine.cluster
    exists = builder.op(Op.ULT, rank, cluster.size(builder))
    builder.require_of(exists, rank, NO_SUCH_RANK)
    is_other = builder.op(Op.AND, exists, builder.op(Op.NE, rank, cluster.rank(builder)))
    peer = builder.select(is_other, builder.op(Op.ADD, rank, 1), Constant(Type.I32, 0))
    steps = builder.resize(builder.op(Op.SUB, peer, machine.peer_of(builder, address)), Type.I64, signed=True)
    return builder.op(Op.ADD, address, builder.op(Op.MUL, steps, PEER_STEP))  # an OFFSET would count as an index


class ClusterBarrier:
    """Each thread counts its arrivals and its waits together, so the count is odd between the two."""

    def __init__(self, builder: Builder, machine: PtxMachine) -> None:
        self._builder = builder
        self._count = machine.private("steps at the cluster's barrier", Type.I64.size)
        word = machine.scratch(CLUSTER_BARRIER, Space.SHARED, 3 * Type.I64.size)
        is_remote = builder.op(Op.NE, machine.cluster.rank(builder), 0)
        self._word = builder.offset(word, builder.resize(is_remote, Type.I32), PEER_STEP)

    def set_up(self, lanes: Value) -> None:
        state = initial_state(self._builder, self._builder.resize(lanes, Type.I64))
        self._builder.emit(Op.CAS, Type.I64, self._word, ZERO, state, detail=_access(Order.RELAXED))

    def arrive(self, order: Order) -> None:
        builder = self._builder
        has_arrived = self._has_arrived()
        builder.forbid(has_arrived, ARRIVES_TWICE)
        with builder.when(builder.op(Op.XOR, has_arrived, 1)):
            with self._as_one() if order else nullcontext():
                self._update(self._channel(), Op.OR, ZERO, order)
            self._update(self._word, Op.STEP_BARRIER, ONE, Order.RELAXED)
            self._advance()

    def wait(self) -> None:
        has_arrived = self._has_arrived()
        self._builder.require(has_arrived, WAITS_ALONE)
        with self._builder.when(has_arrived):
            self._await_phase()
            with self._as_one():
                self._builder.load(Type.I64, self._channel(), _access(Order.ACQUIRE))
            self._advance()

    def leave(self) -> None:
        with self._builder.when(self._has_arrived()):
            self._await_phase()
        self._update(self._word, Op.STEP_BARRIER, Constant(Type.I64, DROPPING), Order.RELAXED)

    @contextmanager
    def _as_one(self) -> Iterator[None]:
        """Of the lanes that run together, one releases or acquires for all. That keeps the core's clocks small."""
        builder = self._builder
        together = builder.query(Op.ACTIVE_MASK)
        builder.effect(Op.MEET, together, detail=MEETING)
        with builder.when(builder.op(Op.EQ, builder.op(Op.CTZ, together), builder.query(Op.LANE_ID))):
            yield
        builder.effect(Op.MEET, together, detail=MEETING)

    def _await_phase(self) -> None:
        builder = self._builder
        phase = self._phase()
        again = builder.new_block()
        after = builder.new_block()
        builder.jump(again)
        builder.block = again
        state = builder.load(Type.I64, self._word, _access(Order.RELAXED))
        age = builder.op(Op.AND, builder.op(Op.SUB, phase_of(builder, state), phase), PHASE_MASK)
        builder.branch(builder.op(Op.EQ, age, 0), again, after)
        builder.block = after

    def _has_arrived(self) -> Value:
        return self._builder.resize(self._builder.load(Type.I64, self._count), Type.BOOL)

    def _phase(self) -> Value:
        return self._builder.op(Op.LSHR, self._builder.load(Type.I64, self._count), 1)

    def _advance(self) -> None:
        self._builder.store(self._count, self._builder.op(Op.ADD, self._builder.load(Type.I64, self._count), 1))

    def _channel(self) -> Value:
        builder = self._builder
        return builder.offset(
            builder.offset(self._word, Type.I64.size), builder.op(Op.AND, self._phase(), 1), Type.I64.size
        )

    def _update(self, word: Value, combine: Op, change: Value, order: Order) -> None:
        self._builder.emit(Op.UPDATE, Type.I64, word, change, detail=replace(_access(order), combine=combine))


def _access(order: Order) -> Access:
    return replace(atomic_access(order, Scope.DEVICE), is_cluster_wide=True, is_barrier=True, is_of_cluster=True)


def cluster_barrier(operation: PtxOperation) -> None:
    machine, start = operation.machine, operation.machine.start
    if CLUSTER_BARRIER not in machine.epilogues:
        lanes = start.op(Op.MUL, start.resize(group_lanes(start), Type.I32), machine.cluster.size(start))
        ClusterBarrier(start, machine).set_up(lanes)
        machine.epilogues[CLUSTER_BARRIER] = lambda builder: ClusterBarrier(builder, machine).leave()
    operation.take("aligned")
    barrier = ClusterBarrier(operation.builder, machine)
    if operation.require("arrive", "wait") == "arrive":
        barrier.arrive(Order.RELAXED if operation.take("relaxed", "release") == "relaxed" else Order.RELEASE)
    else:
        operation.take("acquire")
        barrier.wait()


def _map_address(operation: PtxOperation) -> Sequence[Value]:
    operation.take("shared::cluster")
    return [in_block(operation.builder, operation.machine, *operation.operands(Type.I64, Type.I32))]


def _rank_of(operation: PtxOperation) -> Sequence[Value]:
    operation.take("shared::cluster")
    builder, machine = operation.builder, operation.machine
    own = machine.cluster.rank(builder)
    peer = machine.peer_of(builder, *operation.operands(Type.I64))
    return [builder.select(builder.op(Op.EQ, peer, 0), own, builder.op(Op.SUB, peer, 1))]


INSTRUCTIONS: dict[str, Handler] = {"mapa": _map_address, "getctarank": _rank_of}
