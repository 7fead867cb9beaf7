"""Runs a program in the checker, on the targets that have what its primitive needs."""

from functools import lru_cache

from primitives.cases import EVERY_CASE, PIXEL_CASES, Needs
from primitives.programs import VARIANTS, Program

from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir import Language
from warpsafe.launch import Request, bind, expectation
from warpsafe.search import Options, search
from warpsafe.targets import Progress, Subgroups, default_targets, find_target

SUFFIXES = {"cuda": "cu", "opencl": "cl", "glsl": "comp"}
# Short waits keep the runs short, and make the fallbacks run.
IMPATIENT = {"WS_PATIENCE": "1u", "WS_LONGEST_PAUSE": "128u"}


def sampled_program(name, variant):
    """Three groups with a ragged second warp, or where it matters, two groups wider than any subgroup."""
    launch = ((3, 3), 3) if name in PIXEL_CASES else (2, 136) if name in ("twice", "locked-in-group") else (3, 40)
    return Program(EVERY_CASE[name], VARIANTS[variant], *launch, **IMPATIENT)


def targets_for(program):
    language = Language(program.language)
    every = [target.traits(language) for target in (*default_targets(language), find_target("spec"))]
    meets = {
        Needs.NOTHING: lambda traits: True,
        Needs.FAIR_SUBGROUPS: lambda traits: traits.subgroups is not Subgroups.UNFAIR,
        Needs.PROGRESS: lambda traits: traits.progress is not Progress.NONE,
    }[program.needs]
    return [each for each in every if meets(each) and not (program.is_fragment_shader and each.name == "cpu")]


@lru_cache(maxsize=1)
def compiled(name, text, defines):
    (kernel,) = read_kernels(Source(name, text.encode(), defines))
    return kernel


def outcomes(program, targets, header=None, **options):
    """With `header` in place of the real one, if it is given."""
    suffix = "frag" if program.is_fragment_shader else SUFFIXES[program.language]
    kernel = compiled(f"case.{suffix}", program.source(header), program.compiler_defines)
    args = {"ws_memory": program.layout.words}
    if program.is_fragment_shader:
        request = Request(program.groups, args=args, layers=program.size)
    else:
        request = Request((program.groups,), (program.size,), args)
    expect = expectation(kernel, [lambda after: program.judge(after["ws_memory"])])
    return search(kernel, bind(kernel, request), targets, Options(explain=False, **options), expect).outcomes


def faults_in(outcomes):
    return {(outcome.target, fault.kind.value, fault.cause.value) for outcome in outcomes for fault in outcome.faults}
