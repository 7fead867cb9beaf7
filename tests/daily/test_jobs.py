import multiprocessing
import os
import shutil
import signal
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from warpsafe.cli.progress import ProgressBar
from warpsafe.cli.workers import Work, drain, processes
from warpsafe.engine.machine import Machine

SHADER = """
kernel void shift(global int *a) { a[get_global_id(0)] = a[get_global_id(0) + STEP]; }
#if STEP
kernel void unlaunched(global int *a) { a[0] = STEP; }
#endif
"""
PROJECT = """
format = 1
targets = ["amd-gcn", "nvidia-volta", "cpu"]
[[launch]]
file = "shift.cl"
kernel = "shift"
groups = 2
group_size = 8
permutations = [["STEP=0"], ["STEP=1"], ["STEP=2"]]
"""
REPORT = ("--format", "json")


@pytest.fixture
def alone(command, root):
    Path("shift.cl").write_text(SHADER)
    Path("warpsafe.toml").write_text(PROJECT)
    Path("broken.cl").write_text("kernel void k() { nonsense }")
    for name in ("spin_lock.cl", "missing_barrier.cl", "missing_fence.cl"):
        shutil.copy(root / "examples/mistakes" / name, name)
    output = command("check", ".", *REPORT)
    kernels = [(each["kernel"], *each["defines"]) for each in output.json["results"][::3] if each["file"] == "shift.cl"]
    assert kernels == [("shift", "STEP=0"), ("shift", "STEP=1"), ("shift", "STEP=2"), ("unlaunched", "STEP=1")]
    return output


def after_the_first_file(monkeypatch, action):
    pending = [action]
    monkeypatch.setattr(ProgressBar, "start_file", lambda *_: pending and pending.pop()())
    return pending


def test_two_cores_give_the_same_report_though_one_is_lost(command, alone, monkeypatch):
    assert command("check", ".", *REPORT, "--jobs", 2, "--no-cache") == alone
    others = set(multiprocessing.active_children())
    pending = after_the_first_file(monkeypatch, lambda: (set(multiprocessing.active_children()) - others).pop().kill())
    assert command("check", ".", *REPORT, "--jobs", 2, "--no-cache") == alone
    assert not pending


LAST_LANE_OVERRUNS = """
kernel void last(global int *out) {
    int sum = 0;
    for (int i = 0; i < 64; i++) sum = sum * 3 + i;
    out[get_global_id(0) + 1] = sum;
}
"""


def test_one_large_launch_goes_to_threads_and_gives_the_same_report(command, monkeypatch):
    Path("last.cl").write_text(LAST_LANE_OVERRUNS)
    words = ("check", "last.cl", "--groups", 1024, "--group-size", 256, "--arg", "out=int[262144]", "--schedules", 1)
    alone = command(*words, *REPORT)
    (finding,) = alone.json["results"][0]["findings"]
    assert finding["kind"] == "out-of-bounds"
    assert ":256." in finding["replay"]  # the widest row, which is no GPU's subgroup size
    assert command(*words, "--replay", finding["replay"]).status == 1

    # The workers run in this process, where their machines can be seen.
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    ranges, confine = [], Machine.confine
    monkeypatch.setattr(Machine, "confine", lambda machine, groups: confine(machine, groups) or ranges.append(groups))
    assert command(*words, *REPORT, "--jobs", 2) == alone
    assert ranges[0].stop == ranges[1].start
    assert ranges[1].stop == 1024


def test_a_cluster_gives_the_same_report_though_a_worker_is_lost(command, alone, monkeypatch):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        pending = after_the_first_file(monkeypatch, cluster.workers[0].process.process._process.kill)
        assert command("check", ".", *REPORT, "--no-cache", "--cluster", cluster.scheduler_address)[:2] == alone[:2]
    assert not pending


@pytest.mark.parametrize(
    "words",
    [
        ["mistakes/spin_lock.cl", "--groups", "2", "--group-size", "64"],
        ["mistakes/blur_in_place.cl", "--groups", "2", "--group-size", "64"],  # its buffer grows
        ["mistakes/stale_spin.cl", "--groups", "2", "--group-size", "64", "--budget", "50", "--isolated"],
        ["mistakes/missing_barrier.cl"],
    ],
)
def test_the_targets_of_one_kernel_are_divided(command, root, words):
    words = ["check", root / "examples" / words[0], *words[1:], *REPORT]
    output = command(*words)
    assert len(output.json["results"]) == 10
    assert command(*words, "--jobs", 2) == output


def test_work_that_kills_its_worker_costs_no_other_result():
    results = {}
    runs = [partial(abs, -1), partial(os._exit, 1), partial(abs, -2), partial(abs, -3)]
    keep = results.__setitem__
    with processes(2) as workers:
        drain(workers, deque(Work(run, partial(keep, n), partial(keep, n, "lost")) for n, run in enumerate(runs)))
    assert results == {0: 1, 1: "lost", 2: 2, 3: 3}


def test_a_stuck_worker_does_not_outlive_the_work():
    others = set(multiprocessing.active_children())
    with processes(1) as workers:
        executor = workers.start()
        assert executor.submit(abs, -1).result() == 1
        (worker,) = set(multiprocessing.active_children()) - others
        os.kill(worker.pid, signal.SIGSTOP)
    assert worker.exitcode == -signal.SIGKILL


def test_a_bad_cluster_address_is_named(command, root):
    output = command("check", root / "examples/cures/spin_lock.cl", "--cluster", "nonsense://")
    assert output.status == 2
    assert "cannot reach a Dask scheduler at nonsense://" in output.err
