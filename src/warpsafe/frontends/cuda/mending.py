"""Respells what nvcc accepts and clang does not. Every line keeps its number."""

import re
from collections import defaultdict
from collections.abc import Iterable

from warpsafe.frontends.llvm.clang import Clang
from warpsafe.frontends.llvm.diagnostics import Diagnostic
from warpsafe.ir import Position

NEEDLESS_DEVICE = re.compile(rb"\b__device__(?=[ \t]+__shared__\b)")  # nvcc allows both in a function
BARE_REGISTER = re.compile(
    rb"(?<!%)%(?=(lane|n?warp|n?sm|n?t|n?cta|n?cluster)id\b|cluster_n?cta|lanemask_|clock|globaltimer)"
)
NEXT_OPERAND = re.compile(rb'(?<=\))[ \t]?(?=\s*"[=+]?[hrlfdn]"\s*\()')
SPECIFIERS = re.compile(rb"((?:.*[;{}])?)([^;{}]*\b__shared__\b[^;{}]*)")
DECLARATOR = re.compile(rb"(\w+)\s*((?:\[[^;]*\])?)\s*(?=;)")
LAUNCH = re.compile(rb"(?<!operator)(?<!operator )<[ \t]*<[ \t]*<([^;]*?)>[ \t]*>[ \t]*>(?=\s*\()")


def without_needless_words(content: bytes) -> bytes:
    return NEEDLESS_DEVICE.sub(lambda word: b" " * len(word[0]), content)


def mend(clang: Clang, errors: Iterable[Diagnostic]) -> bool:
    """Edits the compiler's files. False if there was nothing to mend."""
    by_file: defaultdict[str, dict[Position, str]] = defaultdict(dict)
    for message, places, _ in errors:
        if places and clang.is_editable(places[0].file):
            by_file[places[0].file][places[0]] = message
    has_changed = False
    for file, messages in by_file.items():
        content = clang.text_of(file)
        constructed = [at for at, message in messages.items() if "is not supported for __shared__" in message]
        mended = _with_strict_assembly(_without_construction(content, constructed), "\n".join(messages.values()))
        mended = LAUNCH.sub(_with_whole_chevrons, without_needless_words(mended))
        if mended != content:
            clang.edited[file], has_changed = mended, True
    return has_changed


def _with_whole_chevrons(launch: re.Match[bytes]) -> bytes:
    """Some editors write `<< <` and `>> >`."""
    return b"<<<".ljust(launch.start(1) - launch.start()) + launch[1] + b">>>".rjust(launch.end() - launch.end(1))


def _with_strict_assembly(content: bytes, messages: str) -> bytes:
    """nvcc takes `%laneid` for `%%laneid`, and needs no comma between operands."""
    if "expected ')'" in messages:
        content = NEXT_OPERAND.sub(b",", content)
    return BARE_REGISTER.sub(b"%%", content) if "invalid % escape" in messages else content


def _without_construction(content: bytes, places: Iterable[Position]) -> bytes:
    """nvcc does not run a shared variable's constructor, and clang refuses one. So it becomes a reference to bytes."""
    lines = content.splitlines(keepends=True)
    for number, column in sorted(((at.line, at.column) for at in places), reverse=True):
        line = lines[number - 1] if number <= len(lines) else b""
        before = line[: column - 1]
        declared = DECLARATOR.match(line, column - 1)
        if declared and (specifiers := SPECIFIERS.fullmatch(before)):
            type = re.sub(rb"\b(static|__shared__)\b", b"", specifiers[2])
            hidden = b"__WARPSAFE_UNCONSTRUCTED(%s, %s %s)" % (declared[1], type, declared[2])
            lines[number - 1] = specifiers[1] + hidden + line[declared.end() :]
    return b"".join(lines)
