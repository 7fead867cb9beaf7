"""Answers the hooks of one process."""

import os
import struct
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.spirv.fragments import FRAME_ORIGIN
from warpsafe.hosts.dispatch import Dispatch, Message
from warpsafe.hosts.files import shortened
from warpsafe.hosts.opengl.driver import Driver
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.libraries import DISPATCHES, LINKS
from warpsafe.hosts.opengl.overlap import Twin
from warpsafe.hosts.opengl.programs import Program, Shader
from warpsafe.hosts.opengl.resources import Resources
from warpsafe.hosts.opengl.shaders import Stage
from warpsafe.hosts.shim.lines import Lines
from warpsafe.hosts.shim.peer import Call, Peer
from warpsafe.hosts.uses import is_worth_checking

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session

WORDS = struct.Struct("=11Q")  # the function that finds the driver's, the context, a result, and the arguments
ENTRY = "main"
LOW_HALF = 0xFFFFFFFF  # the rest of a register that holds 32 bits is anything
NO_SOURCE = "its program has no GLSL source; turn off the application's cache of program binaries, and use no SPIR-V"
MANY_BYTES = 1 << 31
MUCH_COPYING = "the launches so far had 2 GiB of memory to read; --once reads only that of the first of each size"
OTHER_STAGE = "another stage of this draw than the fragment shader may write memory; that is not checked"


class Answer(IntEnum):
    SKIP = 0
    GO_AHEAD = 1
    NEVER_ASK = 2  # of draws with this program, until any is linked


class Server:
    def __init__(self, connection: Any, greeting: Message, session: "Session") -> None:
        self._peer, self._session = Peer(connection), session
        self._process = Path("/proc", str(greeting["process"]))
        self._executable = Path(os.path.realpath(self._process / "exe"))
        self._lines = Lines(self._process, shortened(self._executable))
        self._drivers = cache(partial(Driver, self._peer))
        self._programs: dict[int, dict[int, Program]] = {}  # by name, and by the context that linked it
        self._links: dict[Program, Call] = {}
        self._bytes_read = 0
        self._stages, self._twins = cache(self._stage), cache(Twin)

    def serve(self) -> None:
        call = self._peer.next_call()
        finder, context, result, *words = WORDS.unpack_from(call.arguments)
        driver, answer = self._drivers(finder), Answer.GO_AHEAD
        try:
            driver.identify()
            if call.name in LINKS:
                self._note_link(driver, call, context, result, words)
            elif call.name in DISPATCHES:
                answer = self._dispatch(driver, call, context, words)
            else:
                answer = self._draw(driver, call, context, words)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self._session.let_pass(self._lines.site(call), call.name, error)
        self._peer.answer(answer)

    def _note_link(self, driver: Driver, call: Call, context: int, result: int, words: Sequence[int]) -> None:
        is_created = call.name.startswith("glCreate")
        name = (result if is_created else words[0]) & LOW_HALF
        if not (name and driver.get("GetProgramiv", name, GL.LINK_STATUS)):
            return
        if is_created:
            text = "".join(driver.strings(words[2], words[1] & LOW_HALF))
            program = Program(driver, name, [Shader(words[0] & LOW_HALF, text)])
        else:
            program = Program(driver, name, ()) if "Binary" in call.name else Program.just_linked(driver, name)
        namesakes = self._programs.setdefault(name, {})
        namesakes.pop(context, None)
        namesakes[context], self._links[program] = program, call

    def _current(self, driver: Driver, context: int, stage: GL) -> Program | None:
        """Contexts may share their programs, so one that has not linked it takes the latest of that name."""
        name = driver.integer(GL.CURRENT_PROGRAM)
        if not name and driver.has((4, 1), (3, 1)) and (pipeline := driver.integer(GL.PROGRAM_PIPELINE_BINDING)):
            name = driver.get("GetProgramPipelineiv", pipeline, stage)
        if not name:
            return None
        namesakes = self._programs.get(name) or {context: Program(driver, name, ())}
        return namesakes.get(context) or list(namesakes.values())[-1]

    def _dispatch(self, driver: Driver, call: Call, context: int, words: Sequence[int]) -> Answer:
        """One that OpenGL refuses is left to the driver, which sets the error."""
        program = self._current(driver, context, GL.COMPUTE_SHADER)
        sizes = _indirect(driver, words[0]) if "Indirect" in call.name else [each & LOW_HALF for each in words[:6]]
        if not (program and all(sizes[:3])):
            return Answer.GO_AHEAD
        if not program.has_source:
            raise InputError(NO_SOURCE)
        limits = (driver.indexed(GL.MAX_COMPUTE_WORK_GROUP_COUNT, axis) for axis in range(3))
        if not program.text_of(GL.COMPUTE_SHADER) or any(
            size > most for size, most in zip(sizes, limits, strict=False)
        ):
            return Answer.GO_AHEAD
        dispatch, resources = self._launch(program, GL.COMPUTE_SHADER, call, {})
        group_size = tuple(sizes[3:]) if "GroupSize" in call.name else ()
        return self._admit(replace(dispatch, groups=tuple(sizes[:3]), group_size=group_size), resources)

    def _draw(self, driver: Driver, call: Call, context: int, words: Sequence[int]) -> Answer:
        program, name = self._current(driver, context, GL.FRAGMENT_SHADER), driver.integer(GL.CURRENT_PROGRAM)
        if program and not program.has_source and program.has_writable_resources:
            raise InputError(NO_SOURCE)
        if program and program.writing_stages - {GL.FRAGMENT_SHADER, GL.COMPUTE_SHADER}:
            self._session.warn(self._lines.site(call), OTHER_STAGE)
        if not (program and GL.FRAGMENT_SHADER in program.writing_stages):
            possible = self._programs.get(name, {}).values() if name else self._links
            return Answer.GO_AHEAD if any(each.writing_stages for each in possible) else Answer.NEVER_ASK
        x, y, width, height = viewport = driver.array("GetIntegerv", GL.VIEWPORT, count=4).tolist()
        origin = {FRAME_ORIGIN: f"{max(x, 0)},{max(y, 0)}"}
        dispatch, resources = self._launch(program, GL.FRAGMENT_SHADER, call, origin)
        if not is_worth_checking(self._session.consumer.kernel(dispatch.module, ENTRY, dispatch.site)):
            is_for_good = len(self._programs.get(name, ())) == 1 and not program.has_subroutines
            return Answer.NEVER_ASK if is_for_good else Answer.GO_AHEAD
        draw = partial(driver.call, call.name.removeprefix("gl"), *words)
        layers = self._twins(program).deepest(viewport, draw) if name and call.name != "glBegin" else None
        if 0 in (layers, width, height):
            return Answer.GO_AHEAD
        return self._admit(replace(dispatch, groups=(width, height), layers=layers), resources)

    def _launch(self, program: Program, kind: GL, call: Call, settings: dict[str, str]) -> tuple[Dispatch, Resources]:
        if not program.driver.has((4, 3), (3, 1)):
            raise InputError("its context is older than OpenGL 4.3 and OpenGL ES 3.1, so it cannot tell what is bound")
        site, stage = self._lines.site(call), self._stages(program, kind)
        resources = Resources(program, stage.text)
        compile = partial(self._session.consumer.kernel, name=ENTRY, site=site)
        module, kernel = stage.compiled(settings | resources.settings | program.subroutines(kind), compile)
        return Dispatch(module, ENTRY, resources.arguments(kernel), site, ()), resources

    def _stage(self, program: Program, kind: GL) -> Stage:
        link, working_folder = self._links[program], Path(os.path.realpath(self._process / "cwd"))
        makers = self._lines.callers(link) or [self._lines.site(link)]
        return Stage(program, kind, makers, [working_folder, *[self._executable.parent] * (not link.python_frames)])

    def _admit(self, dispatch: Dispatch, resources: Resources) -> Answer:
        is_stopped, before = self._session.admit(ENTRY, dispatch, resources), self._bytes_read
        self._bytes_read += resources.bytes_read
        if before < MANY_BYTES <= self._bytes_read:
            self._session.warn(dispatch.site, MUCH_COPYING)
        return Answer.SKIP if is_stopped else Answer.GO_AHEAD


def _indirect(driver: Driver, offset: int) -> list[int]:
    """Zeros, if the buffer does not hold three numbers there."""
    buffer = driver.integer(GL.DISPATCH_INDIRECT_BUFFER_BINDING)
    if not buffer or offset % 4 or offset + 12 > driver.buffer_size(buffer):
        return [0] * 3
    sizes: list[int] = driver.read_buffer(buffer, offset, 12).view(np.uint32).tolist()
    return sizes
