"""The state space of a launch: all that the exhaustive search does again for every state.

These modules are plain Python. The build also compiles them into one extension (see `tools/cython_classes.py`), which
then stands in for each. After an edit it no longer fits, so the source runs: with the same results, but more slowly.
"""

import sys
import zlib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def _use_extension() -> bool:
    sources = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if not find_spec(f"{__name__}.compiled"):
        return False
    compiled = import_module(f"{__name__}.compiled")
    if zlib.crc32(b"".join(path.read_bytes() for path in sources)) != compiled.DIGEST:
        return False
    sys.modules.update({f"{__name__}.{path.stem}": compiled for path in sources})
    return True


IS_COMPILED = _use_extension()
