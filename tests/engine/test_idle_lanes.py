"""The core computes idle lanes too, on whatever their registers hold. That must not show."""

import numpy as np
import pytest

from warpsafe.engine.lowering import lower
from warpsafe.engine.machine import Machine, Policy
from warpsafe.engine.records import Rules, Stop
from warpsafe.ir import Address, Builder, Constant, Function, Language, Op, Position, Space, Type, Variable
from warpsafe.launch import Launch


@pytest.mark.parametrize(("op", "expected"), [(Op.SDIV, [0, 0, 0, 1]), (Op.SREM, [0, 1, 0, 0])])
def test_a_wide_number_left_in_an_idle_lane_is_no_divisor_of_zero(op, expected):
    out = Variable("out", Space.GLOBAL, 16, initial=b"")
    build = Builder(Function("divide"), Position("divide", 1))
    lane = build.query(Op.LOCAL_ID, 0)
    with build.when(build.op(Op.ULT, lane, 4)):  # leaves 2 ** 32 in the rows that are used again below
        wide = [build.op(Op.MOVE, Constant(Type.I64, 1 << 32)) for _ in range(4)]
        for each in wide:
            build.op(Op.MOVE, each)
    with build.when(build.emit(Op.ZEXT, Type.BOOL, lane)):
        quotient = build.op(op, lane, build.op(Op.OR, build.op(Op.MOVE, lane), 2))
        build.store(build.offset(Address(out), lane, 4), quotient)
    build.leave()
    machine = Machine(
        lower(build.function, Language.OPENCL), Launch((1, 1, 1), (4, 1, 1), 1, {}), 4, Rules(1), Policy({})
    )
    assert machine.run(10**6).stop == Stop.FINISHED
    assert machine._tables.regions.contents[out].view(np.int32).tolist() == expected
