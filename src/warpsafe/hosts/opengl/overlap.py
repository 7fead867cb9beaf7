"""How many of a draw's fragments fall on one pixel.

Made-up layers would make a pass over the whole screen race with itself. So the draw is first made with a twin of its
program, whose fragment shader only counts, and leaves nothing in the framebuffer.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

from warpsafe.frontends.source import COMMENT
from warpsafe.hosts.draws import DrawCoverage
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.programs import VERSION, GlProgram, Shader
from warpsafe.hosts.opengl.types import NUMBERS, Numbers
from warpsafe.hosts.opengl.uses import POINTS

COUNTING = """
layout(std430, binding = BINDING) buffer WarpsafeOverlap { highp ivec4 frame; highp uint counts[]; } warpsafe;
void main() {
    highp ivec2 at = ivec2(gl_FragCoord.xy) - warpsafe.frame.xy;
    if (all(lessThan(uvec2(at), uvec2(warpsafe.frame.zw))))
        atomicAdd(warpsafe.counts[at.y * warpsafe.frame.z + at.x], 1u);
    discard;
}
"""
FRAME_BYTES = 16
EARLY_TESTS = "early_fragment_tests"


class CountingProgram:
    def __init__(self, program: GlProgram) -> None:
        self._program = program
        self._driver = program.driver
        self._binding = self._driver.integer(GL.MAX_SHADER_STORAGE_BUFFER_BINDINGS) - 1
        self._has_early_tests = EARLY_TESTS in COMMENT.sub(" ", program.text_of(GL.FRAGMENT_SHADER))
        self._variants = cache(self._linked)

    def coverage(self, viewport: Sequence[int], draw: Callable[[], object]) -> DrawCoverage | None:
        """None if another draw would leave a trace."""
        driver = self._driver
        target = GL.SHADER_STORAGE_BUFFER
        (x, y, width, height) = viewport
        is_doomed = driver.get("GetProgramiv", self._program.name, GL.DELETE_STATUS)  # once it is no longer in use
        is_alone = self._program.writing_stages == {GL.FRAGMENT_SHADER}
        if not is_alone or is_doomed or driver.integer(GL.TRANSFORM_FEEDBACK_ACTIVE):
            return None
        tests_depth = self._has_early_tests and not self._would_tests_show()
        if not (own := self._variants(tests_depth)):
            return None
        self._copy_state(own)
        contents = np.array(viewport, np.int32).tobytes() + bytes(4 * width * height)
        with driver.temporary("Buffer") as buffer, self._in_place_of_binding(buffer):
            driver.call("BufferData", target, len(contents), driver.put(contents), GL.STREAM_READ)
            with self._in_place_of_program(own), driver.setting(GL.DEPTH_WRITEMASK, "DepthMask", False):
                draw()
            counts = driver.read_buffer(buffer, FRAME_BYTES, len(contents) - FRAME_BYTES).view(np.uint32)
        return DrawCoverage.cropped(x, y, counts.reshape(height, width))

    def _would_tests_show(self) -> bool:
        """Early tests change the stencil buffer, and count samples, even for a fragment that is then discarded."""
        driver = self._driver
        queries = [GL.ANY_SAMPLES_PASSED, GL.ANY_SAMPLES_PASSED_CONSERVATIVE]
        if not driver.is_es:
            queries.append(GL.SAMPLES_PASSED)
        is_counting = any(driver.get("GetQueryiv", each, GL.CURRENT_QUERY) for each in queries)
        return is_counting or bool(driver.integer(GL.STENCIL_TEST))

    @contextmanager
    def _in_place_of_program(self, twin: GlProgram) -> Iterator[None]:
        """To change programs makes OpenGL forget which subroutines were chosen."""
        driver = self._driver
        program = self._program
        choices = {}
        if program.has_subroutines and not driver.is_es:
            for stage in {each.stage for each in program.shaders}:
                count = driver.get("GetProgramStageiv", program.name, stage, GL.ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS)
                if indices := [driver.get("GetUniformSubroutineuiv", stage, location) for location in range(count)]:
                    choices[stage] = (stage, count, driver.constants(*indices))
        with driver.setting(GL.CURRENT_PROGRAM, "UseProgram", twin.name):
            for stage in choices.keys() - {GL.FRAGMENT_SHADER}:
                driver.call("UniformSubroutinesuiv", *choices[stage])
            yield
        for arguments in choices.values():
            driver.call("UniformSubroutinesuiv", *arguments)

    @contextmanager
    def _in_place_of_binding(self, buffer: int) -> Iterator[None]:
        driver, target = self._driver, GL.SHADER_STORAGE_BUFFER
        name, start, size = (driver.indexed(key, self._binding) for key in POINTS[GL.SHADER_STORAGE_BLOCK].keys)
        with driver.setting(GL.SHADER_STORAGE_BUFFER_BINDING, "BindBuffer", target, buffer):
            driver.call("BindBufferBase", target, self._binding, buffer)
            try:
                yield
            finally:
                driver.call(
                    "BindBufferRange" if name and size else "BindBufferBase", target, self._binding, name, start, size
                )

    def _linked(self, tests_depth: bool) -> GlProgram | None:
        driver, program = self._driver, self._program
        own_version = VERSION.search(program.text_of(GL.FRAGMENT_SHADER))
        version = own_version[0] if driver.is_es and own_version else "#version 430"
        tests = f"\nlayout({EARLY_TESTS}) in;" if tests_depth else ""
        counting = Shader(GL.FRAGMENT_SHADER, version + tests + COUNTING.replace("BINDING", str(self._binding)))
        name = driver.number("CreateProgram")
        for stage, text in (*(each for each in program.shaders if each.stage != counting.stage), counting):
            shader = driver.number("CreateShader", stage)
            driver.call("ShaderSource", shader, 1, driver.put_strings(text), 0)
            driver.call("CompileShader", shader)
            driver.call("AttachShader", name, shader)
            driver.call("DeleteShader", shader)
        for attribute, location in program.attributes.items():
            driver.call("BindAttribLocation", name, location, attribute)
        driver.call("LinkProgram", name)
        return GlProgram(driver, name, ()) if driver.get("GetProgramiv", name, GL.LINK_STATUS) else None

    def _copy_state(self, twin: GlProgram) -> None:
        driver, program = self._driver, self._program
        uniforms = {each.name: each for each in program.uniforms}
        blocks = {each.name: each for each in program.blocks}
        for own in (each for each in twin.uniforms if each.name in uniforms):
            if (value := program.value(uniforms[own.name])) != twin.value(own):
                type = NUMBERS.get(own.type, Numbers("i"))
                transpose = [False] if type.columns > 1 else []  # only a matrix has that parameter
                driver.call(type.setter, twin.name, own.location, 1, *transpose, driver.put(value))
        for name, interface, number in (each for each in twin.blocks if each.name in blocks):
            if (binding := program.binding(interface, blocks[name].number)) != twin.binding(interface, number):
                kind = "Uniform" if interface is GL.UNIFORM_BLOCK else "ShaderStorage"
                driver.call(f"{kind}BlockBinding", twin.name, number, binding)
