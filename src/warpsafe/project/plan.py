"""What to compile, how to launch it, and on which devices. Options, comments and warpsafe.toml each give one."""

import os
from collections.abc import Mapping
from dataclasses import field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.ir import Dim3
from warpsafe.launch import Argument, Condition, Memory, Request
from warpsafe.launch.assumptions import Assumption
from warpsafe.launch.model import NO_OFFSET
from warpsafe.launch.sizes import commas
from warpsafe.launch.values import is_file

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Plan:
    language: str | None = None
    kernel: str | None = None
    defines: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    preincludes: tuple[Path, ...] = ()
    standard: str | None = None
    groups: tuple[int, ...] | None = None
    group_size: tuple[int, ...] | None = None
    layers: int | None = None
    shared_bytes: int | None = None
    args: Mapping[str, Argument] = field(default_factory=dict)
    expect: tuple[Condition, ...] = ()
    assumes: tuple[str, ...] = ()
    targets: tuple[StrPath, ...] = ()
    subgroup_size: int | None = None
    resident: int | None = None
    global_offset: Dim3 | None = None  # only a running program gives these two; see `Request`
    memory: Memory | None = None
    origin: str = ""  # where it is written, unless it came as options
    line: int = 0  # of a comment, which is about the kernel around it or below it

    def over(self, base: "Plan") -> "Plan":
        """`base`, but for what this plan says."""
        stated = {each.name: value for each in fields(self) if not _is_unset(value := getattr(self, each.name))}
        macros = {define.partition("=")[0]: define for define in (*base.defines, *self.defines)}
        joined: dict[str, Any] = {
            "defines": tuple(macros.values()),
            "include_dirs": tuple(dict.fromkeys((*self.include_dirs, *base.include_dirs))),
            "args": {**base.args, **self.args},
            "expect": (*base.expect, *self.expect),
            "assumes": tuple(dict.fromkeys((*base.assumes, *self.assumes))),
            "line": self.line or base.line,
        }
        return replace(base, **stated | joined)

    def within(self, folder: Path) -> "Plan":
        """With its paths taken as relative to `folder`."""
        return replace(
            self,
            include_dirs=tuple(folder / each for each in self.include_dirs),
            args={name: str(folder / value) if is_file(value) else value for name, value in self.args.items()},
            targets=tuple(folder / each if _is_target_file(each) else each for each in self.targets),
        )

    def blame(self, error: InputError) -> str:
        """The error's message, with the stored launch that led to it."""
        macros = f", with {' '.join(self.defines)}" if self.defines else ""
        return f"{error} (the launch at {self.origin}{macros})" if self.origin else str(error)

    @property
    def request(self) -> Request:
        offset = self.global_offset or NO_OFFSET
        memory = self.memory or {}
        assumes = tuple(map(Assumption, self.assumes))
        return Request(self.groups, self.group_size, self.args, self.shared_bytes, self.layers, offset, memory, assumes)

    @property
    def files(self) -> list[Path]:
        """Of its arguments and targets."""
        arguments = [value for value in self.args.values() if is_file(value)]
        return list(map(Path, [*arguments, *filter(_is_target_file, self.targets)]))

    @property
    def scalars(self) -> dict[str, str]:
        return {name: text for name, value in self.args.items() if (text := _scalar_text(value))}

    def words(self) -> list[str] | None:
        """The options that repeat it in a replay, unless part of it exists only in Python."""
        args = {name: os.fspath(value) if is_file(value) else value for name, value in self.args.items()} | self.scalars
        if not all(isinstance(each, str) for each in (*args.values(), *self.expect)):
            return None
        options: list[tuple[str, object]] = [
            ("--language", self.language),
            ("--kernel", self.kernel),
            *(("-D", define) for define in self.defines),
            *(("-I", as_operand(folder)) for folder in self.include_dirs),
            *(("-include", as_operand(file)) for file in self.preincludes),
            ("-std", self.standard),
            ("--groups", self.groups and commas(self.groups)),
            ("--group-size", self.group_size and commas(self.group_size)),
            ("--layers", self.layers),
            ("--shared-bytes", self.shared_bytes),
            *(("--arg", f"{name}={text}") for name, text in args.items()),
            *(("--expect", condition) for condition in self.expect),
            *(("--assume", condition) for condition in self.assumes),
            *(("--target", as_operand(name)) for name in self.targets if _is_target_file(name)),
            ("--subgroup-size", self.subgroup_size),
            ("--resident", self.resident),
        ]
        words = []
        for option, value in options:
            if value is not None:
                words += [f"{option}={value}"] if str(value).startswith("-") else [option, str(value)]
        return words


def as_operand(path: StrPath) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, tuple | str) and not value)


def _is_target_file(name: StrPath) -> bool:
    return os.fspath(name).lower().endswith(".toml")


def _scalar_text(value: Argument) -> str | None:
    if isinstance(value, str):
        return None if "[" in value or is_file(value) else value
    return str(value).lower() if isinstance(value, int | float | np.generic) else None
