"""Where a report goes. One arrives however the run ends, and an older one never stands in for it."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from warpsafe.cli import describe_failure
from warpsafe.cli.console import require_writable, show, write_file
from warpsafe.cli.parser import report_options_in
from warpsafe.errors import InputError
from warpsafe.report.model import InputProblem
from warpsafe.report.report import Report

UNFINISHED = "warpsafe was stopped before it finished"


class Destination:
    def __init__(self, format: str, output: str | None) -> None:
        self._format = format
        self._output = output
        self.is_served = False

    @property
    def shows_text(self) -> bool:
        """Whether standard output is left for the text, which the command prints as it goes."""
        return self._format == "text" or bool(self._output)

    def deliver(self, report: Report) -> None:
        self.is_served = True
        if self._output:
            write_file(self._output, report.render(self._format))
        elif not self.shows_text:
            show(report.render(self._format))

    def fail(self, message: str) -> None:
        self.deliver(_failure(message))


def _failure(message: str) -> Report:
    return Report([], [InputProblem("", message)])


@contextmanager
def destination(options: Namespace, in_use: Sequence[str | None]) -> Iterator[Destination]:
    """If the body ends with no report, the cause is the report. `in_use` are files that it must not overwrite."""
    place = Destination(options.format, options.output)
    require_writable("--output", options.output, in_use)
    if options.output and (Path(options.output).is_file() or not Path(options.output).exists()):  # not a pipe
        write_file(options.output, _failure(UNFINISHED).render(options.format))  # in case this process is killed
    try:
        yield place
    except (Exception, KeyboardInterrupt) as error:
        if not place.is_served:
            place.fail(describe_failure(error) if isinstance(error, Exception) else UNFINISHED)
        raise


def report_misuse(words: Sequence[str], error: InputError) -> None:
    """For a command line that cannot be read whole, but says where its report is to go."""
    if words[0] == "run" and "--" not in words:
        return  # an --output may be the program's
    with suppress(InputError):
        options, others = report_options_in(words)
        if options.output or words[0] == "check":
            with destination(options, [word.rpartition("=")[2] for word in others]) as place:
                place.fail(str(error))
