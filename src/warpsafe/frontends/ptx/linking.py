"""Joins modules of PTX into one text, as a linker would join their code.

A declaration yields to a definition wherever that stands, so only two things can clash: the numbers of source files,
and the names that a module keeps to itself. The first module stays as it is, line for line.
"""

import re
from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.statements import NAME
from warpsafe.frontends.ptx.syntax import STRING, Declaration, Module, Routine

HEADER = re.compile(r"^[ \t]*\.(?:version|target|address_size)\b.*", re.MULTILINE)
FILE_NUMBER = re.compile(r"(\.file|\.loc|\binlined_at)(\s++)([0-9]{1,9})")
WORD = re.compile(rf"{STRING}|(?<![\w$.]){NAME}")
EXPORTED = re.compile(r"\s*\.(?:visible|weak|common|extern)\b")


def linked(name: str, texts: Sequence[str]) -> str:
    """`name` is what an error calls a module."""
    if len(texts) == 1:
        return texts[0]
    modules = [Module(name, text) for text in texts]
    exported = {symbol for each in zip(modules, texts, strict=True) for symbol in _symbols(*each, are_exported=True)}
    parts = []
    taken = set(exported)
    files = 0
    for number, (module, text) in enumerate(zip(modules, texts, strict=True)):
        own = _symbols(module, text, are_exported=False)
        text = _renamed(text, {symbol: f"{symbol}${number}" for symbol in own & taken})
        parts.append(_renumbered(HEADER.sub("", text), files) if number else text)
        taken |= own
        files += max(map(int, module.files), default=0)
    return "\n".join(parts)


def _symbols(module: Module, text: str, *, are_exported: bool) -> set[str]:
    lines = text.split("\n")
    defined: dict[str, Declaration | Routine] = {**module.variables, **module.routines}
    return {symbol for symbol, each in defined.items() if bool(EXPORTED.match(lines[each.line - 1])) == are_exported}


def _renamed(text: str, names: dict[str, str]) -> str:
    return WORD.sub(lambda word: names.get(word[0], word[0]), text) if names else text


def _renumbered(text: str, first: int) -> str:
    return FILE_NUMBER.sub(lambda found: f"{found[1]}{found[2]}{int(found[3]) + first}", text)
