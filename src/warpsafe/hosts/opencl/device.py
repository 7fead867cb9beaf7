"""The GPU that a program sees. It reports the limits that all the targets have, and takes what any of them can run."""

import struct
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod

from warpsafe import __version__
from warpsafe.frontends.opencl.compiler import USUAL_COMPILERS
from warpsafe.frontends.opencl.extensions import FEATURE, macros_of
from warpsafe.hosts.builds import opencl_device
from warpsafe.hosts.opencl.interface import ClError, Facts, numbered, uints, words
from warpsafe.launch.model import MAX_BUFFER_BYTES
from warpsafe.targets import Traits
from warpsafe.targets.model import Subgroups

DEFAULT, GPU = 1, 4
OUT_OF_ORDER, PROFILING = 1, 2
ALIGNMENT = 128  # bytes, of a sub-buffer's origin
MOST_SIDE, MOST_DEPTH, MOST_BUFFER_TEXELS = 16384, 2048, 1 << 27
CONSTANT_BYTES = 64 << 10  # the least that a device may have
PROFILE = "FULL_PROFILE"
EVERY_ROUNDING = 0x3F  # with denormals, infinities and a fused multiply-add
BASIC_EXTENSIONS = (
    *("cl_khr_icd", "cl_khr_byte_addressable_store"),
    *(f"cl_khr_{space}_int32_{kind}_atomics" for space in ("global", "local") for kind in ("base", "extended")),
)
MODELLED_FEATURES = (
    *("images", "int64", "read_write_images", "generic_address_space", "work_group_collective_functions"),
    *("atomic_order_acq_rel", "atomic_order_seq_cst", "atomic_scope_device", "atomic_scope_all_devices"),
)
NO, YES = uints(0), uints(1)


class Device:
    def __init__(self, targets: Sequence[Traits]) -> None:
        self._targets = targets
        self._traits = opencl_device(targets)
        compilers = self._traits.compilers or USUAL_COMPILERS[:1]
        if len(targets) == 1:
            compilers = compilers[:1]
        self._versions = sorted({version for each in compilers for version in each.versions})
        self._macros = {macro for each in compilers for macro in macros_of(each)} - {"cl_khr_depth_images"}
        self.most_lanes = min(each.max_group_size for each in targets)
        self.subgroup_size = max(self._traits.subgroup_sizes)

    def admit(self, group_size: Sequence[int]) -> None:
        if prod(group_size) > (most := max(each.max_group_size for each in self._targets)):
            reason = f"a work-group has {prod(group_size):,} work-items, and the most is {most:,}"
            raise ClError("INVALID_WORK_GROUP_SIZE", reason)
        for axis, side in enumerate(group_size):
            if side > (most := max(_sides(each)[axis] for each in self._targets)):
                reason = f"a work-group has {side:,} work-items along axis {axis}, and the most is {most:,}"
                raise ClError("INVALID_WORK_ITEM_SIZE", reason)

    def admit_local(self, size: int) -> None:
        if size > (most := max(each.max_shared_bytes for each in self._targets)):
            raise ClError("OUT_OF_RESOURCES", f"it needs {size:,} bytes of local memory, and the most is {most:,}")

    @cached_property
    def facts(self) -> Facts:
        """All but its platform."""
        version = self._versions[-1]
        macros = self._macros
        traits = self._traits
        extensions = [*BASIC_EXTENSIONS, *sorted(each for each in macros if each.startswith("cl_"))]
        has_double = "cl_khr_fp64" in macros
        has_half = "cl_khr_fp16" in macros
        is_modern = version >= "2"
        has_subgroups = "__opencl_subgroup_builtins" in macros
        optional = {
            "fp64": has_double,
            "subgroups": has_subgroups,
            "3d_image_writes": "cl_khr_3d_image_writes" in macros,
        }
        features = [*MODELLED_FEATURES, *(name for name, is_there in optional.items() if is_there)]
        return numbered(
            0x1000,
            TYPE=words(GPU),
            VENDOR_ID=uints(0),
            MAX_COMPUTE_UNITS=uints(max(2, traits.resident[0])),
            MAX_WORK_ITEM_DIMENSIONS=uints(3),
            MAX_WORK_GROUP_SIZE=words(self.most_lanes),
            MAX_WORK_ITEM_SIZES=words(*map(min, zip(*map(_sides, self._targets), strict=True))),
            **{f"PREFERRED_VECTOR_WIDTH_{type}": YES for type in ("CHAR", "SHORT", "INT", "LONG", "FLOAT")},
            PREFERRED_VECTOR_WIDTH_DOUBLE=uints(has_double),
            MAX_CLOCK_FREQUENCY=uints(1000),  # so a step is a nanosecond
            ADDRESS_BITS=uints(64),
            MAX_READ_IMAGE_ARGS=uints(128),
            MAX_WRITE_IMAGE_ARGS=uints(64),
            MAX_MEM_ALLOC_SIZE=words(MAX_BUFFER_BYTES),
            **{f"IMAGE2D_MAX_{side}": words(MOST_SIDE) for side in ("WIDTH", "HEIGHT")},
            **{f"IMAGE3D_MAX_{side}": words(MOST_DEPTH) for side in ("WIDTH", "HEIGHT", "DEPTH")},
            IMAGE_SUPPORT=YES,
            MAX_PARAMETER_SIZE=words(4096),
            MAX_SAMPLERS=uints(16),
            MEM_BASE_ADDR_ALIGN=uints(8 * ALIGNMENT),
            MIN_DATA_TYPE_ALIGN_SIZE=uints(ALIGNMENT),
            SINGLE_FP_CONFIG=words(EVERY_ROUNDING),
            GLOBAL_MEM_CACHE_TYPE=uints(2),
            GLOBAL_MEM_CACHELINE_SIZE=uints(ALIGNMENT),
            GLOBAL_MEM_CACHE_SIZE=words(1 << 20),
            GLOBAL_MEM_SIZE=words(2 * MAX_BUFFER_BYTES),
            MAX_CONSTANT_BUFFER_SIZE=words(CONSTANT_BYTES),
            MAX_CONSTANT_ARGS=uints(8),
            LOCAL_MEM_TYPE=uints(1),
            LOCAL_MEM_SIZE=words(min(each.max_shared_bytes for each in self._targets)),
            ERROR_CORRECTION_SUPPORT=NO,
            PROFILING_TIMER_RESOLUTION=words(1),
            ENDIAN_LITTLE=YES,
            AVAILABLE=YES,
            COMPILER_AVAILABLE=YES,
            EXECUTION_CAPABILITIES=words(1),
            QUEUE_ON_HOST_PROPERTIES=words(OUT_OF_ORDER | PROFILING),
            NAME=f"warpsafe {traits.name}",
            VENDOR="warpsafe",
            DRIVER_VERSION=__version__,
            PROFILE=PROFILE,
            VERSION=f"OpenCL {version} warpsafe",
            EXTENSIONS=" ".join(extensions),
            PLATFORM=None,
            DOUBLE_FP_CONFIG=words(EVERY_ROUNDING if has_double else 0),
            HALF_FP_CONFIG=words(EVERY_ROUNDING if has_half else 0),
            PREFERRED_VECTOR_WIDTH_HALF=uints(has_half),
            HOST_UNIFIED_MEMORY=NO,
            **{f"NATIVE_VECTOR_WIDTH_{type}": YES for type in ("CHAR", "SHORT", "INT", "LONG", "FLOAT")},
            NATIVE_VECTOR_WIDTH_DOUBLE=uints(has_double),
            NATIVE_VECTOR_WIDTH_HALF=uints(has_half),
            OPENCL_C_VERSION=f"OpenCL C {max((each for each in self._versions if each < '3'), default='1.2')} ",
            LINKER_AVAILABLE=YES,
            BUILT_IN_KERNELS="",
            IMAGE_MAX_BUFFER_SIZE=words(MOST_BUFFER_TEXELS),
            IMAGE_MAX_ARRAY_SIZE=words(MOST_DEPTH),
            PARENT_DEVICE=words(0),
            PARTITION_MAX_SUB_DEVICES=uints(0),
            PARTITION_PROPERTIES=words(0),
            PARTITION_AFFINITY_DOMAIN=words(0),
            PARTITION_TYPE=b"",
            REFERENCE_COUNT=uints(1),
            PREFERRED_INTEROP_USER_SYNC=YES,
            PRINTF_BUFFER_SIZE=words(1 << 20),
            IMAGE_PITCH_ALIGNMENT=uints(0),
            IMAGE_BASE_ADDRESS_ALIGNMENT=uints(0),
            MAX_READ_WRITE_IMAGE_ARGS=uints(64 if is_modern else 0),
            MAX_GLOBAL_VARIABLE_SIZE=words(0),
            QUEUE_ON_DEVICE_PROPERTIES=words(0),
            QUEUE_ON_DEVICE_PREFERRED_SIZE=uints(0),
            QUEUE_ON_DEVICE_MAX_SIZE=uints(0),
            MAX_ON_DEVICE_QUEUES=uints(0),
            MAX_ON_DEVICE_EVENTS=uints(0),
            SVM_CAPABILITIES=words(0b11 if is_modern else 0),  # buffers, coarse and fine
            GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE=words(0),
            MAX_PIPE_ARGS=uints(0),
            PIPE_MAX_ACTIVE_RESERVATIONS=uints(0),
            PIPE_MAX_PACKET_SIZE=uints(0),
            **{f"PREFERRED_{space}_ATOMIC_ALIGNMENT": uints(0) for space in ("PLATFORM", "GLOBAL", "LOCAL")},
            IL_VERSION="",
            MAX_NUM_SUB_GROUPS=uints(-(-self.most_lanes // self.subgroup_size) if has_subgroups else 0),
            SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS=uints(
                has_subgroups and all(each.subgroups is Subgroups.FAIR for each in self._targets)
            ),
            NUMERIC_VERSION=uints(numeric(version)),
        ) | numbered(
            0x1060,
            EXTENSIONS_WITH_VERSION=versioned((each, "1.0") for each in extensions),
            ILS_WITH_VERSION=b"",
            BUILT_IN_KERNELS_WITH_VERSION=b"",
            ATOMIC_MEMORY_CAPABILITIES=words(0b1110111),  # every order, and every scope from the work-group's up
            ATOMIC_FENCE_CAPABILITIES=words(0b1111111),
            NON_UNIFORM_WORK_GROUP_SUPPORT=uints(is_modern),
            OPENCL_C_ALL_VERSIONS=versioned(("OpenCL C", each) for each in sorted({"1.0", "1.1", *self._versions})),
            PREFERRED_WORK_GROUP_SIZE_MULTIPLE=words(self.subgroup_size),
            WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT=uints(is_modern),
            GENERIC_ADDRESS_SPACE_SUPPORT=uints(is_modern),
        ) | numbered(
            0x106F,
            OPENCL_C_FEATURES=versioned((FEATURE + each, "3.0") for each in features),
            DEVICE_ENQUEUE_CAPABILITIES=words(0),
            PIPE_SUPPORT=NO,
            LATEST_CONFORMANCE_VERSION_PASSED="v0000-01-01-00",
        )  # fmt: skip


def numeric(version: str) -> int:
    major, minor = map(int, version.split("."))
    return major << 22 | minor << 12


def versioned(names: Iterable[tuple[str, str]]) -> bytes:
    return b"".join(struct.pack("I64s", numeric(version), name.encode()) for name, version in names)


def _sides(traits: Traits) -> Sequence[int]:
    return traits.max_group_sides or (traits.max_group_size,) * 3
