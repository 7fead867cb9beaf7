"""Compiles the core, and picks the requirements. Everything else about the package is in pyproject.toml."""

import hashlib
import os
import platform
import runpy
import sys
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Options
from packaging.markers import Marker
from packaging.tags import Tag, sys_tags
from setuptools import Extension, setup

SOURCE = Path("src")
GENERATED = Path("build/core")
TABLES = [SOURCE / "warpsafe" / name for name in ("ir/ops.py", "engine/records.py", "engine/layouts.py")]
CORE = sorted((SOURCE / "warpsafe/engine/core").glob("[a-z]*.py"))

# The arithmetic must wrap and round as written, and registers are read as several types.
FLAGS = ["-O3", "-g0", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"]
if sys.platform == "linux":
    FLAGS += ["-finline-limit=160", "--param=inline-unit-growth=200"]  # GCC's own limits leave calls in the hot loops
if platform.machine() == "x86_64" and sys.platform == "linux":
    FLAGS.append("-msse4.2")  # as NumPy's wheels need; it has the vector compares and minimums
FLAGS += os.environ.get("WARPSAFE_CORE_CFLAGS", "").split()  # CFLAGS come first, and so cannot lower -O3
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # the headers carry the annotations
    "infer_types": True,
    "cdivision": True,
    "auto_pickle": False,
}


def core_extensions() -> list[Extension]:
    bodies = runpy.run_path("tools/cython_sources.py")["generate"](SOURCE, TABLES, CORE, GENERATED)
    # `engine/tables.py` compares this with the files, and refuses to run a core that is older than they are.
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [*TABLES, *CORE])).hexdigest()
    extensions = [
        Extension(
            ".".join(path.relative_to(GENERATED).with_suffix("").parts),
            [path.as_posix()],
            extra_compile_args=["/O2"] if sys.platform == "win32" else FLAGS,
            define_macros=[("SOURCE_DIGEST", f"0x{digest[:15]}LL")],
            depends=[source.as_posix() for source in [*TABLES, *CORE]],
        )
        for path in bodies
    ]
    Options.warning_errors = True
    include_path = [str(GENERATED), str(SOURCE)]
    translated: list[Extension] = cythonize(extensions, include_path=include_path, compiler_directives=DIRECTIVES)
    for extension in translated:
        # Cython emits this only where a C function calls into Python, which is slow and hides errors.
        if "__Pyx_WriteUnraisable(" in Path(extension.sources[0]).read_text(encoding="utf-8"):
            sys.exit(f"{extension.name}: a C function uses a Python object; give its variables C types")
    return translated


def requirements(tags: Iterable[Tag], environment: dict[str, str] | None = None) -> list[str]:
    """Leaves out what a marker would ask for on this Python, though none of its `tags` has a wheel."""
    listed = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["tool"]["requirements"]
    accepted, required = [str(tag) for tag in tags], list(listed["everywhere"])
    for group in listed["where-built"]:
        marker = Marker(group["marker"])
        has_wheel = any(fnmatchcase(tag, pattern) for tag in accepted for pattern in group["tags"])
        if has_wheel or not marker.evaluate(environment):
            required += [f"{package}; {marker}" for package in group["packages"]]
    return required


if __name__ == "__main__":
    setup(
        install_requires=requirements(sys_tags()),
        ext_modules=core_extensions(),
        options={"build_ext": {"parallel": True}},
    )
