"""Compiles with the Slang library that the slangpy wheel carries."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from warpsafe.files import decoded
from warpsafe.frontends.hlsl import worker
from warpsafe.frontends.hlsl.notes import PRELUDE as NOTES_PRELUDE
from warpsafe.frontends.hlsl.notes import Notes
from warpsafe.frontends.hlsl.worker import ORDERED, Answer, Job
from warpsafe.frontends.slangpy import Library
from warpsafe.frontends.source import Source, macro

OPTIONS = (
    "-target",
    "spirv",
    "-capability",
    "spvDemoteToHelperInvocation",  # after a `discard` the pixel runs on, as a helper
    "-O0",
    "-g1",
    "-fvk-use-dx-layout",
    "-fvk-use-entrypoint-name",
    "-matrix-layout-column-major",
)

# What Slang mishandles becomes an attribute, which reflection finds on the resource. It takes a rasterizer-ordered
# typed buffer for a plain one. And it lets no `globallycoherent` resource be passed to a function, though in HLSL what
# counts is the resource's own declaration.
COHERENT = "GloballyCoherent"
# It also keeps only the first number of a wave size's range, and does not know the attribute for helper lanes.
WAVE_SIZE, WITH_HELPERS = "WaveSize", "WaveOpsIncludeHelperLanes"
# And it forgets that an index is non-uniform once it passes through a call or a sum, so that mark becomes a call.
NON_UNIFORM = "NonUniformResourceIndex"
ON_RESOURCES = "[__AttributeUsage(_AttributeTargets.Var)] [__AttributeUsage(_AttributeTargets.Param)]"
ON_FUNCTIONS = "[__AttributeUsage(_AttributeTargets.Function)]"
PRELUDE = f"""
    {ON_RESOURCES} struct {COHERENT}Attribute {{}};
    {ON_RESOURCES} struct {ORDERED}Attribute {{}};
    T {NON_UNIFORM}<T : __BuiltinArithmeticType>(T index) {{ return index; }}
    {ON_FUNCTIONS} struct {WITH_HELPERS}Attribute {{}};
    {ON_FUNCTIONS} struct {WAVE_SIZE}Attribute {{ int least; int most = 0; int best = 0; }};
"""
COHERENT_COMPLAINTS = re.compile(r"missing:? 'coherent'|'globallycoherent' is not allowed")

COMPILER = Library(
    "Slang",
    worker.__file__,
    "*slang-compiler*",
    "HLSL needs the compiler in the slangpy package, which is not installed or not built for this platform",
)


def compile_to_spirv(
    source: Source, notes: Notes | None, entry: tuple[str, int] | None, defines: Sequence[str] = ()
) -> Answer:
    """The includes are known only after a compilation, so it takes another if they get notes."""
    # To Slang a no-break space is a letter, and a NUL the end of the text.
    text = re.sub("[\xa0\0]", " ", source.text)
    if notes is None:
        return _compile(source, text, {}, entry, defines)
    path = os.path.realpath(source.name)
    notes.add({path: text})
    while True:
        answer = _compile(source, notes.texts.get(path, text), notes.texts, entry, defines)
        included = {file: decoded(Path(file).read_bytes()) for file, found in answer["files"].items() if found}
        if not (answer["spirv"] and notes.add(included)):
            return answer


def _compile(
    source: Source, text: str, replaced: dict[str, str], entry: tuple[str, int] | None, defines: Sequence[str]
) -> Answer:
    macros = {"RasterizerOrderedBuffer": f"[{ORDERED}] RWBuffer", **dict(map(macro, defines)), **source.macros}
    sources = [("prelude", PRELUDE + NOTES_PRELUDE * bool(replaced)), (str(Path(source.name).absolute()), text)]
    job = Job(
        options=list(OPTIONS),
        macros=macros,
        include_dirs=[str(folder.absolute()) for folder in source.include_dirs],
        is_slang=source.name.lower().endswith(".slang"),
        sources=sources,
        replaced=replaced,
        entry=entry,
    )
    answer = _ask(source, job)
    if not answer["spirv"] and not job["is_slang"] and "ambiguous reference" in answer["log"]:
        # In HLSL, Slang lets a `for` loop's counter outlive it, as before 2021, and then cannot tell two of them apart.
        job["is_slang"] = True
        answer = _ask(source, job)
    if not answer["spirv"] and COHERENT_COMPLAINTS.search(answer["log"]):
        macros["globallycoherent"] = f"[{COHERENT}]"
        return _ask(source, job)
    return answer


def as_hlsl(source: Source, answer: Answer) -> str:
    """The same compilation, written as HLSL. It is empty if the source uses what only SPIR-V has."""
    job = answer["job"].copy()
    job["options"] = ["-target", "hlsl", "-O0", "-whole-program"]
    return _ask(source, job)["spirv"].decode(errors="replace")


def _ask(source: Source, job: Job) -> Answer:
    answer: Answer = COMPILER.compile(source.name, job)
    source.inputs.trail.missed |= {Path(file).absolute(): None for file, found in answer["files"].items() if not found}
    source.inputs.admit(Path(file) for file, found in answer["files"].items() if found)
    return answer
