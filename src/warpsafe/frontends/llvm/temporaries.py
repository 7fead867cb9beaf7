"""A temporary lasts until the end of its full expression, unless it is bound to a reference.

Without optimization, no value passes from one full expression to the next but through a variable. So an expression is
a stretch of lines that intermediate values and temporaries tie together.
"""

import re
from collections.abc import Mapping, Set
from typing import NamedTuple

from warpsafe.frontends.llvm.module import Definition
from warpsafe.frontends.llvm.syntax import NAME

LOCAL = re.compile(rf"%{NAME}")
TEMPORARY = re.compile(r"%((ref\.|agg\.)?tmp|\.compoundliteral)\d*")
LASTING = re.compile(r"%(this\d*|retval|nrvo\d*|cleanup\.dest\.slot|result\.ptr|.*\.addr\d*)")
INNER_LABEL = re.compile(r"%(cond|land|lor|cleanup\.(action|done)|array(init|ctor|destroy))\D*\d*")
STEP = re.compile(r" = (getelementptr|addrspacecast|phi|select) ")

Place = tuple[str, int]  # before the instruction of that label and number


class ExpressionSpan(NamedTuple):
    start: Place
    lines: range
    numbers: Mapping[Place, int]

    def excludes(self, place: Place) -> bool:
        return self.numbers[place] not in self.lines


def full_expressions(definition: Definition, variables: Set[str]) -> dict[str, ExpressionSpan]:
    """Of the temporaries that end with theirs."""
    places = [(label, number) for label, lines in definition.blocks.items() for number in range(len(lines))]
    numbers = {place: number for number, place in enumerate(places)}
    lines = [definition.blocks[label][number] for label, number in places]
    mentions: list[list[str]] = [[] if " = alloca " in line else LOCAL.findall(line) for line in lines]
    temporaries = {name for name in variables if TEMPORARY.fullmatch(name) and name not in definition.declarations}
    brief = temporaries - _extended(lines, mentions, temporaries)
    results = {names[0] for line, names in zip(lines, mentions, strict=True) if names and line.startswith("  %")}
    ties = brief | {name for name in results if not LASTING.fullmatch(name)}

    firsts: dict[str, int] = {}
    reach = list(range(len(lines)))  # the last line that is tied to each
    for number, names in enumerate(mentions):
        for name in names:
            if name in ties:
                first = firsts.setdefault(name, number)
                reach[first] = max(reach[first], number)
            elif name in definition.blocks and INNER_LABEL.fullmatch(name):
                # A block that joins two sides may also hold the next statement.
                is_join = "end" in name or "done" in name
                first_line = numbers[name, 0]
                reach[number] = max(reach[number], first_line - 1 if is_join else first_line)
    spans: list[ExpressionSpan] = []
    while (start := len(spans)) < len(lines):
        number = last = start
        while number <= last:
            last = max(last, reach[number])
            number = number + 1
        spans += [ExpressionSpan(places[start], range(start, number), numbers)] * (number - start)
    return {name: spans[firsts[name]] for name in brief if name in firsts}


def _extended(lines: list[str], mentions: list[list[str]], temporaries: set[str]) -> set[str]:
    """C's compound literals, and those whose own address is stored in something that lasts."""
    roots = {name: {name} for name in temporaries}
    stores: list[tuple[set[str], set[str]]] = []
    for line, names in zip(lines, mentions, strict=True):
        if STEP.search(line):
            roots[names[0]] = {root for name in names[1:] for root in roots.get(name, ())}
        elif line.startswith("  store ptr ") and len(names) > 1 and roots.get(names[0]):
            stores.append((roots[names[0]], roots.get(names[-1], set())))
    found = {name for name in temporaries if "literal" in name}
    while more := {name for stored, holders in stores if not holders or holders & found for name in stored} - found:
        found |= more
    return found
