"""`warpsafe run`."""

import sys
from argparse import Namespace

from warpsafe.cli import BAD_INPUT, ENVIRONMENT, describe_failure
from warpsafe.cli.console import complain, remark, wants_colour
from warpsafe.cli.destination import UNFINISHED, destination
from warpsafe.errors import InputError
from warpsafe.hosts.arguments import Reader
from warpsafe.hosts.captured import Captured
from warpsafe.hosts.inspector import Inspector
from warpsafe.hosts.program import run_program
from warpsafe.job import Job
from warpsafe.project import Plan
from warpsafe.report.model import KernelReport, Problem
from warpsafe.report.report import Exit, Report
from warpsafe.report.summary import rows, total
from warpsafe.report.terminal import Pen

NO_LAUNCH = "the program made no launch through PyOpenCL or CuPy's raw kernels, so nothing was checked"


def run(options: Namespace) -> int:
    if options.format != "text" and not options.output:
        raise InputError(f"standard output is the program's, so --format {options.format} needs --output FILE")
    with destination(options, options.program) as place:
        plan = Plan(targets=tuple(options.targets), subgroup_size=options.subgroup_size, resident=options.resident)
        job = Job(plan, options.schedules, options.seed, options.budget, strict=options.strict)
        watch = Watch(Inspector(job, once=options.once))
        try:
            status = run_program(options.program, ENVIRONMENT, watch.judge)
        except KeyboardInterrupt:
            place.deliver(Report(watch.kernels, [*watch.problems, Problem("", UNFINISHED)]))
            raise
        report = Report(watch.kernels, watch.problems, strict=options.strict)
        place.deliver(report)
    if watch.kernels:
        pen = Pen(wants_colour(sys.stderr))
        remark("\n".join([*rows(watch.kernels, pen), "", total(watch.kernels, watch.problems, pen)]))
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

    def __init__(self, inspector: Inspector) -> None:
        self.kernels: list[KernelReport] = []
        self.problems: list[Problem] = []
        self._inspector = inspector

    def judge(self, launch: Captured, read: Reader) -> str:
        """Why the launch must not go ahead; empty if it may."""
        try:
            hangs_on, kernel = self._inspector.inspect(launch, read)
        except Exception as error:  # the program goes on, and the exit status tells
            file, line = launch.site
            cause = "the program did not give its memory" if isinstance(error, EOFError) else describe_failure(error)
            problem = Problem(file, f"{file}:{line}: `{launch.name}` is launched unchecked: {cause}")
            if problem not in self.problems:
                self.problems.append(problem)
                complain(problem.message)
            return ""
        if kernel:
            self.kernels.append(kernel)
        if kernel and (kernel.sightings or kernel.is_inconclusive):
            remark(Report([kernel]).to_text(colour=wants_colour(sys.stderr)) + "\n")
        targets = ", ".join(hangs_on)
        return f"warpsafe stopped this launch of `{launch.name}`, which can hang on {targets}" if targets else ""
