"""A full mask, in a branch that only some lanes of the warp take."""

import re
from collections.abc import Iterator

from warpsafe.fix.edits import Edit, Proposal, Splice, beside, fresh_name
from warpsafe.fix.guards import is_pure
from warpsafe.fix.site import Site

COST = 2
MASK = re.compile(r"\b(?:__\w+_sync|__syncwarp)\s*\(\s*([^,()]+?)\s*[,)]")


def masks_by_ballot(site: Site) -> Iterator[Proposal]:
    """`__activemask()` would not do: it need not name all the lanes that took the branch."""
    outline = site.outline
    around = dict.fromkeys(each for statement in site.statements for each in statement.ancestors())
    for branch in (each for each in around if each.kind == "if" and is_pure(outline.head(each))):
        body, name = branch.children[0], fresh_name(outline, "mask")
        if masks := list(MASK.finditer(outline.code, body.start, body.end)):
            ballot = site.declaration("unsigned", name, f"__ballot_sync({masks[0][1]}, {outline.head(branch)})")
            uses = (Splice(*each.span(1), name) for each in masks if each[1] == masks[0][1])
            splices = (*beside(outline, branch, ballot, after=False), *uses)
            yield [Edit(splices, COST, "name only the lanes that take the branch")]
