"""The WGSL behind a pipeline, as `capture.wgpu_hooks` announces it while wgpu makes the pipeline."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.files import shortened

MOST_LINES_CHANGED = 3  # in a row


def module_of(announced: Mapping[str, Any], settings: Mapping[str, str]) -> HostModule:
    folder = announced["folder"]
    (file, line) = announced["maker"]
    files = tuple(shortened(Path(folder, each)) for each in announced["files"])
    name, text = _placed(announced["text"], files) or (f"<built at {Path(file).name}:{line}>", announced["text"])
    values = {**announced["constants"], **settings}
    return HostModule("wgsl", name, text.encode(errors="replace"), values=tuple(values.items()))


@lru_cache(maxsize=256)
def _placed(text: str, files: Sequence[str]) -> tuple[str, str] | None:
    """The file that holds the text, and the text on its lines there. WGSL has no macros, so programs fill in words."""
    lines = text.replace("\r\n", "\n").split("\n")
    for file in files:
        with suppress(InputError):
            whole = decoded(read_file(file)).replace("\r\n", "\n").split("\n")
            shifts = Counter(_shifts(lines, whole))
            if not shifts:
                continue
            shift, _ = shifts.most_common()[0]
            if _fits(lines, whole, shift):
                placed = [_indented(each, whole, at) for at, each in enumerate(lines, shift)]
                return file, "\n".join([""] * shift + placed)
    return None


def _shifts(lines: Sequence[str], whole: Sequence[str]) -> Iterator[int]:
    places: dict[str, list[int]] = {}
    for at, line in enumerate(whole):
        places.setdefault(line.strip(), []).append(at)
    for index, line in enumerate(lines):
        yield from (at - index for at in places.get(line.strip(), ()) if at >= index and line.strip())


def _fits(lines: Sequence[str], whole: Sequence[str], shift: int) -> bool:
    written = [*whole[shift:], *[""] * len(lines)]
    are_same = [line.strip() in own for line, own in zip(lines, written, strict=False) if line.strip()]
    longest_change = max((len(list(run)) for is_same, run in groupby(are_same) if not is_same), default=0)
    return 2 * sum(are_same) > len(are_same) and longest_change <= MOST_LINES_CHANGED


def _indented(line: str, whole: Sequence[str], at: int) -> str:
    column = whole[at].find(line.strip()) if at < len(whole) else -1
    return line if column < 0 else " " * column + line.strip()
