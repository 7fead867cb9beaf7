import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import warpsafe
from warpsafe.cli.parser import build_parser

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "warpsafe"]
SPIN_LOCK = ROOT / "examples/mistakes/spin_lock.cl"
CURE = ROOT / "examples/cures/spin_lock.cl"
LONG_LOOP = "kernel void k(global ulong *x) { for (ulong i = 0; i < 1ul << 60; i++) *x = *x * 3 + i; }"
ONE_LANE = ["--groups", "1", "--group-size", "1"]


def test_the_readme_shows_what_its_example_prints(cli):
    session = re.search(r"```console\n\$ warpsafe (.*?)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    ran = cli(*shlex.split(session[1]))
    assert ran.status == 1
    for passage in session[2].split("[...]\n"):
        assert passage in ran.out


def test_the_manual_lists_every_option(capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["check", "--help"])
    options = set(re.findall(r"(?m)^  (--?[A-Za-z-]+)", capsys.readouterr().out)) - {"-h"}
    assert options == set(
        re.findall(r"(?m)(?:^\| |`, )`(-[A-Za-z-]+)", (ROOT / "docs/reference/command-line.md").read_text())
    )


def test_version():
    assert subprocess.check_output([*COMMAND, "--version"], text=True) == f"warpsafe {warpsafe.__version__}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--groups 2x2", "such as 64 or 8,8"),
        ("--groups 0 --group-size 1", "at least 1"),
        ("--groups 1", "--group-size"),
        ("--groups 1000000 --group-size 1024", "the limit is"),
        ("--arg n", "NAME=VALUE"),
        ("--arg totl=1", "did you mean `total`"),
        ("--arg n=1 --arg n=2", "given twice"),
        ("--arg total=int[99999999999]", "too large"),
        ("--expect 'nothing == 1'", "nothing"),
        ("--kernel add", "add_up"),
        ("--target gtx", "unknown target"),
        ("--subgroup-size 48", "power of two"),
        ("--schedules 0", "--schedules"),
        ("--resident -1", "--resident"),
        ("--replay nonsense", "token"),
        ("--thorough", "unrecognized"),
    ],
)
def test_a_bad_option_is_named(cli, words, message):
    ran = cli("check", CURE, *shlex.split(words))
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.cl", None, "No such file"),
        ("typo.cl", b"kernel void k() {\n  oops;\n}", "typo.cl:2"),
        ("snippet.cl", b"int twice(int x) { return 2 * x; }", "kernel"),
        ("empty.comp", b"", "empty.comp"),
        ("damaged.spv", b"\x03\x02\x23\x07abc", "damaged.spv"),
        ("notes.txt", b"hello", "--language"),
        ("\x1b[2J.cl", None, "\\x1b[2J.cl"),
    ],
)
def test_a_bad_file_is_named(cli, tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    ran = cli("check", tmp_path / name)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
    assert "Traceback" not in ran.err


def test_running_out_of_memory_is_bad_input(cli, monkeypatch):
    monkeypatch.setattr("warpsafe.job.bind", lambda *_: bytearray(1 << 60))
    ran = cli("check", CURE, *ONE_LANE)
    assert ran.status == 2
    assert "out of memory; check a smaller launch" in ran.err


def test_a_spent_budget_is_no_hang(cli, tmp_path):
    (tmp_path / "long.cl").write_text(LONG_LOOP)
    ran = cli("check", tmp_path / "long.cl", *ONE_LANE, "--budget", "10000")
    assert ran.status == 3
    assert re.search("inconclusive on: +all 10 targets .*--budget allows more", " ".join(ran.out.split()))
    assert "hang" not in ran.out.replace(str(tmp_path), "")


def test_an_unsupported_target_fails_only_when_named(cli):
    words = ["check", CURE, "--groups", "1", "--group-size", "512"]
    assert cli(*words).status == 0
    ran = cli(*words, "--target", "Cayman")
    assert ran.status == 1
    assert re.search("cannot run on: +amd-terascale .*256", ran.out)


@pytest.mark.parametrize(
    ("name", "writer", "reader"),
    [
        (
            "a.wgsl",
            "@group(0) @binding(0) var<storage, read_write> n: atomic<u32>; @fragment fn main() { atomicAdd(&n, 1u); }",
            "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }",
        ),
        (
            "a.hlsl",
            "RWStructuredBuffer<uint> n; float4 main() : SV_Target { InterlockedAdd(n[0], 1); return 1; }",
            "float4 main() : SV_Target { return 1; }",
        ),
        (
            "b.hlsl",
            'RWStructuredBuffer<uint> n; [shader("pixel")] void main() { InterlockedAdd(n[0], 1); }',
            "RWStructuredBuffer<uint> n; struct Colours { float4 albedo : SV_Target0; };",
        ),
    ],
)
def test_a_folders_fragment_shaders_are_checked_if_they_can_write(cli, tmp_path, name, writer, reader):
    (tmp_path / name).write_text(writer)
    (tmp_path / f"plain-{name}").write_text(reader)
    ran = cli("check", tmp_path, "--target", "intel", "--format", "json")
    assert (ran.status, [result["file"] for result in ran.results]) == (0, [str(tmp_path / name)])


def test_a_folder_is_checked_past_its_bad_files(cli, tmp_path):
    assert "holds no kernel files" in cli("check", tmp_path).err
    for folder in ("sub", ".hidden"):
        (tmp_path / folder).mkdir()
        shutil.copy(SPIN_LOCK, tmp_path / folder)
    (tmp_path / "common.glsl").write_text("float half_of(float x) { return x / 2; }")
    ran = cli("check", tmp_path, "--target", "intel", "--format", "json")
    assert (ran.status, [result["file"] for result in ran.results]) == (1, [str(tmp_path / "sub/spin_lock.cl")])
    assert "skipped" in ran.err
    (tmp_path / "broken.cl").write_text("kernel void")
    ran = cli("check", tmp_path, "--target", "intel", "--format", "json")
    assert (ran.status, len(ran.results)) == (2, 1)
    assert "broken.cl:1" in ran.err


def test_the_printed_replay_command_works_in_a_shell(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my headers").mkdir()
    Path("my headers/lock.h").write_text(SPIN_LOCK.read_text().replace("!= 0", "!= FREE"))
    Path("-it's $x.txt").write_text('#include "lock.h"\n')
    Path("board.toml").write_text(
        re.search(r"```toml\n(.*?)```", (ROOT / "docs/reference/targets.md").read_text(), re.DOTALL)[1]
    )
    options = "--language opencl -I 'my headers' -D 'FREE=(1 - 1)' --target board.toml --groups 2 --group-size 8"
    first = cli("check", *shlex.split(options), "--arg=lock=int[1]", "--expect=-total[0]<1", "--", "-it's $x.txt")
    command = re.search("replay: warpsafe (.*)", first.out)[1]
    again = subprocess.run(f"{shlex.join(COMMAND)} {command}", shell=True, capture_output=True, text=True)
    assert (again.returncode, again.stderr) == (1, "")
    assert again.stdout.splitlines()[0] == first.out.splitlines()[0]
    assert "hangs on: board" in again.stdout


def test_a_token_alone_replays_a_guessed_launch(cli):
    finding = cli("check", SPIN_LOCK, "--target", "apple", "--format", "json").findings[0]
    (result,) = cli("check", SPIN_LOCK, "--replay", finding["replay"], "--format", "json").results
    assert (result["target"], result["findings"][0]["cause"]) == ("apple", finding["cause"])


def test_a_file_as_windows_saves_it_gives_the_same_report(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lock.cl").write_bytes(SPIN_LOCK.read_bytes())
    clean = cli("check", "lock.cl", "--target", "intel")
    Path("lock.cl").write_bytes(b"\xef\xbb\xbf// caf\xe9" + SPIN_LOCK.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("check", "lock.cl", "--target", "intel") == clean


def test_an_ascii_terminal_and_a_closed_pipe_keep_the_exit_status(tmp_path):
    path = shutil.copy(SPIN_LOCK, tmp_path / "verrou é.cl")
    words = [*COMMAND, "check", path, "--target", "intel"]
    ran = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (ran.returncode, ran.stderr) == (1, b"")
    assert b"verrou \\xe9.cl" in ran.stdout
    assert b"\x1b" not in ran.stdout
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (1, b"")


def test_a_long_run_shows_progress_and_stops_on_ctrl_c(tmp_path):
    (tmp_path / "[red]long.cl").write_text(LONG_LOOP)
    words = [*COMMAND, "check", tmp_path / "[red]long.cl", *ONE_LANE, "--budget", str(1 << 60)]
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"% 00:01" not in shown:  # the bar's own clock, so it is drawn while the core runs
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert process.stdout.read() == b""
    shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert b"[red]long.cl" in shown
    assert b"Traceback" not in shown
    assert shown.endswith(b" \r")  # the bar is wiped out
