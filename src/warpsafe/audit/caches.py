"""Which caches may answer a load, and which an invalidate empties.

The rules are those of LLVM's AMDGPU memory model (AMDGPUUsage, SIMemoryLegalizer.cpp) at device scope, since the
writer may be in any workgroup. The L2 is taken to be coherent.
"""

import re
from collections.abc import Collection
from enum import Enum

from warpsafe.audit.listing import Listing


class GpuCache(Enum):
    VECTOR = "the compute unit's vector cache"  # GCN's L1, RDNA's L0
    SCALAR = "the scalar cache"
    ARRAY = "the shader array's L1 cache"  # gfx10 and gfx11


DEVICE_SCOPE = {"sc1", "scope:scope_dev", "scope:scope_sys"}
INVALIDATES = {
    "buffer_wbinvl1": GpuCache.VECTOR,
    "buffer_wbinvl1_vol": GpuCache.VECTOR,
    "buffer_wbinvl1_sc": GpuCache.VECTOR,
    "buffer_gl0_inv": GpuCache.VECTOR,
    "buffer_gl1_inv": GpuCache.ARRAY,
    "s_dcache_inv": GpuCache.SCALAR,
    "s_dcache_inv_vol": GpuCache.SCALAR,
}
SCOPED_INVALIDATES = ("buffer_inv", "global_inv", "global_wbinv")
# Spellings that no earlier generation has, for a listing without a header.
SIGNS = {
    12: re.compile(r"^s_wait_|^global_inv|\bscope:|\bth:|^s_\w+_co_"),
    11: re.compile(r"^s_delay_alu|^v_dual_|^s_\w+_not1_|^(?:s|buffer|global|flat)_\w*(?:load|store|swap)_[biu]\d+\b"),
    10: re.compile(
        r"^s_clause|^s_waitcnt_\w|^buffer_gl|^s_code_end|^v_\w+_(?:nc|co_ci)_|\bdlc\b|exec_b32|^v_cmp\w+ vcc_lo\b"
    ),
}


def generation_of(listing: Listing) -> int:
    """10 for gfx10, and so on. All of GCN follows one rule, so without a sign of RDNA it is 9."""
    if listing.generation:
        return listing.generation
    statements = (statement for function in listing.functions for statement in function.statements)
    texts = {" ".join((each.opcode, *each.operands[:1], *each.modifiers)) for each in statements}
    return next((generation for generation, sign in SIGNS.items() if any(map(sign.search, texts))), 9)


def answering(opcode: str, flags: Collection[str], generation: int) -> tuple[GpuCache, ...]:
    """The caches that may give a load the same old value for ever."""
    has_array_cache = generation in (10, 11)
    # On those chips `slc` evicts the line that it hits.
    if DEVICE_SCOPE.intersection(flags) or (has_array_cache and "slc" in flags):
        return ()
    caches = [] if "glc" in flags else [GpuCache.SCALAR if opcode.startswith("s_") else GpuCache.VECTOR]
    if has_array_cache and ("dlc" if generation == 10 else "glc") not in flags:
        caches.append(GpuCache.ARRAY)
    return tuple(caches)


def emptied(opcode: str, flags: Collection[str]) -> tuple[GpuCache, ...]:
    if opcode in SCOPED_INVALIDATES:
        return (GpuCache.VECTOR,) if DEVICE_SCOPE.intersection(flags) else ()
    return (INVALIDATES[opcode],) if opcode in INVALIDATES else ()


def bypass_bits(generation: int) -> str:
    return {10: "`glc dlc`", 11: "`glc`", 12: "`scope:SCOPE_DEV`"}.get(generation, "`glc` (`sc1` on gfx94x)")
