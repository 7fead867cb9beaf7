"""All that the other layers know of a language. No field has a default, so a new language must answer each."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from warpsafe.frontends.compilers import Reader
from warpsafe.frontends.languages.syntax import Syntax
from warpsafe.frontends.languages.wording import Dialect
from warpsafe.frontends.source import Source
from warpsafe.ir import Dim3, Language, Leniency, Order


class Signs(NamedTuple):
    """Patterns that find kernels in text before it is compiled. They choose files, and never bear on a finding."""

    language: bytes  # in source text that comes without a file name
    definition: bytes  # of an entry point; empty if every file has one
    mention: bytes  # of what a macro may turn into an entry point; empty if there are no macros or includes


class LaunchLimits(NamedTuple):
    """What every device refuses to exceed. None is no limit."""

    group_size: int | None
    group_sides: Dim3 | None
    groups: Dim3 | None
    static_shared_bytes: int | None
    constant_bytes: int | None  # of the variables in constant memory


NO_LIMITS = LaunchLimits(None, None, None, None, None)


class LanguageRules(NamedTuple):
    is_shader: bool  # graphics drivers run it: a target's `[shaders]` section applies, and a buffer has a length
    vendor: str  # the only maker whose GPUs run it; empty if any does
    subgroup_size: int | None  # where the language fixes it
    has_exact_subgroup_size: bool  # all subgroups but the last have the size that a lane is told
    barriers_skip_returned_lanes: bool
    has_inner_pointers: bool  # the host can pass `data + 1`
    has_dynamic_shared: bool  # the launch sizes one shared memory, which is no parameter
    has_named_variables: bool  # the host can set a program's variable by its name
    limits: LaunchLimits


class MemoryRules(NamedTuple):
    """`passes.memory_rules` puts them on a kernel's instructions."""

    model: Literal["PTX", "OpenCL", "Vulkan"]  # whose axioms hold
    own: Leniency  # what the language promises itself, which is therefore no departure from it
    tolerated: Leniency  # on hardware, besides those that hold there in every language
    atomics_order_own_space: bool  # one that releases or acquires orders the space that it lies in
    completing_order: Order  # what a fence before a barrier must ask for, to complete the lane's accesses


# The manuals of the shading languages say that a fence completes the lane's accesses. One that asks for a release
# alone is taken at its word.
SHADER_MEMORY = MemoryRules(
    model="Vulkan",
    own=Leniency.FENCE_BEFORE_BARRIER | Leniency.FENCES_AROUND_BARRIER | Leniency.FENCE_ACROSS_BARRIER,
    tolerated=Leniency.NONE,
    atomics_order_own_space=False,
    completing_order=Order.ACQ_REL,
)


class LanguageRecord(NamedTuple):
    name: str  # as --language takes it
    title: str
    language: Language  # of its kernels
    suffixes: tuple[str, ...]
    is_text: bool
    versions: str  # a pattern for those that a target's compilers may name; empty if all targets get the same code
    signs: Signs
    memory: MemoryRules
    rules: LanguageRules
    wording: Dialect
    syntax: Syntax
    reader: Callable[[Source], Reader]  # it imports its front end only when it is called, since that takes long
