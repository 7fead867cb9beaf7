"""What CUDA gives a kernel: its built-in variables, dynamic shared memory, and functions without a body."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpsafe.frontends.cuda import intrinsics, libm, library, ordered_atomics
from warpsafe.frontends.cuda.assembly import InlineAssembler, Scopes
from warpsafe.frontends.cuda.heap import DeviceHeap
from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.llvm.builtin import Invoke
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.ir import Address, Builder, Function, Space, Value, Variable

SPACES = {0: Space.GLOBAL, 1: Space.GLOBAL, 3: Space.SHARED, 4: Space.CONSTANT}
VARIABLES = {
    **{
        f"@{name}": [f"%{register}.{axis}" for axis in "xyz"]
        for name, register in {"threadIdx": "tid", "blockDim": "ntid", "blockIdx": "ctaid", "gridDim": "nctaid"}.items()
    },
    "@warpSize": ["WARP_SZ"],
}
TILE_BARRIER = re.compile(r"(ld|atom|red)_\w+_cta")  # in cooperative_groups/details/sync.h
REFUSED = {
    "aligned allocation on the device": re.compile(
        r"_Z(n[wa]m|d[la]Pvm?)St11align_val_t\w*|__nv_aligned_device_malloc\w*"
    ),
    "a 128-bit atomic": re.compile(r"__u128Atomic\w+"),
    "a call of the runtime from the device": re.compile(r"(__)?cuda(?!GraphSetConditional$)[A-Z]\w+"),
}


class Builtins:
    """The builtins of one kernel. `start` writes at its top."""

    spaces: Mapping[int, Space] = SPACES
    wraps_shifts = False

    def __init__(self, start: Builder) -> None:
        self.machine = PtxMachine(start)
        self.heap = DeviceHeap(start)
        self._start = start
        self._scopes: defaultdict[Function, Scopes] = defaultdict(Scopes)

    def call_library(self, call: BuiltinCall, invoke: Invoke) -> Sequence[Value]:
        return library.call_library(call, invoke)

    def admit(self, name: str) -> None:
        for feature, names in REFUSED.items():
            if names.fullmatch(name):
                raise UnsupportedError(feature)

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        builder = call.builder
        if assembly := call.assembly:
            if builder.position is LIBRARY and TILE_BARRIER.fullmatch(builder.function.name):
                call = replace(call, args=[[self.machine.tile_barrier(builder, call.scalars[0])], *call.args[1:]])
            return InlineAssembler(call, self.machine, self._scopes[builder.function]).lower(assembly)
        values = intrinsics.lower(call, self.machine)
        if values is None:
            values = ordered_atomics.lower(call)
        if values is None:
            values = self.heap.lower(call)
        return libm.lower(call) if values is None else values

    def variable(self, symbol: str) -> Variable | None:
        """threadIdx and its kin are objects, which code may copy or refer to. They end up in registers."""
        if symbol not in VARIABLES:
            return None
        variable = Variable(symbol[1:], Space.PRIVATE, 4 * len(VARIABLES[symbol]))
        for index, register in enumerate(VARIABLES[symbol]):
            self._start.store(Address(variable, 4 * index), self.machine.special_register(self._start, register))
        return variable
