"""`warpsafe check`."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from warpsafe.cli import describe_failure
from warpsafe.cli.console import require_writable
from warpsafe.cli.destination import destination
from warpsafe.cli.files import choose_files
from warpsafe.cli.progress import ProgressBar
from warpsafe.cli.tally import Tally
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.hosts.recording import is_capture
from warpsafe.job import Checked, Job, Progress
from warpsafe.project import Plan
from warpsafe.report.baseline import Baseline

OnFile = Callable[[str, Checked], None]


def run(options: Namespace) -> int:
    with destination(options, [*options.paths, options.baseline, options.write_baseline]) as place:
        job = job_of(options)
        if options.jobs < 1:
            raise InputError(f"--jobs is a whole number from 1 up, not {options.jobs}")
        job.may_cache = not options.no_cache
        job.is_thorough = bool(options.baseline or options.write_baseline)
        baseline = None if options.baseline is None else Baseline.read(options.baseline)
        require_writable("--write-baseline", options.write_baseline, options.paths)
        selection = choose_files(job, options.paths, only_kernels=options.only_kernels)
        bar = ProgressBar(len(selection.files))
        is_overview = len({*selection.files} - job.uncertain_files) > 1
        tally = Tally(options, selection, baseline, place, bar, is_overview=is_overview)
        try:
            with bar:
                _recall_or_check(job, selection.files, options, bar, tally.add)
        except (Exception, KeyboardInterrupt) as error:
            tally.abandon(describe_failure(error) if isinstance(error, Exception) else "the run was interrupted")
            raise
        return tally.finish()


def _recall_or_check(job: Job, files: list[str], options: Namespace, bar: ProgressBar, on_file: OnFile) -> None:
    """A file that is named is always checked afresh."""
    named = set(map(Path, options.paths))
    found = {path for path in files if Path(path) not in named}
    if options.no_cache or not found:
        _check_all(job, files, options, bar, on_file)
        return
    from warpsafe.cli.cache import ResultCache

    def keep(path: str, checked: Checked) -> None:
        if path in found:
            cache.store(path, checked)
        on_file(path, checked)

    cache = ResultCache(job)
    rest = []
    for path in files:
        if path in found and (checked := cache.load(path)):
            bar.start_file(path)
            on_file(path, checked)
        else:
            rest.append(path)
    _check_all(job, rest, options, bar, keep)
    cache.prune()


def _check_all(job: Job, files: list[str], options: Namespace, bar: ProgressBar, on_file: OnFile) -> None:
    if captures := list(filter(is_capture, files)):
        from warpsafe.cli.captures import check_captures

        check_captures(job, captures, options, on_file)
        files = [path for path in files if path not in captures]
    if files and (options.cluster is not None or options.jobs > 1):
        from warpsafe.cli.spreading import spread
        from warpsafe.cli.workers import cluster, processes

        def end_file(path: str, checked: Checked) -> None:
            bar.start_file(path)
            on_file(path, checked)

        with processes(options.jobs) if options.cluster is None else cluster(options.cluster) as workers:
            spread(job, files, workers, end_file)
        return
    for path in files:
        bar.start_file(path)
        on_file(path, _check(job, path, partial(bar.advance, path)))


def _check(job: Job, path: str, progress: Progress | None = None) -> Checked:
    try:
        return job.run(path, read_file(path), progress)
    except Exception as error:  # no file may cost the user the results of the others
        return Checked(problems=[describe_failure(error)])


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
        preincludes=tuple(map(Path, options.preincludes)),
        standard=options.standard,
        groups=options.groups,
        group_size=options.group_size,
        layers=options.layers,
        shared_bytes=options.shared_bytes,
        args=args,
        expect=tuple(options.expect),
        assumes=tuple(options.assume),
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
        all_instances=options.all_instances,
    )
