"""A module's declarations, as one entry point sees them.

They may come in any order. One that is wrong, or not modelled, is reported only if the entry point uses it.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv.enums import Decoration
from warpsafe.frontends.spirv.pipeline import UNZEROED
from warpsafe.frontends.wgsl import overrides, parts, syntax, typenames, types
from warpsafe.frontends.wgsl.assembler import SpirvAssembler
from warpsafe.frontends.wgsl.code import FunctionCode
from warpsafe.frontends.wgsl.expressions import Evaluator, Signature, Symbol
from warpsafe.frontends.wgsl.linking import CONSTANTS, Linked
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.statements import StatementWriter
from warpsafe.frontends.wgsl.types import (
    Array,
    Bindings,
    Handle,
    PointerType,
    RawBuffer,
    Scalar,
    Struct,
    StructMember,
    Type,
)
from warpsafe.frontends.wgsl.values import Computed, Constant, MemoryPlace, PointerValue, Value, concrete
from warpsafe.ir import Position

MAX_MEMBERS = 1023  # as in the specification


class ModuleScope:
    def __init__(self, source: Source, linked: Linked) -> None:
        self.source = source
        self.entry = linked.entry
        self.assembler = SpirvAssembler()
        self.symbols: dict[str, Symbol] = {key: partial(_raise, error) for key, error in linked.failures.items()}
        self.fields: dict[Struct, list[syntax.Field]] = {}
        self.private_variables: list[tuple[MemoryPlace, Symbol | None]] = []  # those in use, with their initial values
        self._variables: dict[syntax.Variable, MemoryPlace] = {}
        self._bindings: dict[tuple[int | None, int], str] = {}
        self._signatures: dict[syntax.Function, Signature] = {}
        self._pending: deque[syntax.Function] = deque()
        self._is_declaring = True
        self._guessed = {f"{CONSTANTS}::{name}" for name in linked.guesses}
        names = (name.name for node in linked.declarations.values() for name in node.names())
        self._has_windows = "bufferArrayView" in names
        for key in _in_order(linked.declarations):
            try:
                self.symbols[key] = self._declare(linked.declarations[key])
            except WgslError as error:
                self.symbols[key] = partial(_raise, error)
        self._is_declaring = False

    @contextmanager
    def evaluator(self, position: Position) -> Iterator[Evaluator]:
        """For a new function. An error that is raised inside gets the position at which it arose."""
        code = FunctionCode(self.assembler, position, is_fragment_shader=self.entry.attribute("fragment") is not None)
        try:
            yield Evaluator(code, self.symbols)
        except WgslError as error:
            error.position = error.position or code.position
            raise

    def types_of(self, node: syntax.Function) -> tuple[list[Type], Type | None]:
        """Of its parameters, and of its result."""
        with self.evaluator(node.position) as evaluator:
            parameters = [evaluator.type(parameter.type) for parameter in node.parameters]
            result = evaluator.type(node.result.type) if node.result else None
            require(not result or result.count, f"a function cannot return `{result}`")
        return parameters, result

    def signature(self, node: syntax.Function, caller: FunctionCode) -> Signature:
        require(not self._is_declaring, f"`{node.name}` is a function, which cannot be used outside one")
        require(node is not self.entry, f"`{node.name}` is an entry point, which cannot be called")
        if node not in self._signatures:
            self._signatures[node] = Signature(next(self.assembler.ids), *self.types_of(node))
            self._pending.append(node)
        return self._signatures[node]

    def compile_called_functions(self) -> None:
        while self._pending:
            node = self._pending.popleft()
            with self.evaluator(node.position) as evaluator:
                _compile(evaluator, node, self._signatures[node], has_windows=self._has_windows)

    def _declare(self, node: syntax.Declaration) -> Symbol:
        if isinstance(node, syntax.Function):
            return partial(self.signature, node)
        with self.evaluator(node.position) as evaluator:
            if isinstance(node, syntax.Alias):
                return evaluator.type(node.type)
            if isinstance(node, syntax.Structure):
                struct = _struct(evaluator, node)
                self.fields[struct] = node.fields
                return struct
            evaluator.code.start()
            type = evaluator.type(node.type) if node.type else None
            value = evaluator.value(node.value, type) if node.value else None
            evaluator.code.position = node.position
            if node.keyword == "const":
                if value is None:
                    raise WgslError(f"`{node.name}` needs a value")
                return self._kept(evaluator.code, node, value)
            if value:
                value = concrete(value)
                type = value.type
            if not type:
                raise WgslError(f"`{node.name}` needs a type or a value")
            if node.keyword == "override":
                if not isinstance(type, Scalar):
                    raise WgslError("an override must be a scalar")
                size = self.entry.attribute("workgroup_size") or ()
                ids = [str(evaluator.integer(each)) for each in node.attribute("id") or ()]
                value = overrides.override(self.source, node, type, size, ids) or value
                assert value
                return self._kept(evaluator.code, node, value)
            require(node.keyword == "var", "`let` is for functions; here it is `const`")
            if isinstance(type, PointerType) and isinstance(type.target, Array) and not node.templates:
                require(str(type.target.element) == "RayIntersection", "a variable cannot be a pointer")
                answers = MemoryPlace(type.target, 0, "storage", False)  # see rays.wgsl
                return lambda code: PointerValue(self._use_variable(node, answers, None, code))
            template = _variable(evaluator.templates(node.templates), type, has_value=bool(value))
            return partial(self._use_variable, node, template, value and self._kept(evaluator.code, node, value))

    def _kept(self, code: FunctionCode, node: syntax.Variable, value: Value) -> Symbol:
        """A constant that was not worked out, such as a product of matrices, becomes a function that each use calls."""
        if isinstance(value, Constant):
            return value
        code.end("ReturnValue", value)
        id = next(self.assembler.ids)
        code.commit(id, node.name, value.type, node.position)
        return lambda user: user.call(id, value.type) or value

    def _use_variable(
        self, node: syntax.Variable, template: MemoryPlace, initial: Symbol | None, code: FunctionCode
    ) -> MemoryPlace:
        """Declares it at its first use, so a kernel's arguments are what it uses."""
        require(not self._is_declaring, f"`{node.name}` is a variable, which cannot be used outside a function")
        type, space = template.type, template.space
        require(space != "workgroup" or not code.is_fragment_shader, "a fragment shader has no workgroup memory")
        if node not in self._variables:
            # The reader takes only a struct for a buffer.
            is_wrapped = space not in ("private", "workgroup", "handle") and not isinstance(type, Struct | Bindings)
            stored = Struct(node.name, [StructMember("", type)]) if is_wrapped else type
            zeros = [self.assembler.zero(type)] if space == "workgroup" and UNZEROED not in self.source.values else []
            id = self.assembler.variable(node.name, space, stored, *zeros)
            self._bind(node, id)
            self._variables[node] = MemoryPlace(stored, id, space, template.is_writable)
            if space == "private":
                self.private_variables.append((self._variables[node], initial))
        place = self._variables[node]
        if isinstance(place.type, Struct) and place.type != type:
            member = parts.member(code, place, place.type, 0)
            assert isinstance(member, MemoryPlace)
            return member
        return place

    def _bind(self, node: syntax.Variable, id: int) -> None:
        with self.evaluator(node.position) as evaluator:
            group, binding = (_number(evaluator, node.attribute(name)) for name in ("group", "binding"))
        if binding is not None and self._guessed.isdisjoint(x.link for each in node.attributes for x in each.names()):
            first = self._bindings.setdefault((group, binding), node.name)
            require(first == node.name, f"`{first}` and `{node.name}` have one binding, so a shader cannot use both")
            self.assembler.annotate("Decorate", id, Decoration.DESCRIPTOR_SET, group or 0)
            self.assembler.annotate("Decorate", id, Decoration.BINDING, binding)


def _in_order(declarations: dict[str, syntax.Declaration]) -> list[str]:
    """Each comes after those that it uses. A function is compiled later, so it waits for none."""
    uses = {
        key: [] if isinstance(node, syntax.Function) else [x.link for x in node.names() if x.link in declarations]
        for key, node in declarations.items()
    }
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        node = declarations[error.args[1][0]]
        raise WgslError(f"`{node.name}` is declared in terms of itself", node.position) from None


def _raise(error: WgslError, code: FunctionCode) -> NoReturn:
    raise WgslError(str(error), error.position)


def _struct(evaluator: Evaluator, node: syntax.Structure) -> Struct:
    require(len(node.fields) <= MAX_MEMBERS, f"this struct has over {MAX_MEMBERS:,} members, which is the limit")
    members = []
    for field in node.fields:
        type = evaluator.type(field.type)
        align, size = (_number(evaluator, field.attribute(name)) for name in ("align", "size"))
        require(align is None or (align > 0 and align.bit_count() == 1), "an alignment must be a power of two")
        require(size is None or size >= type.size, f"`{type}` does not fit in {size} bytes")
        members.append(StructMember(field.name, type, align or 0, size or 0))
    evaluator.code.position = node.position
    require(members, "a struct needs a member")
    struct = Struct(node.name, members)
    require(len(struct.indices) == len(members), "two members of this struct have one name")
    return struct


def _number(evaluator: Evaluator, arguments: Sequence[syntax.Node] | None) -> int | None:
    return evaluator.integer(arguments[0]) if arguments else None


def _variable(templates: Sequence[typenames.Template], type: Type, *, has_value: bool) -> MemoryPlace:
    """A place that is not yet declared."""
    if isinstance(type, Bindings):
        return replace(_variable(templates, type.element, has_value=has_value), type=type)
    if isinstance(type, Handle):
        require(not templates, "a texture or sampler has no address space")
        return MemoryPlace(type, 0, "handle", False)
    require(templates and templates[0] != "function", "this variable needs an address space, as in `var<private>`")
    is_writable = typenames.is_writable(templates)
    space = str(templates[0])
    require(space == "private" or not has_value, "only a private variable can have an initial value")
    is_plain = type.count or (isinstance(type, RawBuffer) and space == "uniform")
    require(is_plain or space == "workgroup" or (space == "storage" and type.align), f"`{type}` cannot be {space}")
    require(space == "storage" or type.size, "only a storage buffer can have no size")
    return MemoryPlace(type, 0, space, is_writable)


def _compile(evaluator: Evaluator, node: syntax.Function, signature: Signature, *, has_windows: bool) -> None:
    code = evaluator.code
    parameters = [_parameter(code, type, is_window=has_windows) for type in signature.parameters]
    code.start()
    StatementWriter(evaluator, signature.result).function(node, parameters)
    code.commit(signature.id, node.name, signature.result, node.position)


def _parameter(code: FunctionCode, type: Type, *, is_window: bool) -> Value:
    """A pointer to an array with no size is followed by the array's length."""
    value = code.emit("FunctionParameter", type)
    if not isinstance(type, PointerType):
        return value
    length: Computed | None = None
    if isinstance(type.target, RawBuffer) or (isinstance(type.target, Array) and not type.target.length):
        length = code.emit("FunctionParameter", types.U32)
    place = MemoryPlace(type.target, value.id, type.space, type.is_writable, is_window=is_window)
    return PointerValue(replace(place, length=lambda: length) if length else place)
