"""Writes the stand-in's C: a function for every name that the runtime has. Those that are not modelled are refused."""

from pathlib import Path

from warpsafe.hosts.cuda.binaries import RUNTIME
from warpsafe.hosts.cuda.calls import FUNCTIONS
from warpsafe.hosts.cuda.calls.lookup import LOOKUPS, symbols
from warpsafe.hosts.cuda.interface import find_function, plain_name
from warpsafe.hosts.shim.building import build_library, shim_source
from warpsafe.hosts.shim.signatures import c_stub, c_types

NATIVE = Path(__file__).with_name("native")
HANDWRITTEN = ("cudaCreateChannelDesc",)


def stand_in_source(appendix: str) -> str:
    """`appendix` names a file in `native`."""
    own, added = ((NATIVE / each).read_text(encoding="utf-8") for each in ("runtime.c", appendix))
    stubs = (_stub(each) for each in symbols() if each not in HANDWRITTEN)
    table = f'__attribute__((visibility("hidden"))) void *const warpsafe_functions[] = {{{", ".join(symbols())}}};'
    return shim_source("cuda", own, *c_types(FUNCTIONS.values()), *stubs, table, added)


def stand_in_library(spare_folder: Path) -> Path:
    """For built programs. The runtime's symbols have its name as their version."""
    return build_library(RUNTIME, stand_in_source("nvrtc.c"), f"{RUNTIME} {{ cuda*; __cuda*; }};", spare_folder)


def _stub(symbol: str) -> str:
    parameters = known.parameters if (known := find_function(symbol)) else []
    if plain_name(symbol) in LOOKUPS:
        return c_stub(symbol, parameters[1:], through="forward_with_table")
    return c_stub(symbol, parameters)
