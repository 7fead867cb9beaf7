"""The kernels and variables that a program's files register as it starts, by the addresses of their host twins."""

from collections.abc import Hashable
from dataclasses import field

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.hosts.consumer import Consumer
from warpsafe.hosts.cuda.heap import Allocation, Home, RuntimeHeap
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.hosts.dispatch import HostModule
from warpsafe.ir import Position, Variable


@dataclass(eq=False)
class KernelEntry:
    module: HostModule
    symbol: str
    most_dynamic_shared: int | None = None  # where the program has set it
    may_have_large_clusters: bool = False
    asked_sizes: set[int] = field(default_factory=set)  # of the blocks whose occupancy the program has asked for


class Registry:
    def __init__(self, heap: RuntimeHeap, consumer: Consumer, managed: range) -> None:
        """A variable whose host twin lies in `managed` is that twin."""
        self._heap = heap
        self._consumer = consumer
        self._managed = managed
        self._entries: dict[int, KernelEntry] = {}
        self._symbols: dict[int, tuple[HostModule, str]] = {}
        self._storage: dict[Hashable, Allocation] = {}

    def add_kernel(self, twin: int, module: HostModule, symbol: str) -> None:
        self._entries.setdefault(twin, KernelEntry(module, symbol))

    def add_variable(self, twin: int, module: HostModule, symbol: str) -> None:
        self._symbols[twin] = module, symbol
        if twin in self._managed:
            self.add_managed(module, symbol, twin)

    def add_managed(self, module: HostModule, symbol: str, twin: int | None = None) -> int:
        """Its address in the program's memory."""
        if not (variable := self._consumer.library.variable(module, symbol)):
            raise InputError(f"{module.file} has no code for its managed variable `{symbol}`")
        size = variable.size or 0
        site = _declaration(module, variable)
        if twin:
            made = self._heap.adopt(Allocation(twin, size, Home.MANAGED, site))
        else:
            made = self._heap.allocate(size, Home.MANAGED, site)
        self._storage[_key(module, variable)] = _initialized(self._heap, made, variable)
        self._symbols[made.address] = module, symbol
        return made.address

    def entry(self, twin: int) -> KernelEntry:
        if twin not in self._entries:
            raise CudaError("InvalidDeviceFunction", "it is given no `__global__` function")
        return self._entries[twin]

    def symbol(self, twin: int) -> Allocation:
        known = self._symbols.get(twin)
        if not known or not (variable := self._consumer.library.variable(*known)):
            raise CudaError("InvalidSymbol", "it is given no `__device__` or `__constant__` variable")
        return self.storage(known[0], variable)

    def storage(self, module: HostModule, variable: Variable) -> Allocation:
        """It is made when it is first used, also after the device has been reset."""
        key = _key(module, variable)
        known = self._storage.get(key)
        if not known or known.freed_at:
            made = self._heap.allocate(variable.size or 0, Home.VARIABLE, _declaration(module, variable))
            self._storage[key] = _initialized(self._heap, made, variable)
        return self._storage[key]

    def is_managed_variable(self, address: int) -> bool:
        return address in self._symbols


def _key(module: HostModule, variable: Variable) -> Hashable:
    """Each kernel is read with variables of its own."""
    return module, variable.name, _declaration(module, variable), variable.size


def _declaration(module: HostModule, variable: Variable) -> Position:
    """PTX does not say where its variables are declared."""
    return variable.position if variable.position and module.language == "cuda" else Position("", 0)


def _initialized(heap: RuntimeHeap, allocation: Allocation, variable: Variable) -> Allocation:
    heap.write(allocation, 0, np.frombuffer(variable.initial or b"", np.uint8))
    allocation.written = None
    return allocation
