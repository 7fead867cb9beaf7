"""The source texts that a binary carries. Its lines count in those, whatever has become of the files."""

import re
from collections.abc import Iterable

from warpsafe.frontends.spirv.binary import Instruction, string
from warpsafe.frontends.spirv.module import DEBUG_INFO, DEBUG_SOURCE

DEBUG_SOURCE_CONTINUED = 102
GLSLANG_PREAMBLE = re.compile(r"\A(// OpModuleProcessed .*\n)+#line 1\n")


def embedded_texts(code: Iterable[Instruction]) -> dict[str, str]:
    """By the names of their files."""
    strings: dict[int, str] = {}
    texts: dict[str, str] = {}
    file, debug_set = "", None
    for name, _, result, operands, _ in code:
        is_debug = name == "ExtInst" and operands[0] == debug_set
        if name == "String":
            strings[result] = string(operands)
        elif name == "ExtInstImport" and string(operands) == DEBUG_INFO:
            debug_set = result
        elif name == "Source" and operands[3:]:
            file = strings[operands[2]]
            texts[file] = string(operands[3:])
        elif name == "SourceContinued":
            texts[file] += string(operands)
        elif is_debug and operands[1] == DEBUG_SOURCE and operands[3:]:
            file = strings[operands[2]]
            texts[file] = strings[operands[3]]
        elif is_debug and operands[1] == DEBUG_SOURCE_CONTINUED:
            texts[file] += strings[operands[2]]
    return {file: GLSLANG_PREAMBLE.sub("", text) for file, text in texts.items() if text}
