"""Builds the library that the driver injects, with the machine's own C compiler where it has one."""

import shutil
import subprocess
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.llvm.clang import ziglang
from warpsafe.hosts.shim.building import shim_source

VARIABLE = "CUDA_INJECTION64_PATH"
LIBRARY = "libwarpsafe_injection.so"
# PyTorch would cut its tensors from large blocks, and an overrun from one into the next could not be told.
DEFAULTS = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}


def with_injection(environment: dict[str, str], folder: Path) -> dict[str, str]:
    if environment.get(VARIABLE):
        raise InputError(f"{VARIABLE} is set, but the driver takes only one such library, and --record needs it")
    source = folder / "injection.c"
    library = folder / LIBRARY
    own = Path(__file__).with_name(source.name).read_text(encoding="utf-8")
    source.write_text(shim_source("cupti", own), encoding="utf-8")
    compiler = ["cc"] if shutil.which("cc") else [str(ziglang() / "zig"), "cc"]
    command = [*compiler, "-shared", "-fPIC", "-O1", "-w", str(source), "-o", str(library), "-ldl", "-pthread"]
    built = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if built.returncode:
        raise InputError(f"the library that records on a GPU does not build:\n{built.stderr.strip()}")
    return DEFAULTS | environment | {VARIABLE: str(library)}
