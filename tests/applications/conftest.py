import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "examples/applications"
sys.path += [str(each) for each in FOLDER.iterdir() if each.is_dir()]


@pytest.fixture(scope="session")
def queue():
    cl = pytest.importorskip("pyopencl")
    try:
        (pocl,) = (each for each in cl.get_platforms() if "Portable Computing Language" in each.name)
    except (ValueError, cl.Error):
        pytest.skip("PoCL is not installed")
    return cl.CommandQueue(cl.Context(pocl.get_devices()[:1]))


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs an application's main function on the test's own OpenCL queue, and gives what it printed."""

    def run(name, *words, queue=None):
        if queue is not None:
            monkeypatch.setattr("pyopencl.create_some_context", lambda interactive: queue.context)
        monkeypatch.setattr(sys, "argv", [name, *map(os.fspath, words)])
        import_module(name).main()
        return capsys.readouterr().out

    return run
