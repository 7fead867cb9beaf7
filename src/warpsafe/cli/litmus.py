"""`warpsafe litmus`."""

import json
from argparse import Namespace

from warpsafe.cli import BAD_INPUT
from warpsafe.cli.console import complain, show
from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_utf8
from warpsafe.litmus import Answers, ModelName, answer
from warpsafe.report.model import InputProblem, listed
from warpsafe.report.terminal import Pen

SCHEMA = 1
INCONCLUSIVE = 3
MAX_KIB = 64


def run(options: Namespace) -> int:
    results: dict[str, Answers] = {}
    problems = []
    for path in dict.fromkeys(options.files):
        try:
            results[path] = answer(path, _read(path), ModelName(options.model))
        except InputError as error:
            problems.append(InputProblem(path, str(error)))
    if options.format == "json":
        show(_to_json(results, problems))
    elif results:
        show("\n".join(map(_line, results.items())))
    for problem in problems:
        complain(problem.message)
    if problems:
        return BAD_INPUT
    return INCONCLUSIVE if any(each.open for each in results.values()) else 0


def _read(path: str) -> str:
    content = read_file(path)
    if len(content) > MAX_KIB << 10:
        raise InputError(f"{path} is larger than {MAX_KIB} KiB, the limit for a litmus test")
    require_utf8(path, content)
    return decoded(content)


def _line(result: tuple[str, Answers]) -> str:
    path, answers = result
    causes = {
        question: f" (not so by the axioms: {', '.join(rules)})" for question, rules in answers.differences.items()
    }
    parts = [
        f"{question} {'yes' if holds else 'no'}{causes.get(question, '')}" for question, holds in answers.known.items()
    ]
    parts += [f"{question} undecided ({reason})" for question, reason in answers.open.items()]
    return Pen(False)(f"{path}: {', '.join(parts)}")


def _to_json(results: dict[str, Answers], problems: list[InputProblem]) -> str:
    entries = [
        {"file": path, "answers": each.known, "undecided": each.open, "differences": each.differences}
        for path, each in results.items()
    ]
    return json.dumps({"schema": SCHEMA, "results": entries, **listed(problems)}, indent=2)
