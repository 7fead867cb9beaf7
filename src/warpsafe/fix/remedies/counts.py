"""Barriers that count their arrivals, or have a number, and were given a wrong one."""

import re
from collections.abc import Iterator

from warpsafe.fix.edits import Edit, Intent, Proposal, Splice, instead_of
from warpsafe.fix.site import FaultSite, as_statement

WARP = 32
NUMBERS = 16
NAMED_BARRIER = re.compile(r"\bbar(?:rier)?(?:\.cta)?\.(?:sync|arrive)(?:\.aligned)?\s+(\d+|%\d)(?:\s*,\s*(\d+))?")
INITIALIZERS = ("init", "__mbarrier_init", "mbarrier_init")


def arrival_counts(site: FaultSite) -> Iterator[Proposal]:
    for call in site.tree.root.find("call_expression"):
        if call.callee in INITIALIZERS and call.operands[1:]:
            count = call.operands[1].bare
            is_flat = site.launch.group_size[0] == site.group_size
            lanes = "blockDim.x" if is_flat else "blockDim.x * blockDim.y * blockDim.z"
            without_offset = [count.operands[0].code] if count.operator in ("+", "-") else []
            for cost, new in enumerate([*without_offset, lanes, "1"]):
                yield [Edit((instead_of(count, new),), cost, f"let the barrier count `{new}` arrivals", Intent.WAITING)]
    counted = [each for each in NAMED_BARRIER.finditer(site.tree.text) if each[2]]
    lines = {mark.position.line for mark in site.fault.marks}
    for number, old in dict.fromkeys(each.groups() for each in counted if site.tree.line(each.start()) in lines):
        counts = (lanes for lanes in range(WARP, site.group_size + WARP, WARP) if lanes != int(old))
        for threads in counts:
            splices = tuple(Splice(*each.span(2), str(threads)) for each in counted if each[1] == number)
            summary = f"let barrier {number} count {threads} threads"
            yield [Edit(splices, abs(threads - int(old)) / WARP, summary, Intent.WAITING)]
    for statement in (each for each in site.statements if each.expression and NAMED_BARRIER.search(each.code)):
        barrier = as_statement(site.memory.barrier)
        yield [Edit((instead_of(statement.node, barrier),), NUMBERS, f"wait with `{barrier}` instead", Intent.WAITING)]


def barrier_numbers(site: FaultSite) -> Iterator[Proposal]:
    """One of two meetings gets a number that nothing else has."""
    tree = site.tree
    everywhere = [each for each in tree.statements() if each.expression and tree.does(each.code, NAMED_BARRIER)]
    # The places that give each number: a constant's definition, or the literals of the calls in one block.
    givers: dict[object, list[tuple[int, int]]] = {}
    used, suspects = {0}, []
    for statement in everywhere:
        constants = {name: found for name in statement.node.names if (found := tree.literal_of(name))}
        spans: dict[object, tuple[int, int]] = {name: found.span(1) for name, found in sorted(constants.items())}
        literal = re.compile(r"(?:\.(?:sync|arrive)\s+|\w[(<]\s*)(\d+)\b").search(
            tree.code, statement.start, statement.end
        )
        if literal:
            side = [each for each in statement.ancestors() if each.parent and each.parent.kind == "if"][-1:]
            spans[literal[1], *side] = literal.span(1)
        for giver, span in spans.items():
            if (number := int(tree.text[slice(*span)])) < NUMBERS:
                givers.setdefault(giver, []).append(span)
                used.add(number)
                suspects += [giver] if statement in site.statements else []
    for giver in reversed(dict.fromkeys(suspects)):
        # A number that is added to may take up the next ones too.
        for gap in range(1, min(4, NUMBERS - max(used))):
            splices = tuple(Splice(*span, str(max(used) + gap)) for span in givers[giver])
            yield [Edit(splices, gap, f"give one meeting barrier number {max(used) + gap}", Intent.WAITING)]
