"""`warpsafe check`."""

import re
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from warpsafe.cli import BAD_INPUT, describe_failure
from warpsafe.cli.console import complain, require_writable, show, wants_colour, write_file
from warpsafe.cli.files import find_files, shows_entry_point
from warpsafe.cli.progress import ProgressBar
from warpsafe.errors import InputError
from warpsafe.job import Checked, Job, Progress, read_file
from warpsafe.project import Plan
from warpsafe.report.baseline import Baseline
from warpsafe.report.model import Problem
from warpsafe.report.report import Report
from warpsafe.report.terminal import count

MOST_NAMED = 5  # of the skipped files, in a warning


def run(options: Namespace) -> int:
    job = job_of(options)
    if options.jobs < 1:
        raise InputError(f"--jobs is a whole number from 1 up, not {options.jobs}")
    job.is_thorough = bool(options.baseline or options.write_baseline)
    baseline = None if options.baseline is None else Baseline.read(options.baseline)
    files = choose_files(job, options.paths, only_kernels=options.only_kernels)
    require_writable("--output", options.output, [*files, options.baseline, options.write_baseline])
    require_writable("--write-baseline", options.write_baseline, files)
    if not files:
        _deliver(Report([]), options)
        return 0
    checked = _recall_or_check(job, files, options)
    problems = [Problem(path, message) for path in files for message in dict.fromkeys(checked[path].problems)]
    kernels = [kernel for path in files for kernel in checked[path].kernels]
    if options.write_baseline and problems:
        complain(f"{options.write_baseline} is not written, since some files could not be checked", "warning")
    elif options.write_baseline:
        baseline = Baseline.of(options.write_baseline, kernels)
        write_file(options.write_baseline, baseline.to_json())
        complain(f"wrote {count(len(baseline), 'finding')} to {options.write_baseline}", "note")
    report = Report(kernels if baseline is None else map(baseline.applied, kernels), problems, strict=options.strict)
    _deliver(report, options)
    for problem in problems:
        is_placed = len(files) == 1 or problem.file in problem.message
        complain(problem.message if is_placed else f"{problem.file}: {problem.message}")
    refuse_strays([each.strays for each in checked.values() if each.kernels])
    return BAD_INPUT if problems else report.exit_code


def refuse_strays(strays: Sequence[Mapping[str, str]]) -> None:
    """Takes each file's `Checked.strays`. An option that fits no file at all is a mistake."""
    for option in strays[0] if strays else ():
        if all(option in each for each in strays):
            raise InputError(f"{option} fits no kernel in these files: {strays[0][option]}")


def _deliver(report: Report, options: Namespace) -> None:
    # A CI job uploads a SARIF file or a page even if it only says what could not be checked.
    has_content = bool(report.results) or options.format in ("sarif", "html")
    colour = wants_colour(sys.stdout)
    if options.output:
        write_file(options.output, report.render(options.format) if has_content else "")
        if report.results:
            show(report.to_text(colour=colour))
    elif has_content:
        show(report.render(options.format, colour=colour))


def _recall_or_check(job: Job, files: list[str], options: Namespace) -> dict[str, Checked]:
    """A file that is named is always checked afresh."""
    named = set(map(Path, options.paths))
    if options.no_cache or not (found := [path for path in files if Path(path) not in named]):
        return _check_all(job, files, options)
    from warpsafe.cli.cache import Cache

    cache = Cache(job)
    known = {path: checked for path in found if (checked := cache.load(path))}
    rest = [path for path in files if path not in known]
    fresh = _check_all(job, rest, options) if rest else {}
    for path in fresh.keys() & found:
        cache.store(path, fresh[path])
    cache.prune()
    return known | fresh


def _check_all(job: Job, files: list[str], options: Namespace) -> dict[str, Checked]:
    with ProgressBar(len(files)) as bar:
        if options.cluster is not None or options.jobs > 1:
            from warpsafe.cli.spreading import spread
            from warpsafe.cli.workers import cluster, processes

            with processes(options.jobs) if options.cluster is None else cluster(options.cluster) as workers:
                return spread(job, files, workers, bar.start_file)
        checked = {}
        for path in files:
            bar.start_file(path)
            checked[path] = _check(job, path, partial(bar.advance, path))
        return checked


def _check(job: Job, path: str, progress: Progress | None = None) -> Checked:
    try:
        return job.run(path, read_file(path), progress)
    except Exception as error:  # no file may cost the user the results of the others
        return Checked(problems=[describe_failure(error)])


def choose_files(job: Job, paths: list[str], *, only_kernels: bool = False) -> list[str]:
    """Also tells `job` whether there are several.

    With `only_kernels`, a file that is named is treated like one in a folder, and there may be none left.
    """
    files, skipped = [], []
    name = re.sub(r".*::", "", re.sub(r"[<#].*", "", job.plan.kernel or ""))  # `ns::sum<int>` -> `sum`
    for path, was_named in find_files(paths).items():
        config = job.config(path)
        if was_named and not only_kernels:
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
    if skipped and not only_kernels:
        names = ", ".join(skipped[:MOST_NAMED]) + (", ..." if skipped[MOST_NAMED:] else "")
        hint = "name one to check it anyway"
        complain(f"skipped {count(len(skipped), 'file')} with no entry point in sight ({names}); {hint}", "warning")
    if not (files or only_kernels):
        raise InputError(f"no file mentions the kernel `{name}`" if name else "there is no kernel to check")
    job.has_several_files = len(files) > 1
    return files


def job_of(options: Namespace) -> Job:
    args: dict[str, str] = {}
    for name, value in options.args:
        if args.setdefault(name, value) != value:
            raise InputError(f"--arg {name} is given twice, as {args[name]} and as {value}")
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
    return Job(
        plan,
        schedules=options.schedules,
        seed=options.seed,
        budget=options.budget,
        replay=options.replay,
        strict=options.strict,
        isolated=options.isolated,
        exhaustive=options.exhaustive,
    )
