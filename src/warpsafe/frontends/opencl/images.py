"""Images, as row-major arrays of texels, and their samplers."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import product

from warpsafe.frontends import maths
from warpsafe.frontends.cases import each_case
from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.opencl.conversions import to_float
from warpsafe.frontends.opencl.work_items import linear
from warpsafe.frontends.textures import TexelFormat, TextureSetting, by_setting
from warpsafe.frontends.textures.formats import PADDING
from warpsafe.ir import Access, Builder, Constant, Member, Op, Register, Space, Type, Value, Variable

KIND = re.compile(r"\d+ocl_image(\d)d(_array)?(?:_buffer)?(\w*?)_(ro|wo|rw)")
TRANSFER = re.compile(r"(read|write)_image(f|h|i|ui)")
DTYPES = {"f": "float32", "h": "float32", "i": "int32", "ui": "uint32"}
QUALIFIERS = {"ro": "read_only", "wo": "write_only", "rw": "read_write"}
CHANNELS = range(4)

# The bits of a sampler, and the numbers of formats, as the prelude defines them.
NORMALIZED, ADDRESSING, LINEAR = 0x1, 0xE, 0x20
NO_ADDRESSING, CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT = 0, 2, 4, 6, 8
DEFAULT_SAMPLER = (CLAMP_TO_EDGE | 0x10).to_bytes(4, "little")
ORDERS = {
    **{"r": 0x10B0, "a": 0x10B1, "rg": 0x10B2, "ra": 0x10B3, "rgb": 0x10B4, "rgba": 0x10B5, "bgra": 0x10B6},
    **{"argb": 0x10B7, "r:rrrr": 0x10B8, "r:rrr1": 0x10B9, "rx": 0x10BA, "rgx": 0x10BB, "rgbx": 0x10BC, "abgr": 0x10C3},
    **{"srgb": 0x10BF, "srgbx": 0x10C0, "srgba": 0x10C1, "sbgra": 0x10C2, "bgr": 0x10B4, "bgrx": 0x10B4},
}
DATA_TYPES = {
    **{"8_snorm": 0x10D0, "16_snorm": 0x10D1, "8": 0x10D2, "8_srgb": 0x10D2, "16": 0x10D3},
    **{"6": 0x10D4, "5": 0x10D5, "10": 0x10D6, "16f": 0x10DD, "32f": 0x10DE, "24": 0x10DF},  # by the widest channel
    **{"8i": 0x10D7, "16i": 0x10D8, "32i": 0x10D9, "8ui": 0x10DA, "16ui": 0x10DB, "32ui": 0x10DC},
}

Values = Sequence[Value]


def argument(name: str, format: TexelFormat | None = None) -> Variable:
    format = format or TexelFormat.holding(Type.F32)
    sides = Member(f"{name}.size", "uint32", size=12, stride=4)
    extent = Variable(sides.name, Space.CONSTANT, sides.size, (sides,), is_argument=True)
    texels = Member(name, format.dtype, stride=format.size)
    return Variable(name, Space.IMAGE, None, (texels,), is_argument=True, extent=extent)


class Images:
    def __init__(self, settings: Sequence[TextureSetting]) -> None:
        self._settings = settings  # an image carries the number of its own
        self.dtypes: dict[str, str] = {}  # by access qualifier: the type in which the kernel first uses such an image

    def lower(self, call: BuiltinCall) -> Values | None:
        kind = KIND.match(call.signature)
        if not kind:
            return None
        if kind[3]:
            raise UnsupportedError("a depth or multisample image")
        reading = Access(incidental=True, needs_own_fence=kind[4] == "rw")
        image = ImageArgument(
            call.builder, call.args[0], self._settings, reading, dimensions=int(kind[1]), is_array=bool(kind[2])
        )
        transfer = TRANSFER.fullmatch(call.name)
        if not transfer:
            return image.describe(call.name, call.result)
        self.dtypes.setdefault(QUALIFIERS[kind[4]], DTYPES[transfer[2]])
        is_sampled = "ocl_sampler" in call.signature
        if len(call.args) > (3 if is_sampled or transfer[1] == "write" else 2):
            raise UnsupportedError("a mipmapped image")
        channel = Type.F32 if transfer[2] in "fh" else Type.I32
        if transfer[1] == "write":
            image.write(call.args[1], [to_float(call.builder, x, channel, None) for x in call.args[2]])
            return []
        if is_sampled:
            texel = image.sample(call.args[1][0], call.args[2], channel)
        else:
            texel = image.read(call.args[1], channel)
        return [to_float(call.builder, x, call.result[0], None) for x in texel]


class ImageArgument:
    """An array's layers lie along the axis after its last."""

    def __init__(
        self,
        builder: Builder,
        handle: Values,
        settings: Sequence[TextureSetting],
        reading: Access,
        *,
        dimensions: int,
        is_array: bool,
    ) -> None:
        self.builder = builder
        self.texels, extent, self.setting = handle
        self.settings = settings
        self.reading = reading
        self.dimensions = dimensions
        self.is_array = is_array
        self.sides: Values = [
            builder.load(Type.I32, builder.offset(extent, axis, 4)) for axis in range(dimensions + is_array)
        ]

    def describe(self, query: str, result: Sequence[Type]) -> Values:
        axes = {"get_image_width": 0, "get_image_height": 1, "get_image_depth": 2, "get_image_array_size": -1}
        if query in axes:
            return [self.builder.resize(self.sides[axes[query]], result[0])]
        if query == "get_image_dim":
            return [*self.sides[: self.dimensions], Constant(Type.I32, 0)][: len(result)]
        if query == "get_image_channel_order":
            return self._by_format(Type.F32, lambda format: [Constant(Type.I32, _order(format))])
        if query == "get_image_channel_data_type":
            if not all(each.format for each in self.settings):
                raise UnsupportedError(f"`{query}`, where no --arg NAME.format gives the format of each image,")
            return self._by_format(Type.F32, lambda format: [Constant(Type.I32, _data_type(format))])
        raise UnsupportedError(f"`{query}`")

    def write(self, coordinates: Values, texel: Values) -> None:
        def store(format: TexelFormat) -> Values:
            for address, cell in zip(self._cells(coordinates, format), format.encode(self.builder, texel), strict=True):
                self.builder.store(address, cell)
            return ()

        self._by_format(texel[0].type, store)

    def read(self, coordinates: Values, channel: Type) -> Values:
        def load(format: TexelFormat) -> Values:
            cells = zip(format.cells, self._cells(coordinates, format), strict=True)
            return format.decode(self.builder, [self.builder.load(*cell, self.reading) for cell in cells], channel)

        return self._by_format(channel, load)

    def sample(self, sampler: Value, coordinates: Values, channel: Type) -> Values:
        builder = self.builder
        texel = self._sample(sampler, coordinates, channel)
        for is_open, clause in self._misuses(sampler, coordinates[: self.dimensions], channel):
            texel = [builder.undefined_if(is_open, x, f"reads an image {clause}") for x in texel]
        return texel

    def _misuses(self, sampler: Value, coordinates: Values, channel: Type) -> Iterator[tuple[Value, str]]:
        builder = self.builder

        def has(bits: int) -> Value:
            return builder.op(Op.NE, builder.op(Op.AND, sampler, bits), 0)

        wraps = builder.op(Op.ULT, Constant(Type.I32, CLAMP), builder.op(Op.AND, sampler, ADDRESSING))
        if not coordinates[0].type.is_float:
            is_unfit = builder.op(Op.OR, has(NORMALIZED | LINEAR), wraps)
            yield is_unfit, "at integer coordinates, with a sampler that normalizes, filters or repeats"
            return
        is_unfit = builder.op(Op.AND, wraps, builder.op(Op.XOR, has(NORMALIZED), 1))
        yield is_unfit, "with a sampler that repeats, at coordinates that are not normalized"
        if not channel.is_float:
            yield has(LINEAR), "of integers with a linear filter"
        nothings = [builder.op(Op.FSUB, x, x) for x in coordinates]  # a NaN, unless it is finite
        total = reduce(lambda x, y: builder.op(Op.FADD, x, y), nothings)
        yield maths.isnan(builder, total), "at a coordinate that is infinite or NaN"

    def _sample(self, sampler: Value, coordinates: Values, channel: Type) -> Values:
        builder = self.builder
        addressing = builder.op(Op.AND, sampler, ADDRESSING)
        layer = [self._layer(coordinates[self.dimensions])] if self.is_array else []
        coordinates = coordinates[: self.dimensions]
        if not coordinates[0].type.is_float:
            return self._fetch(addressing, coordinates, layer, channel)
        is_normalized = builder.op(Op.NE, builder.op(Op.AND, sampler, NORMALIZED), 0)
        scales = [builder.emit(Op.U2F, Type.F32, side) for side in self.sides]
        point = [
            builder.select(is_normalized, builder.op(Op.FMUL, x, scale), x)
            for x, scale in zip(coordinates, scales, strict=False)
        ]
        result = [Register(channel) for _ in CHANNELS]
        filters = {0: False, LINEAR: channel.is_float}
        for is_linear in each_case(builder, builder.op(Op.AND, sampler, LINEAR), filters):
            if is_linear:
                texel = self._blend(addressing, point, layer)
            else:
                texel = self._fetch(addressing, [self._floor(x) for x in point], layer, channel)
            for register, value in zip(result, texel, strict=True):
                builder.assign(register, value)
        return result

    def _blend(self, addressing: Value, point: Values, layer: Values) -> Values:
        builder = self.builder
        shifted = [builder.op(Op.FSUB, x, 0.5) for x in point]
        fractions = [builder.op(Op.FSUB, x, builder.op(Op.FLOOR, x)) for x in shifted]
        corner = [self._floor(x) for x in shifted]
        total: Values = [Constant(Type.F32, 0) for _ in CHANNELS]
        for steps in product((0, 1), repeat=self.dimensions):
            weight: Value = Constant.of(Type.F32, 1)
            for step, fraction in zip(steps, fractions, strict=True):
                share = fraction if step else builder.op(Op.FSUB, Constant.of(Type.F32, 1), fraction)
                weight = builder.op(Op.FMUL, weight, share)
            neighbour = [builder.op(Op.ADD, index, step) for index, step in zip(corner, steps, strict=True)]
            # Without addressing, a point on an edge texel is legal though its neighbour is not there.
            texel = self._fetch(builder.op(Op.UMAX, addressing, CLAMP_TO_EDGE), neighbour, layer, Type.F32)
            total = [builder.op(Op.FMA, weight, x, so_far) for x, so_far in zip(texel, total, strict=True)]
        is_outside = builder.op(Op.XOR, self._is_inside([self._floor(x) for x in point]), 1)
        is_open = builder.op(Op.AND, is_outside, builder.op(Op.EQ, addressing, NO_ADDRESSING))
        return [builder.undefined_if(is_open, x, "reads outside an image with `CLK_ADDRESS_NONE`") for x in total]

    def _fetch(self, addressing: Value, indices: Values, layer: Values, channel: Type) -> Values:
        builder = self.builder
        wrapped = [self._wrap(addressing, index, side) for index, side in zip(indices, self.sides, strict=False)]
        texel = self.read([*wrapped, *layer], channel)
        is_outside = builder.op(Op.XOR, self._is_inside(indices), 1)
        is_border = builder.op(Op.AND, is_outside, builder.op(Op.EQ, addressing, CLAMP))
        border = self._by_format(channel, lambda format: _border(format, channel))
        return [builder.select(is_border, *pair) for pair in zip(border, texel, strict=True)]

    def _wrap(self, addressing: Value, index: Value, side: Value) -> Value:
        builder = self.builder
        last, twice = builder.op(Op.SUB, side, 1), builder.op(Op.ADD, side, side)
        there_and_back = builder.op(Op.UREM, builder.op(Op.ADD, builder.op(Op.SREM, index, twice), twice), twice)
        mirrored = builder.op(Op.SUB, builder.op(Op.ADD, last, side), there_and_back)
        wrapped = maths.clamp(builder, index, Constant(Type.I32, 0), last, signed=True)
        for mode, value in (
            (NO_ADDRESSING, index),
            (REPEAT, builder.op(Op.UREM, there_and_back, side)),
            (MIRRORED_REPEAT, builder.op(Op.UMIN, there_and_back, mirrored)),
        ):
            wrapped = builder.select(builder.op(Op.EQ, addressing, mode), value, wrapped)
        return wrapped

    def _floor(self, x: Value) -> Value:
        return self.builder.emit(Op.F2S, Type.I32, self.builder.op(Op.FLOOR, x))

    def _layer(self, x: Value) -> Value:
        builder = self.builder
        index = builder.emit(Op.F2S, Type.I32, builder.op(Op.RINT, x)) if x.type.is_float else x
        return maths.clamp(builder, index, Constant(Type.I32, 0), builder.op(Op.SUB, self.sides[-1], 1), signed=True)

    def _is_inside(self, indices: Values) -> Value:
        inside: Value = Constant(Type.BOOL, 1)
        for index, side in zip(indices, self.sides, strict=False):
            inside = self.builder.op(Op.AND, inside, self.builder.op(Op.ULT, index, side))
        return inside

    def _cells(self, coordinates: Values, format: TexelFormat) -> Values:
        """Coordinates outside the image give an address outside it, also where they would fall in another row."""
        builder = self.builder
        indices = coordinates[: len(self.sides)]
        index = builder.select(
            self._is_inside(indices), linear(builder, indices, self.sides), Constant.of(Type.I32, -1)
        )
        texel = builder.offset(self.texels, index, format.size)
        return [builder.offset(texel, number, cell.size) for number, cell in enumerate(format.cells)]

    def _by_format(self, channel: Type, write: Callable[[TexelFormat], Values]) -> Values:
        usual = TexelFormat.holding(channel)
        return by_setting(self.builder, self.setting, self.settings, lambda setting: write(setting.format or usual))


def _border(format: TexelFormat, channel: Type) -> Values:
    """It is opaque in an image with no alpha, unless its order ends in `x`."""
    is_clear = format.order.endswith(PADDING) and not format.is_packed
    return [Constant(channel, 0)] * len(CHANNELS) if is_clear else format.colour((0, 0, 0, 0), channel)


def _order(format: TexelFormat) -> int:
    swizzle = format.name.partition(":")[2]
    prefix = "s" if format.kind == "_srgb" else ""
    suffix = f":{swizzle}" if swizzle else ""
    return ORDERS.get(prefix + format.order + suffix, 0)


def _data_type(format: TexelFormat) -> int:
    return DATA_TYPES.get(f"{max(format.widths)}{format.kind}", 0)
