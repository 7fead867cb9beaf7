"""Images and samplers."""

from collections.abc import Sequence
from itertools import chain

from warpsafe.hosts.faults import NotModelledError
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
    TexelLayout,
    sides_of,
)
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Query, Uint, Waits, call, numbered, uints, words
from warpsafe.hosts.opencl.mapping import map_memory
from warpsafe.hosts.opencl.memory import USE_HOST_PTR, ClMemory
from warpsafe.hosts.opencl.objects import ClContext, ClSampler
from warpsafe.hosts.opencl.queues import ClQueue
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


def _layout(image: ClMemory) -> TexelLayout:
    if not image.layout:
        raise ClError("INVALID_MEM_OBJECT", "it is given a buffer for an image")
    return image.layout


def _box(layout: TexelLayout, origin: Sequence[int], region: Sequence[int], pitches: tuple[int, int]) -> Box:
    """Of texels. To the host, the layers of a 1D array are slices."""
    row, layer = (pitches[1] or pitches[0], 0) if layout.kind == ARRAY_1D else pitches
    return Box.at(
        (origin[0] * layout.texel_size, *origin[1:]), (region[0] * layout.texel_size, *region[1:]), row, layer
    )


def _pitches(layout: TexelLayout) -> tuple[int, int]:
    """As the host is told them."""
    row, layer = layout.pitches
    if layout.kind == ARRAY_1D:
        return row, row
    return row, (layer if layout.kind in (ARRAY_2D, IMAGE_3D) else 0)


def _own_box(host: Host, image: ClMemory, origin: int, region: int) -> Box:
    layout = _layout(image)
    starts = host.process.load(origin, 3)
    lengths = host.process.load(region, 3)
    if any(start + length > side for start, length, side in zip(starts, lengths, layout.sides, strict=True)):
        raise ClError("INVALID_VALUE", f"its region {lengths} at {starts} leaves an image of {layout.sides}")
    return _box(layout, starts, lengths, _pitches(layout))


def _in_image(host: Host, image: ClMemory, origin: int, region: int) -> Side:
    return in_memory(image, _own_box(host, image, origin, region))


def _packed(host: Host, buffer: ClMemory, offset: int, image: ClMemory, region: int) -> Side:
    return in_buffer(buffer, _box(_layout(image), CORNER, host.process.load(region, 3), (0, 0))._replace(start=offset))


def _layout_of(host: Host, format: int, kind: int, *sizes: int) -> TexelLayout:
    if not format:
        raise ClError("INVALID_IMAGE_FORMAT_DESCRIPTOR")
    if kind not in MOST_SIDES:
        raise ClError("INVALID_IMAGE_DESCRIPTOR", f"{kind:#x} is no type of image")
    order, type = host.peer.load(format, "2I")
    if (order, type) not in FORMATS:
        raise ClError("IMAGE_FORMAT_NOT_SUPPORTED", f"the device has no images of order {order:#x} and type {type:#x}")
    layout = TexelLayout(kind, (order, type), sides_of(kind, *sizes))
    fits = all(0 < side <= most for side, most in zip(layout.sides, MOST_SIDES[kind], strict=True))
    if not fits or layout.size > MAX_BUFFER_BYTES:
        raise ClError("INVALID_IMAGE_SIZE", f"it asks for {layout.sides} texels")
    return layout


def _create(
    host: Host, context: ClContext, flags: int, layout: TexelLayout, pointer: int, pitches: tuple[int, int]
) -> ClMemory:
    require_flags(flags, pointer)
    image = ClMemory(context, flags, new_store(host, layout.size))
    image.layout = layout
    if pointer:
        box = _box(layout, CORNER, layout.sides, pitches)
        image.store.data = read(host, in_program(host, pointer, box))
        image.store.written = None
        if flags & USE_HOST_PTR:
            layer = box.row_pitch if layout.kind == ARRAY_1D else box.layer_pitch
            image.host_pointer, image.host_pitches = pointer, (box.row_pitch, layer if _pitches(layout)[1] else 0)
    return image


@call()
def clCreateImage(host: Host, context: ClContext, flags: int, format: int, description: int, pointer: int) -> ClMemory:
    if not description:
        raise ClError("INVALID_IMAGE_DESCRIPTOR")
    kind, *sizes, row_pitch, layer_pitch, levels, samples, buffer = host.peer.load(description, DESCRIPTION)
    layout = _layout_of(host, format, kind, *sizes)
    if levels > 1 or samples or (buffer and kind != BUFFER_1D):
        raise NotModelledError("an image with mip levels or samples, or a 2D image over another object,")
    if kind != BUFFER_1D:
        return _create(host, context, flags, layout, pointer, (row_pitch, layer_pitch))
    parent = host.objects.find(buffer, ClMemory)
    in_buffer(parent, Box.line(0, layout.size))  # raises unless the image fits
    image = part_of(parent, flags, 0, layout.size)
    image.layout = layout
    return image


@call()
def clCreateImageWithProperties(
    host: Host, context: ClContext, properties: int, flags: int, format: int, description: int, pointer: int
) -> ClMemory:
    return with_properties(host, clCreateImage(host, context, flags, format, description, pointer), properties)


@call()
def clCreateImage2D(
    host: Host, context: ClContext, flags: int, format: int, width: int, height: int, pitch: int, pointer: int
) -> ClMemory:
    return _create(host, context, flags, _layout_of(host, format, IMAGE_2D, width, height, 1, 1), pointer, (pitch, 0))


@call()
def clCreateImage3D(
    host: Host,
    context: ClContext,
    flags: int,
    format: int,
    width: int,
    height: int,
    depth: int,
    row_pitch: int,
    layer_pitch: int,
    pointer: int,
) -> ClMemory:
    layout = _layout_of(host, format, IMAGE_3D, width, height, depth, 1)
    return _create(host, context, flags, layout, pointer, (row_pitch, layer_pitch))


@call()
def clGetSupportedImageFormats(
    host: Host, context: ClContext, flags: int, kind: Uint, room: Uint, formats: int, length_result: int
) -> None:
    host.process.give(formats, uints(*chain(*list(FORMATS)[:room])))
    host.process.give(length_result, uints(len(FORMATS)))


@call()
def clGetImageInfo(host: Host, image: ClMemory, query: Query) -> None:
    kind, format, (width, height, depth) = layout = _layout(image)
    row_pitch, layer_pitch = image.host_pitches if any(image.host_pitches) else _pitches(layout)
    facts = numbered(
        0x1110,
        FORMAT=uints(*format),
        ELEMENT_SIZE=words(layout.texel_size),
        ROW_PITCH=words(row_pitch),
        SLICE_PITCH=words(layer_pitch),
        WIDTH=words(width),
        HEIGHT=words(height if kind in (IMAGE_2D, ARRAY_2D, IMAGE_3D) else 0),
        DEPTH=words(depth if kind == IMAGE_3D else 0),
        ARRAY_SIZE=words({ARRAY_1D: height, ARRAY_2D: depth}.get(kind, 0)),
        BUFFER=words(image.parent.handle if image.parent else 0),
        NUM_MIP_LEVELS=uints(0),
        NUM_SAMPLES=uints(0),
    )
    host.process.answer(query, facts)


@call("clEnqueueWriteImage")
def clEnqueueReadImage(
    host: Host,
    queue: ClQueue,
    image: ClMemory,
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
    host: Host, queue: ClQueue, image: ClMemory, colour: int, origin: int, region: int, waits: Waits
) -> None:
    texel = _layout(image).texel(host.process.read(colour, 16))
    host.enqueue(queue, "FILL_IMAGE", waits, filling(host, _in_image(host, image, origin, region), texel))


@call()
def clEnqueueCopyImage(
    host: Host, queue: ClQueue, source: ClMemory, target: ClMemory, start: int, origin: int, region: int, waits: Waits
) -> None:
    if _layout(source).format != _layout(target).format:
        raise ClError("IMAGE_FORMAT_MISMATCH", "its images have two formats")
    work = copying(host, _in_image(host, target, origin, region), _in_image(host, source, start, region))
    host.enqueue(queue, "COPY_IMAGE", waits, work)


@call()
def clEnqueueCopyImageToBuffer(
    host: Host, queue: ClQueue, image: ClMemory, buffer: ClMemory, origin: int, region: int, offset: int, waits: Waits
) -> None:
    work = copying(host, _packed(host, buffer, offset, image, region), _in_image(host, image, origin, region))
    host.enqueue(queue, "COPY_IMAGE_TO_BUFFER", waits, work)


@call()
def clEnqueueCopyBufferToImage(
    host: Host, queue: ClQueue, buffer: ClMemory, image: ClMemory, offset: int, origin: int, region: int, waits: Waits
) -> None:
    work = copying(host, _in_image(host, image, origin, region), _packed(host, buffer, offset, image, region))
    host.enqueue(queue, "COPY_BUFFER_TO_IMAGE", waits, work)


@call()
def clEnqueueMapImage(
    host: Host,
    queue: ClQueue,
    image: ClMemory,
    blocks: Uint,
    flags: int,
    origin: int,
    region: int,
    row_pitch_result: int,
    layer_pitch_result: int,
    waits: Waits,
) -> int:
    box = _own_box(host, image, origin, region)
    pitches = _pitches(_layout(image))
    at_host = None
    if any(image.host_pitches):
        pitches = image.host_pitches
        at_host = _box(_layout(image), host.process.load(origin, 3), host.process.load(region, 3), pitches)
    pointer, event = map_memory(host, queue, image, flags, box, waits, at_host)
    for result, pitch in zip((row_pitch_result, layer_pitch_result), pitches, strict=True):
        host.process.give(result, words(pitch))
    host.wait_if(blocks, event)
    return pointer


@call()
def clCreateSampler(host: Host, context: ClContext, is_normalized: Uint, addressing: Uint, filter: Uint) -> ClSampler:
    if not (0 <= addressing - NO_ADDRESSING <= 4 and 0 <= filter - NEAREST <= 1):
        raise ClError("INVALID_VALUE", "it is given no addressing mode, or no filter mode")
    return ClSampler(context, (is_normalized, addressing, filter))


@call()
def clCreateSamplerWithProperties(host: Host, context: ClContext, properties: int) -> ClSampler:
    given = host.process.properties(properties)
    if others := given.keys() - SAMPLER_DEFAULTS.keys():
        raise ClError("INVALID_VALUE", f"the device knows no property {min(others):#x}")
    sampler = clCreateSampler(host, context, *map(Uint, (SAMPLER_DEFAULTS | given).values()))
    sampler.properties = as_list(given, properties)
    return sampler


@call()
def clGetSamplerInfo(host: Host, sampler: ClSampler, query: Query) -> None:
    facts = numbered(0x1150, REFERENCE_COUNT=uints(sampler.references), CONTEXT=sampler.context_handle)
    facts |= dict(zip(SAMPLER_DEFAULTS, map(uints, sampler.mode), strict=True))
    host.process.answer(query, facts | {SAMPLER_PROPERTIES: sampler.properties})
