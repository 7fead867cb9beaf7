"""Joins a shader and the files that it includes into one text, and remembers where each line came from.

The compiler has no #include, yet only its preprocessor knows which of them are live. So the first mention of a file is
replaced by its text, which is harmless under a false #if, and any other becomes an #error. If the compiler stops at
such a line, the include was live: `follow` expands it, or says why it cannot.
"""

import re
from pathlib import Path

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_utf8
from warpsafe.frontends.source import CompileError, Source
from warpsafe.ir import Position

MAX_DEPTH = 200
MAX_LINES = 1_000_000
GODOT_ROOT = "res://"

# Strings are matched only so that no comment starts inside one.
LEXEME = re.compile(r'"[^"\n]*"|//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)', re.DOTALL)
INCLUDE = re.compile(r"\s*#\s*include\b(.*)")
INCLUDED_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
ONCE = re.compile(r"\s*#\s*pragma\s+once\b")
ORIGIN = re.compile(r'#line (\d{1,9}) "(.+)"')  # as `hosts.locating` marks the files that a program has joined
LINE = re.compile(r"\s*#\s*line\b")
CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s*$")


@dataclass(frozen=True)
class JoinedLine:
    text: str
    position: Position
    pending: "PendingInclude | None" = None  # the #include that this line stands in for


@dataclass(frozen=True)
class PendingInclude:
    name: str | None  # None if the directive names no file
    parents: tuple[Path, ...]  # the files around it, outermost first


class JoinedText:
    """`lines` has no comments, and no #line directives, so positions are those of the files themselves."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._guards: dict[Path, str | None] = {}  # of each file read so far, the macro that keeps it out again
        self.lines = self._expand(source.name, source.text, ())

    def follow(self, line: JoinedLine) -> None:
        """Expands a pending include that the compiler reached."""
        assert line.pending
        name = line.pending.name
        parents = line.pending.parents
        path = self._find(line.pending)
        if name is None:
            raise CompileError(f'{line.position}: #include needs a file name, written "name" or <name>')
        if path is None:
            raise CompileError(f"{line.position}: cannot find the included file {name}; name its folder with -I")
        # One visit more than the first is how a guard that is not recognized ends a cycle.
        if [parent.resolve() for parent in parents].count(path.resolve()) > 1:
            raise InputError(f"{line.position}: {name} includes itself; give it an include guard")
        if len(parents) > MAX_DEPTH or len(self.lines) > MAX_LINES:
            raise InputError(f"{line.position}: includes nest over {MAX_DEPTH} deep, or add up to {MAX_LINES} lines")
        index = next(index for index, other in enumerate(self.lines) if other is line)
        self.lines[index : index + 1] = self._read(path, parents, line.position)

    def _find(self, include: PendingInclude) -> Path | None:
        folders = (*(parent.parent for parent in reversed(include.parents)), *self.source.include_dirs)
        name = include.name or ""
        if name.startswith(GODOT_ROOT):
            inputs = self.source.inputs
            name = name.removeprefix(GODOT_ROOT)
            roots = [folder for folder in inputs.folders_above if inputs.exists(folder / "project.godot")]
            folders = (*roots[:1], *self.source.include_dirs)
        paths = (folder / name for folder in folders) if name else ()
        return next(filter(self.source.inputs.exists, paths), None)

    def _read(self, path: Path, parents: tuple[Path, ...], position: Position) -> list[JoinedLine]:
        try:
            self.source.inputs.admit([path])
            content = read_file(path)
            require_utf8(path, content)
        except InputError as error:
            raise InputError(f"{position}: {error}") from None
        return self._expand(str(path), decoded(content), parents)

    def _expand(self, name: str, text: str, parents: tuple[Path, ...]) -> list[JoinedLine]:
        texts = _without_comments(re.sub(r"\r\n?", "\n", text)).split("\n")
        key = Path(name).resolve()
        parents = (*parents, Path(name))
        is_once = any(map(ONCE.match, texts))
        guard = self._guards.setdefault(key, f"WARPSAFE_ONCE_{len(self._guards)}" if is_once else _guard(texts))
        lines: list[JoinedLine] = []
        position = Position(name, 0)
        for text in texts:
            position = position._replace(line=position.line + 1)
            if name.startswith("<built") and (origin := ORIGIN.fullmatch(text)):
                position = Position(origin[2], int(origin[1]) - 1)
            if directive := INCLUDE.match(text):
                found = INCLUDED_NAME.match(directive[1])
                lines += self._include(PendingInclude(found and (found[1] or found[2]), parents), position)
            elif ONCE.match(text):
                lines.append(JoinedLine(f"#define {guard}", position))
            elif not LINE.match(text):
                lines.append(JoinedLine(text, position))
        return lines

    def _include(self, include: PendingInclude, position: Position) -> list[JoinedLine]:
        path = self._find(include)
        if path and path.resolve() not in self._guards and len(include.parents) <= MAX_DEPTH:
            return self._read(path, include.parents, position)
        stand_in = JoinedLine("#error include", position, include)  # a bare #error is reported a line late
        guard = path and self._guards.get(path.resolve())
        return (
            [JoinedLine(f"#ifndef {guard}", position), stand_in, JoinedLine("#endif", position)]
            if guard
            else [stand_in]
        )


def _without_comments(text: str) -> str:
    def blank(lexeme: re.Match[str]) -> str:
        if lexeme[0].startswith('"'):
            return lexeme[0]
        breaks = lexeme[0].count("\n")
        # A directive goes on after a comment, however many lines that has.
        start = text.rfind("\n", 0, lexeme.start()) + 1 if breaks else lexeme.start()
        is_in_directive = text[start : lexeme.start()].lstrip().startswith("#") or text.endswith("\\\n", 0, start)
        return " " + ("\\\n" if is_in_directive else "\n") * breaks

    return LEXEME.sub(blank, text)


def _guard(texts: list[str]) -> str | None:
    """The macro of an #ifndef that encloses a whole file."""
    texts = [text for text in texts if text.strip()]
    opening = GUARD.match(texts[0]) if texts else None
    if not opening:
        return None
    depth = 0
    for index, conditional in enumerate(map(CONDITIONAL.match, texts)):
        kind = conditional and conditional[1]
        depth += (kind == "if") - (kind == "endif")
        if depth == 0 or (depth == 1 and kind == "el"):
            return opening[1] if depth == 0 and index == len(texts) - 1 else None
    return None
