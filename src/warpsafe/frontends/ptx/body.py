"""Lowers a kernel's body, and in the place of each call the body of its function.

So all of a kernel is one function, in which `pointers` can follow a parameter to its accesses. A `.param` variable of
a call is private memory that both sides name.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.builtins import REFUSED, TILE_BARRIER
from warpsafe.frontends.cuda.kernel import GRID_BARRIER
from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.cuda.ptx.operation import TYPES, fit
from warpsafe.frontends.cuda.ptx.statements import NAME, Scopes, Statements, parts
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.ptx.lines import LineTracker
from warpsafe.frontends.ptx.names import source_name
from warpsafe.frontends.ptx.syntax import Declaration, Module, Routine, Statement
from warpsafe.frontends.ptx.variables import Variables
from warpsafe.frontends.source import bare_name
from warpsafe.ir import (
    UNSET,
    Address,
    Block,
    Builder,
    Constant,
    Instruction,
    Op,
    Position,
    Register,
    Space,
    Type,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES

MAX_STATEMENTS = 300_000  # with its calls expanded, and a register as one
MAX_CALL_DEPTH = 60
MAX_PRIVATE_BYTES = 512 << 10  # what a thread can have
NVIDIAS = ("_ZN3cub", "_ZN6thrust")
FALSE = Constant(Type.BOOL, 0)
VARIABLE = re.compile(r"(\.extern\s*)?\.(local|param|shared|global|const)\b")
LIST = re.compile(r"\.(branchtargets|calltargets|callprototype)\b([\s\S]*)")
SUM = re.compile(rf"({NAME})\s*\+\s*(-?[0-9]{{1,18}})")

Named = Block | Variable | Declaration | list[str]  # a list is of labels or functions; it is empty for any function


@dataclass
class KernelContext:
    """What all the functions of one kernel share."""

    module: Module
    builder: Builder
    machine: PtxMachine
    variables: Variables
    pointers: list[Value] = field(default_factory=list)  # what `cvta.to.global` was given
    # Unoptimized code calls the barriers of cooperative groups, and passes their addresses through memory.
    tile_barriers: list[Instruction] = field(default_factory=list)
    has_grid_barrier: bool = False
    prints: bool = False
    size: int = 0


class Body(Statements):
    """One expansion of a function. `callers` are the functions that lead to it."""

    STARTS_UNSET = True

    def __init__(self, context: KernelContext, routine: Routine, callers: tuple[Routine, ...] = ()) -> None:
        super().__init__(context.builder, context.machine, Scopes())
        self._context = context
        self._module = context.module
        self._routine = routine
        self._callers = callers
        self._names: ChainMap[str, Named] = ChainMap()
        self._lines = LineTracker(context.module, context.builder.position if callers else None)
        self._after = context.builder.new_block()

    def lower(self, arguments: Mapping[str, Variable | Register]) -> None:
        """Goes on from the builder's block, and leaves it where the function has returned."""
        for name, argument in arguments.items():
            if isinstance(argument, Register):
                self.scopes[name] = argument
            else:
                self._names[name] = argument
        builder = self.builder
        statements = self._module.body(self._routine)
        labels = self._labels(statements)
        first = builder.new_block()
        builder.jump(first)
        builder.block = first
        for index, (text, line, is_handwritten) in enumerate(statements):
            if text.startswith(".loc") and not text.startswith(".local"):
                if not is_handwritten:  # there LLVM counts the assembly's own lines on from the statement's
                    self._lines.follow(text)
                continue
            builder.position = self._lines.at(line)
            self.machine.is_handwritten = is_handwritten
            self.machine.is_in_library = self._lines.is_in_library or self._routine.symbol.startswith(NVIDIAS)
            try:
                self._grow(1)
                self._statement(text, line, labels.get(index, {}))
            except UnsupportedError as error:
                raise self._error(f"{error} is not modelled", line) from None
            except MalformedPtxError as error:
                raise self._error(str(error), line) from None
        builder.jump(self._after)
        builder.block = self._after

    def _error(self, message: str, line: int) -> InputError:
        own = self._module.position(line)
        position = self.builder.position
        return InputError(f"{position}: {message}" + (f" ({own})" if own[:2] != position[:2] else ""))

    def _grow(self, count: int) -> None:
        self._context.size += count
        if self._context.size > MAX_STATEMENTS:
            raise UnsupportedError(f"a kernel of over {MAX_STATEMENTS:,} statements and registers")

    def _labels(self, statements: Sequence[Statement]) -> dict[int, dict[str, Named]]:
        """For each opening brace, by its index, the labels that it holds. Inline assembly repeats their names."""
        found: dict[int, dict[str, Named]] = {}
        open_braces: list[int] = []
        for index, (text, line, _) in enumerate(statements):
            if text == "{":
                open_braces.append(index)
                found[index] = {}
            elif not open_braces or (index == len(statements) - 1 and text != "}"):
                raise self._module.malformed(line, text)
            elif text == "}":
                open_braces.pop()
            elif text.endswith(":"):
                name = text[:-1].strip()
                table = LIST.match(statements[index + 1].text)
                if name in found[open_braces[-1]]:
                    raise InputError(f"{self._module.position(line)}: the label `{name}` is defined twice")
                listed = parts(table[2]) if table and table[1] != "callprototype" else []
                found[open_braces[-1]][name] = listed if table else self.builder.new_block()
        return found

    def _statement(self, text: str, line: int, labels: dict[str, Named]) -> None:
        if VARIABLE.match(text):
            for declaration in self._module.declarations(text, line):
                is_private = declaration.space in ("local", "param")
                self._names[declaration.symbol] = self._allocate(declaration) if is_private else declaration
        elif not LIST.match(text):
            self.statement(text)
        if text == "{":
            self._names.maps.insert(0, labels)
        elif text == "}":
            del self._names.maps[0]

    def _allocate(self, declaration: Declaration) -> Variable:
        if declaration.size > MAX_PRIVATE_BYTES:
            raise UnsupportedError(f"a thread's variable of over {MAX_PRIVATE_BYTES >> 10} KiB")
        name = "local memory" if declaration.symbol.startswith("__local_depot") else declaration.symbol
        variable = Variable(name, Space.PRIVATE, declaration.size, position=self.builder.position)
        self.builder.function.locals.append(variable)
        if self._callers and declaration.space == "local":
            self.builder.forget(variable, UNSET)  # a call in a loop must not find what the call before left
        return variable

    def declare(self, type: str, names: str) -> None:
        self._grow(sum(int(count) for count in re.findall(r"<\s*([0-9]{1,18})", names)))
        super().declare(type, names)

    def place(self, label: str) -> None:
        if isinstance(self._names[label], Block):
            super().place(label)

    def label(self, name: str) -> Block:
        block = self._names.get(name)
        if not isinstance(block, Block):
            raise MalformedPtxError(f"there is no label `{name[:60]}`")
        return block

    def named(self, name: str, *, is_address: bool) -> Value | None:
        found = SUM.fullmatch(name)
        symbol, offset = found.groups() if found else (name, "0")
        meaning = self._names.get(symbol) or self._module.variables.get(symbol)
        if isinstance(meaning, Declaration | Variable):
            variable = meaning if isinstance(meaning, Variable) else self._context.variables.of(meaning)
            address = Address(variable, int(offset))
            has_window = variable.space is Space.SHARED or variable in self.machine.narrow
            return self.machine.to_shared(self.builder, address) if has_window and not is_address else address
        if function := self._module.routines.get(name):
            return self._context.variables.address_of(function)
        if name.startswith("%") or name == "WARP_SZ":
            return None
        raise MalformedPtxError(f"`{' '.join(name[:60].split())}` is not declared")

    def instruction(self, guard: Value | None, opcode: str, operands: Sequence[str]) -> None:
        builder = self.builder
        name = opcode.partition(".")[0]
        if name == "ret":
            self.go(guard, self._after)
        elif name in ("exit", "trap", "call", "brx"):
            with builder.when(guard) if guard else nullcontext():
                self._steer(name, operands)
        else:
            if opcode.startswith("cvta.to.global") and operands:
                self._context.pointers.append(self.value(operands[-1], TYPES["b64"]))
            elif name == "mov" and opcode.endswith("32") and operands:
                self._narrow(operands[-1])
            super().instruction(guard, opcode, operands)

    def _narrow(self, name: str) -> None:
        """Triton gives local and constant memory addresses of 32 bits."""
        meaning = self._names.get(name) or self._module.variables.get(name)
        variable = self._context.variables.of(meaning) if isinstance(meaning, Declaration) else meaning
        if (
            isinstance(variable, Variable)
            and variable.space is not Space.SHARED
            and variable not in self.machine.narrow
        ):
            if variable.space is Space.GLOBAL:
                raise UnsupportedError("a global address of 32 bits")
            self.machine.narrow.append(variable)

    def _steer(self, name: str, operands: Sequence[str]) -> None:
        if name == "call":
            self._call(operands)
        elif name == "brx":
            if len(operands) != 2 or not isinstance(labels := self._names.get(operands[1]), list):
                raise MalformedPtxError("`brx.idx` needs an index and a list of `.branchtargets`")
            index = fit(self.builder, self.value(operands[0], TYPES["b32"]), Type.I32)
            for label in dict.fromkeys(labels):  # lanes that are bound for one place go there together
                is_chosen: Value = FALSE
                for number in (number for number, each in enumerate(labels) if each == label):
                    is_chosen = self.builder.op(Op.OR, is_chosen, self.builder.op(Op.EQ, index, number))
                self.go(is_chosen, self.label(label))
            self._end(fails=True)
        else:
            self._end(fails=name == "trap")

    def _end(self, *, fails: bool) -> None:
        """Ends the thread."""
        if fails:
            self.builder.effect(Op.ASSERT, FALSE)
        self.builder.leave()
        self.builder.block = self.builder.new_block()

    def _call(self, operands: Sequence[str]) -> None:
        words = list(operands)
        results = parts(words.pop(0)) if words and words[0].startswith("(") else []
        callee = words.pop(0) if words else ""
        arguments = parts(words.pop(0)) if words and words[0].startswith("(") else []
        if pointer := self.scopes.get(callee):
            self._call_through(pointer, arguments, results)
        elif routine := self._module.routines.get(callee):
            self._expand(routine, arguments, results)
        elif callee == "__assertfail":
            self._end(fails=True)
        elif callee == "vprintf":  # it prints nothing, unless `run` has linked one that does
            self._context.prints = True
            for result in (self._names.get(name) for name in results):
                if isinstance(result, Variable):
                    self.builder.store(Address(result), Constant(Type.I32, 0))
        elif callee in ("malloc", "free"):
            raise UnsupportedError("allocation on the device")
        else:
            feature = next((feature for feature, names in REFUSED.items() if names.fullmatch(callee)), None)
            raise UnsupportedError(feature or f"a call of `{source_name(callee)[:60]}`, which has no body here,")

    def _call_through(self, pointer: Value, arguments: Sequence[str], results: Sequence[str]) -> None:
        builder = self.builder
        done = self.builder.new_block()
        fitting = [each for each in self._module.taken_addresses if self._fits(each, arguments, results)]
        if not fitting:
            raise UnsupportedError("a function pointer that only another module could set")
        for routine in fitting:
            address = self._context.variables.address_of(routine)
            with builder.when(builder.op(Op.EQ, fit(builder, pointer, Type.I64), address)):
                self._expand(routine, arguments, results)
                self.go(None, done)
        self._end(fails=True)
        builder.jump(done)
        builder.block = done

    def _signature(self, routine: Routine) -> tuple[list[Declaration], list[Declaration]]:
        module = self._module
        return module.signature(routine.parameters, routine.line), module.signature(routine.results, routine.line)

    def _fits(self, routine: Routine, arguments: Sequence[str], results: Sequence[str]) -> bool:
        def takes(formal: Declaration, name: str) -> bool:
            actual = self._names.get(name)
            if isinstance(actual, Variable):
                return formal.space == "param" and formal.size in (0, actual.size)
            return not formal.is_array

        return all(
            len(formals) == len(names) and all(map(takes, formals, names))
            for formals, names in zip(self._signature(routine), (arguments, results), strict=True)
        )

    def _expand(self, routine: Routine, arguments: Sequence[str], results: Sequence[str]) -> None:
        builder = self.builder
        callers = (*self._callers, self._routine)
        name = source_name(routine.symbol)
        if routine in callers:
            raise InputError(f"{builder.position}: recursion is not modelled, and `{name}` calls itself")
        if len(callers) > MAX_CALL_DEPTH:
            raise InputError(f"{builder.position}: calls nest more than {MAX_CALL_DEPTH} deep")
        if routine.is_entry or not self._fits(routine, arguments, results):
            raise UnsupportedError(f"a call of `{name}` with other arguments than its parameters")
        position = builder.position
        (inputs, outputs) = self._signature(routine)
        bound = {formal.symbol: self._pass(formal, actual) for formal, actual in zip(inputs, arguments, strict=True)}
        bound |= {formal.symbol: self._holder(formal, actual) for formal, actual in zip(outputs, results, strict=True)}
        known = len(builder.function.blocks)
        Body(self._context, routine, callers).lower(bound)
        self._context.has_grid_barrier |= bool(GRID_BARRIER.fullmatch(bare_name(name)))
        if TILE_BARRIER.fullmatch(bare_name(name)):
            written = (each for block in builder.function.blocks[known:] for each in block.instructions)
            self._context.tile_barriers += (each for each in written if each.op in ACCESSES)
        builder.position = position
        for formal, actual in zip(outputs, results, strict=True):
            if register := self.scopes.get(actual):
                holder = bound[formal.symbol]
                type = TYPES[formal.type].register
                self.assign(register, holder if isinstance(holder, Register) else builder.load(type, Address(holder)))

    def _holder(self, formal: Declaration, actual: str) -> Variable | Register:
        """Where the callee finds a parameter, or leaves a result."""
        own = self._names.get(actual)
        if isinstance(own, Variable):
            return own
        return self._allocate(formal) if formal.space == "param" else Register(formal.register)

    def _pass(self, formal: Declaration, actual: str) -> Variable | Register:
        holder = self._holder(formal, actual)
        if holder is not self._names.get(actual):
            value = fit(self.builder, self.value(actual, TYPES[formal.type]), formal.register)
            if isinstance(holder, Register):
                self.builder.assign(holder, value)
            else:
                self.builder.store(Address(holder), value)
        return holder


class MalformedPtxError(Exception):
    """The text is no PTX. The message gets its position later."""


def first_position(module: Module, routine: Routine) -> Position:
    lines = LineTracker(module, None)
    for text, _, _ in module.body(routine):
        if text.startswith(".loc"):
            lines.follow(text)
            if lines.at(routine.line) != module.position(routine.line):
                break
    return lines.at(routine.line)
