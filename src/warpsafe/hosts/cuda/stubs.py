"""Writes the stand-in's C: a function for every name that the runtime has. Those that are not modelled are refused."""

from pathlib import Path

from warpsafe.hosts.cuda.calls import FUNCTIONS
from warpsafe.hosts.cuda.headers import function_names
from warpsafe.hosts.cuda.interface import find_function, is_drivers

NATIVE = Path(__file__).with_name("native")
C_TYPES = {"i": "int32_t", "I": "uint32_t", "Q": "uint64_t"}


def stand_in_source() -> str:
    names = dict.fromkeys(
        [*(each for each in FUNCTIONS if not is_drivers(each)), *function_names(), "__cudaLaunchKernel_ptsz"]
    )
    layouts = {layout for function in FUNCTIONS.values() for layout in function.parameters}
    types = [f"typedef struct {{ {C_TYPES[each[1]]} part[{each[0]}]; }} T{each};" for each in sorted(layouts)]
    return "\n".join([(NATIVE / "stand_in.c").read_text(encoding="utf-8"), *types, *map(_stub, names), ""])


def _stub(name: str) -> str:
    function = find_function(name)
    if not (function and function.parameters):
        return f'uint64_t {name}(void) {{ return forward("{name}", "", 0); }}'
    declared = [f"T{layout} a{index}" for index, layout in enumerate(function.parameters)]
    values = ", ".join(f"a{index}" for index in range(len(declared)))
    packed = f"struct __attribute__((packed)) {{ {'; '.join(declared)}; }} all = {{{values}}};"
    return f'uint64_t {name}({", ".join(declared)}) {{ {packed} return forward("{name}", &all, sizeof all); }}'
