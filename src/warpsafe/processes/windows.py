"""Ties child processes to this one on Windows, where a process that is terminated cannot stop them itself."""

import ctypes
import sys
from ctypes import wintypes
from functools import cache

assert sys.platform == "win32"

# From winnt.h.
EXTENDED_LIMIT_INFORMATION = 9
KILL_ON_JOB_CLOSE = 0x2000
SET_QUOTA_AND_TERMINATE = 0x0101

KERNEL = ctypes.WinDLL("kernel32")
KERNEL.CreateJobObjectW.restype = KERNEL.OpenProcess.restype = wintypes.HANDLE


class JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_sets", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def end_with_this_process(process_id: int) -> None:
    """It does nothing if the child has already ended."""
    if child := KERNEL.OpenProcess(SET_QUOTA_AND_TERMINATE, False, process_id):
        KERNEL.AssignProcessToJobObject(_job(), wintypes.HANDLE(child))
        KERNEL.CloseHandle(wintypes.HANDLE(child))


@cache
def _job() -> wintypes.HANDLE:
    """Windows closes it when this process ends, and then kills the processes in it."""
    job = wintypes.HANDLE(KERNEL.CreateJobObjectW(None, None))
    limits = JobLimits(flags=KILL_ON_JOB_CLOSE)
    KERNEL.SetInformationJobObject(job, EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits))
    return job
