"""Answers the hooks of one process."""

import os
import struct
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.spirv.fragments import FRAME_ORIGIN
from warpsafe.hosts.dispatch import Dispatch, Message
from warpsafe.hosts.draws import DrawCoverage
from warpsafe.hosts.files import shortened
from warpsafe.hosts.locating import Located, located_in
from warpsafe.hosts.opengl.barriers import CALLS_FOLLOWED, Ledger
from warpsafe.hosts.opengl.calls import BARRIERS, DISPATCHES, LINKS, LOW_HALF, TRANSFERS, WAITS
from warpsafe.hosts.opengl.driver import Driver
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.launches import GlLaunch
from warpsafe.hosts.opengl.overlap import CountingProgram
from warpsafe.hosts.opengl.programs import GlProgram, Shader
from warpsafe.hosts.opengl.resources import Resources
from warpsafe.hosts.opengl.shaders import LinkedStage
from warpsafe.hosts.opengl.transfers import transfers_of
from warpsafe.hosts.opengl.uses import Barrier, GlObject, Use, bound_to, inputs_of
from warpsafe.hosts.ordering.order import Operation
from warpsafe.hosts.shim.lines import CallSites
from warpsafe.hosts.shim.peer import Peer, ShimCall
from warpsafe.hosts.uses import is_worth_checking

if TYPE_CHECKING:
    from warpsafe.hosts.session import Session

WORDS = struct.Struct("=11Q")  # the function that finds the driver's, the context, a result, and the arguments
ENTRY = "main"
WATCH = 4  # added to an answer while a shader's write may lack a barrier
NO_SOURCE = "its program has no GLSL source; turn off the application's cache of program binaries, and use no SPIR-V"
MANY_BYTES = 1 << 31
MUCH_COPYING = "the launches so far had 2 GiB of memory to read; --once reads only that of the first of each size"
UNFOLLOWED = (
    f"no barrier came within {CALLS_FOLLOWED:,} calls after this launch; later uses of its writes are not checked"
)
OTHER_STAGE = "another stage of this draw than the fragment shader may write memory; that is not checked"


class HookAnswer(IntEnum):
    SKIP = 0
    GO_AHEAD = 1
    PLAIN = 2  # go ahead; no draw with this program writes memory, until any is linked


class Server:
    def __init__(self, connection: Any, greeting: Message, session: "Session") -> None:
        self._peer = Peer(connection)
        self._session = session
        self._process = Path("/proc", str(greeting["process"]))
        self._lines = CallSites(self._process, shortened(Path(os.path.realpath(self._process / "exe"))))
        self._drivers = cache(partial(Driver, self._peer))
        self._programs: dict[int, dict[int, GlProgram]] = {}  # by name, and by the context that linked it
        self._links: dict[GlProgram, ShimCall] = {}
        self._ledgers: defaultdict[int, Ledger] = defaultdict(Ledger)  # by context
        self._built: dict[str, str] = {}  # the texts that no file holds, by their names
        self._bytes_read = 0
        self._stages = cache(self._stage)
        self._twins = cache(CountingProgram)

    def serve(self) -> None:
        call = self._peer.next_call()
        finder, context, result, *words = WORDS.unpack_from(call.arguments)
        driver = self._drivers(finder)
        answer = HookAnswer.GO_AHEAD
        ledger = self._ledgers[context]
        for lost in [operation for each in self._ledgers.values() for operation in each.count_call()]:
            self._session.warn(lost.site, UNFOLLOWED)
        try:
            driver.identify()
            if call.name in LINKS:
                self._note_link(driver, call, context, result, words)
            elif call.name in DISPATCHES:
                answer = self._dispatch(driver, call, context, words)
            elif call.name in BARRIERS:
                ledger.pass_barrier(words[0] & LOW_HALF, is_by_region="Region" in call.name)
            elif call.name in WAITS:
                ledger.clear()
            elif call.name in TRANSFERS:
                self._transfer(driver, call, context, words)
            else:
                answer = self._draw(driver, call, context, words)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self._session.let_pass(self._lines.site(call), call.name, error)
        is_watching = any(self._ledgers.values())
        self._peer.answer(answer + WATCH if is_watching else answer)

    def _note_link(self, driver: Driver, call: ShimCall, context: int, result: int, words: Sequence[int]) -> None:
        is_created = call.name.startswith("glCreate")
        name = (result if is_created else words[0]) & LOW_HALF
        if not (name and driver.get("GetProgramiv", name, GL.LINK_STATUS)):
            return
        if is_created:
            text = "".join(driver.strings(words[2], words[1] & LOW_HALF))
            program = GlProgram(driver, name, [Shader(words[0] & LOW_HALF, text)])
        else:
            program = GlProgram(driver, name, ()) if "Binary" in call.name else GlProgram.just_linked(driver, name)
        namesakes = self._programs.setdefault(name, {})
        namesakes.pop(context, None)
        namesakes[context], self._links[program] = program, call

    def _current(self, driver: Driver, context: int, stage: GL) -> GlProgram | None:
        """Contexts may share their programs, so one that has not linked it takes the latest of that name."""
        name = driver.integer(GL.CURRENT_PROGRAM)
        if not name and driver.has((4, 1), (3, 1)) and (pipeline := driver.integer(GL.PROGRAM_PIPELINE_BINDING)):
            name = driver.get("GetProgramPipelineiv", pipeline, stage)
        if not name:
            return None
        namesakes = self._programs.get(name) or {context: GlProgram(driver, name, ())}
        return namesakes.get(context) or list(namesakes.values())[-1]

    def _transfer(self, driver: Driver, call: ShimCall, context: int, words: Sequence[int]) -> None:
        if not self._ledgers[context]:
            return
        for use, needs_barrier in transfers_of(driver, TRANSFERS[call.name], words):
            if needs_barrier:
                self._check_uses(call, context, [use])
            self._ledgers[context].settle(use)

    def _check_uses(self, call: ShimCall, context: int, uses: Sequence[Use]) -> None:
        """Of a call that is not executed."""
        self._session.blame(call.name, self._ledgers[context].faults_of_call(self._operation(call), uses))

    def _check_bound(self, driver: Driver, call: ShimCall, context: int, executed: Container[str] = ()) -> None:
        """All that a draw has bound, but for the slots of a shader that is `executed`."""
        if self._ledgers[context]:
            vertex, fragment = (self._current(driver, context, each) for each in (GL.VERTEX_SHADER, GL.FRAGMENT_SHADER))
            bound = (each for program in dict.fromkeys((vertex, fragment)) if program for each in bound_to(program))
            uses = [use for slot, use in bound if slot not in executed]
            self._check_uses(call, context, [*inputs_of(call.name, driver, vertex), *uses])

    def _operation(self, call: ShimCall) -> Operation:
        return Operation(None, {}, self._lines.site(call), call.name)

    def _dispatch(self, driver: Driver, call: ShimCall, context: int, words: Sequence[int]) -> HookAnswer:
        """One that OpenGL refuses is left to the driver, which sets the error."""
        program = self._current(driver, context, GL.COMPUTE_SHADER)
        if not program or (program.has_source and not program.text_of(GL.COMPUTE_SHADER)):
            return HookAnswer.GO_AHEAD
        sizes = [each & LOW_HALF for each in words[:6]]
        if "Indirect" in call.name:
            commands = GlObject("buffer", driver.integer(GL.DISPATCH_INDIRECT_BUFFER_BINDING))
            use = Use(commands, Barrier.COMMAND, words[0], size=12)
            self._check_uses(call, context, [use])
            sizes = _indirect(driver, use)
        if not all(sizes[:3]):
            return HookAnswer.GO_AHEAD
        if not program.has_source:
            raise InputError(NO_SOURCE)
        limits = (driver.indexed(GL.MAX_COMPUTE_WORK_GROUP_COUNT, axis) for axis in range(3))
        if any(size > most for size, most in zip(sizes, limits, strict=False)):
            return HookAnswer.GO_AHEAD
        dispatch, resources = self._launch(program, GL.COMPUTE_SHADER, call, {})
        group_size = tuple(sizes[3:]) if "GroupSize" in call.name else ()
        return self._admit(call, context, replace(dispatch, groups=tuple(sizes[:3]), group_size=group_size), resources)

    def _draw(self, driver: Driver, call: ShimCall, context: int, words: Sequence[int]) -> HookAnswer:
        program = self._current(driver, context, GL.FRAGMENT_SHADER)
        name = driver.integer(GL.CURRENT_PROGRAM)
        if program and not program.has_source and program.has_writable_resources:
            raise InputError(NO_SOURCE)
        stages = [each.writing_stages for each in (program, self._current(driver, context, GL.VERTEX_SHADER)) if each]
        if any(each - {GL.FRAGMENT_SHADER, GL.COMPUTE_SHADER} for each in stages):
            self._session.warn(self._lines.site(call), OTHER_STAGE)
        if not (program and GL.FRAGMENT_SHADER in program.writing_stages):
            self._check_bound(driver, call, context)
            possible = self._programs.get(name, {}).values() if name else self._links
            return HookAnswer.GO_AHEAD if any(each.may_write for each in possible) else HookAnswer.PLAIN
        x, y, width, height = viewport = driver.array("GetIntegerv", GL.VIEWPORT, count=4).tolist()
        origin = {FRAME_ORIGIN: f"{max(x, 0)},{max(y, 0)}"}
        dispatch, resources = self._launch(program, GL.FRAGMENT_SHADER, call, origin)
        if not is_worth_checking(self._session.consumer.kernel(dispatch.module, ENTRY, dispatch.site)):
            self._check_bound(driver, call, context)
            is_for_good = len(self._programs.get(name, ())) == 1 and not program.has_subroutines
            return HookAnswer.PLAIN if is_for_good else HookAnswer.GO_AHEAD
        if 0 in (width, height):
            return HookAnswer.GO_AHEAD
        self._check_bound(driver, call, context, resources.slots)
        draw = partial(driver.call, call.name.removeprefix("gl"), *words)
        counted = self._twins(program).coverage(viewport, draw) if name and call.name != "glBegin" else None
        coverage = counted or DrawCoverage.unknown(*viewport)
        if not coverage.layers:
            return HookAnswer.GO_AHEAD
        dispatch = replace(dispatch, groups=(width, height), layers=coverage.layers)
        return self._admit(call, context, dispatch, resources, coverage)

    def _launch(
        self, program: GlProgram, kind: GL, call: ShimCall, settings: dict[str, str]
    ) -> tuple[Dispatch, Resources]:
        if not program.driver.has((4, 3), (3, 1)):
            raise InputError("its context is older than OpenGL 4.3 and OpenGL ES 3.1, so it cannot tell what is bound")
        site = self._lines.site(call)
        stage = self._stages(program, kind)
        resources = Resources(program, stage.text)
        compile = partial(self._session.consumer.kernel, name=ENTRY, site=site)
        module, kernel = stage.compiled(settings | resources.settings | program.subroutines(kind), compile)
        return Dispatch(module, ENTRY, resources.arguments(kernel), site, ()), resources

    def _stage(self, program: GlProgram, kind: GL) -> LinkedStage:
        link = self._links[program]
        makers = self._lines.callers(link) or [self._lines.site(link)]
        file, text = located_in(self._process, program.text_of(kind), makers, (), is_python=bool(link.python_frames))
        if file.startswith("<") and self._built.setdefault(file, text) != text:  # a loop has linked another there
            own = f"{file[:-1]}, program {program.name}>"
            file, text = own, text.replace(f'"{file}"', f'"{own}"')
        return LinkedStage(program, kind, Located(file, text))

    def _admit(
        self,
        call: ShimCall,
        context: int,
        dispatch: Dispatch,
        resources: Resources,
        coverage: DrawCoverage | None = None,
    ) -> HookAnswer:
        ledger, consumer = self._ledgers[context], self._session.consumer
        launch = GlLaunch(self._operation(call), dispatch, resources, consumer, coverage)
        layers, faults = ledger.compare(launch)
        is_stopped = self._session.admit(ENTRY, replace(dispatch, layers=layers), resources, faults)
        before = self._bytes_read
        self._bytes_read = self._bytes_read + resources.bytes_read
        if before < MANY_BYTES <= self._bytes_read and not consumer.once:
            self._session.warn(dispatch.site, MUCH_COPYING)
        if is_stopped:
            return HookAnswer.SKIP
        launch.close()
        ledger.add(launch)
        return HookAnswer.GO_AHEAD


def _indirect(driver: Driver, use: Use) -> list[int]:
    """Zeros, if the buffer does not hold three numbers there."""
    if not use.store.name or use.start % 4 or use.end > driver.buffer_size(use.store.name):
        return [0] * 3
    sizes: list[int] = driver.read_buffer(use.store.name, use.start, use.size).view(np.uint32).tolist()
    return sizes
