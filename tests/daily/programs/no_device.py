"""Launches a kernel on NumPy arrays through the gate, as the hook of a library with no device does."""

import ctypes

import numpy as np
from warpsafe_capture import gate


def launch(source, groups, threads, *args):
    def argument(given):
        if isinstance(given, np.ndarray):
            return gate.buffer(0, given.ctypes.data, given.nbytes)
        return gate.value(np.int32(given).tobytes())

    described = {
        "language": "cuda",
        "name": "k",
        "source": source,
        "architecture": "800",
        "groups": [groups],
        "group_size": [threads],
        "arguments": list(map(argument, args)),
        "callers": gate.callers(np)[1:],
    }
    gate.admit(
        described,
        lambda request: ctypes.string_at(request["start"], request["size"]),
        lambda request, data: ctypes.memmove(request["start"], data, len(data)),
    )
