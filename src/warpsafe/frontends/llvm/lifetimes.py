"""Notes where each of a function's variables starts and ends, and what its `restrict` pointers promise meanwhile."""

from collections.abc import Iterable, Mapping, Sequence

from warpsafe.frontends.llvm.debug import DebugInfo
from warpsafe.frontends.llvm.module import Definition
from warpsafe.frontends.llvm.scopes import Scopes
from warpsafe.frontends.llvm.temporaries import TEMPORARY, Place
from warpsafe.ir import UNSET, Address, Base, Builder, Constant, Op, Type, UncheckedRule, Undefined, Value


class Lifetimes:
    """Variables go by the names of their addresses. A library's function is trusted, and gets no notes."""

    def __init__(
        self,
        builder: Builder,
        values: Mapping[str, Sequence[Value]],
        definition: Definition,
        debug: DebugInfo,
        *,
        is_kernel: bool,
    ) -> None:
        self._builder = builder
        self._values = values
        self._is_kernel = is_kernel
        self._scopes = Scopes(definition, debug) if builder.position.line else None
        self._bases: dict[str, Base] = {}
        declarations = definition.declarations if self._scopes else {}
        for name, declaration in declarations.items():
            if self._scopes and name in self._scopes.restricted:
                self._bases[name] = Base(f"{definition.symbol} {name}", debug.name(declaration))
            # A kernel's own parameters are held to `restrict` by its launch.
            elif not is_kernel and "arg" in debug.node(declaration) and debug.is_restricted(declaration):
                self._bases[name] = Base(definition.symbol, debug.name(declaration))
        self._parameter = next((base for base in self._bases.values() if base.block == definition.symbol), None)

    def adopt(self, name: str) -> None:
        """A parameter that is passed in memory ends with the call too."""
        if self._scopes:
            self._scopes.pointed_to.add(name)

    def enter(self) -> None:
        if self._parameter:
            self._builder.effect(Op.ENTER, detail=self._parameter)

    def leave(self, place: Place) -> None:
        """Ends what does not last until there."""
        if not self._scopes:
            return
        for name in self._scopes.ends.get(place, ()):
            if name in self._bases:
                self._builder.effect(Op.LEAVE, detail=self._bases[name])
            if name in self._scopes.pointed_to:
                self._end([name], "has left the block that `{}` is in, and keeps a pointer to it")

    def start(self, place: Place) -> None:
        if not self._scopes:
            return
        for name in sorted(self._scopes.starts.get(place, ())):
            for start in self._addresses(name):
                self._builder.forget(start.variable, UNSET)
            if name in self._bases:
                self._builder.effect(Op.ENTER, detail=self._bases[name])
            if name in self._scopes.unfollowed:
                self._builder.assume(UncheckedRule.LIFETIMES)

    def stored(self, variable: object, pointer: Value) -> Value:
        """What the variable holds, once `pointer` is stored in it."""
        base = self._bases.get(variable) if isinstance(variable, str) and pointer.type is Type.I64 else None
        return self._builder.lend(pointer, Constant(Type.I64, 0), base) if base else pointer

    def finish(self) -> None:
        """At a `ret`."""
        if self._scopes and not self._is_kernel:
            self._end(self._scopes.pointed_to, "returns from the function that `{}` is in, and keeps a pointer to it")
            for base in {base.block: base for base in self._bases.values()}.values():
                self._builder.effect(Op.LEAVE, detail=base)

    def _end(self, names: Iterable[str], clause: str) -> None:
        for name in sorted(names):
            for start in self._addresses(name):
                is_temporary = TEMPORARY.fullmatch(name) and not start.variable.members
                why = "keeps a pointer to a temporary that has ended" if is_temporary else clause
                self._builder.forget(start.variable, Undefined(why.format(start.variable.name)))

    def _addresses(self, name: str) -> list[Address]:
        return [value for value in self._values.get(name, ()) if isinstance(value, Address)]
