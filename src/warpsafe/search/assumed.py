"""The incidents that are no fault, but show that a run took something on trust. Such a run is no proof."""

from collections.abc import Iterable

from warpsafe.engine.program import Program
from warpsafe.engine.records import Incident, Problem
from warpsafe.ir import Breach, Constant, Position, Rule, UncheckedRule

OF_PROBLEMS: dict[int, UncheckedRule] = {
    Problem.UNCARRIED_READ: UncheckedRule.UNCARRIED_READS,
    Problem.UNPROVEN_REUSE: UncheckedRule.ORDERED_REUSE,
}
OF_HOPPER = (UncheckedRule.PRODUCT_REGISTERS, UncheckedRule.CLUSTER_SCOPE)


def assumption_of(program: Program, incident: Incident) -> str | None:
    if incident.problem != Problem.BREACH:
        return OF_PROBLEMS.get(incident.problem)
    check = program.sites[incident.site]
    if not isinstance(breach := check.detail, Breach):
        return None
    if breach.period and isinstance(limit := check.args[1], Constant) and incident.detail % breach.period < limit.bits:
        return UncheckedRule.FLAT_ARRAYS
    return breach.clause if breach.rule is Rule.ASSUMPTION else None


def assumed(program: Program, incidents: Iterable[Incident]) -> frozenset[str]:
    """Each assumption's name, with the first line that needs it."""
    firsts: dict[str, Position] = {}
    for incident in incidents:
        if name := assumption_of(program, incident):
            firsts.setdefault(name, program.sites[incident.site].position)
    return frozenset(named(name, position.line) for name, position in firsts.items())


def named(assumption: str, line: int) -> str:
    return f"{assumption} (line {line})"


def assumed_of_hopper(program: Program, incidents: Iterable[Incident]) -> frozenset[str]:
    """No proof is made of kernels that can need these, so every search names them."""
    return assumed(program, (each for each in incidents if assumption_of(program, each) in OF_HOPPER))
