"""The IR as text, for tests and for reading what a pass did."""

from collections.abc import Callable
from dataclasses import fields

from warpsafe.ir.ops import Queue
from warpsafe.ir.program import Block, Call, Function, Instruction, Overflow
from warpsafe.ir.values import Address, Constant, Register, Value

Namer = Callable[[Register | Block], str]


def format_function(function: Function) -> str:
    name = _namer(function.blocks)
    lines = [f"{function.name}({', '.join(map(name, function.parameters))}):"]
    for block in function.blocks:
        lines.append(f"{name(block)}:")
        lines += [f"  {format_instruction(instruction, name)}" for instruction in block.instructions]
    return "\n".join(lines)


def format_instruction(instruction: Instruction, name: Namer | None = None) -> str:
    name = name or _namer([])
    detail = instruction.detail
    results = detail.results if isinstance(detail, Call) else filter(None, [instruction.result])
    assigned = "".join(f"{name(result)}:{result.type.name.lower()} = " for result in results)
    words = [instruction.op.name.lower()]
    words += [_format_value(arg, name) for arg in instruction.args]
    words += map(name, instruction.targets)
    if isinstance(detail, Call):
        words.insert(1, detail.function.name)
    elif isinstance(detail, Overflow):
        words.append("signed")
    elif isinstance(detail, Queue):
        words.append(detail.name)
    elif detail is not None:
        values = [(field, getattr(detail, field.name)) for field in fields(detail)]
        words += [f"{field.name}={getattr(value, 'name', value)}" for field, value in values if value != field.default]
    return f"{assigned}{' '.join(words)}  ; line {instruction.position.line}"


def _namer(blocks: list[Block]) -> Namer:
    labels = {block: f"b{number}" for number, block in enumerate(blocks)}
    registers: dict[Register, str] = {}

    def name(thing: Register | Block) -> str:
        if isinstance(thing, Block):
            return labels.get(thing, "b?")
        return registers.setdefault(thing, f"%{thing.name}{len(registers)}")

    return name


def _format_value(value: Value, name: Namer) -> str:
    if isinstance(value, Register):
        return name(value)
    if isinstance(value, Constant):
        return f"{value.bits:#x}" if value.type.is_float else str(value.bits if value.type.bits == 1 else value.signed)
    if isinstance(value, Address):
        return f"&{value.variable.name}{value.offset:+}" if value.offset else f"&{value.variable.name}"
    return f"sizeof({value.variable.name})"
