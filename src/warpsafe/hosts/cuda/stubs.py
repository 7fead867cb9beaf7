"""Writes the stand-in's C: a function for every name that the runtime has. Those that are not modelled are refused."""

from pathlib import Path

from warpsafe.hosts.cuda.binaries import RUNTIME
from warpsafe.hosts.cuda.calls import FUNCTIONS
from warpsafe.hosts.cuda.headers import function_names
from warpsafe.hosts.cuda.interface import find_function, is_drivers
from warpsafe.hosts.shim.building import build_library, shim_source
from warpsafe.hosts.shim.signatures import c_stub, c_types

NATIVE = Path(__file__).with_name("native")


def stand_in_source() -> str:
    names = dict.fromkeys(
        [*(each for each in FUNCTIONS if not is_drivers(each)), *function_names(), "__cudaLaunchKernel_ptsz"]
    )
    stubs = (c_stub(name, known.parameters if (known := find_function(name)) else ()) for name in names)
    return shim_source("cuda", *c_types(FUNCTIONS.values()), *stubs)


def stand_in_library(spare_folder: Path) -> Path:
    """For built programs. The runtime's symbols have its name as their version."""
    return build_library(RUNTIME, stand_in_source(), f"{RUNTIME} {{ cuda*; __cuda*; }};", spare_folder)
