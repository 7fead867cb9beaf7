"""Statements -> instructions. One statement may take several, each with its line."""

import re
from collections.abc import Sequence
from dataclasses import replace

from warpsafe.audit import caches, opcodes
from warpsafe.audit.instructions import EXEC, SCC, VCC, Instruction, InstructionKind, Operand, is_vector
from warpsafe.audit.listing import ENDS, Function, Listing, Statement
from warpsafe.errors import InputError

THE_EXEC = Operand((EXEC,))
THE_VCC = Operand((VCC,))
THE_SCC = Operand((SCC,))
RETURN_VALUES = Operand(tuple(f"v{index}" for index in range(32)))
LOGIC_SPELLINGS = {"and_not1": "andn2", "and_not0": "andn1", "or_not1": "orn2", "or_not0": "orn1"}
RETURN_BITS = re.compile(r"glc|sc0|th:th_atomic\w*_return")
OFFSET = re.compile(r"(?:inst_)?offset:(.*)")
LANE_PATTERN = re.compile(r"quad_perm|row_|wave_|dpp8")
BEYOND_ARITHMETIC = re.compile(r"exec|cmpx|branch|pc_|call|loop|load|store|atomic|inv")


class Decoder:
    def __init__(self, listing: Listing, function: Function, generation: int) -> None:
        self._file, self._generation = listing.file, generation
        firsts = {each.operands[0] for each in function.statements if each.operands}
        # The HSA calling convention passes the stack's descriptor in s[0:3].
        self._stack_is_preloaded = listing.is_hsa and not any("s3" in Operand.parse(x).registers for x in firsts)
        self._points_to_stack = any("src_private_base" in each.operands for each in function.statements)
        # Compilers spill scalar registers into single lanes of a vector register.
        self._spills = {
            each.operands[::2]
            for each in function.statements
            if each.opcode == "v_writelane_b32" and each.operands and each.operands[-1].isdigit()
        }
        self._held_back: list[Instruction] | None = None

    def decode(self, statement: Statement) -> list[Instruction]:
        try:
            if statement.opcode.startswith("v_dual_"):
                return self._dual(statement)
            instructions = self._decode(statement)
            if any(each.kind is InstructionKind.SWAP and not each.written for each in instructions):
                raise ValueError(statement)
            return instructions
        except (IndexError, ValueError):
            raise InputError(
                f"{self._file}:{statement.line}: cannot read the operands of `{statement.opcode}`"
            ) from None

    def _dual(self, statement: Statement) -> list[Instruction]:
        """Both halves of a pair read before either writes, so the first half's result waits in a spare register."""
        half, *_ = self._decode(replace(statement, opcode=statement.opcode.replace("dual_", "")))
        if self._held_back and self._held_back[0].line == statement.line:
            pair, self._held_back = [half, *self._held_back], None
            return pair
        spare = (Operand(("v_dual",)),)
        self._held_back = [Instruction(statement.line, half.opcode, InstructionKind.MOVE, half.outputs, spare)]
        return [replace(half, outputs=spare)]

    def _decode(self, statement: Statement) -> list[Instruction]:
        name = opcodes.ENCODING_SUFFIX.sub("", statement.opcode)
        operands = tuple(map(Operand.parse, statement.operands))
        flags = (*statement.operands, *statement.modifiers)
        blank = Instruction(
            statement.line, statement.opcode, InstructionKind.NOTHING, variant=" ".join((name, *statement.modifiers))
        )
        if opcodes.NO_EFFECT.fullmatch(name):
            return []
        if name in caches.INVALIDATES or name in caches.SCOPED_INVALIDATES:
            return [replace(blank, kind=InstructionKind.INVALIDATE, caches=caches.emptied(name, flags))]
        if match := opcodes.MEMORY.fullmatch(name):
            return self._memory(blank, statement, match[1] or match[3], match[2] or "load", operands)
        if match := opcodes.LDS.fullmatch(name):
            if "_rtn" not in name and not match[1]:
                return []
            if "_cmpst" in name:  # gfx11 renamed it, and turned its operands round
                pair = (operands[2], operands[3]) if "cmpstore" in name else (operands[3], operands[2])
                return [replace(blank, kind=InstructionKind.SWAP, outputs=(operands[0],), inputs=pair)]
            if re.match(r"ds_(wr|store)xchg", name):
                return [replace(blank, kind=InstructionKind.SWAP, outputs=(operands[0],))]
            inputs = operands[1:] if re.search("permute|swizzle", name) else ()
            return [replace(blank, kind=InstructionKind.SAMPLE, outputs=(operands[0],), inputs=inputs)]
        if name in ("v_writelane_b32", "v_readlane_b32"):
            is_write = name == "v_writelane_b32"
            place = (statement.operands[0 if is_write else 1], statement.operands[2])
            if place in self._spills:
                slot = Operand((f"spill {place}",))
                target, source = (slot, operands[1]) if is_write else (operands[0], slot)
                return [replace(blank, kind=InstructionKind.MOVE, outputs=(target,), inputs=(source,))]
        return _control(blank, name, operands) or _alu(blank, name, operands, statement.modifiers)

    def _memory(
        self, blank: Instruction, statement: Statement, family: str, action: str, operands: tuple[Operand, ...]
    ) -> list[Instruction]:
        flags = statement.modifiers
        if "lds" in flags or "_lds" in blank.opcode:
            return []  # it fills the LDS, not a register
        returns = action == "load" or (action != "store" and any(map(RETURN_BITS.fullmatch, flags)))
        if family in ("flat", "global", "scratch") and action != "load":
            result = operands[0]
            base, data, *rest = operands[1:] if returns else operands
        else:
            data, base, *rest = operands
            result = _halves(data)[0] if "cmpswap" in action else data
        address = [base, *rest]
        # Some disassemblers print vector registers that the addressing mode ignores.
        if family in ("buffer", "tbuffer") and not {"offen", "idxen", "addr64"}.intersection(flags):
            del address[0]
        elif family == "global" and len(address) > 1 and address[1].registers:
            address[0] = Operand(address[0].registers[:1])
        address += [Operand.parse(match[1]) for match in map(OFFSET.fullmatch, flags) if match]
        outputs = (result,) if returns else ()

        is_stack = self._stack_is_preloaded and family == "buffer" and "s[0:3]" in statement.operands
        if family == "scratch" or is_stack or "Folded" in statement.comment:  # LLVM's mark on a spill
            return _private(blank, data, address, is_load=action == "load")
        if action == "load":
            answering = caches.answering(blank.opcode, flags, self._generation)
            if family == "flat" and answering and self._points_to_stack:
                doubt = "may read the stack through a generic pointer, as unoptimised code does"
                return [replace(blank, kind=InstructionKind.OPAQUE, outputs=outputs, operation=doubt)]
            return [
                replace(blank, kind=InstructionKind.LOAD, outputs=outputs, address=tuple(address), caches=answering)
            ]
        is_swap = returns and "swap" in action and not blank.is_scalar
        kind = InstructionKind.SWAP if is_swap else InstructionKind.UPDATE
        inputs = _halves(data) if is_swap and "cmpswap" in action else ()
        return [replace(blank, kind=kind, outputs=outputs, inputs=inputs, address=tuple(address))]


def _halves(data: Operand) -> tuple[Operand, Operand]:
    half = len(data.registers) // 2
    if not half:
        raise ValueError(data)
    return Operand(data.registers[:half]), Operand(data.registers[half:])


def _private(blank: Instruction, data: Operand, address: Sequence[Operand], *, is_load: bool) -> list[Instruction]:
    """A word at a fixed place on the stack is one more vector register."""
    registers = [register for part in address for register in part.registers]
    if any(map(is_vector, registers)):
        return [replace(blank, kind=InstructionKind.SAMPLE, outputs=(data,))] if is_load else []
    offset = sum(part.number or 0 for part in address)
    slot = Operand(tuple(f"v at {registers} + {offset + 4 * index}" for index in range(len(data.registers))))
    target, source = (data, slot) if is_load else (slot, data)
    return [replace(blank, kind=InstructionKind.MOVE, outputs=(target,), inputs=(source,))]


def _control(blank: Instruction, name: str, operands: tuple[Operand, ...]) -> list[Instruction]:
    if match := opcodes.BRANCH.fullmatch(name):
        tested = {"scc": (THE_SCC,), "vcc": (THE_VCC,), "exec": (THE_EXEC,)}.get(match[1], ())
        return [
            replace(
                blank,
                kind=InstructionKind.BRANCH,
                inputs=tested,
                operation="zero" if match[2] in ("0", "z") else "nonzero",
            )
        ]
    if name.startswith(ENDS):
        return [replace(blank, kind=InstructionKind.END)]
    if opcodes.BARRIER.fullmatch(name):
        return [replace(blank, kind=InstructionKind.BARRIER)]
    if opcodes.CALL.fullmatch(name):
        return [replace(blank, kind=InstructionKind.OPAQUE, outputs=(RETURN_VALUES,), operation="calls a function")]
    if opcodes.INDEXED.fullmatch(name):
        outputs = operands[:1] if "movrel" in name else ()
        return [replace(blank, kind=InstructionKind.OPAQUE, outputs=outputs, operation="picks a register at run time")]
    return []


def _alu(blank: Instruction, name: str, operands: tuple[Operand, ...], modifiers: Sequence[str]) -> list[Instruction]:
    def make(
        kind: InstructionKind, outputs: Sequence[Operand], inputs: Sequence[Operand], operation: str = ""
    ) -> Instruction:
        return replace(blank, kind=kind, outputs=tuple(outputs), inputs=tuple(inputs), operation=operation)

    if match := opcodes.COMPARE.fullmatch(name):
        *outputs, left, right = operands
        if match[1]:  # v_cmpx
            outputs.append(THE_EXEC)
        elif not outputs:
            outputs.append(THE_SCC if blank.is_scalar else THE_VCC)
        compare = make(
            InstructionKind.COMPARE, outputs, (left, right), f"{match[2] or match[4]}_{match[3] or match[5]}"
        )
        return [replace(compare, variant=" ".join(modifiers))]
    if match := opcodes.LOGIC.fullmatch(name):
        operation = LOGIC_SPELLINGS.get(match[1], match[1])
        if not match[2]:
            second = operands[1 if operation == "not" else 2]
            return [make(InstructionKind.LOGIC, (operands[0], THE_SCC), (operands[1], second), operation)]
        # It writes exec, and its first operand gets the old mask (saveexec) or the new one (wrexec).
        before = Operand(("exec before",) * len(operands[0].registers))
        kept = before if match[2] == "save" else Operand((EXEC,) * len(before.registers))
        return [
            make(InstructionKind.MOVE, [Operand(before.registers[:1])], [THE_EXEC]),
            make(InstructionKind.LOGIC, (THE_EXEC, THE_SCC), (operands[1], THE_EXEC), operation),
            make(InstructionKind.MOVE, operands[:1], [kept]),
        ]
    if opcodes.CLOCK.fullmatch(name):
        return [make(InstructionKind.SAMPLE, operands[:1], ())]
    if opcodes.CROSS_LANE.fullmatch(name) or (name[0] == "v" and any(map(LANE_PATTERN.match, modifiers))):
        return [make(InstructionKind.SAMPLE, operands[:1], operands)]
    if name in ("v_readfirstlane_b32", "v_readlane_b32"):
        return [make(InstructionKind.BROADCAST, operands[:1], [operands[1]])]
    if re.fullmatch(r"v_cndmask_b(16|32)", name):
        return [make(InstructionKind.SELECT, operands[:1], (operands[2], operands[1], (*operands, THE_VCC)[3]))]
    if re.fullmatch(r"s_cselect_b(32|64)", name):
        return [make(InstructionKind.SELECT, operands[:1], (operands[1], operands[2], THE_SCC))]
    if re.fullmatch(r"s_cmovk?_[bi](32|64)", name):
        return [make(InstructionKind.SELECT, operands[:1], (operands[1], operands[0], THE_SCC))]
    if re.fullmatch(r"v_swap_b(16|32)", name):
        return [make(InstructionKind.MOVE, (operands[0], operands[1]), (operands[1], operands[0]))]
    if opcodes.MOVE.fullmatch(name) and not modifiers:
        outputs = [operands[0], THE_SCC] if "wqm" in name else [operands[0]]
        return [make(InstructionKind.MOVE, outputs, [operands[1]] * len(outputs))]
    if match := opcodes.ARITHMETIC.fullmatch(name):
        stem = match[1] or match[2]
        results = 2 if opcodes.HAS_CARRY_OUT.fullmatch(name) and len(operands) > 3 else 1
        outputs, inputs = list(operands[:results]), list(operands[results:])
        if opcodes.READS_ITS_OUTPUT.fullmatch(stem) or operands[0].decoration or "preserve" in blank.variant:
            inputs.append(operands[0])
        if name in ("s_addc_u32", "s_subb_u32") or (blank.is_scalar and "_ci_" in name):
            inputs.append(THE_SCC)
        return [make(InstructionKind.COMPUTE, outputs + [THE_SCC] * bool(opcodes.SETS_SCC.match(name)), inputs, stem)]
    if name[:2] in ("s_", "v_") and operands and operands[0].registers and not BEYOND_ARITHMETIC.search(name):
        masks = [each for each in operands[1:2] if not blank.is_scalar and not any(map(is_vector, each.registers))]
        return [make(InstructionKind.UNKNOWN, [operands[0], *masks] + [THE_SCC] * blank.is_scalar, operands)]
    return [make(InstructionKind.FOREIGN, operands[:1], operands)]
