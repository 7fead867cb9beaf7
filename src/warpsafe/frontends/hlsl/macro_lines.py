"""Gives the code of a primitive's macro the line where the user wrote it. Slang gives it a line of the header.

The code lies between two pieces of the user's own, and the macro is the first one written between their lines. What
follows the user's statement inside a macro's loop is still that macro's.
"""

import re
from collections.abc import Callable

from warpsafe.frontends.source import COMMENT
from warpsafe.ir import Block, Function, Position

MACRO = re.compile(r"\bWS_[A-Z_]+\s*\(")


def place_macros(function: Function, text_of: Callable[[str], str]) -> None:
    own = [each.position for each in function.instructions() if each.position.line]
    if not own or len(own) == sum(1 for _ in function.instructions()):
        return
    file = own[-1].file
    written = _lines_with_macros(text_of(file))
    if not written:
        return
    passed = 0  # of the user's own instructions
    loops: list[tuple[Block | None, Position]] = []  # the macros' loops that are open, each with its merge block
    taken: set[int] = set()  # the lines of the macros whose loops have begun
    for block in function.blocks:
        while loops and loops[-1][0] is block:
            loops.pop()
        opens_loop = block.loop is not None and not block.loop.line
        for instruction in block.instructions:
            if instruction.position.line:
                passed += 1
                continue
            before = own[max(passed - 1, 0)].line
            after = own[min(passed, len(own) - 1)].line
            earlier = max((line for line in written if line <= after), default=after)
            between = (line for line in written if before <= line <= after and line not in taken)
            is_inside = loops and not (opens_loop and before > loops[-1][1].line)
            instruction.position = loops[-1][1] if is_inside else Position(file, next(between, earlier))
        if opens_loop:
            block.loop = block.end.position
            loops.append((block.merge, block.loop))
            taken.add(block.loop.line)


def _lines_with_macros(text: str) -> list[int]:
    code = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    lines = enumerate(code.split("\n"), 1)
    return [number for number, line in lines if MACRO.search(line) and not line.lstrip().startswith("#")]
