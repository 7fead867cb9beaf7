"""Whether a file in a folder is meant to hold a kernel, so that it is an error if the compiler finds none."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import read_file
from warpsafe.frontends import language_of
from warpsafe.frontends.source import bare_name

COMMENT = re.compile(rb'("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
PIXEL_SHADER = rb'\)\s*:\s*SV_Target|shader\s*\(\s*"(pixel|fragment)"'
WRITABLE_VIEW = rb"\b(RW|Append|Consume)(Byte|Structured|Buffer|Texture)"
STAGES_OF_GLSL = rb"local_size|gl_(Global|Local)Invocation|gl_FragCoord"  # `.glsl` does not say which stage it is
DEFINITIONS = {
    "opencl": rb"\b(__)?kernel\b[^;{]{0,10000}+\{",
    "cuda": rb"__global__[^;{]{0,10000}+\{",
    "glsl": rb"#\s*version",
    "hlsl": rb"(?is)numthreads|RasterizerOrdered|\A(?=.*(%s))(?=.*(%s))" % (PIXEL_SHADER, WRITABLE_VIEW),
    "wgsl": rb"(?s)@\s*compute|\A(?=.*@\s*fragment\s*(@|fn\b))(?=.*(read_write|texture_storage))",
}
MENTIONS = {
    "opencl": rb"\b(__)?kernel\b|KERNEL",
    "cuda": rb"__global__|<<<|[Ll]aunch\w*Kernel",
    "glsl": rb"local_size_",
    "hlsl": rb"(?i)numthreads",
}


def defines_entry_point(path: str, content: bytes) -> bool:
    """True also if the suffix gives no sign to look for."""
    if not (sign := DEFINITIONS.get(language_of(path))):
        return True
    code = COMMENT.sub(rb"\1 ", content)
    is_other_stage = Path(path).suffix.lower() == ".glsl" and not re.search(STAGES_OF_GLSL, code)
    return not is_other_stage and bool(re.search(sign, code))


def may_hide_entry_point(path: str, content: bytes, includes: Iterable[Path]) -> bool:
    """For a file that does not compile: whether a macro or an include might give it one."""
    sign = MENTIONS.get(language_of(path))
    return any(sign and re.search(sign, COMMENT.sub(b" ", text)) for text in _texts(content, includes))


def mentions(kernel: str, content: bytes, includes: Iterable[Path]) -> bool:
    return any(bare_name(kernel).encode(errors="replace") in text for text in _texts(content, includes))


def _texts(content: bytes, includes: Iterable[Path]) -> Iterator[bytes]:
    yield content
    with suppress(InputError):
        yield from map(read_file, includes)
