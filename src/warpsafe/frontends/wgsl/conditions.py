"""WESL's `@if`, `@elif` and `@else`: what must hold for a piece of code to be there."""

from collections.abc import Iterable, Iterator, Set
from itertools import combinations

from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.problems import WgslError

MOST_CHANGES = 4
MOST_OPEN_FEATURES = 24

Features = frozenset[str]  # those that are on
Requirement = tuple[tuple[syntax.Node, bool], ...]  # conditions, each with the value that it must have


def branches(nodes: Iterable[object], outer: Requirement = ()) -> Iterator[tuple[object, Requirement]]:
    """Each item of a list without its condition, and with what it requires."""
    earlier: Requirement | None = None  # that no branch before it in the chain was taken
    for node in nodes:
        if not isinstance(node, syntax.Conditional):
            earlier = None
            yield node, outer
            continue
        if node.keyword != "@else" and not node.condition:
            raise WgslError(f"`{node.keyword}` needs a condition in parentheses", node.position)
        if node.keyword == "@if":
            earlier = ()
        if earlier is None:
            raise WgslError(f"`{node.keyword}` must follow an `@if` or an `@elif`", node.position)
        requirement = (*outer, *earlier)
        if node.condition:
            requirement = (*requirement, (node.condition, True))
            earlier = (*earlier, (node.condition, False))
        else:
            earlier = None
        if isinstance(node.item, list):
            yield from branches(node.item, requirement)
        elif node.item:
            yield from branches([node.item], requirement)


def holds(requirement: Requirement, features: Set[str]) -> bool:
    return all(_value(condition, features) == wanted for condition, wanted in requirement)


def features_of(requirement: Requirement) -> list[str]:
    return sorted({name.name for condition, _ in requirement for name in condition.names()})


def nearest(requirement: Requirement, start: Features, fixed: Set[str]) -> Features | None:
    """The setting that meets it with the fewest changes, none of them to a `fixed` feature."""
    names = [name for name in features_of(requirement) if name not in fixed][:MOST_OPEN_FEATURES]
    for count in range(MOST_CHANGES + 1):
        for changed in combinations(names, count):
            features = start ^ frozenset(changed)
            if holds(requirement, features):
                return features
    return None


def _value(node: syntax.Node, features: Set[str]) -> bool:
    match node:
        case syntax.Name(templates=None):
            return node.name in features
        case syntax.Literal(text="true" | "false"):
            return node.text == "true"
        case syntax.Unary(operator="!"):
            return not _value(node.operand, features)
        case syntax.Chain() if node.rest[0].operator in ("&&", "||"):
            values = [_value(each, features) for each in (node.first, *(step.operand for step in node.rest))]
            return all(values) if node.rest[0].operator == "&&" else any(values)
    raise WgslError("a condition is made of features, `true`, `false`, `!`, `&&` and `||`", node.position)
