"""Findings that the user has looked at and accepts, as in `// warpsafe: allow same-value: every lane stores 1`."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel
from warpsafe.judge import Cause, Fault, Kind
from warpsafe.passes import prepare
from warpsafe.report.callers import with_callers
from warpsafe.report.excerpt import split_lines

DIRECTIVE = re.compile(r"//[/!]?\s*warpsafe:(.*)|/\*\*?\s*warpsafe:(.*?)(?:\*/|$)")
ALLOWANCE = re.compile(r"allow\s*([\w-]*)[\s:-]*(.*)")


@dataclass(frozen=True)
class Allowance:
    finding: str  # a kind or a cause
    reason: str
    line: int | None = None
    kernel: str | None = None

    def __post_init__(self) -> None:
        if self.finding not in (*Kind, *Cause):
            from difflib import get_close_matches

            nearest = get_close_matches(self.finding, [*Kind, *Cause], n=1)
            hint = f"did you mean `{nearest[0]}`?" if nearest else "use a word in a finding's brackets, as `same-value`"
            raise ValueError(f"`{self.finding}` is no kind or cause of a finding; {hint}")
        if not self.reason.strip():
            raise ValueError(f"say why the finding is allowed: `// warpsafe: allow {self.finding}: REASON`")


class Directive(NamedTuple):
    """A comment that speaks to warpsafe."""

    line: int
    text: str
    subject: int  # its own line, or if it stands alone, the next that holds code

    @property
    def is_allowance(self) -> bool:
        return bool(re.match(r"allow(?![\w=.])", self.text))


def directives(text: str) -> Iterator[Directive]:
    waiting: list[tuple[int, str]] = []
    number = 0
    for number, line in enumerate(split_lines(text) if "warpsafe:" in text else (), 1):
        if "warpsafe:" in line and (match := DIRECTIVE.search(line)):
            waiting.append((number, (match[1] or match[2] or "").strip()))
            line = line[: match.start()] + line[match.end() :]
        if waiting and line.strip() and not line.lstrip().startswith("//"):
            yield from (Directive(*each, number) for each in waiting)
            waiting = []
    yield from (Directive(*each, number) for each in waiting)


@lru_cache(maxsize=16)  # it is asked again for each kernel
def allowances_in(file: str, text: str) -> tuple[Allowance, ...]:
    found = []
    for comment in directives(text):
        if comment.is_allowance and (parts := ALLOWANCE.match(comment.text)):
            try:
                found.append(Allowance(parts[1], parts[2], comment.subject))
            except ValueError as error:
                raise InputError(f"{file}:{comment.line}: {error}") from None
    return tuple(found)


class Allowances:
    """Those of one checked file and its includes."""

    def __init__(self, source: Source, configured: Callable[[str], Sequence[Allowance]]) -> None:
        self._source = source
        self._configured = configured
        self._by_file: dict[str, list[Allowance]] = {}
        self._in(source.name)  # a mistake in one is reported before the run

    def reason_for(self, fault: Fault, kernel: str) -> str | None:
        for at in (at for mark in fault.marks for at in with_callers(mark.position, "")):
            for each in self._in(at.file):
                is_here = each.line in (None, at.line) and each.kernel in (None, kernel, kernel.partition("<")[0])
                if is_here and each.finding in (fault.kind, fault.cause):
                    return each.reason
        return None

    def may_accept_a_hang(self, kernel: Kernel) -> bool:
        files = {kernel.position.file, *(each.position.file for each in prepare(kernel).instructions())}
        if not (allowed := {each.finding for file in files for each in self._in(file)}):
            return False
        from warpsafe.report.hangs import HANGS

        return not allowed.isdisjoint((Kind.HANG, *HANGS))

    def _in(self, file: str) -> list[Allowance]:
        if file not in self._by_file:
            self._by_file[file] = [*allowances_in(file, self._source.text_of(file)), *self._configured(file)]
        return self._by_file[file]
