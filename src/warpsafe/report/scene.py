"""A fault with what is needed to describe it: the kernel's language, the target, and names for its parties."""

from dataclasses import dataclass
from typing import NamedTuple

from warpsafe.ir import Language, Position, Space
from warpsafe.search.outcome import Fault, Lane, Mark, Premise, Role
from warpsafe.targets import Traits

OPENCL_FLAGS = {Space.SHARED: "CLK_LOCAL_MEM_FENCE", Space.IMAGE: "CLK_IMAGE_MEM_FENCE"}
GLSL_FENCES = {Space.SHARED: "memoryBarrierShared()", Space.IMAGE: "memoryBarrierImage()"}


class Wording(NamedTuple):
    message: str
    fix: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scene:
    fault: Fault
    language: Language
    traits: Traits

    def marks(self, *roles: Role) -> list[Mark]:
        return [mark for mark in self.fault.marks if mark.role in roles]

    def rests_on(self, premise: Premise) -> bool:
        return premise in self.fault.premises

    def spell(self, *, opencl: str, glsl: str) -> str:
        return glsl if self.language is Language.GLSL else opencl

    def who(self, lane: Lane | None) -> str:
        if lane is None:
            return "a lane"
        lanes = [mark.lane for mark in self.fault.marks] + [step.lane for step in self.fault.trace]
        return name_lane(lane.group, lane.index, with_group=any(other and other.group for other in lanes))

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
    def variable(self) -> str:
        return f"`{self.place.partition('[')[0]}`" if self.place else "this memory"

    @property
    def pointer(self) -> str:
        """`place` as the first argument of an atomic."""
        place = self.place or "word"
        address = place.removesuffix("[0]") if place.endswith("[0]") else f"&{place}"
        return self.spell(opencl=address, glsl=place)

    @property
    def atomic_read(self) -> str:
        if self.language is Language.GLSL and self.fault.space is Space.IMAGE:
            return f"`imageAtomicOr({self.place.partition('[')[0]}, texel, 0)`"
        return self.spell(opencl=f"`atomic_or({self.pointer}, 0)`", glsl=f"`atomicOr({self.pointer}, 0)`")

    @property
    def memory(self) -> str:
        if self.fault.space is Space.SHARED:
            return self.spell(opencl="local memory", glsl="shared memory")
        if self.fault.space is Space.IMAGE:
            return "image memory"
        return self.spell(opencl="global memory", glsl="buffer memory")

    @property
    def flag(self) -> str:
        return OPENCL_FLAGS.get(self.fault.space, "CLK_GLOBAL_MEM_FENCE")

    @property
    def barrier(self) -> str:
        """A barrier that orders the fault's memory."""
        glsl = "`barrier()`" if self.fault.space is Space.SHARED else f"`{self._glsl_fence}; barrier();`"
        return self.spell(opencl=f"`barrier({self.flag})`", glsl=glsl)

    @property
    def fence(self) -> str:
        """A fence that orders the fault's memory for everyone who can reach it."""
        device = f"`atomic_work_item_fence({self.flag}, memory_order_acq_rel, memory_scope_device)`"
        opencl = f"`mem_fence({self.flag})`" if self.fault.space is Space.SHARED else device
        return self.spell(opencl=opencl, glsl=f"`{self._glsl_fence}`")

    @property
    def _glsl_fence(self) -> str:
        return GLSL_FENCES.get(self.fault.space, "memoryBarrierBuffer()")


def name_lane(group: int, index: int, *, with_group: bool) -> str:
    return f"lane {index} of group {group}" if with_group else f"lane {index}"
