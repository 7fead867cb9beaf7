"""The ways in which OpenGL uses memory. After a shader's write, each needs its own bit of `glMemoryBarrier`."""

from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple

from warpsafe.hosts.opengl.driver import Driver
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.programs import GlProgram
from warpsafe.hosts.opengl.textures import TARGETS, GlTexture
from warpsafe.hosts.opengl.types import OPAQUES

WHOLE = 1 << 62  # as a size


class Barrier(IntFlag):
    VERTEX_ATTRIB_ARRAY = 0x1
    ELEMENT_ARRAY = 0x2
    UNIFORM = 0x4
    TEXTURE_FETCH = 0x8
    SHADER_IMAGE_ACCESS = 0x20
    COMMAND = 0x40
    PIXEL_BUFFER = 0x80
    TEXTURE_UPDATE = 0x100
    BUFFER_UPDATE = 0x200
    FRAMEBUFFER = 0x400
    TRANSFORM_FEEDBACK = 0x800
    ATOMIC_COUNTER = 0x1000
    SHADER_STORAGE = 0x2000
    CLIENT_MAPPED_BUFFER = 0x4000
    QUERY_BUFFER = 0x8000

    def __str__(self) -> str:
        return " | ".join(f"GL_{each.name}_BARRIER_BIT" for each in self)


class GlObject(NamedTuple):
    kind: str  # "buffer" or "texture"
    name: int

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Use(NamedTuple):
    store: GlObject
    barrier: Barrier
    start: int = 0
    size: int = WHOLE

    @property
    def end(self) -> int:
        return self.start + self.size

    def overlaps(self, other: "Use") -> bool:
        return self.store == other.store and max(self.start, other.start) < min(self.end, other.end)

    def contains(self, other: "Use") -> bool:
        return self.store == other.store and self.start <= other.start and other.end <= self.end


class Point(NamedTuple):
    """A kind of binding point."""

    keys: tuple[GL, GL, GL]  # of its buffer, start and size
    barrier: Barrier


POINTS = {
    GL.UNIFORM_BLOCK: Point(
        (GL.UNIFORM_BUFFER_BINDING, GL.UNIFORM_BUFFER_START, GL.UNIFORM_BUFFER_SIZE), Barrier.UNIFORM
    ),
    GL.SHADER_STORAGE_BLOCK: Point(
        (GL.SHADER_STORAGE_BUFFER_BINDING, GL.SHADER_STORAGE_BUFFER_START, GL.SHADER_STORAGE_BUFFER_SIZE),
        Barrier.SHADER_STORAGE,
    ),
    GL.ATOMIC_COUNTER_BUFFER: Point(
        (GL.ATOMIC_COUNTER_BUFFER_BINDING, GL.ATOMIC_COUNTER_BUFFER_START, GL.ATOMIC_COUNTER_BUFFER_SIZE),
        Barrier.ATOMIC_COUNTER,
    ),
}


def at_point(driver: Driver, interface: GL, binding: int) -> Use | None:
    keys, barrier = POINTS[interface]
    name, start, size = (driver.indexed(key, binding) for key in keys)
    return Use(GlObject("buffer", name), barrier, start, size or WHOLE) if name else None


def behind(texture: GlTexture, barrier: Barrier) -> Use:
    """The part of a buffer that the bound buffer texture shows."""
    keys = (GL.TEXTURE_BUFFER_DATA_STORE_BINDING, GL.TEXTURE_BUFFER_OFFSET, GL.TEXTURE_BUFFER_SIZE)
    name, start, size = (texture.of_level(0, key) for key in keys)
    return Use(GlObject("buffer", name), barrier, start, size or WHOLE)


def bound_to(program: GlProgram) -> Iterator[tuple[str, Use]]:
    """All that its shaders can reach, each with its slot. No memory is read."""
    driver = program.driver
    points = [(each.name, each.interface, each.number) for each in program.blocks]
    points += [(each.name, GL.ATOMIC_COUNTER_BUFFER, each.buffer) for each in program.counters]
    for slot, interface, number in points:
        if use := at_point(driver, interface, program.binding(interface, number)):
            yield slot, use
    has_units = not any("bindless_" in each.text for each in program.shaders)  # to ask a handle for one is an error
    for uniform in (each for each in program.uniforms if has_units and each.type in OPAQUES):
        (target, _, is_image) = OPAQUES[uniform.type]
        unit = program.unit(uniform)
        if is_image:
            name = driver.get("GetIntegeri_v", GL.IMAGE_BINDING_NAME, unit)
            barrier = Barrier.SHADER_IMAGE_ACCESS
        elif target in TARGETS:
            with driver.setting(GL.ACTIVE_TEXTURE, "ActiveTexture", GL.TEXTURE0 + unit):
                name = driver.integer(TARGETS[target].binding)
                barrier = Barrier.TEXTURE_FETCH
        else:
            continue
        if target is GL.TEXTURE_BUFFER:
            texture = GlTexture(driver, name, target)
            with texture.bound():
                use = behind(texture, barrier)
        else:
            use = Use(GlObject("texture", name), barrier)
        yield uniform.name, use


def inputs_of(draw: str, driver: Driver, program: GlProgram | None) -> Iterator[Use]:
    """The buffers that a draw takes its vertices, indices and sizes from. `program` has its vertex shader."""
    if "Elements" in draw:
        yield Use(GlObject("buffer", driver.integer(GL.ELEMENT_ARRAY_BUFFER_BINDING)), Barrier.ELEMENT_ARRAY)
    if "Indirect" in draw:
        yield Use(GlObject("buffer", driver.integer(GL.DRAW_INDIRECT_BUFFER_BINDING)), Barrier.COMMAND)
    if program and draw != "glBegin":
        for location in program.attributes.values():
            if driver.get("GetVertexAttribiv", location, GL.VERTEX_ATTRIB_ARRAY_ENABLED):
                name = driver.get("GetVertexAttribiv", location, GL.VERTEX_ATTRIB_ARRAY_BUFFER_BINDING)
                yield Use(GlObject("buffer", name), Barrier.VERTEX_ATTRIB_ARRAY)
