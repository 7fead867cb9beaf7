"""`malloc` and `free` on the device, and `new` and `delete`.

The heap is one variable, with a gap after each block. A second one holds the state of each of its bytes, and every
access of a kernel that allocates asks it first. `free` writes the whole block, so it races with a use that nothing
orders before it. A block is used again only by the thread that freed it, for its next request of that size.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.ir import (
    Access,
    Address,
    Breach,
    Builder,
    Call,
    Constant,
    Function,
    Instruction,
    Member,
    Op,
    Register,
    Rule,
    Space,
    Type,
    Undefined,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES

ALLOCATES = re.compile(r"malloc|_Zn[wa]m")
FREES = re.compile(r"free|_Zd[la]Pvm?")
SIZE = 16 << 20  # twice CUDA's default, since the gaps take room
GAP = 16  # also the alignment
EACH_BYTE = 0x0101010101010101
BOOKKEEPING = Access(atomic=True)
NULL = Constant(Type.I64, 0)

OUTSIDE = Breach(Rule.ACCESS, "accesses the heap outside every block that `malloc` or `new` has given")
AFTER_FREE = Breach(Rule.ACCESS, "accesses a block of the heap after it was freed")
BAD_FREE = Breach(Rule.ACCESS, "frees what is no block from `malloc` or `new`, or a block that was freed before")
UNWRITTEN = Undefined("reads memory from `malloc` or `new` that has no value yet")


class ByteState(IntEnum):
    UNUSED = 0
    UNWRITTEN = 1
    WRITTEN = 2
    FREED = 3


class DeviceHeap:
    """Of one kernel. `start` writes at its top."""

    def __init__(self, start: Builder) -> None:
        self._start = start
        self.memory = Variable("heap", Space.GLOBAL, SIZE, (Member("heap", "uint8", size=SIZE, stride=1),))
        self._states = Address(Variable("the heap's states", Space.GLOBAL, SIZE + GAP, checked=False))
        # At the start of each live block, one more than its size.
        self._sizes = Address(Variable("the heap's blocks", Space.GLOBAL, SIZE // GAP * 4, checked=False))
        self._used = Address(Variable("the heap's end", Space.GLOBAL, 4, checked=False))
        self._last_freed = Address(Variable("the last freed block", Space.PRIVATE, 16))  # its offset and size
        self._functions: dict[object, Function] = {}

    def __bool__(self) -> bool:
        return bool(self._functions)

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        allocates = ALLOCATES.fullmatch(call.name)
        if call.signature or not (allocates or FREES.fullmatch(call.name)):
            return None
        write = self._allocate if allocates else self._free
        if not self:
            self._start.store(self._last_freed, NULL)
            self._start.store(self._start.offset(self._last_freed, 8), NULL)
        return call.builder.call(self._function(write.__name__, write), call.args[0], call.result)

    def watch(self, functions: Iterable[Function]) -> None:
        """Puts the check before each access that may be to the heap."""
        if not self:
            return
        for function in functions:
            for block in function.blocks:
                block.instructions = [new for old in block.instructions for new in self._watched(old)]

    def _watched(self, access: Instruction) -> Iterator[Instruction]:
        if access.op not in ACCESSES or not isinstance(address := access.args[0], Register):
            yield access
            return
        type = (access.result or access.args[1]).type
        writes = access.op is not Op.LOAD
        check = self._function((type.size, writes), lambda builder, at: self._check(builder, at, type.size, writes))
        is_unwritten = Register(Type.BOOL)
        yield Instruction(Op.CALL, None, (address,), access.position, Call(check, (is_unwritten,)))
        yield access
        if result := access.result:
            access.result = Register(type)
            yield Instruction(Op.UNDEFINED_IF, result, (access.result, is_unwritten), access.position, UNWRITTEN)

    def _function(self, key: object, write: Callable[[Builder, Value], Sequence[Value]]) -> Function:
        if key not in self._functions:
            function = self._functions[key] = Function("the heap", [Register(Type.I64)])
            builder = Builder(function, LIBRARY)
            builder.leave(*write(builder, function.parameters[0]))
        return self._functions[key]

    def _allocate(self, builder: Builder, size: Value) -> Sequence[Value]:
        start, result = Register(Type.I64), Register(Type.I64)
        builder.assign(start, builder.load(Type.I64, self._last_freed))
        builder.assign(result, NULL)
        fits = builder.op(Op.EQ, size, builder.load(Type.I64, builder.offset(self._last_freed, 8)))
        builder.store(self._last_freed, NULL)
        with builder.when(builder.op(Op.XOR, builder.op(Op.AND, fits, builder.op(Op.NE, start, 0)), 1)):
            builder.assign(start, Constant(Type.I64, SIZE))
            has_room = builder.op(Op.ULT, builder.load(Type.I32, self._used, BOOKKEEPING), SIZE)
            with builder.when(builder.op(Op.AND, has_room, builder.op(Op.ULE, size, SIZE // 2))):
                room = builder.resize(builder.op(Op.AND, builder.op(Op.ADD, size, 2 * GAP - 1), -GAP), Type.I32)
                used = builder.emit(Op.UPDATE, Type.I32, self._used, room, detail=Access(atomic=True, combine=Op.ADD))
                builder.assign(start, builder.op(Op.ADD, builder.resize(used, Type.I64), GAP))
        with builder.when(
            builder.op(Op.AND, _is_inside(builder, start), builder.op(Op.ULE, size, _rest(builder, start)))
        ):
            builder.store(
                self._entry(builder, start), builder.resize(builder.op(Op.ADD, size, 1), Type.I32), BOOKKEEPING
            )
            _fill(builder, builder.offset(self._states, start), size, ByteState.UNWRITTEN)
            builder.assign(result, builder.offset(Address(self.memory), start))
        return [result]

    def _free(self, builder: Builder, address: Value) -> Sequence[Value]:
        start = builder.op(Op.SUB, address, Address(self.memory))
        with builder.when(builder.op(Op.NE, address, 0)):
            is_aligned = builder.op(Op.EQ, builder.op(Op.AND, start, GAP - 1), 0)
            start = builder.select(builder.op(Op.AND, is_aligned, _is_inside(builder, start)), start, NULL)
            none = Constant(Type.I32, 0)
            entry = builder.emit(Op.UPDATE, Type.I32, self._entry(builder, start), none, detail=BOOKKEEPING)
            is_block = builder.op(Op.NE, entry, 0)
            builder.require(is_block, BAD_FREE)
            with builder.when(is_block):
                size = builder.resize(builder.op(Op.SUB, entry, 1), Type.I64)
                _fill(builder, builder.offset(self._states, start), size, ByteState.FREED)
                _fill(builder, builder.offset(Address(self.memory), start), size, 0)
                builder.store(self._last_freed, start)
                builder.store(builder.offset(self._last_freed, 8), size)
        return []

    def _entry(self, builder: Builder, start: Value) -> Value:
        return builder.offset(self._sizes, builder.op(Op.UDIV, start, GAP), 4)

    def _check(self, builder: Builder, address: Value, size: int, writes: bool) -> Sequence[Value]:
        """Gives whether the memory has no value yet."""
        start = builder.op(Op.SUB, address, Address(self.memory))
        is_unwritten = Register(Type.BOOL)
        builder.assign(is_unwritten, Constant(Type.BOOL, 0))
        with builder.when(_is_inside(builder, start)):
            places = [builder.offset(builder.offset(self._states, start), index) for index in range(size)]
            for place in dict.fromkeys([places[0], places[-1]]):
                state = builder.load(Type.I8, place, BOOKKEEPING)
                builder.forbid(builder.op(Op.EQ, state, ByteState.FREED), AFTER_FREE)
                builder.forbid(builder.op(Op.EQ, state, ByteState.UNUSED), OUTSIDE)
            builder.assign(is_unwritten, builder.op(Op.EQ, state, ByteState.UNWRITTEN))
            if writes:
                fresh = Constant(Type.I8, ByteState.UNWRITTEN)
                written = Constant(Type.I8, ByteState.WRITTEN)
                for place in places:
                    with builder.when(builder.op(Op.EQ, builder.load(Type.I8, place, BOOKKEEPING), fresh)):
                        builder.store(place, written, BOOKKEEPING)
        return [is_unwritten]


def _is_inside(builder: Builder, offset: Value) -> Value:
    return builder.op(Op.ULT, offset, SIZE)


def _rest(builder: Builder, offset: Value) -> Value:
    return builder.op(Op.SUB, Constant(Type.I64, SIZE), offset)


def _fill(builder: Builder, start: Value, size: Value, byte: int) -> None:
    whole = builder.op(Op.AND, size, -8)
    with builder.count(NULL, whole, 8) as offset:
        builder.store(builder.offset(start, offset), Constant(Type.I64, byte * EACH_BYTE))
    with builder.count(whole, size) as offset:
        builder.store(builder.offset(start, offset), Constant(Type.I8, byte))
