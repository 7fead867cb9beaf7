"""Code that is written for one subgroup size."""

import re
from collections.abc import Iterator

from warpsafe.fix.calls import COLLECTIVE
from warpsafe.fix.edits import Edit, Proposal, instead_of
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.site import FaultSite
from warpsafe.frontends.languages import rules_of

USUAL_WIDTHS = (32, 64)
MOST_DEFINITIONS = 8  # of one constant by another
SUBGROUP_CALL = re.compile(rf"{COLLECTIVE.pattern}|\b(subgroup|sub_group_|Wave|simd_)\w+\s*\(")


def any_subgroup_size(site: FaultSite) -> Iterator[Proposal]:
    """Asks for the size and the number of subgroups, and gives each table of subgroups room for the most."""
    size = site.builtin("subgroup_size")
    if not (size and SUBGROUP_CALL.search(site.tree.code)) or rules_of(site.kernel.language).subgroup_size:
        return
    count = site.builtin("subgroup_count") or f"(({site.group_size} + {size} - 1) / {size})"
    for width in USUAL_WIDTHS:
        subgroups, tables = site.group_size // width, []
        for declarations in site.tree.declarations.values():
            lengths = (length for each in declarations for length in each.lengths)
            tables += [each for each in lengths if _value(site, each.code) == subgroups]
        uses = [use for function in site.tree.functions for use in _uses(site, function.node, width, size, count)]
        room = tuple(instead_of(each, str(site.group_size)) for each in tables)
        edits = [Edit(room, 1, "make room for as many subgroups as there can be", assumed_width=width)] * bool(room)
        for node, new in uses:
            summary = f"use `{new}` in place of `{node.code}`"
            edits.append(Edit((instead_of(node, new),), 1, summary, assumed_width=width))
        if uses:
            yield edits


def _uses(site: FaultSite, node: SyntaxNode, width: int, size: str, count: str) -> Iterator[tuple[SyntaxNode, str]]:
    """Each constant that may stand for one of the two, with what should stand there."""
    parent = node.parent
    if not parent or parent.kind == "array_declarator":
        return
    value = _value(site, node.code)
    is_divisor = parent.operator in ("/", "%", "*", "+=") and node == parent.children[-1]
    is_bound = parent.operator in ("<", ">=") and node == parent.children[-1]
    is_named = bool(re.search(r"(?i)warp|wave|subgroup|simd", node.code))
    if value == site.group_size // width and is_bound and (value != width or "/" in site.tree.expanded(node.code)):
        yield node, count
    elif value == width and (is_divisor or is_bound or is_named):
        yield node, size
    elif value == width - 1 and parent.operator in ("&", "=="):
        yield node, f"({size} - 1)"
    elif value == width // 2 and parent.kind == "init_declarator" and _is_halved(parent):
        yield node, f"{size} / 2"
    else:
        for child in node.children:
            yield from _uses(site, child, width, size, count)


def _is_halved(declarator: SyntaxNode) -> bool:
    loop = next((each for each in declarator.ancestors() if each.kind == "for_statement"), None)
    return bool(loop and any(each.operator in ("/=", ">>=") for each in loop.fields("update")))


def _value(site: FaultSite, code: str, depth: int = 0) -> int | None:
    """Of a number, a named constant, or a quotient of two."""
    code = code.strip().removeprefix("(").removesuffix(")").strip()
    if number := re.fullmatch(r"(\d+)[uU]?", code):
        return int(number[1])
    if quotient := re.fullmatch(r"(\w+)\s*/\s*(\w+)", code):
        dividend, divisor = (_value(site, each, depth) for each in quotient.groups())
        return dividend // divisor if dividend and divisor else None
    is_name = code.isidentifier() and depth < MOST_DEFINITIONS
    return _value(site, meaning, depth + 1) if is_name and (meaning := site.tree.expanded(code)) != code else None
