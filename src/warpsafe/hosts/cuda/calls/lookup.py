"""Finding a function of the driver by its name. The stand-in adds a first argument: its table of all `symbols`."""

from functools import cache

from warpsafe.hosts.cuda.headers import function_names, runtime_version
from warpsafe.hosts.cuda.interface import FUNCTIONS, PER_THREAD, CudaError, call, is_drivers, plain_name
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.shim.signatures import Int
from warpsafe.launch.memory import ADDRESS_BYTES

LOOKUPS = ("cuGetProcAddress", "cudaGetDriverEntryPoint", "cudaGetDriverEntryPointByVersion")
FOR_EACH_THREAD = 2  # the flag that asks for the default stream of each thread
NO_SUCH_SYMBOL = 1
# Before these versions, a function had other parameters than those that are modelled.
WIDE_ADDRESSES, STATUS_OF_LOOKUPS = 3020, 12000
LATER_FORMS = {"cuGraphAddDependencies": 12030, "cuStreamGetCaptureInfo": 12030, "cuGraphExecUpdate": 12000}


@cache
def symbols() -> list[str]:
    """All that the stand-in defines."""
    own = (each for each in FUNCTIONS if not each.startswith("__warpsafe"))
    return list(dict.fromkeys([*own, *function_names(), "__cudaLaunchKernel_ptsz"]))


@cache
def _forms() -> dict[str, list[str]]:
    """Of each of the driver's functions, from the oldest on."""
    forms: dict[str, list[str]] = {}
    for symbol in sorted(filter(is_drivers, symbols())):
        forms.setdefault(plain_name(symbol), []).append(symbol)
    return forms


def _symbol(name: str, version: int, flags: int) -> str:
    """Empty if there is none."""
    forms = _forms().get(name, [])
    if name == "cuGetProcAddress" and version < STATUS_OF_LOOKUPS:
        return name
    if version < LATER_FORMS.get(name, 0) or (version < WIDE_ADDRESSES and name.startswith("cuMem")):
        return ""
    fitting = [each for each in forms if each.endswith(PER_THREAD) == bool(flags & FOR_EACH_THREAD)]
    return (fitting or forms or [""])[-1]


@call(survives_failure=True)
def cudaGetDriverEntryPointByVersion(
    runtime: Runtime, table: int, name: int, result: int, version: Int, flags: int, status: int
) -> None:
    symbol = _symbol(runtime.peer.read_text(name), version, flags)
    (address,) = runtime.peer.load(table + symbols().index(symbol) * ADDRESS_BYTES, "Q") if symbol else (0,)
    runtime.store(result, "Q", address)
    if status:
        runtime.store(status, "i", 0 if symbol else NO_SUCH_SYMBOL)


@call(survives_failure=True)
def cudaGetDriverEntryPoint(runtime: Runtime, table: int, name: int, result: int, flags: int, status: int) -> None:
    cudaGetDriverEntryPointByVersion(runtime, table, name, result, runtime_version(), flags, status)


@call(survives_failure=True)
def cuGetProcAddress(
    runtime: Runtime, table: int, name: int, result: int, version: Int, flags: int, status: int
) -> None:
    """Its first form has no status, and fails instead."""
    has_status = runtime.symbol != runtime.name
    cudaGetDriverEntryPointByVersion(runtime, table, name, result, version, flags, status if has_status else 0)
    if not (has_status or runtime.peer.load(result, "Q")[0]):
        raise CudaError("SymbolNotFound")
