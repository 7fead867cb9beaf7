"""Text that is safe to print, and its colours."""

import re
import shlex
import sys
from collections.abc import Iterable

from warpsafe.classes import dataclass

# Controls but newline and tab, line separators, bidirectional overrides, and the stand-ins for undecodable bytes.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
STYLES = {"error": "1;31", "warning": "1;33", "good": "1;32", "frame": "1;34", "strong": "1"}
TEXT_WIDTH = 110


@dataclass(frozen=True)
class Pen:
    colour: bool = False

    def __call__(self, text: str, style: str = "") -> str:
        """One line's worth of `text`, which cannot command the terminal."""
        text = neutralise(text).replace("\n", "\\n")
        return f"\x1b[{STYLES[style]}m{text}\x1b[0m" if self.colour and style else text


def neutralise(text: str) -> str:
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def wrap(text: str, indent: int) -> list[str]:
    """Lines that fit beside `indent` columns. Code in backticks stays on one line."""
    return fill(re.findall(r"(?:`[^`]*`|\S)+", text), indent)


def fill(phrases: Iterable[str], indent: int) -> list[str]:
    """Lines that fit beside `indent` columns, broken only between phrases."""
    lines: list[str] = []
    for phrase in map(Pen(), phrases):
        if lines and indent + len(lines[-1]) + 1 + len(phrase) <= TEXT_WIDTH:
            lines[-1] += f" {phrase}"
        else:
            lines.append(phrase)
    return lines


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shell_command(words: Iterable[str]) -> str:
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    if sys.platform == "win32":  # for PowerShell, which also takes typographic quotation marks for its own
        return word if re.fullmatch(r"[\w+=:./\\-]+", word) else "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
    if word.isprintable():
        return shlex.quote(word)
    # Spelled as escapes, a control character survives both the terminal and the shell.
    codes = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(c) if 32 <= c < 127 and c not in b"'\\" else f"\\x{c:02x}" for c in codes) + "'"
