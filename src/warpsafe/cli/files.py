"""From the paths on the command line to the files to check."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from warpsafe.classes import dataclass
from warpsafe.cli.console import complain
from warpsafe.errors import InputError
from warpsafe.files import is_wide, read_file, require_regular
from warpsafe.frontends.languages import SUFFIXES, record_for_file
from warpsafe.frontends.source import bare_name
from warpsafe.job import Job
from warpsafe.project import Plan
from warpsafe.project.headers import is_header, surely_included
from warpsafe.project.signs import defines_entry_point
from warpsafe.report.model import InputProblem
from warpsafe.report.terminal import count

MOST_NAMED = 5  # of the skipped files, in a warning


@dataclass
class Selection:
    files: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # they hold no kernel
    problems: list[InputProblem] = field(default_factory=list)  # with what could not be looked into
    wanted: str = ""  # the kernel's name, if the options give one

    def warn_of_skipped(self) -> None:
        skipped = sorted(self.skipped)
        if skipped and not self.wanted:
            names = ", ".join(skipped[:MOST_NAMED]) + (", ..." if skipped[MOST_NAMED:] else "")
            hint = "name one to see why"
            complain(f"skipped {count(len(skipped), 'file')} with no entry point ({names}); {hint}", "warning")

    @property
    def why_empty(self) -> str:
        return f"no file mentions the kernel `{self.wanted}`" if self.wanted else "there is no kernel to check"


def choose_files(job: Job, paths: Sequence[str], *, only_kernels: bool = False) -> Selection:
    """Also tells `job` whether there are several, and which may hold no kernel.

    With `only_kernels`, a file that is named is treated like one in a folder.
    """
    chosen = Selection(wanted=bare_name(job.plan.kernel or ""))
    uncertain = set()
    files = _find_files(job, paths, chosen.problems)
    covered = _covered_headers(job, files) if any(is_header(path) for path in files) else set()
    for path, was_named in files.items():
        if was_named and not only_kernels:
            chosen.files.append(path)
            continue
        try:
            config = job.config(path)
            if config and config.excludes(path):
                continue
            if is_header(path) and os.path.realpath(path) in covered and not job.stored(path, read_file(path)):
                continue
            require_regular(path)
            content = read_file(path)
        except InputError as error:
            chosen.problems.append(InputProblem(path, str(error)))
            continue
        if is_wide(content):  # checking it says why it is refused
            chosen.files.append(path)
            continue
        language = job.builds.get(path, [Plan()])[0].language
        is_meant = defines_entry_point(path, content, language) or bool(config and config.launches_of(path))
        is_named = chosen.wanted.encode(errors="replace") in content
        record = record_for_file(path, content)
        if not is_meant and record and not record.signs.mention:  # no macro or include could hide one
            chosen.skipped.append(path)
        elif is_named or b"include" in content:
            chosen.files.append(path)
            if not (is_meant and is_named):
                uncertain.add(path)
    job.has_several_files, job.uncertain_files = len(chosen.files) > 1, frozenset(uncertain)
    return chosen


def _find_files(job: Job, paths: Sequence[str], problems: list[InputProblem]) -> dict[str, bool]:
    """Each with whether the user named it."""
    files: dict[str, bool] = {}
    for path in paths:
        known = len(problems)
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
            is_database = Path(path).suffix.lower() == ".json"
            files |= _files_of_build(job, path, problems, files) if is_database else {path: True}
        elif found := sorted(_walk(job, Path(path), problems)):
            files |= {file: files.get(file, False) for file in found}
        elif len(problems) == known:
            problems.append(InputProblem(path, f"{path} holds no kernel files ({', '.join(SUFFIXES)})"))
    return files


def _files_of_build(job: Job, path: str, problems: list[InputProblem], known: dict[str, bool]) -> dict[str, bool]:
    from warpsafe.cli.compile_commands import read_database

    try:
        builds = read_database(path)
    except InputError as error:
        problems.append(InputProblem(path, str(error)))
        return {}
    job.builds = {**job.builds, **builds}
    return {file: known.get(file, False) for file in builds}


def _covered_headers(job: Job, files: Iterable[str]) -> set[str]:
    """A header may not compile alone, and its templates have their instances in the files that include it."""
    covered: set[str] = set()
    for path in files:
        with suppress(InputError):  # the file's own check reports that
            config = job.config(path)
            if not (is_header(path) or (config and config.excludes(path))):
                plans = (job.plan, *job.builds.get(path, ()), config.defaults if config else Plan())
                covered |= surely_included(path, [folder for plan in plans for folder in plan.include_dirs])
    return covered


def _walk(job: Job, top: Path, problems: list[InputProblem]) -> Iterator[str]:
    """Links are followed last, so that a folder is visited once, and by its own name if it has one here."""
    pending = deque([top])
    visited = set()
    above = Path(os.path.realpath(top)).parents
    while pending:
        folder = pending.popleft()
        real = Path(os.path.realpath(folder))
        is_excluded = folder != top and _is_excluded(job, folder)
        # An excluded folder is entered if it can be, since a warpsafe.toml of its own may apply there.
        if real in visited or (is_excluded and (folder.is_symlink() or not os.access(folder, os.R_OK))):
            continue
        if not is_excluded:
            visited.add(real)
        try:
            if real in above:
                raise InputError(f"{folder} is a link to a folder above {top}, and is not followed; exclude it")
            entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
            if folder != top and folder / "pyvenv.cfg" in entries:
                continue  # a virtual environment holds other people's kernels
            for entry in entries:
                if not os.path.isdir(entry):  # noqa: PTH112
                    if record_for_file(entry.name):
                        yield str(entry)
                elif entry.is_symlink():
                    pending.append(entry)
                else:
                    pending.appendleft(entry)
        except OSError as error:
            problems.append(InputProblem(str(folder), f"cannot read {folder}: {error.strerror}"))
        except InputError as error:
            problems.append(InputProblem(str(folder), str(error)))


def _is_excluded(job: Job, folder: Path) -> bool:
    try:
        config = job.config(str(folder))
        return bool(config and config.excludes(str(folder)))
    except InputError:  # each file that it applies to reports that
        return False
