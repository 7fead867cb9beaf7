"""Keeps the results of a folder's files, as JSON. An entry counts only if its seal fits its inputs and its own text."""

import json
import re
import sys
import time
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from cattrs import BaseValidationError
from cattrs.preconf.json import make_converter

import warpsafe
from warpsafe.errors import InputError
from warpsafe.files import cache_folder, read_file
from warpsafe.frontends.fingerprints import Disk
from warpsafe.frontends.llvm.clang import search_paths
from warpsafe.job import Checked, Job
from warpsafe.project import Plan

COMPILERS = ("ziglang", "slangpy", "nvidia", "numpy")
KEPT_SECONDS = 30 * 24 * 3600
SUFFIX = ".warpsafe"
OWN_NAME = re.compile(rf"[0-9a-f]{{64}}(-[0-9a-f]{{32}})?\{SUFFIX}")  # of an entry, or of a draft that was left behind
DAMAGE = (OSError, ValueError, TypeError, KeyError, RecursionError, BaseValidationError)


class ResultCache:
    """Make it before any file is checked, since it keeps nothing that rests on a file changed after that."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._release = _release()
        self._began = time.time_ns()
        self._folder = cache_folder() / "results"
        # The copy leaves out the configs read so far.
        self._options = repr((replace(job, uncertain_files=frozenset()), Path.cwd(), search_paths()))
        self._converter = make_converter()
        self._disk = Disk()
        self._settings: dict[str, tuple[str, list[Path]] | None] = {}

    def load(self, path: str) -> Checked | None:
        self._settings[path] = self._settings_of(path)
        with suppress(*DAMAGE):
            seal, _, body = self._entry(path).read_text("ascii").partition("\n")
            checked = self._converter.structure(json.loads(body), Checked)
            if seal == self._seal(path, checked, body, self._disk):
                self._entry(path).touch()
                return checked
        return None

    def store(self, path: str, checked: Checked) -> None:
        """Skips a file with a problem, since the machine may be the cause."""
        if checked.problems or not checked.trail.is_whole:
            return
        body = json.dumps(self._converter.unstructure(checked))
        disk = self._disk.afresh()
        entry = self._entry(path)
        if (seal := self._seal(path, checked, body, disk)) and disk.last_change < self._began:
            with suppress(OSError):
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                draft = entry.with_stem(f"{entry.stem}-{uuid4().hex}")
                draft.write_text(f"{seal}\n{body}", "ascii")
                draft.replace(entry)

    def prune(self) -> None:
        with suppress(OSError):
            for entry in self._folder.iterdir():
                if OWN_NAME.fullmatch(entry.name) and entry.lstat().st_mtime < time.time() - KEPT_SECONDS:
                    entry.unlink()

    def _entry(self, path: str) -> Path:
        return self._folder / f"{_digest(self._options, path)}{SUFFIX}"

    def _seal(self, path: str, checked: Checked, body: str, disk: Disk) -> str | None:
        if not (known := self._settings[path]):
            return None
        settings, files = known
        state = disk.fingerprint(files, checked.trail)
        return state and _digest(self._release, self._options, path, settings, state, body)

    def _settings_of(self, path: str) -> tuple[str, list[Path]] | None:
        """All that bears on the file's results besides what its compiler reads, and the files that this names."""
        try:
            config = self._job.config(path)
            stored = self._job.stored(path, read_file(path))
        except InputError:
            return None
        plans = [self._job.plan, config.defaults if config else Plan(), *stored]
        settings = plans, config and (config.folder, config.allowances), path in self._job.uncertain_files
        return ascii(settings), [Path(path), *(file for plan in plans for file in plan.files)]


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


def _release() -> str:
    """The version is not enough, since every commit is a release. So this is of the files as installed."""
    own = [each for each in Path(warpsafe.__file__).parent.rglob("*.*") if each.suffix != ".pyc"]
    specs = filter(None, map(find_spec, COMPILERS))
    folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
    theirs = [each for folder in folders for each in folder.iterdir() if each.name != "__pycache__"]
    return _digest(sys.version, [(each, each.stat().st_mtime_ns) for each in sorted([*own, *theirs])])
