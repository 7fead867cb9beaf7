"""Kernels: how compiled code registers and launches them, and what a program can ask about them."""

from math import prod

from warpsafe.hosts.cuda.calls.code import module_at
from warpsafe.hosts.cuda.device import MULTIPROCESSORS, REGISTERS, THREADS_PER_MULTIPROCESSOR, WARP
from warpsafe.hosts.cuda.headers import member_name
from warpsafe.hosts.cuda.interface import CudaError, Sides, call, is_drivers
from warpsafe.hosts.cuda.launches import (
    cluster_of,
    fixed_cluster,
    kernel_of,
    largest_cluster,
    launch,
    most_dynamic_shared,
    static_shared,
)
from warpsafe.hosts.cuda.parameters import DRIVERS_CONFIGURATION, RUNTIMES_CONFIGURATION, attributes_at
from warpsafe.hosts.cuda.registry import KernelEntry
from warpsafe.hosts.cuda.runtime import Configuration, Runtime
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.faults import NotModelledError
from warpsafe.hosts.shim.signatures import Int, Unsigned

SPEED_HINTS = ("PreferredSharedMemoryCarveout", "ClusterSchedulingPolicyPreference")
LAUNCH_HINTS = ("Ignore", "AccessPolicyWindow", "SynchronizationPolicy", "Priority", *SPEED_HINTS)


@call("__cudaRegisterFatBinary", survives_failure=True)
def register_file(runtime: Runtime, wrapper: int) -> int:
    return runtime.handle_of(module_at(runtime, wrapper))


@call("__cudaRegisterFunction", survives_failure=True)
def register_kernel(runtime: Runtime, file: int, twin: int, _: int, symbol: int) -> None:
    runtime.registry.add_kernel(twin, runtime.find(file, HostModule), runtime.peer.read_text(symbol))


@call("__cudaRegisterVar", survives_failure=True)
def register_variable(runtime: Runtime, file: int, twin: int, _: int, symbol: int) -> None:
    runtime.registry.add_variable(twin, runtime.find(file, HostModule), runtime.peer.read_text(symbol))


@call("__cudaRegisterManagedVar", survives_failure=True)
def register_managed_variable(runtime: Runtime, file: int, pointer: int, _: int, symbol: int) -> None:
    """nvcc's host code reaches it through that pointer."""
    address = runtime.registry.add_managed(runtime.find(file, HostModule), runtime.peer.read_text(symbol))
    runtime.store(pointer, "Q", address)


@call("__cudaInitModule", survives_failure=True)
def initialize_file(runtime: Runtime) -> int:
    return True


@call("__cudaGetKernel", "cudaGetKernel", "cudaGetFuncBySymbol", "cuKernelGetFunction", survives_failure=True)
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


@call("cuLaunchCooperativeKernel")
def cuLaunchKernel(
    runtime: Runtime,
    kernel: int,
    columns: Unsigned,
    rows: Unsigned,
    layers: Unsigned,
    x: Unsigned,
    y: Unsigned,
    z: Unsigned,
    shared_bytes: Unsigned,
    stream: int,
    arguments: int,
    extra: int,
) -> None:
    sizes = Configuration((columns, rows, layers), (x, y, z), shared_bytes, stream, runtime.site)
    is_cooperative = runtime.name != "cuLaunchKernel"  # that one has no `extra`
    extra = 0 if is_cooperative else extra
    runtime.submit(stream, launch(runtime, kernel, sizes, arguments, extra, is_cooperative=is_cooperative))


@call("cuLaunchKernelEx")
def cudaLaunchKernelExC(runtime: Runtime, configuration: int, kernel: int, arguments: int, extra: int) -> None:
    """Only the driver's has `extra`."""
    sizes, is_cooperative = _configured(runtime, configuration)
    extra = extra if is_drivers(runtime.name) else 0
    runtime.submit(sizes.stream, launch(runtime, kernel, sizes, arguments, extra, is_cooperative=is_cooperative))


def _configured(runtime: Runtime, address: int) -> tuple[Configuration, bool]:
    """With whether it is cooperative."""
    layout = DRIVERS_CONFIGURATION if is_drivers(runtime.name) else RUNTIMES_CONFIGURATION
    *sides, shared_bytes, stream, attributes, count = runtime.peer.load(address, layout)
    is_cooperative, cluster = False, None
    for number, (value, y, z) in attributes_at(runtime.peer, attributes, count).items():
        name = member_name("cudaLaunchAttributeID", number).removeprefix("cudaLaunchAttribute")
        if name == "Cooperative":
            is_cooperative = bool(value)
        elif name == "ClusterDimension":
            cluster = (value, y, z) if value or y or z else None
        elif name not in LAUNCH_HINTS and (value or name != "ProgrammaticStreamSerialization"):
            raise NotModelledError(f"the launch attribute `cudaLaunchAttribute{name or number}`")
    grid, block = tuple(sides[:3]), tuple(sides[3:])
    return Configuration(grid, block, shared_bytes, stream, runtime.site, cluster), is_cooperative


def _attributes(runtime: Runtime, kernel: int) -> tuple[int, ...]:
    """As `CUfunction_attribute` numbers them."""
    entry = runtime.registry.entry(kernel)
    version = runtime.device.architecture.number // 10
    threads = _most_threads(runtime, entry)
    registers = REGISTERS // THREADS_PER_MULTIPROCESSOR
    sizes = (static_shared(runtime, entry), 0, 0)
    clusters = (0, *(fixed_cluster(runtime, entry) or (0, 0, 0)), entry.may_have_large_clusters, 0)
    return threads, *sizes, registers, version, version, 0, most_dynamic_shared(runtime, entry), -1, *clusters


def _most_threads(runtime: Runtime, entry: KernelEntry) -> int:
    return kernel_of(runtime, entry).most_lanes or runtime.device.most_threads


@call()
def cudaFuncGetAttributes(runtime: Runtime, result: int, kernel: int) -> None:
    threads, *rest, may_be_large, policy = _attributes(runtime, kernel)  # the struct has these in another order
    runtime.store(result, "3Q13i", *rest[:3], threads, *rest[3:], policy, may_be_large)


@call("cuKernelGetAttribute")
def cuFuncGetAttribute(runtime: Runtime, result: int, attribute: Int, kernel: int) -> None:
    if not member_name("CUfunction_attribute_enum", attribute):
        raise CudaError("InvalidValue")
    runtime.store(result, "i", dict(enumerate(_attributes(runtime, kernel))).get(attribute, 0))


@call()
def cuKernelSetAttribute(runtime: Runtime, attribute: Int, value: Int, kernel: int) -> None:
    cudaFuncSetAttribute(runtime, kernel, attribute, value)


@call()
def cudaFuncSetAttribute(runtime: Runtime, kernel: int, attribute: Int, value: Int) -> None:
    entry = runtime.registry.entry(kernel)
    name = member_name("cudaFuncAttribute", attribute)
    if name == "cudaFuncAttributeMaxDynamicSharedMemorySize":
        most = runtime.device.traits.max_shared_bytes - static_shared(runtime, entry)
        if not 0 <= value <= most:
            raise CudaError("InvalidValue", f"the kernel can have at most {most:,} bytes of dynamic shared memory")
        entry.most_dynamic_shared = value
    elif name == "cudaFuncAttributeNonPortableClusterSizeAllowed":
        entry.may_have_large_clusters = bool(value)
    elif name.removeprefix("cudaFuncAttribute") not in SPEED_HINTS:
        raise NotModelledError(f"the attribute `{name or attribute}`")


@call("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    runtime: Runtime, result: int, kernel: int, threads: Int, shared_bytes: int
) -> None:
    if threads < 1:
        raise CudaError("InvalidValue")
    entry = runtime.registry.entry(kernel)
    entry.asked_sizes.add(threads)
    runtime.store(result, "i", _occupancy(runtime, entry, threads, shared_bytes))


@call("cuOccupancyMaxPotentialBlockSizeWithFlags")
def cuOccupancyMaxPotentialBlockSize(
    runtime: Runtime, blocks: int, threads: int, kernel: int, sizing: int, shared_bytes: int, limit: Int
) -> None:
    """`sizing` is a function that gives a block's shared bytes. Of equally good sizes, the largest is taken."""
    entry = runtime.registry.entry(kernel)
    most = min(limit if limit > 0 else THREADS_PER_MULTIPROCESSOR, _most_threads(runtime, entry))
    fits = {
        size: _occupancy(runtime, entry, size, runtime.peer.invoke(sizing, size) if sizing else shared_bytes)
        for size in (most, *range((most - 1) // WARP * WARP, 0, -WARP))
    }
    best = max(fits, key=lambda size: size * fits[size])
    entry.asked_sizes.add(best)
    runtime.store(blocks, "i", fits[best] * MULTIPROCESSORS)
    runtime.store(threads, "i", best if fits[best] else 0)


@call("cuOccupancyMaxPotentialClusterSize")
def cudaOccupancyMaxPotentialClusterSize(runtime: Runtime, result: int, kernel: int) -> None:
    runtime.store(result, "i", min(largest_cluster(runtime, runtime.registry.entry(kernel)), MULTIPROCESSORS))


@call("cuOccupancyMaxActiveClusters")
def cudaOccupancyMaxActiveClusters(runtime: Runtime, result: int, kernel: int, configuration: int) -> None:
    entry = runtime.registry.entry(kernel)
    (sizes, _) = _configured(runtime, configuration)
    threads = prod(sizes.block)
    entry.asked_sizes.add(threads)
    blocks = MULTIPROCESSORS * _occupancy(runtime, entry, max(threads, 1), sizes.shared_bytes)
    runtime.store(result, "i", blocks // prod(cluster_of(runtime, entry, sizes)))


def _occupancy(runtime: Runtime, entry: KernelEntry, threads: int, shared_bytes: int) -> int:
    fits = threads <= _most_threads(runtime, entry) and shared_bytes <= most_dynamic_shared(runtime, entry)
    return runtime.device.resident_blocks(threads, static_shared(runtime, entry) + shared_bytes) if fits else 0


@call()
def cudaOccupancyAvailableDynamicSMemPerBlock(runtime: Runtime, result: int, kernel: int, blocks: Int) -> None:
    if blocks < 1:
        raise CudaError("InvalidValue")
    entry = runtime.registry.entry(kernel)
    share = runtime.device.traits.max_shared_bytes // blocks - static_shared(runtime, entry)
    runtime.store(result, "Q", max(0, min(share, most_dynamic_shared(runtime, entry))))
