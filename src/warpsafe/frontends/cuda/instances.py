"""Guesses the arguments of a kernel template that nothing launches.

Numbers often depend on each other, and a wrong mix would be blamed on the kernel. So the only number that is guessed is
a block's size or a square tile's side, to which the launch can then be fitted.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpsafe.frontends.cuda.compiler import APPENDIX, Compilation
from warpsafe.frontends.cuda.kernel import BLOCK_SIZE
from warpsafe.frontends.cuda.written import TOKEN, Written
from warpsafe.frontends.llvm import Module
from warpsafe.frontends.llvm.diagnostics import Diagnostic
from warpsafe.frontends.source import bare_name

INSTANCE = "warpsafe_instance"
OF_INTEGERS = re.compile(r"idx|index|offset|size|count|int(?![a-z])|integer", re.IGNORECASE)
LANES = 128
TILE_SIDE = 16


class TemplateParameter(NamedTuple):
    kind: str  # `typename`, `bool`, `int` and so on
    name: str
    default: str


def appendix_for(instances: Sequence[str]) -> str:
    """Its lines are numbered as they are, from 1."""
    lines = (f"__device__ auto *{INSTANCE}{index} = &{name};\n" for index, name in enumerate(instances))
    return "".join([f'\n\n#line 1 "{APPENDIX}"\n', *lines])


def symbol_of(module: Module, index: int) -> object:
    instance = module.variable(f"@{INSTANCE}{index}")
    return instance and instance.initializer and instance.initializer.value


def instantiate(
    compilation: Compilation, templates: Sequence[Written], lanes: int | None
) -> tuple[Module | None, dict[Written, object]]:
    """The module with the first guess that compiles for each, and the symbols of those. `lanes` are in a block."""
    pending = {each: list(dict.fromkeys(_guesses(each, compilation.preprocessed, lanes))) for each in templates}
    while pending := {template: guesses for template, guesses in pending.items() if guesses}:
        result = compilation.attempt(appendix_for([guesses[0] for guesses in pending.values()]))
        if isinstance(result, Module):
            return result, {template: symbol_of(result, index) for index, template in enumerate(pending)}
        for template in {each for error in result for each in _culprits(error, list(pending))} or pending:
            del pending[template][0]
    return None, {}


def _culprits(error: Diagnostic, templates: list[Written]) -> Iterator[Written]:
    for file, line, *_ in error.places:
        if file == APPENDIX:
            yield from templates[line - 1 : line]
        for each in templates:
            if file == each.file and each.lines.start <= line < each.lines.stop + each.body.count("\n"):
                yield each


def _guesses(template: Written, preprocessed: str, lanes: int | None) -> Iterator[str]:
    # A launch may stand in code that was left out, or in a host's template that has no instance either.
    launches = re.findall(rf"\b{re.escape(bare_name(template.name))}\s*(<[^;{{}}\n]*?>)\s*<<<", preprocessed)
    yield from (template.name + arguments for arguments in launches[:1])
    parameters = list(_parameters(template.template))
    while parameters and parameters[-1].default:
        parameters.pop()
    numbers = [each for each in parameters if each.kind not in ("typename", "bool") and not each.default]
    number = _number(numbers[0], template.body, lanes) if len(numbers) == 1 else None
    if numbers and not number:
        return
    for type in ("float", "int"):
        arguments = (each.default or _argument(each, type, number) for each in parameters)
        yield f"{template.name}<{', '.join(arguments)}>"


def _argument(parameter: TemplateParameter, type: str, number: int | None) -> str:
    if parameter.kind == "typename":
        return "int" if OF_INTEGERS.search(parameter.name) else type
    return "true" if parameter.kind == "bool" else str(number)


def _number(parameter: TemplateParameter, body: str, lanes: int | None) -> int | None:
    name = re.escape(parameter.name)
    if re.search(rf"\[\s*{name}\s*\]\s*\[\s*{name}\b", body):
        return None if lanes else TILE_SIDE
    return (lanes or LANES) if BLOCK_SIZE.fullmatch(parameter.name) else None


def _parameters(text: str) -> Iterator[TemplateParameter]:
    """`text` begins with the first."""
    depth = brackets = start = 0
    for token in TOKEN.finditer(text):
        word = token[0]
        brackets += (word in "([{") - (word in ")]}")
        if not brackets:
            depth += (word == "<") - (word == ">")
        if depth < 0 or (word == "," and not depth and not brackets):
            declared, _, default = text[start : token.start()].partition("=")
            words = [each for each in TOKEN.findall(declared) if each != "const"] or [""]
            yield TemplateParameter(
                "typename" if words[0] == "class" else words[0], words[-1], " ".join(default.split())
            )
            start = token.end()
        if depth < 0:
            return
