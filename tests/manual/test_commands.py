"""The commands of the README and the manual are valid, and print what is shown.

docs/contributing/architecture.md says how each kind of code block is tested.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from warpsafe.cli import main
from warpsafe.cli.nvcc import in_own_words
from warpsafe.cli.parser import build_parser

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"// (\w+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n", re.MULTILINE)
PAGES = {
    page.relative_to(ROOT).as_posix(): BLOCK.findall(page.read_text(encoding="utf-8").replace("\\\n", ""))
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
}


def pages_with(language):
    return [page for page, blocks in PAGES.items() if language in dict(blocks)]


def shows(shown, printed):
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("[...]"))
    return re.fullmatch(".*".join(pieces), " ".join(printed.split())) is not None


def test_only_the_marked_gaps_may_differ():
    assert shows("error: a\n[...]\n  on: [...]", "error: a\nnote\n on:   intel\n")
    assert not shows("error: a\n[...]", "error: b\nnote\n")
    assert not shows("error: a\n", "error: a\nerror: b\n")
    assert not shows("[...] b [...] a", "a b")


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_session_prints_what_is_shown(page, tmp_path, monkeypatch, capfd):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    status = None
    for language, text in PAGES[page]:
        if name := FILE_NAME.match(text):
            Path(name[1]).write_text(text, encoding="utf-8")
        if language != "console":
            continue
        before, *session = COMMAND.split(text)
        assert not before, "a console block must begin with a command"
        for command, shown in zip(session[::2], session[1::2], strict=True):
            if command == "echo $?":
                assert int(shown) == status
                continue
            program, *words = shlex.split(command)
            assert program == "warpsafe", "use an sh block for a command that is not run"
            status = main(words)
            output, errors = capfd.readouterr()
            assert shows(shown, output + errors), f"$ {command}\n{output}{errors}"


@pytest.mark.parametrize("page", pages_with("sh"))
def test_other_commands_have_valid_options_and_examples(page):
    script = "".join(text for language, text in PAGES[page] if language == "sh")
    for line in re.findall(r"(?m)^warpsafe (?!--)([^|\n]*)", script):
        command, *words = shlex.split(line, comments=True)
        build_parser().parse_args([command, *(in_own_words(words) if command in ("check", "fix") else words)])
    for example in re.findall(r"examples/[\w./]+", script):
        assert (ROOT / example).exists()
