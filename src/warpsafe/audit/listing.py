"""Text -> functions of statements, from AMD's disassemblers, LLVM's printer and LLVM's disassembler alike."""

import re
import unicodedata
from dataclasses import field

from warpsafe.classes import dataclass
from warpsafe.errors import InputError

LONGEST_STATEMENT = 1000

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff\xad"))
COMMENT = re.compile(r"//|;")
# What a mail client, a code viewer or a debugger puts before the code: quote marks, a line number, an address.
MARGIN = re.compile(
    r"(?:[>|]\s*|(?:0x[0-9a-f]+|\d[0-9a-f]*)[.:)]?\s+|<[^<>+]*\+\w+>:\s*|/\*[^*]*\*/\s*)*", re.IGNORECASE
)
LABEL = re.compile(r"(?:<([^<>]+)>|([\w.$@]+))\s*:(?!:)\s*")
LOCAL_LABEL = re.compile(r"\.|(?:l?bb|_?l|label_)[\d_a-f]+$", re.IGNORECASE)
DECLARATION = re.compile(r"\.type\s+([^\s,]+)\s*,\s*@function|shader\s+(\S+)$")
PROCESSOR = re.compile(r"(?:\.amdgcn_target|\.amd_amdgpu_isa|asic\s*\().*?gfx(1\d|[6-9])", re.IGNORECASE)
# Prose and headers are skipped, so a statement is known by its prefix, or by a register after its first word.
STATEMENT = re.compile(
    r"(?:(?:[sv]|ds|t?buffer|flat|global|scratch|image)_\w+(?:$|\s+(?![=\s]))"
    r"|\w+\s+(?:[sv]\d+|[sv]\[[\d:]+\]|vcc\w*|exec(?:_lo)?)\s*(?:,|$))"
)
WORD = re.compile(r"(,\s*)?((?:\[[^\]]*\]|\([^)]*\)|[^\s,])+)")
ENCODING = re.compile(r"\s*(?:([0-9a-f]+):\s*)?((?:[0-9a-f]{8}\b\s*)+)", re.IGNORECASE)
ENDS = ("s_endpgm", "s_setpc_b64", "s_set_pc_i64", "s_code_end")


@dataclass(frozen=True)
class Statement:
    line: int
    opcode: str  # in lower case, like the operands
    operands: tuple[str, ...]
    modifiers: tuple[str, ...]
    comment: str = ""
    address: int | None = None
    encoding: tuple[int, ...] = ()  # in 32-bit words


@dataclass
class Function:
    name: str | None  # None for an excerpt
    statements: list[Statement] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # the index of the statement that follows each

    @property
    def has_ended(self) -> bool:
        last = next((each.opcode for each in reversed(self.statements) if each.opcode != "s_nop"), None)
        return last is None or last in ENDS


@dataclass(frozen=True)
class Listing:
    file: str
    functions: list[Function]
    generation: int | None  # 6 for gfx6, and so on, if a header says
    is_hsa: bool


def read_listing(file: str, text: str) -> Listing:
    lines = [unicodedata.normalize("NFKC", line).translate(INVISIBLE) for line in re.split(r"\r\n|\r|\n", text)]
    targets = {word for line in lines for word in re.findall(r"\bs_c?branch\w*\s+(\S+)", line.lower())}
    functions = [Function(None)]
    declared = generation = None
    is_hsa = False
    for number, line in enumerate(lines, 1):
        code, comment = [*COMMENT.split(line, maxsplit=1), ""][:2]
        code = code.strip()
        if len(code) > LONGEST_STATEMENT:
            if STATEMENT.match(code):
                raise InputError(f"{file}:{number}: an instruction is longer than {LONGEST_STATEMENT:,} characters")
            continue
        code = MARGIN.sub("", code, count=1)
        if match := PROCESSOR.match(code):
            generation, is_hsa = int(match[1]), "amdhsa" in code
        elif match := DECLARATION.match(code):
            declared = match[1]
            if match[2]:
                functions.append(Function(match[2]))
        elif match := LABEL.match(code):
            name, code = match[1] or match[2], code[match.end() :]
            label, current = name.lower(), functions[-1]
            is_name = not LOCAL_LABEL.match(name) and label not in targets
            if name == declared or (is_name and (match[1] or current.has_ended)):
                functions.append(Function(name))
            elif label in current.labels and current.has_ended:
                functions.append(Function(None))
            elif label in current.labels and label in targets:
                raise InputError(f"{file}:{number}: the label {name} is defined twice")
            functions[-1].labels[label] = len(functions[-1].statements)
        code = code.lower()
        if STATEMENT.match(code) or (code.startswith(".long") and ENCODING.match(comment)):
            functions[-1].statements += [_statement(number, part, comment) for part in code.split("::")]
    functions = [function for function in functions if function.statements]
    if not functions:
        raise InputError(f"{file} holds no AMD GCN or RDNA assembly; `audit` reads a listing, not a source or a binary")
    return Listing(file, functions, generation, is_hsa)


def _statement(line: int, code: str, comment: str) -> Statement:
    opcode, rest = [*code.split(maxsplit=1), "", ""][:2]
    words = WORD.findall(f",{rest}") if rest else []
    operands = tuple(word for comma, word in words if comma)
    modifiers = tuple(word for comma, word in words if not comma)
    match = ENCODING.match(comment)
    address = int(match[1], 16) if match and match[1] else None
    encoding = tuple(int(word, 16) for word in match[2].split()) if match else ()
    return Statement(line, opcode, operands, modifiers, comment, address, encoding)
