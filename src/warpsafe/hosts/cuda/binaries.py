"""Programs that nvcc has built: which can take the stand-in, and how they are given it."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from warpsafe.errors import InputError

RUNTIME, DRIVER = "libcudart.so.13", "libcuda.so.1"
REBUILD = (
    "build it again, with "
    'NVCC_APPEND_FLAGS="-cudart shared -g -lineinfo -gencode arch=compute_80,code=compute_80" in the environment'
)
REAL_DRIVERS = ("/proc/driver/nvidia/version", "/dev/nvidiactl", "/dev/dxg")


def uses_cuda(program: Path) -> bool:
    """Whether it links the runtime or the driver. It raises if the stand-in cannot take that one's place."""
    with suppress(OSError, ELFError), program.open("rb") as stream:
        elf: Any = ELFFile(stream)
        needed = [tag.needed for each in elf.iter_segments("PT_DYNAMIC") for tag in each.iter_tags("DT_NEEDED")]
        if others := [each for each in needed if each.startswith("libcudart.so") and each != RUNTIME]:
            raise InputError(f"{program} needs {others[0]}, and `run` stands in only for CUDA 13's runtime")
        if RUNTIME in needed or DRIVER in needed:
            return True
        if elf.get_section_by_name(".nv_fatbin"):
            raise InputError(f"{program} has CUDA's static runtime, which works only with NVIDIA's driver; {REBUILD}")
    return False


def sees_gpu(environment: Mapping[str, str]) -> bool:
    """One of NVIDIA's."""
    is_hidden = environment.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(map(os.path.exists, REAL_DRIVERS))


def is_python(program: Path) -> bool:
    """Python's libraries have hooks of their own, and would take the stand-in for a GPU."""
    if re.match(r"python|pypy", program.name):
        return True
    with suppress(OSError), program.open("rb") as stream:
        return bool(re.match(rb"#!.*python", stream.read(256)))
    return False


def for_command(command: str, environment: dict[str, str], folder: Path) -> dict[str, str]:
    """Its environment. A CUDA program gets the stand-in, and with no GPU so do any that the command may start."""
    if not (found := shutil.which(command, path=environment.get("PATH"))) or is_python(Path(found)):
        return environment
    is_cuda = uses_cuda(Path(found))
    if not is_cuda and any(map(os.path.exists, REAL_DRIVERS)):
        return environment
    from warpsafe.hosts.cuda.stubs import stand_in_library

    try:
        library = stand_in_library(folder)
    except InputError:  # this machine cannot build it, which matters only to CUDA
        if is_cuda:
            raise
        return environment
    for name in {RUNTIME, DRIVER} - {each.name for each in folder.iterdir()}:
        (folder / name).symlink_to(library)
    added = {"LD_LIBRARY_PATH": str(folder)}
    if is_cuda and not re.search(r"[\s:]", str(library)):  # this also outdoes an RPATH, but reaches every process
        added["LD_PRELOAD"] = str(library)
    return environment | {name: ":".join(filter(None, [own, environment.get(name)])) for name, own in added.items()}
