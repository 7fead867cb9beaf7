"""The built-in calls that patches look for, in all languages."""

import re

GROUP_BARRIER = re.compile(
    r"\b((work_group_|threadgroup_)?barrier|controlBarrier|__syncthreads\w*|\w+WithGroupSync|sync|arrive_and_wait"
    r"|(workgroup|storage|texture)Barrier|work_group_(reduce|scan|broadcast|all|any)\w*"
    r"|async_work_group_\w*copy|wait_group_events)\s*\("
    r"|\bbar(rier)?(\.cta)?\.sync\b"
)
SUBGROUP_BARRIER = re.compile(r"\b(sub_group_barrier|subgroupBarrier|__syncwarp|simdgroup_barrier)\s*\(")
BARRIER = re.compile(f"{GROUP_BARRIER.pattern}|{SUBGROUP_BARRIER.pattern}")
# Those that need the whole subgroup, or read another lane's value.
COLLECTIVE = re.compile(
    r"\b(__(shfl|ballot|any|all|match|reduce)\w*|shfl\w*|(intel_)?sub_group_(reduce|scan|broadcast|shuffle|all|any)\w*"
    r"|subgroup(Shuffle|Broadcast)\w*|WaveReadLaneAt|simd_(shuffle|broadcast)\w*)\s*\("
    f"|{SUBGROUP_BARRIER.pattern}"
)
FENCE = re.compile(
    r"\b(\w*mem_fence|atomic_(work_item|thread)_fence|__threadfence\w*|\w*[mM]emoryBarrier(?!With)\w*)\s*\("
)
ATOMIC = re.compile(
    r"\b((__hip_|__)?atom(?!ic_(work_item_fence|init|ref|thread))\w+|imageAtomic\w+|Interlocked\w+)\s*\("
    r"|[.>](fetch_\w+|exchange|compare_exchange\w+|load|store)\s*\("
)
SWAP = re.compile(r"(?i)cmpxchg|CAS\w*\s*\(|CompSwap|Compare_?Exchange")
