"""`warpsafe.check`: the command line's check, from Python."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.languages import record_for_code
from warpsafe.frontends.languages.opencl import OPENCL
from warpsafe.job import Job
from warpsafe.launch import Argument, Condition
from warpsafe.project import Plan, StrPath
from warpsafe.report.report import Report


def check(
    path_or_source: StrPath | bytes,
    *,
    groups: int | Sequence[int] | None = None,
    group_size: int | Sequence[int] | None = None,
    layers: int | None = None,
    shared_bytes: int | None = None,
    args: Mapping[str, Argument] | None = None,
    expect: Condition | Iterable[Condition] | None = None,
    assume: str | Iterable[str] | None = None,
    kernel: str | None = None,
    defines: str | Iterable[str] | Mapping[str, object] | None = None,
    include_dirs: StrPath | Iterable[StrPath] | None = None,
    language: str | None = None,
    targets: StrPath | Iterable[StrPath] | None = None,
    subgroup_size: int | None = None,
    resident: int | None = None,
    schedules: int | None = None,
    seed: int = 0,
    budget: int | None = None,
    replay: str | None = None,
    strict: bool = False,
    isolated: bool = False,
    exhaustive: bool = False,
    all_instances: bool = False,
) -> Report:
    """Checks every kernel in a file or source text, and raises InputError if it cannot.

    A string that holds a newline or a `{` is source text, as are bytes; any other is a path. Without `groups`, the
    launch is guessed. Arrays in `args` are copied, never changed. A function in `expect` gets the arguments' final
    values by name, and fails by returning something false or by a failed `assert`. The other options are those of
    `warpsafe check`.
    """
    if not isinstance(args, Mapping | None):
        raise InputError(f"args maps names to values; it cannot be a {type(args).__name__}")
    if not isinstance(kernel, str | None):
        raise InputError(f"kernel is a name; it cannot be {kernel!r}")
    if isinstance(defines, Mapping):
        defines = [name if value is None else f"{name}={value}" for name, value in defines.items()]
    path, content = _read(path_or_source)
    plan = Plan(
        language=language or (None if path else _language_of(content)),
        kernel=kernel,
        defines=_several("defines", defines, lambda each: isinstance(each, str)),
        include_dirs=tuple(map(Path, _several("include_dirs", include_dirs, _is_path))),
        groups=_sizes(groups),
        group_size=_sizes(group_size),
        layers=layers,
        shared_bytes=shared_bytes,
        args=args or {},
        expect=_several("expect", expect, lambda each: isinstance(each, str) or callable(each)),
        assumes=_several("assume", assume, lambda each: isinstance(each, str)),
        targets=_several("targets", targets, _is_path),
        subgroup_size=subgroup_size,
        resident=resident,
    )
    checked = Job(plan, schedules, seed, budget, replay, strict, isolated, exhaustive, all_instances).run(path, content)
    if checked.problems:
        raise InputError(checked.problems[0])
    return Report(checked.kernels, strict=strict)


def _read(path_or_source: StrPath | bytes) -> tuple[str | None, bytes]:
    if isinstance(path_or_source, bytes):
        return None, path_or_source
    if isinstance(path_or_source, str) and re.search(r"[\n{]", path_or_source) and not os.path.isfile(path_or_source):  # noqa: PTH113
        return None, path_or_source.encode(errors="replace")
    if not _is_path(path_or_source):
        raise InputError(f"check takes a path or source text, not a {type(path_or_source).__name__}")
    path = os.fspath(path_or_source)
    return path, read_file(path)


def _language_of(source: bytes) -> str:
    code = re.sub(rb"//[^\n]*|/\*.*?(?:\*/|\Z)", b" ", source, flags=re.DOTALL)
    return (record_for_code(code) or OPENCL).name


def _sizes(sizes: Any) -> tuple[Any, ...] | None:
    if sizes is None:
        return None
    return (sizes,) if isinstance(sizes, str) or not isinstance(sizes, Iterable) else tuple(sizes)


def _several(option: str, given: object, is_one: Callable[[object], bool]) -> tuple[Any, ...]:
    if given is None:
        return ()
    values = tuple(given) if isinstance(given, Iterable) and not is_one(given) else (given,)
    for value in values:
        if not is_one(value):
            raise InputError(f"{option} cannot hold {value!r}")
    return values


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
