"""One run of a program: feeds its launches to the consumer, and keeps what comes of them."""

import json
from collections.abc import Hashable
from typing import Any, Protocol

from warpsafe.hosts.captured import Captured, GateMemory
from warpsafe.hosts.consumer import Consumed, Consumer, Failure, Treatment
from warpsafe.hosts.dispatch import Module
from warpsafe.ir import Position
from warpsafe.report.model import KernelReport, Problem


class Voice(Protocol):
    """Tells the user what happens, as it happens."""

    def report(self, kernel: KernelReport) -> None: ...

    def complain(self, message: str, severity: str) -> None: ...

    def describe(self, error: Exception) -> str: ...


class Session:
    def __init__(self, consumer: Consumer, voice: Voice) -> None:
        self.consumer, self._voice = consumer, voice
        self.kernels: list[KernelReport] = []
        self.problems: list[Problem] = []
        self._modules: dict[Hashable, Module] = {}

    def serve(self, connection: Any) -> None:
        """A launch that a Python program holds at its gate."""
        launch = Captured(**json.loads(connection.recv_bytes()))
        connection.send_bytes(json.dumps({"stop": self._judge(launch, connection)}).encode())

    def add(self, kernel: KernelReport | None) -> None:
        if kernel:
            self.kernels.append(kernel)
            self._voice.report(kernel)

    def refuse(self, site: Position, message: str) -> str:
        """The program goes on, and the exit status tells."""
        problem = Problem(site.file, f"{site}: {message}")
        if problem not in self.problems:
            self.problems.append(problem)
            self._voice.complain(problem.message, "error")
        return problem.message

    def tally(self) -> str:
        counts = self.consumer.counts
        parts = ", ".join(f"{counts[each]:,} {each}" for each in Treatment if counts[each])
        hint = " (--launches N checks more)" if counts[Treatment.EXECUTED] else ""
        return f"{counts.total():,} {'launch' if counts.total() == 1 else 'launches'}: {parts}{hint}"

    def _judge(self, launch: Captured, connection: Any) -> str:
        """Why the launch must not go ahead; empty if it may."""
        memory = GateMemory(connection, launch.obstacle)
        try:
            if launch.build not in self._modules:
                self._modules[launch.build] = launch.module()
            dispatch = launch.dispatch(self._modules[launch.build])
            consumed = self.consumer.consume(dispatch, memory, has_device=launch.has_device)
        except Exception as error:
            is_gone = isinstance(error, EOFError)
            cause = "the program did not give its memory" if is_gone else self._voice.describe(error)
            if launch.has_device:
                self.refuse(launch.site, f"`{launch.name}` is launched unchecked: {cause}")
                return ""
            return self.refuse(launch.site, f"`{launch.name}` cannot be run: {cause}")
        self.add(consumed.report)
        for buffer, data in consumed.left.items():
            memory.write(buffer, data)
        return why_stopped(launch.name, consumed)


def why_stopped(name: str, consumed: Consumed) -> str:
    where = f" on {', '.join(consumed.hangs_on)}" if consumed.failure is Failure.HANG and consumed.hangs_on else ""
    return f"warpsafe stopped this launch of `{name}`, which {consumed.failure}{where}" if consumed.failure else ""
