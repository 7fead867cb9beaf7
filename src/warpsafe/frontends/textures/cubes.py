"""From a direction to a point on a cube's face, and back. The faces lie in the order +x, -x, +y, -y, +z, -z."""

from collections.abc import Sequence

from warpsafe.frontends import maths
from warpsafe.ir import Builder, Constant, Op, Type, Value

FACES = 6
# For each face, the axes that lead across it, down it and out through it, counted from 1, with their signs.
FRAMES = ((-3, -2, 1), (3, -2, -1), (1, 3, 2), (1, -3, -2), (1, -2, 3), (-1, -2, -3))

Values = Sequence[Value]


class Face:
    """The one through which a direction leaves the cube."""

    def __init__(self, builder: Builder, direction: Values) -> None:
        self._builder = builder
        sizes = [maths.fabs(builder, each) for each in direction]
        largest = builder.op(Op.FMAX, builder.op(Op.FMAX, sizes[0], sizes[1]), sizes[2])
        self.number: Value = Constant(Type.I32, 0)
        for axis, (x, size) in enumerate(zip(direction, sizes, strict=True)):
            face = builder.op(Op.ADD, builder.resize(builder.op(Op.FLT, x, 0), Type.I32), 2 * axis)
            self.number = builder.select(builder.op(Op.FEQ, size, largest), face, self.number)
        *along, self._distance = self._in_frame(direction)
        self._slopes = [builder.op(Op.FDIV, each, self._distance) for each in along]
        self.point = [builder.op(Op.FADD, builder.op(Op.FMUL, each, 0.5), 0.5) for each in self._slopes]

    def change(self, step: Values) -> list[Value]:
        """Of the point, when the direction changes by `step`."""
        op = self._builder.op
        *along, out = self._in_frame(step)
        changes = [op(Op.FSUB, x, op(Op.FMUL, slope, out)) for x, slope in zip(along, self._slopes, strict=True)]
        return [op(Op.FDIV, op(Op.FMUL, each, 0.5), self._distance) for each in changes]

    def beyond(self, point: Values) -> "Face":
        """Where a point lies that may be past this face's edge."""
        op = self._builder.op
        in_frame: Values = [*(op(Op.FSUB, op(Op.FMUL, x, 2), 1) for x in point), Constant.of(point[0].type, 1)]
        return Face(self._builder, self._permuted(in_frame, [_inverse(frame) for frame in FRAMES]))

    def _in_frame(self, vector: Values) -> Values:
        return self._permuted(vector, FRAMES)

    def _permuted(self, vector: Values, frames: Sequence[Sequence[int]]) -> Values:
        builder = self._builder
        signed = dict(enumerate(vector, 1)) | {-axis: maths.negate(builder, x) for axis, x in enumerate(vector, 1)}
        result = [signed[axis] for axis in frames[0]]
        for face, frame in enumerate(frames[1:], 1):
            is_there = builder.op(Op.EQ, self.number, face)
            result = [builder.select(is_there, signed[axis], old) for axis, old in zip(frame, result, strict=True)]
        return result


def _inverse(frame: Sequence[int]) -> list[int]:
    return [frame.index(axis) + 1 if axis in frame else -frame.index(-axis) - 1 for axis in (1, 2, 3)]
