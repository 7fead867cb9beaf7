"""Whether a file in a folder is meant to hold a kernel, so that it is an error if the compiler finds none."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends.languages import RECORDS, record_for_file
from warpsafe.frontends.languages.glsl import GLSL
from warpsafe.frontends.source import bare_name

COMMENT = re.compile(rb'("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
STAGES_OF_GLSL = rb"local_size|gl_(Global|Local)Invocation|gl_FragCoord"  # `.glsl` does not say which stage it is


def defines_entry_point(path: str, content: bytes, language: str | None = None) -> bool:
    """True also if the suffix gives no sign to look for."""
    record = RECORDS.get(language) if language else record_for_file(path, content)
    if not (sign := record and record.signs.definition):
        return True
    code = COMMENT.sub(rb"\1 ", content)
    is_other_stage = record is GLSL and Path(path).suffix.lower() == ".glsl" and not re.search(STAGES_OF_GLSL, code)
    return not is_other_stage and bool(re.search(sign, code))


def may_hide_entry_point(path: str, content: bytes, includes: Iterable[Path]) -> bool:
    """For a file that does not compile: whether a macro or an include might give it one."""
    sign = (record_for_file(path, content) or RECORDS["cuda"]).signs.mention  # a build may compile any file as CUDA
    return any(sign and re.search(sign, COMMENT.sub(b" ", text)) for text in _texts(content, includes))


def mentions(kernel: str, content: bytes, includes: Iterable[Path]) -> bool:
    return any(bare_name(kernel).encode(errors="replace") in text for text in _texts(content, includes))


def _texts(content: bytes, includes: Iterable[Path]) -> Iterator[bytes]:
    yield content
    with suppress(InputError):
        yield from map(read_file, includes)
