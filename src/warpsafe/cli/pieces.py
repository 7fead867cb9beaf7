"""The parts of a check that a worker can do alone. A worker compiles for itself, so only plans and reports travel."""

import os
import threading
from collections.abc import Sequence
from dataclasses import field
from math import prod
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.cli import describe_failure
from warpsafe.engine.threads import suits_threads
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.ir import Position
from warpsafe.job import Checked, Job
from warpsafe.judge import Outcome
from warpsafe.launch import bind
from warpsafe.project import Plan
from warpsafe.project.tasks import Part, Task
from warpsafe.search import Results
from warpsafe.search.forms import Forms

MANY_GROUPS = 256
ONE_AT_A_TIME = threading.Lock()  # a Dask worker's threads share the compilers and the working folder


class Searched(NamedTuple):
    """One kernel on some of its targets."""

    outcomes: tuple[Outcome, ...]
    reached: frozenset[Position]
    sizes: tuple[int, ...]  # of the allocations, once grown


Share = dict[int, Checked | Searched]  # by the kernel's place in its piece


@dataclass
class Done:
    planned: Checked  # what compiling gave
    checked: Checked = field(default_factory=Checked)
    launched: list[str] = field(default_factory=list)  # the kernels of its launches; none if one of those failed
    unlaunched: list[str] = field(default_factory=list)  # the file's other kernels


@dataclass(frozen=True)
class Piece:
    """A file, with all its stored launches or with some."""

    job: Job
    folder: str
    path: str
    launches: Sequence[Plan]
    is_whole: bool  # it has all the file's launches, so it knows which kernels have none
    leftovers: frozenset[str] = frozenset()  # check only these, which no launch of the file is for
    instances: frozenset[str] = frozenset()  # the templates that the file's launches instantiate

    def check(self, shares: Sequence[Share] = ()) -> Done:
        """Uses what `shares` have done already."""
        with ONE_AT_A_TIME:
            try:
                tasks, done = self._plan()
                for index, task in enumerate(tasks):
                    parts = [share[index] for share in shares if index in share]
                    if parts and isinstance(parts[0], Checked):
                        done.checked.kernels += parts[0].kernels
                        done.checked.problems += parts[0].problems
                        done.checked.trail.join(parts[0].trail)
                    else:
                        found = self._joined(task, [each for each in parts if isinstance(each, Searched)])
                        self.job.check(self.path, task, done.checked, found=found)
                return done
            except Exception as error:  # no file may cost the user the results of the others
                return Done(Checked(problems=[describe_failure(error)]))

    def share(self, number: int, total: int) -> Share:
        """Does part `number` of `total`: whole kernels if there are enough, or else some of each kernel's targets.

        A guessed launch is never divided, since which findings the guess is blamed for depends on all targets.
        Nor is a kernel with several variants, or a large launch that threads can divide better.
        """
        share: Share = {}
        with ONE_AT_A_TIME:
            try:
                tasks, _ = self._plan()
                for index, task in enumerate(tasks):
                    part, *others = self.job.parts(task)
                    if task.plan.groups is None or others or len(tasks) >= total or self._is_for_threads(part):
                        if index % total == number:
                            checked = Checked()
                            self.job.check(self.path, task, checked)
                            share[index] = checked
                        continue
                    traits = part.targets
                    first = len(traits) * number // total
                    end = len(traits) * (number + 1) // total
                    if mine := traits[first:end]:
                        results = self.job.search(task, part._replace(targets=mine))
                        sizes = tuple(map(len, results.launch.memory.values()))
                        share[index] = Searched(results.outcomes, results.reached, sizes)
            except Exception:  # `check` meets it again, and reports it
                return share
        return share

    def _is_for_threads(self, part: Part) -> bool:
        is_large = self.job.threads > 1 and prod(part.plan.groups or ()) >= MANY_GROUPS
        return is_large and suits_threads(Forms(part.kernel).program())

    def _plan(self) -> tuple[list[Task], Done]:
        try:
            os.chdir(self.folder)
        except OSError:
            raise InputError(f"a worker cannot see {self.folder}; all need the project at the same path") from None
        tasks, planned = self.job.tasks(self.path, read_file(self.path), self.launches, instances=self.instances)
        if self.is_whole:
            return tasks, Done(planned)
        launched = [task for task in tasks if task.plan.origin]
        bare = [task for task in tasks if not task.plan.origin]
        if self.leftovers:
            return [task for task in bare if task.kernel.name in self.leftovers], Done(
                Checked(unmatched=planned.unmatched)
            )
        is_complete = {each.origin for each in self.launches} <= {task.plan.origin for task in launched}
        names = [task.kernel.name for task in launched if is_complete]
        return launched, Done(planned, Checked(), names, [task.kernel.name for task in bare])

    def _joined(self, task: Task, parts: Sequence[Searched]) -> list[Results]:
        """Empty if one target would have affected the next: by growing a buffer, or by using up the budget."""
        if not parts:
            return []
        (whole,) = self.job.parts(task)
        outcomes = tuple(outcome for part in parts for outcome in part.outcomes)
        ran_out = any(each.shortfall for each in outcomes)
        if ran_out or len({part.sizes for part in parts}) != 1 or len(outcomes) != len(whole.targets):
            return []
        launch = bind(whole.kernel, whole.plan.request)
        reached = frozenset(position for part in parts for position in part.reached)
        return [Results(outcomes, launch.grown(dict(zip(launch.memory, parts[0].sizes, strict=True))), reached)]
