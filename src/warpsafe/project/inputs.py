"""Every file whose contents, or whose absence, can bear on a check. It errs towards naming too many."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from warpsafe.project.plan import Plan

MENTION = re.compile(rb"""(?:\#[ \t]*(?:include(?:_next)?|embed)|__has_include\s*\()\s*(?:"([^"\n]+)"|<([^>\n]+)>)?""")
SLANG_IMPORT = re.compile(rb"\b(?:import|__include|implementing)\s+[\w\".]")


def inputs_of(path: str, plans: Sequence[Plan]) -> dict[Path, bytes | None] | None:
    """None if an include's name comes from a macro, or a module is imported, so that only the compiler knows."""
    found = {file: _read(file) for plan in plans for file in plan.files}
    folders = dict.fromkeys([Path(path).parent, *(folder for plan in plans for folder in plan.include_dirs)])
    found[Path(path)] = _read(Path(path))
    names: dict[str, None] = {}
    unread, read = [Path(path)], set()
    while unread:
        file = unread.pop()
        content = found[file] or b""
        mentioned = [quoted or bracketed for quoted, bracketed in MENTION.findall(content)]
        if not all(mentioned) or SLANG_IMPORT.search(content):
            return None
        read.add(file.resolve())
        names |= dict.fromkeys(map(os.fsdecode, mentioned))
        # Some compilers also look beside each file that led to this one.
        folders[file.parent] = None
        for candidate in (folder / name for folder in folders for name in names if folder / name not in found):
            found[candidate] = _read(candidate)
            if found[candidate] and candidate.resolve() not in read:
                unread.append(candidate)
    return found


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except (OSError, ValueError):
        return None
