"""The functions of the runtime that are modelled. Each module adds its own to `FUNCTIONS`, for a `Runtime`."""

from warpsafe.hosts.cuda.calls import (
    boxes,
    code,
    copies,
    devices,
    driver,
    graphs,
    kernels,
    lookup,
    memory,
    pools,
    streams,
    tensor_maps,
    textures,
    virtual_memory,
)
from warpsafe.hosts.cuda.interface import FUNCTIONS
from warpsafe.hosts.cuda.runtime import Runtime

__all__ = [
    "FUNCTIONS",
    "Runtime",
    "boxes",
    "code",
    "copies",
    "devices",
    "driver",
    "graphs",
    "kernels",
    "lookup",
    "memory",
    "pools",
    "streams",
    "tensor_maps",
    "textures",
    "virtual_memory",
]
