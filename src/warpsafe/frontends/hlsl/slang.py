"""Compiles with the Slang library that the slangpy wheel carries."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from warpsafe.files import decoded
from warpsafe.frontends.hlsl import direct3d, unity, worker
from warpsafe.frontends.hlsl.notes import PRELUDE as NOTES_PRELUDE
from warpsafe.frontends.hlsl.notes import Notes
from warpsafe.frontends.hlsl.outline import WORD, Outline, needed_by
from warpsafe.frontends.hlsl.worker import ORDERED, SlangAnswer, SlangJob
from warpsafe.frontends.slangpy import CompilerLibrary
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
PRELUDE_FILE = "prelude"
PRELUDE = f"""
    {ON_RESOURCES} struct {COHERENT}Attribute {{}};
    {ON_RESOURCES} struct {ORDERED}Attribute {{}};
    T {NON_UNIFORM}<T : __BuiltinArithmeticType>(T index) {{ return index; }}
    {ON_FUNCTIONS} struct {WITH_HELPERS}Attribute {{}};
    {ON_FUNCTIONS} struct {WAVE_SIZE}Attribute {{ int least; int most = 0; int best = 0; }};
"""
COHERENT_COMPLAINTS = re.compile(r"missing:? 'coherent'|'globallycoherent' is not allowed")

COMPILER = CompilerLibrary(
    "Slang",
    worker.__file__,
    "*slang-compiler*",
    "HLSL needs the compiler in the slangpy package, which is not installed or not built for this platform",
)


class SlangUnit(NamedTuple):
    """What one compilation is of."""

    entry: tuple[str, int] | None = None  # a name and a stage; None takes each function whose attributes make it one
    defines: Sequence[str] = ()
    alone: str = ""  # a function; those that it does not need are left out


def compile_to_spirv(source: Source, notes: Notes | None, unit: SlangUnit) -> SlangAnswer:
    """The includes are known only after a compilation, so it takes another if they must be changed."""
    # To Slang a no-break space is a letter, and a NUL the end of the text.
    text = re.sub("[\xa0\0]", " ", source.text)
    path = os.path.realpath(source.name)
    if not _is_slang(source):
        text = Outline(text).without_stray_marks()
    originals = {path: text}
    job = _job(source, unit)
    logs: list[str] = []
    texts = _prepared(originals, notes, unit, job)
    while True:
        answer = _compile(source, job, texts, logs)
        found = {os.path.realpath(file) for file, is_there in answer["files"].items() if is_there}
        included = {file: decoded(Path(file).read_bytes()) for file in found - originals.keys()}
        originals |= included
        compiled = texts | included
        texts = _prepared(originals, notes, unit, job)
        if texts == compiled and not (included and direct3d.MENDABLE.search(answer["log"])):
            return answer


def _prepared(originals: dict[str, str], notes: Notes | None, unit: SlangUnit, job: SlangJob) -> dict[str, str]:
    if notes:
        notes.add(originals)
    texts = originals | notes.texts if notes else originals
    texts = {file: direct3d.respelled(unity.with_plain_includes(text)) for file, text in texts.items()}
    return needed_by([unit.alone, *WORD.findall(" ".join(job["macros"].values()))], texts) if unit.alone else texts


def included_texts(answer: SlangAnswer) -> list[str]:
    return [decoded(Path(file).read_bytes()) for file, is_there in answer["files"].items() if is_there]


def _is_slang(source: Source) -> bool:
    return source.name.lower().endswith(".slang")


def _job(source: Source, unit: SlangUnit) -> SlangJob:
    macros = {"RasterizerOrderedBuffer": f"[{ORDERED}] RWBuffer", **unity.macros(source)}
    return SlangJob(
        options=list(OPTIONS),
        macros=macros | dict(map(macro, unit.defines)) | source.macros,
        include_dirs=[str(folder.absolute()) for folder in source.include_dirs],
        is_slang=_is_slang(source),
        sources=[_prelude(source, ""), (source.name, "")],
        replaced={},
        folders=unity.folders(source),
        entry=unit.entry,
    )


def _prelude(source: Source, complaints: str) -> tuple[str, str]:
    aliases = direct3d.aliases(complaints, has_wide_halves=unity.is_unitys(source))
    # Not macros, since a statement that begins with one loses its line.
    types = (f"typealias {name} = {type};" for name, type in aliases.items() if name not in source.macros)
    added = (
        *types,
        *direct3d.truncations(complaints),
        *unity.idle_keywords(source, direct3d.UNDEFINED.findall(complaints)),
    )
    return PRELUDE_FILE, "\n".join([PRELUDE, NOTES_PRELUDE, *dict.fromkeys(added)])


def _compile(source: Source, job: SlangJob, texts: dict[str, str], logs: list[str]) -> SlangAnswer:
    """Changes the job, for as long as that answers a complaint."""
    while True:
        job["replaced"] = texts
        job["sources"][1] = str(Path(source.name).absolute()), texts[os.path.realpath(source.name)]
        answer = _ask(source, job)
        logs.append(answer["log"])
        if answer["spirv"]:
            return answer
        before = texts
        texts = {file: direct3d.mended(each, file, logs[-1]) for file, each in texts.items()}
        if not _adapt(source, job, logs) and texts == before:
            return answer


def _adapt(source: Source, job: SlangJob, logs: Sequence[str]) -> bool:
    macros = job["macros"]
    log = logs[-1]
    if not job["is_slang"] and "ambiguous reference" in log:
        # In HLSL, Slang lets a `for` loop's counter outlive it, as before 2021, and then cannot tell two of them apart.
        job["is_slang"] = True
    elif COHERENT_COMPLAINTS.search(log) and "globallycoherent" not in macros:
        macros["globallycoherent"] = f"[{COHERENT}]"
    elif (prelude := _prelude(source, "\n".join(logs))) != job["sources"][0]:
        job["sources"][0] = prelude
    else:
        return False
    return True


def as_hlsl(source: Source, answer: SlangAnswer) -> str:
    """The same compilation, written as HLSL. It is empty if the source uses what only SPIR-V has."""
    job = answer["job"].copy()
    job["options"] = ["-target", "hlsl", "-O0", "-whole-program"]
    return _ask(source, job)["spirv"].decode(errors="replace")


def _ask(source: Source, job: SlangJob) -> SlangAnswer:
    answer: SlangAnswer = COMPILER.compile(source.name, job)
    source.inputs.trail.missed |= {Path(file).absolute(): None for file, found in answer["files"].items() if not found}
    source.inputs.admit(Path(file) for file, found in answer["files"].items() if found)
    return answer
