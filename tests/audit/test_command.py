"""`warpsafe audit`, as users run it."""

import json
import subprocess
import sys

import pytest
from audit.test_reading import SPIN

from warpsafe.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        (tmp_path / "my listing.isa").write_bytes(text.encode())
        return main(["audit", "my listing.isa", *options]), *capsys.readouterr()

    return run


def test_json_has_the_shape_of_checks(run):
    status, output, _ = run("\ufeff" + SPIN.replace("\n", "\r\n"), "--format", "json")
    report = json.loads(output)
    (result,) = report["results"]
    (finding,) = result["findings"]
    assert (status, report["schema"]) == (1, 1)
    assert (result["file"], result["target"], result["verdict"]) == ("my listing.isa", "amd-gcn", "fail")
    assert (finding["kind"], finding["cause"], finding["severity"]) == ("stale-spin", "cached-load", "error")
    assert [(at["file"], at["line"]) for at in finding["locations"]] == [("my listing.isa", 3), ("my listing.isa", 6)]
    assert "atomic_or(p, 0)" in finding["fix"]


def test_text_shows_the_line_and_a_way_round(run):
    _, output, _ = run(SPIN.replace("; <-", "; \x1b[2J"))
    assert output.startswith("error[stale-spin: cached-load]: ")
    assert "--> my listing.isa:3\n" in output
    assert "3 |   buffer_load_dword  v4" in output
    assert "= help: read the word with an atomic" in output
    assert output.endswith("my listing.isa: excerpt at line 1: 1 error (1 loop, amd-gcn)\n")
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        (SPIN.replace("offen", "offen glc"), [], 0),
        (f"s_endpgm\n{SPIN}", [], 0),
        (f"s_endpgm\n{SPIN}", ["--strict"], 1),
        (SPIN.replace("v_cmp_ne", "v_frob"), [], 2),
        ("\x7fELF\0", [], 2),
        (SPIN.replace("label_0001:", ""), [], 3),
    ],
    ids=["clean", "warning", "strict", "unknown opcode", "binary", "inconclusive"],
)
def test_exit_status(run, text, options, status):
    actual, _, complaint = run(text, *options)
    assert actual == status
    assert ("my listing.isa" in complaint) == (status == 2)


def test_a_bad_file_does_not_hide_the_findings_of_another(run):
    status, output, complaint = run(SPIN, "absent.s")
    assert status == 2
    assert "stale-spin" in output
    assert "cannot read absent.s" in complaint


def test_it_loads_neither_the_engine_nor_numpy():
    code = "import sys, warpsafe.cli.audit; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "warpsafe.audit" in modules
    assert not [name for name in modules if name.startswith(("numpy", "warpsafe.engine"))]
