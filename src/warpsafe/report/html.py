"""The report as one page that needs no other file. The template escapes all that it is given."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from warpsafe.report.excerpt import Sources
from warpsafe.report.model import Finding, InputProblem, KernelReport
from warpsafe.report.summary import kernel_summary, title_of, total
from warpsafe.report.terminal import Pen
from warpsafe.report.text import reach_of

CONTEXT = 5  # lines on each side of one that a finding names


class ExcerptLine(NamedTuple):
    number: int
    text: str
    labels: list[str]
    follows_gap: bool


def format_html(kernels: Sequence[KernelReport], problems: Sequence[InputProblem]) -> str:
    pen = Pen(False)
    templates = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        kernels=kernels,
        problems=problems,
        total=total(kernels, problems, pen),
        targets=list(dict.fromkeys(result.target for kernel in kernels for result in kernel.results)),
        files=dict.fromkeys(kernel.results[0].file for kernel in kernels if kernel.merged_findings),
        sources=Sources({file: text for kernel in kernels for file, text in kernel.texts.items()}),
        title_of=title_of,
        summary_of=lambda kernel: "\n".join(line[2:] for line in list(kernel_summary(kernel, pen))[1:]),
        reach_of=reach_of,
        excerpts_of=_excerpts,
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()  # so that it reads the same however it is saved


def _excerpts(finding: Finding, sources: Sources) -> dict[str, list[ExcerptLine]]:
    places = [(at.file, at.line) for at in finding.locations] + [(step.file, step.line) for step in finding.trace]
    excerpts = {}
    for file in dict(places):
        lines = sources.lines(file)
        near = {line + offset for name, line in places if name == file for offset in range(-CONTEXT, CONTEXT + 1)}
        shown = sorted(number for number in near if 1 <= number <= len(lines))
        own = sorted((at for at in finding.locations if at.file == file), key=lambda at: at.line)
        labels = {line: [at.role for at in group] for line, group in groupby(own, lambda at: at.line)}
        excerpts[file] = [
            ExcerptLine(number, lines[number - 1], labels.get(number, []), number > shown[0] and number - 1 not in near)
            for number in shown
        ]
    return excerpts
