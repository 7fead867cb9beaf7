"""What is bound when a program is launched: the arguments of a dispatch, and the memory behind them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from math import prod

import numpy as np

from warpsafe.frontends.textures import TexelFormat
from warpsafe.hosts.capture import gate
from warpsafe.hosts.dispatch import Buffer, Message
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.programs import GlProgram, Uniform
from warpsafe.hosts.opengl.textures import FACES, TARGETS, GlTexture
from warpsafe.hosts.opengl.types import NUMBERS, OPAQUES, Opaque
from warpsafe.hosts.opengl.uses import Barrier, GlObject, Use, at_point, behind
from warpsafe.ir import Kernel, Space, Variable
from warpsafe.launch.memory import Bytes

Reader = Callable[[int, int], Bytes]  # of so many bytes from a start

BLANK_BYTES = 1 << 20


class Resources:
    """Of one launch. `settings` must be known to compile its shader, and that to tell its `arguments`."""

    is_all_known = True

    def __init__(self, program: GlProgram, text: str) -> None:
        self._program = program
        self._driver = program.driver
        self._arenas: dict[Hashable, int] = {}
        self._readers: dict[int, Reader] = {}
        self._contents: dict[tuple[int, int, int], Bytes] = {}
        self._bound: dict[str, Message] = {}
        self._uses: dict[str, Use] = {}
        self.settings: dict[str, str] = {}
        words = set(re.findall(r"\w+", text))  # the other uniforms belong to other stages
        self._uniforms = [each for each in program.uniforms if _root(each.name) in words]
        for uniform in self._uniforms:
            if type := OPAQUES.get(uniform.type):
                self._take_opaque(uniform, type)

    @property
    def bytes_read(self) -> int:
        return sum(map(len, self._contents.values()))

    @property
    def slots(self) -> set[str]:
        """Those that have the program's memory."""
        return {*self._uses, *(each.name for each in self._program.counters)}

    def allocations(self) -> Iterable[Buffer]:
        return ()

    def variable(self, variable: Variable) -> bytes:
        return b""

    def read(self, buffer: Buffer) -> Bytes:
        if buffer[:3] not in self._contents:
            self._contents[buffer[:3]] = self._readers[buffer.arena](buffer.start, buffer.size)
        return self._contents[buffer[:3]]

    def close(self) -> None:
        """The program goes on, so what has not been read by now reads as zeros."""
        self._readers = dict.fromkeys(self._readers, _read_zeros)

    def use_of(self, variable: Variable) -> Use | None:
        return next((self._uses[each] for each in (*variable.slots, variable.name) if each in self._uses), None)

    def arguments(self, kernel: Kernel) -> list[Message]:
        program = self._program
        given = dict(self._bound)
        for block in program.blocks:
            if use := at_point(self._driver, block.interface, program.binding(block.interface, block.number)):
                given[block.name] = self._in_buffer(block.name, use)
        given |= self._counters(kernel)
        given |= self._values(kernel)
        active = {*(each.name for each in self._uniforms), *(each.name for each in program.blocks), *given}
        for variable in kernel.arguments:
            if variable.slots and active.isdisjoint((*variable.slots, variable.name)):
                given[variable.name] = self._unused(variable)
        return [gate.in_slot(slot, message) for slot, message in given.items()]

    def _range(self, key: Hashable, read: Reader, start: int, size: int) -> Message:
        arena = self._arenas.setdefault(key, len(self._arenas) + 1)
        self._readers[arena] = read
        return gate.buffer(arena, start, size)

    def _in_buffer(self, slot: str, use: Use) -> Message:
        name = use.store.name
        size = min(use.size, max(self._driver.buffer_size(name) - use.start, 0))
        self._uses[slot] = use._replace(size=size)
        return self._range(use.store, partial(self._driver.read_buffer, name), use.start, size)

    def _in_texture(self, slot: str, texture: GlTexture, barrier: Barrier, start: int, size: int) -> Message:
        self._uses[slot] = use = Use(GlObject("texture", texture.name), barrier, start, size)
        return self._range((use.store, texture.target), texture.read, start, size)

    def _zeros(self, slot: str, size: int) -> Message:
        return self._range(slot, _read_zeros, 0, size)

    def _unused(self, variable: Variable) -> Message:
        """The driver has found that it cannot matter, so nothing need be bound, though the source reads it."""
        zeros = self._zeros(variable.name, variable.size or BLANK_BYTES)
        return gate.image(zeros, (1, 1, FACES)) if variable.extent else zeros

    def _counters(self, kernel: Kernel) -> Iterator[tuple[str, Message]]:
        """The front end makes a block of each declaration."""
        members = {member.name: (each, member) for each in kernel.arguments for member in each.members}
        for name, number, offset in self._program.counters:
            if name in members:
                variable, member = members[name]
                binding = self._program.binding(GL.ATOMIC_COUNTER_BUFFER, number)
                if not (whole := at_point(self._driver, GL.ATOMIC_COUNTER_BUFFER, binding)):
                    yield variable.name, self._zeros(name, 0)
                    continue
                start = offset - member.offset
                own = whole._replace(
                    start=whole.start + start, size=min(max(whole.size - start, 0), variable.size or 0)
                )
                yield variable.name, self._in_buffer(variable.name, own)

    def _values(self, kernel: Kernel) -> Iterator[tuple[str, Message]]:
        parts: defaultdict[str, list[Uniform]] = defaultdict(list)
        for uniform in self._uniforms:
            if uniform.type in NUMBERS:
                parts[_root(uniform.name)].append(uniform)
        for variable in kernel.arguments:
            if variable.space is Space.CONSTANT and not variable.slots and parts[variable.name]:
                data = bytearray(variable.size or 0)
                layout = variable.layouts[variable.name]
                for uniform in parts[variable.name]:
                    if (offset := layout.offset_of(uniform.name.removeprefix(variable.name))) is not None:
                        value = self._program.value(uniform)
                        data[offset : offset + len(value)] = value
                yield variable.name, gate.value(bytes(data))

    def _take_opaque(self, uniform: Uniform, type: Opaque) -> None:
        unit = self._program.unit(uniform)
        if type.target not in TARGETS:
            self._bound[uniform.name] = gate.other("a texture with several samples")
        elif type.is_image:
            self._take_image(uniform.name, type, unit)
        else:
            with self._driver.setting(GL.ACTIVE_TEXTURE, "ActiveTexture", GL.TEXTURE0 + unit):
                self._take_texture(uniform.name, type)

    def _take_image(self, slot: str, type: Opaque, unit: int) -> None:
        driver = self._driver
        keys = (GL.IMAGE_BINDING_NAME, GL.IMAGE_BINDING_LEVEL, GL.IMAGE_BINDING_LAYERED, GL.IMAGE_BINDING_LAYER)
        name, level, is_layered, layer = (driver.get("GetIntegeri_v", key, unit) for key in keys)
        if not name:
            return
        texture = GlTexture.named(driver, name, type.target)
        target = texture.target
        with texture.bound():
            if not texture.of_level(level, GL.TEXTURE_WIDTH):
                return
            # If the unit has another format than the texture, the shader declares that one.
            unit_format = driver.get("GetIntegeri_v", GL.IMAGE_BINDING_FORMAT, unit)
            if unit_format == texture.of_level(level, GL.TEXTURE_INTERNAL_FORMAT):
                self.settings[f"{slot}.format"] = texture.transfer(level).format
            if target is GL.TEXTURE_BUFFER:
                self._bound[slot] = self._in_buffer(slot, behind(texture, Barrier.SHADER_IMAGE_ACCESS))
                return
            start = sum(map(texture.size, range(level)))
            size = texture.size(level)
            extent = texture.extent(level)
        axes = min(TARGETS[target].axes, 2)
        if not is_layered and (layers := prod(extent[axes:])) > 1:
            size = size // layers
            extent = (extent[0], extent[1] if axes == 2 else 1, 1)
            start += size * layer
            if layer >= layers:
                return
        self._bound[slot] = gate.image(
            self._in_texture(slot, texture, Barrier.SHADER_IMAGE_ACCESS, start, size), extent
        )

    def _take_texture(self, slot: str, type: Opaque) -> None:
        """Of the active unit. One that is incomplete gives opaque black."""
        texture = GlTexture(self._driver, self._driver.integer(TARGETS[type.target].binding), type.target)
        if type.target is GL.TEXTURE_BUFFER:
            if texture.of_level(0, GL.TEXTURE_WIDTH):
                self.settings[f"{slot}.format"] = texture.transfer(0).format
                self._bound[slot] = self._in_buffer(slot, behind(texture, Barrier.TEXTURE_FETCH))
            return
        levels, has_all_levels = texture.levels()
        sampler = texture.sampler(self._driver.integer(GL.SAMPLER_BINDING), is_integer=type.kind != "f")
        format = texture.transfer(levels[0]).format if levels else ""
        is_blended = "linear" in (sampler.magnify, sampler.minify, sampler.mipmap)
        if (
            not levels
            or not (has_all_levels or sampler.mipmap == "none")
            or (is_blended and TexelFormat.named(format).is_integer)
        ):
            self.settings[f"{slot}.format"] = f"r32{type.kind}:0001"
            is_cube = type.target in (GL.TEXTURE_CUBE_MAP, GL.TEXTURE_CUBE_MAP_ARRAY)
            self._bound[slot] = gate.image(self._zeros(slot, 4 * FACES), (1, 1, FACES if is_cube else 1))
            return
        settings = {"format": f"{format}:{texture.swizzle()}", "levels": len(levels), "sampler": sampler}
        self.settings |= {f"{slot}.{key}": str(value) for key, value in settings.items()}
        start, size = (sum(map(texture.size, each)) for each in (range(levels[0]), levels))
        texels = self._in_texture(slot, texture, Barrier.TEXTURE_FETCH, start, size)
        self._bound[slot] = gate.image(texels, texture.extent(levels[0]))


def _read_zeros(start: int, size: int) -> Bytes:
    return np.zeros(size, np.uint8)


def _root(name: str) -> str:
    return re.split(r"[.\[]", name)[0]
