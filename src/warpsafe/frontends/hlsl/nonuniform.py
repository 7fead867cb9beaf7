"""Follows `NonUniformResourceIndex` through sums, variables and calls, as Direct3D's compiler does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from warpsafe.frontends.hlsl.slang import NON_UNIFORM
from warpsafe.frontends.spirv import arithmetic, integers
from warpsafe.frontends.spirv.binary import Instruction

# How many of an instruction's first operands flow into its result. The rest are literals, or only choose a place.
SOURCES = {
    **dict.fromkeys((*arithmetic.handlers, *integers.handlers, "Phi", "CompositeConstruct"), None),
    **dict.fromkeys(("Load", "AccessChain", "CopyObject", "CompositeExtract"), 1),
    **dict.fromkeys(("CompositeInsert", "VectorShuffle"), 2),
}


def nonuniform_ids(code: Sequence[Instruction], names: Mapping[int, str]) -> set[int]:
    """It takes no notice of order, nor of which call is which."""
    pending = [
        each.result for each in code if each.name == "FunctionCall" and names.get(each.operands[0]) == NON_UNIFORM
    ]
    if not pending:
        return set()
    flows = defaultdict(list)
    for source, sink in _flows(code):
        flows[source].append(sink)
    found = set()
    while pending:
        id = pending.pop()
        found.add(id)
        pending += flows.pop(id, ())
    return found


def _flows(code: Sequence[Instruction]) -> Iterator[tuple[int, int]]:
    parameters: defaultdict[int, list[int]] = defaultdict(list)
    variables: dict[int, int] = {}  # of each pointer
    function = 0
    for each in code:
        if each.name == "Function":
            function = each.result
        elif each.name == "FunctionParameter":
            parameters[function].append(each.result)
        elif each.name == "ReturnValue":
            yield each.operands[0], function
        elif each.name == "AccessChain":
            variables[each.result] = variables.get(each.operands[0], each.operands[0])
        elif each.name == "Store":
            yield each.operands[1], variables.get(each.operands[0], each.operands[0])
        if each.name in SOURCES:
            yield from ((source, each.result) for source in each.operands[: SOURCES[each.name]])
    for each in code:
        if each.name == "FunctionCall":
            callee, *arguments = each.operands
            yield callee, each.result
            yield from zip(arguments, parameters[callee], strict=False)
