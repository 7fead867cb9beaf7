"""Checks texts of one file: in full, as `warpsafe check` does, or quickly, on a few targets and a fixed launch."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache, partial

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.fix.revision import Examination, KernelOnTarget, Revision
from warpsafe.ir import Language
from warpsafe.job import Checked, Job
from warpsafe.judge import Kind, Outcome, folded
from warpsafe.launch import describe, expectation
from warpsafe.project import Plan
from warpsafe.project.tasks import Part, Task
from warpsafe.search import Results, search
from warpsafe.targets import Traits


class Examiner:
    """Checks in full."""

    def __init__(self, job: Job, path: str, *, is_crlf: bool) -> None:
        self.job = job
        self.path = path
        self.is_crlf = is_crlf

    def encoded(self, text: str) -> bytes:
        return (text.replace("\n", "\r\n") if self.is_crlf else text).encode(errors="surrogateescape")

    def examine(self, text: str) -> Revision:
        """Raises InputError if it does not compile."""
        job, content = self.job, self.encoded(text)
        tasks, checked = job.tasks(self.path, content, job.stored(self.path, content), minds_others=False)
        if problems := checked.problems or ([] if tasks else checked.passed_over):
            raise InputError(problems[0])
        examinations: dict[KernelOnTarget, Examination] = {}
        searched = []
        for index, task in enumerate(tasks):
            parts = self._parts(index, task)
            try:
                found = [self._search(index, task, part) for part in parts]
            except InputError as error:
                raise InputError(task.plan.blame(error)) from None
            searched.append((task, found))
            for part, results in zip(parts, found, strict=True):
                examinations |= self._examinations(index, task, part, results)
        return Revision(text, examinations, cache(partial(self._report, checked, searched)))

    def _parts(self, index: int, task: Task) -> list[Part]:
        return self.job.parts(task)

    def _search(self, index: int, task: Task, part: Part) -> Results:
        return self.job.search(task, part)

    def _examinations(self, index: int, task: Task, part: Part, results: Results) -> dict[KernelOnTarget, Examination]:
        unbuilt = (
            Outcome(name, obstacle=build.obstacle, shortfall=build.shortfall)
            for name, build in task.builds.items()
            if not build.kernel
        )
        allowances, is_guessed = self.job.allowances(task), task.plan.groups is None
        is_sized = not (is_guessed or describe(part.kernel, results.launch).left_out)
        examinations = {}
        for outcome in (*results.outcomes, *unbuilt):
            faults = [x for x in outcome.faults if not (allowances and allowances.reason_for(x, part.kernel.name))]
            examinations[KernelOnTarget(index, outcome.target)] = Examination(
                kernel=part.kernel,
                launch=results.launch,
                verdict=outcome.verdict_with(faults),
                faults=tuple(folded(faults)),
                subgroup_sizes=outcome.subgroup_sizes,
                is_required=bool(task.plan.targets),
                is_guessed=is_guessed,
                has_sized_buffers=is_sized,
            )
        return examinations

    def _report(self, checked: Checked, searched: Sequence[tuple[Task, Sequence[Results]]]) -> Checked:
        for task, found in searched:
            self.job.check(self.path, task, checked, found=found)
        if checked.problems:
            raise InputError(checked.problems[0])
        return checked


@dataclass
class NarrowJob(Job):
    """Compiles only for some targets."""

    wanted: frozenset[str] = frozenset()

    def targets(self, plan: Plan, language: Language) -> list[Traits]:
        every = super().targets(plan, language)
        return [each for each in every if each.name in self.wanted] or every[:1]


class QuickExaminer(Examiner):
    """Checks only the `chosen` kernels and targets, and keeps each launch, even one that was guessed."""

    def __init__(self, full: Examiner, chosen: Mapping[KernelOnTarget, Examination]) -> None:
        options = {each.name: getattr(full.job, each.name) for each in fields(Job) if each.init}
        job = NarrowJob(**options, wanted=frozenset(where.target for where in chosen))
        super().__init__(job, full.path, is_crlf=full.is_crlf)
        self.chosen = chosen

    def examine(self, text: str) -> Revision:
        revision = super().examine(text)
        kept = (where for where in revision.examinations if where in self.chosen)
        examinations = {where: _without_artefacts(revision.examinations[where], self.chosen[where]) for where in kept}
        return replace(revision, examinations=examinations)

    def _parts(self, index: int, task: Task) -> list[Part]:
        targets = [each for each in self.job.traits(task) if (index, each.name) in self.chosen]
        return task.parts(targets) if targets else []

    def _search(self, index: int, task: Task, part: Part) -> Results:
        if task.plan.groups is not None or self.job.exhaustive or not part.targets:
            return super()._search(index, task, part)
        launch = self.chosen[KernelOnTarget(index, part.targets[0].name)].launch
        options = replace(self.job.options(task.plan), is_guessed=True)
        return search(part.kernel, launch, part.targets, options, expectation(part.kernel, part.plan.expect))


def _without_artefacts(examination: Examination, original: Examination) -> Examination:
    """A guess may be too small for the reads that a race hid. The full check would then guess again, and it decides."""
    if not original.is_guessed or any(each.kind is Kind.UNINITIALIZED_READ for each in original.faults):
        return examination
    return examination._replace(faults=tuple(x for x in examination.faults if x.kind is not Kind.UNINITIALIZED_READ))
