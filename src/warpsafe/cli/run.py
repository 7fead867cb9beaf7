"""`warpsafe run`."""

import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from warpsafe.cli import BAD_INPUT, ENVIRONMENT, describe_failure
from warpsafe.cli.console import complain, remark, require_writable, wants_colour
from warpsafe.cli.destination import UNFINISHED, destination
from warpsafe.errors import InputError
from warpsafe.hosts.consumer import Consumer, tally
from warpsafe.hosts.cuda.binaries import for_command, sees_gpu
from warpsafe.hosts.cupti.injection import with_injection
from warpsafe.hosts.opencl.installing import with_opencl
from warpsafe.hosts.opengl.libraries import with_hooks
from warpsafe.hosts.program import run_program
from warpsafe.hosts.session import Session
from warpsafe.hosts.vulkan.loader import NO_DRIVER, lacks_driver, with_layer
from warpsafe.job import Job
from warpsafe.project import Plan
from warpsafe.project.plan import as_operand
from warpsafe.report.model import InputProblem, KernelReport
from warpsafe.report.report import Exit, Report
from warpsafe.report.summary import rows, total_of_program
from warpsafe.report.terminal import Pen, shell_command

NO_LAUNCH = "the program made no launch that `run` can see, so nothing was checked"


def run(options: Namespace) -> int:
    if options.format != "text" and not options.output:
        raise InputError(f"standard output is the program's, so --format {options.format} needs --output FILE")
    if options.launches is not None and options.launches < 1:
        raise InputError(f"--launches is a whole number from 1 up, not {options.launches}")
    with destination(options, [*options.sources, *options.program]) as place:
        plan = Plan(targets=tuple(options.targets), subgroup_size=options.subgroup_size, resident=options.resident)
        job = Job(plan, options.schedules, options.seed, options.budget, strict=options.strict)
        session = Session(Consumer(job, once=options.once, launches=options.launches), Console())
        require_writable("--record", options.record, [*options.sources, *options.program, options.output])
        try:
            with _recording(options.record, session):
                status = _run(options, session)
        except KeyboardInterrupt:
            place.deliver(Report(session.kernels, [*session.problems, InputProblem("", UNFINISHED)]))
            raise
        report = Report(session.kernels, session.problems, strict=options.strict)
        place.deliver(report)
    if session.kernels:
        pen = Pen(wants_colour(sys.stderr))
        remark("\n".join([*rows(session.kernels, pen), "", total_of_program(session.kernels, session.problems, pen)]))
        remark(tally(session.consumer.counts))
    _tell_of_recording(session, options.record)
    if report.exit_code == Exit.ERRORS:
        return Exit.ERRORS
    if session.problems:
        return status or BAD_INPUT
    if session.only_recorded and not session.kernels:
        return status
    if not session.kernels:
        complain(NO_LAUNCH, "warning")
        if not options.sources and lacks_driver(ENVIRONMENT):
            complain(NO_DRIVER, "note")
        return status or Exit.INCONCLUSIVE
    return status or report.exit_code


def _tell_of_recording(session: Session, path: str) -> None:
    """Of the launches that a real GPU has run."""
    if session.passed_over:
        libraries = ", ".join(f"{count:,} of {name}" for name, count in session.passed_over.most_common())
        remark(f"libraries' own launches, which are not recorded: {libraries}")
    if count := session.only_recorded:
        command = shell_command(["warpsafe", "check", as_operand(path)])
        remark(
            f"{count:,} {'launch' if count == 1 else 'launches'} on the GPU recorded, and not checked yet: {command}"
        )


@contextmanager
def _recording(path: str | None, session: Session) -> Iterator[None]:
    """A run that is stopped still leaves a capture of its launches so far, which says that it was stopped."""
    if path is None:
        yield
        return
    from warpsafe.hosts.recording.writer import Writer

    writer = session.consumer.recorder = Writer(path)
    unfinished = [UNFINISHED]
    try:
        yield
        unfinished.clear()
    finally:
        try:
            writer.finish(session.consumer.library, [*map(str, session.problems), *unfinished])
        except InputError as error:
            session.problems.append(InputProblem("", str(error)))
            complain(str(error))


def _run(options: Namespace, session: Session) -> int:
    with TemporaryDirectory(prefix="warpsafe-") as folder:
        if not options.sources:
            environment = _environment(options, Path(folder))
            return run_program(options.program, environment, session.greet, None)
        from warpsafe.hosts.cuda.building import ProgramBuilder
        from warpsafe.hosts.cuda.device import Device

        first = options.sources[0]
        architecture = str(Device(session.cuda_device(first)).architecture)
        note = partial(complain, severity="note")
        builder = ProgramBuilder(Path(folder), options.defines, options.include_dirs)
        program = builder.build(options.sources, architecture, session.consumer.library, note)
        session.modules = builder.modules
        # Under the name that it would have beside its source, where a program may look for its data.
        return run_program([first.rpartition(".")[0], *options.program], ENVIRONMENT, session.greet, program)


def _environment(options: Namespace, folder: Path) -> dict[str, str]:
    """Of a command."""
    is_on_gpu = options.record and sees_gpu(ENVIRONMENT)
    environment = (
        with_injection(ENVIRONMENT, folder) if is_on_gpu else for_command(options.program[0], ENVIRONMENT, folder)
    )
    for with_shim in (with_layer, with_hooks, with_opencl):
        with suppress(InputError) if is_on_gpu else nullcontext():  # CUDA is recorded even where zig is missing
            environment = with_shim(environment, folder)
    return environment


class Console:
    """Reports on standard error as the launches come."""

    def __init__(self) -> None:
        self._shown: set[Hashable] = set()

    def report(self, kernel: KernelReport) -> None:
        """Launches of other sizes often have the same faults."""
        findings = (each.finding for each in kernel.merged_findings)
        gist: set[Hashable] = {(x.cause, x.severity, *((at.file, at.line) for at in x.locations)) for x in findings}
        gist |= {(each.file, each.kernel, each.target) for each in kernel.results if each.verdict == "unsupported"}
        if kernel.is_inconclusive or not gist <= self._shown:
            remark(Report([kernel]).to_text(colour=wants_colour(sys.stderr)) + "\n")
        self._shown |= gist

    def complain(self, message: str, severity: str) -> None:
        complain(message, severity)

    def describe(self, error: Exception) -> str:
        return describe_failure(error)
