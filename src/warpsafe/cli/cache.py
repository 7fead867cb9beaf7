"""Keeps the results of a folder's files. An entry counts only if its seal fits both its inputs and its own bytes."""

import os
import pickle
import sys
import time
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path

from warpsafe.errors import InputError
from warpsafe.job import Checked, Job, read_file
from warpsafe.project import Plan
from warpsafe.project.inputs import inputs_of

COMPILERS = ("ziglang", "slangpy", "nvidia", "numpy")
KEPT_SECONDS = 30 * 24 * 3600
SEAL_BYTES = 32


class Cache:
    def __init__(self, job: Job) -> None:
        self._job, self._release = job, _release()
        self._folder = Path(os.environ.get("WARPSAFE_CACHE") or user_cache_path("warpsafe"), "results")
        self._options = repr((replace(job), Path.cwd()))  # the copy leaves out the configs read so far
        self._digests: dict[str, bytes | None] = {}

    def load(self, path: str) -> Checked | None:
        self._digests[path] = digest = self._digest(path)
        with suppress(OSError):
            entry = self._entry(path).read_bytes()
            if digest and entry[:SEAL_BYTES] == sha256(digest + entry[SEAL_BYTES:]).digest():
                self._entry(path).touch()
                checked: Checked = pickle.loads(entry[SEAL_BYTES:])
                return checked
        return None

    def store(self, path: str, checked: Checked) -> None:
        """Skips a file that changed meanwhile, and one with a problem, since the machine may be the cause."""
        digest = self._digests[path]
        if not digest or checked.problems or digest != self._digest(path):
            return
        body = pickle.dumps(checked)
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(sha256(digest + body).digest() + body)
            Path(draft.name).replace(self._entry(path))

    def prune(self) -> None:
        with suppress(OSError):
            for entry in self._folder.iterdir():
                if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                    entry.unlink()

    def _entry(self, path: str) -> Path:
        return self._folder / sha256(ascii((self._options, path)).encode()).hexdigest()

    def _digest(self, path: str) -> bytes | None:
        """Of all that bears on the file's results. None if that is not known, so they cannot be kept."""
        try:
            config, stored = self._job.config(path), self._job.stored(path, read_file(path))
        except InputError:
            return None
        plans = [self._job.plan, config.defaults if config else Plan(), *stored]
        if (inputs := inputs_of(path, plans)) is None:
            return None
        files = [(file, content is not None and sha256(content).digest()) for file, content in inputs.items()]
        project = config and (config.folder, config.allowances)
        return sha256(ascii((self._release, self._options, path, plans, project, files)).encode()).digest()


def _release() -> str:
    """The version is not enough, since every commit is a release. So this is of the files as installed."""
    own = [each for each in Path(__file__).parents[1].rglob("*.*") if each.suffix != ".pyc"]
    specs = filter(None, map(find_spec, COMPILERS))
    folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
    theirs = [each for folder in folders for each in folder.iterdir() if each.name != "__pycache__"]
    stamps = [(each, each.stat().st_mtime_ns) for each in sorted([*own, *theirs])]
    return sha256(ascii((sys.version, stamps)).encode()).hexdigest()
