"""The options that a program gives to a compiler of OpenCL C or CUDA, as far as they change the code."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.opencl.compiler import SINGLE_CONSTANTS
from warpsafe.frontends.source import macro
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.files import shortened
from warpsafe.hosts.locating import Located

OPTION = re.compile(
    r"(-[DUI]|--(?:un)?define-macro|--include-path|-(?:cl-|-)?std|-include|--pre-include)[ =]?(.*)", re.DOTALL
)
IMPLIED_MACROS = {"-cl-fast-relaxed-math": "__FAST_RELAXED_MATH__", "-cl-single-precision-constant": SINGLE_CONSTANTS}


def module_of(language: str, source: Located, options: Sequence[str], folder: str) -> HostModule:
    """`folder` is the program's working folder."""
    macros: dict[str, str] = {}
    folders = []
    standard = None
    for option, value in _with_values(options):
        if option in ("-D", "--define-macro"):
            macros[macro(value)[0]] = value
        elif option in ("-U", "--undefine-macro"):
            macros.pop(value, None)
        elif option in ("-I", "--include-path"):
            folders.append(value)
        elif option in ("-cl-std", "-std", "--std"):
            standard = value
        else:
            raise InputError(f"it is built with {option}, which `run` does not follow")
    defines = (*macros.values(), *(name for option, name in IMPLIED_MACROS.items() if option in options))
    include_dirs = tuple(shortened(Path(folder, each)) for each in (*folders, "."))
    return HostModule(language, source.file, source.text.encode(errors="replace"), defines, include_dirs, standard)


def _with_values(options: Sequence[str]) -> Iterator[tuple[str, str]]:
    words = iter(options)
    for word in words:
        if option := OPTION.fullmatch(word):
            yield option[1], option[2] or next(words, "")
