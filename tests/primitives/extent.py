"""How much of the primitives' tests runs.

Most of their code is common to the languages. So by default all of it is tested in CUDA, which has teams, and in GLSL,
whose lanes are alone. The others repeat what reaches their own layer. After a change to a header, run everything:

    WARPSAFE_EVERY_LANGUAGE=1 pytest tests/primitives
"""

import os

from primitives.cases import EVERY_CASE
from primitives.programs import is_offered

IS_FULL = bool(os.environ.get("WARPSAFE_EVERY_LANGUAGE"))
IN_FULL = ("cuda", "glsl", "wgsl")  # WGSL shares no code


def chosen(variant, names, usually):
    """Those of the cases that the variant has. `usually` are those that run by default, unless all do."""
    offered = [name for name in names if is_offered(EVERY_CASE[name], variant)]
    return [(variant, name) for name in offered if IS_FULL or variant in IN_FULL or name in usually]
