"""A test for each launch that a comment or warpsafe.toml gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.job import Job
from warpsafe.project import Plan
from warpsafe.report.report import Report
from warpsafe.testing.verdicts import require_ok, session_options

JOB = pytest.StashKey[Job]()  # one for the session, so that warpsafe.toml is read once


class KernelFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        path = str(self.path)
        try:
            job = _job(self.config)
            if (project := job.config(path)) and project.excludes(path):
                return
            launches = job.stored(path, read_file(path))
        except InputError as error:
            raise self.CollectError(str(error)) from None
        for number, launch in enumerate(launches, 1):
            label = "-".join(filter(None, [str(number), launch.kernel, *launch.defines]))
            yield StoredLaunch.from_parent(self, name=f"launch[{label}]", launch=launch)


class StoredLaunch(pytest.Item):
    def __init__(self, *, launch: Plan, **options: Any) -> None:
        super().__init__(**options)
        self._launch = launch
        self.add_marker("warpsafe")

    def runtest(self) -> None:
        job = _job(self.config)
        path = str(self.path)
        tasks, checked = job.tasks(path, read_file(path), [self._launch], minds_others=False)
        for task in tasks:
            if task.plan.origin:  # the file's other kernels have tests of their own, or none
                job.check(path, task, checked)
        if checked.problems:
            pytest.fail("\n".join(checked.problems), pytrace=False)
        require_ok(Report(checked.kernels, strict=job.strict))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self._launch.line - 1, 0), f"{self.path.name}: {self.name}"


def _job(config: pytest.Config) -> Job:
    if JOB not in config.stash:
        options = session_options(config)
        config.stash[JOB] = Job(Plan(targets=tuple(options.pop("targets", ()))), **options)
    return config.stash[JOB]
