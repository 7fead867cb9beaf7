"""A fault with what is needed to describe it: the kernel, the target, and names for its parties."""

import re
from typing import NamedTuple

from warpsafe import include
from warpsafe.classes import dataclass
from warpsafe.frontends.languages.ptx import DIALECTS
from warpsafe.frontends.languages.wording import Dialect, MemoryWording
from warpsafe.ir import Kernel, Position
from warpsafe.judge import Fault, Lane, Mark, Premise, Role
from warpsafe.report.dialects import dialect_of
from warpsafe.search.forms import forms_of
from warpsafe.targets import Traits


class Wording(NamedTuple):
    message: str
    fix: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scene:
    fault: Fault
    kernel: Kernel
    traits: Traits

    def marks(self, *roles: Role) -> list[Mark]:
        return [mark for mark in self.fault.marks if mark.role in roles]

    def rests_on(self, premise: Premise) -> bool:
        return premise in self.fault.premises

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.kernel)

    def who(self, lane: Lane | None) -> str:
        if lane is None:
            return "a lane"
        if shaded := lane.fragment:
            return f"{'helper' if shaded.is_helper else 'fragment'} ({shaded.x}, {shaded.y}) of layer {shaded.layer}"
        lanes = [mark.lane for mark in self.fault.marks] + [step.lane for step in self.fault.trace]
        with_group = any(other and other.group for other in lanes)
        return f"lane {lane.index} of group {lane.group}" if with_group else f"lane {lane.index}"

    def where(self, position: Position) -> str:
        same_file = all(mark.position.file == position.file for mark in self.fault.marks)
        return f"line {position.line}" if same_file else str(position)

    @property
    def place(self) -> str:
        """The memory that the fault is about, in the source's names; empty if it has no name."""
        marks = self.marks(Role.POLLS) + list(self.fault.marks)
        return next((mark.place for mark in marks if mark.place), "")

    @property
    def word(self) -> str:
        return f"`{self.place}`" if self.place else "a word of memory"

    @property
    def verb(self) -> str:
        return {Role.WRITES: "writes", Role.UPDATES: "updates"}.get(self.fault.marks[0].role, "reads")

    @property
    def access(self) -> str:
        return f"{self.who(self.fault.marks[0].lane)} {self.verb} {self.word}"

    @property
    def detail(self) -> tuple[str, ...]:
        """As a note, if there is one; and so is `found_at`."""
        return (self.fault.detail,) if self.fault.detail else ()

    @property
    def found_at(self) -> tuple[str, ...]:
        size = self.fault.subgroup_size
        return (f"found on {self.traits.name}, with subgroups of {size}",) if size else ()

    @property
    def variable(self) -> str:
        name = self.place.rpartition("[")[0] if self.place.endswith("]") else self.place
        return f"`{name}`" if name else "this memory"

    @property
    def is_coherent(self) -> bool:
        """Whether the raced memory is already declared so that fences can carry it."""
        name = self.place.partition("[")[0]
        return any(
            usage.is_coherent
            for usage in forms_of(self.kernel).program().usages
            if name in (usage.variable.name, *(member.name for member in usage.variable.members))
        )

    @property
    def memory(self) -> MemoryWording:
        return self.dialect.memory(self.fault.space)

    @property
    def atomic_read(self) -> str:
        place = self.place or "word"
        address = place.removesuffix("[0]") if place.endswith("[0]") else f"&{place}"
        return f"`{self.memory.read.format(place=place, address=address, variable=place.partition('[')[0])}`"

    @property
    def barrier(self) -> str:
        return f"`{self.memory.barrier}`"

    def offer(self, *primitives: str) -> str:
        """A sentence to end a fix with, of those phrases whose primitives the kernel's language has."""
        language = "" if self.kernel.dialect in DIALECTS else self.kernel.language.value
        named = {phrase: re.findall(include.PUBLIC_NAME, phrase) for phrase in primitives}
        offered = [phrase for phrase, names in named.items() if include.names(language).issuperset(names)]
        line = include.line(language, *(name for phrase in offered for name in named[phrase]))
        return f". `{line}` has {', and '.join(offered)}" if offered else ""

    def translate(self, text: str) -> str:
        """Leaves the fault's detail alone, since it may quote the user."""
        detail = self.fault.detail
        return detail.join(map(self.dialect.translate, text.split(detail) if detail else [text]))
