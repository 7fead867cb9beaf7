"""How each language spells what a finding mentions. Findings are written in the terms of Khronos, then translated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from warpsafe.ir import Kernel, Language, Space

# Code is skipped, and a term counts only as a whole word of prose: not in an option, a path or a name.
TERM = re.compile(r"`[^`]*`|(?<!\S)(lane|subgroup|workgroup|group|work-item)(?=(?:s|'s)?[,;:.]?(?:\s|$))")


class Memory(NamedTuple):
    name: str
    barrier: str  # orders it within a workgroup
    fence: str  # orders it for every lane that can reach it; empty if the language has none
    add: str
    read: str  # an atomic read of {place}, which is at {address} in {variable}
    widening: str = ""  # the cure for a barrier or fence that leaves it out, if that is not to add `fence`


@dataclass(frozen=True)
class Dialect:
    memories: Mapping[Space, Memory]
    swap: str
    exchange: str
    float_bits: str
    volatile: str
    narrow: str  # what orders memory only within a workgroup
    subgroup_size: str
    subgroup_barrier: str
    keep_lock: str  # how to take a lock in lockstep
    subgroup_count: str = ""
    coherent: str = ""  # the qualifier without which a fence does not carry a buffer's data
    group_scope: str = ""
    device_scope: str = ""
    interlock: str = ""
    skip_helpers: str = "bound its trips"
    maximal_reconvergence: str = ""
    unaligned_copy: str = ""
    header: str = ""  # of the primitives, if the language has them
    terms: Mapping[str, str] = field(default_factory=dict)

    def memory(self, space: Space) -> Memory:
        return self.memories.get(space, self.memories[Space.GLOBAL])

    def translate(self, text: str) -> str:
        return TERM.sub(lambda match: self.terms.get(match[1], match[0]), text)


def _opencl_memory(name: str, flag: str, fence: str = "") -> Memory:
    fence = fence or f"atomic_work_item_fence({flag}, memory_order_acq_rel, memory_scope_device)"
    widening = f"add {flag} to the flags of that barrier, or of the fences on both sides"
    return Memory(name, f"barrier({flag})", fence, "atomic_add", "atomic_or({address}, 0)", widening)


ONE_FOR_ALL = "let one lane of each workgroup take it for the others"
TOGETHER = "do the work inside a loop that the subgroup leaves together: `{}`"

OPENCL = Dialect(
    memories={
        Space.GLOBAL: _opencl_memory("global memory", "CLK_GLOBAL_MEM_FENCE"),
        Space.SHARED: _opencl_memory("local memory", "CLK_LOCAL_MEM_FENCE", "mem_fence(CLK_LOCAL_MEM_FENCE)"),
        Space.IMAGE: _opencl_memory("image memory", "CLK_IMAGE_MEM_FENCE"),
    },
    swap="atomic_cmpxchg",
    exchange="atomic_xchg",
    float_bits="as_uint",
    volatile="`volatile`",
    narrow="`mem_fence`, `barrier` and `memory_scope_work_group`",
    subgroup_size="get_sub_group_size()",
    subgroup_count="get_num_sub_groups()",
    subgroup_barrier="sub_group_barrier",
    keep_lock=ONE_FOR_ALL,
    group_scope="memory_scope_work_group",
    device_scope="memory_scope_device",
    unaligned_copy="`vload4` and `vstore4`",
    header="warpsafe/opencl.h",
)

CUDA = Dialect(
    memories={
        space: Memory(name, "__syncthreads()", fence, "atomicAdd", "atomicOr({address}, 0)")
        for space, name, fence in (
            (Space.GLOBAL, "global memory", "__threadfence()"),
            (Space.SHARED, "shared memory", "__threadfence_block()"),
        )
    },
    swap="atomicCAS",
    exchange="atomicExch",
    float_bits="__float_as_uint",
    volatile="`volatile`",
    narrow="`__threadfence_block`, `__syncthreads` and atomics of block scope",
    subgroup_size="warpSize",
    subgroup_barrier="__syncwarp()",
    keep_lock=f"{ONE_FOR_ALL}, or require Volta or later",
    group_scope="cuda::thread_scope_block",
    device_scope="cuda::thread_scope_device",
    unaligned_copy="`memcpy`",
    header="warpsafe/cuda.h",
    terms={"lane": "thread", "work-item": "thread", "subgroup": "warp", "workgroup": "block", "group": "block"},
)

GLSL = Dialect(
    memories={
        Space.GLOBAL: Memory(
            "buffer memory",
            "memoryBarrierBuffer(); barrier();",
            "memoryBarrierBuffer()",
            "atomicAdd",
            "atomicOr({place}, 0)",
        ),
        Space.SHARED: Memory(
            "shared memory", "barrier()", "memoryBarrierShared()", "atomicAdd", "atomicOr({place}, 0)"
        ),
        Space.IMAGE: Memory(
            "image memory",
            "memoryBarrierImage(); barrier();",
            "memoryBarrierImage()",
            "imageAtomicAdd",
            "imageAtomicOr({variable}, texel, 0)",
        ),
    },
    swap="atomicCompSwap",
    exchange="atomicExchange",
    float_bits="floatBitsToUint",
    volatile="`coherent` or `volatile`",
    narrow="`groupMemoryBarrier`, `barrier` and `gl_ScopeWorkgroup`",
    subgroup_size="gl_SubgroupSize",
    subgroup_count="gl_NumSubgroups",
    subgroup_barrier="subgroupBarrier()",
    keep_lock=TOGETHER.format("while (subgroupAny(!done))"),
    coherent="coherent",
    group_scope="gl_ScopeWorkgroup",
    device_scope="gl_ScopeDevice",
    interlock="put the accesses between `beginInvocationInterlockARB()` and `endInvocationInterlockARB()`",
    skip_helpers="`if (!gl_HelperInvocation) { ... }`, or after a `demote`, `helperInvocationEXT()`",
    maximal_reconvergence="void main() [[maximally_reconverges]]",
    header="warpsafe/glsl.h",
)

HLSL = Dialect(
    memories={
        space: Memory(
            name,
            f"{kind}MemoryBarrierWithGroupSync()",
            f"{kind}MemoryBarrier()",
            "InterlockedAdd",
            "InterlockedOr({place}, 0, value)",
        )
        for space, name, kind in (
            (Space.GLOBAL, "device memory", "Device"),
            (Space.SHARED, "groupshared memory", "Group"),
        )
    },
    swap="InterlockedCompareExchange",
    exchange="InterlockedExchange",
    float_bits="asuint",
    volatile="`globallycoherent`",
    narrow="`GroupMemoryBarrier`, and any barrier on a resource that is not `globallycoherent`,",
    subgroup_size="WaveGetLaneCount()",
    subgroup_barrier="",
    keep_lock=TOGETHER.format("while (WaveActiveAnyTrue(!done))"),
    coherent="globallycoherent",
    interlock="make the resource a rasterizer-ordered view, such as `RasterizerOrderedTexture2D`",
    skip_helpers="`if (!IsHelperLane()) { ... }`",
    terms={"lane": "thread", "work-item": "thread", "subgroup": "wave", "workgroup": "group"},
)

WGSL = Dialect(
    memories={
        space: Memory(name, barrier, "", "atomicAdd", "atomicLoad(&{place})", f"call `{barrier}` beside that barrier")
        for space, name, barrier in (
            (Space.GLOBAL, "storage memory", "storageBarrier()"),
            (Space.SHARED, "workgroup memory", "workgroupBarrier()"),
            (Space.IMAGE, "texture memory", "textureBarrier()"),
        )
    },
    swap="atomicCompareExchangeWeak",
    exchange="atomicStore",
    float_bits="bitcast<u32>",
    volatile="plain data",
    narrow="`storageBarrier` and `workgroupBarrier`",
    subgroup_size="@builtin(subgroup_size)",
    subgroup_barrier="",
    keep_lock=ONE_FOR_ALL,
)

DIALECTS = {
    Language.OPENCL: OPENCL,
    Language.CUDA: CUDA,
    Language.GLSL: GLSL,
    Language.HLSL: HLSL,
    Language.WGSL: WGSL,
}


def dialect_of(kernel: Kernel) -> Dialect:
    dialect = DIALECTS[kernel.language]
    if not kernel.is_fragment_shader:
        return dialect
    subgroup = dialect.translate("subgroup")  # the nearest thing to a workgroup that fragments have
    terms = {"lane": "fragment", "work-item": "fragment", "subgroup": subgroup, "workgroup": subgroup}
    return replace(dialect, terms=terms)
