"""Runs a program in the checker, on the targets that have what its primitive needs."""

from functools import lru_cache

from primitives.cases import EVERY_CASE, PIXEL_CASES, Needs
from primitives.programs import VARIANTS, program_of

from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir import Language
from warpsafe.launch import Request, bind, expectation
from warpsafe.search import Options, search
from warpsafe.search.exhaustive.proof import Prover
from warpsafe.targets import Progress, Subgroups, default_targets, find_target

SUFFIXES = {
    "cuda": "cu",
    "opencl": "cl",
    "glsl": "comp",
    "hip": "hip",
    "hlsl": "hlsl",
    "metal": "metal",
    "wgsl": "wgsl",
}
# Short waits keep the runs short, and make the fallbacks run.
IMPATIENT = {"WS_PATIENCE": "1u", "WS_LONGEST_PAUSE": "128u"}
# Most cases run in three small groups, or in CUDA two with a whole warp and a ragged one. These need more lanes.
LAUNCHES = {"twice": (1, 136), "locked-in-group": (1, 36), "subgroup": (1, 36), "group": (1, 36)}
LAUNCHES |= {"device-barrier": (5, 4)}  # more groups than fit on the smallest chips
LAUNCHES |= dict.fromkeys(PIXEL_CASES, ((3, 3), 3))


def sampled_program(name, variant):
    launch = LAUNCHES.get(name, (2, 36) if variant.startswith("cuda") else (3, 6))
    if variant == "hip" and name in ("subgroup", "scan", "scan-float"):  # a whole wave of 64, and a ragged one
        launch = (2 if "scan" in name else 1, 68)
    if name.startswith("sort"):  # two bands, and a tile that looks back over two
        launch = (3, 36 if variant.startswith("cuda") else 20)
    return program_of(EVERY_CASE[name], VARIANTS[variant], *launch, **IMPATIENT)


def targets_for(program):
    language = Language(program.language)
    every = [target.traits(language) for target in (*default_targets(language), find_target("spec"))]
    meets = {
        Needs.NOTHING: lambda traits: True,
        Needs.FAIR_SUBGROUPS: lambda traits: traits.subgroups is not Subgroups.UNFAIR,
        Needs.PROGRESS: lambda traits: traits.progress is not Progress.NONE,
    }[program.needs]
    # The `cpu` target has no fragments, and smaller subgroups than HLSL and WGSL allow.
    needs_gpu = program.is_fragment_shader or (program.language in ("hlsl", "wgsl") and program.uses_subgroups)
    return [each for each in every if meets(each) and not (needs_gpu and each.name == "cpu")]


@lru_cache(maxsize=1)
def compiled(name, text, defines):
    (kernel,) = read_kernels(Source(name, text.encode(), defines))
    return kernel


def _bound(program, header=None, args=()):
    suffix = "frag" if program.is_fragment_shader and program.language == "glsl" else SUFFIXES[program.language]
    kernel = compiled(f"case.{suffix}", program.source(header), program.compiler_defines)
    buffers = [each.name for each in kernel.arguments] if program.language == "wgsl" else ["ws_memory"]
    args = {name: program.layout.words.copy() for name in buffers} | dict(args)
    if program.is_fragment_shader:
        request = Request(program.groups, args=args, layers=program.size)
    else:
        request = Request((program.groups,), (program.size,), args)
    return kernel, bind(kernel, request), expectation(kernel, [lambda after: program.judge(program.merged(after))])


def outcomes(program, targets, header=None, args=(), schedules=None):
    """Of the usual search, with `header` in place of the real one if it is given."""
    kernel, launch, expect = _bound(program, header, args)
    return search(kernel, launch, targets, Options(schedules, explain=False), expect).outcomes


def proofs(program, targets, budget=None, subgroup_size=None, header=None):
    kernel, launch, expect = _bound(program, header)
    prover = Prover(kernel, launch, Options(budget=budget, subgroup_size=subgroup_size), expect, lambda _: None)
    return [prover.prove(traits) for traits in targets]


def faults_in(outcomes):
    return {(outcome.target, fault.kind.value, fault.cause.value) for outcome in outcomes for fault in outcome.faults}
