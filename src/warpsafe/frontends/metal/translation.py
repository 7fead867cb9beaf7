"""Respells preprocessed Metal as C++, line for line, and notes what its keywords and attributes said.

Address spaces become plain C++: `constant` is `const`, a `threadgroup` variable is static and has no first
value, and the others vanish. `coherent` is one of clang's address spaces, which each access then shows.
Each pointer still leads to one variable, which is all that the engine needs.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.cuda.outline import CLOSERS, LEXEME, Token
from warpsafe.ir import Position

SHARED = "__on_chip__"  # as long as the keyword, so that columns stay
COHERENT, COHERENT_SPACE = "__cohere", 1
LONGEST_TYPE = 12  # in tokens
PRIVATE = "__metal_"
SPACES = ("device", "constant", "threadgroup", "thread")
VANISHING = ("device", "thread", "threadgroup", "kernel", "vertex", "fragment")
OF_CXX = ("maybe_unused", "nodiscard", "fallthrough", "likely", "unlikely")
NARROW_LITERAL = re.compile(r"((?:\d+\.\d*|\d+(?=[eEhH]|bf))(?:[eE]\d+)?|\d+[eE]\d+)([hH]|bf|BF)")
SWIZZLE = re.compile(r"[xyzw]{2,4}|[rgba]{1,4}")
COMPONENTS = str.maketrans("rgba", "xyzw")


class WrittenParameter(NamedTuple):
    space: str
    attributes: dict[str, str]  # each with the text in its brackets


class Declared(NamedTuple):
    """A kernel's definition, or an instance's."""

    name: str
    line: int  # in the preprocessed text
    is_template: bool


class Translation:
    """`places` are those of the lines of `text`."""

    def __init__(self, text: str, places: list[Position]) -> None:
        self._text = text
        self._places = places
        self._tokens = [Token(found[0], found.start()) for found in LEXEME.finditer(text) if not found["directive"]]
        self._words = [*(token.text for token in self._tokens), ";", ";"]  # so that no scan runs off the end
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self._edits: dict[int, str] = {}  # by token
        self.kernels: list[Declared] = []
        self.instances: list[Declared] = []  # under the names that the host knows
        self.instantiations: dict[str, range] = {}  # the tokens of those that are declared by a statement of their own
        self.replaced: set[str] = set()  # the standard functions whose overloads are left out
        self._namespaces: list[str] = []  # for each open brace, what it opens
        self.function_constants: set[str] = set()
        self.swizzles: set[str] = set()
        at = 0
        while at < len(self._tokens):
            at = self._attributes(at) if self._words[at : at + 2] == ["[", "["] else self._word(at)

    def text(self, without: Iterable[str] = ()) -> str:
        """Blanks stand for the instances that are named, so all else keeps its place."""
        edits = self._edits.copy()
        for name in without:
            for at in self.instantiations[name]:
                edits[at] = " " * len(edits.get(at, "").ljust(len(self._words[at])).encode())
        parts = []
        done = 0
        for at, replacement in sorted(edits.items()):
            token = self._tokens[at]
            parts += [self._text[done : token.start], replacement.ljust(len(token.text))]
            done = token.end
        return "".join([*parts, self._text[done:]])

    @property
    def prelude(self) -> str:
        """A swizzle is a property of vectors. There are hundreds, so only those that the text may use are declared."""
        lines = [
            f"#define __WARPSAFE_SWIZZLES {' '.join(map(_property, sorted(self.swizzles)))}",
            f"#define {SHARED} __attribute__((loader_uninitialized)) static",
            f"#define {COHERENT} __attribute__((address_space({COHERENT_SPACE})))",
            *(f'#include "warpsafe_{name}.h"' for name in ("types", "maths", "threads")),
        ]
        return "\n".join(lines)

    def mentions(self, instance: str, word: str) -> bool:
        return any(self._words[at] == word for at in self.instantiations[instance])

    def parameters(self, name: str, line: int) -> list[WrittenParameter]:
        """Of the function whose name stands on that line."""
        first = bisect_left(self._tokens, self._line_starts[line - 1], key=lambda token: token.start)
        at = self._after_angles(self._words.index(name, first) + 1)
        parameters = [WrittenParameter("", {})]
        end = self._closing(at)
        while (at := at + 1) < end:
            if self._words[at : at + 2] == ["[", "["]:
                last = self._closing(at)
                parameters[-1].attributes.update((key, text) for key, text, _ in self._listed(at + 2, last - 1))
                at = last
            elif (word := self._words[at]) == "<":
                at = max(at, self._after_angles(at) - 1)
            elif word == "(":
                at = self._closing(at)
            elif word == ",":
                parameters.append(WrittenParameter("", {}))
            elif word in SPACES and not parameters[-1].space:
                parameters[-1] = parameters[-1]._replace(space=word)
        return parameters

    def _word(self, at: int) -> int:
        word = self._words[at]
        before = self._words[at - 1] if at else ""
        if before in (".", "->") and SWIZZLE.fullmatch(word):
            self.swizzles.add(word)
        elif word == "{":
            self._namespaces.append(before if self._words[at - 2] == "namespace" else "")
            return self._leave_to_library(at) if self._namespaces[:1] == ["metal"] and before == ")" else at + 1
        elif word == "}":
            del self._namespaces[-1:]
        elif word == "threadgroup" and self._declares_variable(at):
            self._edits[at] = SHARED
        elif word == "coherent":
            return self._coherent(at)
        elif word == "constant":
            self._edits[at] = "" if self._follows_constructor(at) else "const"
        elif word in VANISHING:
            self._edits[at] = ""
            if word == "kernel":
                self._note_kernel(at)
        elif word[0].isdigit() and (literal := NARROW_LITERAL.fullmatch(word)):
            point = "" if re.search("[.eE]", literal[1]) or self._joins(at) else "."
            self._edits[at] = f"{literal[1]}{point}{'f16' if literal[2] in 'hH' else 'f'}"
        return at + 1

    def _coherent(self, at: int) -> int:
        """It is a keyword only beside `device`. An atomic is coherent without it."""
        words = self._words
        end = at + 4 if words[at + 1 : at + 4] == ["(", "device", ")"] else at + 1
        if end == at + 1 and not {words[at - 1], words[at + 1]} & {"device", "volatile", "const"}:
            return end
        pointee = takewhile(lambda word: word not in "*&;", words[end : end + LONGEST_TYPE])
        self._edits |= dict.fromkeys(range(at, end), "")
        if not any(word.startswith("atomic") for word in pointee):
            self._edits[at] = COHERENT
        return end

    def _follows_constructor(self, at: int) -> bool:
        """Which cannot be `const`."""
        head = self._words[self._statement_start(at) : at]
        if self._words[at + 1] == ":" or "(" not in head:
            return self._words[at + 1] == ":"
        named = [word for word in head[: head.index("(")] if word not in ("constexpr", "inline", "explicit")]
        return head[-1] == ")" and len(named) == 1 and self._words[at + 1] in "{;"

    def _leave_to_library(self, body: int) -> int:
        """A library may add an overload to a standard function by calling what Apple's own headers call.

        Those calls are private, so the overload goes, and the standard function takes its place.
        """
        start = self._statement_start(body)
        end = self._closing(body)
        name = self._words[self._words.index("(", start) - 1]
        is_private = any(word.startswith(PRIVATE) for word in self._words[body:end])
        if not (is_private and all(self._namespaces[:-1])):
            return body + 1
        self._edits |= dict.fromkeys(range(start, end + 1), "")
        self.replaced.add(name)
        return end

    def _joins(self, at: int) -> bool:
        """Whether it is the end of a number, as in `.5h` and `1e-3h`."""
        start = self._tokens[at].start
        return bool(re.search(r"(\.|\d[eE]-)$", self._text[max(0, start - 3) : start]))

    def _attributes(self, at: int) -> int:
        end = self._closing(at)
        listed = list(self._listed(at + 2, end - 1))
        if all(name in OF_CXX or "::" in name for name, _, _ in listed):
            return end + 1
        self._edits |= dict.fromkeys(range(at, end + 1), "")
        for name, text, place in listed:
            if name == "kernel":
                self._note_kernel(end)
            elif name == "max_total_threads_per_threadgroup":
                self._state_in_body(f"__warpsafe_most_threads({text});", end)
            elif name == "host_name":
                self._edits[place] = f"__attribute__((section({text})))"
                self.instances.append(Declared("".join(re.findall(r'"([^"]*)"', text)), self._line(at), False))
                self._note_instantiation(self.instances[-1].name, at)
            elif name == "function_constant" and self._words[end + 1] == ";":
                start = self._statement_start(at)
                declaration = self._words[start:at]
                if "constant" in declaration and "*" not in declaration:  # else it is an optional member
                    self._edits |= {x: "" for x in range(start, at) if self._words[x] in ("static", "constexpr")}
                    self._edits[start] = f"extern __attribute__((weak)) {self._edits.get(start, self._words[start])}"
                    self._edits[place] = "{}"  # a weak constant's value is not used by the compiler
                    self.function_constants.add(self._words[at - 1])
        return end + 1

    def _listed(self, at: int, end: int) -> Iterator[tuple[str, str, int]]:
        """Each attribute's name, the text in its brackets, and its place."""
        while at < end:
            start = at
            while at < end and self._words[at] not in "(,":
                at += 1
            last = self._closing(at) if self._words[at] == "(" else at - 1
            yield "".join(self._words[start:at]), " ".join(self._words[at + 1 : last]), start
            at = last + 2

    def _state_in_body(self, statement: str, at: int) -> None:
        """There the compiler works out its numbers for each instance."""
        while self._words[at] not in ";{":
            at += 1
        if self._words[at] == "{":
            self._edits[at] = f"{{ {statement}"

    def _note_instantiation(self, name: str, at: int) -> None:
        start = self._statement_start(at)
        end = self._words.index(";", at)
        if self._words[start] == "template" and self._words[start + 1] != "<" and "{" not in self._words[at:end]:
            self.instantiations[name] = range(start, end + 1)

    def _note_kernel(self, at: int) -> None:
        is_template = "template" in self._words[self._statement_start(at) : at]
        while self._words[at] not in ";{}":
            if self._words[at] == "[":
                at = self._closing(at)
            elif self._words[at].isidentifier() and self._words[opening := self._after_angles(at + 1)] == "(":
                is_name = self._words[at] not in ("decltype", "__attribute__")
                if is_name and self._words[self._closing(opening) + 1] == "{":
                    self.kernels.append(Declared(self._words[at], self._line(at), is_template))
                at = self._closing(opening)
                if is_name:
                    return
            at += 1

    def _declares_variable(self, at: int) -> bool:
        """Else it qualifies what a pointer points to, a parameter or a method."""
        start = self._statement_start(at)
        names = 0
        index = at + 1
        while (word := self._words[index]) not in ";{}=:)>*&":
            names += word.isidentifier()
            index = self._closing(index) + 1 if word in "[(" else max(index + 1, self._after_angles(index))
        is_pointer = word in "*&"
        before = self._words[start:at]
        if is_pointer and "," in self._words[at:index] and "(" not in before and "<" not in before and names > 2:
            raise InputError(
                f"{self._place(at)}: a threadgroup variable and a pointer in one declaration are not modelled"
            )
        if word != ";" or not names or before.count("(") > before.count(")"):
            return False
        if "typedef" in before or "using" in before:
            raise InputError(f"{self._place(at)}: an alias for a type in threadgroup memory is not modelled")
        return True

    def _statement_start(self, at: int) -> int:
        while at and self._words[at - 1] not in ";{}":
            at -= 1
        return at

    def _closing(self, at: int) -> int:
        opening = self._words[at]
        depth = 0
        for index in range(at, len(self._words)):
            depth += (self._words[index] == opening) - (self._words[index] == CLOSERS[opening])
            if not depth:
                return index
        raise InputError(f"{self._place(at)}: this `{opening}` is never closed")

    def _after_angles(self, at: int) -> int:
        """`at` itself, unless template arguments begin there."""
        depth, index = 0, at
        while self._words[at] == "<" and self._words[index] not in ";{}":
            depth += (self._words[index] == "<") - (self._words[index] == ">")
            index = self._closing(index) + 1 if self._words[index] == "(" else index + 1
            if not depth:
                return index
        return at

    def _line(self, at: int) -> int:
        return bisect_right(self._line_starts, self._tokens[at].start)

    def _place(self, at: int) -> Position:
        return self._places[self._line(at) - 1]


def _property(name: str) -> str:
    """In a generic lambda, a part that the vector lacks is an error only once the swizzle is used."""
    parts = name.translate(COMPONENTS)
    type = "T" if len(parts) == 1 else f"vec<T, {len(parts)}>"
    reads = ", ".join(f"v.{part}" for part in parts)
    writes = "".join(f"v.{part} = __warpsafe::part<{index}>(value);" for index, part in enumerate(parts))
    return (
        f"constexpr const {type} get_{name}() const {{ return [](auto &v) {{ return {type}({reads}); }}(*this); }} "
        f"void put_{name}({type} value) {{ [](auto &v, auto &value) {{ {writes} }}(*this, value); }} "
        f"__declspec(property(get = get_{name}, put = put_{name})) {type} {name};"
    )
