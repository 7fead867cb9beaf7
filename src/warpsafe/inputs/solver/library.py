"""Loads Z3's library so that it keeps to its own code.

Mesa's drivers bring LLVM, and on Debian that brings an older Z3. In a program that has made an OpenGL context, calls
inside our copy would go to that one, and abort the process.
"""

import ctypes
import os
from importlib.util import find_spec
from pathlib import Path


def load_apart() -> None:
    """Before `import z3`, which then finds it loaded. Only glibc has the problem, and the cure."""
    spec = find_spec("z3")
    if hasattr(os, "RTLD_DEEPBIND") and spec and spec.origin and hasattr(ctypes.CDLL(None), "Z3_get_version"):
        for library in sorted(Path(spec.origin).parent.glob("lib/libz3.so*"))[-1:]:  # with a version, as z3 prefers
            ctypes.CDLL(str(library), os.RTLD_DEEPBIND)
