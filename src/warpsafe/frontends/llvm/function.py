"""Lowers one function's blocks and instructions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from warpsafe.errors import InputError
from warpsafe.frontends.llvm import copies
from warpsafe.frontends.llvm.arithmetic import compute, indexed_type
from warpsafe.frontends.llvm.builtin import BuiltinCall, demangle
from warpsafe.frontends.llvm.casts import Casts
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.indices import Indices
from warpsafe.frontends.llvm.intrinsics import lower_intrinsic
from warpsafe.frontends.llvm.lifetimes import Lifetimes
from warpsafe.frontends.llvm.memory import MemoryLowering
from warpsafe.frontends.llvm.module import Definition, attachment
from warpsafe.frontends.llvm.shapes import Shape, leading, same_layout, words
from warpsafe.frontends.llvm.syntax import Operand, Statement, UnsupportedError, plain_name
from warpsafe.frontends.llvm.types import LlvmType, Scalar, scalar_types
from warpsafe.ir import (
    Address,
    Block,
    Builder,
    Constant,
    Op,
    Position,
    Register,
    Space,
    Type,
    UncheckedRule,
    Value,
    Variable,
)
from warpsafe.ir.builder import PLAIN

if TYPE_CHECKING:
    from warpsafe.frontends.llvm.linker import Linker

COPY_OR_FILL = re.compile(r"llvm\.mem(cpy|set)\..*|mem(cpy|set)")
USES_ITS_POINTERS = re.compile(rf"{COPY_OR_FILL.pattern}|atom(ic)?_\w+|atomic[A-Z]\w+|__ldg")


class FunctionLowering:
    def __init__(self, linker: Linker, definition: Definition, builder: Builder) -> None:
        self.linker = linker
        self.module = linker.module
        self.debug = linker.module.debug
        self.definition = definition
        self.builder = builder
        self.memory = MemoryLowering(builder, linker.volatile, linker.qualified)
        self.values: dict[str, Sequence[Value]] = {}
        self.origins: dict[str, Statement] = {}
        self.pointees: dict[str, LlvmType] = {}  # where an address's origin spells it out
        self.indices = Indices(builder, self.origins, self._operand, self._variable_type)
        self.casts = Casts(builder, self.indices, self.debug)
        is_kernel = builder.function not in linker.entrances
        self.lifetimes = Lifetimes(builder, self.values, definition, self.debug, is_kernel=is_kernel)
        self.order = {label: number for number, label in enumerate(definition.reachable)}
        self.blocks = {label: builder.new_block() for label in definition.blocks if label in self.order}
        self.phis: dict[str, list[Statement]] = {}
        self.label = next(iter(self.order))

    def lower(self, arguments: Sequence[Value]) -> None:
        """Continues from the builder's block, with the parameters' scalars given by `arguments`."""
        builder = self.builder
        try:
            self._bind(arguments)
            self.lifetimes.enter()
            builder.jump(self.blocks[self.label])
            for label in self.order:
                self.label, builder.block = label, self.blocks[label]
                for number, line in enumerate(self.definition.blocks[label]):
                    builder.position = self.debug.position(attachment(line, "dbg")) or builder.position
                    self.lifetimes.leave((label, number))
                    self.lifetimes.start((label, number))
                    statement = self.module.parser(line).statement()
                    self._lower(statement)
                self._mark_loop(statement, attachment(line, "llvm.loop"))
        except UnsupportedError as error:
            raise self._refusal(str(error), "is not modelled") from None

    def _refusal(self, subject: str, predicate: str) -> InputError:
        position, library_function = self._users_call()
        used = f"{subject.removesuffix(',')}, which `{library_function}` uses," if library_function else subject
        return InputError(f"{position}: {used} {predicate}")

    def _users_call(self) -> tuple[Position, str]:
        """The current position; in a library, a line of the user's that leads here, and what that line calls."""
        if self.builder.position.line:
            return self.builder.position, ""
        return self.linker.entrances[self.builder.function]

    def _bind(self, arguments: Sequence[Value]) -> None:
        remaining = iter(arguments)
        for parameter in self.module.parameters(self.definition):
            name = str(parameter.value)
            values = self.values[name] = [next(remaining) for _ in scalar_types(parameter.type)]
            if parameter.pointee:
                self.pointees[name] = parameter.pointee
            if parameter.pointee and parameter.by_value:
                size, align = parameter.pointee.size, parameter.pointee.align
                own = self._allocate(name, parameter.pointee)
                self.values[name] = [own]
                self.lifetimes.adopt(name)
                copies.copy(self.builder, own, values[0], self._copied([parameter], size, align), align, PLAIN)

    def _allocate(self, name: str, type: LlvmType, align: int = 0) -> Address:
        declared = self.definition.declarations.get(name)
        variable = Variable(plain_name(name), Space.PRIVATE, type.size, align=align if declared else 0)
        self.linker.name_variable(variable, declared)
        self.builder.function.locals.append(variable)
        self.pointees[name] = type
        return Address(variable)

    def _operand(self, operand: Operand) -> Sequence[Value]:
        if isinstance(operand.value, str) and operand.value[0] == "%":
            return self.values[operand.value]
        return self.linker.constant(self.builder, operand)

    def _kept(self, operand: Operand) -> Sequence[Value]:
        """Where an address goes on, out of sight of the array that it is in."""
        values = self._operand(operand)
        return [self.indices.lend(operand, values[0])] if len(values) == 1 else values

    def _operands(self, statement: Statement) -> list[Sequence[Value]]:
        opcode = statement.opcode
        is_step = opcode == "getelementptr" and not self.indices.is_followed(statement)
        kept: tuple[int, ...] = ()  # the operands whose addresses live on
        if opcode == "select":
            kept = (1, 2)
        elif is_step or opcode in ("store", "ret"):
            kept = (0,)
        return [
            self._kept(each) if number in kept else self._operand(each)
            for number, each in enumerate(statement.operands)
        ]

    def _variable_type(self, name: str) -> LlvmType | None:
        return self.pointees.get(name) or self.linker.types.get(name)

    def _lower(self, statement: Statement) -> None:
        self.origins[statement.result] = statement
        match statement.opcode:
            case "phi":
                pass  # assigned on the edges
            case "alloca":
                if statement.operands:
                    raise UnsupportedError("private memory of variable size")
                self.values[statement.result] = [self._allocate(statement.result, statement.type, *statement.aligns)]
            case "call":
                self.values[statement.result] = self._call(statement)
            case _:
                args = self._operands(statement)
                if statement.opcode in ("br", "switch", "ret", "unreachable"):
                    self._end_block(statement, args)
                else:
                    self.values[statement.result] = self._evaluate(statement, args)

    def _evaluate(self, statement: Statement, args: Sequence[Sequence[Value]]) -> Sequence[Value]:
        match statement.opcode:
            case "load":
                self._use(statement, statement.operands[0], statement.type)
                self._note_restricted_member(statement)
                return self.memory.load(statement, args[0][0])
            case "store":
                self._use(statement, statement.operands[1], statement.operands[0].type)
                stored = args[0]
                if len(stored) == 1:
                    stored = [self.lifetimes.stored(statement.operands[1].value, stored[0])]
                self.memory.store(statement, stored, args[1][0])
                return []
            case "extractelement" if component := self.memory.extract(args[0], args[1][0]):
                return [component]
        result = compute(self.builder, statement, args, wraps_shifts=self.linker.builtins.wraps_shifts)
        if statement.opcode == "insertelement":
            self.memory.note_insertion(args[0], args[1][0], args[2][0], result)
        return result

    def _use(self, statement: Statement, address: Operand, type: LlvmType) -> None:
        if self.builder.position.line:
            self.indices.check(address, type.size)
            self.casts.check_member(address)
            is_bit_field = any(str(each).startswith("%bf.") for each in (statement.result, statement.operands[0].value))
            if not is_bit_field:
                statement.aligns[0] = self.casts.of_access(address, type, statement.aligns[0])
        else:  # CUB lays structs that it aligns to 32 bytes on multiples of 16, which is all that their members need
            statement.aligns[0] = min(statement.aligns[0], max(type.align, 16))

    def _note_restricted_member(self, load: Statement) -> None:
        """Its promise lasts as long as its struct, which is not followed."""
        if self.builder.position.line and isinstance(load.type, Scalar) and load.type.address_space is not None:
            member = self.indices.member_at(load.operands[0])
            if member and self.debug.has_restricted_member(*member):
                self.builder.assume(UncheckedRule.NO_FAR_OVERLAP)

    # Control flow

    def _end_block(self, statement: Statement, args: Sequence[Sequence[Value]]) -> None:
        builder = self.builder
        if statement.opcode == "unreachable":
            builder.effect(Op.ASSERT, Constant(Type.BOOL, 0))
        if statement.opcode == "ret" and "dereferenceable" in self.definition.header.partition("@")[0]:
            self.indices.check(statement.operands[0])
        if not statement.labels:
            self.lifetimes.finish()
            builder.leave(*(value for arg in args for value in arg))
        elif statement.opcode == "switch":
            self._switch(args[0][0], [value for (value,) in args[1:]], statement.labels)
        elif args:
            builder.branch(args[0][0], *map(self._edge, statement.labels))
        else:
            self._assign_phis(statement.labels[0])
            builder.jump(self.blocks[statement.labels[0]])

    def _switch(self, selector: Value, cases: Sequence[Value], labels: Sequence[str]) -> None:
        """One test for each target, so that lanes bound for one place go there together."""
        builder = self.builder
        default = labels[0]
        targets: dict[str, list[Value]] = {}
        for case, label in zip(cases, labels[1:], strict=True):
            if label != default:
                targets.setdefault(label, []).append(case)
        for label, values in targets.items():
            tests = [builder.op(Op.EQ, selector, value) for value in values]
            rest = builder.new_block()
            builder.branch(reduce(lambda x, y: builder.op(Op.OR, x, y), tests), self._edge(label), rest)
            builder.block = rest
        builder.jump(self._edge(default))

    def _edge(self, label: str) -> Block:
        """The block to branch to for `label`: itself, or one that first assigns its phis."""
        if not self._phis(label):
            return self.blocks[label]
        builder = self.builder
        origin = builder.block
        edge = builder.new_block()
        builder.block = edge
        self._assign_phis(label)
        builder.jump(self.blocks[label])
        builder.block = origin
        return edge

    def _phis(self, label: str) -> list[Statement]:
        if label not in self.phis:
            lines = self.definition.blocks[label]
            self.phis[label] = [self.module.parser(line).statement() for line in lines if " = phi " in line]
            for phi in self.phis[label]:
                self.values[phi.result] = [Register(type) for type in scalar_types(phi.type)]
        return self.phis[label]

    def _assign_phis(self, label: str) -> None:
        moves: list[tuple[Value, Value]] = []
        for phi in self._phis(label):
            incoming = self._kept(phi.operands[phi.labels.index(self.label)])
            moves += zip(self.values[phi.result], incoming, strict=True)
        # Phis take their values all at once, so one that another reads is copied first.
        targets = {target for target, _ in moves}
        moves = [(target, self.builder.emit(Op.MOVE, x.type, x) if x in targets else x) for target, x in moves]
        for target, value in moves:
            assert isinstance(target, Register)
            self.builder.assign(target, value)

    def _mark_loop(self, branch: Statement, loop: str | None) -> None:
        start = next(filter(None, map(self.debug.position, self.debug.items(loop))), None)
        if start:
            self.blocks[min(branch.labels, key=self.order.__getitem__)].loop = start

    # Calls

    def _call(self, statement: Statement) -> Sequence[Value]:
        if statement.assembly:
            return self._assembly(statement)
        callee, *operands = statement.operands
        result = scalar_types(statement.type)
        if not isinstance(callee.value, str) or callee.value[0] != "@":
            pointer, *scalars = (value for operand in statement.operands for value in self._operand(operand))
            dispatcher = self.linker.indirect.dispatcher([x.type for x in scalars], result, self._users_call()[0])
            return self.builder.call(dispatcher, [pointer, *scalars], result)
        name, signature = demangle(plain_name(callee.value))
        definition = self.module.definitions.get(callee.value)
        if not definition:
            self.linker.builtins.admit(name)
        args = []
        for operand in operands:
            is_used = operand.is_reference or operand.by_value or USES_ITS_POINTERS.fullmatch(name)
            if is_used:
                self.indices.check(operand, _copied_bytes(name, operands))
            args.append(self._operand(operand) if is_used else self._kept(operand))
        if definition:
            function = self.linker.function(definition)
            position, library_function = self._users_call()
            self.linker.entrances.setdefault(function, (position, library_function or function.name.partition("<")[0]))
            scalars = [value for arg in args for value in arg]
            if [value.type for value in scalars] != [parameter.type for parameter in function.parameters]:
                raise UnsupportedError(f"a call of `{function.name}` with other arguments than its parameters")
            invoke = partial(self.builder.call, function, result_types=result)
            is_library = self.debug.position(attachment(definition.header, "dbg")) is LIBRARY
            if not is_library or any(each.by_value for each in operands):
                return invoke(scalars)
            return self.linker.builtins.call_library(BuiltinCall(self.builder, function.name, "", args, result), invoke)
        if COPY_OR_FILL.fullmatch(name) and not signature:
            self._copy_or_fill("memcpy" in name, statement, [value for (value,) in args])
            return args[0] if result else []
        call = BuiltinCall(self.builder, name, signature, args, result)
        is_portable = name.startswith("llvm.") and not name.startswith("llvm.nvvm.")
        values = lower_intrinsic(call) if is_portable else self.linker.builtins.lower(call)
        if values is None:
            raise self._refusal(f"`{name}`", "has no body here, and is no builtin that is modelled")
        return values

    def _assembly(self, statement: Statement) -> Sequence[Value]:
        args = [self._operand(operand) for operand in statement.operands]
        call = BuiltinCall(self.builder, "", "", args, scalar_types(statement.type), statement.assembly)
        values = self.linker.builtins.lower(call)
        if values is None:
            raise UnsupportedError("inline assembly")
        return values

    def _copy_or_fill(self, is_copy: bool, statement: Statement, args: Sequence[Value]) -> None:
        target, source, length, *volatile = args
        align = min(statement.aligns, default=1)
        size: Shape | Value = length
        if isinstance(length, Constant):
            addresses = statement.operands[1 : 3 if is_copy else 2]
            if is_copy and len(statement.aligns) == 2 and self.builder.position.line:
                align = self.casts.of_assignment(statement, [target, source], length.bits)
            size = self._copied(addresses, length.bits, align)
        access = self.linker.volatile if volatile == [Constant(Type.BOOL, 1)] else PLAIN
        if is_copy:
            copies.copy(self.builder, target, source, size, align, access)
        else:
            copies.fill(self.builder, target, source, size, align, access)

    def _copied(self, addresses: Sequence[Operand], size: int, align: int) -> Shape:
        """The type of `size` bytes at the addresses, unless it is unknown or a cast makes them disagree."""
        shapes = [shape for shape in map(self._pointee, addresses) if shape]
        shapes = [leading(shape, size) for shape in shapes]
        if shapes and all(shape.size == size and same_layout(shape, shapes[0]) for shape in shapes):
            return shapes[0]
        return words(size, align)

    def _pointee(self, address: Operand) -> Shape | None:
        name = address.value
        if isinstance(name, Statement):
            return self._pointee(name.operands[0]) if name.opcode == "addrspacecast" else None
        if not isinstance(name, str):
            return None
        if name in self.pointees:
            return self.debug.shape_of(self.pointees[name])
        match self.origins.get(name):
            case Statement("getelementptr") as origin:
                return self.debug.shape_of(indexed_type(origin))
            case Statement("addrspacecast", _, [inner]):
                return self._pointee(inner)
            case Statement("load", _, [Operand(_, str(holder))]):
                return self.debug.pointee(self.debug.node(self.definition.declarations.get(holder)).get("type"))
        return self.linker.shapes.get(name)


def _copied_bytes(callee: str, operands: Sequence[Operand]) -> int:
    length = operands[2].value if len(operands) > 2 and COPY_OR_FILL.fullmatch(callee) else None
    return length.bits if isinstance(length, Constant) else 0
