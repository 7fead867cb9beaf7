"""Source -> a real compiler -> a reader -> IR. `languages` has the record that leads to each front end."""

from collections.abc import Mapping
from dataclasses import replace

from warpsafe.errors import InputError
from warpsafe.files import require_utf8
from warpsafe.frontends.builds import Builds
from warpsafe.frontends.compilers import Compilers
from warpsafe.frontends.languages import RECORDS, SUFFIXES, record_for_file
from warpsafe.frontends.languages.record import LanguageRecord
from warpsafe.frontends.source import Source, macro
from warpsafe.include import FOLDER
from warpsafe.ir import Kernel


def choose_language(file: str, name: str | None, content: bytes = b"") -> LanguageRecord:
    """By its name, or else by the file's suffix and content."""
    record = RECORDS.get(name) if name else record_for_file(file, content)
    if record:
        return record
    if name:
        raise InputError(f"unknown language {name!r}; the languages are {', '.join(RECORDS)}")
    *others, last = (record.title for record in RECORDS.values())
    raise InputError(
        f"{file}: warpsafe reads {', '.join(others)} and {last} ({', '.join(SUFFIXES)}); "
        "if this file is one of them, say which with --language"
    )


def read_builds(source: Source, language: str | None, targets: Mapping[str, Compilers]) -> Builds:
    record = choose_language(source.name, language, source.content)
    if record.is_text:
        require_utf8(source.name, source.content)
    for define in source.defines:
        macro(define)
    return Builds(record.reader(replace(source, include_dirs=(*source.include_dirs, FOLDER))), targets)


def read_kernels(source: Source, language: str | None = None) -> list[Kernel]:
    """The entry points, as the language's usual compilers give them: at least one, or an InputError that says why."""
    return read_builds(source, language, {"": ()}).kernels()
