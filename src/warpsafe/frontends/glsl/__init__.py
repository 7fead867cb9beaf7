"""GLSL compute and fragment shaders, for Vulkan, OpenGL or OpenGL ES: glslang compiles them for the SPIR-V reader."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from warpsafe.errors import InputError
from warpsafe.frontends import spirv, unset
from warpsafe.frontends.glsl import desktop, glslang, godot, notes
from warpsafe.frontends.glsl.glslang import GlslangStage
from warpsafe.frontends.glsl.includes import JoinedLine, JoinedText
from warpsafe.frontends.glsl.subroutines import with_direct_calls
from warpsafe.frontends.glsl.worker import FILE_NAME
from warpsafe.frontends.permutations import read_permutations
from warpsafe.frontends.source import CompileError, Source
from warpsafe.frontends.spirv import binary
from warpsafe.frontends.spirv.module import Origin
from warpsafe.frontends.spirv.promises import OPENGL, VULKAN
from warpsafe.include import is_primitive
from warpsafe.ir import Kernel, Position

VERSION = re.compile(r"\s*#\s*version\b\s*(\d*)\s*(\w*)")
STAGES = {".comp": GlslangStage.COMPUTE, ".frag": GlslangStage.FRAGMENT}
# Among the values that an OpenGL program gives: the stage's suffix, and the layout of a block that names none.
STAGE, BLOCK_LAYOUT = "#stage", "#block-layout"
FRAGMENT_WORDS = re.compile(
    r"\bgl_(Frag|Helper)|\bdiscard\b|Interlock(ARB|NV)\b|(^|[;)])\s*(flat +)?(in|out) ", re.MULTILINE
)
VULKAN_LAYOUT = re.compile(r"[(,]\s*(set\s*=|push_constant\b)")  # OpenGL has neither
ES_VERSIONS = ("300", "310", "320")
DESKTOP_VERSIONS = ("430", "440", "450", "460")
# These have images, buffers and compute shaders by extensions, which version 430 took in.
OLDER_VERSIONS = ("130", "140", "150", "330", "400", "410", "420")
ALWAYS_ENABLED = ("GL_EXT_control_flow_attributes",)
# Names that glslang does not know, with those that it does.
RENAMED = {
    "GL_NV_fragment_shader_interlock": "GL_ARB_fragment_shader_interlock",
    "beginInvocationInterlockNV": "beginInvocationInterlockARB",
    "endInvocationInterlockNV": "endInvocationInterlockARB",
    "GL_EXT_shader_image_load_store": "GL_ARB_shader_image_load_store",
    "GL_NV_shader_atomic_float": "GL_EXT_shader_atomic_float",
    "GL_ARB_compute_variable_group_size": "GL_ARB_compute_shader",
    "local_size_variable": "local_size_x_id = 2044, local_size_y_id = 2045, local_size_z_id = 2046",
    "gl_LocalGroupSizeARB": "gl_WorkGroupSize",
    "gl_FragColor": "glFragColor",
}
# What version 420 took out of the core profile.
COMPATIBILITY_MACROS = (
    "#define varying in",
    *(
        f"#define texture{shape}{form} texture{form}"
        for shape in ("1D", "2D", "3D", "Cube", "2DRect")
        for form in ("", "Proj", "Lod", "ProjLod")
    ),
)
RENAMED_NAME = re.compile(rf"\b(?:{'|'.join(RENAMED)})\b")

ERROR = re.compile(rf"^ERROR: (?:{FILE_NAME}:(\d+): )?(.*(?:\n    .*)?)", re.MULTILINE)
OTHER_STAGES = re.compile(
    r"'gl_?(Frag\w+|HelperInvocation|Position|PointSize|Vertex\w+|Instance\w+|Tess\w+|Launch\w+|Mesh\w+)'"
    r"|'discard'|InvocationInterlock|in a compute shader|not supported in this stage"
)
DECLARED_NAME = re.compile(r"\b(?:buffer|uniform|shared)\b(?![^(]*\))[^\[=]*?(\w+)\W*(?:[\[=][^{]*)?$")


def read(source: Source) -> list[Kernel]:
    if not (sections := godot.sections(source)):
        return _read_stage(source, None)
    return read_permutations(sections.source, sections.versions, partial(_read_stage, stage=sections.stage))


def _read_stage(source: Source, stage: GlslangStage | None) -> list[Kernel]:
    noted: list[Position] = []
    try:
        return _read(source, stage, noted)
    except InputError:
        if not noted:
            raise
    kernels = _read(source, stage, None)
    unset.assume_they_are_set(kernels, noted[0])
    return kernels


def _read(source: Source, stage: GlslangStage | None, noted: list[Position] | None) -> list[Kernel]:
    """Unless `noted` is None, the unset variables that may be in a loop get notes, and it gets their places."""
    text = JoinedText(source)
    is_desktop = BLOCK_LAYOUT in source.values
    stage = stage or _stage(source, text.lines)
    while True:  # the compiler's complaints show which includes are live, and whether this is OpenGL's dialect
        lines = _with_preamble(source, text.lines, stage, is_desktop=is_desktop)
        joined = RENAMED_NAME.sub(lambda name: RENAMED[name[0]], "\n".join(line.text for line in lines)) + "\n"
        joined, subroutines = with_direct_calls(joined, source.values)
        if is_desktop:
            rewrite = desktop.rewrite(joined, source.values.get(BLOCK_LAYOUT, ""))
        else:
            rewrite = desktop.Rewrite(joined)
        compiled = rewrite.text if noted is None else _with_notes(rewrite.text, lines, noted)
        try:
            content = glslang.compile_to_spirv(source.name, compiled, stage)
            break
        except glslang.RejectedError as error:
            line, message = _first_error(str(error), lines)
        if line and line.pending:
            text.follow(line)
        elif not is_desktop and desktop.COMPLAINTS.search(message):
            is_desktop = True
        else:
            raise CompileError(_explain(source, stage, line, message))
    origin = Origin(
        lambda position: _outside_library(lines[min(position.line, len(lines)) - 1].position),
        _declarations(joined, lines),
        frozenset(rewrite.uniforms),
        frozenset(rewrite.initialized_uniforms),
        VULKAN if VULKAN_LAYOUT.search(joined) else OPENGL,
    )
    if noted:
        kernels = spirv.read_instructions(source, notes.read_notes(binary.decode(content)), origin)
    else:
        kernels = spirv.read_compiled(source, content, origin)
    for kernel in kernels:
        kernel.specialized |= {name for name in subroutines if name in source.values}
        kernel.notes += tuple(
            f"the subroutine uniform `{uniform}` is `{function}`; --arg {uniform}=FUNCTION checks another"
            for uniform, function in subroutines.items()
            if uniform not in source.values
        )
    return kernels


def _with_notes(text: str, lines: list[JoinedLine], noted: list[Position]) -> str:
    declarations = [each for each in unset.Scanner(text).declarations() if each.is_nested]
    noted[:] = [lines[text.count("\n", 0, each.end)].position for each in declarations[:1]]
    return unset.with_notes(text, declarations, notes.note)


def _outside_library(position: Position) -> Position:
    """Inlining gives the primitives' code the position of the user's call."""
    return Position("", 0) if is_primitive(position.file) else position


def _stage(source: Source, lines: list[JoinedLine]) -> GlslangStage:
    """As a program says, or by the file's name, or else by the words in it."""
    suffixes = (*PurePath(source.name.lower()).suffixes, source.values.get(STAGE, ""))
    if named := [STAGES[suffix] for suffix in suffixes if suffix in STAGES]:
        return named[-1]
    text = "\n".join(line.text for line in lines)
    return GlslangStage.FRAGMENT if FRAGMENT_WORDS.search(text) and "local_size_" not in text else GlslangStage.COMPUTE


def _with_preamble(
    source: Source, lines: list[JoinedLine], stage: GlslangStage, *, is_desktop: bool
) -> list[JoinedLine]:
    """Moves the #version line to the top, and puts the user's macros and our own after it."""
    version = next((line for line in lines if VERSION.match(line.text)), None)
    if version is None:
        raise CompileError(f"{source.name}: there is no #version line; a shader starts with one, such as #version 450")
    preamble = [_supported_version(version), *(f"#extension {name} : enable" for name in ALWAYS_ENABLED)]
    number, profile = VERSION.findall(version.text)[0]
    if is_desktop and profile != "es":
        preamble.append("#extension GL_ARB_enhanced_layouts : enable")  # for the location that a block is given
    if BLOCK_LAYOUT in source.values:
        preamble.append("#extension GL_EXT_scalar_block_layout : enable")  # for std430 in a uniform block
    if profile != "es" and (number < "420" or profile == "compatibility"):
        preamble += COMPATIBILITY_MACROS
    if is_desktop and any(re.search(r"\batomic_uint\b|AtomicCounter", line.text) for line in lines):
        preamble += desktop.COUNTER_MACROS
    added = [replace(version, text=text) for text in preamble]
    added += [
        JoinedLine(f"#define {name} {value} ", Position(f"-D {name}", 1)) for name, value in source.macros.items()
    ]
    if stage is GlslangStage.FRAGMENT and any("gl_FragColor" in line.text for line in lines):
        added.append(replace(version, text="out highp vec4 gl_FragColor;"))
    return [*added, *(line for line in lines if line is not version)]


def _supported_version(line: JoinedLine) -> str:
    number, profile = VERSION.findall(line.text)[0]
    if number in ES_VERSIONS and profile == "es":
        return f"#version {max(number, '310')} es"
    if number in (*OLDER_VERSIONS, *DESKTOP_VERSIONS) and profile in ("", "core", "compatibility"):
        return f"#version {max(number, DESKTOP_VERSIONS[0])}"
    raise CompileError(
        f"{line.position}: `{line.text.strip()}` is not read; the versions are 130 to 460, and 300 es to 320 es"
    )


def _first_error(log: str, lines: list[JoinedLine]) -> tuple[JoinedLine | None, str]:
    error = ERROR.search(log)
    if error is None:
        return None, " ".join(log.split()) or "the compiler failed, and did not say why"
    line = lines[min(int(error[1]), len(lines)) - 1] if error[1] else None
    return line, " ".join(error[2].split()).removeprefix("'' : ")


def _explain(source: Source, stage: GlslangStage, line: JoinedLine | None, message: str) -> str:
    if "Missing entry point" in message:
        size = ", under `layout(local_size_x = 64) in;`" if stage is GlslangStage.COMPUTE else ""
        return f"{source.name}: there is no `void main()`; put the code in one{size}"
    if line is None:
        return f"{source.name}: {message.removeprefix(f'Linking {stage.name.lower()} stage: ').removesuffix('(')}"
    unquoted = re.sub(r'"[^"]*"', "", line.text)
    if stray := next((character for character in unquoted if not character.isascii()), None):
        name = unicodedata.name(stray, "character").lower()
        return f"{line.position}: GLSL allows only ASCII outside comments, and here is a {name} (U+{ord(stray):04X})"
    if OTHER_STAGES.search(message):
        return f"{line.position}: {message}; read as a {stage.name.lower()} shader, this looks like another stage"
    if "NV_cooperative_matrix" in message:
        return f"{line.position}: warpsafe does not model NVIDIA's own cooperative matrices"
    if "atomic_uint" in message:
        return f"{line.position}: warpsafe does not model an atomic_uint that is a parameter, or declared by a macro"
    return f"{line.position}: {message}"


def _declarations(text: str, lines: list[JoinedLine]) -> dict[str, Position]:
    """Where blocks and variables are declared, which SPIR-V does not say. A name declared twice is left out."""
    found: defaultdict[str, list[Position]] = defaultdict(list)
    index = counted = 0
    for statement in desktop.statements(text):
        if name := DECLARED_NAME.search(statement[0]):
            offset = statement.start() + name.start(1)
            index = index + text.count("\n", counted, offset)
            counted = offset
            found[name[1]].append(lines[index].position)
    return {name: positions[0] for name, positions in found.items() if len(positions) == 1}
