"""Takes an earlier edit out of a text that later ones have changed too."""

from difflib import SequenceMatcher


def without_change(final: str, with_edit: str, without_edit: str) -> str | None:
    """`final` came from `with_edit`. None if the later edits touch the lines of this one."""
    base, wanted, lines = (text.splitlines(keepends=True) for text in (with_edit, without_edit, final))
    kept = SequenceMatcher(None, base, lines, autojunk=False).get_matching_blocks()
    for tag, start, end, low, high in reversed(SequenceMatcher(None, base, wanted, autojunk=False).get_opcodes()):
        if tag != "equal":
            around = next((each for each in kept if each.a <= start and end <= each.a + each.size), None)
            if around is None:
                return None
            shift = around.b - around.a
            lines[start + shift : end + shift] = wanted[low:high]
    return "".join(lines)
