"""The functions of HLSL text, before its macros are expanded: which are entry points, and which need which."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\r?\n|.)*", re.MULTILINE)
DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)")
WORD = re.compile(r"[A-Za-z_]\w*")
LONGEST_HEAD = 4000
HEAD = re.compile(
    r"""(?<!\w)(?P<attributes>(?:template\s*<[^>]*>\s*|\[+[^\]]*\]+\s*|(?:static|inline|precise|export|public)\s+)*+)
    (?P<result>\w++\s*+(?:<[^(){}]*?>\s*)?)(?P<name>\w++)\s*(?:<[^(){}]*>\s*)?
    \((?P<parameters>(?:[^()]|\([^()]*\))*+)\)\s*(?::\s*(?P<semantic>\w+)\s*)?\Z""",
    re.VERBOSE,
)
STRUCT = re.compile(r"\bstruct\s+(\w+)[^{};]*\{([^{}]*)\}")
THREADS = re.compile(r"\[\s*numthreads\b[^\]]*\]", re.IGNORECASE)
MARK = re.compile(r"\[\s*(numthreads|shader)\b", re.IGNORECASE)
OF_PIXELS = re.compile(r"\b(SV_Target\d*|SV_Depth\w*|earlydepthstencil)\b", re.IGNORECASE)
OUTPUT = re.compile(r"\b(?:out|inout)\b[^,]*")


class FunctionOutline(NamedTuple):
    name: str
    start: int
    end: int
    attributes: str
    result: str
    parameters: str
    semantic: str
    uses: frozenset[str]  # the words of its parameters and body
    stands_alone: bool  # no macro comes before it that may be a part of it


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text
        uncommented = COMMENT_OR_STRING.sub(_blank, text)
        self._directives = list(DIRECTIVE.finditer(uncommented))
        self._code = DIRECTIVE.sub(_blank, uncommented)
        self.functions = list(self._find_functions())

    @property
    def marked(self) -> list[str]:
        """The functions whose attributes make them entry points, of any stage."""
        return list(dict.fromkeys(each.name for each in self.functions if MARK.search(each.attributes)))

    @property
    def pixel_shaders(self) -> list[str]:
        """They need no attribute: the compiler's command line names them."""
        structs = dict(STRUCT.findall(self._code))

        def spelled_out(text: str) -> str:
            return " ".join([text, *(structs.get(word, "") for word in WORD.findall(text))])

        def is_one(function: FunctionOutline) -> bool:
            outputs = OUTPUT.findall(function.parameters)
            if OF_PIXELS.search(f"{function.attributes} {function.semantic}"):
                return True
            if function.name in called or MARK.search(function.attributes):
                return False
            if function.result == "void" and not outputs:
                return "sv_position" in spelled_out(function.parameters).lower()
            return bool(OF_PIXELS.search(spelled_out(" ".join([function.result, *outputs]))))

        called = self._called()
        return list(dict.fromkeys(each.name for each in self.functions if is_one(each)))

    def without_stray_marks(self) -> str:
        """Direct3D ignores `[numthreads]` on a helper, which Slang takes for an entry point."""
        called = self._called()
        spans: list[tuple[int, int]] = []
        for each in self.functions:
            has_plain_parameter = bool(each.parameters.strip()) and ":" not in each.parameters
            if each.result != "void" or (each.name in called and has_plain_parameter):
                marks = THREADS.finditer(self._code, each.start, each.start + len(each.attributes))
                spans += (mark.span() for mark in marks)
        return self._without(spans)

    def uses(self) -> Iterator[tuple[str, Iterable[str]]]:
        """Each function and macro with the words in it. The rest of the text has no name."""
        done = 0
        for each in self.functions:
            if each.stands_alone:
                yield each.name, each.uses
                yield "", WORD.findall(self._code, done, each.start)
                done = each.end
        yield "", WORD.findall(self._code, done)
        for directive in self._directives:
            if definition := DEFINITION.match(directive[0]):
                yield definition[1], WORD.findall(directive[0], definition.end())

    def keeping(self, names: set[str]) -> str:
        return self._without((x.start, x.end) for x in self.functions if x.stands_alone and x.name not in names)

    def _called(self) -> set[str]:
        return {word for each in self.functions for word in each.uses if word != each.name}

    def _without(self, spans: Iterable[tuple[int, int]]) -> str:
        """Lines and columns stay, and so do comments and directives."""
        characters = list(self.text)
        for start, end in spans:
            for at in range(start, end):
                if not self._code[at].isspace():
                    characters[at] = " "
        return "".join(characters)

    def _find_functions(self) -> Iterator[FunctionOutline]:
        code = self._code
        depth = 0
        start = 0
        opening = 0
        for mark in re.finditer(r"[{};]", code):
            if mark[0] == "{":
                if not depth:
                    opening = mark.start()
                depth += 1
                continue
            if mark[0] == "}" and depth:
                depth -= 1
            if depth:
                continue
            if mark[0] == "}" and (head := HEAD.search(code, max(start, opening - LONGEST_HEAD), opening)):
                uses = frozenset(WORD.findall(code, head.start("parameters"), mark.end()))
                parts = (head[name] or "" for name in ("attributes", "result", "parameters", "semantic"))
                attributes, result, parameters, semantic = parts
                is_alone = not code[start : head.start()].strip()
                span = head.start(), mark.end()
                yield FunctionOutline(
                    head["name"], *span, attributes, result.strip(), parameters, semantic, uses, is_alone
                )
            start = mark.end()


def needed_by(roots: Iterable[str], texts: Mapping[str, str]) -> dict[str, str]:
    """The texts without the functions that no chain of names leads to, so all overloads stay or go together."""
    outlines = {file: Outline(text) for file, text in texts.items()}
    uses: defaultdict[str, set[str]] = defaultdict(set)
    for outline in outlines.values():
        for name, words in outline.uses():
            uses[name].update(words)
    needed = set()
    pending = ["", *roots]
    while pending:
        name = pending.pop()
        needed.add(name)
        pending += uses.pop(name, ())
    return {file: outline.keeping(needed) for file, outline in outlines.items()}


def _blank(found: re.Match[str]) -> str:
    """A string keeps its place as a run of dots."""
    return re.sub(r"[^\r\n]", "." if found[0].startswith('"') else " ", found[0])
