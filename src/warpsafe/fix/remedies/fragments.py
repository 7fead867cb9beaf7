"""The interlock, with which the hardware orders the fragments of one pixel."""

import re
from collections.abc import Iterator, Sequence

from warpsafe.fix.edits import Edit, Intent, Proposal, Splice, beside, removing, with_extension
from warpsafe.fix.remedies.ordering import qualifiers
from warpsafe.fix.site import FaultSite
from warpsafe.fix.tree import Statement, name_of

COST = 50
BEGIN = "beginInvocationInterlockARB();"
END = "endInvocationInterlockARB();"
SUMMARY = "order each pixel's fragments with the interlock"


def interlock(site: FaultSite) -> Iterator[Proposal]:
    if not site.kernel.is_fragment_shader:
        return
    if not site.syntax.has_interlock_calls:
        if views := ordered_views(site, {site.variable}):
            yield [Edit(views, COST, f"make `{site.variable}` a rasterizer-ordered view", Intent.TURNS)]
    elif tops := top_statements(site.statements):
        calls = (*beside(site.tree, tops[0], BEGIN, after=False), *beside(site.tree, tops[-1], END, after=True))
        yield [Edit((*preparations(site, tops[0]), *calls), COST, SUMMARY, Intent.TURNS), *qualifiers(site)]


def top_statements(statements: Sequence[Statement]) -> list[Statement]:
    """GLSL allows the interlock only at the top level of `main`."""
    functions = {each.function for each in statements if name_of(each.function) == "main"}
    return [top for main in functions for top in main.children if any(map(top.holds, statements))]


def preparations(site: FaultSite, first: Statement) -> tuple[Splice, ...]:
    """No `return` may come before the interlock. One that only helpers take can go, since their stores do nothing."""
    helpers_return = re.compile(rf"if\({site.syntax.is_helper}\)\{{?return;\}}?")
    exits = (each for each in first.earlier if helpers_return.fullmatch("".join(each.code.split())))
    extension = with_extension(site.tree, "GL_ARB_fragment_shader_interlock", "layout(pixel_interlock_ordered) in;")
    return *extension, *(removing(site.tree, each) for each in exits)


def ordered_views(site: FaultSite, names: set[str]) -> tuple[Splice, ...]:
    views = re.finditer(r"\b((?:globallycoherent\s+)?RW)\w+\s*(?:<[^;()]*>)?\s*(\w+)", site.tree.code)
    return tuple(Splice(*view.span(1), "RasterizerOrdered") for view in views if view[2] in names)
