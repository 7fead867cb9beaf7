"""Finds a `simdgroup_barrier` that some threads of a SIMD-group skip (Metal Shading Language, 6.9.1).

A thread that has returned is ignored, so the threads at one barrier after another can only get fewer. Each thread keeps
who was with it at its last `simdgroup_barrier`, and the next barrier of either kind must bring nobody else.
"""

from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.ir import Address, Breach, Builder, Constant, Function, Op, Rule, Space, Type, Value, Variable

BALLOT_WORDS = 4
SKIPPED = Breach(
    Rule.WHOLE_SUBGROUP_BARRIER, "meets threads of its SIMD-group that skipped the `simdgroup_barrier` on line {}"
)


class Attendance:
    """Of one kernel."""

    def __init__(self) -> None:
        self._record = Variable(
            "the last simdgroup_barrier", Space.PRIVATE, (BALLOT_WORDS + 1) * Type.I32.size, checked=False
        )
        self._line = self._word(BALLOT_WORDS)
        self._check = Function("attendance")
        self._is_needed = False

    def at_barrier(self, builder: Builder, *, is_of_simdgroup: bool) -> None:
        builder.call(self._check, [], [])
        if is_of_simdgroup:
            self._is_needed = True
            builder.store(self._line, Constant(Type.I32, builder.position.line))
            for word in range(BALLOT_WORDS):
                builder.store(self._word(word), builder.op(Op.XOR, _present(builder, word), -1))

    def finish(self) -> None:
        """A kernel with no `simdgroup_barrier` must not come to depend on its subgroups."""
        builder = Builder(self._check, LIBRARY)
        if self._is_needed:
            newcomers: Value = Constant(Type.I32, 0)
            for word in range(BALLOT_WORDS):
                were_absent = builder.load(Type.I32, self._word(word))
                newcomers = builder.op(Op.OR, newcomers, builder.op(Op.AND, _present(builder, word), were_absent))
            builder.require_of(builder.op(Op.EQ, newcomers, 0), builder.load(Type.I32, self._line), SKIPPED)
        builder.leave()

    def _word(self, index: int) -> Address:
        return Address(self._record, index * Type.I32.size)


def _present(builder: Builder, word: int) -> Value:
    return builder.emit(Op.BALLOT, Type.I32, Constant(Type.BOOL, 1), Constant(Type.I32, word))
