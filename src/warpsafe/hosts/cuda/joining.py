"""Device code that uses functions or variables of another file, as with nvcc's `-rdc=true`.

Such files are compiled as one, in which the first includes the others.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.units import TranslationUnit
from warpsafe.frontends.llvm.syntax import NAME
from warpsafe.frontends.source import NoKernelError
from warpsafe.hosts.builds import Library
from warpsafe.hosts.dispatch import HostModule

SYMBOL = re.compile(f"@{NAME}")
OWN_MACRO = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)


def joined_modules(modules: Sequence[HostModule], library: Library) -> list[HostModule]:
    """For each file, the module that has its device code."""
    units = {each: library.unit(each) for each in modules}
    if len(modules) < 2:
        return list(modules)
    members: set[HostModule] = set()
    for user, unit in units.items():
        lacking = {each for each in _used(unit) if not unit.defines(each)}
        if definers := {other for other in modules if any(map(units[other].defines, lacking))}:
            members |= {user, *definers}
    parts = [each for each in modules if each in members]
    if not parts:
        return list(modules)
    included = (_included(before, each, parts[0]) for before, each in pairwise(parts))
    whole = replace(parts[0], content=parts[0].content + b"".join(included))
    _require_agreement(library.unit(whole), [units[each] for each in parts])
    return [whole if each in members else each for each in modules]


def _used(unit: TranslationUnit) -> set[str]:
    return {symbol[1:] for each in unit.code.module.definitions.values() for symbol in SYMBOL.findall(each.body)}


def _included(before: HostModule, module: HostModule, first: HostModule) -> bytes:
    """The macros that the file before has defined end with it."""
    name = os.fsencode(os.path.relpath(module.file, Path(first.file).parent))
    return b"".join([*(b"\n#undef " + each for each in OWN_MACRO.findall(before.content)), b'\n#include "%s"\n' % name])


def _require_agreement(whole: TranslationUnit, parts: Sequence[TranslationUnit]) -> None:
    """What clashes would be left out, and a file would then get another's function of the same name."""
    known = {each for part in parts for each in _complaints(part)}
    try:
        clashes = [each for each in _complaints(whole) if each not in known]
    except NoKernelError as error:
        clashes = [str(error)]
    if clashes:
        files = " and ".join(each.source.name for each in parts)
        hint = "or else build them with `nvcc -rdc=true`, and give `run` the program"
        raise InputError(f"{files} share device code, so they must compile as one file; {hint}\n{clashes[0]}")


def _complaints(unit: TranslationUnit) -> list[str]:
    omissions = unit.code.compilation.omissions
    return [each.root.message for each in (*omissions.declarations, *omissions.statements)]
