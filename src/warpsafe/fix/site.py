"""A finding, and the statements of the checked file that it is about."""

import re

from warpsafe.classes import dataclass
from warpsafe.fix.edits import Splice, with_extension
from warpsafe.fix.outline import Outline, Statement
from warpsafe.frontends.languages import record_of
from warpsafe.frontends.languages.wording import Dialect, Memory, Syntax
from warpsafe.ir import Kernel, Space
from warpsafe.report.dialects import dialect_of
from warpsafe.report.model import Finding

BARRIER = re.compile(
    r"\b((work_group_)?barrier|__syncthreads|\w+WithGroupSync|(workgroup|storage|texture)Barrier)\s*\("
)
FENCE = re.compile(r"\b(\w*mem_fence|atomic_work_item_fence|__threadfence\w*|\w*[mM]emoryBarrier(?!With)\w*)\s*\(")
ATOMIC = re.compile(
    r"\b(atom(?!ic_(work_item_fence|init|ref|thread))\w+|imageAtomic\w+|Interlocked\w+)\s*\("
    r"|[.>](fetch_\w+|exchange|compare_exchange\w+|load|store)\s*\("
)


@dataclass(frozen=True)
class Site:
    outline: Outline
    file: str
    kernel: Kernel
    finding: Finding
    space: Space  # of the memory that the finding is about
    has_sized_buffers: bool  # so an overrun that an edit brings would be seen

    @property
    def syntax(self) -> Syntax:
        return record_of(self.kernel.language).syntax

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.kernel)

    @property
    def memory(self) -> Memory:
        return self.dialect.memory(self.space)

    @property
    def statements(self) -> list[Statement]:
        """Of every location, callers too."""
        lines = dict.fromkeys(at.line for at in self.finding.locations if at.file == self.file)
        return [statement for line in lines for statement in self.outline.at(line)]

    @property
    def variable(self) -> str:
        return variable_of(self.finding)

    def subgroup_barrier(self) -> tuple[str, tuple[Splice, ...]]:
        """A statement, if the language has one, and what the file needs for it."""
        code = self.dialect.subgroup_barrier
        if self.syntax.subgroup_barrier_takes_flags:
            return as_statement(self.memory.barrier.replace("barrier", code)), ()
        return code and as_statement(code), with_extension(self.outline, "GL_KHR_shader_subgroup_basic")

    def declaration(self, type: str, name: str, value: str = "") -> str:
        declared = self.syntax.declaration.format(name=name, type=type)
        return f"{declared} = {value};" if value else f"{declared};"


def variable_of(finding: Finding) -> str:
    quoted = re.search(r"`([\w.]+)", finding.locations[0].role)
    return quoted[1] if quoted else ""


def as_statement(code: str) -> str:
    return code.removesuffix(";") + ";"


def negated(condition: str) -> str:
    if re.fullmatch(r"!\w+", condition):
        return condition[1:]
    # An ordering of floats cannot be turned round, because of NaN.
    parts = re.fullmatch(r"([^=!<>&|?]+)([=!])=([^=!<>&|?]+)", condition)
    if parts and parts[3].count("(") == parts[3].count(")"):
        return f"{parts[1]}{'!' if parts[2] == '=' else '='}={parts[3]}"
    return f"!({condition})"
