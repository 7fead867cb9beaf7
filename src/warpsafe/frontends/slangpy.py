"""The compilers that the slangpy wheel carries as libraries."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from warpsafe import processes
from warpsafe.errors import InputError
from warpsafe.processes.isolation import Isolated, StoppedError


class CompilerLibrary:
    """`pattern` is for the library's file, and `if_missing` is the error if none fits."""

    def __init__(self, name: str, worker: str, pattern: str, if_missing: str) -> None:
        self._name = name
        self._pattern = pattern
        self._if_missing = if_missing
        self._isolated = Isolated(worker, lambda: [str(self._find())])

    def compile(self, file: str, job: object) -> Any:
        try:
            return self._isolated.ask(job, processes.COMPILER_LIMITS)
        except StoppedError as error:
            raise InputError(f"{file}: the {self._name} compiler {error} on this file") from None

    def _find(self) -> Path:
        package = find_spec("slangpy")
        folders = (package and package.submodule_search_locations) or ()
        found = (path for folder in folders for path in Path(folder).glob(self._pattern))
        library = next(found, None)
        if library is None:
            raise InputError(self._if_missing)
        return library
