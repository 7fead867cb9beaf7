"""`warpsafe lsp`."""

import sys
from argparse import Namespace

from warpsafe.errors import InputError


def run(options: Namespace) -> int:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("`warpsafe lsp` talks to an editor, on standard input and output; let the editor start it")
    from warpsafe.lsp.server import serve

    serve()
    return 0
