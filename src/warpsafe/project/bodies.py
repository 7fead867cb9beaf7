"""Tells a kernel whose body macros have removed from one that is meant to do nothing."""

import re

from warpsafe.frontends.source import COMMENT, Source, bare_name
from warpsafe.ir import Kernel
from warpsafe.launch.coverage import has_no_effect, outputs
from warpsafe.report.excerpt import split_lines

BRACE = re.compile(r"[{}]")
CONDITIONAL = re.compile(r"^\s*#\s*if", re.MULTILINE)
# It is empty, or it only prints and has no directive.
MEANT_SO = re.compile(r"(?:[\s;]|\(void\)\s*\w+;|return;)*+|(?!.*\n[ \t]*#).*\bprintf.*", re.DOTALL)


def is_compiled_out(source: Source, kernel: Kernel) -> bool:
    """It writes no result, and either does nothing at all or has a part under #if."""
    if outputs(kernel) or kernel.prints:
        return False
    body = _body(source, kernel)
    if has_no_effect(kernel):
        return body is None or not MEANT_SO.fullmatch(body)
    return not kernel.is_fragment_shader and bool(body and CONDITIONAL.search(body))


def _body(source: Source, kernel: Kernel) -> str | None:
    """Between its braces, without comments. None if the source does not show it."""
    file, line = kernel.position[:2]
    lines = split_lines(COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source.text_of(file)))
    code = "\n".join(lines)
    limit = len("\n".join(lines[:line]))
    heads = re.finditer(rf"\b{re.escape(bare_name(kernel.name))}\s*[(<][^;{{}}]*+\{{", code)
    start = max((head.end() for head in heads if head.start() <= limit), default=0)
    if not start:
        return None
    depth = 1
    for brace in BRACE.finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return code[start : brace.start()]
    return None
