"""`warpsafe targets`."""

import sys
from argparse import Namespace

from warpsafe.cli.console import show, wants_colour
from warpsafe.report.families import format_details, format_json, format_table
from warpsafe.report.terminal import Pen
from warpsafe.targets import all_targets, find_target


def run(options: Namespace) -> int:
    # A card's name may come unquoted: `warpsafe targets GTX 1080`.
    targets = [find_target(" ".join(options.name))] if options.name else all_targets()
    pen = Pen(wants_colour(sys.stdout))
    if options.format == "json":
        show(format_json(targets))
    else:
        show(format_details(targets[0], pen) if options.name else format_table(targets, pen))
    return 0
