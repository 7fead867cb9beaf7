"""Finds the lowering of each builtin function by its name. A group of them is loaded when the search comes to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.llvm.builtin import Invoke
from warpsafe.ir import Address, Builder, Constant, Function, Kernel, Op, Register, SizeOf, Space, Type, Value, Variable

if TYPE_CHECKING:
    from warpsafe.frontends.opencl.async_copies import AsyncCopies
    from warpsafe.frontends.opencl.images import Images
    from warpsafe.frontends.opencl.printing import Printer
    from warpsafe.frontends.opencl.uneven import UnevenGroups
    from warpsafe.frontends.opencl.work_groups import WorkGroups
    from warpsafe.frontends.textures import TextureSetting

SPACES = {0: Space.PRIVATE, 1: Space.GLOBAL, 2: Space.CONSTANT, 3: Space.SHARED}
NAMED_SPACES = {"__to_global": Space.GLOBAL, "__to_local": Space.SHARED, "__to_private": Space.PRIVATE}
STATELESS = (
    "work_items",
    "atomics",
    "barriers",
    "subgroups",
    "conversions",
    "dot_products",
    "vectors",
    "integers",
    "floats",
)
REFUSED = {
    "a pipe": re.compile(r"__\w*(read|write)_pipe\w*|__get_pipe_\w+|is_valid_reserve_id"),
    "device enqueue": re.compile(
        r"__enqueue_kernel\w*|__get_kernel_\w+|enqueue_marker|get_default_queue|ndrange_\dD"
        r"|(retain|release|create_user|is_valid)_event|set_user_event_status|capture_event_profiling_info"
    ),
}


class Builtins:
    """The builtins of one kernel, with the scratch memory and functions that they need."""

    spaces: Mapping[int, Space] = SPACES
    wraps_shifts = True

    def __init__(
        self, image_settings: Sequence[TextureSetting], uneven: UnevenGroups | None, printer: Printer | None
    ) -> None:
        self._uneven = uneven
        self._printer = printer
        self._image_settings = image_settings
        self._stateful: tuple[WorkGroups, AsyncCopies, Images] | None = None
        self._space_of: Function | None = None

    def admit(self, name: str) -> None:
        for feature, names in REFUSED.items():
            if names.fullmatch(name):
                raise UnsupportedError(feature)

    def lower(self, call: BuiltinCall) -> Sequence[Value] | None:
        if call.name == "printf":
            if self._printer:
                self._printer.record(call)
            return [Constant(type, 0) for type in call.result]
        if call.name in ("__warpsafe_assert", "assert") and len(call.args) == 1 and not call.result:
            call.builder.effect(Op.ASSERT, call.builder.op(Op.NE, call.args[0][0], 0))
            return []
        if call.name == "__translate_sampler_initializer":
            return call.args[0]
        if call.name in NAMED_SPACES:
            (address,) = call.args[0]
            builder = call.builder
            is_there = builder.op(Op.EQ, self._space(builder, address), NAMED_SPACES[call.name])
            return [builder.select(is_there, address, Constant(Type.I64, 0))]
        # The standard functions are overloaded. A plain name is the user's own prototype, of types that may not fit.
        if not call.signature:
            return None
        if call.name == "get_fence":
            space = self._space(call.builder, call.args[0][0])
            is_shared = call.builder.op(Op.EQ, space, Space.SHARED)
            return [call.builder.select(is_shared, Constant(Type.I32, 1), Constant(Type.I32, 2))]
        if self._uneven and (values := self._uneven.lower(call)):
            return values
        for lower in self._lowerings():
            if (values := lower(call)) is not None:
                return values
        return None

    def _lowerings(self) -> Iterator[Callable[[BuiltinCall], Sequence[Value] | None]]:
        for name in STATELESS:
            yield import_module(f"{__package__}.{name}").lower
        if not self._stateful:
            from warpsafe.frontends.opencl.agreement import Agreement
            from warpsafe.frontends.opencl.async_copies import AsyncCopies
            from warpsafe.frontends.opencl.images import Images
            from warpsafe.frontends.opencl.work_groups import WorkGroups

            agreement = Agreement()
            self._stateful = WorkGroups(agreement), AsyncCopies(agreement), Images(self._image_settings)
        for group in self._stateful:
            yield group.lower

    def call_library(self, call: BuiltinCall, invoke: Invoke) -> Sequence[Value]:
        return invoke([value for arg in call.args for value in arg])

    def _space(self, builder: Builder, address: Value) -> Value:
        self._space_of = self._space_of or Function("space_of", [Register(Type.I64)])
        return builder.call(self._space_of, [address], [Type.I32])[0]

    def finish(self, kernel: Kernel, variables: Sequence[Variable]) -> None:
        """Writes what had to wait until all of the kernel's variables were known."""
        if self._stateful:
            _, copies, _ = self._stateful
            copies.finish(kernel.function)
        if not self._space_of:
            return
        builder = Builder(self._space_of, kernel.position)
        (address,) = self._space_of.parameters
        space: Value = Constant(Type.I32, Space.PRIVATE)
        for variable in variables:
            if variable.space in (Space.GLOBAL, Space.SHARED):
                is_inside = builder.op(Op.ULE, builder.op(Op.SUB, address, Address(variable)), SizeOf(variable))
                space = builder.select(is_inside, Constant(Type.I32, variable.space), space)
        builder.leave(space)

    def image_dtype(self, qualifier: str) -> str:
        if not self._stateful:
            return "float32"
        _, _, images = self._stateful
        return images.dtypes.get(qualifier, "float32")
