"""Functions and their control flow, which is kept as it is written."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.frontends.spirv import bits, instructions, memory
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, ModuleSymbols
from warpsafe.frontends.spirv.operands import Data, Descriptors, Operand, Pointer
from warpsafe.frontends.spirv.problems import SIGNS_OF_DAMAGE, DamagedError, RefusedError, require
from warpsafe.frontends.spirv.variables import Variables
from warpsafe.ir import Block, Builder, Constant, Function, Op, Register, Space, Type, Value

DISCARDS = ("Kill", "TerminateInvocation")
ENDS = ("Branch", "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable", *DISCARDS)


class Functions:
    """Lowers what an entry point calls.

    Qualifiers, layouts and image formats belong to a pointer's origin and not to its type, so a function is lowered
    once for each kind of arguments that it gets.
    """

    def __init__(self, symbols: ModuleSymbols, variables: Variables) -> None:
        self.symbols = symbols
        self.variables = variables
        self._functions: dict[Hashable, Function] = {}
        self._pending: deque[FunctionReader] = deque()

    def read_entry(self, id: int) -> Function:
        entry = self.request(id, [])
        while self._pending:
            self._pending.popleft().read()
        return entry

    def contain(self, op: Op) -> bool:
        return any(each.op is op for function in self._functions.values() for each in function.instructions())

    def request(self, id: int, arguments: Sequence[Operand]) -> Function:
        key = (id, *map(_kind, arguments))
        if key not in self._functions:
            module = self.symbols.module
            require(id in module.functions, f"%{id} is no function")
            # glslang appends the parameters' types to a name.
            function = self._functions[key] = Function(module.names[id].partition("(")[0] or f"function{id}")
            parameters = [_as_parameter(argument) for argument in arguments]
            values = [value for parameter in parameters for value in _values(parameter)]
            function.parameters = [value for value in values if isinstance(value, Register)]
            self._pending.append(FunctionReader(self, function, module.functions[id], parameters))
        return self._functions[key]


class FunctionReader:
    def __init__(
        self, functions: Functions, function: Function, code: list[Instruction], parameters: Sequence[Operand]
    ) -> None:
        self.functions = functions
        self.symbols = functions.symbols
        self.module = self.symbols.module
        self.code = code
        self.is_entry = code[0].result == self.symbols.entry.function
        self.parameters = deque(parameters)
        self.builder = Builder(function, self.module.position(code[0]))
        self.body = Body(self.symbols, self.builder)
        self.blocks: dict[int, Block] = {}
        self.label = 0  # of the block being read; 0 before the first
        self.is_in_block = False
        # A phi has a second set of registers, which each predecessor fills before it leaves. The phi itself copies
        # them, so phis that read each other see the old values, and no edge needs a block of its own.
        self.arrivals: dict[int, list[Register]] = {}
        self.departures: defaultdict[int, list[tuple[Instruction, int]]] = defaultdict(list)

    def read(self) -> None:
        self.symbols.spend(len(self.code))
        instruction = self.code[0]
        try:
            for constant in self.symbols.deferred:
                instructions.lower(self.body, constant)
            if self.is_entry:
                self._start_shader()
            for instruction in self.code:
                self._prepare(instruction)
            for instruction in self.code[1:]:
                self.builder.position = self.module.position(instruction)
                self._read(instruction)
            require(self.label and not self.is_in_block, "a function has no body, or its last block no end")
        except RefusedError as error:
            raise InputError(f"{self.module.position(instruction)}: {error}") from None
        except SIGNS_OF_DAMAGE as error:
            raise instruction.damaged(error) from error

    def _start_shader(self) -> None:
        variables = self.functions.variables
        for pointer, value in variables.initializers:
            zeros = (Constant(type, 0) for type in pointer.shape.types)
            memory.write(self.body, pointer, list(zeros) if value is None else self.body.scalars(value))
        variables.varyings.read_inputs(self.body)

    def _prepare(self, instruction: Instruction) -> None:
        if instruction.name == "Label":
            require(instruction.result and instruction.result not in self.blocks, "two blocks have one label")
            self.blocks[instruction.result] = Block()
        elif instruction.name == "Phi":
            for value, predecessor in zip(instruction.operands[::2], instruction.operands[1::2], strict=True):
                self.departures[predecessor].append((instruction, value))

    def _read(self, instruction: Instruction) -> None:
        name = instruction.name
        require(self.is_in_block != (name in ("Label", "FunctionParameter")), "it is in the wrong place")
        match name:
            case "FunctionParameter":
                self._parameter(instruction)
            case "Label":
                self._start_block(instruction.result)
            case "Variable":
                self._variable(instruction)
            case "Phi":
                self.body.define(instruction, [self.builder.op(Op.MOVE, x) for x in self._arrivals(instruction)])
            case "FunctionCall":
                self._call(instruction)
            case "LoopMerge":
                header = self.blocks[self.label]
                header.loop = self.builder.position
                header.merge = self.blocks[instruction.operands[0]]
            case "SelectionMerge":
                pass
            case _ if name in ENDS:
                self._end_block(instruction)
            case _:
                instructions.lower(self.body, instruction)

    def _parameter(self, instruction: Instruction) -> None:
        require(self.parameters, "a call gives too few arguments")
        parameter = self.parameters.popleft()
        if isinstance(parameter, Pointer):
            volatile = parameter.volatile or self.module.is_volatile(instruction.result)
            parameter = replace(parameter, volatile=volatile, name=self.module.names[instruction.result])
        self.body.define(instruction, parameter)

    def _variable(self, instruction: Instruction) -> None:
        try:
            pointer = self.functions.variables.declare_local(instruction, self.builder.function)
        except RefusedError as error:
            self.symbols.refused[instruction.result] = error  # only its uses have lines
            return
        self.body.define(instruction, pointer)
        if len(instruction.operands) > 1 and pointer.space is Space.PRIVATE:
            memory.write(self.body, pointer, self.body.scalars(instruction.operands[1]))

    def _call(self, instruction: Instruction) -> None:
        id, *argument_ids = instruction.operands
        arguments = [self._argument(argument) for argument in argument_ids]
        callee = self.functions.request(id, arguments)
        types = self.body.result_shape(instruction).types
        require(types == self.symbols.shape(self.module.functions[id][0].type).types, "its result has another type")
        values = [value for argument in arguments for value in _values(argument)]
        self.symbols.spend(len(values))
        self.body.define(instruction, self.builder.call(callee, values, types))

    def _argument(self, id: int) -> Operand:
        operand = self.body.operand(id)
        return self.body.data(id) if isinstance(operand, Pointer) and operand.reference else operand

    def _start_block(self, label: int) -> None:
        block = self.blocks[label]
        if not self.label:
            self.builder.jump(block)
        self.builder.function.blocks.append(block)
        self.builder.block = block
        self.label = label
        self.is_in_block = True

    def _arrivals(self, phi: Instruction) -> list[Register]:
        if phi.result not in self.arrivals:
            self.arrivals[phi.result] = [Register(type) for type in self.body.result_shape(phi).types]
        return self.arrivals[phi.result]

    def _end_block(self, instruction: Instruction) -> None:
        builder = self.builder
        body = self.body
        operands = instruction.operands
        for phi, id in self.departures[self.label]:
            self.symbols.spend(len(body.scalars(id)))
            for register, value in zip(self._arrivals(phi), body.scalars(id), strict=True):
                builder.assign(register, value)
        self.is_in_block = False
        types = self.symbols.shape(self.code[0].type).types
        match instruction.name:
            case "Branch":
                builder.jump(self.blocks[operands[0]])
            case "BranchConditional":
                builder.branch(body.scalar(operands[0]), self.blocks[operands[1]], self.blocks[operands[2]])
            case "Switch":
                self._switch(body.scalar(operands[0]), self.blocks[operands[1]], operands[2:])
            case "Unreachable" | "Kill" | "TerminateInvocation":
                if instruction.name in DISCARDS:
                    require(self.symbols.entry.is_fragment_shader, "only a fragment shader can discard")
                    builder.effect(Op.DISCARD)
                else:
                    builder.effect(Op.ASSERT, Constant(Type.BOOL, 0))
                builder.leave(*(Constant(type, 0) for type in types))
            case _:
                values = body.scalars(operands[0]) if operands else ()
                require([value.type for value in values] == types, "it returns a value of another type")
                if self.is_entry:
                    self.functions.variables.varyings.write_outputs(body)
                builder.leave(*values)

    def _switch(self, selector: Value, default: Block, cases: Sequence[int]) -> None:
        """Labels that share a body share a branch, so their lanes stay together."""
        builder = self.builder
        step = 3 if selector.type.bits > 32 else 2
        tests: defaultdict[Block, list[Value]] = defaultdict(list)
        for start in range(0, len(cases), step):
            *words, label = cases[start : start + step]
            number = sum(word << 32 * index for index, word in enumerate(words))
            if self.blocks[label] is not default:
                tests[self.blocks[label]].append(builder.op(Op.EQ, selector, number))
        for target, conditions in tests.items():
            otherwise = builder.new_block()
            builder.branch(bits.fold(builder, Op.OR, conditions), target, otherwise)
            builder.block = otherwise
        builder.jump(default)


def _values(operand: Operand) -> Iterator[Value]:
    """What a call passes for an argument."""
    if isinstance(operand, Data):
        yield from operand.scalars
    elif isinstance(operand, Pointer):
        if operand.guard is not None:
            raise DamagedError("it passes a pointer to a texel")
        yield from (operand.address, operand.extent, operand.setting, *(limit.index for limit in operand.limits))
    else:
        for element in operand.elements:
            yield from _values(element)


def _kind(operand: Operand) -> Hashable:
    """What a call does not pass, and so the callee must be lowered for."""
    if isinstance(operand, Data):
        return operand.shape
    if isinstance(operand, Pointer):
        limits = tuple((limit.index.type, limit.length, limit.name) for limit in operand.limits)
        return operand.shape, operand.space, operand.volatile, operand.declared, limits, tuple(operand.settings)
    return len(operand.elements), operand.open_name, _kind(operand.elements[0])


def _as_parameter(operand: Operand) -> Operand:
    if isinstance(operand, Data):
        return Data(operand.shape, [Register(scalar.type) for scalar in operand.scalars])
    return _as_resource_parameter(operand)


def _as_resource_parameter(operand: Pointer | Descriptors) -> Pointer | Descriptors:
    if isinstance(operand, Descriptors):
        return replace(operand, elements=[_as_resource_parameter(element) for element in operand.elements])
    limits = tuple(replace(limit, index=Register(limit.index.type)) for limit in operand.limits)
    address = Register(Type.I64)
    extent = Register(Type.I64)
    setting = Register(Type.I32)
    return replace(operand, address=address, extent=extent, setting=setting, limits=limits)
