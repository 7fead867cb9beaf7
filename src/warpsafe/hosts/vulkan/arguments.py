"""The descriptors and push constants of one piece of work -> a shader's arguments, and the memory behind them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.textures import TexelFormat
from warpsafe.hosts.capture import gate
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, Message
from warpsafe.hosts.vulkan import abi, formats, shaders
from warpsafe.hosts.vulkan.abi import DescriptorType as Type
from warpsafe.hosts.vulkan.commands import BoundSet, ShaderWork
from warpsafe.hosts.vulkan.descriptors import WITH_SAMPLER, Descriptor
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.readback import Readback
from warpsafe.hosts.vulkan.resources import BufferRange, ImageView
from warpsafe.ir import Variable
from warpsafe.launch.memory import SPACING, Bytes

Reader = Callable[[], Bytes]
Slots = Mapping[tuple[int, int], str]  # what the shader calls each binding that it may use, by its set and number


class Resources:
    """It is the work's `HostMemory` too."""

    is_all_known = True

    def __init__(self, device: Device, readback: Readback, work: ShaderWork, slots: Slots) -> None:
        self._device = device
        self._readback = readback
        self.arguments: list[Message] = [gate.in_slot("push", gate.value(work.constants))]
        self.settings: dict[str, str] = {}
        self._readers: dict[int, Reader] = {}  # by the argument's place
        self._uses_addresses = shaders.uses_addresses(work.shader.code)
        self._bound: dict[tuple[int, int], BufferRange] = {}  # by address and size
        self._read: dict[tuple[int, ...], Bytes] = {}
        for number, bound in sorted(work.sets.items()):
            written: defaultdict[int, dict[int, Descriptor]] = defaultdict(dict)
            for (binding, element), descriptor in bound.set.descriptors.items():
                written[binding][element] = descriptor
            for binding in bound.set.layout:
                if slot := slots.get((number, binding)):
                    self._add_binding(slot, bound, binding, written[binding])

    def allocations(self) -> Iterator[Buffer]:
        for buffer in self._device.buffers.values():
            if buffer.address >= SPACING:
                raise InputError(f"the driver gives addresses as high as {buffer.address:#x}, which are not modelled")
            if buffer.address and buffer.is_usable:
                yield Buffer(ADDRESSED, buffer.address, buffer.size)

    def read(self, buffer: Buffer) -> Bytes:
        if (key := buffer[:3]) not in self._read:
            self._read[key] = (
                self._at_address(buffer) if buffer.arena == ADDRESSED else self._readers[buffer.argument]()
            )
        return self._read[key]

    def forget(self) -> None:
        """Lets go of the copies that it has read."""
        self._read.clear()

    def variable(self, variable: Variable) -> bytes:
        return b""

    def _at_address(self, part: Buffer) -> Bytes:
        if bound := self._bound.get((part.start, part.size)):
            return self._readback.of_buffer(bound)
        for buffer in self._device.buffers.values():
            if buffer.is_usable and 0 <= (offset := part.start - buffer.address) <= buffer.size - part.size:
                return self._readback.of_buffer(BufferRange(buffer, offset, part.size))
        raise InputError(f"no buffer lies at {part.start:#x}")

    def _add_binding(self, slot: str, bound: BoundSet, number: int, written: Mapping[int, Descriptor]) -> None:
        binding = bound.set.layout[number]
        if binding.type == Type.INLINE_UNIFORM_BLOCK:
            data = b"".join(written[at].data if at in written else b"\0" for at in range(binding.length))
            self.arguments.append(gate.in_slot(slot, gate.value(data)))
            return
        elements = sorted({*written, *range(len(binding.samplers))})
        self.settings[f"{slot}.length"] = str(max(elements, default=0) + 1)
        for element in elements:
            descriptor = written.get(element, Descriptor(binding.type))
            if binding.samplers:
                descriptor = descriptor._replace(sampler=binding.samplers[element])
            if (part := descriptor.range) and (offset := bound.offsets.get((number, element))):
                descriptor = descriptor._replace(range=part.buffer.range(part.offset + offset, part.size))
            # A shader may declare an array of one, or take the first of several as its only one.
            for name in (slot, f"{slot}[0]") if element == 0 else [f"{slot}[{element}]"]:
                if argument := self._argument(name, descriptor):
                    self.arguments.append(gate.in_slot(name, argument))

    def _argument(self, name: str, descriptor: Descriptor) -> Message | None:
        """None for a sampler, and for a descriptor that leads nowhere."""
        if descriptor.obstacle:
            return gate.other(descriptor.obstacle)
        if descriptor.sampler:
            self.settings[f"{name}.sampler"] = descriptor.sampler
        elif descriptor.type in WITH_SAMPLER and descriptor.view:
            return gate.other("an image with a cubic filter")
        if descriptor.view and descriptor.view.image.is_alive:
            return self._image(name, descriptor, descriptor.view)
        if descriptor.range and descriptor.range.buffer.is_usable:
            return self._buffer(name, descriptor.range, descriptor.format)
        return None

    def _buffer(self, name: str, part: BufferRange, format: int) -> Message:
        if format:
            if not (text := formats.format_name(format)):
                return gate.other(f"a texel buffer in format {format}")
            self.settings[f"{name}.format"] = text
        buffer = part.buffer
        # A buffer whose address nobody has asked for may still overlap one that has one.
        address = buffer.address or (buffer.memory.address and buffer.memory.address + buffer.offset)
        if self._uses_addresses and 0 < address < SPACING:
            self._bound[address + part.offset, part.size] = part
            return gate.buffer(ADDRESSED, address + part.offset, part.size)
        self._readers[len(self.arguments)] = partial(self._readback.of_buffer, part)
        return gate.buffer(buffer.memory.arena, buffer.offset + part.offset, part.size)

    def _image(self, name: str, descriptor: Descriptor, view: ImageView) -> Message:
        info = view.image.info
        text = formats.format_name(view.format, view.aspect, view.components)
        if not (text and formats.format_name(info.format, view.aspect)):
            return gate.other(f"an image in format {info.format}, a compressed or otherwise unusual one")
        if info.samples > 1:
            return gate.other("a multisampled image")
        if (info.imageType == abi.IMAGE_TYPE_3D) != (view.type == abi.IMAGE_VIEW_TYPE_3D):
            return gate.other("a slice of a volume")
        self.settings |= {f"{name}.format": text, f"{name}.levels": str(len(view.levels))}
        texel = TexelFormat.named(text).size
        (arena, first) = view.place
        if descriptor.type == Type.INPUT_ATTACHMENT:  # its own render pass fills it
            reader: Reader = partial(_zeros, view.texels * texel)
        else:
            reader = partial(self._readback.of_image, view, descriptor.layout, texel)
        self._readers[len(self.arguments)] = reader
        return gate.image(gate.buffer(arena, first * texel, view.texels * texel), view.extent)


def _zeros(size: int) -> Bytes:
    return np.zeros(size, np.uint8)
