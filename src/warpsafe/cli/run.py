"""`warpsafe run`."""

import sys
from argparse import Namespace

from warpsafe.cli import BAD_INPUT, ENVIRONMENT, describe_failure
from warpsafe.cli.console import complain, require_writable, wants_colour, write_file
from warpsafe.errors import InputError
from warpsafe.hosts.arguments import Reader
from warpsafe.hosts.captured import Captured
from warpsafe.hosts.inspector import hanging_targets, inspect
from warpsafe.hosts.program import run_program
from warpsafe.job import Job
from warpsafe.project import Plan
from warpsafe.report.model import KernelReport, Problem
from warpsafe.report.report import Exit, Report
from warpsafe.report.summary import overview
from warpsafe.report.terminal import Pen

NO_LAUNCH = "the program made no launch through PyOpenCL or CuPy's raw kernels, so nothing was checked"


def run(options: Namespace) -> int:
    if options.format != "text" and not options.output:
        raise InputError(f"standard output is the program's, so --format {options.format} needs --output FILE")
    plan = Plan(targets=tuple(options.targets), subgroup_size=options.subgroup_size, resident=options.resident)
    watch = Watch(Job(plan, options.schedules, options.seed, options.budget, strict=options.strict))
    require_writable("--output", options.output, options.program)
    status = run_program(options.program, ENVIRONMENT, watch.judge)

    report = Report(watch.kernels, watch.problems, strict=options.strict)
    if watch.kernels:
        print(*overview(watch.kernels, watch.problems, Pen(wants_colour(sys.stderr))), sep="\n", file=sys.stderr)
    if options.output:
        write_file(options.output, report.render(options.format) if report.results or options.format != "text" else "")
    if report.exit_code == Exit.ERRORS:
        return Exit.ERRORS
    if watch.problems:
        return status or BAD_INPUT
    if not watch.kernels:
        complain(NO_LAUNCH, "warning")
        return status or Exit.INCONCLUSIVE
    return status or report.exit_code


class Watch:
    """Reports on standard error as the launches come."""

    def __init__(self, job: Job) -> None:
        self.kernels: list[KernelReport] = []
        self.problems: list[Problem] = []
        self._job = job
        self._verdicts: dict[object, str] = {}  # for a program of several processes

    def judge(self, launch: Captured, read: Reader) -> str:
        """Why the launch must not go ahead; empty if it may."""
        if launch.shape not in self._verdicts:
            self._verdicts[launch.shape] = self._check(launch, read)
        return self._verdicts[launch.shape]

    def _check(self, launch: Captured, read: Reader) -> str:
        try:
            kernel = inspect(self._job, launch, read)
        except Exception as error:  # the program goes on, and the exit status tells
            file, line = launch.site
            cause = "the program did not give its memory" if isinstance(error, EOFError) else describe_failure(error)
            self.problems.append(Problem(file, f"{file}:{line}: `{launch.name}` is launched unchecked: {cause}"))
            complain(self.problems[-1].message)
            return ""
        self.kernels.append(kernel)
        if kernel.sightings or kernel.is_inconclusive:
            print(Report([kernel]).to_text(colour=wants_colour(sys.stderr)), end="\n\n", file=sys.stderr, flush=True)
        targets = ", ".join(hanging_targets(kernel))
        return f"warpsafe stopped this launch of `{launch.name}`, which can hang on {targets}" if targets else ""
