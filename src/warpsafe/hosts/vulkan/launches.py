"""Hands each piece of work to the session, as a dispatch."""

from __future__ import annotations

import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.spirv.pipeline import UNZEROED
from warpsafe.hosts.dispatch import Dispatch, Module
from warpsafe.hosts.files import shortened
from warpsafe.hosts.locating import files_near
from warpsafe.hosts.session import Session
from warpsafe.hosts.shim.lines import Lines
from warpsafe.hosts.shim.peer import Call
from warpsafe.hosts.vulkan import shaders, webgpu
from warpsafe.hosts.vulkan.arguments import Resources
from warpsafe.hosts.vulkan.commands import Work
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.readback import Readback
from warpsafe.hosts.vulkan.stacking import Draw, Stack
from warpsafe.ir import Position

SLOT = "set{}_binding{}"


class Launcher:
    """Of one process."""

    def __init__(self, session: Session, process: Path) -> None:
        self._session, self._process = session, process
        self._executable = Path(os.path.realpath(process / "exe"))
        self._lines = Lines(process, shortened(self._executable))
        self._file_of = cache(self._find_file)

    def refuse(self, call: Call, message: str) -> None:
        self._session.refuse(self._lines.site(call), message)

    def warn(self, call: Call, message: str) -> None:
        self._session.warn(self._lines.site(call), message)

    def admit(self, device: Device, segment: Sequence[Work], readback: Readback) -> bool:
        """Whether the driver may run it. All of its work is checked, also after a hang."""
        stack = Stack()
        verdicts = [self._admit(device, work, readback, stack) for work in segment]
        return all(verdicts)

    def _admit(self, device: Device, work: Work, readback: Readback, stack: Stack) -> bool:
        if work.follows_barrier:
            stack.clear()
        site, name = self._lines.site(work.call), work.shader.entry
        try:
            if work.obstacle or not work.shader.code:
                raise InputError(work.obstacle or "its pipeline is made from an identifier, with no SPIR-V")
            if work.condition and readback.of_buffer(work.condition.word).any() == work.condition.is_inverted:
                return True
            groups = struct.unpack("3I", readback.of_buffer(work.indirect).data) if work.indirect else work.groups
            coverage = work.tally.coverage(readback) if work.tally else None
            layers = coverage.layers if coverage else None
            if min(groups) < 1 or layers == 0:
                return True
            module, resources = self._as_wgsl(device, work, readback, site) or self._as_spirv(device, work, readback)
            dispatch = Dispatch(module, name, resources.arguments, site, (), groups, layers=layers)
            if coverage:
                draw = Draw(self._session.consumer, dispatch, resources, coverage)
                dispatch = replace(dispatch, layers=stack.add(draw))
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self._session.let_pass(site, name, error)
            return True
        is_stopped = self._session.admit(name, dispatch, resources)
        resources.forget()
        return not is_stopped

    def _as_spirv(self, device: Device, work: Work, readback: Readback) -> tuple[Module, Resources]:
        code = work.shader.code
        slots = {place: SLOT.format(*place) for place in shaders.declared_bindings(code)}
        resources = Resources(device, readback, work, slots)
        values = tuple((work.shader.values | resources.settings).items())
        return Module("spirv", self._file_of(code), code, values=values), resources

    def _as_wgsl(
        self, device: Device, work: Work, readback: Readback, site: Position
    ) -> tuple[Module, Resources] | None:
        """wgpu's SPIR-V is still there for WGSL that the front end cannot read."""
        if not work.shader.wgsl:
            return None
        slots: dict[tuple[int, int], str] = {}
        declared = shaders.declared_bindings(work.shader.code)
        for number in work.sets.keys() & {number for number, _ in declared}:
            group = work.sets[number].set
            if len(group.wgsl_numbers) != len(group.layout):
                return None
            pairs = zip(group.layout, group.wgsl_numbers, strict=True)  # wgpu numbers them afresh, in their order
            slots |= {(number, new): SLOT.format(number, own) for new, own in pairs if (number, new) in declared}
        resources = Resources(device, readback, work, slots)
        unzeroed = {UNZEROED: "yes"} if shaders.leaves_shared_memory(work.shader.code) else {}
        module = webgpu.module_of(work.shader.wgsl, resources.settings | unzeroed)
        try:
            self._session.consumer.kernel(module, work.shader.entry, site)
        except InputError as error:
            self._session.warn(site, f"{error}; so wgpu's SPIR-V for `{work.shader.entry}` is checked in its place")
            return None
        return module, resources

    def _find_file(self, code: bytes) -> str:
        """One on the program's command line, or near it, that holds just this."""
        with suppress(OSError):
            folder = Path(os.path.realpath(self._process / "cwd"))
            words = os.fsdecode((self._process / "cmdline").read_bytes()).split("\0")
            near = (each for home in (folder, self._executable.parent) for each in files_near(home))
            for file in (*(folder / each for each in words), *(Path(each) for each in near if each.endswith(".spv"))):
                with suppress(OSError):
                    if file.is_file() and file.stat().st_size == len(code) and file.read_bytes() == code:
                        return shortened(file)
        return shaders.made_up_name(code)
