"""The alignment that an access needs, where its address is cast from that of a variable or a member.

There clang states the alignment of what was declared, and not that of the type that the source accesses.
"""

from collections.abc import Sequence

from warpsafe.frontends.llvm.debug import DebugInfo
from warpsafe.frontends.llvm.indices import Indices
from warpsafe.frontends.llvm.syntax import Operand, Statement
from warpsafe.frontends.llvm.types import LlvmType
from warpsafe.ir import Breach, Builder, Rule, UncheckedRule, Value


class Casts:
    def __init__(self, builder: Builder, indices: Indices, debug: DebugInfo) -> None:
        self._builder = builder
        self._indices = indices
        self._debug = debug

    def of_access(self, address: Operand, type: LlvmType, stated: int) -> int:
        """Of a load or store."""
        is_cast = (
            stated < type.align and self._indices.is_declared(address) and self._indices.is_cast(address, type.size)
        )
        return type.align if is_cast else stated

    def of_assignment(self, statement: Statement, pointers: Sequence[Value], size: int) -> int:
        """Of a struct's, which is a copy that does not name its type."""
        indices = self._indices
        sides = list(zip(statement.operands[1:3], statement.aligns, pointers, strict=False))
        if not any(indices.is_declared(address) for address, _, _ in sides):
            return min(statement.aligns)
        typed = [align for address, align, _ in sides if not indices.is_declared(address)]
        uncast = [align for address, align, _ in sides if not indices.is_cast(address, size)]
        candidates = self._debug.cast_alignments(size)
        if len(uncast) == len(sides):
            needed = min(uncast)
        else:
            structs = [struct for address, _, _ in sides if (struct := indices.struct_at(address, size))]
            known = [min(candidates), min(statement.aligns), *map(self._debug.declared_alignment, structs)]
            needed = min(typed, default=max(known))
        most = min(typed, default=max(candidates))
        for _, align, pointer in sides:
            if max(align, needed) < most:
                self._builder.require_aligned(pointer, most, UncheckedRule.ALIGNED_CASTS.breach)
        return needed

    def check_member(self, address: Operand) -> None:
        """As in `((float4 *)&numbers[1])->y`."""
        for start, type in self._indices.cast_structs(address):
            if (align := self._debug.declared_alignment(type)) > 1:
                clause = f"uses a member of a struct that starts {{}} bytes past a multiple of {align}"
                self._builder.require_aligned(start, align, Breach(Rule.ALIGNMENT, clause))
