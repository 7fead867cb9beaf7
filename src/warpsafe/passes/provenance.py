"""Which variables an address can point into."""

from collections import defaultdict

from warpsafe.ir import Address, Function, Op, Register, SizeOf, Type, Value, Variable
from warpsafe.ir.ops import ACCESSES, COMPARISONS, WRITES


class Provenance:
    """Ignores order, and treats all memory as one register, so it may name too many variables but never too few."""

    def __init__(self, function: Function) -> None:
        memory = Register(Type.I64)
        flows: defaultdict[Register, list[Register]] = defaultdict(list)
        self._targets: defaultdict[Register, set[Variable]] = defaultdict(set)
        mentioned: dict[Variable, None] = {}
        for instruction in function.instructions():
            op, args, result = instruction.op, instruction.args, instruction.result
            mentioned.update((arg.variable, None) for arg in args if isinstance(arg, Address | SizeOf))
            edges: list[tuple[Value, Register]] = [(arg, memory) for arg in args[1:]] if op in WRITES else []
            if result and op not in COMPARISONS:
                sources = (memory,) if op in ACCESSES else args[:1] if op is Op.OFFSET else args
                edges += [(source, result) for source in sources]
            for source, sink in edges:
                if isinstance(source, Address):
                    self._targets[sink].add(source.variable)
                elif isinstance(source, Register):
                    flows[source].append(sink)
        self.variables = list(mentioned)

        pending = list(self._targets)
        while pending:
            source = pending.pop()
            for sink in flows[source]:
                if not self._targets[source] <= self._targets[sink]:
                    self._targets[sink] |= self._targets[source]
                    pending.append(sink)

    def of(self, address: Value) -> frozenset[Variable]:
        """Empty for an address that the kernel made up, which is a fault wherever it points."""
        if isinstance(address, Address):
            return frozenset([address.variable])
        return frozenset(self._targets[address] if isinstance(address, Register) else ())
