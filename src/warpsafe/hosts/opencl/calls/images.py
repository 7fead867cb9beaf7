"""Images and samplers."""

from collections.abc import Sequence
from itertools import chain

from warpsafe.hosts.opencl.calls.buffers import exchange, in_buffer, new_store, part_of, require_flags, with_properties
from warpsafe.hosts.opencl.calls.contexts import as_list
from warpsafe.hosts.opencl.device import MOST_BUFFER_TEXELS, MOST_DEPTH, MOST_SIDE
from warpsafe.hosts.opencl.dispatches import NEAREST, NO_ADDRESSING
from warpsafe.hosts.opencl.formats import (
    ARRAY_1D,
    ARRAY_2D,
    BUFFER_1D,
    FORMATS,
    IMAGE_1D,
    IMAGE_2D,
    IMAGE_3D,
    Layout,
    sides_of,
)
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, NotModelledError, Query, Uint, Waits, call, numbered, uints, words
from warpsafe.hosts.opencl.mapping import map_memory
from warpsafe.hosts.opencl.memory import USE_HOST_PTR, Memory
from warpsafe.hosts.opencl.objects import Context, Sampler
from warpsafe.hosts.opencl.queues import Queue
from warpsafe.hosts.opencl.transfers import Box, Side, copying, filling, in_memory, in_program, read
from warpsafe.launch.model import MAX_BUFFER_BYTES

DESCRIPTION = "I6Q2IQ"
CORNER = (0, 0, 0)
MOST_SIDES = {
    IMAGE_1D: (MOST_SIDE, 1, 1),
    BUFFER_1D: (MOST_BUFFER_TEXELS, 1, 1),
    ARRAY_1D: (MOST_SIDE, MOST_DEPTH, 1),
    IMAGE_2D: (MOST_SIDE, MOST_SIDE, 1),
    ARRAY_2D: (MOST_SIDE, MOST_SIDE, MOST_DEPTH),
    IMAGE_3D: (MOST_DEPTH, MOST_DEPTH, MOST_DEPTH),
}
SAMPLER_DEFAULTS = {0x1152: 1, 0x1153: NO_ADDRESSING + 2, 0x1154: NEAREST}  # normalized, with a border
SAMPLER_PROPERTIES = 0x1158


def _layout(image: Memory) -> Layout:
    if not image.layout:
        raise ClError("INVALID_MEM_OBJECT", "it is given a buffer for an image")
    return image.layout


def _box(layout: Layout, origin: Sequence[int], region: Sequence[int], pitches: tuple[int, int]) -> Box:
    """Of texels. To the host, the layers of a 1D array are slices."""
    row, layer = (pitches[1] or pitches[0], 0) if layout.kind == ARRAY_1D else pitches
    return Box.at(
        (origin[0] * layout.texel_size, *origin[1:]), (region[0] * layout.texel_size, *region[1:]), row, layer
    )


def _pitches(layout: Layout) -> tuple[int, int]:
    """As the host is told them."""
    row, layer = layout.pitches
    return row, row if layout.kind == ARRAY_1D else layer if layout.kind in (ARRAY_2D, IMAGE_3D) else 0


def _own_box(host: Host, image: Memory, origin: int, region: int) -> Box:
    layout, starts, lengths = _layout(image), host.process.load(origin, 3), host.process.load(region, 3)
    if any(start + length > side for start, length, side in zip(starts, lengths, layout.sides, strict=True)):
        raise ClError("INVALID_VALUE", f"its region {lengths} at {starts} leaves an image of {layout.sides}")
    return _box(layout, starts, lengths, _pitches(layout))


def _in_image(host: Host, image: Memory, origin: int, region: int) -> Side:
    return in_memory(image, _own_box(host, image, origin, region))


def _packed(host: Host, buffer: Memory, offset: int, image: Memory, region: int) -> Side:
    return in_buffer(buffer, _box(_layout(image), CORNER, host.process.load(region, 3), (0, 0))._replace(start=offset))


def _layout_of(host: Host, format: int, kind: int, *sizes: int) -> Layout:
    if not format:
        raise ClError("INVALID_IMAGE_FORMAT_DESCRIPTOR")
    if kind not in MOST_SIDES:
        raise ClError("INVALID_IMAGE_DESCRIPTOR", f"{kind:#x} is no type of image")
    order, type = host.peer.load(format, "2I")
    if (order, type) not in FORMATS:
        raise ClError("IMAGE_FORMAT_NOT_SUPPORTED", f"the device has no images of order {order:#x} and type {type:#x}")
    layout = Layout(kind, (order, type), sides_of(kind, *sizes))
    fits = all(0 < side <= most for side, most in zip(layout.sides, MOST_SIDES[kind], strict=True))
    if not fits or layout.size > MAX_BUFFER_BYTES:
        raise ClError("INVALID_IMAGE_SIZE", f"it asks for {layout.sides} texels")
    return layout


def _create(host: Host, context: Context, flags: int, layout: Layout, pointer: int, pitches: tuple[int, int]) -> Memory:
    require_flags(flags, pointer)
    image = Memory(context, flags, new_store(host, layout.size))
    image.layout = layout
    if pointer:
        box = _box(layout, CORNER, layout.sides, pitches)
        image.store.data, image.store.written = read(host, in_program(host, pointer, box)), None
        if flags & USE_HOST_PTR:
            layer = box.row_pitch if layout.kind == ARRAY_1D else box.layer_pitch
            image.host_pointer, image.host_pitches = pointer, (box.row_pitch, layer if _pitches(layout)[1] else 0)
    return image


@call()
def clCreateImage(host: Host, context: Context, flags: int, format: int, description: int, pointer: int) -> Memory:
    if not description:
        raise ClError("INVALID_IMAGE_DESCRIPTOR")
    kind, *sizes, row_pitch, layer_pitch, levels, samples, buffer = host.peer.load(description, DESCRIPTION)
    layout = _layout_of(host, format, kind, *sizes)
    if levels > 1 or samples or (buffer and kind != BUFFER_1D):
        raise NotModelledError("an image with mip levels or samples, or a 2D image over another object,")
    if kind != BUFFER_1D:
        return _create(host, context, flags, layout, pointer, (row_pitch, layer_pitch))
    in_buffer(parent := host.objects.find(buffer, Memory), Box.line(0, layout.size))
    image = part_of(parent, flags, 0, layout.size)
    image.layout = layout
    return image


@call()
def clCreateImageWithProperties(
    host: Host, context: Context, properties: int, flags: int, format: int, description: int, pointer: int
) -> Memory:
    return with_properties(host, clCreateImage(host, context, flags, format, description, pointer), properties)


@call()
def clCreateImage2D(
    host: Host, context: Context, flags: int, format: int, width: int, height: int, pitch: int, pointer: int
) -> Memory:
    return _create(host, context, flags, _layout_of(host, format, IMAGE_2D, width, height, 1, 1), pointer, (pitch, 0))


@call()
def clCreateImage3D(
    host: Host,
    context: Context,
    flags: int,
    format: int,
    width: int,
    height: int,
    depth: int,
    row_pitch: int,
    layer_pitch: int,
    pointer: int,
) -> Memory:
    layout = _layout_of(host, format, IMAGE_3D, width, height, depth, 1)
    return _create(host, context, flags, layout, pointer, (row_pitch, layer_pitch))


@call()
def clGetSupportedImageFormats(
    host: Host, context: Context, flags: int, kind: Uint, room: Uint, formats: int, length_result: int
) -> None:
    host.process.give(formats, uints(*chain(*list(FORMATS)[:room])))
    host.process.give(length_result, uints(len(FORMATS)))


@call()
def clGetImageInfo(host: Host, image: Memory, query: Query) -> None:
    kind, format, (width, height, depth) = layout = _layout(image)
    row_pitch, layer_pitch = image.host_pitches if any(image.host_pitches) else _pitches(layout)
    facts = numbered(
        0x1110,
        FORMAT=uints(*format),
        ELEMENT_SIZE=words(layout.texel_size),
        ROW_PITCH=words(row_pitch),
        SLICE_PITCH=words(layer_pitch),
        WIDTH=words(width),
        HEIGHT=words(height * (kind in (IMAGE_2D, ARRAY_2D, IMAGE_3D))),
        DEPTH=words(depth * (kind == IMAGE_3D)),
        ARRAY_SIZE=words({ARRAY_1D: height, ARRAY_2D: depth}.get(kind, 0)),
        BUFFER=words(image.parent.handle if image.parent else 0),
        NUM_MIP_LEVELS=uints(0),
        NUM_SAMPLES=uints(0),
    )
    host.process.answer(query, facts)


@call("clEnqueueWriteImage")
def clEnqueueReadImage(
    host: Host,
    queue: Queue,
    image: Memory,
    blocks: Uint,
    origin: int,
    region: int,
    row_pitch: int,
    layer_pitch: int,
    pointer: int,
    waits: Waits,
) -> None:
    own = _in_image(host, image, origin, region)
    hosts = in_program(
        host, pointer, _box(_layout(image), CORNER, host.process.load(region, 3), (row_pitch, layer_pitch))
    )
    exchange(host, queue, "WRITE_IMAGE" if "Write" in host.name else "READ_IMAGE", image, (own, hosts), waits, blocks)


@call()
def clEnqueueFillImage(
    host: Host, queue: Queue, image: Memory, colour: int, origin: int, region: int, waits: Waits
) -> None:
    texel = _layout(image).texel(host.process.read(colour, 16))
    host.enqueue(queue, "FILL_IMAGE", waits, filling(host, _in_image(host, image, origin, region), texel))


@call()
def clEnqueueCopyImage(
    host: Host, queue: Queue, source: Memory, target: Memory, start: int, origin: int, region: int, waits: Waits
) -> None:
    if _layout(source).format != _layout(target).format:
        raise ClError("IMAGE_FORMAT_MISMATCH", "its images have two formats")
    work = copying(host, _in_image(host, target, origin, region), _in_image(host, source, start, region))
    host.enqueue(queue, "COPY_IMAGE", waits, work)


@call()
def clEnqueueCopyImageToBuffer(
    host: Host, queue: Queue, image: Memory, buffer: Memory, origin: int, region: int, offset: int, waits: Waits
) -> None:
    work = copying(host, _packed(host, buffer, offset, image, region), _in_image(host, image, origin, region))
    host.enqueue(queue, "COPY_IMAGE_TO_BUFFER", waits, work)


@call()
def clEnqueueCopyBufferToImage(
    host: Host, queue: Queue, buffer: Memory, image: Memory, offset: int, origin: int, region: int, waits: Waits
) -> None:
    work = copying(host, _in_image(host, image, origin, region), _packed(host, buffer, offset, image, region))
    host.enqueue(queue, "COPY_BUFFER_TO_IMAGE", waits, work)


@call()
def clEnqueueMapImage(
    host: Host,
    queue: Queue,
    image: Memory,
    blocks: Uint,
    flags: int,
    origin: int,
    region: int,
    row_pitch_result: int,
    layer_pitch_result: int,
    waits: Waits,
) -> int:
    box, pitches, at_host = _own_box(host, image, origin, region), _pitches(_layout(image)), None
    if any(image.host_pitches):
        pitches = image.host_pitches
        at_host = _box(_layout(image), host.process.load(origin, 3), host.process.load(region, 3), pitches)
    pointer, event = map_memory(host, queue, image, flags, box, waits, at_host)
    for result, pitch in zip((row_pitch_result, layer_pitch_result), pitches, strict=True):
        host.process.give(result, words(pitch))
    host.wait(*[event] * bool(blocks))
    return pointer


@call()
def clCreateSampler(host: Host, context: Context, is_normalized: Uint, addressing: Uint, filter: Uint) -> Sampler:
    if not (0 <= addressing - NO_ADDRESSING <= 4 and 0 <= filter - NEAREST <= 1):
        raise ClError("INVALID_VALUE", "it is given no addressing mode, or no filter mode")
    return Sampler(context, (is_normalized, addressing, filter))


@call()
def clCreateSamplerWithProperties(host: Host, context: Context, properties: int) -> Sampler:
    given = host.process.properties(properties)
    if others := given.keys() - SAMPLER_DEFAULTS.keys():
        raise ClError("INVALID_VALUE", f"the device knows no property {min(others):#x}")
    sampler = clCreateSampler(host, context, *map(Uint, (SAMPLER_DEFAULTS | given).values()))
    sampler.properties = as_list(given, properties)
    return sampler


@call()
def clGetSamplerInfo(host: Host, sampler: Sampler, query: Query) -> None:
    facts = numbered(0x1150, REFERENCE_COUNT=uints(sampler.references), CONTEXT=sampler.context_handle)
    facts |= dict(zip(SAMPLER_DEFAULTS, map(uints, sampler.mode), strict=True))
    host.process.answer(query, facts | {SAMPLER_PROPERTIES: sampler.properties})
