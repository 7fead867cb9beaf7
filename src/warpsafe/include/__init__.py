"""The primitives: a header for each language that has a preprocessor, over those in common/, and a module for WGSL."""

import os
import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
FILES = FOLDER / "warpsafe"
LANGUAGES = ("cuda", "hip", "opencl", "glsl", "hlsl", "metal", "wgsl")
PRINTABLE = (*LANGUAGES, "cuda_half", "wgsl_subgroups")

INCLUDE = r'(?m)^#include "(.*)"\n'
IMPORT = r"(?m)^import [^;]*;\n"
WGSL_DECLARATION = r"(?m)^(?:fn|const|override|struct|alias|@.* var<.*?>) ((?:ws|WS)_\w+)"
PUBLIC_NAME = r"\b(?:ws|WS)_\w+(?<!_H)\b"


def header_text(name: str) -> str:
    """One of PRINTABLE with its parts pasted in, for a compiler that reads one text."""
    if not name.startswith("wgsl"):
        return _with_includes(f"{name}.h")
    # A shader that so much as holds a subgroup function needs the feature.
    files = (file for file in sorted(FILES.glob("*.wgsl")) if file.stem != "subgroups" or name == "wgsl_subgroups")
    return re.sub(IMPORT, "", "\n".join(file.read_text("utf-8") for file in files))


@cache
def names(language: str) -> frozenset[str]:
    """The public names that `line` gives a program in this language. Some need a setting, such as WS_FRAGMENT."""
    if language == "wgsl":
        return frozenset(_wgsl_paths())
    text = header_text(language) if language in LANGUAGES else ""
    return frozenset(re.findall(PUBLIC_NAME, re.sub("//.*", "", text)))


def line(language: str, *wanted: str) -> str:
    """What a program writes to get the wanted primitives."""
    if language == "wgsl":
        paths = (_wgsl_paths()[name] for name in wanted)
        return f"import warpsafe::{{{', '.join(paths)}}};"
    return f'#include "warpsafe/{language}.h"'


def is_primitive(file: str) -> bool:
    """Whether the file is one of these, whose code is shown at the line of the user's call."""
    return file.startswith(f"{FOLDER}{os.sep}")


@cache
def _wgsl_paths() -> dict[str, str]:
    """Where each public name is in the package. Its root module is lib.wgsl."""
    return {
        name: name if file.stem == "lib" else f"{file.stem}::{name}"
        for file in FILES.glob("*.wgsl")
        for name in re.findall(WGSL_DECLARATION, file.read_text("utf-8"))
    }


def _with_includes(file: str) -> str:
    return re.sub(INCLUDE, lambda part: _with_includes(part[1]), (FILES / file).read_text("utf-8"))
