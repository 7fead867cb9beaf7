"""The process that the `warpsafe` command starts."""

import atexit
import os
import sys
from contextlib import suppress

from warpsafe.cli import main


def run() -> None:
    """Python's own way to exit frees each module and object in turn, which is a twentieth of a short run."""
    status = None

    @atexit.register  # before all others, and so it runs after them
    def exit_at_once() -> None:
        if status is not None:
            with suppress(OSError, ValueError):  # else Python reports that
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    status = main()
    sys.exit(status)


if __name__ == "__main__":
    run()
