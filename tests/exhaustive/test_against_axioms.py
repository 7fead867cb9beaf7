"""On random programs, a proof misses nothing that the axioms allow, and a finding is nothing that they forbid.

WARPSAFE_EXAMPLES sets how many programs are tried in each memory model.
"""

import os

import pytest
from exhaustive.random_programs import WORDS, programs, source_of
from hypothesis import HealthCheck, Phase, assume, event, given, settings
from support import kernel_of

from warpsafe.launch import Request, bind
from warpsafe.search import Options
from warpsafe.search.axioms import model_of
from warpsafe.search.axioms.algebra import is_acyclic
from warpsafe.search.axioms.executions import Executions, UnboundedError
from warpsafe.search.exhaustive.proof import Prover
from warpsafe.search.forms import forms_of
from warpsafe.search.world import World
from warpsafe.targets import find_target

EXAMPLES = int(os.environ.get("WARPSAFE_EXAMPLES", "15"))
BUFFERS = {"w": f"uint[{WORDS}]", "data": "uint[1]", "seen": f"uint[{WORDS + 1}]"}


def contents(memory):
    return tuple(data.tobytes() for _, data in sorted(memory.items()))


def allowed(kernel, launch):
    """The outcomes without values from thin air, and whether one of their executions has a race."""
    forms = forms_of(kernel, launch)
    program = forms.program(withheld=forms.departures)
    plain = [usage.variable for usage in program.usages if not usage.has_atomics]
    world = World(program, launch, 1, True, ())
    executions = Executions(
        world, model_of(kernel.language), plain, lambda run: is_acyclic(run.rf | run.feeds & run.po)
    )
    outcomes, has_race = set(), False
    for run, judged in executions.all(3000):
        outcomes.update(contents(world.memory(cells)) for cells in executions.endings(run, judged))
        has_race |= bool(judged.races().any())
    return outcomes, has_race


def prove(kernel, launch, expect):
    prover = Prover(kernel, launch, Options(subgroup_size=1), expect, lambda _: None)
    return prover.prove(find_target("spec").traits(kernel.language))


@pytest.mark.parametrize("language", ["opencl", "cuda", "glsl"])
@settings(
    max_examples=EXAMPLES,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(program=programs())
def test_the_search_agrees_with_the_axioms(language, program):
    text = source_of(program, language)
    kernel = kernel_of(text, language)
    launch = bind(kernel, Request((program.groups,), (program.group_size,), BUFFERS))
    try:
        outcomes, has_race = allowed(kernel, launch)
    except UnboundedError:
        assume(False)
    checked = set()
    outcome = prove(kernel, launch, lambda _, memory: checked.add(contents(memory)))
    event(f"{outcome.verdict} {outcome.reason}{', with a barrier' * bool(program.splits)}")
    assert {fault.kind for fault in outcome.faults} <= ({"data-race"} if has_race else set()), text
    if outcome.verdict == "proved":
        assert not has_race, text
        assert outcomes <= checked, text  # so an expectation that any of them breaks would have failed
        if checked - outcomes:
            exact = prove(kernel, launch, lambda _, memory: None if contents(memory) in outcomes else "it is forbidden")
            assert not exact.faults, text
