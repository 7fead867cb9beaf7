"""OpenGL's subroutines, which SPIR-V lacks. A call through a subroutine uniform becomes one of its chosen function."""

import re
from collections.abc import Mapping

from warpsafe.errors import InputError

LAYOUT = r"(?:\blayout\s*\([^()]*\)\s*)?"
TYPE = re.compile(r"\bsubroutine\s+(?!uniform\b)\w[^;{(]*\([^;{]*;")
UNIFORM = re.compile(rf"{LAYOUT}\bsubroutine\s+uniform\s+(\w+)\s+(\w+)\s*;")
QUALIFIER = re.compile(rf"{LAYOUT}\bsubroutine\s*\(([^()]*)\)\s*{LAYOUT}(?=[^(;]*?(\w+)\s*\()")


def with_direct_calls(text: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Also gives each uniform's function: the one that `values` names, or else the first. No line moves."""
    chosen = {}
    for type, uniform in UNIFORM.findall(text):
        functions = [name for types, name in QUALIFIER.findall(text) if type in re.findall(r"\w+", types)]
        chosen[uniform] = values.get(uniform, functions[0] if functions else "")
        if chosen[uniform] not in functions:
            raise InputError(f"the subroutine uniform `{uniform}` takes one of these: {', '.join(functions)}")
    if not chosen:
        return text, chosen
    for declaration in (UNIFORM, QUALIFIER, TYPE):
        text = declaration.sub(lambda found: "\n" * found[0].count("\n"), text)
    for uniform, function in chosen.items():
        text = re.sub(rf"\b{uniform}(?=\s*\()", function, text)
    return text, chosen
