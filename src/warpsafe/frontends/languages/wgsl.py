"""WGSL. A program can ask WebGPU for the device's own limits, so the language has none."""

from warpsafe.frontends.compilers import Reader, for_every_target
from warpsafe.frontends.languages.record import NO_LIMITS, SHADER_MEMORY, LanguageRecord, LanguageRules, Signs
from warpsafe.frontends.languages.syntax import BRACKETS, OPERATIONS, Atomics, Syntax
from warpsafe.frontends.languages.wording import (
    BOUND_TRIPS,
    ONE_FOR_ALL,
    SAME_OPERAND,
    Dialect,
    MemoryWording,
)
from warpsafe.frontends.source import Source
from warpsafe.ir import Language, Leniency, Space


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.wgsl import read

    return for_every_target(read, source)


WORDING = Dialect(
    memories={
        space: MemoryWording(
            name, barrier, "", "atomicAdd", "atomicLoad(&{place})", f"call `{barrier}` beside that barrier"
        )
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
    subgroup_count="",
    subgroup_barrier="",
    keep_lock=ONE_FOR_ALL,
    coherent="",
    coherent_holder="",
    barriers_need_coherent=False,
    group_scope="",
    device_scope="",
    version_without_fence="",
    copy_wait="",
    own_image_fence="",
    interlock="",
    interlock_limit="",
    skip_helpers=BOUND_TRIPS,
    maximal_reconvergence="",
    operand_cure=f"{SAME_OPERAND}. Lanes may differ in `subgroupShuffle`",
    unaligned_copy="",
    ballot="",
    terms={},
)

SYNTAX = Syntax(
    as_cpp=(
        (rf"(@\s*\w+\s*(?:{BRACKETS})?)", " "),
        (r"\b((?:enable|requires|diagnostic|alias|import|const_assert)\s+\w[^;]*;|struct\b[^}]*\})", " "),
        (r"\bfn\s+\w+\s*(\([^{]*)", "()"),
        (r"\b(var\s*<[^>]*>|const\b|override\b)\s*\w+\s*(:[^=;]*)?[=;]", "let ", " "),
        (r"\b(?:var|let)\s+\w+\s*(:[^=;]*)", " "),
        (r"\b(break\s+if)\b", "return"),
        (r"(?<!@)\b(?:if|while|switch)\b()[^{;]*()\{", "(", ")"),
        (r"(,)\s*\)", " "),
        (r"\b(loop)\s*\{", "for (;;)"),
        (r"\b(continuing|case\b[^{;]*|default\s*:?\s*)\s*\{", " "),
    ),
    declaration="var {name}: {type}",
    needs_braces=True,
    atomics=Atomics(
        word="&{place}",
        volatile_word="&{place}",
        operations={**OPERATIONS, "-": "Sub"},
        update="atomic{operation}({word}, {value})",
        load="atomicLoad({word})",
        store="atomicStore({word}, {value})",
        swap="",
        adds_floats=False,
        float_extension="",
        has_own_types=True,
    ),
    bit_casts={"f32": ("u32", "bitcast<u32>", "bitcast<f32>")},
    builtins={},
    parameters={
        "lane": r"local_invocation_index\s*\)\s*(\w+)",
        "subgroup_size": r"\(\s*subgroup_size\s*\)\s*(\w+)",
        "subgroup_count": r"num_subgroups\s*\)\s*(\w+)",
    },
    mask=("", ""),
    has_volatile_locals=False,
    vote="",
    is_helper="",
    group_fence="",
    subgroup_barrier_takes_flags=False,
    before_barrier="barrier",
    has_interlock_calls=False,
)

WGSL = LanguageRecord(
    name="wgsl",
    title="WGSL",
    language=Language.WGSL,
    suffixes=(".wgsl", ".wesl"),
    is_text=True,
    versions="",
    signs=Signs(
        language=rb"@\s*(compute|fragment)\b",
        definition=rb"(?s)@\s*compute|\A(?=.*@\s*fragment\s*(@|fn\b))(?=.*(read_write|texture_storage))",
        mention=b"",
    ),
    memory=SHADER_MEMORY._replace(own=Leniency.NONE),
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
