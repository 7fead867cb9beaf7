"""How much memory there is, and how much of it this process has."""

import mmap
import os
from contextlib import suppress
from pathlib import Path

ASSUMED_MEMORY = 8 << 30  # where the system does not say
CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE if hasattr(os, "sysconf") else ASSUMED_MEMORY
    with suppress(OSError, ValueError):  # outside a container, or in one with no limit
        memory = min(memory, int(CONTAINER_MEMORY.read_text()))
    return memory


def resident_bytes() -> int:
    """0 where the system does not say."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0
