"""GLSL, and SPIR-V, whose kernels follow the same rules."""

from warpsafe.frontends.compilers import Reader, for_every_target
from warpsafe.frontends.languages.record import NO_LIMITS, SHADER_MEMORY, LanguageRecord, LanguageRules, Signs
from warpsafe.frontends.languages.syntax import BRACKETS, C_DECLARATION, OPERATIONS, Atomics, Syntax, qualifiers
from warpsafe.frontends.languages.wording import (
    SAME_OPERAND,
    TOGETHER,
    Dialect,
    MemoryWording,
)
from warpsafe.frontends.source import Source
from warpsafe.ir import Language, Space


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.glsl import read

    return for_every_target(read, source)


def _binary_reader(source: Source) -> Reader:
    from warpsafe.frontends.spirv import read

    return for_every_target(read, source)


WORDING = Dialect(
    memories={
        Space.GLOBAL: MemoryWording(
            "buffer memory",
            "memoryBarrierBuffer(); barrier();",
            "memoryBarrierBuffer()",
            "atomicAdd",
            "atomicOr({place}, 0)",
        ),
        Space.SHARED: MemoryWording(
            "shared memory", "barrier()", "memoryBarrierShared()", "atomicAdd", "atomicOr({place}, 0)"
        ),
        Space.IMAGE: MemoryWording(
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
    coherent_holder="the buffer that holds ",
    barriers_need_coherent=True,
    group_scope="gl_ScopeWorkgroup",
    device_scope="gl_ScopeDevice",
    version_without_fence="",
    copy_wait="",
    own_image_fence="",
    interlock="put the accesses between `beginInvocationInterlockARB()` and `endInvocationInterlockARB()`",
    interlock_limit="",
    skip_helpers="`if (!gl_HelperInvocation) { ... }`, or after a `demote`, `helperInvocationEXT()`",
    maximal_reconvergence="void main() [[maximally_reconverges]]",
    operand_cure=f"{SAME_OPERAND}. Lanes may differ in `subgroupShuffle`, and in an index marked `nonuniformEXT`",
    unaligned_copy="",
    ballot="",
    terms={},
)

SYNTAX = Syntax(
    as_cpp=(
        (rf"(\blayout\s*{BRACKETS}\s*(?:in|out|buffer|uniform)\s*;|\bprecision\b[^;]*;)", " "),
        (rf"\b(layout\s*{BRACKETS})(?!\s*\w+\s*;)", "volatile"),
        (r"\b(buffer|uniform)\s+\w+\s*\{", "struct"),
        (r"\b(?:u?int|float|[iu]?vec\d)(\[\w*\])", " "),
        (r"(\[\[[^][]*\]\])\s*\{", " "),
        qualifiers("in out inout uniform shared flat precise (?:high|medium|low)p (?:read|write)only restrict"),
        qualifiers(r"\w*coherent nonprivate nonuniformEXT"),
    ),
    declaration=C_DECLARATION,
    needs_braces=False,
    atomics=Atomics(
        word="{place}",
        volatile_word="{place}",
        operations=OPERATIONS,
        update="atomic{operation}({word}, {value})",
        load="atomicOr({word}, 0)",
        store="atomicExchange({word}, {value})",
        swap="atomicCompSwap({word}, {expected}, {value})",
        adds_floats=True,
        float_extension="GL_EXT_shader_atomic_float",
        has_own_types=False,
    ),
    bit_casts={"float": ("uint", "floatBitsToUint", "uintBitsToFloat")},
    builtins={
        "lane": "gl_LocalInvocationIndex",
        "subgroup_size": "gl_SubgroupSize",
        "subgroup_count": "gl_NumSubgroups",
    },
    parameters={},
    mask=("", ""),
    has_volatile_locals=False,
    vote="subgroupAny",
    is_helper="gl_HelperInvocation",
    group_fence="",
    subgroup_barrier_takes_flags=False,
    before_barrier="fence",
    has_interlock_calls=True,
)

GLSL = LanguageRecord(
    name="glsl",
    title="GLSL",
    language=Language.GLSL,
    suffixes=(".comp", ".frag", ".glsl"),
    is_text=True,
    versions="",
    signs=Signs(
        language=rb"(?m)^(\xef\xbb\xbf)?[ \t]*#[ \t]*version\b",
        definition=rb"#\s*version",
        mention=rb"local_size_",
    ),
    memory=SHADER_MEMORY,
    rules=LanguageRules(
        is_shader=True,
        vendor="",
        subgroup_size=None,
        has_exact_subgroup_size=False,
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

SPIRV = GLSL._replace(
    name="spirv",
    title="SPIR-V",
    suffixes=(".spv",),
    is_text=False,
    signs=Signs(language=rb"\A(\x03\x02\x23\x07|\x07\x23\x02\x03)", definition=b"", mention=b""),
    reader=_binary_reader,
)
