"""Puts the hooks between a program and the system's OpenGL libraries."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from warpsafe.hosts.opengl.calls import BARRIERS, DISPATCHES, DRAWS, LINKS, TRANSFERS, WAITS
from warpsafe.hosts.opengl.facade import facade
from warpsafe.hosts.shim.building import build_library, is_supported, shim_source

SONAMES = ("libGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2", "libEGL.so.1", "libGLX.so.0")


def with_hooks(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """A process that never loads OpenGL is left as it is."""
    search_path = environment.get("LD_LIBRARY_PATH", "")
    if not (libraries := _system_libraries(search_path) if is_supported() else {}):
        return dict(environment)
    hooks = _build_hooks(folder)
    facades = folder / "opengl"
    facades.mkdir()
    for soname, path in libraries.items():
        (facades / soname).write_bytes(facade(soname.encode(), [os.fsencode(hooks), os.fsencode(path)]))
        (facades / soname).with_suffix("").symlink_to(soname)
    return {
        **environment,
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(facades), search_path])),
        "WARPSAFE_OPENGL_LIBRARIES": os.pathsep.join(map(str, libraries.values())),
    }


def _build_hooks(folder: Path) -> Path:
    draws = [f"gl{name}{suffix}" for name, suffixes in DRAWS.items() for suffix in ("", *suffixes.split())]
    kinds = {
        "as_link": LINKS,
        "as_dispatch": DISPATCHES,
        "as_draw": draws,
        "as_watched": (*BARRIERS, *WAITS, *TRANSFERS),
    }
    table = " ".join(f"X({name}, {kind})" for kind, names in kinds.items() for name in names)
    text = Path(__file__).with_name("hooks.c").read_text(encoding="utf-8")
    source = shim_source("opengl", f"#define HOOKS(X) {table}", text)
    return build_library("libwarpsafe-opengl.so", source, "{ global: gl*; egl*; local: *; };", folder)


def _system_libraries(search_path: str) -> dict[str, Path]:
    """Those that the dynamic linker would find."""
    folders = [Path(each).absolute() for each in search_path.split(os.pathsep) if each]
    candidates = [*(folder / soname for folder in folders for soname in SONAMES), *_cached_libraries()]
    return {path.name: path for path in reversed(candidates) if path.name in SONAMES and os.access(path, os.R_OK)}


def _cached_libraries() -> Iterator[Path]:
    with suppress(OSError):
        command = [shutil.which("ldconfig") or "/sbin/ldconfig", "-p"]
        listing = os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout)
        yield from map(Path, re.findall(r"64[^(\n]*\) => (.*/lib\w*GL\w*\.so\.\d)$", listing, re.MULTILINE))
