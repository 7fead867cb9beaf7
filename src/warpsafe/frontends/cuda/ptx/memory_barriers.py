"""`mbarrier`, the barrier in shared memory behind `cuda::barrier`. It is one word, laid out as `BarrierWord` says."""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.cuda.ptx.memory import ORDERS, address, atomic_access
from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.ir import Access, Breach, Builder, Constant, Op, Order, Rule, Scope, Space, Type, UncheckedRule, Value
from warpsafe.ir.barrier_word import PHASE_MASK, SEAL
from warpsafe.ir.ops import BarrierWord, Queue

MAX_COUNT = (1 << BarrierWord.WIDE_COUNT) - 1
MAX_NARROW_COUNT = (1 << BarrierWord.NARROW_COUNT) - 1
DROPPING = 1 << BarrierWord.WIDE_COUNT | 1  # the change by one that arrives for the last time
IS_WIDE = 1 << BarrierWord.IS_WIDE_AT
IS_SEEN = 1 << BarrierWord.IS_SEEN_AT
ZERO, ONE = Constant(Type.I64, 0), Constant(Type.I64, 1)
# With the fewest operands of each.
KINDS = dict.fromkeys(("arrive", "arrive_drop", "inval", "pending_count"), 1)
KINDS |= dict.fromkeys(("init", "test_wait", "try_wait", "expect_tx", "complete_tx"), 2)


class MemoryBarrier:
    """Once a barrier is found not to be one, nothing else is held against it, and no wait for it hangs."""

    def __init__(self, builder: Builder, machine: PtxMachine, word: Value) -> None:
        self._builder = builder
        self._machine = machine
        self._word = word

    def initialize(self, count: Value) -> None:
        builder = self._builder
        old = builder.load(Type.I64, self._word, Access(unchecked=True))
        self._forbid(self._is_valid(old), "initializes a barrier again without invalidating it")
        is_allowed = builder.op(Op.ULT, builder.op(Op.SUB, count, 1), MAX_COUNT)
        clause = f"initializes a barrier with a count of {{}}, which is not from 1 to {MAX_COUNT:,}"
        builder.require_of(is_allowed, builder.resize(count, Type.I32), Breach(Rule.BARRIER_OPERAND, clause))
        self._require_own("initializes")
        state = initial_state(builder, builder.op(Op.AND, count, MAX_COUNT))
        builder.store(self._word, state, Access(within=Space.SHARED, is_barrier=True))

    def invalidate(self) -> None:
        """It is an atomic, since libcu++'s pipeline lets one lane do it for others that it is not ordered after."""
        self._require_valid(self._update(Op.AND, ZERO, Order.RELAXED))

    def arrive(
        self, count: Value, order: Order, expected: Value = ZERO, *, drops: bool = False, may_complete: bool = True
    ) -> Value:
        """`expected` are the bytes that the phase is to await besides."""
        builder = self._builder
        change = builder.op(Op.MUL, builder.op(Op.AND, count, MAX_COUNT), DROPPING if drops else 1)
        old = self._step(change, expected, order)
        is_valid = self._require_valid(old)
        pending = pending_count(builder, old)
        is_unseen = builder.op(Op.EQ, builder.op(Op.AND, old, IS_SEEN), 0)
        is_open = builder.op(Op.NE, pending, 0)
        is_larger = builder.op(Op.ULT, pending, count)
        rules = {
            "arrives at a barrier with a larger count than is pending": builder.op(Op.AND, is_open, is_larger),
            "arrives at a barrier whose last phase expected other bytes than its copies brought": builder.op(
                Op.XOR, is_open, 1
            ),
            "arrives at a barrier's next phase before any lane has seen the last one end": is_unseen,
        }
        if not may_complete:
            rules["ends a barrier's phase with `noComplete`"] = builder.op(Op.EQ, pending, count)
        for clause, is_broken in rules.items():
            self._forbid(builder.op(Op.AND, is_valid, is_broken), clause)
        return old

    def test(self, awaited: Value, order: Order, *, is_parity: bool) -> Value:
        """Whether the phase has ended that `awaited` names: by its parity, or as the state that an arrival gave."""
        builder = self._builder
        self._require_own("waits at")
        state = self._load()
        is_valid = self._require_valid(state)
        if is_parity:
            clause = "waits at a barrier for a parity of {}, which is not 0 or 1"
            builder.effect(
                Op.REQUIRE_BELOW, awaited, Constant(Type.I64, 2), detail=Breach(Rule.BARRIER_OPERAND, clause)
            )
        else:
            awaited = self._phase(awaited)
        age = builder.op(Op.AND, builder.op(Op.SUB, self._phase(state), awaited), PHASE_MASK)
        if not is_parity:
            is_stale = builder.op(Op.AND, is_valid, builder.op(Op.ULT, ONE, age))
            self._forbid(is_stale, "waits at a barrier with a token that is not from its present phase or the last")
        has_ended = builder.resize(age, Type.BOOL) if is_parity else builder.op(Op.NE, age, 0)
        with builder.when(has_ended):
            parity = builder.op(Op.AND, awaited, 1)
            change = builder.op(Op.OR, builder.op(Op.SHL, parity, BarrierWord.PHASE_AT), IS_SEEN)
            self._update(Op.STEP_BARRIER, change, order)
            builder.effect(Op.SETTLE_COPIES, builder.offset(self._word, parity))
        return builder.op(Op.OR, has_ended, builder.op(Op.XOR, is_valid, 1))

    def note_narrow_scopes(self, *, is_cluster_wide: bool) -> None:
        """Of an arrival. At another block's barrier, PTX wants the cluster's scope on it and on the wait.

        Libraries leave that out, so the barrier orders the cluster all the same; see `passes.prepare`.
        """
        builder, machine = self._builder, self._machine
        is_remote = builder.op(Op.NE, machine.peer_of(builder, self._word), 0)
        is_wide_enough = builder.op(Op.AND, machine.waits_for_cluster(builder), is_cluster_wide)
        is_narrow = builder.op(Op.XOR, is_wide_enough, 1)
        builder.forbid(builder.op(Op.AND, is_remote, is_narrow), UncheckedRule.CLUSTER_SCOPE.breach)

    def track_copies(self, *, is_counted: bool) -> None:
        """The lane's copies so far end with the present phase."""
        builder = self._builder
        parity = builder.op(Op.AND, self._phase(self._load()), 1)
        builder.effect(Op.TIE_COPIES, builder.offset(self._word, parity))
        if is_counted:
            self.arrive(ONE, Order.RELEASE)
        else:
            self._require_valid(self._update(Op.STEP_BARRIER, ZERO, Order.RELEASE))

    def expect(self, count: Value) -> None:
        """So many more bytes, or fewer."""
        self._require_valid(self._step(ZERO, count, Order.RELAXED))

    def deliver(self, count: Value, target: Value) -> None:
        """The lane's signalled copy has brought so many bytes to `target`. It ends with the present phase."""
        builder, machine = self._builder, self._machine
        is_apart = builder.op(Op.NE, *(machine.peer_of(builder, each) for each in (self._word, target)))
        self._forbid(is_apart, "names a barrier in another block than the one that it copies to")
        parity = builder.op(Op.AND, self._phase(self._load()), 1)
        builder.effect(Op.PASS_COPIES, builder.offset(self._word, parity), detail=Queue.SIGNALLED)
        self._require_valid(self._step(ZERO, builder.op(Op.SUB, ZERO, builder.resize(count, Type.I64)), Order.RELEASE))

    def _step(self, change: Value, more_bytes: Value, order: Order) -> Value:
        builder = self._builder
        if more_bytes == ZERO:
            return self._update(Op.STEP_BARRIER, change, order)
        change = builder.op(Op.OR, change, builder.op(Op.SHL, more_bytes, BarrierWord.MORE_BYTES_AT))
        old = self._update(Op.STEP_BARRIER, change, order)
        is_wide = builder.op(Op.AND, self._is_valid(old), _is_wide(builder, old))
        self._forbid(is_wide, f"counts bytes at a barrier of over {MAX_NARROW_COUNT:,} arrivals, which is not modelled")
        return old

    def _require_own(self, verb: str) -> None:
        is_remote = self._builder.op(Op.NE, self._machine.peer_of(self._builder, self._word), 0)
        self._forbid(is_remote, f"{verb} a barrier in another block, where it may only arrive")

    def _load(self) -> Value:
        return self._builder.load(Type.I64, self._word, _access(Order.RELAXED))

    def _update(self, combine: Op, change: Value, order: Order) -> Value:
        access = replace(_access(order), combine=combine)
        return self._builder.emit(Op.UPDATE, Type.I64, self._word, change, detail=access)

    def _phase(self, state: Value) -> Value:
        return phase_of(self._builder, state)

    def _is_valid(self, state: Value) -> Value:
        return self._builder.op(Op.EQ, self._builder.op(Op.LSHR, state, BarrierWord.SEAL_AT), SEAL)

    def _require_valid(self, state: Value) -> Value:
        clause = "uses a barrier that is not initialized, or was invalidated or overwritten"
        is_valid = self._is_valid(state)
        self._builder.require(is_valid, Breach(Rule.BARRIER_OPERAND, clause))
        return is_valid

    def _forbid(self, condition: Value, clause: str) -> None:
        self._builder.forbid(condition, Breach(Rule.BARRIER_OPERAND, clause))


def _access(order: Order) -> Access:
    return replace(atomic_access(order, Scope.WORKGROUP), within=Space.SHARED, is_barrier=True)


def initial_state(builder: Builder, count: Value) -> Value:
    narrow = builder.op(Op.MUL, count, MAX_NARROW_COUNT + 2)
    wide = builder.op(Op.OR, builder.op(Op.MUL, count, MAX_COUNT + 2), IS_WIDE)
    counts = builder.select(builder.op(Op.ULE, count, MAX_NARROW_COUNT), narrow, wide)
    return builder.op(Op.OR, counts, SEAL << BarrierWord.SEAL_AT | IS_SEEN)


def phase_of(builder: Builder, state: Value) -> Value:
    """In the bits of PHASE_MASK."""
    return builder.op(Op.LSHR, state, BarrierWord.PHASE_AT)


def _is_wide(builder: Builder, state: Value) -> Value:
    return builder.op(Op.NE, builder.op(Op.AND, state, IS_WIDE), 0)


def pending_count(builder: Builder, state: Value) -> Value:
    masks = Constant(Type.I64, MAX_COUNT), Constant(Type.I64, MAX_NARROW_COUNT)
    return builder.op(Op.AND, state, builder.select(_is_wide(builder, state), *masks))


def _memory_barrier(operation: PtxOperation) -> Sequence[Value]:
    builder = operation.builder
    kind = operation.require(*KINDS)
    expects = kind.startswith("arrive") and bool(operation.take("expect_tx"))
    if not KINDS[kind] + expects <= len(operation.sources) <= 3:
        raise operation.refusal()
    word, *operands = operation.operands(*[Type.I64] * len(operation.sources))
    if kind == "pending_count":
        return [pending_count(builder, word)]
    is_cluster_wide = operation.take("cta", "cluster") == "cluster"
    barrier = MemoryBarrier(builder, operation.machine, address(operation, word))
    number = builder.op(Op.AND, operands[0], Type.I32.mask) if operands else ONE
    if kind == "init":
        barrier.initialize(number)
        return []
    if kind == "inval":
        barrier.invalidate()
        return []
    if kind.endswith("_tx"):
        operation.take("relaxed")
        barrier.expect(number if kind == "expect_tx" else builder.op(Op.SUB, ZERO, number))
        return []
    default = "acquire" if kind.endswith("wait") else "release"
    order = ORDERS[operation.take(default, "relaxed") or default]
    if kind.startswith("arrive"):
        if order:
            barrier.note_narrow_scopes(is_cluster_wide=is_cluster_wide)
        count, expected = (ONE, number) if expects else (number, ZERO)
        may_complete = not operation.take("noComplete")
        return [barrier.arrive(count, order, expected, drops=kind != "arrive", may_complete=may_complete)]
    operation.machine.has_cluster_waits |= is_cluster_wide
    is_parity = bool(operation.take("parity"))
    return [barrier.test(number if is_parity else operands[0], order, is_parity=is_parity)]


INSTRUCTIONS: dict[str, Handler] = {"mbarrier": _memory_barrier}
