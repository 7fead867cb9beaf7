"""OpenCL C."""

from warpsafe.frontends.compilers import Reader
from warpsafe.frontends.languages.record import NO_LIMITS, LanguageRecord, LanguageRules, MemoryRules, Signs
from warpsafe.frontends.languages.syntax import C_DECLARATION, LOWER_CASE_OPERATIONS, Atomics, Syntax, qualifiers
from warpsafe.frontends.languages.wording import (
    BOUND_TRIPS,
    ONE_FOR_ALL,
    SAME_OPERAND,
    Dialect,
    MemoryWording,
)
from warpsafe.frontends.source import Source
from warpsafe.ir import Language, Leniency, Order, Space


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.opencl import reader

    return reader(source)


def _memory(name: str, flag: str, fence: str = "") -> MemoryWording:
    fence = fence or f"atomic_work_item_fence({flag}, memory_order_acq_rel, memory_scope_device)"
    widening = f"add {flag} to the flags of that barrier, or of the fences on both sides"
    return MemoryWording(name, f"barrier({flag})", fence, "atomic_add", "atomic_or({address}, 0)", widening)


WORDING = Dialect(
    memories={
        Space.GLOBAL: _memory("global memory", "CLK_GLOBAL_MEM_FENCE"),
        Space.SHARED: _memory("local memory", "CLK_LOCAL_MEM_FENCE", "mem_fence(CLK_LOCAL_MEM_FENCE)"),
        Space.IMAGE: _memory("image memory", "CLK_IMAGE_MEM_FENCE"),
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
    coherent="",
    coherent_holder="",
    barriers_need_coherent=False,
    group_scope="memory_scope_work_group",
    device_scope="memory_scope_device",
    version_without_fence="OpenCL 1.x",
    copy_wait="wait_group_events",
    own_image_fence="atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item)",
    interlock="",
    interlock_limit="",
    skip_helpers=BOUND_TRIPS,
    maximal_reconvergence="",
    operand_cure=SAME_OPERAND,
    unaligned_copy="`vload4` and `vstore4`",
    ballot="",
    terms={},
)

SYNTAX = Syntax(
    as_cpp=(
        qualifiers("(?:__)?(?:kernel|global|local|constant|private|generic|read_only|write_only|read_write) restrict"),
    ),
    declaration=C_DECLARATION,
    needs_braces=False,
    atomics=Atomics(
        word="{address}",
        volatile_word="{address}",
        operations=LOWER_CASE_OPERATIONS,
        update="atomic_{operation}({word}, {value})",
        load="atomic_or({word}, 0)",
        store="atomic_xchg({word}, {value})",
        swap="atomic_cmpxchg({word}, {expected}, {value})",
        adds_floats=False,
        float_extension="",
        has_own_types=False,
    ),
    bit_casts={"float": ("uint", "as_uint", "as_float"), "double": ("ulong", "as_ulong", "as_double")},
    builtins={
        "lane": "get_local_id(0)",
        "group_size": "get_local_size(0)",
        "subgroup_size": "get_max_sub_group_size()",
        "subgroup_count": "get_num_sub_groups()",
    },
    parameters={},
    mask=("", ""),
    has_volatile_locals=True,
    vote="",
    is_helper="",
    group_fence="mem_fence(CLK_GLOBAL_MEM_FENCE)",
    subgroup_barrier_takes_flags=True,
    before_barrier="",
    has_interlock_calls=False,
)

OPENCL = LanguageRecord(
    name="opencl",
    title="OpenCL C",
    language=Language.OPENCL,
    suffixes=(".cl", ".ocl"),
    is_text=True,
    versions=r"1\.[012]|[23]\.0",
    signs=Signs(
        language=rb"\b(__kernel|get_(global|local|group)_id)\b",
        definition=rb"\b(__)?kernel\b[^;{]{0,10000}+\{",
        mention=rb"\b(__)?kernel\b|KERNEL",
    ),
    memory=MemoryRules(
        model="OpenCL",
        own=Leniency.STORE_AFTER_RELEASE,
        tolerated=Leniency.NONE,
        atomics_order_own_space=True,
        completing_order=Order.RELEASE,  # `write_mem_fence` is older than the memory model
    ),
    rules=LanguageRules(
        is_shader=False,
        vendor="",
        subgroup_size=None,
        has_exact_subgroup_size=True,
        barriers_skip_returned_lanes=False,
        has_inner_pointers=False,
        has_dynamic_shared=False,
        has_named_variables=False,
        limits=NO_LIMITS,
    ),
    wording=WORDING,
    syntax=SYNTAX,
    reader=_reader,
)
