import json
from typing import NamedTuple

import pytest

from warpsafe.cli import main


class Checked(NamedTuple):
    status: int
    results: list[dict]
    err: str

    def column(self, *keys):
        return [tuple(result[key] for key in keys) for result in self.results]


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Writes files, by name, to an empty folder, and checks that folder."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["check", ".", "--format", "json", *options])
        out, err = capsys.readouterr()
        return Checked(status, json.loads(out)["results"] if out else [], err)

    return run
