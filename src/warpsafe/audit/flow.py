"""A function's control-flow graph, and its loops."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import field
from itertools import accumulate, pairwise

from warpsafe.audit.decode import Decoder
from warpsafe.audit.instructions import Instruction, InstructionKind, Operand
from warpsafe.audit.listing import Function, Statement
from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.ir import Block
from warpsafe.passes.graph import components
from warpsafe.passes.loops import MAX_LOOP_DEPTH

# A jump too far for `s_branch` adds the distance to the program counter.
LONG_JUMP = re.compile(r"\(([\w.$]+)-\.lpost_getpc")
NUMBERED_LABEL = re.compile(r"(?:label_|bb\d+_|\.lbb\d+_|bb|_?l)([0-9a-f]+)")


@dataclass(eq=False)
class BasicBlock:
    """Instructions that run one after another. A way on is None where it leaves the listing."""

    code: list[Instruction] = field(default_factory=list)
    taken: BasicBlock | None = None
    following: BasicBlock | None = None
    missing: str | None = None  # a branch target that the listing lacks, and that may lie before it

    @property
    def branch(self) -> Instruction | None:
        return self.code[-1] if self.code and self.code[-1].kind is InstructionKind.BRANCH else None

    @property
    def falls_through(self) -> bool:
        if self.branch:
            return bool(self.branch.inputs)
        return not (self.code and self.code[-1].kind is InstructionKind.END)

    @property
    def jumps_out(self) -> bool:
        return self.branch is not None and self.taken is None and self.following is None


@dataclass(eq=False)
class Loop:
    header: BasicBlock
    members: frozenset[BasicBlock]
    body: list[BasicBlock | Loop]  # every edge but those back to the header leads forward

    @property
    def code(self) -> list[Instruction]:
        return [each for run in runs_of(self.body) for each in run.code]

    @property
    def exits(self) -> list[Instruction]:
        """The conditional branches that can leave it."""
        leaving = (run for run in runs_of(self.body) if not {run.taken, run.following} <= self.members)
        return [run.branch for run in leaving if run.branch and run.branch.inputs]


def runs_of(region: Sequence[BasicBlock | Loop]) -> Iterator[BasicBlock]:
    for part in region:
        yield from runs_of(part.body) if isinstance(part, Loop) else [part]


def loops_of(region: Sequence[BasicBlock | Loop]) -> Iterator[Loop]:
    """Inner loops come before those around them."""
    for part in region:
        if isinstance(part, Loop):
            yield from loops_of(part.body)
            yield part


def regions(file: str, function: Function, decoder: Decoder) -> Iterator[list[BasicBlock | Loop]]:
    """What the function's start leads to, then each stretch of code that nothing leads to."""
    runs = _Linker(file, function).link(decoder)
    nodes = {run: Block() for run in runs}  # the graph algorithms know blocks only by identity
    owners = {node: run for run, node in nodes.items()}

    def nest(
        entry: BasicBlock, members: set[BasicBlock] | frozenset[BasicBlock], depth: int
    ) -> list[BasicBlock | Loop]:
        def edges(node: Block) -> list[Block]:
            ways = (owners[node].taken, owners[node].following)
            return [nodes[way] for way in ways if way and way in members and not (depth and way is entry)]

        if depth > MAX_LOOP_DEPTH:
            raise InputError(f"{file}: loops nest more than {MAX_LOOP_DEPTH} deep")
        region: list[BasicBlock | Loop] = []
        for component in components(nodes[entry], edges):
            first = owners[component[0]]
            inside = frozenset(owners[node] for node in component)
            is_loop = len(component) > 1 or component[0] in edges(component[0])
            region.append(Loop(first, inside, nest(first, inside, depth + 1)) if is_loop else first)
        return region

    unplaced = set(runs)
    for run in runs:
        if run in unplaced:
            region = nest(run, unplaced, 0)
            unplaced.difference_update(runs_of(region))
            yield region


class _Linker:
    def __init__(self, file: str, function: Function) -> None:
        self._file = file
        self._statements = function.statements
        self._labels = function.labels
        self._addresses = _addresses(function.statements)

    def link(self, decoder: Decoder) -> list[BasicBlock]:
        code = [decoder.decode(statement) for statement in self._statements]
        targets: dict[int, int | str] = {}
        for index, (statement, instructions) in enumerate(zip(self._statements, code, strict=True)):
            kind = instructions[-1].kind if instructions else InstructionKind.NOTHING
            if kind is InstructionKind.BRANCH:
                targets[index] = self._target(index)
            elif kind is InstructionKind.END and (label := self._long_jump(index)):
                instructions[:] = [Instruction(statement.line, statement.opcode, InstructionKind.BRANCH)]
                targets[index] = self._labels.get(label, label)
            elif kind in (InstructionKind.UNKNOWN, InstructionKind.FOREIGN) and self._may_branch(statement):
                raise unknown_opcode(self._file, instructions[-1], "it may be a branch")

        ends = [
            index + 1
            for index, each in enumerate(code)
            if each and each[-1].kind in (InstructionKind.BRANCH, InstructionKind.END)
        ]
        starts = sorted({0, len(code), *ends, *(target for target in targets.values() if isinstance(target, int))})
        runs = {start: BasicBlock() for start in starts}
        for start, end in pairwise(starts):
            run, target = runs[start], targets.get(end - 1)
            run.code = [each for instructions in code[start:end] for each in instructions]
            if isinstance(target, int):
                run.taken = runs[target]
            elif target and not self._lies_ahead(target):
                run.missing = target
            if run.falls_through:
                run.following = runs[end]
        return list(runs.values())

    def _target(self, index: int) -> int | str:
        """The index of the statement that a branch goes to, or else its operand."""
        statement = self._statements[index]
        if not statement.operands:
            raise InputError(f"{self._file}:{statement.line}: `{statement.opcode}` has no target")
        text = statement.operands[0]
        if text in self._labels:
            return self._labels[text]
        offset = Operand.parse(text).number
        if offset is not None and not self._addresses:
            raise InputError(
                f"{self._file}:{statement.line}: `{statement.opcode} {text}` counts in words, but the listing lacks "
                "the encodings; keep the disassembler's comments, or run llvm-objdump with --symbolize-operands"
            )
        if not self._addresses or (offset is None and not statement.encoding):
            return text
        words = (statement.encoding[0] if offset is None else offset) & 0xFFFF
        address = self._addresses[index] + 4 + 4 * (words - 0x10000 * (words >> 15))  # a signed 16-bit count
        if address > self._addresses[-1]:
            return len(self._statements)
        found = bisect_right(self._addresses, address) - 1
        while found > 0 and self._addresses[found - 1] == address:  # the halves of a dual instruction
            found -= 1
        return found if found >= 0 and self._addresses[found] == address else text

    def _long_jump(self, index: int) -> str | None:
        """Where a write to the program counter goes, or None if it leaves the function."""
        before = self._statements[max(0, index - 5) : index]
        if "pc" not in self._statements[index].opcode or not any("getpc" in each.opcode for each in before):
            return None
        text = " ".join(operand for each in before for operand in each.operands)
        if match := LONG_JUMP.search(text):
            return match[1]
        return None if "@" in text else "a computed address"  # a symbol makes it a tail call

    def _may_branch(self, statement: Statement) -> bool:
        names_label = any(operand in self._labels for operand in statement.operands)
        return names_label or bool(re.match(r"s_.*(branch|loop|rfe|vskip|pc_)", statement.opcode))

    def _lies_ahead(self, label: str) -> bool:
        """Labels are numbered in order, so one numbered above a label of the listing is not before it."""
        numbers = (int(match[1], 16) for match in map(NUMBERED_LABEL.fullmatch, self._labels) if match)
        match = NUMBERED_LABEL.fullmatch(label)
        return match is not None and any(number < int(match[1], 16) for number in numbers)


def unknown_opcode(file: str, instruction: Instruction, why: str) -> InputError:
    return InputError(f"{file}:{instruction.line}: `{instruction.opcode}` is not an opcode that audit knows, and {why}")


def _addresses(statements: Sequence[Statement]) -> list[int]:
    """Of each statement, in bytes; empty unless the listing gives every address, or every encoding."""
    given = [each.address for each in statements if each.address is not None]
    if len(given) == len(statements):
        return given
    if not all(each.encoding for each in statements):
        return []
    sizes = {each.line: 4 * len(each.encoding) for each in statements}
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    return [starts[each.line] for each in statements]
