"""Where work runs: in processes of this machine, or on a Dask cluster. Both are a `concurrent.futures.Executor`."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from warpsafe.cli import ENDINGS
from warpsafe.errors import InputError
from warpsafe.processes import kill_children

CONNECTING_S = 10
LEAVING_S = 1  # for a worker to kill its compilers
MOST_ON_WINDOWS = 61  # its pools refuse more workers
QUEUED_ON_CLUSTER = 2_000


class Workers(NamedTuple):
    start: Callable[[], Executor]  # called again if one breaks
    size: int
    window: int  # how much work is handed over at once
    deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)
    share_cores: bool = False  # so one may use those of others that are idle


class Work(NamedTuple):
    run: Callable[[], Any]
    done: Callable[[Any], None]  # may add more
    lost: Callable[[], None]  # it killed its worker


@contextmanager
def processes(size: int) -> Iterator[Workers]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing.connection import wait

    pools: list[Executor] = []
    if sys.platform == "win32":
        size = min(size, MOST_ON_WINDOWS)

    def start() -> Executor:
        # Not forked, since the progress bar has a thread.
        context = multiprocessing.get_context("spawn")
        pools.append(ProcessPoolExecutor(size, context, _begin_work))
        return pools[-1]

    # A worker starts as `python -c`, which would import a `pickle.py` from the working folder: the checked project.
    safe_path = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    others = set(multiprocessing.active_children())
    try:
        yield Workers(start, size, window=size, share_cores=True)
    finally:
        os.environ["PYTHONSAFEPATH"] = safe_path
        # Also on success: a worker that starts as its pool breaks waits for ever, on a lock that the dead one held.
        own = set(multiprocessing.active_children()) - others
        for process in own:
            process.terminate()
        deadline = time.monotonic() + LEAVING_S
        for process in own:
            wait([process.sentinel], max(0, deadline - time.monotonic()))
            process.kill()
        for pool in pools:
            pool.shutdown()


def _begin_work() -> None:
    """A worker leaves Ctrl-C for its parent to answer. It ends with its parent, and its compilers end with it."""
    from multiprocessing import parent_process

    def leave(*_: object) -> None:
        kill_children()
        os._exit(1)

    def outlast_parent() -> None:
        if parent := parent_process():
            parent.join()
            leave()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in ENDINGS:
        signal.signal(ending, leave)
    threading.Thread(target=outlast_parent, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--cluster needs Dask: pip install 'warpsafe[dask]'") from None
    try:
        client: Any = Client(address, timeout=CONNECTING_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        size = max(1, len(client.nthreads()))
        yield Workers(lambda: client.get_executor(pure=False), size, max(QUEUED_ON_CLUSTER, 2 * size), (KilledWorker,))


def drain(workers: Workers, waiting: deque[Work]) -> None:
    """Runs all the work. What a dying worker took with it is run again alone, which shows whether it was the cause."""
    executor = workers.start()
    running: dict[Future[Any], Work] = {}
    ended: SimpleQueue[Future[Any]] = SimpleQueue()
    suspects: list[Work] = []

    def submit(work: Work) -> Future[Any]:
        nonlocal executor
        with suppress(BrokenExecutor):
            return executor.submit(work.run)
        executor = workers.start()
        return executor.submit(work.run)

    while waiting or running or suspects:
        while waiting and not suspects and len(running) < workers.window:
            work = waiting.popleft()
            future = submit(work)
            running[future] = work
            future.add_done_callback(ended.put)
        is_alone = not running
        if is_alone:
            work = suspects.pop()
        else:
            future = ended.get()
            work = running.pop(future)
        try:
            result = (submit(work) if is_alone else future).result()
        except workers.deaths:
            if is_alone:
                work.lost()
            else:
                suspects.append(work)
        except Exception as error:
            raise InputError(f"a worker failed: {type(error).__name__}: {error}") from None
        else:
            work.done(result)
