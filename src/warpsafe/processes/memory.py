"""How much memory there is, and how much of it this process has. On Linux, /proc is quicker than loading psutil."""

import mmap
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")

if sys.platform == "linux":

    @cache
    def machine_memory() -> int:
        memory = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
        with suppress(OSError, ValueError):  # outside a container, or in one with no limit
            memory = min(memory, int(CONTAINER_MEMORY.read_bytes()))
        return memory

    def resident_bytes() -> int:
        """0 where /proc is not mounted."""
        with suppress(OSError):
            return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
        return 0

else:
    import psutil

    def machine_memory() -> int:
        return psutil.virtual_memory().total

    def resident_bytes() -> int:
        return psutil.Process().memory_info().rss
