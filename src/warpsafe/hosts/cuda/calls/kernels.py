"""Kernels: how compiled code registers and launches them, and what a program can ask about them."""

from warpsafe.hosts.cuda.device import REGISTERS, THREADS_PER_MULTIPROCESSOR
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.interface import CudaError, NotModelledError, Sides, call
from warpsafe.hosts.cuda.launches import kernel_of, launch, most_dynamic_shared, static_shared
from warpsafe.hosts.cuda.modules import module_at
from warpsafe.hosts.cuda.runtime import Configuration, Runtime
from warpsafe.hosts.dispatch import Module
from warpsafe.hosts.shim.signatures import Int

LAUNCH_ATTRIBUTE_BYTES = 72
LAUNCH_HINTS = ("Ignore", "AccessPolicyWindow", "SynchronizationPolicy", "Priority", "PreferredSharedMemoryCarveout")


@call("__cudaRegisterFatBinary", survives_failure=True)
def register_file(runtime: Runtime, wrapper: int) -> int:
    return runtime.handle_of(module_at(runtime, wrapper))


@call("__cudaRegisterFunction", survives_failure=True)
def register_kernel(runtime: Runtime, file: int, twin: int, _: int, symbol: int) -> None:
    runtime.registry.add_kernel(twin, runtime.find(file, Module), runtime.peer.read_text(symbol))


@call("__cudaRegisterVar", survives_failure=True)
def register_variable(runtime: Runtime, file: int, twin: int, _: int, symbol: int) -> None:
    runtime.registry.add_variable(twin, runtime.find(file, Module), runtime.peer.read_text(symbol))


@call("__cudaRegisterManagedVar", survives_failure=True)
def register_managed_variable(runtime: Runtime, file: int, pointer: int, _: int, symbol: int) -> None:
    """nvcc's host code reaches it through that pointer."""
    runtime.store(
        pointer, "Q", runtime.registry.add_managed(runtime.find(file, Module), runtime.peer.read_text(symbol))
    )


@call("__cudaInitModule", survives_failure=True)
def initialize_file(runtime: Runtime) -> int:
    return True


@call("__cudaGetKernel", "cudaGetKernel", survives_failure=True)
def find_kernel(runtime: Runtime, result: int, twin: int) -> None:
    runtime.registry.entry(twin)
    runtime.store(result, "Q", twin)


@call("__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary", survives_failure=True)
def finish_file(runtime: Runtime) -> None:
    runtime.flush()


@call("__cudaPushCallConfiguration", survives_failure=True)
def push_configuration(runtime: Runtime, grid: Sides, block: Sides, shared_bytes: int, stream: int) -> None:
    runtime.thread.configurations.append(Configuration(grid, block, shared_bytes, stream, runtime.site))


@call("__cudaPopCallConfiguration", survives_failure=True)
def pop_configuration(runtime: Runtime, grid: int, block: int, shared_bytes: int, stream: int) -> None:
    if not runtime.thread.configurations:
        raise CudaError("MissingConfiguration")
    given = runtime.thread.configurations.pop()
    runtime.store(grid, "3I", *given.grid)
    runtime.store(block, "3I", *given.block)
    runtime.store(shared_bytes, "Q", given.shared_bytes)
    runtime.store(stream, "Q", given.stream)
    runtime.thread.launch_site = given.site


@call("__cudaLaunchKernel")
def cudaLaunchKernel(
    runtime: Runtime, kernel: int, grid: Sides, block: Sides, arguments: int, shared_bytes: int, stream: int
) -> None:
    sizes = Configuration(grid, block, shared_bytes, stream, runtime.site)
    runtime.submit(stream, launch(runtime, kernel, sizes, arguments))


@call()
def cudaLaunchCooperativeKernel(
    runtime: Runtime, kernel: int, grid: Sides, block: Sides, arguments: int, shared_bytes: int, stream: int
) -> None:
    sizes = Configuration(grid, block, shared_bytes, stream, runtime.site)
    runtime.submit(stream, launch(runtime, kernel, sizes, arguments, is_cooperative=True))


@call()
def cudaLaunchKernelExC(runtime: Runtime, configuration: int, kernel: int, arguments: int) -> None:
    *sides, shared_bytes, stream, attributes, count = runtime.peer.load(configuration, "6I3QI")
    is_cooperative = False
    for index in range(count):
        number, _, value = runtime.peer.load(attributes + index * LAUNCH_ATTRIBUTE_BYTES, "iii")
        name = member_name("cudaLaunchAttributeID", number).removeprefix("cudaLaunchAttribute")
        if name == "Cooperative":
            is_cooperative = bool(value)
        elif name not in LAUNCH_HINTS and (value or name != "ProgrammaticStreamSerialization"):
            raise NotModelledError(f"the launch attribute `cudaLaunchAttribute{name or number}`")
    sizes = Configuration(tuple(sides[:3]), tuple(sides[3:]), shared_bytes, stream, runtime.site)
    runtime.submit(stream, launch(runtime, kernel, sizes, arguments, is_cooperative=is_cooperative))


@call()
def cudaFuncGetAttributes(runtime: Runtime, result: int, kernel: int) -> None:
    entry, version = runtime.registry.entry(kernel), runtime.device.architecture.number // 10
    threads = kernel_of(runtime, entry).most_lanes or runtime.device.most_threads
    sizes, registers = (static_shared(runtime, entry), 0, 0), REGISTERS // THREADS_PER_MULTIPROCESSOR
    numbers = (threads, registers, version, version, 0, most_dynamic_shared(runtime, entry), -1)
    runtime.store(result, "3Q7i24x", *sizes, *numbers)


@call()
def cudaFuncSetAttribute(runtime: Runtime, kernel: int, attribute: Int, value: Int) -> None:
    entry, name = runtime.registry.entry(kernel), member_name("cudaFuncAttribute", attribute)
    if name == "cudaFuncAttributeMaxDynamicSharedMemorySize":
        if not 0 <= value <= (most := runtime.device.traits.max_shared_bytes - static_shared(runtime, entry)):
            raise CudaError("InvalidValue", f"the kernel can have at most {most:,} bytes of dynamic shared memory")
        entry.most_dynamic_shared = value
    elif name != "cudaFuncAttributePreferredSharedMemoryCarveout":
        raise NotModelledError(f"the attribute `{name or attribute}`")


@call("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    runtime: Runtime, result: int, kernel: int, threads: Int, shared_bytes: int
) -> None:
    if threads < 1:
        raise CudaError("InvalidValue")
    entry = runtime.registry.entry(kernel)
    entry.asked_sizes.add(threads)
    blocks = runtime.device.resident_blocks(threads, static_shared(runtime, entry) + shared_bytes)
    fits = threads <= (kernel_of(runtime, entry).most_lanes or threads)
    runtime.store(result, "i", blocks if fits and shared_bytes <= most_dynamic_shared(runtime, entry) else 0)


@call()
def cudaOccupancyAvailableDynamicSMemPerBlock(runtime: Runtime, result: int, kernel: int, blocks: Int) -> None:
    if blocks < 1:
        raise CudaError("InvalidValue")
    entry = runtime.registry.entry(kernel)
    share = runtime.device.traits.max_shared_bytes // blocks - static_shared(runtime, entry)
    runtime.store(result, "Q", max(0, min(share, most_dynamic_shared(runtime, entry))))
