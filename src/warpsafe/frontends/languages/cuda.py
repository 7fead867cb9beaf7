"""CUDA C++."""

from warpsafe.frontends.compilers import Reader
from warpsafe.frontends.languages.record import LanguageRecord, LanguageRules, LaunchLimits, MemoryRules, Signs
from warpsafe.frontends.languages.syntax import BRACKETS, C_DECLARATION, OPERATIONS, Atomics, Syntax
from warpsafe.frontends.languages.wording import (
    BOUND_TRIPS,
    ONE_FOR_ALL,
    Dialect,
    MemoryWording,
)
from warpsafe.frontends.source import Source
from warpsafe.ir import Language, Leniency, Order, Space


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.cuda import reader

    return reader(source)


WORDING = Dialect(
    memories={
        space: MemoryWording(name, "__syncthreads()", fence, "atomicAdd", "atomicOr({address}, 0)")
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
    subgroup_count="",
    subgroup_barrier="__syncwarp()",
    keep_lock=f"{ONE_FOR_ALL}, or require Volta or later",
    coherent="",
    coherent_holder="",
    barriers_need_coherent=False,
    group_scope="cuda::thread_scope_block",
    device_scope="cuda::thread_scope_device",
    version_without_fence="",
    copy_wait="",
    own_image_fence="",
    interlock="",
    interlock_limit="",
    skip_helpers=BOUND_TRIPS,
    maximal_reconvergence="",
    operand_cure="give an operand that the operation allows",
    unaligned_copy="`memcpy`",
    ballot="__ballot_sync(0xffffffff, condition)",
    terms={"lane": "thread", "work-item": "thread", "subgroup": "warp", "workgroup": "block", "group": "block"},
)

SYNTAX = Syntax(
    as_cpp=((rf"\b(__(?:align|cluster_dims|maxnreg)__\s*{BRACKETS})", "volatile"),),
    declaration=C_DECLARATION,
    needs_braces=False,
    atomics=Atomics(
        word="{address}",
        volatile_word="({type} *){address}",
        operations=OPERATIONS,
        update="atomic{operation}({word}, {value})",
        load="atomicOr({word}, 0)",
        store="atomicExch({word}, {value})",
        swap="atomicCAS({word}, {expected}, {value})",
        adds_floats=True,
        float_extension="",
        has_own_types=False,
    ),
    bit_casts={
        "float": ("unsigned", "__float_as_uint", "__uint_as_float"),
        "double": ("unsigned long long", "__double_as_longlong", "__longlong_as_double"),
    },
    builtins={"lane": "threadIdx.x", "group_size": "blockDim.x", "subgroup_size": "warpSize"},
    parameters={},
    mask=("unsigned", "0xffffffff"),
    has_volatile_locals=True,
    vote="",
    is_helper="",
    group_fence="__threadfence_block()",
    subgroup_barrier_takes_flags=False,
    before_barrier="",
    has_interlock_calls=False,
)

CUDA = LanguageRecord(
    name="cuda",
    title="CUDA",
    language=Language.CUDA,
    suffixes=(".cu", ".cuh"),
    is_text=True,
    versions=r"[1-9][0-9]{1,2}0[af]?",
    signs=Signs(
        language=rb"\b__global__\b",
        definition=rb"__global__[^;{]{0,10000}+\{",
        mention=rb"__global__|<<<|[Ll]aunch\w*Kernel",
    ),
    memory=MemoryRules(
        model="PTX",
        own=Leniency.VOLATILE_FLAG | Leniency.LAST_UPDATE | Leniency.STORE_AFTER_RELEASE,
        tolerated=Leniency.VOLATILE_HAND_OVER,
        atomics_order_own_space=True,
        completing_order=Order.ACQ_REL,
    ),
    rules=LanguageRules(
        is_shader=False,
        vendor="nvidia",
        subgroup_size=32,
        has_exact_subgroup_size=True,
        barriers_skip_returned_lanes=True,
        has_inner_pointers=True,
        has_dynamic_shared=True,
        has_named_variables=True,
        # Those that all architectures share in CCCL's arch_traits.h.
        limits=LaunchLimits(
            group_size=1024,
            group_sides=(1024, 1024, 64),
            groups=((1 << 31) - 1, 65_535, 65_535),
            static_shared_bytes=48 << 10,
            constant_bytes=64 << 10,
        ),
    ),
    wording=WORDING,
    syntax=SYNTAX,
    reader=_reader,
)
