"""Ways of breaking the headers: without each fence and barrier, and with each loop in its usual, wrong shape."""

import re
from typing import NamedTuple

from warpsafe.include import FOLDER, header_text

COMMON = FOLDER / "warpsafe" / "common"
ORDERING = re.compile(
    r"\b(?:ws_release|ws_acquire|wsi_group_fence|wsi_sync_team|wsi_sync_scratch|ws_group_barrier|__syncwarp)"
    r"\([\w.]*\);"
)
FUNCTION = re.compile(r"^WSI_FUNCTION \w+ (\w+)", re.MULTILINE)
EVERY_LANGUAGE = ("cuda", "opencl", "glsl")
WITHOUT_WARPS = ("opencl", "glsl")

# The case that each function's fences are for. A function that is missing here fails the tests.
CASE_OF = {
    "wsi_enter": "locked",
    "wsi_leave": "locked",
    "wsi_sync_team": "locked",
    "wsi_sync_turn": "locked",
    "wsi_atomic_64": "exchange-64",
    "ws_push": "work-queue",
    "wsi_poll": "work-queue",
    "wsi_try_free": "submit",
    "wsi_enqueue": "submit",
    "wsi_next_batch": "submit",
    "ws_group_broadcast": "group-for-each",
    "wsi_group_scan": "twice",
    "wsi_group_reduce": "twice",
    "ws_is_last_group": "last-group",
    "ws_device_barrier": "device-barrier",
}


class Mutant(NamedTuple):
    name: str
    case: str
    variant: str
    old: str
    new: str
    shows_as: tuple[str, ...]  # kinds or causes

    def header(self):
        text = header_text(self.variant.partition("-")[0])
        assert text.count(self.old) == 1
        return text.replace(self.old, self.new)


def fence_mutants():
    for file in sorted(COMMON.glob("*.h")):
        text = file.read_text()
        for call in ORDERING.finditer(text):
            *_, function = FUNCTION.finditer(text, 0, call.start())
            before = text[function.start() : call.start()]
            name = f"{function[1]}-{len(ORDERING.findall(before)) + 1}"
            case = "locked-in-group" if "group_fence" in call[0] else CASE_OF[function[1]]
            for variant in variants_with(function[1], call[0], before):
                yield Mutant(name, case, variant, before + call[0], before + "{}", ("data-race", "wrong-result"))


def variants_with(function, call, before):
    """In each language, one that compiles the call and does something for it."""
    if "team" in call or "syncwarp" in call:
        return ("cuda",)
    if function == "wsi_atomic_64":
        return WITHOUT_WARPS
    if function == "wsi_group_reduce":
        return ("cuda", "opencl", "glsl-subgroups")
    if "#ifdef WS_CUDA_H" in before and "#endif" not in before:
        return WITHOUT_WARPS if "#else" in before else ("cuda",)
    return EVERY_LANGUAGE


def each_of(variants, name, case, old, new, *shows_as):
    return [Mutant(name, case, variant, old, new, shows_as) for variant in variants]


OTHER_MUTANTS = [
    # The loops
    *each_of(
        ("cuda", "opencl", "glsl-subgroups"),
        "flag-for-vote",
        "locked",
        "WSI_ANY(wait.team, wait.waits != 0u)",
        "wait.waits != 0u",
        "divergent-spin",
        "hold-and-wait",
    ),
    *each_of(("opencl-portable", "glsl"), "plain-zero", "locked", "!= wait.zero", "!= 0u", "divergent-spin"),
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
        "link = wsi_meet(caller, caller.last, WSI_BATON);",
        "while (link == 0u) link = wsi_meet(caller, caller.last, 0u);",
        "hang",
    ),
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
    *each_of(["glsl"], "helpers-lock", "pixel-locked", "WS_IS_HELPER ? 0u : 1u", "1u", "endless-loop"),
    # What the language layers make of a fence
    *each_of(["cuda"], "block-scope", "locked", "fence.acq_rel.gpu", "fence.acq_rel.cta", "data-race"),
    *each_of(["opencl"], "group-scope", "locked", "FENCE, order, memory_scope_device", "FENCE, order, 1", "data-race"),
    *each_of(["glsl"], "not-coherent", "locked", "coherent buffer WsMemory", "buffer WsMemory", "data-race"),
    *each_of(["glsl"], "bare-barrier", "last-group", "groupMemoryBarrier(); barrier", "barrier", "data-race"),
]
MUTANTS = [*fence_mutants(), *OTHER_MUTANTS]
