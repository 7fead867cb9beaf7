"""Where a texel lies: row after row, then layer after layer, then level after level, with no gaps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

from warpsafe.classes import dataclass
from warpsafe.frontends.textures.formats import TexelFormat
from warpsafe.ir import Access, Builder, Constant, Op, Type, Value

Values = Sequence[Value]


def load_sides(builder: Builder, extent: Value, count: int) -> list[Value]:
    return [builder.load(Type.I32, builder.offset(extent, axis, 4), Access(incidental=True)) for axis in range(count)]


@dataclass(frozen=True)
class Texture:
    builder: Builder
    texels: Value  # the address of the first
    sides: Values  # of the first level; after the last axis, its layers if it has any
    axes: int
    format: TexelFormat
    load: Callable[[Value], Values]  # the cells of the texel at an address, as the language reads them
    levels: int = 1
    is_cube: bool = False  # each six layers are the faces of one

    def sides_at(self, level: Value) -> list[Value]:
        op = self.builder.op
        return [*(op(Op.UMAX, op(Op.LSHR, x, level), 1) for x in self.sides[: self.axes]), *self.sides[self.axes :]]

    def level(self, number: Value) -> "Texture":
        """As a texture of its own. It must have that level."""
        if self.levels == 1:
            return self
        builder = self.builder
        before: Value = Constant(Type.I32, 0)
        for lower in (Constant(Type.I32, each) for each in range(self.levels - 1)):
            count = reduce(partial(builder.op, Op.MUL), self.sides_at(lower))
            before = builder.select(builder.op(Op.ULT, lower, number), builder.op(Op.ADD, before, count), before)
        texels = builder.offset(self.texels, before, self.format.size)
        return replace(self, texels=texels, sides=self.sides_at(number), levels=1)

    def contains(self, place: Values) -> Value:
        inside: list[Value] = [self.builder.op(Op.ULT, x, side) for x, side in zip(place, self.sides, strict=False)]
        return reduce(partial(self.builder.op, Op.AND), inside)

    def index(self, place: Values) -> Value:
        *inner, (index, _) = zip(place, self.sides, strict=False)
        for x, side in reversed(inner):
            index = self.builder.op(Op.ADD, self.builder.op(Op.MUL, index, side), x)
        return index

    def address(self, place: Values) -> Value:
        return self.builder.offset(self.texels, self.index(place), self.format.size)

    def read(self, place: Values, type: Type) -> list[Value]:
        return self.format.decode(self.builder, self.load(self.address(place)), type)
