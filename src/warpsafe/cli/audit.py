"""`warpsafe audit`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from warpsafe.audit.auditor import audit
from warpsafe.audit.findings import AuditResult
from warpsafe.audit.text import format_text
from warpsafe.cli import BAD_INPUT
from warpsafe.cli.console import complain, show, wants_colour
from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file
from warpsafe.report.model import InputProblem, listed

SCHEMA = 1
ERRORS, INCONCLUSIVE = 1, 3


def run(options: Namespace) -> int:
    results: list[AuditResult] = []
    texts = {}
    problems = []
    for path in dict.fromkeys(options.listings):
        try:
            texts[path] = _read(path)
            results += audit(path, texts[path])
        except InputError as error:
            problems.append(InputProblem(path, str(error)))
    if options.format == "json":
        show(_to_json(results, problems))
    elif results:
        show(format_text(results, texts, colour=wants_colour(sys.stdout)))
    for problem in problems:
        complain(problem.message)
    if problems:
        return BAD_INPUT
    if any(result.verdict == "fail" or (options.strict and result.findings) for result in results):
        return ERRORS
    return INCONCLUSIVE if any(result.verdict == "inconclusive" for result in results) else 0


def _read(path: str) -> str:
    content = read_file(path)
    if b"\0" in content:
        raise InputError(f"{path} is not UTF-8 text; disassemble a code object first, with `llvm-objdump -d`")
    return decoded(content)


def _to_json(results: list[AuditResult], problems: list[InputProblem]) -> str:
    entries = [{key: value for key, value in asdict(each).items() if value is not None} for each in results]
    return json.dumps({"schema": SCHEMA, "results": entries, **listed(problems)}, indent=2)
