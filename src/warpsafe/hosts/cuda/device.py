"""The GPU that a program sees. It has few multiprocessors, so that a grid which is sized to fill it is quick to run."""

from math import prod

from warpsafe.frontends.cuda.architectures import USUAL, Architecture
from warpsafe.hosts.cuda.heap import CAPACITY
from warpsafe.hosts.cuda.interface import CudaError
from warpsafe.ir import Dim3
from warpsafe.targets import Traits

MULTIPROCESSORS = 8
WARP = 32
THREADS_PER_MULTIPROCESSOR = 2048
BLOCKS_PER_MULTIPROCESSOR = 32
REGISTERS = 65536
SHARED_BYTES = 48 << 10  # for a block, unless its kernel opts in to more
BLOCK_SIDES = (1024, 1024, 64)
GRID_SIDES = ((1 << 31) - 1, 65535, 65535)
PITCH_ALIGNMENT = 512
TEXTURE_PITCH_ALIGNMENT = 32
IMAGE_SIDES = {
    "1D Width": (32768,),
    "2D Width Height": (131072, 65536),
    "3D Width Height Depth": (16384, 16384, 16384),
    "1DLayered Width Layers": (32768, 2048),
    "2DLayered Width Height Layers": (32768, 32768, 2048),
    "Cubemap Width": (32768,),
    "CubemapLayered Width Layers": (32768, 2046),
}
PORTABLE_CLUSTER, LARGEST_CLUSTER = 8, 16  # blocks
KILOHERTZ = 1_000_000  # so a step is a cycle
ABILITIES = """
    CanMapHostMemory CanUseHostPointerForRegisteredMem ConcurrentKernels ConcurrentManagedAccess CooperativeLaunch
    GlobalL1CacheSupported HostRegisterSupported LocalL1CacheSupported ManagedMemory MemoryPoolsSupported
    StreamPrioritiesSupported UnifiedAddressing
""".split()  # noqa: SIM905


class Device:
    def __init__(self, traits: Traits) -> None:
        self.traits = traits
        self.name = f"warpsafe's {traits.name}"
        versions = [version for compiler in traits.compilers for version in compiler.versions]
        self.architecture = Architecture.parse(versions[0]) if versions else USUAL
        self.is_hopper = self.architecture.number >= 900  # or later
        self.most_threads = min(traits.max_group_size, BLOCK_SIDES[0])

    def facts(self) -> list[tuple[str, str, int | tuple[int, ...]]]:
        """Each by its name in `cudaDeviceProp`, and in `cudaDeviceAttr`, where each part of one has an ending.

        What is not here, the device lacks.
        """
        number, shared = self.architecture.number, self.traits.max_shared_bytes
        return [
            ("major", "ComputeCapabilityMajor", number // 100),
            ("minor", "ComputeCapabilityMinor", number % 100 // 10),
            ("multiProcessorCount", "MultiProcessorCount", MULTIPROCESSORS),
            ("warpSize", "WarpSize", WARP),
            ("maxThreadsPerBlock", "MaxThreadsPerBlock", self.most_threads),
            ("maxThreadsDim", "MaxBlockDim X Y Z", BLOCK_SIDES),
            ("maxGridSize", "MaxGridDim X Y Z", GRID_SIDES),
            ("maxThreadsPerMultiProcessor", "MaxThreadsPerMultiProcessor", THREADS_PER_MULTIPROCESSOR),
            ("maxBlocksPerMultiProcessor", "MaxBlocksPerMultiprocessor", BLOCKS_PER_MULTIPROCESSOR),
            ("regsPerBlock", "MaxRegistersPerBlock", REGISTERS),
            ("regsPerMultiprocessor", "MaxRegistersPerMultiprocessor", REGISTERS),
            ("sharedMemPerBlock", "MaxSharedMemoryPerBlock", min(shared, SHARED_BYTES)),
            ("sharedMemPerBlockOptin", "MaxSharedMemoryPerBlockOptin", shared),
            ("sharedMemPerMultiprocessor", "MaxSharedMemoryPerMultiprocessor", shared),
            ("totalGlobalMem", "", CAPACITY),
            ("totalConstMem", "TotalConstantMemory", 64 << 10),
            ("memPitch", "MaxPitch", (1 << 31) - 1),
            ("textureAlignment", "TextureAlignment", PITCH_ALIGNMENT),
            ("texturePitchAlignment", "TexturePitchAlignment", TEXTURE_PITCH_ALIGNMENT),
            ("surfaceAlignment", "SurfaceAlignment", PITCH_ALIGNMENT),
            *(
                (f"max{kind}{shape.split()[0]}", f"Max{kind}{shape}", sides)
                for kind in ("Texture", "Surface")
                for shape, sides in IMAGE_SIDES.items()
            ),
            ("maxTexture2DLinear", "MaxTexture2DLinear Width Height Pitch", (131072, 65000, 2097120)),
            ("", "MaxTexture1DLinearWidth", 1 << 28),
            ("", "VirtualMemoryManagementSupported", 1),
            ("l2CacheSize", "L2CacheSize", 4 << 20),
            ("memoryBusWidth", "GlobalMemoryBusWidth", 256),
            ("asyncEngineCount", "AsyncEngineCount", 2),
            ("", "ClockRate", KILOHERTZ),
            ("", "MemoryClockRate", KILOHERTZ),
            ("", "SingleToDoublePrecisionPerfRatio", 2),
            ("", "GpuOverlap", 1),
            ("clusterLaunch", "ClusterLaunch", self.is_hopper),
            ("", "TensorMapAccessSupported", self.is_hopper),
            *((name[0].lower() + name[1:], name, 1) for name in ABILITIES),
        ]

    def resident_blocks(self, threads: int, shared_bytes: int) -> int:
        """On one multiprocessor. Registers are no limit, since no code is made for a real GPU."""
        by_threads = THREADS_PER_MULTIPROCESSOR // (-(-threads // WARP) * WARP)
        by_memory = self.traits.max_shared_bytes // max(shared_bytes, 1)
        return min(BLOCKS_PER_MULTIPROCESSOR, by_threads, by_memory) if threads <= self.most_threads else 0

    def admit(self, grid: Dim3, block: Dim3) -> None:
        for what, sides, bounds in (("grid", grid, GRID_SIDES), ("block", block, BLOCK_SIDES)):
            for axis, side, most in zip("xyz", sides, bounds, strict=True):
                if not 1 <= side <= most:
                    raise CudaError("InvalidConfiguration", f"its {what}'s {axis} is {side:,}, not from 1 to {most:,}")
        if prod(block) > self.most_threads:
            reason = f"its block has {prod(block):,} threads, and the most is {self.most_threads:,}"
            raise CudaError("InvalidConfiguration", reason)
