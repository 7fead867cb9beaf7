"""`warpsafe check` on captures."""

import os
from argparse import Namespace
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from warpsafe.cli import describe_failure
from warpsafe.cli.console import complain
from warpsafe.cli.pieces import ONE_AT_A_TIME
from warpsafe.cli.spreading import LOST
from warpsafe.cli.workers import Work, cluster, drain, processes
from warpsafe.errors import InputError
from warpsafe.hosts.consumer import tally
from warpsafe.hosts.recording.checking import CapturePart, CaptureResults, parts_of
from warpsafe.job import Checked, Job


def check_captures(job: Job, paths: Sequence[str], options: Namespace, on_file: Callable[[str, Checked], None]) -> None:
    if options.launches is not None and options.launches < 1:
        raise InputError(f"--launches is a whole number from 1 up, not {options.launches}")
    with ExitStack() as stack:
        workers = None
        if options.cluster is not None or options.jobs > 1:
            workers = stack.enter_context(
                processes(options.jobs) if options.cluster is None else cluster(options.cluster)
            )
        if workers and workers.share_cores:
            job = replace(job, threads=workers.size)  # one large launch may outlast all the others
        for path in paths:
            try:
                most = workers.size if workers else 1
                parts = parts_of(job, path, only=options.only_launch, launches=options.launches, most=most)
            except InputError as error:
                on_file(path, Checked(problems=[str(error)]))
                continue
            results: list[CaptureResults] = []
            if workers:
                lost = partial(results.append, CaptureResults(problems=[LOST]))
                folder = str(Path.cwd())
                drain(workers, deque(Work(partial(_check_in, folder, each), results.append, lost) for each in parts))
            else:
                results += map(_check, parts)
            on_file(path, _joined(results))
            if counts := sum((each.counts for each in results), Counter()):
                complain(f"{path}: {tally(counts)}", "note")


def _check(part: CapturePart) -> CaptureResults:
    try:
        return part.check(describe_failure)
    except Exception as error:  # no file may cost the user the results of the others
        return CaptureResults(problems=[describe_failure(error)])


def _check_in(folder: str, part: CapturePart) -> CaptureResults:
    with ONE_AT_A_TIME:
        try:
            os.chdir(folder)
        except OSError:
            return CaptureResults(problems=[f"a worker cannot see {folder}; all need the project at the same path"])
        return _check(part)


def _joined(results: Sequence[CaptureResults]) -> Checked:
    reports = sorted((each for result in results for each in result.reports), key=lambda each: each[0])
    return Checked([report for _, report in reports], sorted({each for result in results for each in result.problems}))
