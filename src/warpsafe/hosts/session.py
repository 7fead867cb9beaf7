"""One run of a program: feeds its launches to the consumer, and keeps what comes of them."""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from warpsafe.hosts.captured import Captured, GateMemory
from warpsafe.hosts.consumer import Consumed, Consumer, Failure, Watch
from warpsafe.hosts.cuda.printing import formatted
from warpsafe.hosts.dispatch import Dispatch, HostMemory, HostModule
from warpsafe.hosts.faults import HostFault
from warpsafe.hosts.program import Server
from warpsafe.hosts.reports import replayable
from warpsafe.hosts.uses import is_worth_checking
from warpsafe.ir import Language, Position
from warpsafe.report.model import InputProblem, KernelReport
from warpsafe.targets import Traits

if TYPE_CHECKING:
    from warpsafe.hosts.recording.writer import Snapshot

# What answers each shim. It is made with the connection, the greeting and the session, and has `serve`.
SHIMS = {
    "opengl": "warpsafe.hosts.opengl.server:Server",
    "cuda": "warpsafe.hosts.cuda.calls:Runtime",
    "vulkan": "warpsafe.hosts.vulkan.layer:Layer",
    "opencl": "warpsafe.hosts.opencl.serving:Server",
    "cupti": "warpsafe.hosts.cupti.recorder:Recorder",
}


class Voice(Protocol):
    """Tells the user what happens, as it happens."""

    def report(self, kernel: KernelReport) -> None: ...

    def complain(self, message: str, severity: str) -> None: ...

    def describe(self, error: Exception) -> str: ...


class Session:
    def __init__(self, consumer: Consumer, voice: Voice) -> None:
        self.consumer = consumer
        self._voice = voice
        self.kernels: list[KernelReport] = []
        self.problems: list[InputProblem] = []
        self.modules: dict[int, HostModule] = {}  # of a CUDA program that was built here, by their files' places
        self.only_recorded = 0  # launches on a real GPU
        self.passed_over: Counter[str] = Counter()  # those of each library whose kernels are not the user's
        self._warnings: set[str] = set()
        self._builds: dict[Hashable, HostModule] = {}

    def greet(self, connection: Any) -> Server | None:
        """A Python program connects for each launch, and a shim once."""
        greeting = json.loads(connection.recv_bytes())
        if "api" in greeting:
            server: Server = resolve_name(SHIMS[greeting["api"]])(connection, greeting, self).serve
            return server
        connection.send_bytes(json.dumps({"stop": self._judge(Captured(**greeting), connection)}).encode())
        return None

    def cuda_device(self, path: str = "") -> Traits:
        """What a CUDA program with no GPU runs on: the last of its targets."""
        first = next((each.file for each in self.modules.values()), "program")
        return self.consumer.targets(path or first, Language.CUDA)[-1]

    def execute(self, name: str, dispatch: Dispatch, memory: HostMemory, watch: Watch) -> Consumed | None:
        """For a runtime, which has no device. None if the launch is refused."""
        try:
            consumed = self.consumer.consume(dispatch, memory, has_device=False, watch=watch)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self.refuse_launch(dispatch.site, name, error)
            return None
        self._add(consumed.report)
        if consumed.failure:
            self.warn(dispatch.site, _why_stopped(name, consumed))
        return consumed

    def admit(self, name: str, dispatch: Dispatch, memory: HostMemory, faults: Sequence[HostFault] = ()) -> str:
        """For a program that has a device. Warns and says why, if the launch must be left out."""
        try:
            if not is_worth_checking(self.consumer.kernel(dispatch.module, dispatch.name, dispatch.site)):
                return ""
            consumed = self.consumer.consume(dispatch, memory, has_device=True, faults=faults)
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            self.let_pass(dispatch.site, name, error)
            return ""
        self._add(consumed.report)
        if why := _why_stopped(name, consumed):
            self.warn(dispatch.site, why)
        return why

    def let_pass(self, site: Position, name: str, error: Exception) -> None:
        self.refuse(site, f"`{name}` is launched unchecked: {self.describe(error)}")

    def record(self, dispatch: Dispatch, title: str, memory: "Snapshot") -> None:
        """With no check, since a real GPU runs it."""
        assert self.consumer.recorder
        self.consumer.recorder.add_launch(dispatch, title, memory, ())
        self.only_recorded += 1

    def blame(self, name: str, faults: list[HostFault]) -> None:
        self._add(self.consumer.blame(name, faults))

    def warn(self, site: Position, message: str) -> None:
        if (text := f"{_at(site)}: {message}") not in self._warnings:
            self._warnings.add(text)
            self._voice.complain(text, "warning")

    def refuse_launch(self, site: Position, name: str, error: Exception) -> str:
        return self.refuse(site, f"`{name}` cannot be run: {self.describe(error)}")

    def describe(self, error: Exception) -> str:
        return "the program did not give its memory" if isinstance(error, EOFError) else self._voice.describe(error)

    def refuse(self, site: Position, message: str) -> str:
        """The program goes on, and the exit status tells."""
        problem = InputProblem(site.file, f"{_at(site)}: {message}")
        if problem not in self.problems:
            self.problems.append(problem)
            self._voice.complain(problem.message, "error")
        return problem.message

    def _judge(self, launch: Captured, connection: Any) -> str:
        """Why the launch must not go ahead; empty if it may."""
        memory = GateMemory(connection, launch.obstacle)
        if launch.unchecked:
            self.warn(launch.site, f"this launch of `{launch.name}` is not checked for {launch.unchecked}")
        try:
            if launch.build not in self._builds:
                self._builds[launch.build] = launch.module()
            dispatch = launch.dispatch(self._builds[launch.build])
            consumed = self.consumer.consume(dispatch, memory, has_device=launch.has_device)
        except Exception as error:
            if not launch.has_device:
                return self.refuse_launch(launch.site, launch.name, error)
            self.let_pass(launch.site, launch.name, error)
            return ""
        self._add(consumed.report)
        for buffer, data in consumed.left.items():
            memory.write(buffer, data)
        if text := formatted(consumed.printed):
            connection.send_bytes(json.dumps({"print": text.decode(errors="replace")}).encode())
        return _why_stopped(launch.name, consumed)

    def _add(self, kernel: KernelReport | None) -> None:
        if kernel:
            writer = self.consumer.recorder
            capture, number = (writer.path, writer.launches) if writer else (None, 0)
            kernel = replayable(kernel, self.consumer.job, capture, number)
            self.kernels.append(kernel)
            self._voice.report(kernel)


def _at(site: Position) -> str:
    return str(site) if site.line else site.file


def _why_stopped(name: str, consumed: Consumed) -> str:
    where = f" on {', '.join(consumed.hangs_on)}" if consumed.failure is Failure.HANG and consumed.hangs_on else ""
    return f"warpsafe stopped this launch of `{name}`, which {consumed.failure}{where}" if consumed.failure else ""
