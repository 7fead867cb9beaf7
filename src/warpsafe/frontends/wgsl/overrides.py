"""The values of `override` constants, which a launch gives as a pipeline does."""

from collections.abc import Sequence

from warpsafe.frontends.source import Source
from warpsafe.frontends.wgsl import numbers, syntax
from warpsafe.frontends.wgsl.problems import WgslError
from warpsafe.frontends.wgsl.types import Scalar, ScalarKind
from warpsafe.frontends.wgsl.values import Constant

USUAL_SIDES = {1: 64, 2: 8, 3: 4}  # by how many sides of the workgroup size are overrides
TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def override(
    source: Source, node: syntax.Variable, type: Scalar, size: Sequence[syntax.Node], ids: Sequence[str]
) -> Constant | None:
    """None keeps the default. `size` is the arguments of the entry point's `@workgroup_size`, and `ids` of `@id`."""
    for key in (node.name, *ids):
        if key in source.values:
            return _parse(node.name, type, source.values[key])
    names = [side.name if isinstance(side, syntax.Name) else "" for side in size[:3]]
    if node.name in names and source.group_size:
        return Constant(type, (numbers.exact(type, source.group_size[names.index(node.name)]),))
    if node.value:
        return None
    if node.name in names:
        return Constant(type, (numbers.exact(type, USUAL_SIDES[sum(map(bool, names))]),))
    raise WgslError(f"the override `{node.name}` has no default; give it with --arg {node.name}=VALUE")


def _parse(name: str, type: Scalar, text: str) -> Constant:
    try:
        if type.kind is ScalarKind.BOOL:
            return Constant(type, (TRUTHS[text.lower()],))
        return Constant(type, (numbers.exact(type, float(text) if type.kind is ScalarKind.FLOAT else int(text, 0)),))
    except (KeyError, ValueError, WgslError):
        raise WgslError(f"`{name}` is an override of type `{type}`; {text!r} is none") from None
