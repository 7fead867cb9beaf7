"""Where a block is in its cluster. The source fixes a cluster's size, or else it is an argument of the launch."""

import struct
from math import prod

from warpsafe.ir import Address, Builder, Constant, Dim3, Member, Op, Space, Type, Value, Variable
from warpsafe.ir.program import CLUSTER_SIZE

AXES = range(3)


class Cluster:
    def __init__(self) -> None:
        self.fixed: Dim3 | None = None
        self.is_used = False
        member = Member(CLUSTER_SIZE, "uint32", 0, 12)
        self._sides = Variable(CLUSTER_SIZE, Space.CONSTANT, 12, (member,))

    def variable(self) -> Variable | None:
        """For `Kernel.cluster`."""
        sides = self.fixed or (1, 1, 1)
        self._sides.initial = struct.pack("<3I", *sides)
        self._sides.is_argument = not self.fixed
        return self._sides if self.is_used or self.fixed else None

    def special_register(self, builder: Builder, name: str) -> Value | None:
        vector, _, letter = name.partition(".")
        axis = "xyz".index(letter) if letter in ("x", "y", "z") else None
        match vector, axis:
            case "cluster_nctaid", int(axis):
                return self._side(builder, axis)
            case "cluster_ctaid", int(axis):
                return self._place(builder, axis)
            case "clusterid" | "nclusterid", int(axis):
                blocks = builder.query(Op.GROUP_ID if vector == "clusterid" else Op.GROUP_COUNT, axis)
                return builder.op(Op.UDIV, blocks, self._side(builder, axis))
            case "cluster_ctarank", None:
                return self.rank(builder)
            case "cluster_nctarank", None:
                return self.size(builder)
            case "is_explicit_cluster", None:
                return Constant(Type.BOOL, 1) if self.fixed else builder.op(Op.NE, self.size(builder), 1)
        return None

    def rank(self, builder: Builder) -> Value:
        rank: Value = Constant(Type.I32, 0)
        for axis in reversed(AXES):
            rank = builder.op(Op.ADD, builder.op(Op.MUL, rank, self._side(builder, axis)), self._place(builder, axis))
        return rank

    def size(self, builder: Builder) -> Value:
        x, y, z = (self._side(builder, axis) for axis in AXES)
        return Constant(Type.I32, prod(self.fixed)) if self.fixed else builder.op(Op.MUL, builder.op(Op.MUL, x, y), z)

    def _side(self, builder: Builder, axis: int) -> Value:
        self.is_used = True
        if self.fixed:
            return Constant(Type.I32, self.fixed[axis])
        return builder.load(Type.I32, Address(self._sides, Type.I32.size * axis))

    def _place(self, builder: Builder, axis: int) -> Value:
        if self.fixed and self.fixed[axis] == 1:
            return Constant(Type.I32, 0)
        return builder.op(Op.UREM, builder.query(Op.GROUP_ID, axis), self._side(builder, axis))
