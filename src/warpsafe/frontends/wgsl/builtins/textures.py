"""The functions of textures."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from warpsafe.frontends.spirv.enums import Dim, ImageOperand
from warpsafe.frontends.spirv.images import AXES
from warpsafe.frontends.wgsl import constructors, types
from warpsafe.frontends.wgsl.builtins import synchronization
from warpsafe.frontends.wgsl.builtins.forms import Builtin, OverloadError, is_integer
from warpsafe.frontends.wgsl.code import DEVICE, FunctionCode, Operand
from warpsafe.frontends.wgsl.problems import require
from warpsafe.frontends.wgsl.types import F32, I32, U32, Handle, PointerType, Scalar, TextureType, Type, Vector, vector
from warpsafe.frontends.wgsl.values import Constant, Value, concrete, convert


class TextureCall:
    """One call on a texture. Its other arguments are taken in their order."""

    def __init__(self, code: FunctionCode, arguments: Sequence[Value]) -> None:
        if not (arguments and isinstance(arguments[0].type, TextureType)):
            raise OverloadError
        self.code = code
        self.texture = arguments[0]
        self.type = arguments[0].type
        self.axes = AXES[self.type.dim]
        self.texel = Vector(self.type.channel, 4)
        self.rest = deque(arguments[1:])

    def take(self, type: Type) -> Value:
        return convert(self._next(), type)

    def take_integers(self, count: int = 1) -> Value:
        """Signed or unsigned."""
        value = concrete(self._next())
        if not (is_integer(value.type) and value.type.of(I32) == vector(I32, count)):
            raise OverloadError
        return constructors.cast(self.code, value, I32)

    def take_texel_position(self) -> Value:
        if self.type.dim is Dim.CUBE:
            raise OverloadError
        return self._with_layer(self.take_integers(self.axes), I32)

    def take_sampled_position(self) -> Value:
        """With the sampler before it, which the texture then has."""
        sampler = self._next()
        if type(sampler.type) is not Handle or self.type.format:
            raise OverloadError
        self.texture = self.code.emit("SampledImage", self.type, self.texture, sampler)
        return self._with_layer(self.take(self.direction), F32)

    def take_offset(self, mask: int = 0, *others: Value) -> list[Operand]:
        """The image operands: those in `mask`, and any offset."""
        if not self.rest:
            return [mask, *others]
        return [mask | ImageOperand.CONST_OFFSET, *others, self.take(vector(I32, self.axes))]

    @property
    def direction(self) -> Type:
        return vector(F32, 3 if self.type.dim is Dim.CUBE else self.axes)

    def first_if_depth(self, texel: Value) -> Value:
        return self.code.emit("CompositeExtract", F32, texel, 0) if self.type.is_depth else texel

    def _with_layer(self, position: Value, scalar: Scalar) -> Value:
        if not self.type.is_layered:
            return position
        layer = constructors.cast(self.code, self.take_integers(), scalar)
        return constructors.construct(self.code, Vector(scalar, position.type.count + 1), [position, layer])

    def _next(self) -> Value:
        if not self.rest:
            raise OverloadError
        return self.rest.popleft()


def _builtin(lower: Callable[[TextureCall], Value | None]) -> Builtin:
    def builtin(code: FunctionCode, arguments: Sequence[Value]) -> Value | None:
        use = TextureCall(code, arguments)
        result = lower(use)
        if use.rest:
            raise OverloadError
        return result

    return builtin


def _dimensions(use: TextureCall) -> Value:
    level = [use.take_integers()] if use.rest else []
    return use.code.emit("ImageQuerySizeLod" if level else "ImageQuerySize", vector(U32, use.axes), use.texture, *level)


def _layers(use: TextureCall) -> Value:
    if not use.type.is_layered:
        raise OverloadError
    return use.code.emit("CompositeExtract", U32, use.code.emit("ImageQuerySize", Vector(U32, 3), use.texture), 2)


def _levels(use: TextureCall) -> Value:
    return use.code.emit("ImageQueryLevels", U32, use.texture)


def _load(use: TextureCall) -> Value:
    require(use.type.access != "write", "this texture is write-only")
    position = use.take_texel_position()
    has_level = not use.type.format and use.type.name != "texture_external"
    kind = ImageOperand.SAMPLE if "multisampled" in use.type.name else ImageOperand.LOD
    operands: list[Operand] = [kind, use.take_integers()] if has_level else [ImageOperand.NON_PRIVATE]
    return use.first_if_depth(use.code.emit("ImageRead", use.texel, use.texture, position, *operands))


def _store(use: TextureCall) -> None:
    require(use.type.access != "read", "this texture is read-only")
    use.code.effect("ImageWrite", use.texture, use.take_texel_position(), use.take(use.texel), ImageOperand.NON_PRIVATE)


def _sample(kind: str, use: TextureCall) -> Value:
    code = use.code
    position = use.take_sampled_position()
    level = "Implicit" if kind in ("", "Bias", "Compare") else "Explicit"
    if kind.startswith("Compare"):
        return code.emit(f"ImageSampleDref{level}Lod", F32, use.texture, position, use.take(F32), *use.take_offset())
    if kind == "Level" and use.type.is_depth:
        operands = use.take_offset(ImageOperand.LOD, constructors.cast(code, use.take_integers(), F32))
    elif kind in ("Level", "Bias"):
        operands = use.take_offset(ImageOperand.LOD if kind == "Level" else ImageOperand.BIAS, use.take(F32))
    elif kind == "Grad":
        operands = use.take_offset(ImageOperand.GRAD, use.take(use.direction), use.take(use.direction))
    else:
        operands = use.take_offset()
    if kind == "BaseClampToEdge":
        position = _inside_edges(use, position)
    return use.first_if_depth(code.emit(f"ImageSample{level}Lod", use.texel, use.texture, position, *operands))


def _inside_edges(use: TextureCall, position: Value) -> Value:
    """By half a texel, so that no filter wraps."""
    code, type = use.code, position.type
    size = constructors.cast(code, code.emit("ImageQuerySize", vector(U32, use.axes), use.texture), F32)
    low = code.emit("FDiv", type, Constant(type, (0.5,) * use.axes), size)
    return code.emit("FClamp", type, position, low, code.emit("FSub", type, Constant(type, (1.0,) * use.axes), low))


def _gather(channel: Value | None, use: TextureCall) -> Value:
    """Without a channel, it compares."""
    if use.axes != 2:
        raise OverloadError
    position = use.take_sampled_position()
    instruction, choice = ("ImageGather", channel) if channel else ("ImageDrefGather", use.take(F32))
    return use.code.emit(instruction, use.texel, use.texture, position, choice, *use.take_offset())


def _gather_channel(code: FunctionCode, arguments: Sequence[Value]) -> Value | None:
    match arguments:
        case [Constant(Scalar(), (0 | 1 | 2 | 3,)) as channel, *rest] if is_integer(channel.type):
            return _builtin(partial(_gather, channel))(code, rest)
    return _builtin(partial(_gather, Constant(U32, (0,))))(code, arguments)


def _update(name: str, use: TextureCall) -> None:
    """naga's atomics on texels."""
    if use.type.access != "atomic" or use.type.format not in ("r32i", "r32ui", "r64ui"):
        raise OverloadError
    code, scalar = use.code, use.type.channel
    operands = use.texture, use.take_texel_position(), Constant(types.U32, (0,))
    texel = code.emit("ImageTexelPointer", PointerType("handle", scalar, True), *operands)
    synchronization.update(name, code, texel, DEVICE, scalar, use.take(scalar))


SAMPLINGS = ("", "Level", "Bias", "Grad", "Compare", "CompareLevel", "BaseClampToEdge")
BUILTINS: dict[str, Builtin] = {
    "textureDimensions": _builtin(_dimensions),
    "textureNumLayers": _builtin(_layers),
    "textureNumLevels": _builtin(_levels),
    "textureNumSamples": _builtin(lambda use: use.code.emit("ImageQuerySamples", U32, use.texture)),
    "textureLoad": _builtin(_load),
    "textureStore": _builtin(_store),
    "textureGather": _gather_channel,
    "textureGatherCompare": _builtin(partial(_gather, None)),
    **{f"textureSample{kind}": _builtin(partial(_sample, kind)) for kind in SAMPLINGS},
    **{f"textureAtomic{name}": _builtin(partial(_update, name)) for name in ("Add", "Min", "Max", "And", "Or", "Xor")},
}
