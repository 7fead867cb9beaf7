"""Ways of breaking the headers: each loop in its usual, wrong shape, and fences that are too weak."""

from typing import NamedTuple

from primitives.cases import EVERY_CASE
from primitives.programs import is_offered

from warpsafe.include import header_text

EVERY_LANGUAGE = ("cuda", "opencl", "glsl", "hip", "hlsl", "metal")  # that shares the code in common/


class Mutant(NamedTuple):
    name: str
    case: str
    variant: str
    old: str
    new: str
    shows_as: tuple[str, ...]  # kinds or causes
    is_common: bool  # it is the same in every language, and depends on nothing in their layers

    def header(self):
        text = header_text(self.variant.partition("-")[0])
        assert text.count(self.old) == 1
        return text.replace(self.old, self.new)


def each_of(variants, name, case, old, new, *shows_as):
    offered = (variant for variant in variants if is_offered(EVERY_CASE[case], variant))
    return [Mutant(name, case, variant, old, new, shows_as, variants is EVERY_LANGUAGE) for variant in offered]


MUTANTS = [
    # The loops
    *each_of(
        ("cuda", "opencl", "glsl-subgroups", "hip", "hlsl-subgroups"),
        "flag-for-vote",
        "locked",
        "WSI_ANY(wait.team, wait.waits != 0u)",
        "wait.waits != 0u",
        "divergent-spin",
        "hold-and-wait",
    ),
    *each_of(
        ["metal"],
        "flag-for-vote",
        "locked-in-group",
        "WSI_ANY(wait.team, wait.waits != 0u)",
        "wait.waits != 0u",
        "hang",
    ),
    *each_of(["metal-other"], "plain-zero", "locked-in-group", "!= wait.zero", "!= 0u", "divergent-spin"),
    *each_of(("opencl-portable", "glsl", "hlsl"), "plain-zero", "locked", "!= wait.zero", "!= 0u", "divergent-spin"),
    *each_of(("opencl-portable", "glsl"), "plain-zero", "exchange-64", "!= wait.zero", "!= 0u", "divergent-spin"),
    *each_of(
        EVERY_LANGUAGE,
        "keep-first-lock",
        "locked-pair",
        " || !WSI_GIVE(lower))",
        ")",
        "hold-and-wait",
        "never-released",
    ),
    *each_of(
        EVERY_LANGUAGE,
        "wait-for-link",
        "submit",
        "caller.next = wsi_meet(caller, finished, WSI_BATON);",
        "while (caller.next == 0u) caller.next = wsi_meet(caller, finished, 0u);",
        "hang",
    ),
    *each_of(
        EVERY_LANGUAGE, "past-the-tail", "submit", "return batch == caller.acquired ? 0u :", "return", "data-race"
    ),
    *each_of(
        EVERY_LANGUAGE,
        "plain-head",
        "defer",
        "WSI_EXCHANGE(WS_AT(list), slot + 1u);",
        "ws_load(list); ws_store(list, slot + 1u);",
        "wrong-result",
    ),
    *each_of(EVERY_LANGUAGE, "no-fallback", "sort", " && polls <= WS_PATIENCE", "", "starvation"),
    *each_of(EVERY_LANGUAGE, "trusted-post", "sort", "if (post != 0u) {", "{", "wrong-result"),
    *each_of(EVERY_LANGUAGE, "one-try", "update", "found ^ update.seen", "0u", "wrong-result"),
    *each_of(EVERY_LANGUAGE, "patient-consumer", "work-queue", "consumer.patience - 1u", "consumer.patience", "hang"),
    *each_of(EVERY_LANGUAGE, "no-fallback", "scan", "+ 1u : patience - 1u", "+ 1u : patience", "starvation"),
    *each_of(
        EVERY_LANGUAGE,
        "all-resident",
        "device-barrier",
        "wsi_count_residents(group, state) : 0u",
        "group.count : 0u",
        "starvation",
    ),
    # Helper lanes
    *each_of(["glsl", "hlsl"], "helpers-lock", "pixel-locked", "WS_IS_HELPER ? 0u : 1u", "1u", "endless-loop"),
    # What the language layers make of a fence
    *each_of(["cuda"], "block-scope", "locked", "fence.acq_rel.gpu", "fence.acq_rel.cta", "data-race"),
    *each_of(["opencl"], "group-scope", "locked", "FENCE, order, memory_scope_device", "FENCE, order, 1", "data-race"),
    *each_of(["glsl"], "not-coherent", "locked", "coherent buffer WsMemory", "buffer WsMemory", "data-race"),
    *each_of(["glsl"], "bare-barrier", "last-group", "groupMemoryBarrier(); barrier", "barrier", "data-race"),
    *each_of(["hip"], "block-scope", "locked", 'RELEASE, "agent"', 'RELEASE, "workgroup"', "data-race"),
    *each_of(["hlsl"], "not-coherent", "locked", "globallycoherent RW", "RW", "data-race"),
    *each_of(["hlsl"], "bare-barrier", "last-group", "AllMemoryBarrierWith", "GroupMemoryBarrierWith", "data-race"),
    *each_of(["metal"], "not-coherent", "try-locked", "(coherent(device) device", "(device", "data-race"),
    *each_of(
        ["metal"],
        "group-scope",
        "try-locked",
        "release() { WSI_FENCE(thread_scope_device)",
        "release() { WSI_FENCE(thread_scope_threadgroup)",
        "data-race",
    ),
    # A compare-and-swap that may fail for no reason
    *each_of(["metal"], "weak-swap", "update", "while (!has_swapped && found == expected)", "", "wrong-result"),
    *each_of(
        ["wgsl"],
        "weak-swap",
        "update",
        "*seen = swap.old_value;",
        "if *seen == swap.old_value { return true; } *seen = swap.old_value;",
        "wrong-result",
    ),
    # WGSL's own loops
    *each_of(["wgsl"], "no-fallback", "scan", "patience--;", "", "starvation"),
    *each_of(["wgsl"], "no-fallback", "sort", " && polls <= WS_PATIENCE", "", "starvation"),
    *each_of(
        ["wgsl"],
        "plain-head",
        "defer",
        "atomicExchange(&ws_memory[list], slot + 1u));",
        "ws_load(list)); ws_store(list, slot + 1u);",
        "wrong-result",
    ),
    *each_of(
        ["wgsl"], "trusted-post", "reduce", "if post.stage != WSI_UNKNOWN { return", "if true { return", "wrong-result"
    ),
    *each_of(
        ["wgsl"], "plain-message", "group-for-each", "workgroupUniformLoad(&wsi_message)", "wsi_message", "data-race"
    ),
]
