"""HIP. It is compiled as CUDA, with headers of our own that give it AMD's waves, names and macros."""

import re
from functools import cache, partial
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, Reader, Reading
from warpsafe.frontends.cuda import Compilations
from warpsafe.frontends.cuda.compiler import Flavour, nvidia_headers
from warpsafe.frontends.hip.kernel import HipKernelReader
from warpsafe.frontends.source import Source

FOLDER = Path(__file__).parent
USUAL_CHIP = "gfx90a"
WAVE_SIZE = "__AMDGCN_WAVEFRONT_SIZE"  # `-mwavefrontsize64` sets it; only RDNA has the choice
RUNTIME_HEADERS = ("cuda_runtime_api.h", "driver_types.h", "texture_types.h", "surface_types.h")
RUNTIME_NAME = re.compile(r"\bcuda([A-Z]\w+)")


def reader(source: Source) -> Reader:
    read = cache(partial(_read, source))

    def for_target(compilers: Compilers) -> Reading:
        return read(next((version for compiler in compilers for version in compiler.versions), USUAL_CHIP))

    return for_target


def _read(source: Source, chip: str) -> Reading:
    generation = chip[3:-2]
    choices = [each for each in source.defines if each.startswith(f"{WAVE_SIZE}=")]
    lanes = 64 if int(generation) < 10 or choices[-1:] == [f"{WAVE_SIZE}=64"] else 32
    settings = f"HIP for {chip}, with waves of {lanes}"
    macros = {f"__{chip}__": 1, f"__GFX{generation}__": 1, "__WARPSAFE_WAVE": lanes}
    try:
        lines = [*(f"#define {name} {value}\n" for name, value in macros.items()), _runtime_names()]
    except InputError as error:
        return Reading(settings, error)
    # With the folder above ours on the path, `<hip/hip_runtime.h>` is ours.
    prelude = "".join([*lines, "#include <hip/warpsafe_hip.h>\n"])
    flavour = Flavour("HIP", prelude, (FOLDER.parent,), partial(HipKernelReader, lanes=lanes))
    return Reading(settings, Compilations(source, flavour).read_usual())


@cache
def _runtime_names() -> str:
    """The host's functions, types and constants differ from CUDA's in their prefix."""
    texts = ((nvidia_headers() / name).read_text("utf-8", errors="replace") for name in RUNTIME_HEADERS)
    names = dict.fromkeys(name for text in texts for name in RUNTIME_NAME.findall(text))
    return "".join(f"#define hip{name} cuda{name}\n" for name in names)
