"""HLSL and Slang, under the rules of Direct3D."""

from warpsafe.frontends.compilers import Reader, for_every_target
from warpsafe.frontends.languages.record import SHADER_MEMORY, LanguageRecord, LanguageRules, LaunchLimits, Signs
from warpsafe.frontends.languages.syntax import BRACKETS, C_DECLARATION, OPERATIONS, Atomics, Syntax, qualifiers
from warpsafe.frontends.languages.wording import (
    TOGETHER,
    Dialect,
    MemoryWording,
)
from warpsafe.frontends.source import Source
from warpsafe.ir import Language, Space

PIXEL_SHADER = rb'\)\s*:\s*SV_Target|\[\s*earlydepthstencil|shader\s*\(\s*"(pixel|fragment)"'
WRITABLE_VIEW = rb"\b(RW|Append|Consume)(Byte|Structured|Buffer|Texture)"


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.hlsl import read

    return for_every_target(read, source)


WORDING = Dialect(
    memories={
        space: MemoryWording(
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
    subgroup_count="",
    subgroup_barrier="",
    keep_lock=TOGETHER.format("while (WaveActiveAnyTrue(!done))"),
    coherent="globallycoherent",
    coherent_holder="",
    barriers_need_coherent=False,
    group_scope="",
    device_scope="",
    version_without_fence="",
    copy_wait="",
    own_image_fence="",
    interlock="make the resource a rasterizer-ordered view, such as `RasterizerOrderedTexture2D`",
    interlock_limit="a rasterizer-ordered view orders only its own accesses",
    skip_helpers="`if (!IsHelperLane()) { ... }`",
    maximal_reconvergence="",
    operand_cure="wrap an index that differs between lanes in `NonUniformResourceIndex`",
    unaligned_copy="",
    ballot="",
    terms={"lane": "thread", "work-item": "thread", "subgroup": "wave", "workgroup": "group"},
)

SYNTAX = Syntax(
    as_cpp=(
        (rf"(?<![\w\]\s\[])\s*(?:(\[\s*\w+\s*(?:{BRACKETS})?\s*\])\s*)(?=[A-Za-z_\[])", "[[attribute]]"),
        (
            rf"(?:\A|\]|\belse)\s*(?=(\[\s*\w+\s*{BRACKETS}\s*\]|\[(?:branch|flatten|unroll|loop)\])\s*[A-Za-z_\[])",
            "[[attribute]]",
        ),
        (
            rf"(?<!:)(:\s*(?:(?i:SV_)\w+|(?:register|packoffset)\s*{BRACKETS}|(?:TEXCOORD|COLOR|POSITION|NORMAL)\d*\b))",
            " ",
        ),
        (r"\b(cbuffer\s+\w+)", 'extern "C"'),
        qualifiers("in out inout uniform groupshared globallycoherent precise nointerpolation [us]norm row_major"),
    ),
    declaration=C_DECLARATION,
    needs_braces=False,
    atomics=Atomics(
        word="{place}",
        volatile_word="{place}",
        operations=OPERATIONS,
        update="Interlocked{operation}({word}, {value}, {old})",
        load="InterlockedOr({word}, 0, {old})",
        store="InterlockedExchange({word}, {value}, {old})",
        swap="InterlockedCompareExchange({word}, {expected}, {value}, {old})",
        adds_floats=False,
        float_extension="",
        has_own_types=False,
    ),
    bit_casts={"float": ("uint", "asuint", "asfloat")},
    builtins={"subgroup_size": "WaveGetLaneCount()"},
    parameters={"lane": r"(?i)(\w+)\s*:\s*SV_GroupIndex"},
    mask=("", ""),
    has_volatile_locals=False,
    vote="WaveActiveAnyTrue",
    is_helper="",
    group_fence="",
    subgroup_barrier_takes_flags=False,
    before_barrier="",
    has_interlock_calls=False,
)

HLSL = LanguageRecord(
    name="hlsl",
    title="HLSL",
    language=Language.HLSL,
    suffixes=(".hlsl", ".compute", ".slang"),
    is_text=True,
    versions="",
    signs=Signs(
        language=rb"(?i)\[\s*numthreads\b|(?<!:):\s*SV_(Dispatch|Group|Position|Target|Depth|Vertex)",
        definition=rb"(?is)numthreads|RasterizerOrdered|\A(?=.*(%s))(?=.*(%s))" % (PIXEL_SHADER, WRITABLE_VIEW),
        mention=rb"(?i)numthreads",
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
        # The D3D12_CS_* constants of d3d12.h.
        limits=LaunchLimits(
            group_size=1024,
            group_sides=(1024, 1024, 64),
            groups=(65_535, 65_535, 65_535),
            static_shared_bytes=32 << 10,
            constant_bytes=None,
        ),
    ),
    wording=WORDING,
    syntax=SYNTAX,
    reader=_reader,
)
