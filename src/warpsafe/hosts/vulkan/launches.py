"""Hands each piece of work to the session, as a dispatch."""

from __future__ import annotations

import os
import struct
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.spirv.pipeline import SUBGROUP_SIZE, UNZEROED
from warpsafe.hosts.dispatch import Dispatch, HostModule
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.files import shortened
from warpsafe.hosts.locating import files_near
from warpsafe.hosts.session import Session
from warpsafe.hosts.shim.lines import CallSites
from warpsafe.hosts.shim.peer import ShimCall
from warpsafe.hosts.uses import uses_subgroups
from warpsafe.hosts.vulkan import shaders, webgpu
from warpsafe.hosts.vulkan.arguments import Resources
from warpsafe.hosts.vulkan.barriers import DISPATCHES_KEPT, Command, Unordered
from warpsafe.hosts.vulkan.commands import Segment, ShaderWork
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.readback import Readback
from warpsafe.hosts.vulkan.stacking import Draw, Stack
from warpsafe.ir import Position
from warpsafe.report.model import KernelReport

SLOT = "set{}_binding{}"
TOO_MANY = f"over {DISPATCHES_KEPT} dispatches have no barrier between them; earlier ones are no longer compared"
MAY_BE_FITTED = (
    "`{0}` fails with subgroups of another size than this device's, which is {1}; "
    "if the program fits the shader to the device, give --subgroup-size {1}"
)


class Launcher:
    """Of one process."""

    def __init__(self, session: Session, process: Path) -> None:
        self._session = session
        self._process = process
        self._executable = Path(os.path.realpath(process / "exe"))
        self._lines = CallSites(process, shortened(self._executable))
        self._file_of = cache(self._find_file)
        self._unordered = Unordered()

    def refuse(self, call: ShimCall, message: str) -> None:
        self._session.refuse(self._lines.site(call), message)

    def warn(self, call: ShimCall, message: str) -> None:
        self._session.warn(self._lines.site(call), message)

    def admit(self, device: Device, segment: Segment, readback: Readback) -> bool:
        """Whether the driver may run it. All of its work is checked, also after a hang."""
        stack = Stack()
        verdicts = [self._admit(device, work, readback, stack) for work in segment.work]
        for transfer in segment.after_work:
            if transfer:
                command = Command.of_transfer(transfer, self._lines.site(transfer.call))
                self._session.blame(transfer.call.name, self._unordered.add_transfer(command))
            else:
                self._unordered.clear()
        return all(verdicts)

    def end_batch(self) -> None:
        self._unordered.clear()

    def _admit(self, device: Device, work: ShaderWork, readback: Readback, stack: Stack) -> bool:
        if work.follows_barrier:
            stack.clear()
        site = self._lines.site(work.call)
        name = work.shader.entry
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
            faults = [] if work.is_draw else self._missing_barriers(dispatch, resources)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self._session.let_pass(site, name, error)
            return True
        known = len(self._session.kernels)
        is_stopped = self._session.admit(name, dispatch, resources, faults)
        if work.is_draw:  # a dispatch may yet be executed, on the memory that it found
            resources.forget()
        if SUBGROUP_SIZE not in work.shader.values:
            for report in self._session.kernels[known:]:
                self._warn_of_subgroup_size(device, dispatch, report)
        return not is_stopped

    def _missing_barriers(self, dispatch: Dispatch, resources: Resources) -> list[HostFault]:
        if self._unordered.is_full:
            self._session.warn(dispatch.site, TOO_MANY)
        return self._unordered.add_dispatch(Command.of_dispatch(self._session.consumer, dispatch, resources))

    def _warn_of_subgroup_size(self, device: Device, dispatch: Dispatch, report: KernelReport) -> None:
        errors = (each for result in report.results for each in result.findings if each.severity == "error")
        sizes = {each.subgroup_size for each in errors} - {0}
        kernel = self._session.consumer.kernel(dispatch.module, dispatch.name, dispatch.site)
        if sizes and uses_subgroups(kernel) and device.subgroup_size not in sizes:
            self._session.warn(dispatch.site, MAY_BE_FITTED.format(dispatch.name, device.subgroup_size))

    def _as_spirv(self, device: Device, work: ShaderWork, readback: Readback) -> tuple[HostModule, Resources]:
        code = work.shader.code
        slots = {place: SLOT.format(*place) for place in shaders.declared_bindings(code)}
        resources = Resources(device, readback, work, slots)
        values = tuple((work.shader.values | resources.settings).items())
        return HostModule("spirv", self._file_of(code), code, values=values), resources

    def _as_wgsl(
        self, device: Device, work: ShaderWork, readback: Readback, site: Position
    ) -> tuple[HostModule, Resources] | None:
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
