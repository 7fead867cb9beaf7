"""The Metal Shading Language, for compute kernels."""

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
    from warpsafe.frontends.metal import reader

    return reader(source)


def _memory(name: str, flag: str) -> MemoryWording:
    barrier = f"threadgroup_barrier(mem_flags::{flag})"
    read = "atomic_load_explicit({address}, memory_order_relaxed)"
    widening = f"add `mem_flags::{flag}` to the flags of that barrier"
    fence = f"atomic_thread_fence(mem_flags::{flag}, memory_order_seq_cst)"
    return MemoryWording(name, barrier, fence, "atomic_fetch_add_explicit", read, widening)


WORDING = Dialect(
    memories={
        Space.GLOBAL: _memory("device memory", "mem_device"),
        Space.SHARED: _memory("threadgroup memory", "mem_threadgroup"),
        Space.IMAGE: _memory("a texture", "mem_texture"),
    },
    swap="atomic_compare_exchange_weak_explicit",
    exchange="atomic_exchange_explicit",
    float_bits="as_type<uint>",
    volatile="`volatile`",
    narrow="`threadgroup_barrier` and `simdgroup_barrier`",
    subgroup_size="[[threads_per_simdgroup]]",
    subgroup_count="[[simdgroups_per_threadgroup]]",
    subgroup_barrier="simdgroup_barrier",
    keep_lock=ONE_FOR_ALL,
    coherent="coherent(device)",
    coherent_holder="",
    barriers_need_coherent=False,
    group_scope="thread_scope_threadgroup",
    device_scope="thread_scope_device",
    version_without_fence="",
    copy_wait="",
    own_image_fence="",
    interlock="",
    interlock_limit="",
    skip_helpers=BOUND_TRIPS,
    maximal_reconvergence="",
    operand_cure=SAME_OPERAND,
    unaligned_copy="a packed type, such as `packed_float4`",
    ballot="",
    terms={
        **{"lane": "thread", "work-item": "thread"},
        **{"subgroup": "SIMD-group", "workgroup": "threadgroup", "group": "threadgroup"},
    },
)

SYNTAX = Syntax(
    as_cpp=(
        qualifiers("kernel vertex fragment device threadgroup constant thread"),
        (r"(\[\[(?:[^][]|\[[^][]*\])*\]\]|\bcoherent\s*\(\w+\))", " "),
    ),
    declaration=C_DECLARATION,
    needs_braces=False,
    atomics=Atomics(
        word="({space} atomic_{type} *){address}",
        volatile_word="({space} atomic_{type} *){address}",
        operations=LOWER_CASE_OPERATIONS,
        update="atomic_fetch_{operation}_explicit({word}, {value}, memory_order_relaxed)",
        load="atomic_load_explicit({word}, memory_order_relaxed)",
        store="atomic_store_explicit({word}, {value}, memory_order_relaxed)",
        swap="",
        adds_floats=True,
        float_extension="",
        has_own_types=False,
    ),
    bit_casts={"float": ("uint", "as_type<uint>", "as_type<float>")},
    builtins={},
    parameters={
        "lane": r"(\w+)\s*\[\[\s*thread_(?:index|position)_in_threadgroup",
        "group_size": r"(\w+)\s*\[\[\s*threads_per_threadgroup",
        "subgroup_size": r"(\w+)\s*\[\[\s*threads_per_simdgroup",
        "subgroup_count": r"(\w+)\s*\[\[\s*simdgroups_per_threadgroup",
    },
    mask=("", ""),
    has_volatile_locals=True,
    vote="simd_any",
    is_helper="",
    group_fence="",
    subgroup_barrier_takes_flags=True,
    before_barrier="",
    has_interlock_calls=False,
)

METAL = LanguageRecord(
    name="metal",
    title="Metal",
    language=Language.METAL,
    suffixes=(".metal",),
    is_text=True,
    versions="",
    signs=Signs(
        language=rb"#\s*include\s*<metal_|using\s+namespace\s+metal\b",
        definition=rb"\bkernel\b[^;{]{0,10000}+\{",
        mention=rb"\bkernel\b|instantiate",
    ),
    # Of the three models, Vulkan's is the one whose barriers name the memory that they order.
    memory=MemoryRules(
        model="Vulkan",
        own=Leniency.NONE,
        tolerated=Leniency.NONE,
        atomics_order_own_space=False,
        completing_order=Order.ACQ_REL,
    ),
    rules=LanguageRules(
        is_shader=False,
        vendor="apple",
        subgroup_size=None,
        has_exact_subgroup_size=True,
        barriers_skip_returned_lanes=True,  # on Apple silicon, the specification says
        has_inner_pointers=True,
        has_dynamic_shared=False,
        has_named_variables=False,
        limits=NO_LIMITS._replace(group_size=1024),
    ),
    wording=WORDING,
    syntax=SYNTAX,
    reader=_reader,
)
