"""`warpsafe check`."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from warpsafe.cli import BAD_INPUT
from warpsafe.cli.console import complain, show, wants_colour
from warpsafe.cli.progress import ProgressBar
from warpsafe.errors import InputError
from warpsafe.frontends import SUFFIXES
from warpsafe.job import Job, read_file
from warpsafe.launch import Request
from warpsafe.report.report import Report

# Text without these is an include or a graphics shader. In a folder it is skipped, with a warning.
ENTRY_POINTS = {".cl": rb"(?i)kernel", ".ocl": rb"(?i)kernel", ".glsl": rb"local_size"}


def run(options: Namespace) -> int:
    job = _job(options)
    files = dict(file for path in options.paths for file in _files(path))
    kernels, problems, skipped = [], [], []
    with ProgressBar(len(files)) as bar:
        for path, was_named in files.items():
            bar.start_file(path)
            try:
                content = read_file(path)
                if was_named or re.search(ENTRY_POINTS.get(Path(path).suffix.lower(), b""), content):
                    kernels += job.run(path, content, partial(bar.advance, path))
                else:
                    skipped.append(path)
            except InputError as error:
                problems.append(str(error) if len(files) == 1 or path in str(error) else f"{path}: {error}")
    for path in skipped:
        complain(f"skipped {path}, which shows no compute entry point; name the file to check it anyway", "warning")
    report = Report(kernels, strict=options.strict)
    if kernels:
        show(report.to_json() if options.format == "json" else report.to_text(colour=wants_colour(sys.stdout)))
    elif not problems:
        problems.append("there is no kernel to check")
    for problem in problems:
        complain(problem)
    return BAD_INPUT if problems else report.exit_code


def _job(options: Namespace) -> Job:
    args: dict[str, str] = {}
    for name, value in options.args:
        if args.setdefault(name, value) != value:
            raise InputError(f"--arg {name} is given twice, as {args[name]} and as {value}")
    return Job(
        request=Request(options.groups, options.group_size, args, options.shared_bytes),
        expect=options.expect,
        kernel=options.kernel,
        defines=options.defines,
        include_dirs=[Path(folder) for folder in options.include_dirs],
        language=options.language,
        targets=options.targets,
        subgroup_size=options.subgroup_size,
        resident=options.resident,
        schedules=options.schedules,
        seed=options.seed,
        budget=options.budget,
        replay=options.replay,
        strict=options.strict,
    )


def _files(path: str) -> list[tuple[str, bool]]:
    """The files at `path`, each with whether the user named it."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
        return [(path, True)]
    if found := sorted(_walk(path)):
        return [(file, False) for file in found]
    raise InputError(f"{path} holds no kernel files ({', '.join(SUFFIXES)})")


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (str(path) for path in paths if path.suffix.lower() in SUFFIXES)
