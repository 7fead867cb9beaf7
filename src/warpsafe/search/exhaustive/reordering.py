"""Asks the language's axioms whether any execution fails, where the narrow search says no and the wide one yes.

They are exact, but need a bounded program. Values from thin air are left out, as on every real device.
"""

from functools import partial
from typing import NamedTuple

from warpsafe.engine.records import Incident, Problem
from warpsafe.ir import Language, Op
from warpsafe.ir.ops import COUNTED
from warpsafe.search.axioms import model_of
from warpsafe.search.axioms.algebra import Relation, is_acyclic, seq
from warpsafe.search.axioms.execution import Execution
from warpsafe.search.axioms.executions import Executions, UnboundedError
from warpsafe.search.axioms.relations import MemoryModel
from warpsafe.search.exhaustive.dependencies import Dependencies
from warpsafe.search.exhaustive.graph import Counterexample, Judge, StateGraph
from warpsafe.search.world import World


class AxiomsAnswer(NamedTuple):
    failure: Counterexample | None
    always_ends: bool  # no execution has a lane that comes back to a state


def ask_axioms(graph: StateGraph, judge: Judge, language: Language, checks: int) -> AxiomsAnswer:
    """Raises UnboundedError if it cannot tell."""
    narrow, program = graph.world, graph.world.program
    world = World(program, narrow.launch, narrow.subgroup_size, True, (), narrow.arrangement)
    is_grounded = partial(_is_grounded, dependencies=Dependencies(world).table())
    plain = [usage.variable for usage in program.usages if not usage.has_atomics]
    executions, found = Executions(world, model_of(language), plain, is_grounded), None
    always_ends = True
    try:
        for run, judged in executions.all(checks):
            always_ends &= run.has_finished
            failure = run.has_finished and _failure(executions, run, judged, judge)
            if failure and _is_beyond_target(graph, failure, judged):
                raise IdiomError("the kernel relies on more than the language's axioms promise")
            found = found or failure or None
    except UnboundedError as error:
        if not found or isinstance(error, IdiomError):
            raise
    if not found and (reason := _other_choices(graph)):
        raise UnboundedError(reason)
    return AxiomsAnswer(found, always_ends)


class IdiomError(UnboundedError):
    """The axioms fault an execution that the graph accepts or rules out, so they cannot judge the others."""


def _other_choices(graph: StateGraph) -> str:
    """What the axioms' executions all decide in one way."""
    operations = {site.op for site in graph.world.sites}
    if Op.ACTIVE_MASK in operations:
        return "the kernel asks which lanes happen to run together"
    if Op.MAY_FAIL in operations and graph.model.fails_spuriously:
        return "the kernel has a weak compare-and-swap"
    return "" if operations.isdisjoint(COUNTED) else "the kernel has numbered barriers"


def _is_beyond_target(graph: StateGraph, failure: Counterexample, judged: MemoryModel) -> bool:
    """The axioms know nothing of lockstep or scarce room, and only their own rules for races."""
    model, world = graph.model, graph.world
    are_lanes_free = world.group_size == 1 or (not model.serial and (model.independent or world.width == 1))
    is_free = are_lanes_free and model.resident == world.group_count and not model.starts_in_order
    if is_free and all(each.problem != Problem.RACE for each in failure.incidents):
        return False
    return is_acyclic(judged.po | seq(judged.po, judged.same_barrier, judged.po) | judged.rf | judged.chosen)


def _failure(executions: Executions, run: Execution, judged: MemoryModel, judge: Judge) -> Counterexample | None:
    incidents, complaint = run.incidents, None
    for later, earlier in zip(*(judged.races() & judged.earlier.T).nonzero(), strict=True):
        first, second, word = run.acts[later], run.acts[earlier], executions.words[run.acts[later].place]
        race = Incident(Problem.RACE, first.site, first.lane, second.site, second.lane, word.region, word.offset, 0)
        incidents += (race,)
    if judge.is_error(incidents):
        return Counterexample(executions.events(run), incidents)
    for cells in executions.endings(run, judged) if judge.complaint else ():
        complaint = complaint or (judge.complaint and judge.complaint(executions.world.memory(cells)))
    return Counterexample(executions.events(run), complaint=complaint) if complaint else None


def _is_grounded(run: MemoryModel, *, dependencies: Relation) -> bool:
    """A further axiom: no value comes from thin air."""
    fed = dependencies[run.site[:, None], run.site] & run.po | run.rmw
    return is_acyclic(run.rf | seq(run.reads, fed, run.writes))
