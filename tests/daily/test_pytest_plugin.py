import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

KERNELS = """\
// warpsafe: groups=2 group-size=32 data=int[64]:iota expect='data[63] == 126'
// warpsafe: groups=1 group-size=32 data=int[32]:iota expect='data[31] == 0'
kernel void twice(global int *data) { data[get_global_id(0)] *= 2; }

kernel void racy(global int *total) { *total += get_global_id(0); }
kernel void tickets(global int *next, global int *mine) { mine[get_global_id(0)] = atomic_inc(next); }
kernel void mark(global int *found) { *found = 1; }
"""
TESTS = """
import numpy as np, pytest, warpsafe
LAUNCH = dict(groups=2, group_size=32, isolated=True)

def test_outputs(run_kernel):
    data = np.arange(64, dtype=np.int32).reshape(8, 8)
    assert (run_kernel("k.cl", kernel="twice", args={"data": data}, **LAUNCH)["data"] == 2 * data).all()

def test_source_text(run_kernel):
    out = run_kernel("kernel void k(global float *x) { x[3 * get_global_id(0)] = 0.5f; }", **LAUNCH)
    assert out["x"].sum() == 32

def test_racy(run_kernel):
    run_kernel("k.cl", kernel="racy", **LAUNCH)

def test_variants(run_kernel):
    out = run_kernel("k.cl", kernel="tickets", **LAUNCH)
    assert out["next"][0] == 64 and len(out.variants("mine")) > 1
    assert all(sorted(each) == list(range(64)) for each in out.variants("mine"))

def test_unsettled(run_kernel):
    run_kernel("k.cl", kernel="tickets", **LAUNCH)["mine"]

def test_warning(run_kernel):
    with pytest.warns(warpsafe.testing.KernelWarning, match="same-value"):
        run_kernel("k.cl", kernel="mark", **LAUNCH)

def test_misuse(run_kernel):
    with pytest.raises(warpsafe.InputError, match="several"):
        run_kernel("k.cl", **LAUNCH)
    with pytest.raises(warpsafe.InputError, match="needs groups"):
        run_kernel("k.cl", kernel="twice", isolated=True)
"""


def failures(folder, monkeypatch, *options):
    """Each test's name, with the text of its failure."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    words = [sys.executable, "-m", "pytest", "-p", "warpsafe.testing", "--junitxml", "out.xml", *options]
    subprocess.run(words, cwd=folder, capture_output=True, timeout=120, check=False)
    cases = ElementTree.parse(Path(folder, "out.xml")).iter("testcase")
    return {case.get("name"): "".join(case.itertext()) for case in cases}


def test_a_project_gets_its_fixture_and_its_stored_launches(tmp_path, monkeypatch):
    (folder := tmp_path / "my tests").mkdir()
    (folder / "k.cl").write_text(KERNELS)
    (folder / "no_launch.cl").write_text("this is not even compiled")
    (folder / "test_k.py").write_text(TESTS)
    found = failures(tmp_path, monkeypatch, "--warpsafe-target", "amd-gcn")
    assert "data-race" in found.pop("test_racy")
    assert "`mine` depends on the schedule" in found.pop("test_unsettled")
    wrong = found.pop("launch[2]")
    assert "`data[31] == 0` is false" in wrong
    assert "amd-gcn" in wrong
    assert "intel" not in wrong
    passing = ["launch[1]", "test_outputs", "test_source_text", "test_variants", "test_warning", "test_misuse"]
    assert found == dict.fromkeys(passing, "")


def test_a_bad_comment_is_named_and_collection_can_be_turned_off(tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text("// warpsafe: groups=many\nkernel void k() {}")
    (text,) = failures(tmp_path, monkeypatch).values()
    assert "`groups` takes whole numbers" in text
    assert "Traceback" not in text
    assert failures(tmp_path, monkeypatch, "-o", "warpsafe_collect=false") == {}


def test_zero_schedules_are_refused(tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text("// warpsafe: groups=1\nkernel void k() {}")
    (text,) = failures(tmp_path, monkeypatch, "--warpsafe-schedules", "0").values()
    assert "--schedules is a whole number from 1" in text
