"""Adds to a module of PTX what its compiler knew and dropped. The reader of PTX takes these pragmas."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path


def note(kind: str, *words: str) -> str:
    return f'.pragma "warpsafe {kind} {" ".join(filter(None, words))}";'


def parameters(kernel: str, described: Sequence[tuple[str, str]]) -> str:
    """Each has a name, and a type such as `int32`, `*float16`, `*` or nothing."""
    return "\n".join(note("name", f"{kernel}_param_{place}", *each) for place, each in enumerate(described))


def parameter_sizes(text: str, kernel: str) -> list[int]:
    header = re.search(rf"\.entry\s+{re.escape(kernel)}\s*\(([^)]*)", text)
    declared = re.findall(r"\.[bsuf](8|16|32|64)\b[^,\[]*(?:\[(\d+)\])?", header[1] if header else "")
    return [int(bits) // 8 * int(count or 1) for bits, count in declared]


def options_to_quote(file: str) -> list[str]:
    """A report quotes Python only from the project, and from folders that are named."""
    return ["-I", str(Path(file).parent)]
