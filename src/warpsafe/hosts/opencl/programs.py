"""Programs and kernels. A binary holds the source, and linking joins the sources."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from warpsafe.frontends.opencl.signatures import Signature
from warpsafe.hosts.dispatch import HostModule, Message
from warpsafe.hosts.locating import Located
from warpsafe.hosts.opencl.interface import ClError
from warpsafe.hosts.opencl.memory import ClMemory
from warpsafe.hosts.opencl.objects import ClContext, ClObject
from warpsafe.ir import Position

BUILT, NOT_BUILT, FAILED = 0, -1, -2
NO_BINARY, COMPILED, LIBRARY, EXECUTABLE = 0, 1, 2, 4
MAGIC = b"warpsafe OpenCL source 1\n"
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^">\n]+)[">].*', re.MULTILINE)
DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
MOST_NESTED_HEADERS = 16


class ProgramCode(NamedTuple):
    source: Located
    options: Sequence[str] = ()
    kind: int = NO_BINARY

    def binary(self) -> bytes:
        return MAGIC + json.dumps([*self.source, self.options, self.kind]).encode() if self.kind else b""

    @staticmethod
    def of(binary: bytes) -> "ProgramCode":
        with suppress(ValueError, TypeError):
            file, text, options, kind = json.loads(binary.removeprefix(MAGIC).rstrip(b"\0"))
            if binary.startswith(MAGIC):
                return ProgramCode(Located(str(file), str(text)), list(map(str, options)), int(kind))
        raise ClError("INVALID_BINARY", "it is another driver's, and warpsafe needs the source")


class ClProgram(ClObject):
    INVALID = "INVALID_PROGRAM"

    def __init__(self, context: ClContext, code: ProgramCode, text: str | None = None) -> None:
        """`text` is the source as it was given, if it was."""
        super().__init__(context)
        self.code = code
        self.text = text
        self.given = code.source
        self.status = NOT_BUILT
        self.options = ""
        self.log = ""
        self.module: HostModule | None = None  # once it is an executable
        self.signatures: Mapping[str, Signature] = {}
        self.failure = 0  # of the call that made it


class ClKernel(ClObject):
    INVALID = "INVALID_KERNEL"

    def __init__(self, program: ClProgram, name: str) -> None:
        assert program.module
        super().__init__(program.context, program)
        self.program = program
        self.module = program.module
        self.name = name
        self.signature = program.signatures[name]
        self.arguments: dict[int, Message | ClMemory] = {}

    @property
    def local_argument_bytes(self) -> int:
        return sum(each["size"] for each in self.arguments.values() if isinstance(each, dict) and "size" in each)

    @property
    def allows_uneven_groups(self) -> bool:
        is_modern = (self.module.standard or "") >= "CL2"
        return is_modern and "-cl-uniform-work-group-size" not in self.program.code.options


def with_headers(source: Located, headers: Mapping[str, Located], depth: int = 0) -> Located:
    """Those that clCompileProgram is given in place of files."""

    def included(directive: re.Match[str]) -> str:
        if directive[1] not in headers or depth > MOST_NESTED_HEADERS:
            return directive[0]
        header = with_headers(headers[directive[1]], headers, depth + 1)
        line = source.text.count("\n", 0, directive.end())
        return f"{_starting(header)}\n{_directive(line + 2, source.file)}"

    text = INCLUDE.sub(included, source.text)
    if text == source.text:
        return source
    return Located(f"<{source.file.strip('<>')} with its headers>", _starting(source._replace(text=text)))


def joined(parts: Sequence[ProgramCode], site: Position) -> ProgramCode:
    """Each part keeps its macros to itself, but not its other names."""
    texts, options = [], []
    for part in parts:
        own = [each for each in part.options if each.startswith("-D")]
        macros = [each[2:].partition("=") for each in own]
        names = [*(name.partition("(")[0] for name, _, _ in macros), *_unguarding(part.source.text)]
        texts += [f"#define {name} {value if sign else 1}" for name, sign, value in macros]
        texts += [_starting(part.source), *(f"#undef {name}" for name in names)]
        options += [each for each in part.options if each not in own]
    return ProgramCode(Located(f"<linked at {site if site.line else site.file}>", "\n".join([*texts, ""])), options)


def _unguarding(text: str) -> set[str]:
    """Its macros, but for the guards of headers."""
    return set(DEFINE.findall(text)) - set(re.findall(r"#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*\n", text))


def _starting(source: Located) -> str:
    return f"{_directive(1, source.file)}\n{source.text}"


def _directive(line: int, file: str) -> str:
    return f"#line {line} {json.dumps(file, ensure_ascii=False)}"
