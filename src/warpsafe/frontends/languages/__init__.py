"""One record for each language. To add a language, write its front end and its record, and list the record here."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath

from warpsafe.frontends.languages.cuda import CUDA
from warpsafe.frontends.languages.glsl import GLSL, SPIRV
from warpsafe.frontends.languages.hip import HIP
from warpsafe.frontends.languages.hlsl import HLSL
from warpsafe.frontends.languages.metal import METAL
from warpsafe.frontends.languages.opencl import OPENCL
from warpsafe.frontends.languages.ptx import PTX
from warpsafe.frontends.languages.record import LanguageRecord, LanguageRules
from warpsafe.frontends.languages.wgsl import WGSL
from warpsafe.ir import Language

RECORDS = {record.name: record for record in (OPENCL, METAL, HIP, CUDA, GLSL, HLSL, WGSL, SPIRV, PTX)}
SUFFIXES = {suffix: record for record in RECORDS.values() for suffix in record.suffixes}
COMMENT_OR_STRING = re.compile(
    rb'(include[ \t]*"[^"\n]*")|R"(\w*)\(.*?(?:\)\2"|\Z)|"(?:\\.|[^"\\\n])*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL
)
DIRECTIVE = re.compile(rb"\s*#\s*(if|endif|define)")


def record_of(language: Language) -> LanguageRecord:
    return RECORDS[language]


def rules_of(language: Language) -> LanguageRules:
    return RECORDS[language].rules


@lru_cache(maxsize=4)  # it is asked again for each launch
def record_for_file(path: str, content: bytes = b"") -> LanguageRecord | None:
    """By its suffix, unless the `content` shows nothing of that language and is plainly in another."""
    named = SUFFIXES.get(PurePath(path).suffix.lower())
    if not (named and named.is_text and content):
        return named
    code = COMMENT_OR_STRING.sub(rb"\1 ", content)
    shown = record_for_code(b"".join(_unconditional(code)))
    if not shown or shown.language is named.language:
        return named
    if shown.signs.definition == named.signs.definition:  # of two dialects, the first has signs of its own
        return next(record for record in RECORDS.values() if record is named or record is shown)
    return named if re.search(named.signs.language, code) or not shown.is_text else shown


def record_for_code(code: bytes) -> LanguageRecord | None:
    """`code` has no comments."""
    in_order = sorted(RECORDS.values(), key=lambda record: (record.is_text, record is OPENCL))
    return next((record for record in in_order if re.search(record.signs.language, code)), None)


def _unconditional(code: bytes) -> Iterator[bytes]:
    """Code for several languages names the others under #if, or in a macro."""
    depth = 0
    for line in code.replace(b"\\\n", b"").splitlines(keepends=True):
        found = DIRECTIVE.match(line)
        directive = found[1] if found else b""
        depth += {b"if": 1, b"endif": -1}.get(directive, 0)
        if not (depth or directive):
            yield line
