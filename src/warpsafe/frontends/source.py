"""What a front end is asked to read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.ir import Dim3, Kernel


@dataclass(frozen=True)
class Source:
    name: str  # the path as the user gave it, which positions and messages repeat
    content: bytes
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    include_dirs: tuple[Path, ...] = ()  # searched after the file's own folder
    kernel: str | None = None  # read only this entry point
    values: Mapping[str, str] = field(default_factory=dict)  # the scalar arguments, for specialization constants
    group_size: Dim3 | None = None  # as launched, for shaders that specialize it

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig", errors="replace")


class PartlyReadError(InputError):
    """Some of a file's kernels were refused. The others can still be checked."""

    def __init__(self, kernels: list[Kernel], refusals: Mapping[str, str]) -> None:
        super().__init__(next(iter(refusals.values())))
        self.kernels, self.refusals = kernels, refusals
