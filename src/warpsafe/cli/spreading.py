"""Cuts a check into files, permutations and targets, and joins the results into what one process would report."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TypeVar

from warpsafe.cli.pieces import Done, Piece, Share
from warpsafe.cli.workers import Work, Workers, drain
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.inputs import InputTrail
from warpsafe.job import Checked, Job
from warpsafe.project import Plan
from warpsafe.project.tasks import instance_of

Result = TypeVar("Result")

PIECES_PER_WORKER = 4
LOST = "checking it killed its worker twice, perhaps for lack of memory"


def spread(job: Job, files: Sequence[str], workers: Workers, on_file: Callable[[str, Checked], None]) -> None:
    pieces: dict[str, list[Piece]] = {}
    for path in files:
        try:
            pieces[path] = _cut(job, path, workers.size)
        except InputError as error:
            on_file(path, Checked(problems=[str(error)]))
    # Targets share runs, so dividing them costs work, and is only for workers that would be idle.
    shares = 1 if job.replay else workers.size // max(1, sum(map(len, pieces.values())))
    for piece in chain.from_iterable(pieces.values()):
        piece.job.threads = max(shares, 1) if workers.share_cores else 1
    waiting: deque[Work] = deque()

    def run_all(parts: Sequence[Piece], then: Callable[[list[Done]], None]) -> None:
        """Queues each piece's shares, and after them its check. `then` gets the results, in order."""

        def start(piece: Piece, done: Callable[[Done], None]) -> None:
            def finish(found: Sequence[Share]) -> None:
                waiting.appendleft(
                    Work(partial(piece.check, found), done, lambda: done(Done(Checked(problems=[LOST]))))
                )

            for number, keep in enumerate(_gather(shares if shares > 1 else 0, finish)):
                waiting.appendleft(Work(partial(piece.share, number, shares), keep, partial(keep, {})))

        for piece, done in zip(parts, _gather(len(parts), then), strict=True):
            start(piece, done)

    def finish_file(path: str, launched: list[Done]) -> None:
        run_all(_leftovers(pieces[path], launched), lambda others: on_file(path, _joined([*launched, *others])))

    # New work goes to the front, so that a file which has begun ends soon.
    for path, parts in reversed(pieces.items()):
        run_all(parts, partial(finish_file, path))
    drain(workers, waiting)


def _gather(count: int, then: Callable[[list[Result]], None]) -> list[Callable[[Result], None]]:
    """A receiver for each of `count` results. Once all have come, `then` gets them in order."""
    results: dict[int, Result] = {}

    def keep(index: int, result: Result) -> None:
        results[index] = result
        if len(results) == count:
            then([results[each] for each in range(count)])

    if not count:
        then([])
    return [partial(keep, index) for index in range(count)]


def _cut(job: Job, path: str, workers: int) -> list[Piece]:
    launches = job.stored(path, read_file(path))
    light = job.portable(path)
    folder = str(Path.cwd())
    # Whether a named kernel is missing is known only from all the launches together.
    if len(launches) < 2 or job.plan.kernel or job.replay:
        return [Piece(light, folder, path, launches, is_whole=True)]
    light.has_several_files = True  # an argument need not fit each piece
    instances = frozenset(map(instance_of, launches))
    most = -(-len(launches) // (PIECES_PER_WORKER * workers))
    batches = []
    for _, alike in groupby(launches, key=_compiled_with):
        while batch := list(islice(alike, most)):  # they can share a compilation
            batches.append(batch)
    return [Piece(light, folder, path, batch, is_whole=False, instances=instances) for batch in batches]


def _compiled_with(launch: Plan) -> object:
    return launch.defines, launch.language, launch.kernel if instance_of(launch) else None


def _leftovers(pieces: Sequence[Piece], results: Sequence[Done]) -> list[Piece]:
    """Each kernel that no launch is for, as the file was first compiled with it."""
    if not all(done.launched for done in results):
        return []
    taken = {name for done in results for name in done.launched}
    found = []
    for piece, done in zip(pieces, results, strict=True):
        if names := frozenset(done.unlaunched) - taken:
            found.append(replace(piece, leftovers=names))
            taken |= names
    return found


def _joined(results: Sequence[Done]) -> Checked:
    unmatched = [done.planned.unmatched for done in results if done.checked.kernels] or [{}]
    problems = [problem for done in results for problem in done.planned.problems]
    problems += [problem for done in results for problem in done.checked.problems]
    trail = InputTrail()
    for done in results:
        trail.join(done.planned.trail)
        trail.join(done.checked.trail)
    return Checked(
        [kernel for done in results for kernel in done.checked.kernels],
        problems,
        {option: why for option, why in unmatched[0].items() if all(option in each for each in unmatched)},
        trail,
    )
