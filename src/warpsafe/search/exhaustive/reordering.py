"""The executions that a graph of states lacks: those in which a write overtakes an earlier access of its lane.

The language's axioms say which of them are allowed. Values from thin air are left out, as every real device does.
"""

from functools import partial

from warpsafe.engine.records import Incident, Problem
from warpsafe.ir import Language, Op, Scope
from warpsafe.ir.ops import SUBGROUP_DEPENDENT
from warpsafe.search.axioms import model_of
from warpsafe.search.axioms.algebra import Relation, is_acyclic, optional, pairs, seq
from warpsafe.search.axioms.execution import Execution
from warpsafe.search.axioms.executions import Executions, UnboundedError
from warpsafe.search.axioms.relations import MemoryModel
from warpsafe.search.exhaustive.graph import Failure, Graph, Judge
from warpsafe.search.exhaustive.overtaking import can_matter
from warpsafe.search.exhaustive.views import Lag
from warpsafe.search.world import World


def reordered_failure(graph: Graph, language: Language, checks: int) -> Failure | None:
    """Raises UnboundedError if it cannot tell."""
    lag, program = graph.model.lag, graph.world.program
    spans_groups = graph.world.group_count > 1 and graph.model.resident > 1
    if len(graph.contention.found.raced) < 2 or lag is Lag.NOBODYS or (lag is Lag.OTHER_GROUPS and not spans_groups):
        return None
    if not can_matter(graph):
        return None
    world = World(program, graph.world.launch, graph.world.width, True, ())
    is_possible = partial(
        _is_possible,
        on_hardware=lag is Lag.OTHER_GROUPS,
        passes_values=any(site.op in SUBGROUP_DEPENDENT for site in world.sites),
    )
    plain = [usage.variable for usage in program.usages if not usage.has_atomics]
    executions, found = Executions(world, model_of(language), plain, is_possible), None
    try:
        for run, judged in executions.all(checks):
            failure = run.has_finished and _failure(executions, run, judged, graph.judge)
            if failure and is_acyclic(_program_order(judged) | judged.rf | judged.chosen):
                raise IdiomError("the kernel relies on more than the language's axioms promise")
            found = found or failure or None
    except UnboundedError as error:
        if not found or isinstance(error, IdiomError):
            raise
    if not found and any(site.op == Op.ACTIVE_MASK for site in world.sites):
        raise UnboundedError("the kernel asks which lanes happen to run together")
    return found


class IdiomError(UnboundedError):
    """The axioms fault an execution that the graph accepts, so they cannot judge the others."""


def _failure(executions: Executions, run: Execution, judged: MemoryModel, judge: Judge) -> Failure | None:
    incidents, complaint = run.incidents, None
    for later, earlier in zip(*(judged.races() & judged.earlier.T).nonzero(), strict=True):
        first, second, word = run.acts[later], run.acts[earlier], executions.words[run.acts[later].place]
        race = Incident(Problem.RACE, first.site, first.lane, second.site, second.lane, word.region, word.offset, 0)
        incidents += (race,)
    if judge.is_error(incidents):
        return Failure(executions.events(run), incidents)
    for cells in executions.endings(run, judged) if judge.complaint else ():
        complaint = complaint or (judge.complaint and judge.complaint(executions.world.memory(cells)))
    return Failure(executions.events(run), complaint=complaint) if complaint else None


def _program_order(run: MemoryModel) -> Relation:
    return run.po | seq(run.po, run.same_barrier, run.po)


def _is_possible(run: MemoryModel, *, on_hardware: bool, passes_values: bool) -> bool:
    """A further axiom: no value comes from thin air, and hardware keeps the orders that it does in practice."""
    through_barrier = seq(run.po, run.same_barrier, run.po)
    nearby = run.distance <= (Scope.SUBGROUP if passes_values else Scope.LANE)
    dependencies = seq(run.reads, run.feeds & run.earlier & nearby | through_barrier)
    if not on_hardware:
        return is_acyclic(run.rf | dependencies)
    # A workgroup shares one cache, and read-modify-writes all go to one place, where any fence waits for them.
    communication = run.rf | run.chosen & run.loc | seq(run.rf.T, run.chosen)
    updates = run.updates | run.rmw.any(axis=1)
    held = (
        seq(optional(run.rmw.T), dependencies & ~run.rmw)
        | seq(run.po, ~run.accesses, run.po)
        | through_barrier
        | run.rmw
    )
    return (
        is_acyclic(run.rf | dependencies)
        and is_acyclic(_program_order(run) | communication & (run.distance <= Scope.WORKGROUP))
        and is_acyclic(pairs(updates, updates) & (held | communication))
    )
