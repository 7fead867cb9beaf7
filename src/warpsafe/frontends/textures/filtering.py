"""Reading a texture through a sampler, by the equations of Vulkan's chapter "Image Operations".

A device keeps only some bits of a filter's weights, and may estimate the level. Here both are exact, and no filter is
anisotropic.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product

from warpsafe.frontends import maths
from warpsafe.frontends.textures.cubes import FACES, Face
from warpsafe.frontends.textures.formats import to_float
from warpsafe.frontends.textures.layout import Texture, Values
from warpsafe.frontends.textures.samplers import Sampler
from warpsafe.ir import Builder, Constant, Op, Register, Type, Value

GATHERED_CORNERS = ((0, 1), (1, 1), (1, 0), (0, 0))
COMPARISONS = {"less": Op.FLT, "equal": Op.FEQ, "less-equal": Op.FLE, "not-equal": Op.FNE}
ZERO = Constant(Type.F32, 0)


def heeds_level(levels: int, sampler: Sampler) -> bool:
    return sampler.magnify != sampler.minify or (levels > 1 and sampler.mipmap != "none")


class Lookup:
    """One use of a sampler. `coordinates` are a point or a direction, and then any layer.

    It gives four channels of `type`; with a `reference`, the first is how much of the footprint passes the comparison.
    """

    def __init__(
        self,
        texture: Texture,
        sampler: Sampler,
        coordinates: Values,
        type: Type,
        offset: Values = (),
        reference: Value | None = None,
    ) -> None:
        self._texture = texture
        self._sampler = sampler
        self._type = type
        self._offset = offset
        self._builder = builder = texture.builder
        self._reference = reference and to_float(builder, reference, Type.F32)
        if self._reference and texture.format.kind == "":
            self._reference = maths.clamp(builder, self._reference, ZERO, Constant.of(Type.F32, 1))
        coordinates = [to_float(builder, x, Type.F32) for x in coordinates]
        self._face = Face(builder, coordinates[:3]) if texture.is_cube else None
        self._point = self._face.point if self._face else coordinates[: texture.axes]
        self._layer = self._first_layer(coordinates[texture.axes + texture.is_cube :])

    def level_for(self, *gradients: Values) -> Value:
        """The level of detail, if the coordinates change by these from one pixel to the next, across and down."""
        builder = self._builder
        lengths = []
        for gradient in gradients:
            gradient = [to_float(builder, x, Type.F32) for x in gradient]
            steps = self._face.change(gradient) if self._face else gradient
            lengths.append(maths.length(builder, self._in_texels(self._texture, steps)))
        return builder.op(Op.LOG2, reduce(partial(builder.op, Op.FMAX), lengths))

    def biased(self, level: Value, least: Value | None = None) -> Value:
        op, sampler = self._builder.op, self._sampler
        level = op(Op.FMAX, op(Op.FADD, level, sampler.bias), sampler.min_lod)
        return op(Op.FMIN, op(Op.FMAX, level, least) if least else level, sampler.max_lod)

    def accessed(self, level: Value) -> Value:
        """The level that is read at a biased level of detail. A fraction blends it with the next."""
        op, mipmap = self._builder.op, self._sampler.mipmap
        level = op(Op.FMIN, op(Op.FMAX, level, 0), 0 if mipmap == "none" else self._texture.levels - 1)
        return level if mipmap == "linear" else op(Op.FSUB, op(Op.CEIL, op(Op.FADD, level, 0.5)), 1)

    def sample(self, level: Value = ZERO) -> Values:
        """At a biased level of detail."""
        builder, sampler = self._builder, self._sampler
        if sampler.magnify == sampler.minify:
            return self._minified(level)
        channels = [Register(self._type) for _ in range(4)]
        is_magnified = builder.op(Op.FLE, level, 0)
        with builder.when(is_magnified):
            _assign(builder, channels, self._filtered(self._texture, sampler.magnify))
        with builder.when(builder.op(Op.XOR, is_magnified, 1)):
            _assign(builder, channels, self._minified(level))
        return channels

    def gather(self, steps: Sequence[Values] = ()) -> list[Values]:
        """The texels that a linear filter would blend, or those at these steps from the first of them."""
        corner = [self._floor(x) for x in self._centred(self._texture)]
        if steps:
            return [self._texel(self._texture, self._moved(corner, step)) for step in steps]
        return self._footprint(self._texture, corner, GATHERED_CORNERS)

    def _first_layer(self, coordinates: Values) -> list[Value]:
        builder = self._builder
        texture = self._texture
        faces = FACES if self._face else 1
        if len(texture.sides) == texture.axes:
            return []
        if not coordinates:
            return [Constant(Type.I32, 0)]
        layer = builder.emit(Op.F2S, Type.I32, builder.op(Op.RINT, coordinates[0]))
        return [builder.op(Op.MUL, _clamped(builder, layer, builder.op(Op.UDIV, texture.sides[-1], faces)), faces)]

    def _minified(self, level: Value) -> Values:
        builder = self._builder
        texture = self._texture
        sampler = self._sampler
        if texture.levels == 1 or sampler.mipmap == "none":
            return self._filtered(texture, sampler.minify)
        level = self.accessed(level)
        upper = self._floor(level)
        near = self._filtered(texture.level(upper), sampler.minify)
        if sampler.mipmap == "nearest" or not self._type.is_float:
            return near
        lower = builder.op(Op.UMIN, builder.op(Op.ADD, upper, 1), texture.levels - 1)
        return self._blend(near, self._filtered(texture.level(lower), sampler.minify), self._fraction(level))

    def _filtered(self, level: Texture, filter: str) -> Values:
        if filter == "nearest" or not self._type.is_float:
            place = self._moved([self._floor(x) for x in self._in_texels(level, self._point)], self._offset)
            return self._on_face(level, place, self._face) if self._face else self._texel(level, place)
        point = self._centred(level)
        texels = self._footprint(level, [self._floor(x) for x in point], list(product((0, 1), repeat=level.axes)))
        for x in reversed(point):
            texels = [self._blend(*pair, self._fraction(x)) for pair in zip(texels[::2], texels[1::2], strict=True)]
        return texels[0]

    def _footprint(self, level: Texture, corner: Values, steps: Sequence[Sequence[int]]) -> list[Values]:
        places = [self._moved(self._moved(corner, self._offset), step) for step in steps]
        if self._face and self._sampler.is_seamless:
            return self._across_seams(level, places, self._face)
        return [self._texel(level, place) for place in places]

    def _across_seams(self, level: Texture, places: Sequence[Values], face: Face) -> list[Values]:
        builder = self._builder
        side = level.sides[0]
        op = builder.op
        scale = builder.emit(Op.U2F, Type.F32, side)
        texels = []
        for place in places:
            other = face.beyond(
                [op(Op.FDIV, op(Op.FADD, builder.emit(Op.S2F, Type.F32, x), 0.5), scale) for x in place]
            )
            texels.append(self._on_face(level, [self._floor(op(Op.FMUL, x, scale)) for x in other.point], other))
        if not self._type.is_float:
            return texels
        # Only three texels meet at a corner of the cube. Their mean stands for the fourth.
        missing = [op(Op.AND, op(Op.ULE, side, x), op(Op.ULE, side, y)) for x, y in places]
        totals: Values = [Constant(self._type, 0)] * 4
        for is_missing, texel in zip(missing, texels, strict=True):
            totals = _select(builder, is_missing, totals, [op(Op.FADD, *x) for x in zip(totals, texel, strict=True)])
        means = [op(Op.FDIV, total, 3) for total in totals]
        return [_select(builder, is_missing, means, texel) for is_missing, texel in zip(missing, texels, strict=True)]

    def _on_face(self, level: Texture, place: Values, face: Face) -> Values:
        inside = [_clamped(self._builder, x, level.sides[0]) for x in place]
        return self._compared(level.read([*inside, self._builder.op(Op.ADD, self._layer[0], face.number)], self._type))

    def _texel(self, level: Texture, place: Values) -> Values:
        builder = self._builder
        axes = list(zip(self._sampler.wrap, place, level.sides, strict=False))
        layer = [builder.op(Op.ADD, self._layer[0], self._face.number)] if self._face else self._layer
        texel: Values = level.read([*(wrapped(builder, *axis) for axis in axes), *layer], self._type)
        for wrap, x, side in axes:
            if wrap == "border":
                border = level.format.colour(self._sampler.border, self._type)
                texel = _select(builder, builder.op(Op.ULT, x, side), texel, border)
        return self._compared(texel)

    def _compared(self, texel: Values) -> Values:
        if not self._reference:
            return texel
        builder, name = self._builder, self._sampler.compare
        pair = [self._reference, to_float(builder, texel[0], Type.F32)]
        if name in ("never", "always"):
            passes: Value = Constant.of(Type.BOOL, name == "always")
        else:
            if "greater" in name:
                pair.reverse()
            passes = builder.op(COMPARISONS[name.replace("greater", "less")], *pair)
        return [builder.emit(Op.U2F, self._type, passes), *texel[1:]]

    def _blend(self, first: Values, second: Values, weight: Value) -> Values:
        builder = self._builder
        pairs = list(zip(first, second, strict=True))
        if self._sampler.reduce == "average":
            blended = [maths.mix(builder, x, y, to_float(builder, weight, self._type)) for x, y in pairs]
        else:
            blended = [builder.op(Op.FMIN if self._sampler.reduce == "min" else Op.FMAX, x, y) for x, y in pairs]
        return _select(builder, builder.op(Op.FEQ, weight, 0), first, blended)

    def _in_texels(self, level: Texture, point: Values) -> Values:
        if not (self._sampler.is_normalized or self._face):
            return point
        scales = [self._builder.emit(Op.U2F, Type.F32, side) for side in level.sides[: level.axes]]
        return [self._builder.op(Op.FMUL, x, scale) for x, scale in zip(point, scales, strict=False)]

    def _centred(self, level: Texture) -> Values:
        """The point, where whole numbers are the centres of texels."""
        return [self._builder.op(Op.FSUB, x, 0.5) for x in self._in_texels(level, self._point)]

    def _moved(self, place: Values, steps: Sequence[Value | int]) -> Values:
        return [self._builder.op(Op.ADD, x, step) for x, step in zip(place, steps, strict=False)] or place

    def _floor(self, x: Value) -> Value:
        return self._builder.emit(Op.F2S, Type.I32, self._builder.op(Op.FLOOR, x))

    def _fraction(self, x: Value) -> Value:
        return self._builder.op(Op.FSUB, x, self._builder.op(Op.FLOOR, x))


def wrapped(builder: Builder, wrap: str, index: Value, side: Value) -> Value:
    """The texel that stands for an index which may lie outside. At a border it is only some texel inside."""
    op = builder.op
    if wrap == "repeat":
        return op(Op.UREM, op(Op.ADD, op(Op.SREM, index, side), side), side)
    if wrap == "mirror":
        twice = op(Op.ADD, side, side)
        there = wrapped(builder, "repeat", index, twice)
        return op(Op.UMIN, there, op(Op.SUB, op(Op.SUB, twice, 1), there))
    if wrap == "mirror-once":
        index = op(Op.SMAX, index, op(Op.XOR, index, -1))
    return _clamped(builder, index, side)


def _clamped(builder: Builder, index: Value, count: Value) -> Value:
    return maths.clamp(builder, index, Constant(Type.I32, 0), builder.op(Op.SUB, count, 1), signed=True)


def _select(builder: Builder, condition: Value, if_true: Values, if_false: Values) -> Values:
    return [builder.select(condition, x, y) for x, y in zip(if_true, if_false, strict=True)]


def _assign(builder: Builder, registers: Sequence[Register], values: Values) -> None:
    for register, value in zip(registers, values, strict=True):
        builder.assign(register, value)
