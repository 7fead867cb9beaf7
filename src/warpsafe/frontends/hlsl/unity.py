"""What Unity does to a compute shader before its compiler sees it."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from warpsafe.frontends.permutations import Defines
from warpsafe.frontends.source import COMMENT, Source

KERNEL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+kernel[ \t]+(\w+)((?:[ \t]+[^\s/]+)*)", re.MULTILINE)
KEYWORDS = re.compile(
    r"^[ \t]*#[ \t]*pragma[ \t]+(multi_compile|shader_feature|dynamic_branch)(?:_local)?(?:_compute)?((?:[ \t]+\w+)+)",
    re.MULTILINE,
)
WITH_PRAGMAS = re.compile(r'(#[ \t]*include)(_with_pragmas)(?=[ \t]*"([^"\n\0]+)")')
# Those of Unity 2022.3 for Direct3D 11, whose rules the rest of this front end follows.
PLATFORM = {"SHADER_API_D3D11": "1", "SHADER_API_DESKTOP": "1"}
MACROS = {"SHADER_TARGET": "50", "SHADER_STAGE_COMPUTE": "1", "UNITY_COMPILER_HLSL": "1", "UNITY_VERSION": "202230"}


def is_unitys(source: Source) -> bool:
    return source.name.lower().endswith(".compute") or bool(KERNEL.search(source.text))


def kernels(source: Source) -> list[tuple[str, Defines]]:
    """Each with the macros that it is compiled with."""
    return [(name, tuple(defines.split())) for name, defines in KERNEL.findall(COMMENT.sub(" ", source.text))]


def macros(source: Source) -> dict[str, str]:
    if not is_unitys(source):
        return {}
    has_platform = any(name.startswith("SHADER_API_") for name in source.macros)
    return MACROS if has_platform else MACROS | PLATFORM


def with_plain_includes(text: str) -> str:
    return WITH_PRAGMAS.sub(lambda found: found[1] + " " * len(found[2]), text)


def keywords(source: Source) -> tuple[Source, list[list[Defines]]]:
    """The sets that `-D` leaves open. `-D NAME=0` turns a keyword off, so the source is given without it."""
    given = source.macros
    off: set[str] = set()
    sets: list[list[Defines]] = []
    for names in _keyword_sets(source):
        off |= {f"{name}=0" for name in names}
        if all(given.get(name, "0") == "0" for name in names):
            sets.append([(name,) if name.strip("_") else () for name in names if name not in given] or [()])
    return replace(source, defines=tuple(each for each in source.defines if each not in off)), sets


def idle_keywords(source: Source, undefined: Collection[str]) -> Iterator[str]:
    """Declarations for those that are off, and that the code tests with a plain `if`."""
    if not undefined:
        return
    for names in _keyword_sets(source):
        yield from (f"static const bool {name} = false;" for name in names if name in undefined)


def folders(source: Source) -> dict[str, str]:
    """Where the paths lead that begin with `Packages/NAME/` or `Assets/`. The nearest package of a name counts."""
    if not _may_have_packages(source):
        return {}
    found: dict[str, Path] = {}
    for folder in (*source.inputs.folders_above, *source.include_dirs):
        for package in (folder, *_children(folder / "Packages"), *sorted(folder.glob("com.*"))):
            if name := _name_of_package(source, package):
                found.setdefault(f"Packages/{name}/", package)
        for package in _children(folder / "Library" / "PackageCache"):
            found.setdefault(f"Packages/{package.name.partition('@')[0]}/", package)
        if folder.name == "Assets":
            found.setdefault("Assets/", folder)
    return {prefix: str(folder.absolute()) for prefix, folder in found.items()}


def _keyword_sets(source: Source) -> Iterator[list[str]]:
    lines = (found for text in _texts_with_pragmas(source) for found in KEYWORDS.findall(text))
    for kind, listed in dict.fromkeys(lines):
        names = listed.split()
        yield ["_", *names] if kind != "multi_compile" and len(names) == 1 else names


def _may_have_packages(source: Source) -> bool:
    return "include" in source.text and (is_unitys(source) or bool(re.search('"(Packages|Assets)/', source.text)))


def _children(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/"))


def _name_of_package(source: Source, folder: Path) -> str:
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return str(json.loads(source.inputs.settings_in(folder / "package.json"))["name"])
    return ""


def _texts_with_pragmas(source: Source) -> Iterator[str]:
    pending = [(Path(source.name), source.text)]
    seen = set()
    while pending:
        file, text = pending.pop()
        text = COMMENT.sub(" ", text)
        yield text
        for *_, name in WITH_PRAGMAS.findall(text):
            mapped = [Path(to, name.removeprefix(at)) for at, to in folders(source).items() if name.startswith(at)]
            places = [*mapped, *(folder / name for folder in (file.parent, *source.include_dirs))]
            found = next(filter(source.inputs.exists, places), None)
            if found and found.resolve() not in seen:
                seen.add(found.resolve())
                pending.append((found, source.inputs.text_of(str(found))))
