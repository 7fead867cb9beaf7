"""Parts declarations from their values, so that the names outlive a new block around the rest."""

import re
from collections.abc import Sequence

from warpsafe.fix.edits import instead_of, lines_of
from warpsafe.fix.site import FaultSite
from warpsafe.fix.tree import DeclaredName, Statement, declared_by

NUMBER_TYPE = re.compile(r"((un)?signed|u?(int|long|short|char)|float|double|half|u?int\d+_t|size_t|[A-Z]|\s)+")
NOT_A_SUM = re.compile(r"(?i)(max|min)\w?\s*[(<]|\*=|&=|\ball\w*\s*\(|_all")


def declarations_apart(
    site: FaultSite, statements: Sequence[Statement], meeting: re.Pattern[str]
) -> tuple[list[str], list[str]]:
    """The lines that declare what later code uses, and the rest. Idle lanes still run the calls of `meeting`."""
    tree = site.tree
    declared = []
    changes = []
    for statement in statements:
        names = list(declared_by(statement.node))
        later = set(re.findall(r"\w+", tree.code[statements[-1].end : statement.function.end]))
        if any(each.name.code in later for each in names) and all(type_of(site, each) for each in names):
            for each in names:
                start = "0" if _starts_at_zero(site, each, statement, meeting) else ""
                declared.append(site.declaration(type_of(site, each), each.declarator.code, start))
            assignments = (f"{each.name.code} = {each.value.code};" for each in names if each.value)
            changes.append(instead_of(statement.node, " ".join(assignments)))
    rest = lines_of(tree, statements, changes)
    return declared, rest if any(rest) else []


def type_of(site: FaultSite, declared: DeclaredName) -> str:
    """As a declaration with no value must give it; empty if that is not known."""
    if site.syntax.types_follow_names:
        return site.type_of(declared.name)
    if declared.type == "auto" or declared.declarator.kind == "reference_declarator":
        return ""
    return declared.qualifiers if declared.declarator.kind == "pointer_declarator" else declared.type


def only_adds(site: FaultSite, meeting: Statement) -> bool:
    """Whether a zero from an idle lane changes nothing, as far as the meeting and its loop show."""
    return not site.tree.does((meeting.ancestors("loop") or [meeting])[0].code, NOT_A_SUM)


def _starts_at_zero(site: FaultSite, declared: DeclaredName, statement: Statement, meeting: re.Pattern[str]) -> bool:
    """An idle lane takes its value to the meeting."""
    later = (each for following in statement.later for each in following.walk() if each.kind == "simple")
    uses = [
        each for each in later if site.tree.does(each.code, meeting) and declared.declarator.code in each.node.names
    ]
    return bool(uses and NUMBER_TYPE.fullmatch(declared.type)) and all(only_adds(site, each) for each in uses)
