"""A linked program: its sources, and what the driver says of its uniforms and blocks."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from warpsafe.frontends.source import COMMENT
from warpsafe.hosts.opengl.driver import Driver
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.types import DTYPES, NUMBERS, OPAQUES, Numbers

VERSION = re.compile(r"^[ \t]*#[ \t]*version\b.*", re.MULTILINE)
WRITING_FUNCTIONS = re.compile(r"\bimage(Store|Atomic)|\batomic(Counter|[A-Z])")
REFERENCES: dict[int, GL] = {
    GL.VERTEX_SHADER: GL.REFERENCED_BY_VERTEX_SHADER,
    GL.TESS_CONTROL_SHADER: GL.REFERENCED_BY_TESS_CONTROL_SHADER,
    GL.TESS_EVALUATION_SHADER: GL.REFERENCED_BY_TESS_EVALUATION_SHADER,
    GL.GEOMETRY_SHADER: GL.REFERENCED_BY_GEOMETRY_SHADER,
}
LONGEST_NAME = 1024
SUBROUTINES = {
    GL.COMPUTE_SHADER: (GL.COMPUTE_SUBROUTINE, GL.COMPUTE_SUBROUTINE_UNIFORM),
    GL.FRAGMENT_SHADER: (GL.FRAGMENT_SUBROUTINE, GL.FRAGMENT_SUBROUTINE_UNIFORM),
}


class Shader(NamedTuple):
    stage: int
    text: str


class Uniform(NamedTuple):
    """One that is in no block, or one element of such an array."""

    name: str
    type: int
    location: int


class AtomicCounter(NamedTuple):
    name: str
    buffer: int  # among the program's
    offset: int


class InterfaceBlock(NamedTuple):
    name: str
    interface: GL
    number: int


class BlockOffset(NamedTuple):
    """Where the driver puts a part of a block."""

    block: str
    path: str
    offset: int


class GlProgram:
    def __init__(self, driver: Driver, name: int, shaders: Sequence[Shader]) -> None:
        self.driver = driver
        self.name = name
        self.shaders = shaders
        self.has_subroutines = any("subroutine" in each.text for each in shaders)

    @staticmethod
    def just_linked(driver: Driver, name: int) -> "GlProgram":
        """Its shaders are often deleted next."""
        count = driver.get("GetProgramiv", name, GL.ATTACHED_SHADERS)
        shaders = []
        for shader in driver.array("GetAttachedShaders", name, count, 0, count=count).tolist():
            text = driver.text(
                "GetShaderSource", shader, size=driver.get("GetShaderiv", shader, GL.SHADER_SOURCE_LENGTH)
            )
            shaders.append(Shader(driver.get("GetShaderiv", shader, GL.SHADER_TYPE), text))
        return GlProgram(driver, name, shaders)

    @property
    def has_source(self) -> bool:
        return bool(self.shaders) and all(each.text for each in self.shaders)

    @cached_property
    def may_write(self) -> bool:
        """It asks nothing of the driver, so the program need not be current, or even exist any more."""
        return any(_may_write(each.text) for each in self.shaders)

    @cached_property
    def writing_stages(self) -> set[int]:
        """Those that may write memory. Stages often share declarations, so the driver is asked who uses them."""
        stages = {each.stage for each in self.shaders if _may_write(each.text)}
        return {stage for stage in stages if stage not in REFERENCES or self._reaches_memory(REFERENCES[stage])}

    def _reaches_memory(self, reference: GL) -> bool:
        if not self.driver.has((4, 3), (3, 1)):
            return True
        buffers = (self.resources(each, reference) for each in (GL.SHADER_STORAGE_BLOCK, GL.ATOMIC_COUNTER_BUFFER))
        uniforms = self.resources(GL.UNIFORM, GL.TYPE, reference)
        has_images = any(is_used and type in OPAQUES and OPAQUES[type].is_image for _, (type, is_used) in uniforms)
        return has_images or any(is_used for each in buffers for _, (is_used,) in each)

    @cached_property
    def has_writable_resources(self) -> bool:
        """In any stage. It is all that can be told of a program with no source."""
        if not self.driver.has((4, 3), (3, 1)):
            return False
        has_images = any(OPAQUES[each.type].is_image for each in self.uniforms if each.type in OPAQUES)
        return has_images or bool(self.counters) or any(x.interface is GL.SHADER_STORAGE_BLOCK for x in self.blocks)

    def text_of(self, stage: GL) -> str:
        """Several shaders of one stage are read as one. Empty if it has none."""
        first, *others = [each.text for each in self.shaders if each.stage == stage] or [""]
        return "\n".join([first, *(VERSION.sub("", each) for each in others)])

    @cached_property
    def uniforms(self) -> list[Uniform]:
        found = []
        for name, (type, count, location) in self.resources(GL.UNIFORM, GL.TYPE, GL.ARRAY_SIZE, GL.LOCATION):
            elements = [f"{name.removesuffix('[0]')}[{index}]" for index in range(1, count)]
            others = (
                Uniform(each, type, self.driver.number("GetUniformLocation", self.name, each)) for each in elements
            )
            if location >= 0:
                found += [Uniform(name, type, location), *others]
        return found

    @cached_property
    def attributes(self) -> dict[str, int]:
        """The locations of its inputs."""
        inputs = self.resources(GL.PROGRAM_INPUT, GL.LOCATION)
        return {name.removesuffix("[0]"): at for name, (at,) in inputs if at >= 0 and not name.startswith("gl_")}

    @cached_property
    def counters(self) -> list[AtomicCounter]:
        every = self.resources(GL.UNIFORM, GL.ATOMIC_COUNTER_BUFFER_INDEX, GL.OFFSET)
        return [
            AtomicCounter(name.partition("[")[0], buffer, offset) for name, (buffer, offset) in every if buffer >= 0
        ]

    @cached_property
    def blocks(self) -> list[InterfaceBlock]:
        return [
            InterfaceBlock(name, interface, number)
            for interface in (GL.UNIFORM_BLOCK, GL.SHADER_STORAGE_BLOCK)
            for number, (name, _) in enumerate(self.resources(interface))
        ]

    def places(self) -> Iterator[BlockOffset]:
        """Of each member, and of the second element of each array and the second column of each matrix."""
        blocks = {(each.interface, each.number): each.name for each in self.blocks}
        for members, interface in ((GL.UNIFORM, GL.UNIFORM_BLOCK), (GL.BUFFER_VARIABLE, GL.SHADER_STORAGE_BLOCK)):
            keys = [GL.BLOCK_INDEX, GL.OFFSET, GL.ARRAY_STRIDE, GL.MATRIX_STRIDE, GL.IS_ROW_MAJOR]
            if members is GL.BUFFER_VARIABLE:
                keys.append(GL.TOP_LEVEL_ARRAY_STRIDE)
            for name, (number, offset, stride, column, is_row_major, *outermost) in self.resources(members, *keys):
                if not (block := blocks.get((interface, number))):
                    continue
                path = name.removeprefix(f"{block.partition('[')[0]}.")
                yield BlockOffset(block, path, offset)
                if stride > 0:
                    yield BlockOffset(block, f"{path.removesuffix('[0]')}[1]", offset + stride)
                if any(outermost) and not path.endswith("[0]"):
                    yield BlockOffset(block, re.sub(r"^(\w+)\[0]", r"\1[1]", path), offset + outermost[0])
                if column > 0 and not is_row_major:
                    yield BlockOffset(block, f"{path}[1]", offset + column)

    def subroutines(self, stage: GL) -> dict[str, str]:
        """The function that each of its subroutine uniforms stands for now."""
        if not self.has_subroutines or self.driver.is_es:
            return {}
        functions, uniforms = SUBROUTINES[stage]
        names = [name for name, _ in self.resources(functions)]
        by_index = {self.driver.number("GetSubroutineIndex", self.name, stage, name): name for name in names}
        locations = self.resources(uniforms, GL.LOCATION)
        return {name: by_index[self.driver.get("GetUniformSubroutineuiv", stage, at)] for name, (at,) in locations}

    def binding(self, interface: GL, number: int) -> int:
        return self._properties(interface, number, [GL.BUFFER_BINDING])[0]

    def unit(self, opaque: Uniform) -> int:
        return int.from_bytes(self.value(opaque), "little")

    def value(self, uniform: Uniform) -> bytes:
        type = NUMBERS.get(uniform.type, Numbers("i"))
        count = type.rows * type.columns
        dtype = DTYPES[type.kind]
        return self.driver.array(type.getter, self.name, uniform.location, count=count, dtype=dtype).tobytes()

    def resources(self, interface: GL, *keys: GL) -> Iterator[tuple[str, list[int]]]:
        for number in range(self.driver.get("GetProgramInterfaceiv", self.name, interface, GL.ACTIVE_RESOURCES)):
            is_named = interface is not GL.ATOMIC_COUNTER_BUFFER
            if is_named:
                name = self.driver.text("GetProgramResourceName", self.name, interface, number, size=LONGEST_NAME)
            else:
                name = ""
            yield name, self._properties(interface, number, keys)

    def _properties(self, interface: GL, number: int, keys: Sequence[GL]) -> list[int]:
        arguments = (self.name, interface, number, len(keys), self.driver.constants(*keys), len(keys), 0)
        return self.driver.array("GetProgramResourceiv", *arguments, count=len(keys)).tolist() if keys else []


def _may_write(text: str) -> bool:
    """By its words alone. Whether it does, its compiled code tells."""
    code = COMMENT.sub(" ", text)
    declarations = (set(re.findall(r"\w+", each)) for each in re.split(r"[;{}\n]", code) if "buffer" in each)
    return bool(WRITING_FUNCTIONS.search(code)) or any("buffer" in x and "readonly" not in x for x in declarations)
