"""The functions of the runtime that are modelled. Each module adds its own to `FUNCTIONS`, for a `Runtime`."""

from warpsafe.hosts.cuda.calls import copies, devices, driver, graphs, kernels, memory, streams
from warpsafe.hosts.cuda.interface import FUNCTIONS
from warpsafe.hosts.cuda.runtime import Runtime

__all__ = ["FUNCTIONS", "Runtime", "copies", "devices", "driver", "graphs", "kernels", "memory", "streams"]
