"""The instructions that read a texture through a sampler."""

from dataclasses import replace

from warpsafe.frontends.spirv import fragments
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.enums import Dim, ImageOperand
from warpsafe.frontends.spirv.images import ImageUse
from warpsafe.frontends.spirv.subgroups import read_in_quad
from warpsafe.frontends.textures import Sampler, Texture, TextureSetting
from warpsafe.frontends.textures.filtering import ZERO, Lookup, heeds_level
from warpsafe.frontends.textures.formats import to_float
from warpsafe.frontends.textures.layout import Values
from warpsafe.ir import Op, Type, Value
from warpsafe.ir.quads import OWN_CORNER

handlers = Handlers()

KINDS = ("", "Dref", "Proj", "ProjDref")


@handlers(*(f"ImageSample{kind}{level}Lod" for kind in KINDS for level in ("Implicit", "Explicit")))
def sample(body: Body, instruction: Instruction) -> Result:
    image, position, *rest = instruction.operands
    builder = body.builder
    shape = body.result_shape(instruction)
    is_implicit = "Implicit" in instruction.name
    reference: Values = [body.scalar(rest.pop(0))] if "Dref" in instruction.name else []
    use = ImageUse(body, image, rest)
    coordinates = body.scalars(position)
    if "Proj" in instruction.name:
        divisor = coordinates[use.axes]
        coordinates, reference = ([builder.op(Op.FDIV, x, divisor) for x in xs] for xs in (coordinates, reference))
    gradients = [use.scalars(ImageOperand.GRAD, index) for index in (0, 1)]
    if is_implicit and any(_heeds_level(use, each) for each in use.pointer.settings):
        gradients = _gradients(use, coordinates)

    def channels(texture: Texture, setting: TextureSetting) -> Values:
        lookup = _lookup(use, texture, setting, coordinates, shape.first.type, *reference)
        if not _heeds_level(use, setting):
            return lookup.sample()
        level = lookup.level_for(*gradients) if gradients[0] else _number(use, ImageOperand.LOD) or ZERO
        level = builder.op(Op.FADD, level, _number(use, ImageOperand.BIAS) or ZERO)
        return lookup.sample(lookup.biased(level, _number(use, ImageOperand.MIN_LOD)))

    results = use.by_setting(channels)[: shape.count]
    return _needing_the_quad(use, position, results) if is_implicit else results


@handlers("ImageQueryLod")
def level(body: Body, instruction: Instruction) -> Result:
    use = ImageUse(body, instruction.operands[0])
    coordinates = body.scalars(instruction.operands[1])
    gradients = _gradients(use, coordinates)
    type = body.result_shape(instruction).first.type

    def levels(texture: Texture, setting: TextureSetting) -> Values:
        lookup = _lookup(use, texture, setting, coordinates, Type.F32)
        computed = lookup.level_for(*gradients)
        unclamped = body.builder.op(Op.FADD, computed, _sampler(use, setting).bias)
        return [to_float(body.builder, x, type) for x in (lookup.accessed(lookup.biased(computed)), unclamped)]

    return _needing_the_quad(use, instruction.operands[1], use.by_setting(levels))


@handlers("ImageGather", "ImageDrefGather")
def gather(body: Body, instruction: Instruction) -> Result:
    image, position, channel_or_reference, *rest = instruction.operands
    use = ImageUse(body, image, rest)
    type = body.result_shape(instruction).first.type
    reference = body.scalar(channel_or_reference) if "Dref" in instruction.name else None
    channel = 0 if reference else body.number(channel_or_reference)
    steps = use.scalars(ImageOperand.CONST_OFFSETS) or use.scalars(ImageOperand.OFFSETS)

    def channels(texture: Texture, setting: TextureSetting) -> Values:
        lookup = _lookup(use, texture, setting, body.scalars(position), type, reference)
        return [texel[channel] for texel in lookup.gather(list(zip(steps[::2], steps[1::2], strict=True)))]

    return use.by_setting(channels)


def _sampler(use: ImageUse, setting: TextureSetting) -> Sampler:
    sampler = setting.sampler or Sampler()
    return replace(sampler, is_normalized=False) if use.image.dim is Dim.RECTANGLE else sampler


def _heeds_level(use: ImageUse, setting: TextureSetting) -> bool:
    return heeds_level(setting.levels, _sampler(use, setting))


def _lookup(
    use: ImageUse,
    texture: Texture,
    setting: TextureSetting,
    coordinates: Values,
    type: Type,
    reference: Value | None = None,
) -> Lookup:
    coordinates = coordinates[: use.axes + texture.is_cube + use.image.is_layered]
    return Lookup(texture, _sampler(use, setting), coordinates, type, use.offset, reference)


def _number(use: ImageUse, operand: ImageOperand) -> Value | None:
    return next((to_float(use.builder, x, Type.F32) for x in use.scalars(operand)), None)


def _spatial(use: ImageUse, coordinates: Values) -> Values:
    return coordinates[: 3 if use.image.dim is Dim.CUBE else use.axes]


def _gradients(use: ImageUse, coordinates: Values) -> list[Values]:
    return [
        [fragments.difference(use.body, x, direction, is_coarse=True) for x in _spatial(use, coordinates)]
        for direction in (fragments.ACROSS, fragments.DOWN)
    ]


def _needing_the_quad(use: ImageUse, position: int, results: Values) -> Values:
    """The level is chosen from the coordinates of the whole quad, so the results are only as defined as those."""
    builder = use.builder
    for x in _spatial(use, use.body.scalars(position)):
        seen = read_in_quad(use.body, x, OWN_CORNER)
        results = [builder.select(builder.op(Op.FEQ, seen, x), result, result) for result in results]
    return results
