"""Reads a compilation database, as CMake, Meson and Bear write it: which files hold kernels, and how each is built."""

import json
import os
from pathlib import Path
from typing import Any

from warpsafe.cli.nvcc import Flags, split_command
from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_regular
from warpsafe.frontends.languages import record_for_file
from warpsafe.project import Plan

COMPILED_BY_BUILDS = ("cuda", "hip")


def read_database(path: str) -> dict[str, tuple[Plan, ...]]:
    """For each file of kernels, the different ways in which it is compiled."""
    require_regular(path)
    try:
        entries = json.loads(decoded(read_file(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(entries, list):
        raise InputError(f"{path} is no compilation database, which is a list of commands")
    builds: dict[str, list[Plan]] = {}
    for number, entry in enumerate(entries, 1):
        try:
            file, plan = _build(entry, Path(path).parent)
        except InputError as error:
            raise InputError(f"{path}, entry {number}: {error}") from None
        if plan and plan not in builds.setdefault(file, []):
            builds[file].append(plan)
    if not builds:
        raise InputError(f"{path} has no command that compiles CUDA or HIP")
    return {file: tuple(plans) for file, plans in builds.items()}


def _build(entry: Any, home: Path) -> tuple[str, Plan | None]:
    match entry:
        case {"file": str(file), "directory": str(directory), "arguments": [*words]} if words:
            words = list(map(str, words))
        case {"file": str(file), "directory": str(directory), "command": str(command)} if command.strip():
            words = split_command(command)
        case _:
            raise InputError("it needs `directory`, `file`, and `command` or `arguments`")
    if "\0" in "".join([file, directory, *words]):
        raise InputError("it holds a null character")
    folder = home / directory
    record = record_for_file(file)
    is_hipcc = any(Path(word).stem == "hipcc" for word in words[:2])  # it takes .cpp and .cu files for HIP
    if not (record or is_hipcc or any(word.startswith(("-x", "--x")) for word in words)):
        return file, None
    flags = Flags((part for word in words for part in _spelled_out(word)), folder)
    if flags.language:
        language: str | None = flags.language
    elif is_hipcc and Path(file).suffix != ".c":
        language = "hip"
    else:
        language = record.name if record else None
    if language not in COMPILED_BY_BUILDS:
        return file, None
    return str(_shortened(folder / file)), Plan(
        language=None if record and record.name == language else language,
        defines=tuple(flags.defines),
        include_dirs=tuple(map(_shortened, flags.include_dirs)),
        preincludes=tuple(flags.preincludes),
        standard=flags.standard,
        targets=tuple(flags.targets),
    )


def _spelled_out(word: str) -> list[str]:
    return ["--options-file", word[1:]] if word.startswith("@") else [word]


def _shortened(path: Path) -> Path:
    """From the working folder, if it lies in that."""
    whole = Path(os.path.realpath(path))
    return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole
