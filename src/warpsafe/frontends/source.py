"""What a front end is asked to read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from warpsafe.ir import Dim3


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
