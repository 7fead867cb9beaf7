"""Images and textures: their sizes, and their texels by whole coordinates.

An image has one sample. Outside it, writes are dropped and reads give zero; but a texel buffer is a buffer, and going
beyond it is a fault.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from warpsafe.frontends.spirv import bits, memory
from warpsafe.frontends.spirv.binary import Instruction, masked_operands
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.enums import Dim, ImageOperand
from warpsafe.frontends.spirv.formats import declared_format
from warpsafe.frontends.spirv.memory import Coherence
from warpsafe.frontends.spirv.operands import Pointer
from warpsafe.frontends.spirv.problems import DamagedError, require
from warpsafe.frontends.spirv.shapes import ImageShape, Scalar, Vector
from warpsafe.frontends.spirv.synchronization import scope_of
from warpsafe.frontends.textures import Texture, TextureSetting, by_setting
from warpsafe.frontends.textures.cubes import FACES
from warpsafe.frontends.textures.layout import Values, load_sides
from warpsafe.ir import Breach, Constant, Op, Register, Rule, Space, Type, Value

handlers = Handlers()

AXES = {Dim.LINE: 1, Dim.BUFFER: 1, Dim.PLANE: 2, Dim.RECTANGLE: 2, Dim.CUBE: 2, Dim.SUBPASS: 2, Dim.VOLUME: 3}
OPERAND_COUNTS: Mapping[int, int] = {
    **{operand: 1 for operand in ImageOperand if operand not in (ImageOperand.NON_PRIVATE, ImageOperand.VOLATILE)},
    ImageOperand.GRAD: 2,
}
ALWAYS = Constant(Type.BOOL, 1)


class ImageUse:
    """An image, as one instruction uses it."""

    def __init__(self, body: Body, id: int, operands: Sequence[int] = ()) -> None:
        self.body = body
        self.builder = body.builder
        self.pointer = body.pointer(id)
        if not isinstance(self.pointer.shape, ImageShape):
            raise DamagedError(f"%{id} is no image")
        self.image = self.pointer.shape
        self.operands = masked_operands(operands, OPERAND_COUNTS)
        self.axes = AXES[self.image.dim]  # without the layer

    def by_setting(self, write: Callable[[Texture, TextureSetting], Values]) -> Values:
        settings, choice = self.pointer.settings, self.pointer.setting
        return by_setting(self.builder, choice, settings, lambda setting: write(self.texture(setting), setting))

    def texture(self, setting: TextureSetting) -> Texture:
        builder = self.builder
        pointer = self.pointer
        is_cube = self.image.dim is Dim.CUBE
        format = setting.format or declared_format(self.image)
        count = self.axes + (self.image.is_layered or is_cube)
        require(count <= 3, "a volume has layers")
        if self.image.dim is Dim.BUFFER:
            sides = [builder.resize(builder.op(Op.UDIV, pointer.extent, format.size), Type.I32)]
        else:
            sides = load_sides(builder, pointer.extent, count)

        def load(address: Value) -> Values:
            return memory.read(self.body, self._cells_at(address, format.cells), self.coherence())

        return Texture(builder, pointer.address, sides, self.axes, format, load, setting.levels, is_cube)

    def texel(self, texture: Texture, coordinates: int, sample: int | None = None) -> Pointer:
        """The one that a read or a write names. A level or a sample that the image lacks lies outside it."""
        builder = self.builder
        place = self.body.scalars(coordinates)
        exists = []
        if self.image.dim is Dim.SUBPASS:
            place = [builder.query(Op.GROUP_ID, axis) for axis in range(self.axes)]
        place = [builder.resize(x, Type.I32, signed=True) for x in place]
        require(len(place) >= len(texture.sides), "it has too few coordinates")
        place[: len(self.offset)] = [builder.op(Op.ADD, *pair) for pair in zip(place, self.offset, strict=False)]
        for level in self.scalars(ImageOperand.LOD):
            exists.append(builder.op(Op.ULT, level, texture.levels))
            texture = texture.level(builder.resize(level, Type.I32))
        samples = self.body.scalars(sample) if sample else self.scalars(ImageOperand.SAMPLE)
        exists += [builder.op(Op.EQ, each, 0) for each in samples]
        inside = ALWAYS if self.image.dim is Dim.BUFFER else texture.contains(place)
        cells = self._cells_at(texture.address(place), texture.format.cells)
        return replace(cells, guard=bits.fold(builder, Op.AND, [inside, *exists]), within=inside)

    def scalars(self, operand: ImageOperand, index: int = 0) -> Values:
        """None, if the instruction lacks it."""
        return self.body.scalars(self.operands[operand][index]) if operand in self.operands else ()

    @property
    def offset(self) -> Values:
        steps = self.scalars(ImageOperand.CONST_OFFSET) or self.scalars(ImageOperand.OFFSET)
        return [self.builder.resize(step, Type.I32, signed=True) for step in steps]

    def coherence(self) -> Coherence:
        scope = self.operands.get(ImageOperand.MAKE_AVAILABLE) or self.operands.get(ImageOperand.MAKE_VISIBLE)
        return Coherence(
            ImageOperand.VOLATILE in self.operands,
            scope_of(self.body, scope[0]) if scope else None,
            ImageOperand.NON_PRIVATE in self.operands,
        )

    def _cells_at(self, address: Value, cells: Sequence[Type]) -> Pointer:
        shape = Vector(Scalar(cells[0]), len(cells))
        return Pointer(shape, Space.IMAGE, address, self.pointer.volatile, declared=self.pointer.declared)


@handlers("Image")
def same_image(body: Body, instruction: Instruction) -> Result:
    return body.pointer(instruction.operands[0])


@handlers("SampledImage")
def with_sampler(body: Body, instruction: Instruction) -> Result:
    image, sampler = map(body.pointer, instruction.operands[:2])
    pairs = [each._replace(sampler=other.sampler) for each in image.settings for other in sampler.settings]
    count = len(sampler.settings)
    if isinstance(image.setting, Constant) and isinstance(sampler.setting, Constant):
        return replace(image, settings=[pairs[image.setting.bits * count + sampler.setting.bits]], setting=bits.word(0))
    choice = body.builder.op(Op.ADD, body.builder.op(Op.MUL, image.setting, count), sampler.setting)
    return replace(image, settings=pairs, setting=choice)


@handlers("ImageQuerySize", "ImageQuerySizeLod")
def size(body: Body, instruction: Instruction) -> Result:
    builder = body.builder
    use = ImageUse(body, instruction.operands[0])
    shape = body.result_shape(instruction)
    level = [body.scalar(id) for id in instruction.operands[1:2]]
    sizes = list(use.by_setting(lambda texture, _: texture.sides_at(*level) if level else texture.sides))
    if use.image.dim is Dim.CUBE:
        sizes[2] = builder.op(Op.UDIV, sizes[2], FACES)
    return [builder.resize(x, shape.first.type) for x in sizes[: shape.count]]


@handlers("ImageQueryLevels")
def levels(body: Body, instruction: Instruction) -> Result:
    return ImageUse(body, instruction.operands[0]).by_setting(lambda texture, _: [bits.word(texture.levels)])


@handlers("ImageQuerySamples")
def samples(body: Body, instruction: Instruction) -> Result:
    return [bits.word(1)]


@handlers("ImageTexelPointer")
def texel_pointer(body: Body, instruction: Instruction) -> Result:
    """An atomic needs the format that the shader declares."""
    image, coordinates, sample = instruction.operands
    use = ImageUse(body, image)
    setting = TextureSetting() if use.image.format else use.pointer.settings[0]
    texel = use.texel(use.texture(setting), coordinates, sample)
    _warn_outside(use, texel)
    if body.symbols.entry.is_fragment_shader:
        # Our helper lanes lie beyond the frame, but a real one may lie inside, where its atomic returns anything.
        is_helper = body.builder.emit(Op.IS_HELPER, Type.BOOL)
        texel = replace(texel, guard=body.builder.op(Op.OR, is_helper, texel.guard or ALWAYS))
    cell = Scalar(texel.shape.first.type, signed=use.image.scalar.signed)
    return replace(texel, shape=cell) if texel.shape.count == 1 else texel


@handlers("ImageRead", "ImageFetch")
def read(body: Body, instruction: Instruction) -> Result:
    image, coordinates, *rest = instruction.operands
    builder = body.builder
    use = ImageUse(body, image, rest)
    shape = body.result_shape(instruction)

    def channels(texture: Texture, _: TextureSetting) -> Values:
        texel = use.texel(texture, coordinates)
        cells = [Register(cell) for cell in texture.format.cells]
        _warn_outside(use, texel)
        for cell in cells:
            builder.assign(cell, Constant(cell.type, 0))
        with builder.when(texel.guard or ALWAYS):
            for cell, value in zip(cells, texture.load(texel.address), strict=True):
                builder.assign(cell, value)
        return texture.format.decode(builder, cells, shape.first.type)

    return use.by_setting(channels)[: shape.count]


@handlers("ImageWrite")
def write(body: Body, instruction: Instruction) -> None:
    image, coordinates, value, *rest = instruction.operands
    use = ImageUse(body, image, rest)

    def store(texture: Texture, _: TextureSetting) -> Values:
        texel = use.texel(texture, coordinates)
        cells = texture.format.encode(body.builder, body.scalars(value))
        with body.builder.when(texel.guard or ALWAYS):
            memory.write(body, texel, cells, use.coherence())
        return ()

    use.by_setting(store)


def _warn_outside(use: ImageUse, texel: Pointer) -> None:
    """Where the language does not promise zero, a device may give some other texel."""
    promises = use.body.promises
    gives_zero = promises.zeroes_outside_images if use.image.is_storage else promises.zeroes_outside_textures
    if not gives_zero and use.image.dim not in (Dim.BUFFER, Dim.SUBPASS):
        breach = Breach(Rule.INNER_INDEX, f"reads `{use.pointer.name}` at coordinates outside it", is_harmless=True)
        use.builder.require(texel.within or ALWAYS, breach)
