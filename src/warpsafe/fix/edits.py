"""Changes to a text, laid out as the code around them is."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from string import digits
from typing import NamedTuple

from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.tree import Statement, SyntaxTree, unused_name

TRIPS = 8  # that a loop is taken to make, when costs are compared
LEADING_LINES = re.compile(r"(?m)(?:^[ \t]*(?://|#\s*pragma\b)[^\n]*\n)*[ \t]*\Z")
CONDITIONAL = re.compile(r"(?m)^[ \t]*#[ \t]*(if|el|endif)")


class Intent(Enum):
    """How the faulty kernel is run, to see what its author meant."""

    LOCKSTEP = auto()
    TURNS = auto()  # in lockstep it loses updates, or passes barriers that were meant to hold it
    WAITING = auto()  # in turns too; but the edit changes only how lanes wait, so the kernel need not have a result


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Edit(NamedTuple):
    splices: tuple[Splice, ...]
    cost: float  # a rough count of what it adds to each lane's work
    summary: str
    intent: Intent = Intent.LOCKSTEP
    assumed_width: int | None = None  # the only subgroup size at which the faulty kernel does what was meant
    freed_lock: str = ""  # one that the faulty kernel may leave taken, which is no result


Proposal = Sequence[Edit]  # tried as a whole; then the edits that it can do without are dropped


def applied(text: str, edits: Iterable[Edit]) -> str:
    """Two edits may ask for the same splice, such as an extension's line. A new brace closes after all new code."""
    parts, done = [], 0
    splices = dict.fromkeys(splice for edit in edits for splice in edit.splices)
    for start, end, new in sorted(splices, key=lambda splice: (*splice[:2], splice.text.strip() == "}")):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def difference(old: str, new: str) -> Splice:
    """The shortest splice that makes the one from the other."""
    pairs = enumerate(zip(old, new, strict=False))
    start = next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))
    pairs = enumerate(zip(reversed(old[start:]), reversed(new[start:]), strict=False))
    kept = next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)) - start)
    return Splice(start, len(old) - kept, new[start : len(new) - kept])


def overlap(first: Edit, second: Edit) -> bool:
    pairs = ((one, other) for one in first.splices for other in second.splices if one != other)
    return any(one.start <= other.end and other.start <= one.end for one, other in pairs)


def crosses_a_conditional(text: str, edit: Edit) -> bool:
    """Whether it rewrites a part of an `#if`, which would break the side that is not compiled."""
    for start, end, _ in edit.splices:
        depth = 0
        for directive in CONDITIONAL.findall(text[start:end]):
            if directive != "if" and not depth:
                return True
            depth += (directive == "if") - (directive == "endif")
        if depth:
            return True
    return False


def with_distinct_names(tree: SyntaxTree, edits: Iterable[Edit]) -> list[Edit]:
    """Each edit chose its new variables' names as if it were alone."""
    taken, renamed = set(tree.words), []
    for edit in edits:
        splices = edit.splices
        for name in sorted(tree.new_names & {word for each in splices for word in re.findall(r"\w+", each.text)}):
            new = unused_name(name.rstrip(digits), taken | tree.new_names) if name in taken else name
            taken.add(new)
            splices = tuple(each._replace(text=re.sub(rf"\b{name}\b", new, each.text)) for each in splices)
        renamed.append(edit._replace(splices=splices))
    return renamed


def in_loops(cost: float, statement: Statement) -> float:
    return float(cost * TRIPS ** len(statement.ancestors("loop")))


def indented(tree: SyntaxTree, lines: Iterable[str]) -> list[str]:
    steps = (
        tree.indent(each.children[0].start).removeprefix(tree.indent(each.start))
        for each in tree.functions
        if each.children
    )
    step = next(filter(None, steps), "    ")
    return [step + line if line.strip() else "" for line in lines]


def braced(tree: SyntaxTree, head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(tree, lines), "}"]


def branch(tree: SyntaxTree, head: str, lines: Sequence[str]) -> list[str]:
    """On one line, where that is allowed and safe."""
    is_short = len(lines) == 1 and lines[0].count(";") == 1 and not re.search(r"//|^if\b", lines[0])
    return [f"{head} {lines[0]}"] if is_short and not tree.syntax.needs_braces else braced(tree, head, lines)


def lines_of(tree: SyntaxTree, statements: Sequence[Statement], changes: Iterable[Splice] = ()) -> list[str]:
    """Neighbours with their comments and directives, moved to the left margin."""
    if not statements:
        return []
    start = _start_with_comments(tree, statements[0])
    end = _end_with_comment(tree, statements[-1])
    inside = tuple(Splice(each.start - start, each.end - start, each.text) for each in changes)
    lines = applied(tree.text[start:end], [Edit(inside, 0, "")]).strip().split("\n")
    return [line.removeprefix(tree.indent(statements[0].start)).rstrip() for line in lines]


def instead_of(node: SyntaxNode, text: str) -> Splice:
    return Splice(node.start, node.end, text)


def replacing(tree: SyntaxTree, statements: Sequence[Statement], lines: Sequence[str]) -> Splice:
    """Comments above and beside the statements stay, unless the lines have them, as those of `lines_of` do."""
    first, last = statements[0], statements[-1]
    if first.parent and first.parent.kind != "block" and len(lines) > 1:
        lines = ["{", *indented(tree, lines), "}"]
    above = tree.text[_start_with_comments(tree, first) : first.start].strip().split("\n")[0]
    is_carried = above and any(line.strip() == above for line in lines)
    start = tree.text.rfind(above, 0, first.start) if is_carried else first.start
    beside_it = tree.text[last.end : _end_with_comment(tree, last)].strip()
    end = _end_with_comment(tree, last) if any(line.endswith(beside_it) for line in lines) else last.end
    indent = tree.indent(first.start)
    return Splice(start, end, "\n".join(indent + line if line[:1] not in "#" else line for line in lines).lstrip())


def removing(tree: SyntaxTree, statement: Statement) -> Splice:
    """With its line, if that holds nothing else but its comment."""
    if statement.parent and statement.parent.kind != "block":
        return Splice(statement.start, statement.end, "{}")
    start, end = tree.text.rfind("\n", 0, statement.start), _line_end(tree, statement.end)
    if end is None or tree.text[start + 1 : statement.start].strip():
        return Splice(statement.start, statement.end, "")
    return Splice(start, end, "")


def surrounded(
    tree: SyntaxTree, statement: Statement, before: Sequence[str] = (), after: Sequence[str] = ()
) -> tuple[Splice, ...]:
    """Puts lines before and after the statement, with braces round all if it is a body that has none."""
    line_start = tree.text.rfind("\n", 0, statement.start) + 1
    starts_line = not tree.code[line_start : statement.start].strip()
    line_end = _line_end(tree, statement.end) if starts_line else None
    new_line = "\n" + tree.indent(statement.start)
    if starts_line:
        start = _start_of_leading_lines(tree, statement)
        head = Splice(start, start, "".join(new_line[1:] + line + "\n" for line in before))
    else:
        head = Splice(statement.start, statement.start, "".join(f"{line.strip()} " for line in before))
    if line_end is None:
        tail = Splice(statement.end, statement.end, "".join(f" {line.strip()}" for line in after))
    else:
        tail = Splice(line_end, line_end, "".join(new_line + line for line in after))
    parent = statement.parent
    if not parent or parent.kind == "block":
        return tuple(each for each in (head, tail) if each.text)
    opening = len(tree.code[: statement.start].rstrip())
    closing = " }" if line_end is None else f"\n{tree.indent(parent.start)}}}"
    braces = Splice(opening, opening, " {"), tail._replace(text=closing)
    return *braces, *(each for each in (head, tail) if each.text)


def beside(tree: SyntaxTree, statement: Statement, code: str, *, after: bool) -> tuple[Splice, ...]:
    return surrounded(tree, statement, after=[code]) if after else surrounded(tree, statement, before=[code])


def with_extension(tree: SyntaxTree, name: str, *declarations: str) -> tuple[Splice, ...]:
    """GLSL's `#extension` line, and what must follow all such lines."""
    version = re.search(r"#\s*version[^\n]*", tree.text)
    if not version or name in tree.text:
        return ()
    end = max(match.end() for match in (version, *re.finditer(r"#\s*extension[^\n]*", tree.text)))
    rest = [Splice(end, end, f"\n{each}") for each in declarations]
    return Splice(version.end(), version.end(), f"\n#extension {name} : require"), *rest


def _start_of_leading_lines(tree: SyntaxTree, statement: Statement) -> int:
    """Of the comments and pragmas right above it, which belong to it."""
    previous_code = len(tree.code[: statement.start].rstrip())
    lines = LEADING_LINES.search(tree.text, previous_code, statement.start)
    line_start = tree.text.rfind("\n", 0, statement.start) + 1
    return min(lines.start(), line_start) if lines else line_start


def _start_with_comments(tree: SyntaxTree, statement: Statement) -> int:
    if not (statement.parent and statement.parent.kind == "block"):
        return statement.start
    previous_end = _line_end(tree, len(tree.code[: statement.start].rstrip()))
    return statement.start if previous_end is None else previous_end


def _end_with_comment(tree: SyntaxTree, statement: Statement) -> int:
    return _line_end(tree, statement.end) or statement.end


def _line_end(tree: SyntaxTree, offset: int) -> int | None:
    """If nothing but a comment follows on the line."""
    rest = re.compile(r"[ \t]*(//[^\n]*|/\*[^\n]*?\*/[ \t]*)?(?=\r?\n|\Z)").match(tree.text, offset)
    return rest.end() if rest else None
