"""Leaves out the code that does not compile, so that the kernels which do not need it can be read.

A statement gives way to a call of a marker, and a declaration to blanks. What remains compiles without an error, so
the compiler decides what needs a declaration, and the code that a kernel reaches shows whether it needs a statement.
The lines and columns of all other code stay as they are.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from itertools import accumulate, pairwise
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.frontends.cuda.architectures import SYMBOL, reachable
from warpsafe.frontends.cuda.outline import Item, ItemForm, Outline
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.clang import MAIN_FILE, Clang
from warpsafe.frontends.llvm.diagnostics import Diagnostic
from warpsafe.frontends.llvm.module import attachment
from warpsafe.ir import Position

MARKER = "__warpsafe_left_out"
MARKED = re.compile(rf"@{MARKER}\(i32 noundef (\d+)\)")
OF_DEVICE = {"__device__", "__global__", "__constant__", "__shared__", "threadIdx", "blockIdx"}
MAY_BE_OF_DEVICE = re.compile(r"constexpr|consteval|__(?!host__)\w+|[A-Z_][A-Z0-9_]+")  # as a macro's name may
QUOTED_NAME = re.compile(r"'(?:const )?(\w+)")
BYTES = "latin-1"  # one character for each, as the compiler counts columns


class Omission(NamedTuple):
    error: Diagnostic
    root: Diagnostic  # that took away what `error` is about; else `error` itself
    file: str  # as the compiler names it
    lines: range


class Cut(NamedTuple):
    item: Item
    offset: int  # of a token in it that the preprocessor keeps
    error: Diagnostic


class Text:
    def __init__(self, content: bytes) -> None:
        self.characters = content.decode(BYTES)
        self._starts = list(accumulate(map(len, content.splitlines(keepends=True)), initial=0))

    def offset(self, place: Position) -> int:
        return self._starts[min(place.line, len(self._starts)) - 1] + place.column - 1

    def outline(self, errors: Sequence[Position]) -> Outline:
        """With the branches of #if in which the compiler has been."""
        usual = Outline(self.characters)
        is_right = all(usual.item_at(self.offset(place)) for place in errors)
        return usual if is_right else Outline(self.characters, prefers_else=True)


@dataclass
class Omissions:
    """Of one source. `texts` has the files as they are now."""

    is_all_device: bool = False  # the language has no host code
    texts: dict[str, bytes] = field(default_factory=dict)
    statements: list[Omission] = field(default_factory=list)  # by their markers' numbers
    declarations: list[Omission] = field(default_factory=list)
    mentioned: set[str] = field(default_factory=set)  # all the words that are gone
    names: dict[str, Omission] = field(default_factory=dict)  # that the declarations declared
    overloads: dict[str, Omission] = field(default_factory=dict)  # those of them that device code may have called
    suspects: dict[str, Omission] = field(default_factory=dict)  # those that an unknown macro may make kernels

    def __bool__(self) -> bool:
        return bool(self.statements or self.declarations)

    def root_of(self, error: Diagnostic) -> Diagnostic:
        return next((self.names[name].root for name in QUOTED_NAME.findall(error.message) if name in self.names), error)

    def declaration_at(self, file: str, line: int) -> Omission | None:
        return next((each for each in self.declarations if each.file == file and line in each.lines), None)

    def needed_by(self, module: Module, kernel: Definition) -> Omission | None:
        if not self:
            return None
        for definition in reachable(module, [kernel]):
            if marked := MARKED.search(definition.body):
                return self.statements[int(marked[1])]
            if not self.overloads:
                continue
            # With one overload gone, a call may have gone to another.
            for symbol in SYMBOL.findall(definition.body):
                called = module.definitions.get(symbol)
                name = module.debug.name(attachment(called.header, "dbg")) if called else symbol[1:]
                if omission := self.overloads.get(re.sub(r"(?<!operator)(?<!<)<.*>$", "", name)):
                    return omission
        return None

    def leave_out(self, clang: Clang, errors: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Edits the compiler's files. If some errors cannot be left out, it gives those instead."""
        places = [next((each for each in error.places if clang.is_editable(each.file)), None) for error in errors]
        files = dict.fromkeys([MAIN_FILE, *(place.file for place in places if place)])
        texts = {file: Text(clang.text_of(file)) for file in files}
        outlines = {file: texts[file].outline([x for x in places if x and x.file == file]) for file in files}
        cuts: dict[str, dict[Item, Cut]] = {file: {} for file in files}
        lasting = []
        for error, place in zip(errors, places, strict=True):
            offset = texts[place.file].offset(place) if place else 0
            item = _removable(outlines[place.file].item_at(offset), error) if place else None
            # Unless a header is missing, device code with an error is simply wrong, or is for another GPU.
            if not place or not item or (_is_of_device(item) and not clang.missing):
                lasting.append(error)
            else:
                cuts[place.file].setdefault(item, Cut(item, offset, error))
        if not lasting:
            gone = _vanishing(outlines.values(), [cut for each in cuts.values() for cut in each.values()])
            for file, outline in outlines.items():
                if gone:  # an error in device code may come from what the compiler took a broken declaration for
                    cuts[file] = {
                        item: cut
                        for item, cut in cuts[file].items()
                        if item.form is not ItemForm.STATEMENT or not (self.is_all_device or _is_of_device(item))
                    }
                _add_dependents(outline, cuts[file], {} if self.is_all_device else gone)
                self.texts[file] = self._without(file, texts[file].characters, outline, cuts[file])
            clang.edited |= {file: self.texts[file] for file in outlines}
        return lasting

    def _without(self, file: str, text: str, outline: Outline, cuts: dict[Item, Cut]) -> bytes:
        parts = []
        done = 0
        for item, offset, error in sorted(cuts.values(), key=lambda cut: cut.item.start):
            if item.start < done:
                continue
            first = text.count("\n", 0, item.start) + 1
            lines = range(first, first + text.count("\n", item.start, item.end) + 1)
            start, filler = self._record(item, offset, Omission(error, self.root_of(error), file, lines))
            middle = max(start, min(offset, item.end))
            parts += [text[done:start], *_blanked(text, start, middle, outline), filler]
            parts += _blanked(text, middle, item.end, outline)
            done = item.end
        return "".join([*parts, text[done:]]).encode(BYTES)

    def _record(self, item: Item, offset: int, omission: Omission) -> tuple[int, str]:
        """Gives where the blanks begin, and what stands among them."""
        self.mentioned.update(token.text for each in item.walk() for token in each.tokens)
        for name in item.names:
            self.names.setdefault(name, omission)
        if item.form is ItemForm.STATEMENT:
            self.statements.append(omission)
            return item.start, f"do {MARKER}({len(self.statements) - 1}); while (0);"  # a loop, for #pragma unroll
        self.declarations.append(omission)
        if item.form is ItemForm.FUNCTION:
            if (self.is_all_device or not _is_of_host(item)) and "__global__" not in item.words:
                self.overloads |= dict.fromkeys(item.names, omission)
            if _may_be_kernel(item, offset):
                self.suspects |= dict.fromkeys(item.names, omission)
            return item.start, ""
        # An incomplete type stays, so that no use falls to the general template, or to a name further out.
        if item.form is ItemForm.CLASS and item.words[0] == "template":
            body = next(token.start for token in item.tokens if token.text in (":", "{"))
            if body <= offset:
                return body, ";"
        is_stub = item.words[0] == "struct" and len(item.words) == 3
        return item.start, "".join(f"struct {name};" for name in item.names if item.parent and not is_stub)


def _removable(item: Item | None, error: Diagnostic) -> Item | None:
    """What must go for an error in `item`. A class with a member less would have another layout."""
    while item and item.parent and item.parent.form is ItemForm.CLASS:
        if item.form is ItemForm.FUNCTION and "virtual" not in item.words and "~" not in item.words:
            break
        item = item.parent
    if not item or item.form is ItemForm.NAMESPACE or any(token.text == MARKER for token in item.tokens):
        return None
    return None if item.form is not ItemForm.STATEMENT and error.message.startswith("static assertion failed") else item


def _is_of_device(item: Item) -> bool:
    if item.form is ItemForm.STATEMENT and item.function:
        return not OF_DEVICE.isdisjoint(item.function.words)
    return any(token.text in OF_DEVICE for each in item.walk() for token in each.tokens)


def _may_be_kernel(function: Item, offset: int) -> bool:
    """It reads a thread's index, and the error is in what stands before its parameters."""
    parameters = max(token.start for token in function.tokens if token.text == "(")
    is_unmarked = OF_DEVICE.isdisjoint(function.words) and ("void" in function.head or function.head[1:2] == ["("])
    return is_unmarked and offset < parameters and _is_of_device(function)


def _is_of_host(function: Item) -> bool:
    head = function.head
    return not any(map(MAY_BE_OF_DEVICE.fullmatch, head[: head.index("(") - 1] if "(" in head else head))


def _vanishing(outlines: Iterable[Outline], cuts: list[Cut]) -> dict[str, Diagnostic]:
    """The names that nothing will declare any more."""
    gone = {cut.item: cut.error for cut in cuts if cut.item.form is not ItemForm.STATEMENT}
    kept = (item for outline in outlines for item in outline.walk() if item.form is not ItemForm.STATEMENT)
    remaining = {name for item in kept if item not in gone for name in item.names}
    return {name: error for item, error in gone.items() for name in item.names if name not in remaining}


def _add_dependents(outline: Outline, cuts: dict[Item, Cut], gone: dict[str, Diagnostic]) -> None:
    """The host's statements that use what goes. The compiler would find them too, but only a step in each run."""
    for function in outline.walk():
        if function.form is ItemForm.FUNCTION and _is_of_host(function):
            parameters = {token.text for token in function.tokens}
            _add_statements(function, cuts, {name: why for name, why in gone.items() if name not in parameters})


def _add_statements(block: Item, cuts: dict[Item, Cut], gone: dict[str, Diagnostic]) -> None:
    for item in block.children:
        for before, token in pairwise([item.tokens[-1], *item.tokens]):
            if token.text in gone and before.text not in (".", "->") and token.text not in item.names:
                cuts.setdefault(item, Cut(item, token.start, gone[token.text]))
        if item in cuts:
            gone = gone | dict.fromkeys(item.names, cuts[item].error)
        else:
            gone = {name: why for name, why in gone.items() if name not in item.names} if gone else gone
            _add_statements(item, cuts, gone)


def _blanked(text: str, start: int, end: int, outline: Outline) -> Iterator[str]:
    """Directives stay, since they bear on the code that follows. A pragma is about the code that goes."""
    for directive in outline.directives:
        if start <= directive.start < end and not re.match(r"\s*#\s*pragma\s+(unroll|nounroll|omp)", directive.text):
            yield re.sub(r"[^\r\n]", " ", text[start : directive.start]) + directive.text
            start = directive.end
    yield re.sub(r"[^\r\n]", " ", text[start:end])
