"""What a target's compilers accept, and what a front end makes of a source for them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.inputs import InputTrail
from warpsafe.frontends.source import PartlyReadError, Source
from warpsafe.include import FOLDER
from warpsafe.ir import Kernel

COMMENT_OR_STRING = re.compile(rb'"(?:\\.|[^"\\\n])*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
FIRST_ERROR = re.compile(r"^(.*?:\d+):\d+: (?:fatal )?error: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Compiler:
    """One driver's, for one language."""

    versions: tuple[str, ...]  # of OpenCL C, or CUDA's architectures; the first that compiles the source is taken
    extensions: tuple[str, ...] = ()  # the macros that it defines; `*` stands for the rest of a name


Compilers = tuple[Compiler, ...]  # a target's, its maker's first; with none, the language's usual ones are taken


class Reading(NamedTuple):
    settings: str  # under which it was compiled, as in "OpenCL C 1.2"; empty if the language has no choice
    result: list[Kernel] | InputError


Reader = Callable[[Compilers], Reading]  # of one source; it compiles no code twice


def attempt(read: Callable[[], list[Kernel]]) -> list[Kernel] | InputError:
    try:
        return read()
    except InputError as error:
        return error


def kernels_in(result: list[Kernel] | InputError) -> list[Kernel]:
    if isinstance(result, InputError):
        return result.kernels if isinstance(result, PartlyReadError) else []
    return result


def for_every_target(read: Callable[[Source], list[Kernel]], source: Source) -> Reader:
    """The reader of a language whose code is the same on all of them."""
    reading = Reading("", attempt(lambda: read(source)))
    return lambda _: reading


def first_error(diagnostics: str) -> str:
    """With its file and line."""
    found = FIRST_ERROR.search(diagnostics)
    return f"{found[1]}: {found[2]}" if found else diagnostics.strip().splitlines()[-1]


class OwnCode:
    """The text that may test a compiler's macros: the source, its macros, its includes and the primitives."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._files: set[Path] = set()  # all that were read when it last looked
        self._pending = [source.content, *(each.encode(errors="replace") for each in source.defines)]

    def unseen(self) -> Iterator[bytes]:
        """What earlier calls did not give, without comments and strings. Each compilation may find more includes."""
        trail = self._source.inputs.trail
        texts = self._pending
        self._pending = []
        fresh = InputTrail(dict.fromkeys(trail.read.keys() - self._files), libraries=trail.libraries)
        self._files.update(fresh.read)
        primitives = (file for file in fresh.read if str(file).startswith(str(FOLDER)))
        for file in {*fresh.own_files(), *primitives}:
            with suppress(InputError):
                texts.append(read_file(file))
        return (COMMENT_OR_STRING.sub(b" ", text.replace(b"\\\n", b"")) for text in texts)
