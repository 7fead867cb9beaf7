import json
from pathlib import Path
from typing import NamedTuple

import pytest

from warpsafe.cli import main


class Output(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def root():
    return Path(__file__).parents[2]


@pytest.fixture
def command(capfd, monkeypatch, tmp_path):
    """Runs warpsafe in this process, in an empty folder. What its children print is caught too."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: Output(main(list(map(str, words))), *capfd.readouterr())
