"""Compiles the core. Everything else about the package is in pyproject.toml."""

import hashlib
import platform
import runpy
import sys
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup

SOURCE = Path("src")
GENERATED = Path("build/core")
TABLES = [SOURCE / "warpsafe" / name for name in ("ir/ops.py", "engine/records.py", "engine/layouts.py")]
CORE = sorted((SOURCE / "warpsafe/engine/core").glob("[a-z]*.py"))

# The arithmetic must wrap and round as written, and registers are read as several types.
FLAGS = ["-O3", "-g0", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"]
if sys.platform == "linux":
    FLAGS.append("-finline-limit=400")  # GCC's own limit leaves calls in the loops over lanes
if platform.machine() == "x86_64" and sys.platform == "linux":
    FLAGS.append("-msse4.2")  # as NumPy's wheels need; it has the vector compares and minimums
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


setup(ext_modules=core_extensions(), options={"build_ext": {"parallel": True}})
