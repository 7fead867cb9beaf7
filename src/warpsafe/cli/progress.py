"""A progress bar on a terminal's standard error, for runs that take a while."""

import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import TYPE_CHECKING, Never, Self

from warpsafe.cli.console import is_terminal
from warpsafe.report.terminal import Pen

if TYPE_CHECKING:
    from tqdm import tqdm

DELAY_S = 1.0
REFRESH_S = 0.1
LAYOUT = "{desc} |{bar:30}| {percentage:3.0f}% {elapsed}"


class ProgressBar:
    """A thread draws it, so it also appears in the middle of one long run."""

    def __init__(self, files: int) -> None:
        self._files = files
        self._started = 0
        self._label = ""
        self._fraction = 0.0  # of the current file
        self._done = threading.Event()
        self._drawing = threading.Lock()
        self._bar: tqdm[Never] | None = None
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
            if self._bar is not None:
                self._bar.clear()
            yield

    def start_file(self, path: str) -> None:
        self._started += 1
        self._label = PurePath(path).name
        self._fraction = 0.0

    def advance(self, path: str, kernel: str, done: int, total: int) -> None:
        self._label, self._fraction = f"{PurePath(path).name}: {kernel}", done / max(total, done, 1)

    def _paint(self) -> None:
        if self._done.wait(DELAY_S):
            return
        from tqdm import tqdm

        tqdm.set_lock(threading.RLock())  # its own is shared between processes, which needs a helper process
        columns, rows = shutil.get_terminal_size()  # tqdm draws nothing on a terminal that gives no size
        with self._drawing:
            self._bar = bar = tqdm(total=self._files, bar_format=LAYOUT, leave=False, ncols=columns - 1, nrows=rows)
        while not self._done.is_set():
            with self._drawing:
                bar.n = max(0, self._started - 1) + min(self._fraction, 0.99)
                bar.set_description_str(Pen()(self._label))
            self._done.wait(REFRESH_S)
        with self._drawing:
            bar.close()
            self._bar = None
