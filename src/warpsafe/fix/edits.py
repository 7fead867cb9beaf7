"""Changes to a text, laid out as the code around them is."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from warpsafe.fix.outline import Outline, Statement


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Edit(NamedTuple):
    splices: tuple[Splice, ...]
    cost: float  # a rough count of what it adds to each lane's work
    summary: str
    means_turns: bool = False  # in lockstep the code loses updates, which its author cannot have meant


Proposal = Sequence[Edit]  # tried as a whole; then the edits that it can do without are dropped


def applied(text: str, edits: Iterable[Edit]) -> str:
    """Two edits may both ask for the same splice, such as an extension's line."""
    parts, done = [], 0
    splices = dict.fromkeys(splice for edit in edits for splice in edit.splices)
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def overlap(first: Edit, second: Edit) -> bool:
    return any(one.start <= other.end and other.start <= one.end for one in first.splices for other in second.splices)


def in_loops(cost: float, statement: Statement) -> float:
    return float(cost * 8 ** statement.depth("loop"))


def indented(outline: Outline, lines: Iterable[str]) -> list[str]:
    steps = (outline.indent(each.children[0].start) for each in outline.functions if each.children)
    step = next(filter(None, steps), "    ")
    return [step + line if line.strip() else "" for line in lines]


def braced(outline: Outline, head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(outline, lines), "}"]


def lines_of(outline: Outline, statements: Sequence[Statement]) -> list[str]:
    """Neighbours with their comments and directives, moved to the left margin."""
    if not statements:
        return []
    start, end = statements[0].start, _line_end(outline, statements[-1].end) or statements[-1].end
    if (parent := statements[0].parent) and parent.kind == "block":
        index = parent.children.index(statements[0])
        before = _line_end(outline, parent.children[index - 1].end if index else parent.start + 1)
        start = start if before is None else before
    lines = outline.text[start:end].strip().split("\n")
    return [line.removeprefix(outline.indent(statements[0].start)).rstrip() for line in lines]


def replacing(outline: Outline, statements: Sequence[Statement], lines: Sequence[str]) -> Splice:
    """Comments between and after the statements go too, since `lines_of` carries them."""
    first, last = statements[0], statements[-1]
    if first.parent and first.parent.kind != "block" and len(lines) > 1:
        lines = ["{", *indented(outline, lines), "}"]
    end = last.end if len(statements) == 1 else _line_end(outline, last.end) or last.end
    return Splice(first.start, end, _joined(outline.indent(first.start), lines))


def removing(outline: Outline, statement: Statement) -> Splice:
    """With its line, if that holds nothing else but its comment."""
    start, end = outline.text.rfind("\n", 0, statement.start), _line_end(outline, statement.end)
    if end is None or outline.text[start + 1 : statement.start].strip():
        return Splice(statement.start, statement.end, "")
    return Splice(start, end, "")


def beside(outline: Outline, statement: Statement, code: str, *, after: bool) -> tuple[Splice, ...]:
    """Puts `code` before or after the statement, with braces round both if it is a body that has none."""
    indent, end = outline.indent(statement.start), _line_end(outline, statement.end)
    starts_line = not outline.code[outline.code.rfind("\n", 0, statement.start) + 1 : statement.start].strip()
    if not after:
        splice = Splice(statement.start, statement.start, code + (f"\n{indent}" if starts_line else " "))
    elif end is not None and starts_line:
        splice = Splice(end, end, f"\n{indent}{code}")
    else:
        splice = Splice(statement.end, statement.end, f" {code}")
    parent = statement.parent
    if not parent or parent.kind == "block":
        return (splice,)
    if not (starts_line and end is not None):
        return Splice(statement.start, statement.start, "{ "), splice, Splice(statement.end, statement.end, " }")
    opening = len(outline.code[: statement.start].rstrip())
    return Splice(opening, opening, " {"), splice, Splice(end, end, f"\n{outline.indent(parent.start)}}}")


def with_extension(outline: Outline, name: str, *declarations: str) -> tuple[Splice, ...]:
    """GLSL's `#extension` line, and what must follow all such lines."""
    version = re.search(r"#\s*version[^\n]*", outline.text)
    if not version or name in outline.text:
        return ()
    end = max(match.end() for match in (version, *re.finditer(r"#\s*extension[^\n]*", outline.text)))
    rest = [Splice(end, end, f"\n{each}") for each in declarations]
    return Splice(version.end(), version.end(), f"\n#extension {name} : require"), *rest


def fresh_name(outline: Outline, wanted: str) -> str:
    taken = set(re.findall(r"\w+", outline.text))
    return next(name for name in (wanted, *(f"{wanted}{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _line_end(outline: Outline, offset: int) -> int | None:
    """If nothing but a comment follows on the line."""
    rest = re.compile(r"[ \t]*(//[^\n]*|/\*[^\n]*?\*/[ \t]*)?(?=\r?\n|\Z)").match(outline.text, offset)
    return rest.end() if rest else None


def _joined(indent: str, lines: Sequence[str]) -> str:
    return "\n".join(indent + line if line and line[0] != "#" else line for line in lines).lstrip()
