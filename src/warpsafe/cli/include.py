"""`warpsafe include`."""

from argparse import Namespace

from warpsafe.cli.console import show
from warpsafe.include import FOLDER, header_text


def run(options: Namespace) -> int:
    show(header_text(options.print).rstrip() if options.print else str(FOLDER))
    return 0
