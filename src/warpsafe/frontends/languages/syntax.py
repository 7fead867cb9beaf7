"""How a language spells what `warpsafe fix` reads and writes. An empty spelling means that it has no such thing."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Respelling = tuple[str, ...]  # a pattern, then what takes the place of each of its groups
Builtin = Literal["lane", "group_size", "subgroup_size", "subgroup_count"]

C_DECLARATION = "{type} {name}"
BRACKETS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"  # three deep
OPERATIONS = {"+": "Add", "&": "And", "|": "Or", "^": "Xor", "max": "Max", "min": "Min"}
LOWER_CASE_OPERATIONS = {"-": "sub", **{operator: name.lower() for operator, name in OPERATIONS.items()}}


def qualifiers(words: str) -> Respelling:
    """C++ takes `volatile` wherever another language takes a qualifier of its own."""
    return rf"(?<![\w.:])({'|'.join(words.split())})\b(?=\s+[A-Za-z_]|\s*[*&]\s*[\w)])", "volatile"


class Atomics(NamedTuple):
    """Calls on one {word} of memory. They give the old value, or leave it in {old} if they mention that."""

    word: str  # from its {place}, or from its {address}, {type} and {space}
    volatile_word: str
    operations: Mapping[str, str]  # the name of each, by its operator
    update: str  # with an {operation} and a {value}
    load: str
    store: str
    swap: str  # to {value}, if it is {expected}; it never fails for no reason
    adds_floats: bool
    float_extension: str  # that adding floats needs
    has_own_types: bool  # a word is declared atomic, and every access to it is then a call


class Syntax(NamedTuple):
    as_cpp: tuple[Respelling, ...]  # enough for C++'s grammar to read a source
    declaration: str  # of {name}, which has {type}
    needs_braces: bool  # around a branch of one statement
    atomics: Atomics
    bit_casts: Mapping[str, tuple[str, str, str]]  # by float type: an integer type, and the calls to it and back
    has_volatile_locals: bool
    builtins: Mapping[Builtin, str]
    parameters: Mapping[Builtin, str]  # patterns for the name of a parameter that holds one
    vote: str  # whether any lane of the subgroup has a condition
    mask: tuple[str, str]  # the type of a subgroup operation's mask, and the mask of all lanes
    is_helper: str  # a fragment that only serves derivatives
    group_fence: str  # for global memory
    subgroup_barrier_takes_flags: bool  # those of the workgroup's barrier
    before_barrier: Literal[
        "fence", "barrier", ""
    ]  # which call of a `MemoryWording` adds its space to the next barrier
    has_interlock_calls: bool

    @property
    def types_follow_names(self) -> bool:
        return self.declaration.endswith("{type}")
