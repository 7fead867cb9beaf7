"""Splits what clang prints into its errors."""

import re
from typing import NamedTuple

from warpsafe.ir import Position

HEADLINE = re.compile(r"(?:(\S.*?):(\d+):(\d+)|[\w-]+): (?:fatal )?(error|note): (.*)")
INCLUDED = "In file included from "
LEADS_TO_IT = re.compile(r"requested here|required here|^called by|^while (substituting|checking)|^in call to")


class Diagnostic(NamedTuple):
    message: str
    places: tuple[Position, ...]  # where it is, and then what led the compiler there; with the compiler's file names
    text: str  # as printed, with its notes


def errors_in(log: str) -> list[Diagnostic]:
    errors: list[Diagnostic] = []
    includes = ""  # they come before the line that they are about
    for line in log.split("\n"):
        found = HEADLINE.fullmatch(line.rstrip("\r"))
        place = (Position(found[1], int(found[2]), int(found[3])),) if found and found[1] else ()
        if line.startswith(INCLUDED):
            includes += f"{line}\n"
        elif found and found[4] == "error":
            if not found[5].startswith("too many errors"):
                errors.append(Diagnostic(found[5].partition("; did you mean")[0], place, f"{includes}{line}\n"))
            includes = ""
        elif errors and line:
            message, places, text = errors[-1]
            leads_to_it = found and LEADS_TO_IT.search(found[5])
            errors[-1] = Diagnostic(message, places + place if leads_to_it else places, f"{text}{includes}{line}\n")
            includes = ""
    return errors
