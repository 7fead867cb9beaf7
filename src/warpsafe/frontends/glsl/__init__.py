"""GLSL compute shaders, for Vulkan, OpenGL or OpenGL ES: glslang compiles them, and the SPIR-V reader does the rest."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.frontends import spirv
from warpsafe.frontends.glsl import desktop, glslang
from warpsafe.frontends.glsl.includes import Line, Text
from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv.module import Origin
from warpsafe.ir import Kernel, Position

VERSION = re.compile(r"\s*#\s*version\b\s*(\d*)\s*(\w*)")
ES_VERSIONS = ("310", "320")
DESKTOP_VERSIONS = ("430", "440", "450", "460")
# These have compute shaders by an extension, which version 430 took in.
OLDER_VERSIONS = ("140", "150", "330", "400", "410", "420")
ALWAYS_ENABLED = ("GL_EXT_control_flow_attributes",)

ERROR = re.compile(rf"^ERROR: (?:{glslang.FILE_NAME}:(\d+): )?(.*(?:\n    .*)?)", re.MULTILINE)
OTHER_STAGES = re.compile(
    r"'gl_(Frag\w+|Position|PointSize|Vertex\w+|Instance\w+|Tess\w+|Launch\w+|Mesh\w+)'|'discard'|InvocationInterlock"
    r"|in a compute shader|not supported in this stage"
)
DECLARED_NAME = re.compile(r"\b(?:buffer|uniform|shared)\b(?![^(]*\))[^\[=]*?(\w+)\W*(?:[\[=][^{]*)?$")


def read(source: Source) -> list[Kernel]:
    text, is_desktop = Text(source), False
    while True:
        lines = _with_preamble(source, text.lines, is_desktop=is_desktop)
        joined = "\n".join(line.text for line in lines) + "\n"
        rewrite = desktop.rewrite(joined) if is_desktop else desktop.Rewrite(joined)
        try:
            content = glslang.compile_to_spirv(rewrite.text)
            break
        except glslang.CompileError as error:
            line, message = _first_error(str(error), lines)
        if line and line.pending:
            text.follow(line)
        elif not is_desktop and desktop.COMPLAINTS.search(message):
            is_desktop = True
        else:
            raise InputError(_explain(source, line, message))
    origin = Origin(
        lambda position: lines[min(position.line, len(lines)) - 1].position,
        _declarations(joined, lines),
        frozenset(rewrite.uniforms),
        frozenset(rewrite.initialized_uniforms),
    )
    return spirv.read_compiled(source, content, origin)


def _with_preamble(source: Source, lines: list[Line], *, is_desktop: bool) -> list[Line]:
    """Moves the #version line to the top, and puts the user's macros and our own after it."""
    version = next((line for line in lines if VERSION.match(line.text)), None)
    if version is None:
        raise InputError(f"{source.name}: there is no #version line; a compute shader starts with one, as #version 450")
    preamble = [_supported_version(version), *(f"#extension {name} : enable" for name in ALWAYS_ENABLED)]
    if is_desktop and any(re.search(r"\batomic_uint\b|AtomicCounter", line.text) for line in lines):
        preamble += desktop.COUNTER_MACROS
    added = [replace(version, text=text) for text in preamble]
    for define in source.defines:
        name, equals, value = " ".join(define.splitlines()).partition("=")
        added.append(Line(f"#define {name} {value if equals else 1} ", Position(f"-D {name}", 1)))
    return [*added, *(line for line in lines if line is not version)]


def _supported_version(line: Line) -> str:
    number, profile = VERSION.findall(line.text)[0]
    if number in ES_VERSIONS and profile == "es":
        return f"#version {number} es"
    if number in (*OLDER_VERSIONS, *DESKTOP_VERSIONS) and profile in ("", "core", "compatibility"):
        return f"#version {max(number, DESKTOP_VERSIONS[0])}"
    raise InputError(
        f"{line.position}: `{line.text.strip()}` has no compute shaders; those need 430 to 460, 310 es or 320 es"
    )


def _first_error(log: str, lines: list[Line]) -> tuple[Line | None, str]:
    error = ERROR.search(log)
    if error is None:
        return None, " ".join(log.split()) or "the compiler failed, and did not say why"
    line = lines[min(int(error[1]), len(lines)) - 1] if error[1] else None
    return line, " ".join(error[2].split()).removeprefix("'' : ")


def _explain(source: Source, line: Line | None, message: str) -> str:
    if "Missing entry point" in message:
        return f"{source.name}: there is no `void main()`; put the code in one, under `layout(local_size_x = 64) in;`"
    if line is None:
        return f"{source.name}: {message.removeprefix('Linking compute stage: ').removesuffix('(')}"
    unquoted = re.sub(r'"[^"]*"', "", line.text)
    if stray := next((character for character in unquoted if not character.isascii()), None):
        name = unicodedata.name(stray, "character").lower()
        return f"{line.position}: GLSL allows only ASCII outside comments, and here is a {name} (U+{ord(stray):04X})"
    if OTHER_STAGES.search(message):
        return f"{line.position}: {message}; only compute shaders are modelled, and this looks like another stage"
    if "atomic_uint" in message:
        return f"{line.position}: warpsafe does not model an atomic_uint that is a parameter, or declared by a macro"
    return f"{line.position}: {message}"


def _declarations(text: str, lines: list[Line]) -> dict[str, Position]:
    """Where blocks and variables are declared, which SPIR-V does not say. A name declared twice is left out."""
    found: defaultdict[str, list[Position]] = defaultdict(list)
    index = counted = 0
    for statement in desktop.statements(text):
        if name := DECLARED_NAME.search(statement[0]):
            offset = statement.start() + name.start(1)
            index, counted = index + text.count("\n", counted, offset), offset
            found[name[1]].append(lines[index].position)
    return {name: positions[0] for name, positions in found.items() if len(positions) == 1}
