"""The operations that tell a lane where it is."""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i64, u64
    from warpsafe.engine.core.shapes import covers, fit, is_rectangle
    from warpsafe.engine.core.state import RunState
    from warpsafe.engine.layouts import RowShape
    from warpsafe.engine.records import Code
    from warpsafe.ir.ops import Op

# The kinds of number that differ within a subgroup. The first three are the axes of the local id.
LOCAL_INDEX: int = 3
LANE_ID: int = 4
KINDS: int = 5


class LaneIds:
    state: RunState
    numbers: pointer[u64]  # for each kind, of each lane of a group
    shapes: pointer[RowShape]  # for each kind, of each subgroup

    def __init__(self, state: RunState) -> None:
        self.state = state
        self.numbers = cast(pointer[u64], calloc(KINDS * self.state.group_size, sizeof(u64)))
        self.shapes = cast(pointer[RowShape], calloc(KINDS * self.state.subgroup_count, sizeof(RowShape)))
        if self.numbers == NULL or self.shapes == NULL:
            raise MemoryError
        for kind in range(KINDS):
            self._number_lanes(kind)

    def __dealloc__(self) -> None:
        free(self.numbers)
        free(self.shapes)

    def _number_lanes(self, kind: int) -> None:
        state = self.state
        indices = cast(pointer[i64], state.setup.local_indices)
        numbers = self.numbers + kind * state.group_size
        for lane in range(state.group_size):
            if kind < LOCAL_INDEX:
                numbers[lane] = _coordinate(indices[lane], state.geometry, kind)
            else:
                numbers[lane] = lane % state.width if kind == LANE_ID else indices[lane]
        if state.has_shapes:
            for index in range(state.subgroup_count):
                count = min(state.width, state.group_size - index * state.width)
                fit(state, self.shapes + kind * state.subgroup_count + index, numbers + index * state.width, count)

    def run(self, code: pointer[Code]) -> None:
        state, op, axis = self.state, code.op, self.state.shape(code.a).base
        if op == Op.LOCAL_ID:
            self._give_each(code.result, axis)
        elif op in (Op.LOCAL_INDEX, Op.LANE_ID):
            self._give_each(code.result, LOCAL_INDEX if op == Op.LOCAL_INDEX else LANE_ID)
        elif is_rectangle(state):
            state.put_shape(code.result, self._uniform(op, axis), 0, 0)
        else:
            row, value = state.result_row(code.result), self._uniform(op, axis)
            for k in range(state.count):
                row[state.active[k]] = value

    def _give_each(self, register: int, kind: int) -> None:
        state = self.state
        shape = self.shapes + kind * state.subgroup_count + state.subgroup_index
        if is_rectangle(state) and covers(state, shape):
            state.put_shape(register, shape.base, shape.step, shape.jump)
            return
        numbers = self.numbers + kind * state.group_size + state.first_lane
        row = state.result_row(register)
        for k in range(state.count):
            row[state.active[k]] = numbers[state.active[k]]

    def _uniform(self, op: int, axis: int) -> int:
        state = self.state
        if op == Op.GROUP_ID:
            return _coordinate(state.group.number, state.geometry + 3, axis)
        if op in (Op.GROUP_SIZE, Op.GROUP_COUNT):
            return state.geometry[axis if op == Op.GROUP_SIZE else 3 + axis]
        if op == Op.DIMENSIONS:
            return state.setup.dimensions
        if op == Op.SUBGROUP_ID:
            return state.subgroup_index
        return state.setup.subgroup_size if op == Op.SUBGROUP_SIZE else state.subgroup_count


def _coordinate(index: int, sizes: pointer[i64], axis: int) -> int:
    for lower in range(axis):
        index //= sizes[lower]
    return index % sizes[axis]
