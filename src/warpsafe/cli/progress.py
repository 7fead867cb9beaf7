"""A progress bar on a terminal's standard error, for runs that take a while."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import TYPE_CHECKING, Self

from warpsafe.cli.console import is_terminal
from warpsafe.report.terminal import Pen

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY_S = 1.0
REFRESH_S = 0.1


class ProgressBar:
    """A thread draws it, so it also appears in the middle of one long run."""

    def __init__(self, files: int) -> None:
        self._files = files
        self._started = 0
        self._label = ""
        self._fraction = 0.0  # of the current file
        self._done = threading.Event()
        self._drawing = threading.Lock()
        self._bar: Progress | None = None
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> Self:
        if is_terminal(sys.stderr):
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._painter.is_alive():
            self._painter.join()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """While something else is printed."""
        with self._drawing:
            if self._bar and self._bar.live.is_started:
                self._bar.stop()
            yield

    def start_file(self, path: str) -> None:
        self._started += 1
        self._label, self._fraction = PurePath(path).name, 0.0

    def advance(self, path: str, kernel: str, done: int, total: int) -> None:
        self._label, self._fraction = f"{PurePath(path).name}: {kernel}", done / max(total, done, 1)

    def _paint(self) -> None:
        if self._done.wait(DELAY_S):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self._bar = bar = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = bar.add_task("", total=self._files)
        while not self._done.is_set():
            completed = self._started - 1 + min(self._fraction, 0.99)
            with self._drawing:
                bar.update(task, description=Pen()(self._label), completed=completed)
                bar.start()
                bar.refresh()
            self._done.wait(REFRESH_S)
        with self.hidden():
            self._bar = None
