"""Godot's shader files, which hold a section for each stage, and may list their versions."""

import re
from dataclasses import replace
from typing import NamedTuple

from warpsafe.frontends.glsl.glslang import GlslangStage
from warpsafe.frontends.permutations import Defines
from warpsafe.frontends.source import COMMENT, CompileError, NoKernelError, Source, macro

SECTION = re.compile(r"\s*#\[\s*(\w+)\s*\]\s*(//.*)?")
PLACEHOLDER = re.compile(r"\s*#?VERSION_DEFINES\s*")
VERSION = re.compile(r'\s*\w+\s*=\s*"(.*)"\s*;\s*')
DEFINE = re.compile(r"\s*#\s*define\s+(\w+(?:\([^)]*\))?)\s*(.*?)\s*")
STAGES = {"compute": GlslangStage.COMPUTE, "fragment": GlslangStage.FRAGMENT}


class Sections(NamedTuple):
    source: Source  # one stage's lines, where they were
    stage: GlslangStage
    versions: list[Defines]


def sections(source: Source) -> Sections | None:
    """None if it is plain GLSL."""
    lines = re.split(r"\r\n?|\n", source.text)
    owners = [""]
    for line in lines:
        heading = SECTION.fullmatch(line)
        owners.append(heading[1] if heading else owners[-1])
    if not any(owners):
        return None
    name = next((stage for stage in STAGES if stage in owners), None)
    if name is None:
        raise NoKernelError(f"{source.name} has no #[compute] or #[fragment] section")
    kept, versions = [], []
    for number, (line, owner) in enumerate(zip(lines, owners[1:], strict=True), 1):
        is_content = not (SECTION.fullmatch(line) or PLACEHOLDER.fullmatch(line))
        kept.append(line if is_content and owner == name else "")
        if is_content and owner == "versions":
            code = COMMENT.sub("", line)
            if code.strip():
                versions.append(_defines(code, f"{source.name}:{number}"))
    if not versions or any(macro(define)[0] in source.macros for version in versions for define in version):
        versions = [()]
    return Sections(replace(source, content="\n".join(kept).encode()), STAGES[name], versions)


def _defines(line: str, place: str) -> Defines:
    version = VERSION.fullmatch(line)
    found = [DEFINE.fullmatch(part) for part in version[1].split(r"\n") if part.strip()] if version else [None]
    if not all(found):
        raise CompileError(f'{place}: warpsafe reads a version that is written as `name = "#define MACRO";`')
    return tuple(f"{each[1]}={each[2]}" if each[2] else each[1] for each in found if each)
