"""Which variables an address can point into."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from warpsafe.ir import Address, Function, Op, Register, SizeOf, Type, Value, Variable
from warpsafe.ir.ops import ACCESSES, COMPARISONS, WRITES

MOST_EXACT_DEPTH = 8  # further down a linked list, an address may lead wherever any does


class Provenance:
    """Ignores order, and treats all memory as one register, so it may name too many variables but never too few.

    Names that the launch binds to one allocation count as one variable, their home.
    """

    def __init__(self, function: Function) -> None:
        memory = Register(Type.I64)
        self._homes = function.aliasing.homes
        held = function.aliasing.held
        flows: defaultdict[Register, list[Register]] = defaultdict(list)
        self._targets: defaultdict[Register, set[Variable]] = defaultdict(set)
        mentioned: dict[Variable, None] = {}
        reads: defaultdict[Value, list[Register]] = defaultdict(list)  # by their addresses
        for instruction in function.instructions():
            op, args, result = instruction.op, instruction.args, instruction.result
            mentioned.update((arg.variable, None) for arg in args if isinstance(arg, Address | SizeOf))
            edges: list[tuple[Value, Register]] = [(arg, memory) for arg in args[1:]] if op in WRITES else []
            if result and op not in COMPARISONS:
                if op in ACCESSES:
                    sources: Sequence[Value] = (memory,)
                elif op in (Op.OFFSET, Op.LEND):
                    sources = args[:1]
                else:
                    sources = args
                edges += [(source, result) for source in sources]
            if held and result and op in ACCESSES:
                reads[args[0]].append(result)
            for source, sink in edges:
                if isinstance(source, Address):
                    self._targets[sink].add(source.variable)
                elif isinstance(source, Register):
                    flows[source].append(sink)

        # What a read finds may be an address that the launch put there, which may lead to more of them.
        self._spread(list(self._targets), flows)
        for depth in count():
            if depth == MOST_EXACT_DEPTH:
                held = dict.fromkeys(held, tuple({pointee for each in held.values() for pointee in each}))
            if not (grown := [result for address in reads for result in self._follow(address, reads[address], held)]):
                break
            self._spread(grown, flows)
        for address in (each.args[0] for each in function.instructions() if held and each.op in ACCESSES):
            mentioned.update(dict.fromkeys(sorted(self.names(address) - mentioned.keys(), key=lambda each: each.name)))
        self.variables = list(dict.fromkeys(map(self.home, mentioned)))

    def of(self, address: Value) -> frozenset[Variable]:
        """Empty for an address that the kernel made up, which is a fault wherever it points."""
        return frozenset(map(self.home, self.names(address))) if self._homes else self.names(address)

    def names(self, address: Value) -> frozenset[Variable]:
        """The variables from which it may be derived, each under its own name."""
        if isinstance(address, Address):
            return frozenset([address.variable])
        return frozenset(self._targets[address] if isinstance(address, Register) else ())

    def home(self, variable: Variable) -> Variable:
        return self._homes.get(variable, variable)

    def _spread(self, pending: list[Register], flows: defaultdict[Register, list[Register]]) -> None:
        while pending:
            source = pending.pop()
            for sink in flows[source]:
                if not self._targets[source] <= self._targets[sink]:
                    self._targets[sink] |= self._targets[source]
                    pending.append(sink)

    def _follow(
        self, address: Value, results: list[Register], held: Mapping[Variable, Sequence[Variable]]
    ) -> list[Register]:
        """Gives the results that gain a target."""
        distinct = {id(held[holder]): held[holder] for holder in self.of(address) if holder in held}
        found = {pointee for pointees in distinct.values() for pointee in pointees}
        grown = [result for result in results if not found <= self._targets[result]]
        for result in grown:
            self._targets[result] |= found
        return grown
