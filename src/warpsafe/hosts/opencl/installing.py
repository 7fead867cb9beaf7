"""Gives a program's ICD loader the platform and the layer, through its environment."""

import os
from contextlib import suppress
from pathlib import Path

from warpsafe.hosts.opencl.names import ENTRIES, GATED, NOTED
from warpsafe.hosts.shim.building import build_library, is_supported, shim_source

NAME = "warpsafe"
VENDORS = "OCL_ICD_VENDORS"
OWN_FILE = f"0-{NAME}.icd"
USUAL_FOLDERS = ("/etc/OpenCL/vendors", "/run/opengl-driver/etc/OpenCL/vendors")
EXPORTS = "{ global: cl*; local: *; };"


def with_opencl(environment: dict[str, str], folder: Path) -> dict[str, str]:
    """The platform is left out if the user has chosen a driver. It also hides itself beside a GPU; see `drivers`."""
    if not is_supported():
        return environment
    library = str(build_library(f"lib{NAME}_opencl.so", _source(), EXPORTS, folder))
    # PyOpenCL's cache would give a driver binaries, whose source the layer cannot see.
    added = {
        "PYOPENCL_NO_CACHE": "1",
        "OPENCL_LAYERS": ":".join(filter(None, [library, environment.get("OPENCL_LAYERS")])),
    }
    drivers = [] if environment.get("PYOPENCL_CTX", "").lower().startswith(NAME) else _drivers(environment)
    if not (drivers and any(map(environment.get, (VENDORS, "OCL_ICD_FILENAMES", "PYOPENCL_CTX")))):
        vendors = folder / "vendors"
        vendors.mkdir()
        files = {OWN_FILE: library, **{f"{number}.icd": driver for number, driver in enumerate(drivers, 1)}}
        for name, driver in files.items():
            (vendors / name).write_bytes(os.fsencode(f"{driver}\n"))
        added[VENDORS] = str(vendors)
    return environment | added


def listed_in(place: Path) -> list[str]:
    """The libraries that an .icd file names, or a folder of them."""
    with suppress(OSError):
        files = sorted(place.glob("*.icd")) if place.is_dir() else [place]
        return [os.fsdecode(each.read_bytes()).strip() for each in files if each.name != OWN_FILE and each.is_file()]
    return []


def _drivers(environment: dict[str, str]) -> list[str]:
    """Those that the loader would have found."""
    moved, conda = environment.get("OPENCL_VENDOR_PATH"), environment.get("CONDA_PREFIX")
    places = [Path(each) for each in ([moved] if moved else USUAL_FOLDERS)]
    if conda and not moved:
        places.append(Path(conda, "etc/OpenCL/vendors"))
    named = environment.get("OCL_ICD_FILENAMES", "").split(":")
    if (chosen := environment.get(VENDORS, "")).endswith(".icd"):
        places = [Path(chosen), *(each / chosen for each in places)]
    elif ".so" in Path(chosen).name:
        places = []
        named.append(chosen)
    elif chosen:
        places = [Path(chosen)]
    return list(dict.fromkeys(filter(None, [*named, *(each for place in places for each in listed_in(place))])))


def _source() -> str:
    lists = {"ENTRIES": ENTRIES, "GATED": GATED, "NOTED": NOTED}
    macros = (f"#define {macro}(X) {' '.join(f'X({name})' for name in names)}" for macro, names in lists.items())
    return shim_source("opencl", *macros, Path(__file__).with_name("native.c").read_text(encoding="utf-8"))
