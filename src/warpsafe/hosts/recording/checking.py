"""Checks the launches in a capture, through the same consumer as those of a running program."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import field
from pathlib import Path
from tempfile import TemporaryDirectory

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends.source import bare_name
from warpsafe.hosts.consumer import Consumer, Treatment
from warpsafe.hosts.recording.reader import Capture, StoredFiles, StoredMemory, faults_of
from warpsafe.hosts.reports import replayable
from warpsafe.job import Job
from warpsafe.report.model import KernelReport
from warpsafe.search import Replay


@dataclass
class CaptureResults:
    reports: list[tuple[int, KernelReport]] = field(default_factory=list)  # each with its launch's number
    problems: list[str] = field(default_factory=list)
    counts: Counter[Treatment] = field(default_factory=Counter)


@dataclass(frozen=True)
class CapturePart:
    """Some of a capture's launches. All of one kernel's are in one part, since they share a budget."""

    job: Job
    path: str
    numbers: Sequence[int]
    launches: int | None
    has_the_rest: bool = False  # the faults of calls, and what the run could not record

    def check(self, describe: Callable[[Exception], str]) -> CaptureResults:
        with closing(Capture(self.path)) as capture, TemporaryDirectory(prefix="warpsafe-") as folder:
            consumer = Consumer(self.job, launches=self.launches, files=StoredFiles(capture, Path(folder)))
            results = CaptureResults(counts=consumer.counts)
            for number in self.numbers:
                launch = capture.index.launches[number - 1]
                dispatch = capture.dispatch(launch)
                memory = StoredMemory(capture, launch)
                faults = [] if self.job.replay else faults_of(launch.faults)
                try:
                    report = consumer.consume(dispatch, memory, has_device=True, faults=faults).report
                except Exception as error:
                    results.problems.append(f"{dispatch.site}: `{launch.title}` is not checked: {describe(error)}")
                    continue
                if report:
                    results.reports.append((number, replayable(report, self.job, self.path, number)))
            if self.has_the_rest:
                for call in capture.index.calls:
                    if report := consumer.blame(call.name, faults_of(call.faults)):
                        results.reports.append((len(capture.index.launches) + 1, report))
                results.problems += (f"not recorded: {each}" for each in capture.index.problems)
        return results


def parts_of(job: Job, path: str, *, only: int | None, launches: int | None, most: int) -> list[CapturePart]:
    """At `most` so many. A replay token or --kernel chooses a kernel, and `only` one launch."""
    plan = job.plan
    if plan.groups or plan.group_size or plan.args or plan.defines or plan.include_dirs or plan.shared_bytes:
        raise InputError(f"{path} is a capture, which has its own macros, sizes and arguments; leave those options out")
    with closing(Capture(path)) as capture:
        capture.verify()
    index = capture.index
    wanted = Replay.parse(job.replay).kernel if job.replay else plan.kernel
    if only is not None and not 1 <= only <= len(index.launches):
        raise InputError(f"{path} has no launch {only}; it has {len(index.launches):,}")
    kernels: defaultdict[object, list[int]] = defaultdict(list)
    for number, launch in enumerate(index.launches, 1):
        if only in (None, number) and wanted in (None, launch.title, bare_name(launch.title)):
            kernels[launch.module, launch.name].append(number)
    is_whole = only is None and not wanted
    if not (kernels or (is_whole and (index.calls or index.problems))):
        raise InputError(f"{path} has no launch{f' of `{wanted}`' if wanted else ''}")
    shares = [list(kernels.values())[first::most] for first in range(max(1, min(most, len(kernels))))]
    return [
        CapturePart(job, path, sorted(each for own in share for each in own), launches, is_whole and not place)
        for place, share in enumerate(shares)
    ]
