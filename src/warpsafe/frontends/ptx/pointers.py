"""PTX has no pointers, only integers of 64 bits. This finds out what a kernel uses as one, and of what type.

The answers choose how the arguments are given. They need not be complete: an address that is passed as a plain number
is still followed, as one in a buffer is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from warpsafe.ir import Address, Call, Constant, Function, Instruction, Op, Register, Space, Type, Value, Variable
from warpsafe.ir.ops import ACCESSES

# The operands of each operation that may be the pointer which its result is made from.
CARRYING = {
    **dict.fromkeys((Op.MOVE, Op.OFFSET, Op.SUB, Op.SHUFFLE), slice(0, 1)),
    **dict.fromkeys((Op.ADD, Op.AND, Op.OR, Op.XOR), slice(0, 2)),
    Op.SELECT: slice(1, 3),
    Op.CALL: slice(0, 1),  # a conversion between address spaces
}
UNSIGNED = (Op.ULT, Op.ULE, Op.UDIV, Op.UREM, Op.UMIN, Op.UMAX, Op.U2F)
SIGNED = (Op.SLT, Op.SLE, Op.SDIV, Op.SREM, Op.SMIN, Op.SMAX, Op.S2F, Op.SEXT)


class UseDefGraph:
    """Where each register is assigned and used, in any order."""

    def __init__(self, function: Function) -> None:
        self.instructions = list(function.instructions())
        self.assignments: defaultdict[Value, list[Instruction]] = defaultdict(list)
        self.uses: defaultdict[Value, list[Instruction]] = defaultdict(list)
        for instruction in self.instructions:
            if result := result_of(instruction):
                self.assignments[result].append(instruction)
            for arg in instruction.args:
                if not isinstance(arg, Constant):
                    self.uses[arg].append(instruction)

    def only(self, value: Value) -> Instruction | None:
        assignments = self.assignments.get(value, ())
        return assignments[0] if len(assignments) == 1 else None


def result_of(instruction: Instruction) -> Register | None:
    """The only calls are those of the machine, which have one result."""
    return instruction.detail.results[0] if isinstance(instruction.detail, Call) else instruction.result


def closure(start: Iterable[Value], following: Callable[[Value], Iterable[Value]]) -> set[Value]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(following(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def settle_addresses(function: Function) -> None:
    """Puts the address in the place of each register that only ever holds one, as the stack pointer does."""
    graph = UseDefGraph(function)
    known: dict[Value, Value] = {}
    for instruction in graph.instructions:
        instruction.args = args = tuple(known.get(arg, arg) for arg in instruction.args)
        if not (instruction.result and args and isinstance(args[0], Address) and graph.only(instruction.result)):
            continue
        if instruction.op is Op.MOVE and instruction.result.type is Type.I64:
            known[instruction.result] = args[0]
        elif instruction.op in (Op.ADD, Op.OFFSET) and all(isinstance(arg, Constant) for arg in args[1:]):
            distance, stride = (*(arg.signed for arg in args if isinstance(arg, Constant)), 1)[:2]
            known[instruction.result] = Address(args[0].variable, args[0].offset + distance * stride)
    for instruction in graph.instructions:  # blocks are not in the order in which they run
        instruction.args = tuple(known.get(arg, arg) for arg in instruction.args)


class Usage:
    """`declared` are values that the code calls pointers: operands of `cvta.to.global`, and words of parameters.

    A word of private memory at a fixed place counts as a register, since unoptimized code keeps everything there.
    """

    def __init__(self, function: Function, declared: Sequence[Value], declared_words: Iterable[Address]) -> None:
        self._graph = graph = UseDefGraph(function)
        self.words: dict[Address, str] = dict.fromkeys(declared_words, "")  # that hold pointers, with their NumPy types
        self.elements: dict[Variable, str] = {}  # the NumPy type of each variable that is accessed
        accesses = [each for each in graph.instructions if each.op in ACCESSES and not each.forgotten]
        self._loads = [each for each in accesses if each.result and isinstance(each.args[0], Address)]
        found = [each.result for each in accesses if each.result and each.result.type is Type.I64 and not _cell(each)]
        addresses = [value for value in graph.uses if isinstance(value, Address)]
        self._possible = closure([*found, *addresses], self._carried_to)
        marked = [each.result for each in self._loads if each.result and each.args[0] in self.words]
        self._certain = closure([*declared, *marked, *addresses], self._carried_to)
        self._floats = closure((each for each in graph.assignments if each.type.is_float), self._copies)
        self._seen: set[Value] = set()
        for access in accesses:
            self._trace(access.args[0], self.dtype(access.result or access.args[1]))
        for value in declared:
            self._trace(value, "")

    def fields(self, variable: Variable) -> dict[int, str]:
        """By offset: the NumPy types of the numbers that are read from fixed places in it. They do not overlap."""
        loads = [
            (address.offset, each.result)
            for each in self._loads
            if each.result and isinstance(address := each.args[0], Address) and address.variable is variable
        ]
        fields = {}
        end = 0
        for offset, result in sorted(loads, key=lambda load: (load[0], -load[1].type.size)):
            if end <= offset <= (variable.size or 0) - result.type.size:
                fields[offset], end = self.dtype(result, is_scalar=True), offset + result.type.size
        return fields

    def dtype(self, value: Value, *, is_scalar: bool = False) -> str:
        """PTX calls most integers unsigned, so that is believed only of a scalar that is used as one."""
        bits = max(value.type.bits, 8)
        if value.type.is_float or (value in self._floats and bits > 8):
            return f"float{bits}"
        copies = closure([value], self._copies) if is_scalar else ()
        ops = {use.op for each in copies for use in self._graph.uses.get(each, ())}
        is_unsigned = (bits == 8 or not ops.isdisjoint(UNSIGNED)) and ops.isdisjoint(SIGNED)
        return f"uint{bits}" if is_unsigned else f"int{bits}"

    def _copies(self, value: Value) -> Iterator[Value]:
        for each in (*self._graph.uses.get(value, ()), *self._graph.assignments.get(value, ())):
            if each.op in (Op.MOVE, Op.SELECT) and each.result and each.result.type.bits == value.type.bits:
                yield from (x for x in (each.result, *each.args[CARRYING[each.op]]) if isinstance(x, Register))

    def _carried_to(self, value: Value) -> Iterator[Value]:
        for use in self._graph.uses.get(value, ()):
            if use.op is Op.STORE and use.args[1] == value and (cell := _cell(use)):
                yield from (load.result for load in self._graph.uses[cell] if load.op is Op.LOAD and load.result)
            elif result := result_of(use):
                is_carried = value in use.args[CARRYING.get(use.op, slice(0))]
                is_widened = use.op is Op.ZEXT and (value.type is Type.I32 or self._is_windowed(value))
                if is_carried or is_widened:
                    yield result

    def _is_windowed(self, value: Value) -> bool:
        """Of all addresses, only those of shared memory survive in 32 bits."""
        made = self._graph.only(value)
        return made is not None and made.op is Op.CALL

    def _trace(self, address: Value, dtype: str) -> None:
        """Goes back from an address to what it starts from."""
        pending = [address]
        while pending:
            value = pending.pop()
            if isinstance(value, Address) and dtype:
                self.elements.setdefault(value.variable, dtype)
            elif value not in self._seen:
                self._seen.add(value)
                for each in self._graph.assignments.get(value, ()):
                    pending += self._bases(each, dtype)

    def _bases(self, made: Instruction, dtype: str) -> Sequence[Value]:
        if made.op is Op.LOAD and (cell := _cell(made)):
            return [use.args[1] for use in self._graph.uses[cell] if use.op is Op.STORE and use.args[0] == cell]
        if made.op is Op.LOAD and isinstance(word := made.args[0], Address) and made.result:
            if made.result.type is Type.I64 and not self.words.get(word):
                self.words[word] = dtype
            return ()
        operands = made.args if made.op is Op.ZEXT else made.args[CARRYING.get(made.op, slice(0))]
        possible = [arg for arg in operands if arg in self._possible]
        if made.op is Op.SUB and made.args[1] in self._possible and made.args[0] not in self._certain:
            return ()  # it may be a distance
        if len(possible) == 2 and made.op is not Op.SELECT:
            certain = [arg for arg in possible if arg in self._certain]
            return certain if len(certain) == 1 else ()
        return possible


def _cell(access: Instruction) -> Address | None:
    address = access.args[0]
    return address if isinstance(address, Address) and address.variable.space is Space.PRIVATE else None
