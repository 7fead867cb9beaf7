import json
from pathlib import Path
from typing import NamedTuple

import pytest

from warpsafe.cli import main

ROOT = Path(__file__).parents[2]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]

    @property
    def findings(self):
        return [finding for result in self.results for finding in result["findings"]]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, from the repository's root."""
    monkeypatch.chdir(ROOT)

    def run(*words):
        status = main(list(map(str, words)))
        return Ran(status, *capsys.readouterr())

    return run
