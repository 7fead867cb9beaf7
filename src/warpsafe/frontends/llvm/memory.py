"""Loads and stores that touch the bytes that the source names, and no others.

For `p->x = 1` clang loads the whole vector, replaces one component and stores it all; for `(*p)[i]` it loads it all
and picks one. Read as written, two lanes that own different components would race.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpsafe.classes import dataclass
from warpsafe.frontends.llvm.arithmetic import UNDEFINED
from warpsafe.frontends.llvm.copies import alignment
from warpsafe.frontends.llvm.syntax import Statement
from warpsafe.frontends.llvm.types import Scalar, Vector, scalars
from warpsafe.ir import Access, Address, Block, Builder, Constant, Op, Space, Value
from warpsafe.ir.builder import PLAIN

# After one of these, memory may no longer hold what was loaded.
EFFECTS = {Op.STORE, Op.UPDATE, Op.CAS, Op.FENCE, Op.BARRIER, Op.SUBGROUP_BARRIER, Op.CALL}
MAX_LOOK_BACK = 256  # instructions


@dataclass
class LoadedVector:
    address: Value
    components: Sequence[Value]
    access: Access
    block: Block
    end: int  # how many instructions the block had after the load
    patch: tuple[Sequence[Value], Value, Value] | None = None  # a changed copy, with the index and its new element


class MemoryLowering:
    def __init__(self, builder: Builder, volatile: Access, qualified: Mapping[int, Access]) -> None:
        self._builder = builder
        self._volatile = volatile
        self._qualified = qualified
        self._by_address: dict[Value, LoadedVector] = {}
        self._by_first_component: dict[Value, LoadedVector] = {}

    def load(self, statement: Statement, address: Value) -> Sequence[Value]:
        builder, type = self._builder, statement.type
        access = replace(self._access(statement), incidental=not isinstance(type, Scalar))
        values: list[Value] = []
        for offset, scalar in scalars(type):
            access = replace(access, align=alignment(scalar, statement.aligns[0], offset))
            values.append(builder.load(scalar, builder.offset(address, offset), access))
        if isinstance(type, Vector):
            access = replace(access, align=alignment(type.element.type, statement.aligns[0], type.element.size))
            loaded = LoadedVector(address, values, access, builder.block, len(builder.block.instructions))
            self._by_address[address] = self._by_first_component[values[0]] = loaded
        return values

    def store(self, statement: Statement, values: Sequence[Value], address: Value) -> None:
        builder = self._builder
        loaded = self._if_still_in_memory(self._by_address.get(address))
        if loaded and loaded.patch and loaded.patch[0] is values:
            _, index, element = loaded.patch
            access = replace(loaded.access, incidental=False)
            builder.store(self._component(loaded, index), element, access)
            return
        # `v = v` is a store of everything.
        kept = loaded.components if loaded and loaded.components is not values else ()
        type = statement.operands[0].type
        is_pointer = isinstance(type, Scalar) and type.address_space is not None
        whole = replace(
            self._access(statement),
            holds_address=is_pointer and bool(builder.position.line),
            incidental=not isinstance(type, Scalar),
        )
        for number, (offset, scalar) in enumerate(scalars(type)):
            value = values[number]
            if value is not UNDEFINED[scalar] and value not in kept[number : number + 1]:
                access = replace(whole, align=alignment(scalar, statement.aligns[0], offset))
                builder.store(builder.offset(address, offset), value, access)

    def extract(self, vector: Sequence[Value], index: Value) -> Value | None:
        """Reads one component afresh, where the index is not a constant and the vector was just loaded."""
        loaded = self._indexed(vector, index)
        return self._builder.load(vector[0].type, self._component(loaded, index), loaded.access) if loaded else None

    def note_insertion(self, vector: Sequence[Value], element: Value, index: Value, result: Sequence[Value]) -> None:
        if loaded := self._indexed(vector, index):
            loaded.patch = (result, index, element)

    def _access(self, statement: Statement) -> Access:
        pointer = statement.operands[-1].type
        if isinstance(pointer, Scalar) and (access := self._qualified.get(pointer.address_space or 0)):
            return access
        return self._volatile if "volatile" in statement.flags else PLAIN

    def _indexed(self, vector: Sequence[Value], index: Value) -> LoadedVector | None:
        loaded = self._by_first_component.get(vector[0])
        if isinstance(index, Constant) or not loaded or list(vector) != loaded.components[: len(vector)]:
            return None
        # Choosing among a private vector's components lets it stay in registers.
        if isinstance(loaded.address, Address) and loaded.address.variable.space is Space.PRIVATE:
            return None
        return self._if_still_in_memory(loaded)

    def _component(self, loaded: LoadedVector, index: Value) -> Value:
        return self._builder.offset(loaded.address, index, loaded.components[0].type.size)

    def _if_still_in_memory(self, loaded: LoadedVector | None) -> LoadedVector | None:
        block = self._builder.block
        if not loaded or loaded.block is not block or len(block.instructions) > loaded.end + MAX_LOOK_BACK:
            return None
        return None if any(later.op in EFFECTS for later in block.instructions[loaded.end :]) else loaded
