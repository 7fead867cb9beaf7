"""Reads inline PTX: binds an `asm` statement's operands and places its labels. The rest is in `ptx`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.cuda.ptx.operation import fit
from warpsafe.frontends.cuda.ptx.statements import NAME, Scopes, Statements
from warpsafe.frontends.llvm import BuiltinCall, UnsupportedError
from warpsafe.frontends.llvm.syntax import Assembly
from warpsafe.ir import Block, Constant, Register, Type, Value

__all__ = ["COMMENT", "InlineAssembler", "Scopes"]

COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
PIECE = re.compile(rf"[{{}}]|{NAME}\s*:(?!:)|[^\s;][^;]*")


class InlineAssembler(Statements):
    """Lowers one `asm` statement. `scopes` are its function's: a register may be declared in an earlier statement."""

    def __init__(self, call: BuiltinCall, machine: PtxMachine, scopes: Scopes) -> None:
        super().__init__(call.builder, machine, scopes)
        self._call = call
        self._operands: dict[str, Value] = {}
        self._labels: defaultdict[str, Block] = defaultdict(self.builder.new_block)
        self._placed: set[str] = set()

    def lower(self, assembly: Assembly) -> Sequence[Value]:
        outputs = self._bind(assembly.constraints)
        text = re.sub(r"\$\{(\d+)(?::\w)?\}", r"$\1", assembly.text.replace("${:uid}", "_"))
        for piece in PIECE.findall(COMMENT.sub(" ", text)):
            self.statement(piece.strip())
        if missing := sorted(self._labels.keys() - self._placed):
            raise UnsupportedError(f"a jump to `{missing[0]}`, outside its `asm` statement,")
        return outputs

    def _bind(self, constraints: Sequence[str]) -> list[Register]:
        if any("*" in constraint for constraint in constraints):
            raise UnsupportedError("an `asm` operand in memory")
        outputs = [Register(type) for type in self._call.result]
        for output in outputs:
            self.builder.assign(output, Constant(output.type, 0))
        for constraint, value in zip(constraints[len(outputs) :], self._call.scalars, strict=True):
            if constraint.isdigit():
                output = outputs[int(constraint)]
                self.builder.assign(output, fit(self.builder, value, output.type))
        self._operands = {f"${number}": value for number, value in enumerate([*outputs, *self._call.scalars])}
        return outputs

    def place(self, label: str) -> None:
        if label in self._placed:
            raise UnsupportedError(f"a second label `{label}` in one `asm` statement")
        self._placed.add(label)
        super().place(label)

    def label(self, name: str) -> Block:
        return self._labels[name]

    def named(self, name: str, *, is_address: bool) -> Value | None:
        found = self._operands.get(name)
        if isinstance(found, Constant) and not found.type.is_float:  # an immediate is as wide as its use needs
            return fit(self.builder, found, Type.I64, signed=found.type.bits > 1)
        return found
