"""Compiles with the Slang library that the slangpy wheel carries.

Some sources crash the library, so it runs in another process. That takes 0.3 s to start, and is kept for the next file.
"""

import atexit
import os
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.hlsl import worker
from warpsafe.frontends.hlsl.worker import ORDERED, Answer, Job
from warpsafe.frontends.source import Source

MAX_SECONDS = 60
OPTIONS = (
    "-target",
    "spirv",
    "-O0",
    "-g1",
    "-fvk-use-dx-layout",
    "-fvk-use-entrypoint-name",
    "-matrix-layout-column-major",
)
LIBRARIES = ("*slang-compiler*", "libslang.so*", "libslang.dylib", "slang.dll")  # it was renamed in 2025

# What Slang mishandles becomes an attribute, which reflection finds on the resource. It takes a rasterizer-ordered
# typed buffer for a plain one. And it lets no `globallycoherent` resource be passed to a function, though in HLSL what
# counts is the resource's own declaration.
COHERENT = "GloballyCoherent"
PRELUDE = "\n".join(
    f"[__AttributeUsage(_AttributeTargets.Var)] [__AttributeUsage(_AttributeTargets.Param)]struct {name}Attribute {{}};"
    for name in (COHERENT, ORDERED)
)
COHERENT_COMPLAINTS = re.compile(r"missing:? 'coherent'|'globallycoherent' is not allowed")

_workers: dict[int, "subprocess.Popen[bytes]"] = {}  # by process, so that a fork starts its own
_lock = threading.Lock()


def compile_to_spirv(source: Source, entry: tuple[str, int] | None, defines: Sequence[str] = ()) -> Answer:
    options = [*OPTIONS, f"-DRasterizerOrderedBuffer=[{ORDERED}] RWBuffer"]
    options += [f"-I{folder.absolute()}" for folder in source.include_dirs]
    options += [f"-D{define}" if "=" in define else f"-D{define}=1" for define in (*defines, *source.defines)]
    # To Slang a no-break space is a letter, and a NUL the end of the text.
    sources = [("prelude", PRELUDE), (str(Path(source.name).absolute()), re.sub("[\xa0\0]", " ", source.text))]
    job = Job(options=options, is_slang=source.name.lower().endswith(".slang"), sources=sources, entry=entry)
    answer = _ask(source, job)
    if not answer["spirv"] and not job["is_slang"] and "ambiguous reference" in answer["log"]:
        # In HLSL, Slang lets a `for` loop's counter outlive it, as before 2021, and then cannot tell two of them apart.
        job["is_slang"] = True
        answer = _ask(source, job)
    if not answer["spirv"] and COHERENT_COMPLAINTS.search(answer["log"]):
        options.append(f"-Dgloballycoherent=[{COHERENT}]")
        return _ask(source, job)
    return answer


def _ask(source: Source, job: Job) -> Answer:
    with _lock:
        process = _workers.pop(os.getpid(), None) or _start()
        assert process.stdin and process.stdout
        deadline = threading.Timer(MAX_SECONDS, process.kill)
        deadline.start()
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            answer: Answer = pickle.load(process.stdout)
            _workers[os.getpid()] = process
            return answer
        except (EOFError, OSError, pickle.UnpicklingError):
            how = "crashed or ran out of memory" if deadline.is_alive() else f"took over {MAX_SECONDS} seconds"
            raise InputError(f"{source.name}: the Slang compiler {how} on this file") from None
        finally:
            deadline.cancel()
            if os.getpid() not in _workers:
                _stop(process)


def _start() -> "subprocess.Popen[bytes]":
    package = find_spec("slangpy")
    folders = (package and package.submodule_search_locations) or ()
    library = next((path for folder in folders for pattern in LIBRARIES for path in Path(folder).glob(pattern)), None)
    if library is None:
        raise InputError(
            "HLSL needs the compiler in the slangpy package, which is not installed or not built for this platform"
        )
    command = [sys.executable, "-I", "-S", worker.__file__, str(library)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()


@atexit.register
def _stop_own_worker() -> None:
    if process := _workers.pop(os.getpid(), None):
        _stop(process)
