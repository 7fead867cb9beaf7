"""One small typed IR, where all front ends meet.

Values are scalars in registers that may be assigned many times, so there are no phi nodes. Control flow is any graph
of blocks. Every instruction has a source position.
"""

from warpsafe.ir.builder import Builder
from warpsafe.ir.ops import Leniency, Op, Order, Scope, Space
from warpsafe.ir.program import (
    CLOCK,
    EVERY_SPACE,
    NO_ALIASING,
    UNSET,
    Access,
    Aliasing,
    Base,
    Block,
    Breach,
    Call,
    Dim3,
    Function,
    Instruction,
    Interlock,
    Kernel,
    Language,
    Reduction,
    Rule,
    Sync,
    Undefined,
    WrittenLaunch,
)
from warpsafe.ir.values import Address, Constant, Member, Position, Register, SizeOf, Type, Value, Variable

__all__ = [
    "CLOCK",
    "EVERY_SPACE",
    "NO_ALIASING",
    "UNSET",
    "Access",
    "Address",
    "Aliasing",
    "Base",
    "Block",
    "Breach",
    "Builder",
    "Call",
    "Constant",
    "Dim3",
    "Function",
    "Instruction",
    "Interlock",
    "Kernel",
    "Language",
    "Leniency",
    "Member",
    "Op",
    "Order",
    "Position",
    "Reduction",
    "Register",
    "Rule",
    "Scope",
    "SizeOf",
    "Space",
    "Sync",
    "Type",
    "Undefined",
    "Value",
    "Variable",
    "WrittenLaunch",
]
