"""Checks several files at once, each in a process of its own."""

import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from warpsafe.errors import InputError

Outcome = TypeVar("Outcome")


def in_parallel(check: Callable[[str], Outcome], files: Sequence[str], jobs: int) -> Iterator[tuple[str, Outcome]]:
    """In the order in which they end."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    # Not forked, since the progress bar has a thread. Ctrl-C is for this process to answer.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(jobs, len(files)), context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            futures = {pool.submit(check, path): path for path in files}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenExecutor:
            raise InputError("a worker process died, perhaps for lack of memory; try fewer --jobs") from None
        except BaseException:
            for process in multiprocessing.active_children():
                process.kill()
            raise
