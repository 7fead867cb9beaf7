"""`warpsafe audit`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from warpsafe.audit.auditor import audit
from warpsafe.audit.findings import Result
from warpsafe.audit.text import format_text
from warpsafe.cli import BAD_INPUT
from warpsafe.cli.console import complain, show, wants_colour
from warpsafe.errors import InputError

SCHEMA = 1
ERRORS, INCONCLUSIVE = 1, 3
MAX_MIB = 64


def run(options: Namespace) -> int:
    results: list[Result] = []
    texts, problems = {}, []
    for path in dict.fromkeys(options.listings):
        try:
            texts[path] = _read(path)
            results += audit(path, texts[path])
        except InputError as error:
            problems.append(str(error))
    if results:
        is_json = options.format == "json"
        show(_to_json(results) if is_json else format_text(results, texts, colour=wants_colour(sys.stdout)))
    for problem in problems:
        complain(problem)
    if problems:
        return BAD_INPUT
    if any(result.verdict == "fail" or (options.strict and result.findings) for result in results):
        return ERRORS
    return INCONCLUSIVE if any(result.verdict == "inconclusive" for result in results) else 0


def _read(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            content = file.read((MAX_MIB << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_MIB << 20:
        raise InputError(f"{path} is larger than {MAX_MIB} MiB; audit one kernel of it")
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text; disassemble a code object first, with `llvm-objdump -d`")
    return content.decode("utf-8-sig", errors="replace")


def _to_json(results: list[Result]) -> str:
    entries = [{key: value for key, value in asdict(each).items() if value is not None} for each in results]
    return json.dumps({"schema": SCHEMA, "results": entries}, indent=2)
