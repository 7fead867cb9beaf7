"""Hooks a GPU library once the program imports it. This folder uses only NumPy and the standard library of 3.9."""

from __future__ import annotations

import os
import sys
import traceback
from importlib import import_module, util
from typing import Any

HOOKS = {
    "pyopencl": ".pyopencl_hooks",
    "cupy": ".cupy_hooks",
    "triton": ".triton_hooks",
    "numba.cuda": ".numba_hooks",
    "wgpu.backends.wgpu_native": ".wgpu_hooks",
}
HOOKED_EARLY = ("numba.cuda",)  # it looks for the driver while it is imported
KERNEL_SUFFIXES = (".cl", ".ocl", ".cu", ".cuh", ".wgsl")
OPENED_VARIABLE = "WARPSAFE_RUN_OPENED"  # the latest of them, for a shim

opened_files: dict[str, None] = {}  # a kernel's text may have come from one


def install() -> None:
    if "warpsafe_opencl" in os.environ.get("OPENCL_LAYERS", ""):  # these hooks are for systems that have no layer
        del HOOKS["pyopencl"]
    sys.meta_path.insert(0, _Finder())
    sys.addaudithook(_note_open)


def _note_open(event: str, args: tuple[Any, ...]) -> None:
    if event == "open" and str(args[0]).endswith(KERNEL_SUFFIXES) and not _is_library_at_work():
        opened_files[str(args[0])] = None
        os.putenv(OPENED_VARIABLE, "\n".join(list(opened_files)[-16:]).replace("\0", ""))


def _is_library_at_work() -> bool:
    """It keeps copies of sources in its cache, and no finding should point there."""
    modules = (frame.f_globals.get("__name__") or "" for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(module.partition(".")[0] in HOOKS for module in modules)


class _Finder:
    def __init__(self) -> None:
        self._seeking: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in HOOKS or name in self._seeking:
            return None
        self._seeking.add(name)
        try:
            spec: Any = util.find_spec(name)
        finally:
            self._seeking.discard(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        if module.__name__ in HOOKED_EARLY:
            import_module(HOOKS[module.__name__], __name__).prepare(module)
        self._loader.exec_module(module)
        import_module(HOOKS[module.__name__], __name__).hook(module)
