"""Plain accesses that were meant to be atomic."""

import re
from collections.abc import Iterator

from warpsafe.fix.edits import Edit, Proposal, Splice, replacing
from warpsafe.fix.outline import Statement
from warpsafe.fix.site import ATOMIC, Site

COST = 5
UPDATE = re.compile(r"([^=;]+?)\s*(?:([-+&|^])=\s*([^;]+)|(\+)\+|(-)-)\s*;")
IMAGE_UPDATE = re.compile(r"imageStore\((\w+), *(\w+), *imageLoad\(\1, *\2\) *\+ *(\w+)\);")
OPERATIONS = {"+": "Add", "-": "Add", "&": "And", "|": "Or", "^": "Xor"}


def atomic_updates(site: Site) -> Iterator[Proposal]:
    """Only where both sides of the race are updates, which commute."""
    calls = {each: as_atomic(site, site.outline.of(each)) for each in site.statements if each.kind == "simple"}
    summary = f"update `{site.variable}` atomically"
    edits = [
        Edit((replacing(site.outline, [statement], [call]),), COST, summary, means_turns=True)
        for statement, call in calls.items()
        if call
    ]
    if len({at.line for at in site.finding.locations[:2]}) <= len(edits):
        yield edits


def atomic_polls(site: Site) -> Iterator[Proposal]:
    """Every plain read and write of a word that a loop waits on."""
    name = re.escape(site.variable)
    place = re.compile(rf"(?<![\w.&])(?:\*\s*{name}\b|{name}\s*\[[^][]*\]|{name}\b(?!\s*[,\[]))")
    statements = (each for statement in site.statements[:1] for each in statement.function.walk())
    if name and (edits := [edit for each in statements for edit in _atomic_accesses(site, each, place)]):
        yield edits


def atomic_lock_word(site: Site) -> Iterator[Proposal]:
    """Only the word that the lock itself swaps. Atomics on the data that a broken lock guards would hide the fault."""
    swaps = re.compile(rf"{site.dialect.swap}\s*\(\s*&?\s*{re.escape(site.variable)}\b")
    if any(swaps.search(site.outline.own(each)) for each in site.statements):
        yield from atomic_polls(site)


def as_atomic(site: Site, code: str) -> str:
    """Of a statement such as `x += 1;`. Empty if it is none."""
    if image := IMAGE_UPDATE.fullmatch(code):
        return f"imageAtomicAdd({image[1]}, {image[2]}, {image[3]});"
    if ATOMIC.search(code) or not (parts := UPDATE.fullmatch(code)):
        return ""
    place, operator, value = parts[1], parts[2] or parts[4] or parts[5], parts[3] or "1"
    if set(re.findall(r"\w+", place)[:1]) & set(re.findall(r"\w+", value)) or (place[0] == "*" and not parts[2]):
        return ""  # the update depends on the data, or it is `*p++`
    call = site.memory.add.replace("Add", OPERATIONS[operator]).replace("add", OPERATIONS[operator].lower())
    return f"{call}({_operand(site, place)}, {f'-({value})' if operator == '-' else value});"


def _atomic_accesses(site: Site, statement: Statement, place: re.Pattern[str]) -> Iterator[Edit]:
    code = site.outline.code
    start, end = (statement.start, statement.end) if statement.kind == "simple" else statement.head
    for found in place.finditer(code, start, end):
        if found.start() == statement.start and (stored := re.fullmatch(r"\s*=\s*([^;]+);", code[found.end() : end])):
            call = f"{site.dialect.exchange}({_operand(site, found[0])}, {stored[1]});"
            yield Edit((Splice(start, end, call),), COST, f"write `{site.variable}` with `{site.dialect.exchange}`")
            return
        read = site.memory.read.format(place=found[0], address=_address(found[0]), variable=site.variable)
        yield Edit((Splice(*found.span(), read),), COST, f"poll `{site.variable}` with an atomic")


def _operand(site: Site, place: str) -> str:
    return _address(place) if site.syntax.atomics_take_pointers else place


def _address(place: str) -> str:
    pointer = re.fullmatch(r"\*\s*(\w+)|\(\*(\w+)\)", place)
    return pointer[1] or pointer[2] if pointer else f"&{place}"
