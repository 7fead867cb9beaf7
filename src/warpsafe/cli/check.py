"""`warpsafe check`."""

import re
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from warpsafe.cli import BAD_INPUT, describe_failure
from warpsafe.cli.console import complain, show, wants_colour
from warpsafe.cli.files import find_files, shows_entry_point
from warpsafe.cli.progress import ProgressBar
from warpsafe.cli.workers import in_parallel
from warpsafe.errors import InputError
from warpsafe.job import Checked, Job, Progress, read_file
from warpsafe.project import Plan
from warpsafe.report.model import Problem
from warpsafe.report.report import Report
from warpsafe.report.terminal import count

MOST_NAMED = 5


def run(options: Namespace) -> int:
    job = _job(options)
    files = _choose_files(job, options.paths)
    job.has_several_files = len(files) > 1
    checked: dict[str, Checked] = {}
    with ProgressBar(len(files)) as bar:
        if options.jobs > 1 and len(files) > 1:
            for path, outcome in in_parallel(partial(_check, job), files, options.jobs):
                checked[path] = outcome
                bar.start_file(path)
        else:
            for path in files:
                bar.start_file(path)
                checked[path] = _check(job, path, partial(bar.advance, path))
    problems = [Problem(path, message) for path in files for message in dict.fromkeys(checked[path].problems)]
    report = Report((kernel for path in files for kernel in checked[path].kernels), problems, strict=options.strict)
    if report.results:
        show(report.to_json() if options.format == "json" else report.to_text(colour=wants_colour(sys.stdout)))
    for problem in problems:
        is_placed = len(files) == 1 or problem.file in problem.message
        complain(problem.message if is_placed else f"{problem.file}: {problem.message}")
    strays = [each.strays for each in checked.values() if each.kernels]
    for option in strays[0] if strays else ():
        if all(option in each for each in strays):
            raise InputError(f"{option} fits no kernel in these files: {strays[0][option]}")
    return BAD_INPUT if problems else report.exit_code


def _check(job: Job, path: str, progress: Progress | None = None) -> Checked:
    try:
        return job.run(path, read_file(path), progress)
    except Exception as error:  # no file may cost the user the results of the others
        return Checked(problems=[describe_failure(error)])


def _choose_files(job: Job, paths: list[str]) -> list[str]:
    files, skipped = [], []
    name = re.sub(r".*::", "", re.sub(r"[<#].*", "", job.plan.kernel or ""))
    for path, was_named in find_files(paths).items():
        config = job.config(path)
        if was_named:
            files.append(path)
        elif not (config and config.excludes(path)):
            try:
                content = read_file(path)
            except InputError:
                files.append(path)  # checking it reports why
                continue
            if not (shows_entry_point(path, content) or (config and config.launches_of(path))):
                skipped.append(path)
            elif name.encode(errors="replace") in content:
                files.append(path)
    if skipped:
        names = ", ".join(skipped[:MOST_NAMED]) + (", ..." if skipped[MOST_NAMED:] else "")
        hint = "name one to check it anyway"
        complain(f"skipped {count(len(skipped), 'file')} with no entry point in sight ({names}); {hint}", "warning")
    if not files:
        raise InputError(f"no file mentions the kernel `{name}`" if name else "there is no kernel to check")
    return files


def _job(options: Namespace) -> Job:
    args: dict[str, str] = {}
    for name, value in options.args:
        if args.setdefault(name, value) != value:
            raise InputError(f"--arg {name} is given twice, as {args[name]} and as {value}")
    if options.jobs < 1:
        raise InputError(f"--jobs is a whole number from 1 up, not {options.jobs}")
    plan = Plan(
        language=options.language,
        kernel=options.kernel,
        defines=tuple(options.defines),
        include_dirs=tuple(map(Path, options.include_dirs)),
        groups=options.groups,
        group_size=options.group_size,
        layers=options.layers,
        shared_bytes=options.shared_bytes,
        args=args,
        expect=tuple(options.expect),
        targets=tuple(options.targets),
        subgroup_size=options.subgroup_size,
        resident=options.resident,
    )
    search = (options.schedules, options.seed, options.budget, options.replay)
    return Job(plan, *search, options.strict, options.isolated, options.exhaustive)
