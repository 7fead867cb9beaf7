"""Modules and libraries, which are the same here, and linking, whose result is PTX."""

from dataclasses import field
from pathlib import Path

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import read_file, require_regular
from warpsafe.hosts.cuda.interface import CudaError, call
from warpsafe.hosts.cuda.modules import WRAPPER, joined
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.files import shortened
from warpsafe.hosts.shim.signatures import Int, Unsigned
from warpsafe.launch.memory import ADDRESS_BYTES

LOGS, MEASURES = (3, 5), (2, 4, 6)  # the compiler's options that give results: its logs; their lengths, and its time
LTO_INPUT = 5


@dataclass(eq=False)
class Link:
    name: str
    codes: list[str] = field(default_factory=list)


def module_at(runtime: Runtime, address: int) -> HostModule:
    peer, loader = runtime.peer, runtime.loader
    is_built_here = runtime.session.modules and peer.read(address, len(WRAPPER)).tobytes() == WRAPPER
    # Where a binary would be, `building` has put the file's number.
    if is_built_here and (number := peer.read_text(peer.load(address, "iiQ")[-1])).isdecimal():
        return runtime.session.modules[int(number)]
    name = loader.name_in(runtime.file_at(address))
    return loader.module(name, loader.code_at(name, address))


def _file(runtime: Runtime, name: int) -> tuple[Path, bytes]:
    path = Path(runtime.folder, runtime.peer.read_text(name))
    try:
        require_regular(path)
        return path, read_file(path)
    except InputError as error:
        raise CudaError("FileNotFound", str(error)) from None


def _leave_no_logs(runtime: Runtime, count: int, options: int, values: int) -> None:
    for index, option in enumerate(runtime.peer.load(options, f"{count}i")):
        place = values + index * ADDRESS_BYTES
        if option in MEASURES:
            runtime.store(place, "Q", 0)
        elif option in LOGS and (log := runtime.peer.load(place, "Q")[0]):
            runtime.store(log, "x")


@call("cuLibraryLoadFromFile", "cudaLibraryLoadFromFile")
def cuModuleLoad(runtime: Runtime, result: int, file: int) -> None:
    (path, content) = _file(runtime, file)
    loader = runtime.loader
    name = shortened(path) if path.suffix == ".ptx" else loader.name_in(path.name)
    runtime.give(result, loader.module(name, loader.code_in(name, content)))


@call("cuModuleLoadFatBinary", "cuLibraryLoadData", "cudaLibraryLoadData")
def cuModuleLoadData(runtime: Runtime, result: int, image: int) -> None:
    runtime.give(result, module_at(runtime, image))


@call()
def cuModuleLoadDataEx(runtime: Runtime, result: int, image: int, count: Unsigned, options: int, values: int) -> None:
    _leave_no_logs(runtime, count, options, values)
    cuModuleLoadData(runtime, result, image)


@call("cuLibraryUnload", "cudaLibraryUnload")
def cuModuleUnload(runtime: Runtime, handle: int) -> None:
    """It lasts, since loading the same file again gives the same one."""
    runtime.find(handle, HostModule)


@call("cuLibraryGetKernel", "cudaLibraryGetKernel")
def cuModuleGetFunction(runtime: Runtime, result: int, handle: int, name: int) -> None:
    module = runtime.find(handle, HostModule)
    symbol = runtime.peer.read_text(name)
    if not runtime.session.consumer.library.has_kernel(module, symbol):
        raise CudaError("SymbolNotFound", f"the module has no kernel `{symbol}`")
    twin = runtime.handle_of((module, symbol))
    runtime.registry.add_kernel(twin, module, symbol)
    runtime.store(result, "Q", twin)


@call("cuLibraryGetGlobal", "cudaLibraryGetGlobal")
def cuModuleGetGlobal(runtime: Runtime, address: int, size: int, handle: int, name: int) -> None:
    module = runtime.find(handle, HostModule)
    symbol = runtime.peer.read_text(name)
    if not (variable := runtime.session.consumer.library.variable(module, symbol)):
        raise CudaError("SymbolNotFound", f"the module has no variable `{symbol}`")
    allocation = runtime.registry.storage(module, variable)
    for result, value in ((address, allocation.address), (size, allocation.size)):
        if result:
            runtime.store(result, "Q", value)


@call()
def cuLibraryGetModule(runtime: Runtime, result: int, library: int) -> None:
    runtime.give(result, runtime.find(library, HostModule))


@call("cuFuncGetModule")
def cuKernelGetLibrary(runtime: Runtime, result: int, kernel: int) -> None:
    runtime.give(result, runtime.registry.entry(kernel).module)


@call("cuKernelGetName", "cudaFuncGetName")
def cuFuncGetName(runtime: Runtime, result: int, kernel: int) -> None:
    runtime.store(result, "Q", runtime.peer.text(runtime.registry.entry(kernel).symbol))


@call()
def cuLinkCreate(runtime: Runtime, count: Unsigned, options: int, values: int, result: int) -> None:
    _leave_no_logs(runtime, count, options, values)
    runtime.give(result, Link(runtime.loader.name_in(runtime.executable)))


def _add(runtime: Runtime, handle: int, type: int, content: bytes) -> None:
    if type == LTO_INPUT:
        raise NotModelledError("linking NVVM's code")
    link = runtime.find(handle, Link)
    link.codes.append(runtime.loader.code_in(link.name, content))


@call()
def cuLinkAddData(runtime: Runtime, link: int, type: Int, data: int, size: int) -> None:
    _add(runtime, link, type, runtime.peer.read(data, size).tobytes())


@call()
def cuLinkAddFile(runtime: Runtime, link: int, type: Int, file: int) -> None:
    _add(runtime, link, type, _file(runtime, file)[1])


@call()
def cuLinkComplete(runtime: Runtime, handle: int, result: int, size: int) -> None:
    link = runtime.find(handle, Link)
    text = joined(link.name, link.codes)
    runtime.store(result, "Q", runtime.peer.text(text))
    if size:
        runtime.store(size, "Q", len(text.encode()) + 1)


@call()
def cuLinkDestroy(runtime: Runtime, link: int) -> None:
    runtime.forget(runtime.find(link, Link))


@call("__warpsafeCompiled", survives_failure=True)
def note_compilation(runtime: Runtime, cubin: int, ptx: int) -> None:
    """See native/nvrtc.c."""
    runtime.loader.note_origin(cubin, ptx)
