"""The process in which a compiler's library runs: `python -I -S serving.py WORKER LIBRARY`.

WORKER is a file that defines `Compiler`. Pickled jobs come on standard input, and each is answered on standard output.
This file and WORKER import only the standard library, so the process starts quickly.
"""

import os
import pickle
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

MAX_BYTES = 2 << 30


def serve(worker: str, library: str) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever the library prints is no answer
    if sys.platform == "linux":
        import resource

        limits = [each for each in resource.getrlimit(resource.RLIMIT_DATA) if each != resource.RLIM_INFINITY]
        resource.setrlimit(resource.RLIMIT_DATA, (min([MAX_BYTES, *limits]),) * 2)
    module = ModuleType("worker")
    SourceFileLoader("worker", worker).exec_module(module)
    compiler = module.Compiler(library)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(compiler.compile(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
