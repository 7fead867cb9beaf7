"""`warpsafe fix`."""

import difflib
import os
import shutil
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from warpsafe.cli import BAD_INPUT
from warpsafe.cli.check import job_of
from warpsafe.cli.console import complain, is_terminal, remark, show, wants_colour
from warpsafe.cli.files import choose_files
from warpsafe.cli.tally import unfitting
from warpsafe.errors import InputError
from warpsafe.files import read_file, relative_path, require_utf8
from warpsafe.fix.improving import MOST_TRIALS
from warpsafe.fix.repair import Repairer
from warpsafe.fix.revision import Revision
from warpsafe.job import Job
from warpsafe.judge import Verdict
from warpsafe.report.model import InputProblem
from warpsafe.report.report import Exit, Report
from warpsafe.report.terminal import count, neutralise


def run(options: Namespace) -> int:
    job = job_of(options)
    statuses = set()
    selection = choose_files(job, options.paths)
    has_options = job.plan.args or job.plan.expect or job.plan.layers is not None
    unmatched = list(_unmatched(job, selection.files)) if job.has_several_files and has_options else []
    if complaint := next(unfitting(unmatched), None):
        raise InputError(complaint)  # before any file is patched without them
    for problem in selection.problems:
        complain(str(problem))
        statuses.add(BAD_INPUT)
    for path in selection.files:
        try:
            if (status := _fix(job, path, writes=options.write)) is None:
                selection.skipped.append(path)
            else:
                statuses.add(status)
        except InputError as error:
            complain(str(InputProblem(path, str(error))))
            statuses.add(BAD_INPUT)
    selection.warn_of_skipped()
    if not statuses:
        raise InputError(selection.why_empty)
    return next((int(each) for each in (BAD_INPUT, Exit.ERRORS, Exit.INCONCLUSIVE) if each in statuses), 0)


def _unmatched(job: Job, files: list[str]) -> Iterator[dict[str, str]]:
    for path in files:
        with suppress(InputError):  # fixing it reports why
            content = read_file(path)
            tasks, planned = job.tasks(path, content, job.stored(path, content))
            if tasks:
                yield planned.unmatched


def _fix(job: Job, path: str, *, writes: bool) -> int | None:
    """The exit status; None if the file holds no kernel."""
    old = read_file(path)
    require_utf8(path, old)
    if b"\0" in old:
        raise InputError(f"{path} is not source text, so it cannot be patched")
    repairer = Repairer(job, path, old)
    if not repairer.original.examinations:
        return None
    revision = repairer.repair()
    checked = revision.report()
    report = Report(checked.kernels, strict=job.strict)
    if revision.edits:
        new = repairer.content(revision)
        if writes:
            _replace(path, old, new)
        _show_patch(b"".join(_diff(path, old, new)))
        for line in _account(repairer.original, revision):
            complain(f"{path}: {line}", "note")
        if untried := ", ".join(map(str, repairer.comparer.untried_lines(revision))):
            complain(f"{path}: no data led to these lines of the patched file, so read them: {untried}", "warning")
    elif not (report.findings or job.has_several_files):
        complain(f"{path}: nothing to fix", "note")
    if report.findings and repairer.comparer.turned_down:
        turned_down = count(len(repairer.comparer.turned_down), "edit")
        complain(f"{path}: turned down {turned_down} that removed a finding, but changed the results or hung", "note")
    for problem in dict.fromkeys(checked.passed_over):
        complain(problem)
    if repairer.budget.is_spent:
        complain(f"{path}: stopped after checking {MOST_TRIALS} patches; run it again on the patched file", "warning")
    if report.findings or not report.ok:
        lead = "the patched file still has" if revision.edits else "no patch was found for"
        complain(f"{path}: {lead} this:", "warning")
        remark(report.to_text(colour=wants_colour(sys.stderr)))
    return BAD_INPUT if checked.passed_over else report.exit_code


def _account(original: Revision, patched: Revision) -> Iterator[str]:
    """Lines that say what the patch does, and how it was checked."""
    for summary, times in Counter(edit.summary for edit in patched.edits).items():
        yield summary + (f" ({times} times)" if times > 1 else "")
    old, new = len(original.fault_keys), len(patched.fault_keys)
    launch = "a guessed launch" if any(each.is_guessed for each in patched.examinations.values()) else "its launch"
    yield f"checked on {launch}: {count(old, 'finding')} before the patch, and {new or 'none'} after"
    if patched.is_compared:
        yield "it computes the same as before, on that launch's data and on variations of it"
    else:
        yield "the original never ends, so it has no result to compare with; the patch changes only how lanes wait"
    if patched.hidden_races and not new:
        yield "some of those variations still have a race; check the patched file with real data"
    lost = patched.targets(Verdict.UNSUPPORTED) - original.targets(Verdict.UNSUPPORTED)
    if names := ", ".join(sorted({each.target for each in lost})):
        yield f"the patch needs a feature that {names} cannot offer; name a --target to rule that out"


def _diff(path: str, old: bytes, new: bytes) -> Iterator[bytes]:
    name = os.fsencode(relative_path(path).as_posix())
    end = b"\t" if b" " in name else b""  # so that `patch` knows where the name stops
    before, after = (text.splitlines(keepends=True) for text in (old, new))
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name + end, b"b/" + name + end):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _show_patch(patch: bytes) -> None:
    if is_terminal(sys.stdout):
        show(neutralise(patch.decode(errors="replace").replace("\r\n", "\n")).rstrip("\n"))
    else:
        show(patch)


def _replace(path: str, old: bytes, new: bytes) -> None:
    """In one step, so that a full disk loses nothing."""
    real = Path(path).resolve()
    if read_file(path) != old:
        raise InputError(f"{path} changed while its patch was checked, so it is left alone")
    try:
        real.open("ab").close()  # a read-only file stays as it is
        with TemporaryDirectory(dir=real.parent, prefix=".warpsafe") as folder:
            draft = Path(folder, real.name)
            draft.write_bytes(new)
            shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
