"""WGSL and WESL: no compiler comes in a wheel, so this is one. It writes instructions for the SPIR-V reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from warpsafe.errors import InputError
from warpsafe.frontends import spirv
from warpsafe.frontends.permutations import KernelCollector
from warpsafe.frontends.source import NoKernelError, Source
from warpsafe.frontends.spirv.module import Origin
from warpsafe.frontends.spirv.promises import WEBGPU
from warpsafe.frontends.wgsl import syntax
from warpsafe.frontends.wgsl.conditions import Requirement
from warpsafe.frontends.wgsl.entry import compile_entry, fixed_subgroup_size
from warpsafe.frontends.wgsl.features import Attempt, Explorer
from warpsafe.frontends.wgsl.linking import Linked
from warpsafe.frontends.wgsl.modules import LIBRARY_FILE, Modules
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.program import ModuleScope
from warpsafe.include import is_primitive
from warpsafe.ir import Kernel, Position

MAX_ENTRIES = 256


def read(source: Source) -> list[Kernel]:
    with _explained(source):
        modules = Modules(source)
        entries = _choose_entries(modules)
    collector = KernelCollector()
    for entry, requirement in entries:
        collector.attempt(entry.name, partial(_read_entry, modules, entry, requirement), f"; `{entry.name}` needs it")
    return collector.result()


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except WgslError as error:
        raise InputError(f"{error.position or source.name}: {error}") from None


def _choose_entries(modules: Modules) -> list[tuple[syntax.Function, Requirement]]:
    functions = [(node, needs) for node, needs in modules.root.declarations() if isinstance(node, syntax.Function)]
    entries = [pair for pair in functions if any(x.name in ("compute", "fragment") for x in pair[0].attributes)]
    if not entries:
        raise WgslError("there is no compute or fragment shader; mark one with `@compute @workgroup_size(64)`")
    if chosen := [pair for pair in entries if modules.source.kernel in (None, pair[0].name)]:
        require(len(chosen) <= MAX_ENTRIES, f"there are over {MAX_ENTRIES} entry points; name one with --kernel")
        return chosen
    names = ", ".join(dict.fromkeys(entry.name for entry, _ in entries))
    raise WgslError(f"there is no kernel `{modules.source.kernel}`; the entry points are: {names}")


def _read_entry(modules: Modules, entry: syntax.Function, requirement: Requirement) -> list[Kernel]:
    source = modules.source
    collector = KernelCollector()
    explorer = Explorer(modules, entry, partial(_compile, modules))
    with _explained(source):
        attempts = explorer.settings(requirement)
    if not attempts:
        raise NoKernelError(f"{entry.position}: with these features, there is no `{entry.name}`")
    for attempt in attempts:
        features = sorted(attempt.features - source.macros.keys())
        remark = f", with {' '.join(features)}" if features else ""
        collector.attempt(" ".join(features), partial(_kernel_of, attempt, features, explorer.note), remark)
    return collector.result()


def _kernel_of(attempt: Attempt, features: list[str], note: str) -> list[Kernel]:
    kernel = attempt.result
    if not isinstance(kernel, Kernel):
        raise kernel
    guesses = attempt.linked.guesses
    kernel.defines = (*(x for x in features if x not in guesses), *(f"{name}={x}" for name, x in guesses.items()))
    guessed = (f"`constants::{name}` is guessed to be {x}; give it with -D {name}=VALUE" for name, x in guesses.items())
    kernel.notes = (*guessed, note) if note else tuple(guessed)
    return [kernel]


def _compile(modules: Modules, linked: Linked) -> Kernel:
    source = modules.source
    program = ModuleScope(modules.source, linked)
    for node in linked.assertions:
        with program.evaluator(node.position) as evaluator:
            evaluator.check(node)
    subgroup_size = fixed_subgroup_size(program)
    compile_entry(program)
    declarations = (*(node for node, _ in modules.root.declarations()), *linked.declarations.values())
    variables = [node for node in declarations if isinstance(node, syntax.Variable)]
    origin = Origin(_outside_library, {node.name: node.position for node in variables}, promises=WEBGPU)
    (kernel,) = spirv.read_instructions(source, program.assembler.finish(), origin)
    kernel.subgroup_size = subgroup_size
    kernel.specialized |= frozenset(node.name for node in variables if node.keyword == "override")
    return kernel


def _outside_library(position: Position) -> Position:
    """Inlining gives its code the position of the user's call."""
    return Position("", 0) if position.file == LIBRARY_FILE or is_primitive(position.file) else position
