"""One check's options, and the steps from a file to its results. The API and the command line both come here."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir import Kernel
from warpsafe.launch import Argument, Condition, Request, bind, describe, expectation
from warpsafe.launch.members import givable, suggestion
from warpsafe.launch.sizes import checked_sizes, commas, padded
from warpsafe.report.assemble import Invocation, assemble
from warpsafe.report.model import KernelReport
from warpsafe.search import Options, Replay, search
from warpsafe.search.guessing import search_guessed
from warpsafe.targets import Target, default_targets, find_target
from warpsafe.targets.loader import SUBGROUP_SIZES

StrPath = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]  # the kernel's name, runs done, runs in all

MAX_FILE_BYTES = 64 << 20
UNNAMED_SOURCE = "<source>"
RANGES = {"resident": (1, 1 << 25), "schedules": (1, 1_000_000), "seed": (0, (1 << 63) - 1), "budget": (1, 1 << 62)}


def read_file(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for one source file")
    return content


@dataclass
class Job:
    request: Request
    expect: Sequence[Condition]
    kernel: str | None
    defines: Sequence[str]
    include_dirs: Sequence[Path]
    language: str | None
    targets: Sequence[StrPath]
    subgroup_size: int | None
    resident: int | None
    schedules: int | None
    seed: int
    budget: int | None
    replay: str | None
    strict: bool
    _options: Options = field(init=False)
    _targets: list[Target] = field(init=False)

    def __post_init__(self) -> None:
        if self.subgroup_size not in (None, *SUBGROUP_SIZES):
            raise InputError(f"--subgroup-size is a power of two from 1 to 128, not {self.subgroup_size!r}")
        numbers = {name: _in_range(name, getattr(self, name)) for name in RANGES if getattr(self, name) is not None}
        self._options = Options(
            subgroup_size=None if self.subgroup_size is None else int(self.subgroup_size),
            replay=None if self.replay is None else Replay.parse(self.replay),
            **numbers,  # type: ignore[arg-type]
        )
        self._targets = self._choose_targets()

    def run(self, path: str | None, content: bytes, progress: Progress | None = None) -> list[KernelReport]:
        """Checks each kernel in `content`, which came from `path` if it has one."""
        values = {name: text for name, value in self.request.args.items() if (text := _scalar_text(value))}
        name = path or UNNAMED_SOURCE
        size = self.request.group_size and padded(checked_sizes("--group-size", self.request.group_size))
        source = Source(name, content, tuple(self.defines), tuple(self.include_dirs), self.kernel, values, size or None)
        kernels = read_kernels(source, self.language)
        _require_owners(self.request.args, kernels)
        conditions = _share_conditions(self.expect, kernels)
        if replay := self._options.replay:
            kernels = [kernel for kernel in kernels if kernel.name == replay.kernel]
            if not kernels:
                raise InputError(f"the replay token is for the kernel `{replay.kernel}`, which is not in {name}")
        invocation = Invocation(source, self._command(path), bool(self.targets or replay), self.request.groups is None)
        return [self._check(kernel, conditions[kernel], invocation, progress) for kernel in kernels]

    def _check(
        self, kernel: Kernel, conditions: Sequence[Condition], invocation: Invocation, progress: Progress | None
    ) -> KernelReport:
        names = _argument_names(kernel)
        request = replace(self.request, args={k: v for k, v in self.request.args.items() if k in names})
        traits = [target.traits(kernel.language) for target in self._targets or default_targets(kernel.language)]
        expect = expectation(kernel, conditions)
        advance = partial(progress, kernel.name) if progress else None
        if invocation.guessed:
            results = search_guessed(kernel, request, traits, self._options, expect, advance)
        else:
            if replay := self._options.replay:
                axes = replay.dimensions
                request = replace(request, groups=replay.groups[:axes], group_size=replay.group_size[:axes])
            results = search(kernel, bind(kernel, request), traits, self._options, expect, advance)
        outcomes = list(zip(traits, results.outcomes, strict=True))
        return assemble(kernel, describe(kernel, results.launch), outcomes, invocation)

    def _choose_targets(self) -> list[Target]:
        chosen: dict[str, Target] = {}
        for name in {os.fspath(name): name for name in self.targets}.values():
            target = find_target(name)
            if chosen.setdefault(target.name, target) is not target:
                raise InputError(f"two targets are both named {target.name}; change `name` in the target file")
        if replay := self._options.replay:
            try:
                return [chosen.get(replay.target) or find_target(replay.target)]
            except InputError:
                raise InputError(f"the replay token is for {replay.target}; give its file with --target") from None
        return list(chosen.values())

    def _command(self, path: str | None) -> list[str] | None:
        """The words that repeat this check in a shell, if it needs nothing that exists only in Python."""
        args = {name: _scalar_text(value) or value for name, value in self.request.args.items()}
        if path is None or not all(isinstance(each, str) for each in (*args.values(), *self.expect)):
            return None
        options: list[tuple[str, object]] = [
            ("--language", self.language),
            ("--kernel", self.kernel),
            *(("-D", define) for define in self.defines),
            *(("-I", _as_operand(folder)) for folder in self.include_dirs),
            ("--groups", self.request.groups and commas(self.request.groups)),
            ("--group-size", self.request.group_size and commas(self.request.group_size)),
            ("--shared-bytes", self.request.shared_bytes),
            *(("--arg", f"{name}={text}") for name, text in args.items()),
            *(("--expect", condition) for condition in self.expect),
            *(("--target", _as_operand(name)) for name in self.targets if os.fspath(name).lower().endswith(".toml")),
            ("--subgroup-size", self.subgroup_size),
            ("--resident", self.resident),
            ("--seed", self.seed or None),
            ("--budget", self.budget),
        ]
        words = ["warpsafe", "check", _as_operand(path)]
        for option, value in options:
            if value is not None:
                words += [f"{option}={value}"] if str(value).startswith("-") else [option, str(value)]
        return words + ["--strict"] * self.strict


def _in_range(option: str, value: object) -> int:
    least, most = RANGES[option]
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"--{option} is a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def _scalar_text(value: Argument) -> str | None:
    if isinstance(value, str):
        return None if "[" in value else value
    return str(value).lower() if isinstance(value, int | float | np.generic) else None


def _as_operand(path: StrPath) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def _argument_names(kernel: Kernel) -> list[str]:
    return [*givable(kernel), *sorted(kernel.specialized)]


def _require_owners(args: Mapping[str, Argument], kernels: Sequence[Kernel]) -> None:
    known = [name for kernel in kernels for name in _argument_names(kernel)]
    for name in args:
        if name not in known:
            nobody = (
                f"`{kernels[0].name}` has no"
                if len(kernels) == 1
                else f"no kernel in {kernels[0].position.file} has an"
            )
            raise InputError(f"{nobody} argument `{name}`; {suggestion(str(name), known)}")


def _share_conditions(conditions: Sequence[Condition], kernels: Sequence[Kernel]) -> dict[Kernel, list[Condition]]:
    """Gives each condition to the kernels that have the arguments that it names."""
    shares: dict[Kernel, list[Condition]] = {kernel: [] for kernel in kernels}
    for condition in conditions:
        owners = []
        for kernel in kernels:
            with suppress(InputError):
                expectation(kernel, [condition])
                owners.append(kernel)
        if not owners:
            expectation(kernels[0], [condition])  # raises, and says why
        for kernel in owners:
            shares[kernel].append(condition)
    return shares
