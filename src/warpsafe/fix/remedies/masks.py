"""Masks of subgroup operations that name other lanes than those which come."""

import re
from collections.abc import Iterator

from warpsafe.fix.edits import Edit, Proposal, instead_of, surrounded
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.site import FaultSite, is_pure

# Costs
FULL = 1
BALLOT = 2
MASKED = re.compile(r"__\w+_sync|__syncwarp")


def full_masks(site: FaultSite) -> Iterator[Proposal]:
    _, full = site.syntax.mask
    masks = dict.fromkeys(mask for statement in site.statements for mask in _masks(statement.node))
    if splices := tuple(instead_of(mask, full) for mask in masks if mask.code.lower().rstrip("ul") != full):
        yield [Edit(splices, FULL, "name every lane in the mask")]


def masks_by_ballot(site: FaultSite) -> Iterator[Proposal]:
    """`__activemask()` in the branch would not do: it need not name all the lanes that took it."""
    tree, (type, full) = site.tree, site.syntax.mask
    name = tree.fresh_name("mask")
    for choice in (each for each in site.enclosing if each.kind == "if"):
        if not (choice.condition and is_pure(choice.condition)):
            continue
        for side, test in zip(choice.children, ("{}", "!({})"), strict=False):
            if not any(map(side.holds, site.statements)) or not (masks := list(_masks(side.node))):
                continue
            uses = [instead_of(each, name) for each in masks if each.is_like(masks[0])]
            for voters in dict.fromkeys([masks[0].code, full]):
                ballot = site.declaration(type, name, f"__ballot_sync({voters}, {test.format(choice.condition.code)})")
                splices = (*surrounded(tree, choice, before=[ballot]), *uses)
                yield [Edit(splices, BALLOT, "name only the lanes that take the branch")]
    for wait in (each for each in site.statements if re.fullmatch(r"__syncwarp\(\s*\);", each.code)):
        for choice in (each for each in wait.ancestors("if") if each.children[0].holds(wait)):
            if choice.condition and is_pure(choice.condition):
                ballot = site.declaration(type, name, f"__ballot_sync({full}, {choice.condition.code})")
                splices = (*surrounded(tree, choice, before=[ballot]), instead_of(wait.node, f"__syncwarp({name});"))
                yield [Edit(splices, BALLOT, "name only the lanes that take the branch")]


def _masks(node: SyntaxNode) -> Iterator[SyntaxNode]:
    calls = node.find("call_expression")
    return (mask for each in calls if MASKED.fullmatch(each.callee) for mask in each.operands[:1])
