"""Tells a kernel whose body macros have removed from one that is meant to do nothing."""

import re

from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel
from warpsafe.launch.coverage import has_no_effect, outputs
from warpsafe.report.excerpt import split_lines

COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
CONDITIONAL = re.compile(r"^\s*#\s*if", re.MULTILINE)


def is_compiled_out(source: Source, kernel: Kernel) -> bool:
    """It writes no result, and either does nothing at all or has a part under #if. One written as `{}` is not."""
    if outputs(kernel):
        return False
    body = _body(source, kernel)
    if has_no_effect(kernel):
        return body is None or bool(body.strip())
    return not kernel.is_fragment_shader and bool(body and CONDITIONAL.search(body))


def _body(source: Source, kernel: Kernel) -> str | None:
    """Between its braces, without comments. None if the source does not show it."""
    file, line = kernel.position[:2]
    code = COMMENT.sub(" ", "\n".join(split_lines(source.text_of(file))[line - 1 :])) if line else ""
    start, depth = code.find("{") + 1, 0
    for brace in re.finditer(r"[{}]", code) if ";" not in code[:start] else ():
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return code[start : brace.start()]
    return None
