"""What an instruction does, as far as the audit cares."""

import re
from enum import Enum, auto

from warpsafe.audit.caches import GpuCache
from warpsafe.classes import dataclass

EXEC = "exec_lo"
VCC = "vcc_lo"
SCC = "scc"
REGISTER = re.compile(
    r"(?<![\w.])(?:(s|v|a|acc|ttmp)(?:(\d{1,4})|\[(\d{1,4})(?::(\d{1,4}))?\])"
    r"|(vcc|exec|flat_scratch)(_lo|_hi)?|(?:src_)?(m0|scc))(?!\w)"
)
INTEGER = re.compile(r"(?:lit\()?(-?(?:0x[0-9a-f]{1,16}|0|[1-9]\d{0,19}))\)?")
WIDEST_OPERAND = 32


class InstructionKind(Enum):
    NOTHING = auto()
    MOVE = auto()
    COMPUTE = auto()  # some function of its inputs
    LOGIC = auto()  # scalar and bitwise, so it may work on lane masks
    COMPARE = auto()
    SELECT = auto()  # the first input where the third is set, or else the second
    BROADCAST = auto()  # one lane's value, into a scalar register
    SAMPLE = auto()  # may give a new value each time: a clock, the LDS, another lane's register
    LOAD = auto()  # from global memory
    UPDATE = auto()  # a store or an atomic
    SWAP = auto()  # returns the old value; if it compares, its inputs are the new value and the expected one
    INVALIDATE = auto()
    BARRIER = auto()
    BRANCH = auto()  # on its input, or always if it has none
    END = auto()
    OPAQUE = auto()  # known, but not followed: a call, say; `operation` says what it does
    UNKNOWN = auto()  # but shaped like arithmetic, so only its operands are in doubt
    FOREIGN = auto()  # unknown, and it might do anything


@dataclass(frozen=True)
class Operand:
    registers: tuple[str, ...] = ()  # of 32 bits each, lowest first
    number: int | None = None
    decoration: str = ""  # its text, if it is more than a plain register or integer

    @staticmethod
    def parse(text: str) -> "Operand":
        if text in ("off", "null"):
            return Operand(number=0)
        if match := INTEGER.fullmatch(text):
            number = int(match[1], 0)
            return Operand(number=number - (1 << 32) if number >> 31 == 1 else number)
        registers = tuple(register for match in REGISTER.finditer(text) for register in _registers(match))
        return Operand(registers, decoration="" if REGISTER.fullmatch(text) else REGISTER.sub("_", text))


@dataclass(frozen=True, eq=False)
class Instruction:
    line: int
    opcode: str
    kind: InstructionKind
    outputs: tuple[Operand, ...] = ()
    inputs: tuple[Operand, ...] = ()
    operation: str = ""  # such as `add`, `andn2` or `lt_u32`; of a branch, `zero` or `nonzero`
    variant: str = ""  # whatever else tells two computations apart
    address: tuple[Operand, ...] = ()  # the parts that are summed; empty unless it is in global memory
    caches: tuple[GpuCache, ...] = ()  # those that may answer a load, or that an invalidate empties

    @property
    def is_scalar(self) -> bool:
        return self.opcode.startswith("s_")

    @property
    def written(self) -> list[str]:
        return [register for output in self.outputs for register in output.registers]


def is_vector(register: str) -> bool:
    """Whether each lane has its own, which changes only while the lane is in exec."""
    return register[0] in "va" and not register.startswith("vcc")


def _registers(match: re.Match[str]) -> list[str]:
    bank, single, first, last, pair, half, special = match.groups()
    if bank:
        start = int(single or first)
        return [f"{bank}{index}" for index in range(start, int(last or start) + 1)[:WIDEST_OPERAND]]
    if pair:
        return [pair + half] if half else [f"{pair}_lo", f"{pair}_hi"]
    return [special]
